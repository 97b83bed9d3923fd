import { changeIn } from '../reconcile/plan/step.js';
import type { Hold } from '../reconcile/read/controls.js';
import { describeSpan } from '../values.js';
import { CronJobWrapper } from '../wrappers/cron-job.js';
import { isUnfinished } from '../wrappers/job.js';
import type { WorkloadWrapper } from '../wrappers/workload.js';
import { desiredCount, isStopped } from './counts.js';
import { describeDrift } from './drift.js';
import { findingsOf, isPausedMidway } from './findings.js';
import { beforeDeployStatus, describeBeforeDeploy, isBlocking } from './jobs.js';
import type { Observation } from './observation.js';
import { describeFailedRun, runsOf } from './schedule.js';
import { newestFirst, type Version, versionNameOf, versionsOf } from './versions.js';

export type InstanceState =
  | 'Stopping'
  | 'Stopped'
  | 'Starting'
  | 'Launching replicas'
  | 'Running'
  | 'Bouncing'
  | 'Paused'
  | 'Scaled to 0'
  | 'Scheduled'
  | 'Suspended'
  | 'Waiting'
  | 'Blocked'
  | 'Unknown';

export interface Glance {
  readonly state: InstanceState;
  /** The state, and what it is bouncing to. */
  readonly headline: string;
  readonly ready: number;
  readonly desired: number;
  /** The versions are listed newest first. */
  readonly versions: readonly Version[];
  /** What keeps the workload from getting where it should be. */
  readonly troubles: readonly string[];
  /** What an operator has set. */
  readonly notes: readonly string[];
}

export function glanceAt(seen: Observation): Glance {
  const known = versionsOf(seen);
  const versions = newestFirst(seen, known ?? []).filter((version, index) => index === 0 || isInUse(version));
  const desired = desiredCount(seen);
  const ready = known ? known.reduce((sum, { ready }) => sum + ready, 0) : (seen.workload?.count('readyReplicas') ?? 0);
  const state = known ? stateOf(seen, versions, desired) : 'Unknown';
  const [newest] = versions;
  const headline = state === 'Bouncing' && newest ? `Bouncing to ${versionNameOf(newest)}` : state;
  return { state, headline, ready, desired, versions, troubles: troublesOf(seen), notes: notesOf(seen) };
}

function stateOf(seen: Observation, versions: readonly Version[], desired: number): InstanceState {
  const beforeDeploy = beforeDeployStatus(seen);
  if (isBlocking(beforeDeploy)) return 'Blocked';
  if (beforeDeploy?.state === 'running') return 'Waiting';
  if (seen.workload instanceof CronJobWrapper) {
    if (seen.workload.isSuspended) return isStopped(seen) ? 'Stopped' : 'Suspended';
    return runsOf(seen).some(isUnfinished) ? 'Running' : 'Scheduled';
  }
  if (isScheduled(seen) && !seen.workload && !isStopped(seen)) return 'Starting';
  const wanted = versions.some(({ replicas }) => replicas > 0);
  const kept = replicasUntilNextPass(seen);
  if (isStopped(seen) && !kept) return wanted ? 'Stopping' : 'Stopped';
  if (seen.isScaledToZero) return 'Scaled to 0';
  if (isPausedMidway(seen)) return 'Paused';
  const [newest, ...older] = versions;
  const aim = kept ?? desired;
  if (newest === undefined || (aim === 0 && !wanted)) return aim === 0 ? 'Stopped' : 'Starting';
  if (older.some(stillRuns)) return 'Bouncing';
  return newest.ready < aim ? 'Launching replicas' : 'Running';
}

/** A count that is only in the tree starts and stops no pod. `undefined` unless a change waits for a workload at rest. */
function replicasUntilNextPass({ view, workload }: Observation): number | undefined {
  const isAtRest = view?.health.state === 'healthy' || view?.health.state === 'stopped';
  return isAtRest && changeIn(view.step) ? workload?.replicas : undefined;
}

/** A StatefulSet keeps revisions that no pod runs. */
function isInUse({ replicas, ready, pods }: Version): boolean {
  return replicas > 0 || ready > 0 || pods.length > 0;
}

/** An evicted pod can stay for days, long after its bounce is over. */
function stillRuns(version: Version): boolean {
  return isInUse({ ...version, pods: version.pods.filter(({ status }) => status.phase !== 'Failed') });
}

function troublesOf(seen: Observation): string[] {
  const { workload, wanted, now } = seen;
  const { pod_refusal, past_progress_deadline, drift, before_deploy, schedule } = findingsOf(seen);
  const isDue = isScheduled(seen) ? !isStopped(seen) : desiredCount(seen) > 0;
  const awaitsJob = before_deploy !== undefined && before_deploy.state !== 'due';
  const when = seen.controls.hold(wanted.config.id) ? ' once its hold has ended' : '';
  return [
    workload === null && isDue && !awaitsJob && `not in the cluster: "aldente reconcile" creates it${when}`,
    before_deploy && isBlocking(before_deploy) && describeBeforeDeploy(before_deploy, wanted.config.id),
    schedule && describeFailedRun(schedule, now),
    workload?.rejectedSha && `rolled back from ${workload.rejectedSha}`,
    isPausedMidway(seen) && workload?.rolloutControl?.description,
    past_progress_deadline && 'the rollout has stalled',
    pod_refusal && `pods can't be created: ${pod_refusal}`,
    drift && describeDrift(drift),
  ].filter((line) => typeof line === 'string');
}

function notesOf(seen: Observation): string[] {
  const {
    wanted: { config },
    controls,
    now,
    workload,
  } = seen;
  const [hold, scale] = [controls.hold(config.id), controls.scale(config.id)];
  const beforeDeploy = beforeDeployStatus(seen);
  return [
    hold && describeHold(hold, now),
    scale &&
      `scaled to ${scale.replicas} by ${scale.by} for another ${describeSpan(Date.parse(scale.until) - now)}${scale.reason && `: ${scale.reason}`}`,
    beforeDeploy && !isBlocking(beforeDeploy) && describeBeforeDeploy(beforeDeploy, config.id),
    !isPausedMidway(seen) && workload?.rolloutControl?.description,
    seen.isScaledToZero && workload && aboutZero(workload, desiredCount(seen)),
  ].filter((line) => typeof line === 'string');
}

function aboutZero({ ref: { type, namespace, name } }: WorkloadWrapper, desired: number): string {
  const scale = `kubectl -n ${namespace} scale ${type.kind.toLowerCase()}/${name} --replicas ${desired}`;
  return `Something else scaled it to 0, and its HPA is idle until "${scale}".`;
}

export function describeHold({ by, until, reason }: Hold, now: number): string {
  return `held by ${by} for another ${describeSpan(Date.parse(until) - now)}: ${reason}`;
}

export function isScheduled({ wanted, workload }: Observation): boolean {
  return (workload?.ref ?? wanted.workload).type.kind === 'CronJob';
}
