import { hash } from 'node:crypto';
import type { Bundle, KubeObject } from '../../format/bundle.js';
import { parseImage } from '../../format/image.js';
import { ALDENTE_LABEL } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import { keyOf } from '../../kube/resources.js';
import { at } from '../../values.js';
import type { AnnotationChanges } from '../../wrappers/annotations.js';
import { JobWrapper } from '../../wrappers/job.js';
import { refOf } from '../../wrappers/kinds.js';
import { serverSideApply, withAppliedHash } from '../../wrappers/members/applied.js';
import { imageOf } from '../../wrappers/pod-template.js';
import { combine, NO_UPDATE } from '../../wrappers/update.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import type { PlanContext } from './context.js';
import type { JobFinding } from './evidence.js';
import { aboutJobs } from './evidence.js';
import { RECORD_KINDS } from './inventory.js';
import { deletions, labelledMembers } from './members.js';
import { inParts, part } from './parts.js';
import type { Change, Step } from './step.js';
import { withhold } from './step.js';
import type { Cause } from './waits.js';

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

export function findJobs(
  { id, beforeDeploy }: Bundle,
  workloads: readonly WorkloadWrapper[],
  context: PlanContext,
): BeforeDeploy {
  const jobs = labelledMembers(id, context).flatMap((live) =>
    ALDENTE_LABEL.version in live.labels ? new JobWrapper(live) : [],
  );
  const recorded = workloads.flatMap(passedVersions);
  // The code that runs when the key is added needs no migration, also if it comes back later.
  const running = beforeDeploy && recorded.length === 0 ? workloads.map(({ template }) => imageMark(template)) : [];
  const passed = new Set([...jobs.filter(({ state }) => state === 'Complete').map(versionOf), ...recorded, ...running]);
  return {
    jobs,
    recorded,
    annotationChanges: passed.size > 0 ? { [PASSED]: [...passed].slice(0, VERSIONS_REMEMBERED).join(' ') } : {},
  };
}

export function passedVersions({ live }: WorkloadWrapper): string[] {
  return live.annotations[PASSED]?.split(' ') ?? [];
}

/** Stands among the passed versions for an image, whatever the command. The registry may be a webhook's choice. */
function imageMark(template: unknown): string {
  return `image-${hash('sha256', JSON.stringify(parseImage(imageOf(template) ?? ''))).slice(0, 10)}`;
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
  return {
    examined,
    unstarted: examined.filter((job) => evidence.answerTo({ about: 'job', job })?.finding.hasStarted === false),
  };
}

/** This withholds a change that brings new code until the Job for that code has succeeded. */
export function afterJob(change: Change, wanted: KubeObject, found: BeforeDeploy, context: PlanContext): Step {
  const version = wanted.metadata.labels?.[ALDENTE_LABEL.version] ?? '';
  const ref = refOf(wanted);
  const own = found.jobs.find((job) => keyOf(job.ref) === keyOf(ref));
  if (
    found.recorded.includes(version) ||
    found.recorded.includes(imageMark(at(wanted, 'spec', 'template'))) ||
    found.jobs.some((job) => job.state === 'Complete' && versionOf(job) === version)
  )
    return change;

  const unfinished = found.jobs.filter(isUnfinished);
  const findingOf = (job: JobWrapper): JobFinding | undefined =>
    context.evidence.answerTo({ about: 'job', job: job.live })?.finding;
  const hasNotStarted = (job: JobWrapper): boolean => findingOf(job)?.hasStarted === false && !job.isTerminating;
  const questions = aboutJobs([...unfinished, ...(own?.state === 'Failed' ? [own] : [])].map(({ live }) => live));
  const wait = (cause: Cause, reason: string, withheld = change): Step => ({
    ...withhold(withheld, cause, reason),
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
  const files = change.parts.filter(({ role }) => role === 'add');
  const rest = change.parts.filter(({ role }) => role !== 'add');
  const after = [...(change.after ?? []), RECORD_KINDS];
  if (context.options.dryRun) {
    return {
      ...change,
      ...inParts(...files, part('hook', start), ...rest),
      after,
      questions,
      reason: ['Its before_deploy runs first, and must succeed.', change.reason].filter(Boolean).join(' '),
    };
  }
  // The Job mounts the new config files.
  const hook = part('hook', NO_UPDATE, combine({ writes: combine(...files).writes, edits: [] }, start));
  const withHook = { ...change, after, parts: [...change.parts, hook] };
  return wait('before-deploy', `The new code waits until its before_deploy has succeeded. ${GOES_ON}`, withHook);
}

const GOES_ON = 'The first pass after that deploys it, and --wait sees it through.';
