// An instance in a few words.
import { listAt, textAt } from '../kube/live.js';
import { describeSpan } from '../values.js';
import { desiredCount, isStopped } from './counts.js';
import type { Observation } from './observation.js';
import { newestFirst, type Version, versionNameOf, versionsOf } from './versions.js';

export type InstanceState =
  'Stopping' | 'Stopped' | 'Starting' | 'Launching replicas' | 'Running' | 'Bouncing' | 'Unknown';

export interface Glance {
  readonly state: InstanceState;
  /** The state, and what it is bouncing to. */
  readonly headline: string;
  readonly ready: number;
  readonly desired: number;
  /** Newest first. */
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
  const headline = state === 'Bouncing' && newest ? `Bouncing to ${versionNameOf(newest.live)}` : state;
  return { state, headline, ready, desired, versions, troubles: troublesOf(seen), notes: notesOf(seen) };
}

function stateOf(seen: Observation, versions: readonly Version[], desired: number): InstanceState {
  const wanted = versions.some(({ replicas }) => replicas > 0);
  if (isStopped(seen)) return wanted ? 'Stopping' : 'Stopped';
  const [newest, ...older] = versions;
  if (newest === undefined || (desired === 0 && !wanted)) return desired === 0 ? 'Stopped' : 'Starting';
  if (older.some(stillRuns)) return 'Bouncing';
  return newest.ready < desired ? 'Launching replicas' : 'Running';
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
  const { workload } = seen;
  if (workload === null) return desiredCount(seen) > 0 ? ['not in the cluster: "aldente reconcile" creates it'] : [];
  const failures = listAt(workload?.live.status, 'conditions').flatMap((condition) => {
    const [type, status, reason, message] = ['type', 'status', 'reason', 'message'].map((key) =>
      textAt(condition, key),
    );
    if (reason === 'ProgressDeadlineExceeded') return 'the rollout has stalled';
    return type === 'ReplicaFailure' && status === 'True' ? `pods can't be created: ${message ?? reason}` : [];
  });
  const rejected = workload?.rejectedSha;
  return rejected === undefined ? failures : [`rolled back from ${rejected}`, ...failures];
}

function notesOf({ config, controls, now }: Observation): string[] {
  const hold = controls.hold(config.id);
  return hold ? [`held by ${hold.by} for another ${describeSpan(Date.parse(hold.until) - now)}: ${hold.reason}`] : [];
}
