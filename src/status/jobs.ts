import { ALDENTE_LABEL } from '../format/label-keys.js';
import type { LiveObject } from '../kube/live.js';
import type { Pod } from '../kube/pods.js';
import { keyOf } from '../kube/resources.js';
import { passedVersions } from '../reconcile/plan/before-deploy.js';
import { isUnfinished, JobWrapper } from '../wrappers/job.js';
import { refOf } from '../wrappers/kinds.js';
import type { WorkloadWrapper } from '../wrappers/workload.js';
import type { Observation } from './observation.js';

// The Jobs of an instance: one-off Jobs, the Job of `before_deploy`, and the runs of a CronJob.

/** Marks a one-off Job of edition 2. Its value is the user's `--label`. */
export const OWN_JOB_TYPE_LABEL = 'aldente.dev/job-type';
/** kubectl too puts this annotation on a run of a CronJob that was started by hand. */
export const MANUAL_RUN = 'cronjob.kubernetes.io/instantiate';

/** A Job of `job run`, in either edition. */
export class OneOffJob extends JobWrapper {
  override get label(): string | undefined {
    return this.convention.hasFreeNames ? this.live.labels[OWN_JOB_TYPE_LABEL] : super.label;
  }

  override get isManaged(): boolean {
    return this.convention.hasFreeNames
      ? this.label !== undefined && this.live.ownerReferences.length === 0
      : super.isManaged;
  }
}

export function isRunOf({ live, id }: JobWrapper, cronJob: WorkloadWrapper): boolean {
  const [owner] = live.ownerReferences;
  return owner ? owner.uid === cronJob.live.uid : MANUAL_RUN in live.annotations && id === cronJob.id;
}

export function podsOfJob({ uid }: LiveObject, pods: readonly Pod[]): Pod[] {
  return pods.filter(({ metadata }) => metadata.ownerReferences[0]?.uid === uid);
}

export interface BeforeDeployStatus {
  /** With `due`, the next pass starts the Job. With `passed`, it deploys the new code. */
  readonly state: 'due' | 'running' | 'passed' | 'stuck' | 'failed';
  readonly job: string;
  /** The controller's word for a failure. */
  readonly failure?: string | undefined;
  /** The state, events and log of a pod that has failed or is stuck. */
  readonly details?: readonly string[] | undefined;
}

/** The Job that the config's code waits for. That of an earlier version has to end first. */
export function awaitedJob({ wanted, jobs = [] }: Observation): JobWrapper | undefined {
  if (!wanted.beforeDeploy) return undefined;
  const key = keyOf(refOf(wanted.beforeDeploy.job));
  const all = jobs.filter(({ live }) => ALDENTE_LABEL.version in live.labels);
  return all.find(({ ref }) => keyOf(ref) === key) ?? all.find(isUnfinished);
}

/** `undefined` unless new code is waiting. */
export function beforeDeployStatus(seen: Observation): BeforeDeployStatus | undefined {
  const {
    wanted: { beforeDeploy },
    workload,
    jobs,
    jobFinding,
  } = seen;
  if (!beforeDeploy || !jobs || workload === undefined) return undefined;

  const job = awaitedJob(seen);
  const { name, labels } = beforeDeploy.job.metadata;
  const hasPassed = workload ? passedVersions(workload).includes(labels?.[ALDENTE_LABEL.version] ?? '') : false;
  const isNewCode = !workload || workload.runsOtherCode(beforeDeploy.primary);
  if (hasPassed || job?.state === 'Complete')
    return isNewCode && seen.rejectedSha === undefined ? { state: 'passed', job: name } : undefined;
  // The image may have been set by hand before its Job ran, and the config then still waits for that Job.
  if (!isNewCode && job?.ref.name !== name) return undefined;
  if (!job || job.isTerminating) return { state: 'due', job: name };
  const state = job.state === 'Failed' ? 'failed' : jobFinding?.isStuck ? 'stuck' : 'running';
  return {
    state,
    job: job.ref.name,
    failure: job.failure,
    details: jobFinding?.lines.length ? jobFinding.lines : undefined,
  };
}

export function isBlocking(status: BeforeDeployStatus | undefined): boolean {
  return status?.state === 'failed' || status?.state === 'stuck';
}

export function describeBeforeDeploy({ state, job, failure }: BeforeDeployStatus, id: string): string {
  const fix = `so the new code stays out. Change the config or the image, or run "aldente release ${id}".`;
  return {
    due: 'New code waits for its before_deploy, which the next pass starts.',
    running: `New code waits for its before_deploy, the Job ${job}.`,
    passed: 'Its before_deploy has passed, and the next pass deploys the new code.',
    stuck: `Its before_deploy, the Job ${job}, cannot start, ${fix}`,
    failed: `Its before_deploy, the Job ${job}, failed (${failure}), ${fix}`,
  }[state];
}
