import type { Bundle, PrimaryBundle } from '../../format/bundle.js';
import { hasPrimary } from '../../format/bundle.js';
import { objectKey } from '../../format/collisions.js';
import type { ObjectRef } from '../../kube/resources.js';
import { RESOURCES } from '../../kube/resources.js';
import { CronJobWrapper } from '../../wrappers/cron-job.js';
import { describeKept } from '../../wrappers/keep.js';
import { leadsTraffic, refOf, rowOf } from '../../wrappers/kinds.js';
import { instanceTypeAnnotation } from '../../wrappers/pod-template.js';
import type { Update } from '../../wrappers/update.js';
import { combine, isEmpty, NO_UPDATE } from '../../wrappers/update.js';
import { withAfterDeploy } from './after-deploy.js';
import { afterJob, findJobs, hasUnpassedVersion, unwantedJobs } from './before-deploy.js';
import { withCanary } from './canary/canary.js';
import { planConfigFiles, withFileEdits } from './config-files.js';
import type { InstanceContext } from './context.js';
import { findCopies } from './copies.js';
import { handSuspension, removeStuckRuns } from './cron-runs.js';
import type { Question } from './evidence.js';
import { RECORD_KINDS } from './inventory.js';
import { planManifests } from './manifests/manifests.js';
import { afterManifests } from './manifests/uses.js';
import { deletions, memberObstacle, planMembers } from './members.js';
import { memberUseOf, planCreate, planPredecessorDelete } from './moves.js';
import { outsideNamespaces, workloadObstacle } from './obstacles.js';
import type { Part } from './parts.js';
import { inParts, part, updateOf } from './parts.js';
import { updateServiceAccount } from './prerequisites.js';
import { idleAutoscaler } from './replicas.js';
import { needingSecrets } from './secrets.js';
import type { Change, Step } from './step.js';
import { changeIn, isChange, withhold } from './step.js';
import { isDetour } from './traffic/detour.js';
import { holdingOldPods, whyTrafficIsLost } from './traffic/services.js';
import { planTraffic } from './traffic/traffic.js';
import { planUpdate } from './update.js';

/** A change that would be another for the answer to one of these waits for that. */
const DECISIVE: readonly Question['about'][] = ['content', 'pods', 'routes'];

export function planInstance(wanted: Bundle, outer: InstanceContext): Step {
  const bundle = withoutWhatHasPassedOn(wanted, outer.family);
  const asked: Question[] = [];
  const family = [bundle, ...outer.family.filter(({ id }) => id !== bundle.id)];
  const context = { ...outer, family, evidence: outer.evidence.noting(asked) };
  const step = hasPrimary(bundle)
    ? withAfterDeploy(withCanary(planWorkload(bundle, context), bundle, context), bundle, context)
    : planManifests(bundle, context);
  const isUnread = asked.some((question) => DECISIVE.includes(question.about) && !outer.evidence.lookUp(question));
  return isUnread && changeIn(step) ? withhold(step, 'unanswered', 'Its objects and pods are still to be read.') : step;
}

/** A way back leaves alone what the tree has since given to another instance, or the two would take it from each other. */
function withoutWhatHasPassedOn(bundle: Bundle, family: readonly Bundle[]): Bundle {
  if (!bundle.restores) return bundle;
  const others = family.filter(({ id, restores }) => id !== bundle.id && !restores);
  const taken = new Set(others.flatMap(({ members }) => members.map(objectKey)));
  const members = bundle.members.filter((member) => !taken.has(objectKey(member)));
  return members.length < bundle.members.length ? { ...bundle, members } : bundle;
}

