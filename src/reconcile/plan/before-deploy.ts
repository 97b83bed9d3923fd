import { hash } from 'node:crypto';
import type { Bundle, KubeObject, Labels } from '../../format/bundle.js';
import { mainContainerIn } from '../../format/bundle.js';
import { parseImage } from '../../format/image.js';
import { ALDENTE_LABEL } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import { keyOf } from '../../kube/resources.js';
import { at, textAt } from '../../values.js';
import type { AnnotationChanges } from '../../wrappers/annotations.js';
import { JobWrapper } from '../../wrappers/job.js';
import { refOf } from '../../wrappers/kinds.js';
import { withAppliedHash } from '../../wrappers/members/applied.js';
import { imageOf } from '../../wrappers/pod-template.js';
import { combine, creation, NO_UPDATE } from '../../wrappers/update.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import type { PlanContext } from './context.js';
import type { JobFinding } from './evidence.js';
import { RECORD_KINDS } from './inventory.js';
import { deletions, labelledMembers } from './members.js';
import { inParts, part } from './parts.js';
import type { Change, Step } from './step.js';
import { withhold } from './step.js';
import type { Cause } from './waits.js';
import { GOES_ON } from './waits.js';

// New code goes out only after its `before_deploy` Job has succeeded. The Job is named by its version, so it can exist
// only once, and the workload remembers the versions that have passed after their Jobs are gone.

const PASSED = 'aldente.dev/before-deploy-passed';
const VERSIONS_REMEMBERED = 100;

/** A Job, with what its pod says of it. */
export interface JobRun {
  readonly job: JobWrapper;
  readonly version: string;
  /** By its main container, so an injected sidecar that never exits makes no difference. */
  readonly state: 'passed' | 'failed' | 'unfinished';
  /** It is read only for a Job that has not completed. */
  finding(): JobFinding | undefined;
}

export interface BeforeDeploy {
  readonly runs: readonly JobRun[];
  /** The versions that the instance's workloads remember. */
  readonly recorded: readonly string[];
  readonly annotationChanges: AnnotationChanges;
}

export function findJobs(
  { id, beforeDeploy }: Bundle,
  workloads: readonly WorkloadWrapper[],
  context: PlanContext,
): BeforeDeploy {
  const runs = labelledMembers(id, context).flatMap((live) =>
    ALDENTE_LABEL.version in live.labels ? jobRunOf(live, context) : [],
  );
  const recorded = workloads.flatMap(passedVersions);
  // The code that runs when the key is added needs no migration, also if it comes back later.
  const main = textAt(mainContainerIn(beforeDeploy), 'name');
  const running =
    beforeDeploy && recorded.length === 0 ? workloads.map(({ template }) => imageMark(template, main)) : [];
  const passed = new Set([
    ...runs.flatMap(({ state, version }) => (state === 'passed' ? version : [])),
    ...recorded,
    ...running,
  ]);
  return {
    runs,
    recorded,
    annotationChanges: passed.size > 0 ? { [PASSED]: [...passed].slice(0, VERSIONS_REMEMBERED).join(' ') } : {},
  };
}

export function passedVersions({ live }: WorkloadWrapper): string[] {
  return live.annotations[PASSED]?.split(' ') ?? [];
}

/** Stands among the passed versions for an image, whatever the command. The registry may be a webhook's choice. */
function imageMark(template: unknown, main?: string): string {
  return `image-${hash('sha256', JSON.stringify(parseImage(imageOf(template, main) ?? ''))).slice(0, 10)}`;
}

export function jobRunOf(live: LiveObject, { evidence }: PlanContext): JobRun {
  const job = new JobWrapper(live);
  const finding = (): JobFinding | undefined => evidence.answerTo({ about: 'job', job: live })?.finding;
  const hasEnded = job.state === 'Complete' || job.state === 'Failed';
  const exitCode = hasEnded || job.isTerminating ? undefined : finding()?.exitCode;
  const state =
    job.state === 'Complete' || exitCode === 0
      ? 'passed'
      : job.state === 'Failed' || exitCode
        ? 'failed'
        : 'unfinished';
  return { job, version: versionOf(live.labels), state, finding };
}

function versionOf(labels: Labels | undefined): string {
  return labels?.[ALDENTE_LABEL.version] ?? '';
}

/** Whether the code of this Job may run. */
export function hasPassed(wanted: KubeObject, { runs, recorded }: BeforeDeploy): boolean {
  const version = versionOf(wanted.metadata.labels);
  return (
    recorded.includes(version) ||
    recorded.includes(imageMark(at(wanted, 'spec', 'template'))) ||
    runs.some((run) => run.state === 'passed' && run.version === version)
  );
}

function hasNotStarted({ job, state, finding }: JobRun): boolean {
  return state === 'unfinished' && !job.isTerminating && finding()?.hasStarted === false;
}

