import type { Bundle, KubeObject } from '../../format/bundle.js';
import { ALDENTE_LABEL } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import { describeRef, keyOf } from '../../kube/resources.js';
import type { AnnotationChanges } from '../../wrappers/annotations.js';
import { JobWrapper } from '../../wrappers/job.js';
import { goesBeforePrimary, refOf } from '../../wrappers/kinds.js';
import { serverSideApply, withAppliedHash } from '../../wrappers/members/applied.js';
import { combine, NO_UPDATE } from '../../wrappers/update.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import type { PlanContext } from './context.js';
import type { JobFinding } from './evidence.js';
import { aboutJobs } from './evidence.js';
import { RECORD_KINDS } from './inventory.js';
import { deletions, labelledMembers } from './members.js';
import type { Cause, Change, Step } from './step.js';
import { withhold } from './step.js';

// New code goes out only after its `before_deploy` Job has succeeded. The Job is named by its version, so it can exist
// only once, and the workload remembers the versions that have passed after their Jobs are gone.

const PASSED = 'aldente.dev/before-deploy-passed';
const VERSIONS_REMEMBERED = 100;

export interface BeforeDeploy {
  readonly jobs: readonly JobWrapper[];
  /** These are the versions that the instance's workloads remember. */
  readonly recorded: readonly string[];
  /** These are the annotations to set with a new pod template. */
  readonly annotationChanges: AnnotationChanges;
}

export function findJobs({ id }: Bundle, workloads: readonly WorkloadWrapper[], context: PlanContext): BeforeDeploy {
  const jobs = labelledMembers(id, context).flatMap((live) =>
    ALDENTE_LABEL.version in live.labels ? new JobWrapper(live) : [],
  );
  const recorded = workloads.flatMap(passedVersions);
  const passed = new Set([...jobs.filter(({ state }) => state === 'Complete').map(versionOf), ...recorded]);
  return {
    jobs,
    recorded,
    annotationChanges: passed.size > 0 ? { [PASSED]: [...passed].slice(0, VERSIONS_REMEMBERED).join(' ') } : {},
  };
}

export function passedVersions({ live }: WorkloadWrapper): string[] {
  return live.annotations[PASSED]?.split(' ') ?? [];
}

function versionOf({ live }: JobWrapper): string {
  return live.labels[ALDENTE_LABEL.version] ?? '';
}

/**
 * This gives the Jobs that nothing needs any more: those that failed, and those whose success the workload remembers.
 */
export function spentJobs({ jobs, recorded }: BeforeDeploy): LiveObject[] {
  return jobs
    .filter((job) => job.state === 'Failed' || (job.state === 'Complete' && recorded.includes(versionOf(job))))
    .map(({ live }) => live);
}

export function isUnfinished({ state }: JobWrapper): boolean {
  return state !== 'Complete' && state !== 'Failed';
}

/**
 * This says whether the config has moved on to a version that has never passed, although its image may be running
 * already.
 */
export function hasUnpassedVersion(
  { beforeDeploy, configSha }: Bundle,
  current: WorkloadWrapper | undefined,
  { recorded }: BeforeDeploy,
): boolean {
  const version = beforeDeploy?.metadata.labels?.[ALDENTE_LABEL.version];
  return (
    version !== undefined && current?.configSha !== configSha && recorded.length > 0 && !recorded.includes(version)
  );
}

/**
 * This gives the Jobs of versions that the config no longer asks for. One that has not started is deleted, or it would
 * run by surprise.
 */
export function abandonedJobs(
  { beforeDeploy }: Bundle,
  { jobs }: BeforeDeploy,
  { evidence }: PlanContext,
): { examined: LiveObject[]; unstarted: LiveObject[] } {
  const wanted = beforeDeploy?.metadata.labels?.[ALDENTE_LABEL.version];
  const examined = jobs
    .filter((job) => isUnfinished(job) && !job.isTerminating && versionOf(job) !== wanted)
    .map(({ live }) => live);
  return { examined, unstarted: examined.filter(({ uid }) => evidence.jobs.get(uid)?.hasStarted === false) };
}

