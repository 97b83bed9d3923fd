import { MANIFESTS } from '../../config/instance.js';
import { instanceOf, serviceOf } from '../../config/selector.js';
import { CANARY, INSTANCE_TYPE } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import { wasCreatedHere } from '../../wrappers/annotations.js';
import { describeKept, keepMarkOf } from '../../wrappers/keep.js';
import { isRoute, leadsTraffic } from '../../wrappers/kinds.js';
import type { Update } from '../../wrappers/update.js';
import { combine, deletion, NO_UPDATE, refToLive } from '../../wrappers/update.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import { removeCanary } from './canary/leave.js';
import type { InstanceContext, PlanContext } from './context.js';
import { describeLookalike, leftoverMembers, markLookalikes, originalOf } from './copies.js';
import { afterItsRun } from './cron-runs.js';
import { noManifests } from './family.js';
import { isUsedByPods, planRemovals } from './manifests/removal.js';
import { isDeletable, isKept, isWantedElsewhere, labelledMembers, sameNameMembers } from './members.js';
import { allOrNothing, asOnePart, inParts, jointWait, waitsIn } from './parts.js';
import type { About, Change, Orphan, Step } from './step.js';
import { withholdParts } from './step.js';
import { handoverFrom } from './traffic/handover.js';
import { planTraffic } from './traffic/traffic.js';

// Plans the deletes of instances that are in the cluster and no longer in the tree. `admit` decides whether their
// deletes may go ahead.

export function planOrphans(name: string, context: InstanceContext): Step[] {
  const configured = new Set(context.service?.instances.map(({ id }) => id));
  return context.snapshot
    .instancesOf(name)
    .filter((id) => !configured.has(id))
    .flatMap((id) => planOrphan(id, context) ?? whyKept(id, context) ?? keptMembers(id, context) ?? []);
}

function planOrphan(id: string, context: InstanceContext): Step | undefined {
  const { service } = context;
  const copies = deletableCopies(id, context);
  // A workload that passes to another instance keeps its members until that has taken it over.
  if (copies.some(({ live }) => isWantedElsewhere(live, id, context))) return undefined;
  const marked = copies.find(({ live }) => keepMarkOf(live));
  if (marked) return keptStep({ subject: 'instance', id, target: marked.ref }, [marked.live]);
  const members = deletableMembers(id, context).filter((live) => !isWantedElsewhere(live, id, context));
  const labelled = members.filter(({ labels }) => !(CANARY in labels));
  const leftovers = leftoverMembers(id, context);
  const warnings = keptMembersOf(id, context).map(describeKept);
  if (instanceOf(id) === MANIFESTS && copies.length + leftovers.length === 0)
    return planOrphanedManifests(id, labelled, warnings, context);
  const objects = copies.map(({ live }) => live);
  const [first] = [...objects, ...members, ...leftovers];
  if (!first) return undefined;
  const update = combine(
    markLookalikes(id, context),
    ...[...leftovers, ...(copies.length === 0 ? labelled : [])].map((member) => deletion(member)),
    ...copies.map((copy, index) =>
      copy.deepDelete([
        ...sameNameMembers(copy.ref, id, context).filter((live) => !isKept(live)),
        ...(index === 0 ? labelled : []),
      ]),
    ),
  );
  const about = { subject: 'instance', id, target: refToLive(first), warnings } as const;
  const deleting = orphanDelete(about, update, { copies, objects, service });
  // A route among the manifests may stay, and must not be left with the canary's Services.
  const canary = allOrNothing(members.length > labelled.length ? removeCanary(id, context) : []);
  const change = { ...deleting, ...inParts(...canary, ...deleting.parts) };
  const routes = context.options.force ? [] : labelled.filter(isRoute);
  // The guard on successors sees to those in its own service, which it can follow within one pass.
  const waits = routes.flatMap((route) => handoverFrom(route, undefined, id, context).wait ?? []);
  const wait = jointWait([
    ...waitsIn(change),
    ...waits.filter(({ awaited = [] }) => !awaited.some((other) => serviceOf(other) === serviceOf(id))),
  ]);
  return wait
    ? withholdParts(change, () => true, wait)
    : { ...change, ...inParts(...afterItsRun(first, change.parts, context)) };
}

