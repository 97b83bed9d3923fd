// What was read of an instance at one moment. Every document and view is a pure function of this.

import type { KubeEvent } from '../kube/events.js';
import type { LiveObject } from '../kube/live.js';
import type { Pod } from '../kube/pods.js';
import type { JobFinding } from '../reconcile/plan/evidence.js';
import type { Controls } from '../reconcile/read/controls.js';
import type { FieldChange } from '../results.js';
import type { JobWrapper } from '../wrappers/job.js';
import type { WorkloadWrapper } from '../wrappers/workload.js';
import type { MeshView } from './mesh/view.js';
import type { InstanceView } from './view.js';
import type { Wanted } from './wanted.js';

export interface Missed {
  readonly error: string;
  readonly timedOut: boolean;
}

export interface ContainerLogs {
  readonly current: readonly string[] | Missed;
  /** The previous log is read only after a recent restart. */
  readonly previous?: readonly string[] | Missed | undefined;
}

export interface PodDetails {
  readonly events: readonly KubeEvent[] | Missed;
  /** The logs are keyed by container. */
  readonly logs: ReadonlyMap<string, ContainerLogs>;
}

/** A list that is `undefined` could not be read, or wasn't asked for. */
export interface Observation {
  readonly wanted: Wanted;
  /** The time is in milliseconds since the epoch. */
  readonly now: number;
  readonly controls: Controls;
  /** Absent if a read that the plan needs has failed, which `planError` then names. */
  readonly view?: InstanceView | undefined;
  readonly planError?: string | undefined;
  /** The config that was rolled back, and that the tree still asks for. */
  readonly rejectedSha?: string | undefined;
  /** The workload is `null` if there is none, and `undefined` if that isn't known. */
  readonly workload: WorkloadWrapper | null | undefined;
  /** ReplicaSets, or the ControllerRevisions of an instance that has persistent volumes. */
  readonly revisions: readonly LiveObject[] | undefined;
  /** Its replicas, or the pods of a CronJob's runs. */
  readonly pods: readonly Pod[] | undefined;
  /** Only edition 2 has these: the Jobs of `before_deploy`, and a CronJob's runs. */
  readonly jobs?: readonly JobWrapper[] | undefined;
  /** What the pod of the `before_deploy` Job says. */
  readonly jobFinding?: JobFinding | undefined;
  /** `null` and `undefined` mean the same as they do for `workload`. */
  readonly hpa?: LiveObject | null | undefined;
  readonly details?: ReadonlyMap<Pod, PodDetails> | undefined;
  /** Maps a Node's name to its host's name, where they differ. */
  readonly hostnames?: ReadonlyMap<string, string> | undefined;
  /** The mesh is absent for an instance outside it, and if no location could be found. */
  readonly mesh?: MeshView | undefined;
  readonly drift?: readonly FieldChange[] | undefined;
  /** The events of the StatefulSet or the current ReplicaSet, which are read only while a pod is overdue. */
  readonly creatorEvents?: readonly KubeEvent[] | undefined;
  /** The workload has no replicas though it has an HPA. Our own stop would have deleted that. */
  readonly isScaledToZero?: boolean | undefined;
  readonly errors: readonly string[];
}

export function isMissed(part: readonly unknown[] | Missed): part is Missed {
  return !Array.isArray(part);
}

export function errorMessageOf(errors: readonly string[]): string | undefined {
  return [...new Set(errors)].join('\n') || undefined;
}