/** This withholds a change that brings new code until the Job for that code has succeeded. */
export function afterJob(change: Change, wanted: KubeObject, found: BeforeDeploy, context: PlanContext): Step {
  const version = wanted.metadata.labels?.[ALDENTE_LABEL.version] ?? '';
  const ref = refOf(wanted);
  const own = found.jobs.find((job) => keyOf(job.ref) === keyOf(ref));
  if (
    found.recorded.includes(version) ||
    found.jobs.some((job) => job.state === 'Complete' && versionOf(job) === version)
  )
    return change;

  const unfinished = found.jobs.filter(isUnfinished);
  const findingOf = (job: JobWrapper): JobFinding | undefined => context.evidence.jobs.get(job.live.uid);
  const hasNotStarted = (job: JobWrapper): boolean => findingOf(job)?.hasStarted === false && !job.isTerminating;
  const questions = aboutJobs([...unfinished, ...(own?.state === 'Failed' ? [own] : [])].map(({ live }) => live));
  const wait = (cause: Cause, reason: string, start?: Change): Step => ({
    ...withhold({ ...change, fallback: start ?? change.fallback }, cause, reason),
    questions,
  });

  const earlier = unfinished.find((job) => job !== own && !hasNotStarted(job));
  if (earlier)
    return wait(
      'before-deploy',
      `The before_deploy of an earlier version is still running, as ${earlier}. This one starts once that has ended.`,
    );
  const isOutdated =
    own !== undefined &&
    own.configSha !== wanted.metadata.labels?.[ALDENTE_LABEL.configSha] &&
    (own.state === 'Failed' || hasNotStarted(own));
  if (own && !isOutdated) {
    if (own.state !== 'Failed' && !findingOf(own)?.isStuck)
      return wait('before-deploy', `Its before_deploy is running, as ${own}. ${GOES_ON}`);
    const what = own.state === 'Failed' ? `failed (${own.failure})` : 'cannot start';
    const fix =
      own.state === 'Failed'
        ? `Change the config or the image, or run it again after "aldente release ${change.id}".`
        : 'It starts by itself once that is mended.';
    return wait(
      'before-deploy-failed',
      [
        `Its before_deploy ${what}, as ${own}, so the new code stays out. ${fix}`,
        ...(findingOf(own)?.lines ?? []),
      ].join('\n'),
    );
  }

  const cleared = [...spentJobs(found), ...unfinished.filter(hasNotStarted).map(({ live }) => live)];
  const start = combine(
    { ...deletions(cleared), edits: [] },
    own?.awaitGone() ?? NO_UPDATE,
    serverSideApply(withAppliedHash(wanted, ref, {}), ref, undefined),
  );
  const files = { writes: change.writes.filter(goesBeforePrimary), edits: [] };
  const after = [...(change.after ?? []), RECORD_KINDS];
  if (context.options.dryRun) {
    const rest = { writes: change.writes.filter((write) => !goesBeforePrimary(write)), edits: change.edits };
    return {
      ...change,
      ...combine(files, start, rest),
      after,
      questions,
      reason: ['Its before_deploy runs first, and must succeed.', change.reason].filter(Boolean).join(' '),
    };
  }
  const update = combine(change.fallback ?? NO_UPDATE, files, start);
  const reason = `${describeRef(ref)} was started.`;
  const partial: Change = {
    ...change,
    ...update,
    action: 'related',
    restarts: 0,
    after,
    reason,
    isPartial: true,
    move: undefined,
    unexposes: undefined,
    deletesPredecessor: false,
    drift: [],
    warnings: [],
  };
  return wait('before-deploy', `The new code waits until its before_deploy has succeeded. ${GOES_ON}`, partial);
}

const GOES_ON = 'The first pass after that deploys it, and --wait sees it through.';