function planOrphanedManifests(
  id: string,
  labelled: readonly LiveObject[],
  warnings: readonly string[],
  context: InstanceContext,
): Step | undefined {
  const bundle = noManifests(serviceOf(id));
  const objects = labelled.filter((live) => !isUsedByPods(live, bundle.service, context));
  const traffic = planTraffic(bundle, [], objects.filter(leadsTraffic), context);
  const parts = inParts(...planRemovals(bundle, objects, traffic, context));
  const target = parts.parts[0]?.ref;
  const orphan = { copies: [], objects, service: context.service };
  return target && { ...orphanDelete({ subject: 'instance', id, target, warnings }, NO_UPDATE, orphan), ...parts };
}

function keptMembersOf(id: string, context: PlanContext): LiveObject[] {
  return labelledMembers(id, context).filter((live) => isKept(live) && !isWantedElsewhere(live, id, context));
}

function keptMembers(id: string, context: PlanContext): Step | undefined {
  const kept = keptMembersOf(id, context);
  return kept.length > 0 ? keptStep({ subject: 'instance', id }, kept) : undefined;
}

export function keptStep(about: About, kept: readonly LiveObject[]): Step {
  return { type: 'withheld', ...about, cause: 'kept', isOrphan: true, reason: kept.map(describeKept).join('\n') };
}

/** Reports a workload that is labelled for this run, and that the run has no proof of owning. */
function whyKept(id: string, { snapshot, target }: PlanContext): Step | undefined {
  const kept = { type: 'withheld', subject: 'instance', id, cause: 'no-proof', isOrphan: true } as const;
  for (const copy of snapshot.copiesOf(id).filter((each) => each.isLabelledFor(target) && !each.isTerminating)) {
    if (copy.isDeletableBy(target) && wasCreatedHere(copy.live, target) !== false) continue;
    if (copy.isDeletableBy(target)) return { ...kept, target: copy.ref, reason: describeLookalike(copy) };
    if (copy.instanceType === 'kubernetes' || copy.instanceType === 'eks') continue;
    const why = `its ${INSTANCE_TYPE} is ${copy.instanceType ?? 'not set'}, so another program may have made it`;
    return {
      ...kept,
      target: copy.ref,
      reason: `${copy} is not in the config. It is left running, because ${why}. Delete it by hand.`,
    };
  }
  return undefined;
}

export function orphanDelete(about: About, update: Update, orphan: Orphan): Change {
  return {
    type: 'change',
    action: 'delete',
    ...about,
    ...asOnePart('remove', update),
    prerequisites: [],
    restarts: 0,
    orphan,
  };
}

/** The ids of the live instances that this run has proof of owning. */
export function ownedInstances(context: PlanContext): string[] {
  return context.snapshot
    .services()
    .flatMap((service) => context.snapshot.instancesOf(service))
    .filter((id) => deletableCopies(id, context).length > 0);
}

/** The live objects that came from the services' manifests, and that may be deleted. */
export function ownedManifests(context: PlanContext): LiveObject[] {
  return context.snapshot.services().flatMap((service) => deletableMembers(`${service}.${MANIFESTS}`, context));
}

function deletableCopies(id: string, context: PlanContext): WorkloadWrapper[] {
  const { snapshot, target } = context;
  return snapshot
    .copiesOf(id)
    .filter(
      (copy) =>
        copy.isDeletableBy(target) &&
        !copy.isTerminating &&
        wasCreatedHere(copy.live, target) !== false &&
        !originalOf(copy, context),
    );
}

/** Members stay with a workload that this run may not delete. */
function deletableMembers(id: string, context: PlanContext): LiveObject[] {
  const { snapshot, target } = context;
  const isInUse = snapshot.copiesOf(id).some((copy) => copy.isLabelledFor(target) && !copy.isDeletableBy(target));
  return isInUse ? [] : labelledMembers(id, context).filter(isDeletable);
}
