import type { PrimaryBundle } from '../../format/bundle.js';
import { hasClaimTemplates, templateIn } from '../../format/bundle.js';
import { conventionFor } from '../../format/convention.js';
import type { LiveObject } from '../../kube/live.js';
import { RESOURCES } from '../../kube/resources.js';
import { CREATED_IN, createdInValue, withAnnotations } from '../../wrappers/annotations.js';
import { CronJobWrapper } from '../../wrappers/cron-job.js';
import { keepMarkOf } from '../../wrappers/keep.js';
import { isRoute, leadsTraffic, refOf, shapeOf } from '../../wrappers/kinds.js';
import { patchMember } from '../../wrappers/members/patcher.js';
import { differInHeadlessness } from '../../wrappers/members/service.js';
import { asCreated } from '../../wrappers/owned-fields.js';
import { claimsIn } from '../../wrappers/references.js';
import type { Update } from '../../wrappers/update.js';
import { combine, creation, NO_UPDATE, pauseFor, refToLive } from '../../wrappers/update.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import type { ConfigFiles } from './config-files.js';
import type { InstanceContext, PlanContext } from './context.js';
import type { Copies } from './copies.js';
import { markLookalikes } from './copies.js';
import { isInMidRun } from './cron-runs.js';
import type { MemberUse } from './members.js';
import {
  deletions,
  isDeletable,
  isOfOneDeploy,
  labelledMembers,
  NOT_IN_USE,
  planMembers,
  sameNameMembers,
} from './members.js';
import type { Part } from './parts.js';
import { asOnePart, inParts, jointWait, part, updateOf, waitsIn } from './parts.js';
import { missingFromNamespace } from './prerequisites.js';
import { sizedLike } from './replicas.js';
import type { Change, Step } from './step.js';
import { withhold } from './step.js';
import { planTraffic } from './traffic/traffic.js';
import type { Prepared } from './update.js';
import { inWriteOrder } from './update.js';
import type { Wait } from './waits.js';

// An instance moves when its namespace or its kind changes. The workload that it had before is its predecessor.

/** A little over a pod's default grace period. */
const SHUTDOWN_MS = 35_000;

export function memberUseOf(
  predecessors: readonly WorkloadWrapper[],
  bundle: PrimaryBundle,
  isNew: boolean,
  context: PlanContext,
): MemberUse {
  const running = predecessors.filter(({ isTerminating }) => !isTerminating);
  if (running.length === 0) return NOT_IN_USE;
  // With downthenup the members go with the old workload, or a kill in between would leave them with none.
  if (isNew && stopsFirst(bundle, predecessors))
    return { ...NOT_IN_USE, cleared: running.flatMap((old) => membersOf(old, context)) };
  const isPending = conventionFor(context.target).hasFreeNames;
  const sharesPods = running.some(({ ref }) => ref.namespace === bundle.namespace);
  return {
    cleared: [],
    isPending,
    // Pods that two PDBs select can't be evicted at all.
    postpones: ({ object, ref, live }) =>
      sharesPods &&
      (live
        ? // Clients of the old pods would lose the Service's address.
          ref.type === RESOURCES.Service && differInHeadlessness(live, object)
        : isPending && ref.type === RESOURCES.PodDisruptionBudget),
    isInUse: ({ namespace }) =>
      namespace !== bundle.namespace && running.some(({ ref }) => ref.namespace === namespace),
    keeps: ({ type }) => sharesPods && type.kind === 'Service',
  };
}

/** Two CronJobs would both start a run when it is due, so the old one goes first. */
function stopsFirst({ rollout, primary }: PrimaryBundle, predecessors: readonly WorkloadWrapper[]): boolean {
  return (
    rollout.stopsFirst || (primary.kind === 'CronJob' && predecessors.every((copy) => copy instanceof CronJobWrapper))
  );
}

