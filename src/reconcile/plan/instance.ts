import type { Bundle, PrimaryBundle } from '../../format/bundle.js';
import { hasPrimary } from '../../format/bundle.js';
import { describeKept } from '../../wrappers/keep.js';
import { leadsTraffic, refOf } from '../../wrappers/kinds.js';
import { instanceTypeAnnotation } from '../../wrappers/pod-template.js';
import { combine } from '../../wrappers/update.js';
import { abandonedJobs, afterJob, findJobs, hasUnpassedVersion, spentJobs } from './before-deploy.js';
import { planConfigFiles, withFileEdits } from './config-files.js';
import type { PlanContext, PlanInput } from './context.js';
import { findCopies } from './copies.js';
import { aboutJobs } from './evidence.js';
import { RECORD_KINDS } from './inventory.js';
import { planManifests } from './manifests.js';
import { deletions, memberObstacle, planMembers } from './members.js';
import { memberUseOf, planCreate, planPredecessorDelete } from './moves.js';
import { outsideNamespaces, workloadObstacle } from './obstacles.js';
import { updateServiceAccount } from './prerequisites.js';
import { idleAutoscaler } from './replicas.js';
import { needingSecrets } from './secrets.js';
import type { Change, Step } from './step.js';
import { isChange } from './step.js';
import { planUpdate } from './update.js';

export function planInstance(bundle: Bundle, input: PlanInput): Step {
  return hasPrimary(bundle) ? planWorkload(bundle, input) : planManifests(bundle, input);
}

function planWorkload(bundle: PrimaryBundle, context: PlanContext): Step {
  const about = { subject: 'instance', id: bundle.id, target: refOf(bundle.primary), bundle } as const;
  const found = context.snapshot.workload(about.target);
  const copies = findCopies(bundle, found, context);
  const { predecessors } = copies;
  const workloads = found ? [found, ...predecessors] : predecessors;

  const obstacle = outsideNamespaces([about.target], context.target) ?? workloadObstacle(bundle, workloads, context);
  // With a stranger's selector, the message can say all that it takes to adopt it.
  const unread = found?.live.isMetadataOnly && context.target.edition === 2 ? [about.target] : undefined;
  if (obstacle) return { type: 'withheld', ...about, ...obstacle, unread };
  const impossible = memberObstacle(about, bundle, context);
  if (impossible) return impossible;

  const current = found?.isTerminating ? undefined : found;
  const files = planConfigFiles(bundle, current, workloads, context);
  const jobs = findJobs(bundle, workloads, context);
  const use = memberUseOf(predecessors, bundle, !current, context);
  const planned = planMembers(bundle, context, {
    ...use,
    isInUse: (live) => use.isInUse(live) || files.isInUse(live) || live === idleAutoscaler(bundle, current, context),
  });
  const members = current ? withFileEdits(planned, bundle, current, context) : planned;
  const { examined, unstarted } = abandonedJobs(bundle, jobs, context);
  const { writes, edits } = combine(
    members,
    files.relabelling,
    deletions([...members.unwanted, ...unstarted, ...(bundle.beforeDeploy ? [] : spentJobs(jobs))]),
  );
  const account = updateServiceAccount(bundle, context);
  const related: Change = {
    type: 'change',
    action: 'related',
    prerequisites: account.writes,
    writes,
    edits: [...account.edits, ...edits],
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
