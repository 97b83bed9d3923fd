import { serviceOf } from '../../config/selector.js';
import { hasPrimary } from '../../format/bundle.js';
import { bundlesIn } from '../../format/render.js';
import type { LiveObject } from '../../kube/live.js';
import { keyOf } from '../../kube/resources.js';
import { createsObject } from '../../kube/write.js';
import { count, groupBy } from '../../values.js';
import { DELETE_BLOCKED, setAnnotations } from '../../wrappers/annotations.js';
import { isRoute, leadsTraffic, refOf } from '../../wrappers/kinds.js';
import { combine } from '../../wrappers/update.js';
import { isDeletable, isOfOneDeploy, labelledMembers, sameNameMembers } from '../plan/members.js';
import { ownedInstances, ownedManifests } from '../plan/orphans.js';
import { allOrNothing, asOnePart } from '../plan/parts.js';
import { ownedResources } from '../plan/resources.js';
import type { Change, Step, Subject } from '../plan/step.js';
import { changeIn, goesBack, isChange, isOfManifests, stepKey, withhold } from '../plan/step.js';
import type { AdmitContext, Guard } from './attempts.js';

// The kill threshold blocks deletes when too large a share of the fleet would go, since the tree is then likely wrong.

const DEFAULT_KILL_THRESHOLD = 0.5;
/** A tree with one or two Services could otherwise never lose one. */
const FEWEST_EXPOSURES = 3;
const FIX = 'Check the tree, and give --force if this is meant.';

/**
 * Judges instances, manifests, custom resources, Services and routes apart. A blocked delete is marked on its objects before
 * anything is created, or the creates would bring its share under the threshold for the next pass.
 */
export const enforceKillThreshold: Guard = (steps, context) => {
  if (context.options.force) return steps;
  const changes = steps.filter(isChange);
  const orphans = groupBy(
    changes.filter(({ orphan }) => orphan),
    groupOfChange,
  );
  const wanted = steps.flatMap((step) => changeIn(step) ?? []);
  const blocked = new Map<Step, string>([
    ...[...orphans].flatMap(([group, deletes]) => judgeOrphans(group, deletes, wanted, context)),
    ...judgeMoves(changes, context),
    ...judgeExposures(changes, context),
  ]);
  if (blocked.size === 0) return steps;

  const marks = changes.filter((change) => blocked.has(change)).flatMap((change) => markAsBlocked(change, context));
  const after = marks.map(stepKey);
  const judged = steps.map((step): Step => {
    const reason = blocked.get(step);
    if (reason) return withhold(isChange(step) ? keepingExposures(step) : step, 'kill-threshold', reason);
    const addsInstance = isChange(step) && step.action === 'create' && orphans.has(groupOfChange(step)) && !step.move;
    return addsInstance && after.length > 0 ? { ...step, after: [...(step.after ?? []), ...after] } : step;
  });
  return [...judged, ...marks];
};

type Group = Subject | 'manifests';

function groupOfChange(change: Change): Group {
  return isOfManifests(change) ? 'manifests' : change.subject;
}

/** Each object of a service's manifests counts like an instance. */
function sizeOf(changes: readonly Change[]): number {
  return changes.reduce((sum, change) => sum + (isOfManifests(change) ? (change.orphan?.objects.length ?? 0) : 1), 0);
}

function judgeOrphans(
  group: Group,
  deletes: readonly Change[],
  changes: readonly Change[],
  context: AdmitContext,
): [Change, string][] {
  const { killThreshold = DEFAULT_KILL_THRESHOLD } = context.options;
  // Members whose workload has already gone run no pods, so they don't count.
  const counted = deletes.filter(({ orphan }) => orphan?.objects.length);
  const pending = new Set(counted.map(stepKey));
  const recent = sizeOf(
    context.recentDeletes.filter(
      (change) => change.orphan && groupOfChange(change) === group && !pending.has(stepKey(change)),
    ),
  );
  const live = countLive(group, context) - countRestored(counted, group, context) + recent;
  const toDelete = sizeOf(counted) + recent;
  // Otherwise the only instance of a cluster could never be renamed.
  const successors =
    toDelete === 1 && counted.some((lone) => changes.some((change) => isSuccessor(change, lone))) ? 1 : 0;

  if (toDelete > killThreshold * (live + successors) || killThreshold === 0) {
    const share = `${Math.max(toDelete, deletes.length)} of ${group === 'manifests' ? count(live, 'manifest', 'manifests and instances') : count(live, 'live instance')} would be deleted${recent > 0 ? ` (${recent} of them just were)` : ''}`;
    return deletes.map((change) => [change, `${share}, over the kill threshold of ${killThreshold}. ${FIX}`]);
  }
  const reason = `An earlier pass blocked this delete, as too many instances would have gone. Configure it again, or give --force to delete it.`;
  return deletes.filter(({ orphan }) => orphan?.objects.some(isMarked)).map((change) => [change, reason]);
}

