import { serviceOf } from '../../config/selector.js';
import type { Bundle } from '../../format/bundle.js';
import type { RenderedService } from '../../format/render.js';
import { bundlesIn } from '../../format/render.js';
import type { LiveObject } from '../../kube/live.js';
import type { KindName } from '../../kube/resources.js';
import { groupKind, keyOf } from '../../kube/resources.js';
import type { Write } from '../../kube/write.js';
import { labelledOwner } from '../../wrappers/members/ownership.js';
import { keyOperations, sameObject } from '../../wrappers/metadata.js';
import { inventoryRef } from '../read/controls.js';
import type { PlanContext, PlanInput } from './context.js';
import { prunes } from './context.js';
import { RUN_PREFIX, recordedKinds, runKey } from './inventory-entries.js';
import { appliedMembers, isPrunable } from './members.js';
import { asOnePart } from './parts.js';
import { missingFromNamespace } from './prerequisites.js';
import type { About, Change, Step } from './step.js';
import { isChange, keysWritten, stepKey } from './step.js';

// The inventory is a ConfigMap that lists the kinds of the members that we have written by server-side apply.
// A pass lists those kinds, so it finds the members of an instance whose config is gone.

const RECORD = { subject: 'cluster', id: 'inventory' } as const;

/** A change that applies a member comes after this step, so a run that is killed leaves no kind unrecorded. */
export const RECORD_KINDS = stepKey(RECORD);

/** The kinds that the bundles have members of, and that a pass lists only on demand. */
export function appliedKinds(bundles: readonly Bundle[]): KindName[] {
  return distinctKinds(bundles.flatMap(appliedMembers));
}

/** The daemon asks for these at every plan, so each service's are worked out once. */
const kindsOfService = new WeakMap<RenderedService, KindName[]>();

export function appliedKindsIn(services: readonly RenderedService[]): KindName[] {
  const kinds: KindName[] = [];
  for (const service of services) {
    const known = kindsOfService.get(service) ?? appliedKinds(bundlesIn([service]));
    kindsOfService.set(service, known);
    kinds.push(...known);
  }
  return distinctKinds(kinds);
}

export function distinctKinds(kinds: readonly KindName[]): KindName[] {
  const byGroupKind = new Map(kinds.map((each) => [groupKind(each), each]));
  return Array.from(byGroupKind.values(), ({ apiVersion, kind }) => ({ apiVersion, kind }));
}

export function areKindsRecorded({ services = [], snapshot, target }: PlanInput): boolean {
  const recorded = new Set(recordedKinds(snapshot, target).map(groupKind));
  return appliedKindsIn(services).every((kind) => recorded.has(groupKind(kind)));
}

/** Records the kinds that come into use, and forgets those whose last member goes. */
export function planInventory(steps: readonly Step[], input: PlanInput): Step[] {
  const recorded = recordedKinds(input.snapshot, input.target);
  const record = recordKinds(
    steps.flatMap((step) => (step.type !== 'invalid' && step.bundle) || []),
    input,
  );
  // Objects that have left the tree may be among those that can't be listed. A kind in use fails its users instead.
  const inUse = new Set(appliedKindsIn(input.services ?? []).map(groupKind));
  const unlisted = (prunes(input) ? recorded : []).flatMap((kind): Step[] => {
    const listed = input.snapshot.listing(kind);
    if (!listed || !('error' in listed) || listed.isUnserved || inUse.has(groupKind(kind))) return [];
    return [{ type: 'invalid', subject: 'cluster', id: `inventory/${groupKind(kind)}`, reason: listed.error.message }];
  });
  return [...(isChange(record) ? [record] : []), ...forgetKinds(recorded, steps, input), ...unlisted];
}

export function recordKinds(bundles: readonly Bundle[], context: PlanContext): Step {
  const recorded = new Set(recordedKinds(context.snapshot, context.target).map(groupKind));
  const added = appliedKinds(bundles).filter((kind) => !recorded.has(groupKind(kind)));
  if (added.length === 0) return { type: 'unchanged', ...RECORD };
  return writeEntries(RECORD, Object.fromEntries(added.map((kind) => [groupKind(kind), kind.apiVersion])), context);
}

function forgetKinds(recorded: readonly KindName[], steps: readonly Step[], input: PlanInput): Change[] {
  const { snapshot, target, services = [], allRendered } = input;
  if (recorded.length === 0 || !allRendered || !prunes(input)) return [];
  const inUse = new Set(appliedKindsIn(services).map(groupKind));
  const deleted = new Set(
    steps
      .filter(isChange)
      .filter(({ id }) => input.selection.mayInclude(serviceOf(id)))
      .flatMap(({ writes }) => keysWritten(writes.filter(({ verb }) => verb === 'delete'))),
  );
  const remaining = (kind: KindName): LiveObject[] =>
    snapshot.all(kind).filter((live) => labelledOwner(live, target) && (isPrunable(live) || live.deletionTimestamp));
  // One with a finalizer outlasts its delete, and its operator must stay for as long.
  const goesNow = (live: LiveObject): boolean => deleted.has(keyOf(live)) && live.finalizers.length === 0;
  const unused = recorded.filter((kind) => {
    const listed = snapshot.listing(kind);
    const isKnown = listed !== undefined && (!('error' in listed) || listed.isUnserved);
    return isKnown && !inUse.has(groupKind(kind)) && remaining(kind).every(goesNow);
  });
  const runs = Object.keys(snapshot.get(inventoryRef(target))?.data ?? {}).filter((key) => key.startsWith(RUN_PREFIX));
  const wanted =
    runs.length > 0 ? bundlesIn(services).flatMap(({ members }) => members.filter(({ kind }) => kind === 'Job')) : [];
  const spent = runs.filter((key) => !wanted.some(({ metadata }) => runKey(metadata) === key));
  if (unused.length + spent.length === 0) return [];

  const entries = Object.fromEntries([...unused.map(groupKind), ...spent].map((key) => [key, undefined]));
  const needs = { keys: unused.flatMap(remaining).map(keyOf) };
  return [
    { ...writeEntries({ subject: 'cluster', id: 'inventory/forget' }, entries, input), action: 'related', needs },
  ];
}

function writeEntries(
  about: About,
  entries: Readonly<Record<string, string | undefined>>,
  context: PlanContext,
): Change {
  const ref = inventoryRef(context.target);
  const live = context.snapshot.get(ref);
  const write: Write = live
    ? { verb: 'patch', ref, operations: [sameObject(live.uid), ...keyOperations(['data'], live.data, entries)] }
    : { verb: 'create', ref, body: { metadata: { name: ref.name }, data: entries } };
  const prerequisites = live ? [] : missingFromNamespace(context.target.stateNamespace, context).slice(0, 1);
  return {
    type: 'change',
    action: 'create',
    ...about,
    target: ref,
    prerequisites,
    ...asOnePart('add', { writes: [write], edits: [] }),
    restarts: 0,
  };
}