export function planCreate(
  { bundle, related, annotationChanges }: Prepared,
  predecessors: readonly WorkloadWrapper[],
  context: PlanContext,
): Step {
  const ref = refOf(bundle.primary);
  const terminating = context.snapshot.workload(ref);
  const body = withAnnotations(asCreated(sizedLike(predecessors[0]?.replicas, bundle)), {
    [CREATED_IN]: createdInValue(context.target, ref.namespace),
    ...annotationChanges,
  });
  const create: Change = {
    ...related,
    ...inWriteOrder(
      part('template', combine(terminating?.awaitGone() ?? NO_UPDATE, creation(ref, body))),
      related.parts,
    ),
    action: 'create',
    prerequisites: [...missingFromNamespace(bundle.namespace, context), ...related.prerequisites],
  };
  const [old] = predecessors;
  if (!old) return create;

  const obstacle = whyNotMovable(bundle, predecessors, context);
  if (obstacle) return withhold(create, obstacle.cause, obstacle.reason);
  const move = {
    ...create,
    restarts: old.replicas,
    move: { from: old.ref, clearing: NO_UPDATE },
    parts: [...create.parts, part('scale', NO_UPDATE, scaleInPlace(old, bundle, context))],
  };
  const busy = predecessors.find((copy) => isInMidRun(copy.live, context));
  if (busy)
    return withhold(move, 'terminating', `${busy} has a run in progress. The instance moves once that has ended.`);
  if (!stopsFirst(bundle, predecessors)) {
    return { ...move, reason: `Moves from ${old}, which a later pass deletes once the new pods are ready.` };
  }

  const running = predecessors.filter(({ isTerminating }) => !isTerminating);
  if (context.options.prune === false && running.length > 0) {
    return withhold(
      move,
      'no-prune',
      `${bundle.rollout.stopsFirst ? 'With downthenup ' : ''}${old} must go first, and this run deletes nothing.`,
    );
  }
  const clearing = combine(
    markLookalikes(bundle.id, context),
    ...running.map((copy) => copy.deepDelete(membersOf(copy, context))),
  );
  const update = combine(
    { writes: [{ verb: 'dry-run-create', ref, body: bundle.primary }], edits: [] },
    clearing,
    ...predecessors.map((copy) => copy.awaitGone(SHUTDOWN_MS)),
  );
  return {
    ...move,
    ...inParts(part('remove', update), ...move.parts),
    move: { from: old.ref, clearing },
    deletesPredecessor: running.length > 0,
    reason: `Moves from ${old}, which is deleted first${bundle.rollout.stopsFirst ? ' (downthenup)' : ''}.`,
  };
}

/** While a move is withheld, the old workload and its HPA follow the config's numbers. */
function scaleInPlace(old: WorkloadWrapper, bundle: PrimaryBundle, context: PlanContext): Update | undefined {
  const range = bundle.rollout.replicas;
  if (old.isTerminating || !range || bundle.rollout.keepsReplicas) return undefined;
  const wanted = bundle.members.find(({ kind }) => kind === 'HorizontalPodAutoscaler');
  const hpa = membersOf(old, context).find(({ type }) => type === RESOURCES.HorizontalPodAutoscaler);
  // An HPA that is about to go would fight a fixed number of replicas, and a workload at 0 beside one is left at 0.
  if (hpa && (!wanted || old.replicas === 0)) return undefined;
  const bounds = { minReplicas: range.min, maxReplicas: range.max };
  return combine(
    old.scale(Math.max(Math.min(old.replicas, range.max), range.min)),
    hpa && wanted
      ? patchMember(shapeOf(hpa.type), hpa, { ...wanted, metadata: { name: hpa.name } }, bounds)
      : NO_UPDATE,
  );
}