function isSuccessor(change: Change, deleted: Change): boolean {
  if (change === deleted && isOfManifests(change))
    return change.writes.some(
      (write) => createsObject(write) && write.ref.type.kind === change.orphan?.objects[0]?.type.kind,
    );
  return (
    change.action === 'create' &&
    change.subject === deleted.subject &&
    !change.move &&
    serviceOf(change.id) === serviceOf(deleted.id)
  );
}

/** The old workloads of moves are counted against all workloads, the new ones too. */
function judgeMoves(changes: readonly Change[], { snapshot, target, options }: AdmitContext): [Change, string][] {
  const { killThreshold = DEFAULT_KILL_THRESHOLD } = options;
  const deleting = changes.filter((change) => change.deletesPredecessor && !goesBack(change));
  if (deleting.length === 0) return [];
  const running = snapshot
    .managedWorkloads()
    .filter((workload) => workload.isDeletableBy(target) && !workload.isTerminating);
  const workloads = running.length + deleting.filter(({ action }) => action === 'create').length;
  if (deleting.length <= killThreshold * workloads) return [];
  const share = `${deleting.length} of ${count(workloads, 'workload')} would be deleted after a move`;
  return deleting.map((change) => [change, `${share}, over the kill threshold of ${killThreshold}. ${FIX}`]);
}

/** The share is worked out from the tree and the cluster, since a shard or a named run plans only some instances. */
function judgeExposures(changes: readonly Change[], context: AdmitContext): [Change, string][] {
  const { killThreshold = DEFAULT_KILL_THRESHOLD } = context.options;
  const deleting = changes.filter((change) => change.unexposes?.length && !goesBack(change));
  if (deleting.length === 0) return [];
  const { services = [], tree, recentDeletes } = context;
  const recent = recentDeletes.flatMap(({ unexposes = [] }) => unexposes);
  const ofInstances = bundlesIn(services)
    .filter(hasPrimary)
    .flatMap(({ id, primary }) => [...sameNameMembers(refOf(primary), id, context), ...labelledMembers(id, context)]);
  const live = [
    ...new Map(
      [...recent, ...ofInstances.filter((each) => leadsTraffic(each) && !isOfOneDeploy(each))].map((each) => [
        keyOf(each),
        each,
      ]),
    ).values(),
  ];
  const going = live.filter((each) => tree.wantedBy(each) === undefined && isDeletable(each));

  const shares = [false, true].flatMap((routes) => {
    const [part = 0, all = 0] = [going, live].map(
      (objects) => objects.filter((each) => isRoute(each) === routes).length,
    );
    return part > killThreshold * all ? `${part} of ${count(all, routes ? 'route' : 'Service')}` : [];
  });
  if (going.length >= FEWEST_EXPOSURES && shares.length > 0) {
    const reason = `${shares.join(' and ')} would be deleted, over the kill threshold of ${killThreshold}. ${FIX}`;
    return deleting.map((change) => [change, reason]);
  }
  const reason =
    'An earlier pass blocked the delete of its Service or route, as too many would have gone. Configure it again, or give --force to delete it.';
  return deleting.filter(({ unexposes }) => unexposes?.some(isMarked)).map((change) => [change, reason]);
}

/** The edit that took away the Services may have taken the replicas too, so nothing of the change goes ahead. */
function keepingExposures(change: Change): Change {
  return change.unexposes?.length ? { ...change, parts: allOrNothing(change.parts) } : change;
}

function countLive(group: Group, context: AdmitContext): number {
  if (group === 'manifests') return ownedManifests(context).length + ownedInstances(context).length;
  if (group === 'instance') return ownedInstances(context).length;
  return (context.resources ?? []).flatMap(({ kind }) => ownedResources(kind, context)).length;
}

/**
 * Counts the instances that are configured, and that an earlier pass would have deleted but for the threshold. That
 * pass may have been another tree's, so they don't make that tree's instances a smaller share.
 */
function countRestored(toDelete: readonly Change[], group: Group, context: AdmitContext): number {
  if (group !== 'instance') return 0;
  const ids = new Set(toDelete.map(({ id }) => id));
  const configured = new Set(context.services?.flatMap(({ instances }) => instances.map(({ id }) => id)));
  return ownedInstances(context).filter(
    (id) => !ids.has(id) && configured.has(id) && context.snapshot.copiesOf(id).some(({ live }) => isMarked(live)),
  ).length;
}

function isMarked({ annotations }: LiveObject): boolean {
  return annotations[DELETE_BLOCKED] !== undefined;
}

function markAsBlocked({ subject, id, target, orphan, unexposes }: Change, { controls }: AdmitContext): Change[] {
  const unmarked = (orphan?.objects ?? unexposes ?? []).filter((live) => !isMarked(live));
  if (unmarked.length === 0) return [];
  const update = combine(
    ...unmarked.map((live) => setAnnotations(live, { [DELETE_BLOCKED]: new Date(controls.now).toISOString() })),
  );
  const reason = 'It is marked, so that its delete stays blocked.';
  return [
    {
      type: 'change',
      subject,
      id,
      target,
      action: 'related',
      ...asOnePart('mark', update),
      prerequisites: [],
      restarts: 0,
      reason,
      part: { role: 'mark' },
    },
  ];
}
