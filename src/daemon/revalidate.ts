import { serviceOf } from '../config/selector.js';
import { bundlesIn } from '../format/render.js';
import type { KubeClient } from '../kube/client.js';
import type { ObjectRef } from '../kube/resources.js';
import { keyOf } from '../kube/resources.js';
import type { Write } from '../kube/write.js';
import { onlySeemsDrifted } from '../reconcile/apply/dry-run.js';
import type { EventRecorder } from '../reconcile/apply/events.js';
import type { Outcome } from '../reconcile/apply/outcome.js';
import { SecretWriter } from '../reconcile/apply/secret-writer.js';
import type { Pass } from '../reconcile/pass.js';
import type { PlanInput } from '../reconcile/plan/context.js';
import type { Change } from '../reconcile/plan/step.js';
import { changeIn } from '../reconcile/plan/step.js';
import { controlsRef, overridesRef } from '../reconcile/read/controls.js';
import { entryOf, liveOf } from '../reconcile/read/snapshot.js';
import { applierFor, planAfresh } from '../reconcile/replan.js';
import type { DeployLog } from '../reconcile/report/deploy-log.js';
import type { RunOptions } from '../reconcile/run.js';
import type { FleetPlanner } from './fleet-planner.js';
import type { WatchCache } from './watch-cache.js';

// The cache may be stale. A patch tests what it was planned from, but there are things that no patch can test.

export interface ApplyContext {
  readonly client: KubeClient;
  readonly events: EventRecorder;
  readonly deployLog: DeployLog;
  readonly cache: WatchCache;
  readonly fleet: FleetPlanner;
  /** Once their `signal` is aborted, no write is started. */
  readonly options: RunOptions;
  /** The service's files should be read again. */
  onStaleFiles(service: string): void;
}

/** This gives `undefined`, having written nothing, if what the change was planned from turns out to be out of date. */
export async function revalidateAndApply(
  change: Change,
  { sources, input }: Pick<Pass, 'sources' | 'input'>,
  context: ApplyContext,
  onWait: () => void,
): Promise<Outcome | undefined> {
  const { client, events, cache, fleet, options } = context;
  const isOfInstance = change.subject === 'instance' || change.subject === 'resource';
  if (isOfInstance && !(await factsAreFresh(change, input, context))) return undefined;
  if (change.writes.some(({ verb }) => verb === 'delete') && !(await deletionStands(change, input, context)))
    return undefined;
  if (change.action === 'drift' && (await onlySeemsDrifted(client, change, input))) {
    fleet.notDrifted.add(change.id);
    return undefined;
  }
  // What we have just written counts at once, above all towards the bounce budget.
  const onWrite = (made: Change, write: Write, stored: unknown): void => {
    events.onWrite(made, write, stored);
    context.deployLog.onWrite(made, write);
    if (stored !== undefined) cache.putAnswer(entryOf(write.ref.type, stored));
    const edited = new Map(fleet.editedMembers);
    if (edited.delete(keyOf(write.ref))) fleet.editedMembers = edited;
  };
  const secrets = new SecretWriter(client, sources.root, { env: process.env, ...options });
  const outcome = await applierFor(client, { sources, input }, { signal: options.signal, onWrite, secrets }).apply(
    change,
    onWait,
  );
  if (outcome.step.type !== 'withheld' || outcome.step.cause !== 'stale-tree') return outcome;
  context.onStaleFiles(serviceOf(change.id));
  return undefined;
}

/** A stale signature would bounce an instance back, and a stale hold would not hold. */
async function factsAreFresh(
  change: Change,
  { target }: PlanInput,
  { client, cache, fleet }: ApplyContext,
): Promise<boolean> {
  const isFresh = async (ref: ObjectRef): Promise<boolean> => {
    const known = cache.snapshot.entry(ref);
    const askedAt = performance.now();
    const item = await client.get(ref);
    if (item !== undefined) cache.putAnswer(entryOf(ref.type, item), askedAt);
    else if (known) cache.remove(liveOf(known), liveOf(known).resourceVersion);
    return cache.snapshot.entry(ref) === known;
  };
  const refs = [overridesRef(target), controlsRef(target), ...fleet.signaturesOf(serviceOf(change.id))];
  return (await Promise.all(refs.map(isFresh))).every(Boolean) && fleet.stillAllows(change);
}

/** A delete within a move or an update is checked against the live objects. The applier checks an orphan's files. */
async function deletionStands(change: Change, input: PlanInput, { client }: ApplyContext): Promise<boolean> {
  const isOfLeftovers = change.action === 'delete' && !change.deletesPredecessor;
  if (isOfLeftovers) return true;
  const bundle = bundlesIn(input.services?.filter(({ name }) => name === serviceOf(change.id)) ?? []).find(
    ({ id }) => id === change.id,
  );
  const fresh = await planAfresh(client, { ...change, bundle }, input);
  const again = change.isPartial ? fresh && changeIn(fresh)?.fallback : fresh;
  return again?.type === 'change' && again.action === change.action;
}