/** Deletes the predecessors once the new workload is ready. It gives `undefined` if the move is over. */
export function planPredecessorDelete(
  bundle: PrimaryBundle,
  current: WorkloadWrapper,
  { predecessors, leftovers }: Copies,
  files: ConfigFiles,
  context: InstanceContext,
): Step | undefined {
  const running = predecessors.filter(({ isTerminating }) => !isTerminating);
  const [old] = running;
  const [leftover] = leftovers;
  if (context.options.prune === false) return undefined;
  const about = {
    type: 'change',
    subject: 'instance',
    id: current.id,
    plannedFor: bundle,
    action: 'delete',
    prerequisites: [],
    restarts: 0,
  } as const;
  const reason = `It has moved to ${current}.`;
  if (!old)
    return (
      leftover && {
        ...about,
        target: refToLive(leftover),
        ...asOnePart('remove', deletions(leftovers)),
        reason,
      }
    );
  // Members with the new workload's place and name pass to it. The others go with the old workload.
  const leftBehind = ({ ref }: WorkloadWrapper): LiveObject[] =>
    ref.namespace === current.ref.namespace && ref.name === current.ref.name
      ? []
      : sameNameMembers(ref, bundle.id, context);
  const members = planMembers(bundle, context, { cleared: [], isInUse: files.isInUse });
  const traffic = planTraffic(bundle, members.members, members.unwanted.filter(leadsTraffic), context);
  const isRouteRemoval = ({ role, ref }: Part): boolean => role === 'remove' && ref !== undefined && isRoute(ref);
  const routeRemovals = traffic.filter(isRouteRemoval);
  const predecessorDelete: Change = {
    ...about,
    target: old.ref,
    ...inParts(
      ...traffic.filter(({ role }) => role !== 'remove'),
      ...routeRemovals,
      part('switch', routeRemovals.at(-1)?.writes.at(-1)?.verb === 'delete' ? pauseFor(old.ref) : NO_UPDATE),
      part(
        'remove',
        combine(
          markLookalikes(bundle.id, context, current),
          ...running.map((copy) => copy.deepDelete(leftBehind(copy))),
        ),
      ),
      // The members that waited for the old pods can now take their final form.
      part(
        'switch',
        updateOf(members, (ref) => !leadsTraffic(ref)),
      ),
      ...traffic.filter((each) => each.role === 'remove' && !isRouteRemoval(each)),
      part('remove', deletions(members.unwanted.filter((live) => !leadsTraffic(live)))),
    ),
    reason,
    deletesPredecessor: true,
  };
  const obstacle = whyNotMovable(bundle, running, context);
  if (obstacle) return withhold(predecessorDelete, obstacle.cause, obstacle.reason);
  if (!current.isRolledOut)
    return withhold(predecessorDelete, 'successor', `${old} stays until ${current} is ready.`, [current.id]);
  const unswitched = jointWait(waitsIn(predecessorDelete).filter(({ cause }) => cause !== 'old-pods'));
  return unswitched
    ? withhold(predecessorDelete, unswitched.cause, `${old} stays for now. ${unswitched.reason}`, unswitched.awaited)
    : predecessorDelete;
}

function membersOf({ id, ref }: WorkloadWrapper, context: PlanContext): LiveObject[] {
  const labelled = labelledMembers(id, context).filter(
    (live) => live.namespace === ref.namespace && isDeletable(live) && !isOfOneDeploy(live),
  );
  return [...sameNameMembers(ref, id, context), ...labelled];
}

function whyNotMovable(
  bundle: PrimaryBundle,
  predecessors: readonly WorkloadWrapper[],
  context: PlanContext,
): Wait | undefined {
  const stranded = strandsData(bundle, predecessors, context);
  if (stranded) return { cause: 'strands-data', reason: stranded };
  const marked = predecessors.find(({ live, isTerminating }) => !isTerminating && keepMarkOf(live));
  return (
    marked && {
      cause: 'must-stay',
      reason: `A move would delete ${marked}, which has ${keepMarkOf(marked.live)}. Undo the move, or remove that from it.`,
    }
  );
}

function strandsData(
  { primary, namespace }: PrimaryBundle,
  predecessors: readonly WorkloadWrapper[],
  { target }: PlanContext,
): string | undefined {
  const wanted = claimsIn(templateIn(primary));
  for (const copy of predecessors.filter(({ ref, isTerminating }) => ref.namespace !== namespace && !isTerminating)) {
    const claim = claimsIn(copy.template).find((name) => wanted.includes(name));
    if (claim)
      return `${copy} cannot move to namespace ${namespace}: the data of its claim ${claim} would stay behind. Put the namespace back, or move the data yourself and delete the old ${copy.ref.type.kind}.`;
  }
  const old = predecessors.find(({ live, isTerminating }) => hasClaimTemplates(live) && !isTerminating);
  if (!old) return undefined;
  if (primary.kind !== 'StatefulSet') {
    if (conventionFor(target).mayStrandClaims) return undefined;
    return `${old} cannot become a ${primary.kind}: the data of its volume claims would stay behind. Put persistent_volumes back, or delete the old StatefulSet if the data is no longer needed.`;
  }
  const [what, move] =
    old.ref.namespace === namespace
      ? ['name', `be renamed to ${primary.metadata.name}`]
      : ['namespace', `move to namespace ${namespace}`];
  return `${old} cannot ${move}: its volume claims would stay behind. Put the ${what} back, or move the data yourself and delete the old StatefulSet.`;
}
