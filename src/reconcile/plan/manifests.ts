import type { Bundle } from '../../format/bundle.js';
import type { LiveObject } from '../../kube/live.js';
import { keyOf } from '../../kube/resources.js';
import type { Write } from '../../kube/write.js';
import { createsObject } from '../../kube/write.js';
import { describeKept } from '../../wrappers/keep.js';
import { refOf } from '../../wrappers/kinds.js';
import { serverSideApply, withAppliedHash } from '../../wrappers/members/applied.js';
import type { InstanceContext, PlanContext } from './context.js';
import { RECORD_KINDS } from './inventory.js';
import { deletions, labelledMembers, locateMembers, memberObstacle, planMembers } from './members.js';
import { outsideNamespaces } from './obstacles.js';
import { prunes } from './orphans.js';
import { asOnePart, independentPart, inParts, part } from './parts.js';
import { missingFromNamespace } from './prerequisites.js';
import type { Change, ServiceConfig, Step } from './step.js';

// A service's manifests are members with no primary.

export function planManifests(bundle: Bundle, input: InstanceContext, service?: ServiceConfig): Step {
  const about = { subject: 'instance', id: bundle.id, bundle } as const;
  const outside =
    input.target.namespaces &&
    outsideNamespaces(
      locateMembers(bundle, input).map(({ ref }) => ref),
      input.target,
    );
  if (outside) return { type: 'withheld', ...about, ...outside };
  const obstacle = memberObstacle(about, bundle, input);
  if (obstacle) return obstacle;

  const { writes, edits, drift, unwanted, kept, unread, applies } = planMembers(bundle, input, {
    cleared: [],
    isInUse: (live) => servesOldPods(live, bundle, input),
  });
  const prerequisites = prerequisitesOf(writes, input);
  const own = writes.filter((write) => !prerequisites.some(({ ref }) => keyOf(ref) === keyOf(write.ref)));
  const apply: Change = {
    type: 'change',
    action: labelledMembers(bundle.id, input).length === 0 && writes.some(createsObject) ? 'create' : 'related',
    ...about,
    prerequisites,
    ...asOnePart('add', {
      writes: [...own.filter(isFoundation), ...own.filter((write) => !isFoundation(write))],
      edits,
    }),
    restarts: 0,
    drift,
    warnings: kept.map(describeKept),
    unread,
    after: applies ? [RECORD_KINDS] : [],
  };
  if (unwanted.length === 0 || !prunes(input) || bundle.restores)
    return writes.length > 0 ? apply : { type: 'unchanged', ...about, drift, warnings: apply.warnings };

  // A file that is missing may be a mistake, so these deletes go through the guards of an instance that is missing.
  const orphan = {
    copies: [],
    objects: unwanted,
    service,
  };
  if (writes.length === 0) return { ...apply, ...asOnePart('remove', deletions(unwanted)), action: 'delete', orphan };
  return {
    ...apply,
    ...inParts(independentPart('add', apply), part('remove', deletions(unwanted))),
    action: 'related',
    orphan,
  };
}

/** An object that follows its service to another namespace stays in the old one for as long as a workload does. */
function servesOldPods(live: LiveObject, { service, members }: Bundle, { snapshot }: PlanContext): boolean {
  const namespaces = members.flatMap(({ kind, metadata }) =>
    kind === live.type.kind && metadata.name === live.name ? metadata.namespace : [],
  );
  if (live.namespace === undefined || namespaces.length === 0 || namespaces.includes(live.namespace)) return false;
  return snapshot
    .instancesOf(service)
    .flatMap((id) => snapshot.copiesOf(id))
    .some(({ ref, isTerminating }) => ref.namespace === live.namespace && !isTerminating);
}

function isFoundation({ ref }: Write): boolean {
  return ref.type.kind === 'Namespace' || ref.type.kind === 'CustomResourceDefinition';
}

/**
 * This gives the namespaces and the CRDs that these writes create or need. Other services may need the same ones at the
 * same time.
 */
function prerequisitesOf(writes: readonly Write[], context: PlanContext): Write[] {
  const created = writes.filter(createsObject);
  const namespaces = new Set(
    created.flatMap(({ ref }) => (ref.type.kind === 'Namespace' ? ref.name : (ref.namespace ?? []))),
  );
  const awaited = writes.flatMap(
    ({ verb, ref }) => (verb === 'await-served' && context.tree.definition(ref.type)) || [],
  );
  const definitions = [
    ...created.filter(({ ref }) => ref.type.kind === 'CustomResourceDefinition'),
    ...awaited
      .filter((crd) => !context.snapshot.get(refOf(crd)))
      .flatMap((crd) => serverSideApply(withAppliedHash(crd, refOf(crd), {}), refOf(crd), undefined).writes),
  ];
  return [
    ...[...namespaces].flatMap((name) => missingFromNamespace(name, context)),
    ...new Map(definitions.map((write) => [keyOf(write.ref), write])).values(),
  ];
}