/** The Jobs that nothing needs any more: those that failed, and those whose success the workload remembers. */
function spentJobs({ runs, recorded }: BeforeDeploy): LiveObject[] {
  return runs
    .filter(({ state, version }) => state === 'failed' || (state === 'passed' && recorded.includes(version)))
    .map(({ job }) => job.live);
}

/** Whether the config has moved on to a version that has never passed, although its image may be running already. */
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
 * The Jobs that must go now. One of a version that the config has left would run by surprise if it has not started, and
 * the sidecar of one that has passed would run for ever.
 */
function abandonedJobs({ beforeDeploy }: Bundle, { runs, recorded }: BeforeDeploy): LiveObject[] {
  const lingers = ({ job, state, version }: JobRun): boolean =>
    beforeDeploy !== undefined && state === 'passed' && job.state !== 'Complete' && recorded.includes(version);
  return runs
    .filter((run) => lingers(run) || (run.version !== versionOf(beforeDeploy?.metadata.labels) && hasNotStarted(run)))
    .map(({ job }) => job.live);
}

export function unwantedJobs(bundle: Bundle, found: BeforeDeploy): LiveObject[] {
  // They are the tree's next version's. Without them, its migration would be started again and again.
  if (bundle.restores?.isOver) return [];
  return [...abandonedJobs(bundle, found), ...(bundle.beforeDeploy ? [] : spentJobs(found))];
}

/** Withholds a change that brings new code until the Job for that code has succeeded. */
export function afterJob(change: Change, wanted: KubeObject, found: BeforeDeploy, context: PlanContext): Step {
  if (hasPassed(wanted, found)) return change;
  const ref = refOf(wanted);
  const own = found.runs.find(({ job }) => keyOf(job.ref) === keyOf(ref));
  const unfinished = found.runs.filter(({ state }) => state === 'unfinished');
  const wait = (cause: Cause, reason: string, withheld = change): Step => withhold(withheld, cause, reason);

  const earlier = unfinished.find((run) => run !== own && !hasNotStarted(run));
  if (earlier)
    return wait(
      'before-deploy',
      `The before_deploy of an earlier version is still running, as ${earlier.job}. This one starts once that has ended.`,
    );

  const hasOtherConfig = own?.job.configSha !== wanted.metadata.labels?.[ALDENTE_LABEL.configSha];
  const finding = own?.finding();
  if (own && !finding?.wasEvicted && !(hasOtherConfig && (own.state === 'failed' || hasNotStarted(own)))) {
    const { job, state } = own;
    const withLines = (reason: string): string => [reason, ...(finding?.lines ?? [])].join('\n');
    if (state === 'unfinished' && !finding?.isStuck) {
      const what = finding?.hasStarted === false && finding.lines.length > 0 ? 'has yet to start' : 'is running';
      return wait('before-deploy', withLines(`Its before_deploy ${what}, as ${job}. ${GOES_ON}`));
    }
    if (!finding) return wait('unanswered', `The pod of ${job} is still to be read.`);
    const what = state === 'failed' ? `failed (${job.failure ?? `exit code ${finding.exitCode}`})` : 'cannot start';
    const fix =
      state === 'failed'
        ? `Change the config or the image, or run it again after "aldente release ${change.id}".`
        : 'It starts by itself once that is mended.';
    return wait(
      'before-deploy-failed',
      withLines(`Its before_deploy ${what}, as ${job}, so the new code stays out. ${fix}`),
    );
  }

  const cleared = [
    ...spentJobs(found),
    ...unfinished.filter((run) => run === own || hasNotStarted(run)).map(({ job }) => job.live),
  ];
  // An apply would refuse lists that a create accepts, such as two `hostAliases` for one address.
  const start = combine(
    { ...deletions(cleared), edits: [] },
    own?.job.awaitGone() ?? NO_UPDATE,
    creation(ref, withAppliedHash(wanted, ref, {})),
  );
  const files = change.parts.filter(({ role }) => role === 'add');
  const rest = change.parts.filter(({ role }) => role !== 'add');
  const after = [...(change.after ?? []), RECORD_KINDS];
  if (context.options.dryRun) {
    return {
      ...change,
      ...inParts(...files, part('hook', start), ...rest),
      after,
      reason: ['Its before_deploy runs first, and must succeed.', change.reason].filter(Boolean).join(' '),
    };
  }
  // The Job mounts the new config files.
  const hook = part('hook', NO_UPDATE, combine({ writes: combine(...files).writes, edits: [] }, start));
  const withHook = { ...change, after, parts: [...change.parts, hook] };
  return wait('before-deploy', `The new code waits until its before_deploy has succeeded. ${GOES_ON}`, withHook);
}
