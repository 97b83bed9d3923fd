import { PAASTA_LABEL } from '../../format/label-keys.js';
import { millisOf } from '../../kube/events.js';
import { statusWord } from '../../kube/pod-status.js';
import type { ContainerStatus, Pod } from '../../kube/pods.js';

export interface ContainerDescription {
  readonly name: string;
  readonly image: string;
  readonly ready: boolean;
  readonly restart_count: number;
  readonly state: 'RUNNING' | 'WAITING' | 'TERMINATED' | 'UNKNOWN';
  readonly start_time_millis?: number | undefined;
  readonly reason?: string;
  readonly message?: string;
  readonly exit_code?: number;
  readonly signal?: number;
}

export interface PodDescription {
  readonly cluster: string;
  readonly namespace: string;
  readonly name: string;
  /** kubectl's word. */
  readonly status: string;
  readonly state: string;
  readonly state_reason: string;
  readonly node_ip: string;
  readonly pod_ip: string;
  readonly start_time_millis?: number | undefined;
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
  readonly pod_conditions: readonly { readonly type: string; readonly status: string }[];
  readonly containers: readonly ContainerDescription[];
  readonly init_containers: readonly ContainerDescription[];
}

/** A copy of the whole pod, with the values of its variables. */
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const PHASES = ['Pending', 'Running', 'Succeeded', 'Failed'];
const CONDITION_STATUSES = ['True', 'False', 'Unknown'];
const CONDITION_TYPES = new Map([
  ['Ready', 'READY'],
  ['ContainersReady', 'CONTAINERS_READY'],
  ['Initialized', 'INITIALIZED'],
  ['PodScheduled', 'POD_SCHEDULED'],
]);

/** The cluster that the pod is labelled with wins over the one that was asked for. */
export function describePod(pod: Pod, cluster: string | undefined): PodDescription {
  const { metadata, status } = pod;
  const { [LAST_APPLIED]: _, ...annotations } = metadata.annotations;
  return {
    cluster: metadata.labels[PAASTA_LABEL.cluster] ?? cluster ?? '',
    namespace: metadata.namespace,
    name: metadata.name,
    status: statusWord(pod),
    state: inCapitals(PHASES, status.phase) ?? 'UNKNOWN',
    state_reason: status.reason ?? '',
    node_ip: status.hostIP ?? '',
    pod_ip: status.podIP ?? '',
    start_time_millis: millisOf(status.startTime),
    labels: metadata.labels,
    annotations,
    pod_conditions: status.conditions.map(({ type, status }) => ({
      type: CONDITION_TYPES.get(type) ?? type,
      status: inCapitals(CONDITION_STATUSES, status) ?? 'UNSPECIFIED',
    })),
    containers: status.containerStatuses.map(describeContainer),
    init_containers: status.initContainerStatuses.map(describeContainer),
  };
}

function describeContainer({ name, image, ready, restartCount, state }: ContainerStatus): ContainerDescription {
  const { running, waiting, terminated } = state;
  const common = { name, image, ready, restart_count: restartCount };
  const { reason = '', message = '' } = waiting ?? terminated ?? {};
  if (running) return { ...common, state: 'RUNNING', start_time_millis: millisOf(running.startedAt) };
  if (waiting) return { ...common, state: 'WAITING', reason, message };
  if (!terminated) return { ...common, state: 'UNKNOWN' };
  return {
    ...common,
    state: 'TERMINATED',
    reason,
    message,
    exit_code: terminated.exitCode,
    signal: terminated.signal ?? 0,
  };
}

function inCapitals(known: readonly string[], word: string | undefined): string | undefined {
  return known.find((candidate) => candidate === word)?.toUpperCase();
}