function planWorkload(bundle: PrimaryBundle, context: InstanceContext): Step {
  const about = { subject: 'instance', id: bundle.id, target: refOf(bundle.primary), bundle } as const;
  const found = context.snapshot.workload(about.target);
  const copies = findCopies(bundle, found, context);
  const { predecessors } = copies;
  const workloads = found ? [found, ...predecessors] : predecessors;

  const obstacle = outsideNamespaces([about.target], context.target) ?? workloadObstacle(bundle, workloads, context);
  if (obstacle) return { type: 'withheld', ...about, ...obstacle };
  const impossible = memberObstacle(about, bundle, context);
  if (impossible) return impossible;

  const current = found?.isTerminating ? undefined : found;
  const files = planConfigFiles(bundle, current, workloads, context);
  const jobs = findJobs(bundle, workloads, context);
  const use = memberUseOf(predecessors, bundle, !current, context);
  const planned = planMembers(bundle, context, {
    isRunning: current !== undefined,
    ...use,
    isInUse: (live) => use.isInUse(live) || files.isInUse(live) || live === idleAutoscaler(bundle, current, context),
  });
  const others = updateOf(planned, (ref) => !leadsTraffic(ref));
  const members = current ? withFileEdits(others, bundle, current, context) : others;
  // At the end of a move, the Services and routes switch in the change that deletes the old workload.
  const endsMove =
    current?.isRolledOut &&
    !current.needsNewTemplate(bundle) &&
    context.options.prune !== false &&
    predecessors.some((old) => !old.isTerminating);
  const exposures = planned.unwanted.filter(leadsTraffic);
  const traffic = endsMove ? [] : planTraffic(bundle, planned.members, exposures, context);
  const account = updateServiceAccount(bundle, context);
  const suspension = handSuspension(current?.live, bundle.primary, context);
  const removals = combine(
    deletions([...planned.unwanted.filter((live) => !leadsTraffic(live)), ...unwantedJobs(bundle, jobs)]),
    current instanceof CronJobWrapper ? removeStuckRuns(current.live, bundle.primary, context) : NO_UPDATE,
  );
  const updates = combine({ writes: [], edits: account.edits }, members, files.relabelling, suspension.repair);
  const related: Change = {
    type: 'change',
    action: 'related',
    prerequisites: account.writes,
    ...inParts(...memberParts(updates, traffic, removals)),
    restarts: 0,
    drift: [...planned.drift, ...suspension.drift],
    after: planned.applies ? [RECORD_KINDS] : [],
    warnings: [...copies.warnings, ...planned.kept.map(describeKept)],
    unexposes: exposures.filter((live) => !isDetour(live)),
    ...about,
  };
  const annotationChanges = {
    ...files.annotationChanges,
    ...jobs.annotationChanges,
    ...instanceTypeAnnotation(bundle.primary, context.target),
  };
  const isRolling = current && (!current.isRolledOut || current.configSha !== bundle.configSha);
  const held = isRolling ? holdingOldPods(bundle.primary, context) : undefined;
  const own = current
    ? planUpdate({ bundle, related, annotationChanges, held }, current, context)
    : planCreate({ bundle, related, annotationChanges }, predecessors, context);
  const step = afterManifests(needingSecrets(own), bundle, context);
  const lost = isChange(step) && step.restarts > 0 && !bundle.restores && whyTrafficIsLost(workloads[0]?.live, context);
  if (lost) return withhold(step, lost.cause, lost.reason);

  const bringsNewCode =
    isChange(step) &&
    (step.action === 'new-code' ||
      hasUnpassedVersion(bundle, current, jobs) ||
      (!current && predecessors.every((old) => old.runsOtherCode(bundle.primary))));
  if (bringsNewCode && bundle.beforeDeploy) return afterJob(step, bundle.beforeDeploy, jobs, context);
  const isIdle = step.type === 'unchanged' || (isChange(step) && step.writes.length + step.prerequisites.length === 0);
  if (!isIdle || !current) return step;
  const predecessorDelete = planPredecessorDelete(
    bundle,
    current,
    copies,
    planConfigFiles(bundle, current, [current], context),
    context,
  );
  return predecessorDelete ? { ...predecessorDelete, drift: step.drift, warnings: step.warnings } : step;
}

function memberParts(updates: Update, traffic: readonly Part[], removals: Update): readonly Part[] {
  if (isEmpty(updates) && isEmpty(removals)) return traffic;
  const isNeeded = ({ type }: ObjectRef): boolean =>
    type === RESOURCES.ServiceAccount || rowOf(type)?.beforePrimary === true;
  const isScaling = ({ type }: ObjectRef): boolean => rowOf(type)?.patcher?.isAboutScaling === true;
  return [
    part('add', updateOf(updates, isNeeded)),
    part('scale', updateOf(updates, isScaling)),
    part(
      'switch',
      updateOf(updates, (ref) => !isNeeded(ref) && !isScaling(ref)),
    ),
    ...traffic,
    part('scale', updateOf(removals, isScaling)),
    part(
      'remove',
      updateOf(removals, (ref) => !isScaling(ref)),
    ),
  ];
}
