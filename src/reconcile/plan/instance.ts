import type { Bundle, PrimaryBundle } from '../../format/bundle.js';
import { hasPrimary } from '../../format/bundle.js';
import { conventionFor } from '../../format/convention.js';
import type { ObjectRef } from '../../kube/resources.js';
import { RESOURCES } from '../../kube/resources.js';
import { describeKept } from '../../wrappers/keep.js';
import { leadsTraffic, refOf, rowOf } from '../../wrappers/kinds.js';
import { instanceTypeAnnotation } from '../../wrappers/pod-template.js';
import type { Update } from '../../wrappers/update.js';
import { combine } from '../../wrappers/update.js';
import { abandonedJobs, afterJob, findJobs, hasUnpassedVersion, spentJobs } from './before-deploy.js';
import { planConfigFiles, withFileEdits } from './config-files.js';
import type { InstanceContext, PlanContext } from './context.js';
import { findCopies } from './copies.js';
import { aboutJobs } from './evidence.js';
import { RECORD_KINDS } from './inventory.js';
import { planManifests } from './manifests.js';
import { deletions, memberObstacle, planMembers } from './members.js';
import { memberUseOf, planCreate, planPredecessorDelete } from './moves.js';
import { outsideNamespaces, workloadObstacle } from './obstacles.js';
import type { Part } from './parts.js';
import { inParts, part, updateOf } from './parts.js';
import { updateServiceAccount } from './prerequisites.js';
import { idleAutoscaler } from './replicas.js';
import { needingSecrets } from './secrets.js';
import type { Change, ServiceConfig, Step } from './step.js';
import { isChange } from './step.js';
import { planUpdate } from './update.js';

export function planInstance(bundle: Bundle, input: InstanceContext, service?: ServiceConfig): Step {
  return hasPrimary(bundle) ? planWorkload(bundle, input) : planManifests(bundle, input, service);
}

function planWorkload(bundle: PrimaryBundle, context: PlanContext): Step {
  const about = { subject: 'instance', id: bundle.id, target: refOf(bundle.primary), bundle } as const;
  const found = context.snapshot.workload(about.target);
  const copies = findCopies(bundle, found, context);
  const { predecessors } = copies;
  const workloads = found ? [found, ...predecessors] : predecessors;

  const obstacle = outsideNamespaces([about.target], context.target) ?? workloadObstacle(bundle, workloads, context);
  // With a stranger's selector, the message can say all that it takes to adopt it.
  const unread = found?.live.isMetadataOnly && conventionFor(context.target).hasFreeNames ? [about.target] : undefined;
  if (obstacle) return { type: 'withheld', ...about, ...obstacle, unread };
  const impossible = memberObstacle(about, bundle, context);
  if (impossible) return impossible;

  const current = found?.isTerminating ? undefined : found;
  const files = planConfigFiles(bundle, current, workloads, context);
  const jobs = findJobs(bundle, workloads, context);
  const use = memberUseOf(predecessors, bundle, !current, context);
  const planned = planMembers(bundle, context, {
    ...use,
    isRunning: current !== undefined,
    isInUse: (live) => use.isInUse(live) || files.isInUse(live) || live === idleAutoscaler(bundle, current, context),
  });
  const members = current ? withFileEdits(planned, bundle, current, context) : planned;
  const { examined, unstarted } = abandonedJobs(bundle, jobs, context);
  const account = updateServiceAccount(bundle, context);
  const removals = deletions([...members.unwanted, ...unstarted, ...(bundle.beforeDeploy ? [] : spentJobs(jobs))]);
  const related: Change = {
    type: 'change',
    action: 'related',
    prerequisites: account.writes,
    ...inParts(...memberParts(combine({ writes: [], edits: account.edits }, members, files.relabelling), removals)),
    restarts: 0,
    drift: members.drift,
    unread: members.unread,
    after: members.applies ? [RECORD_KINDS] : [],
    warnings: [...copies.warnings, ...members.kept.map(describeKept)],
    questions: aboutJobs(examined),
    unexposes: members.unwanted.filter(leadsTraffic),
    ...about,
  };
  const annotationChanges = {
    ...files.annotationChanges,
    ...jobs.annotationChanges,
    ...instanceTypeAnnotation(bundle.primary, context.target),
  };
  const step = needingSecrets(
    current
      ? planUpdate({ bundle, related, annotationChanges }, current, context)
      : planCreate({ bundle, related, annotationChanges }, predecessors, context),
  );

  const bringsNewCode =
    isChange(step) &&
    (step.action === 'new-code' ||
      hasUnpassedVersion(bundle, current, jobs) ||
      (!current && predecessors.every((old) => old.runsOtherCode(bundle.primary))));
  if (bringsNewCode && bundle.beforeDeploy) return afterJob(step, bundle.beforeDeploy, jobs, context);
  if (step.type !== 'unchanged' || !current) return step;
  const predecessorDelete = planPredecessorDelete(
    bundle,
    current,
    copies,
    planConfigFiles(bundle, current, [current], context),
    context,
  );
  return predecessorDelete ? { ...predecessorDelete, drift: step.drift, warnings: step.warnings } : step;
}

function memberParts(updates: Update, removals: Update): Part[] {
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
    part('scale', updateOf(removals, isScaling)),
    part(
      'remove',
      updateOf(removals, (ref) => !isScaling(ref)),
    ),
  ];
}
