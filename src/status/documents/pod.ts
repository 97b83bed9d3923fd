import type { KubeEvent } from '../../kube/events.js';
import { type ContainerState, type ContainerStatus, conditionOf, hasCondition, type Pod } from '../../kube/pods.js';
import { gracePeriodSeconds, type Healthcheck, hasLogs, hasPreviousLogs, healthcheckOf } from '../containers.js';
import { isMissed, type Missed, type Observation } from '../observation.js';
import { recentEvents } from '../replicas.js';
import { pythonTime, unixSeconds } from '../time.js';

export type EventDocument =
  { readonly message: string; readonly timeStamp: string | null } | { readonly error: string };

export interface Tail {
  readonly stdout?: readonly string[];
  readonly stderr?: readonly string[];
  readonly error_message: string;
}

export interface ContainerDocument {
  readonly name: string;
  readonly restart_count: number;
  readonly state: string | null;
  readonly reason: string | null;
  readonly message: string | null;
  readonly timestamp: number | null;
  readonly last_state: string | null;
  readonly last_reason: string | null;
  readonly last_message: string | null;
  readonly last_timestamp: number | null;
  readonly last_duration: number | null;
  readonly healthcheck_grace_period: number;
  readonly healthcheck_cmd: Healthcheck | null;
  readonly tail_lines: Tail;
  readonly previous_tail_lines: Tail | null;
}

export interface PodDocument {
  readonly name: string;
  readonly phase: string | null;
  readonly ip: string | null;
  readonly host: string | null;
  readonly scheduled: boolean;
  readonly ready: boolean;
  readonly reason: string | null;
  readonly message: string | null;
  readonly mesh_ready: boolean | null;
  readonly create_timestamp: number | null;
  readonly delete_timestamp: number | null;
  readonly events: readonly EventDocument[];
  readonly containers: readonly ContainerDocument[];
  /** Present only if there are any. */
  readonly init_containers?: readonly ContainerDocument[] | undefined;
}

export function podDocument(seen: Observation, pod: Pod): PodDocument {
  const { metadata, status } = pod;
  const scheduled = hasCondition(pod, 'PodScheduled');
  const why = scheduled || status.reason === 'Evicted' ? status : (conditionOf(pod, 'PodScheduled') ?? status);
  const describe = (container: ContainerStatus): ContainerDocument => containerDocument(seen, pod, container);
  return {
    name: metadata.name,
    phase: status.phase ?? null,
    ip: status.podIP ?? null,
    host: status.hostIP ?? null,
    scheduled,
    ready: hasCondition(pod, 'Ready'),
    reason: why.reason ?? null,
    message: why.message ?? null,
    mesh_ready: seen.mesh?.isReady(pod) ?? null,
    create_timestamp: unixSeconds(metadata.creationTimestamp),
    delete_timestamp: unixSeconds(metadata.deletionTimestamp),
    events: eventDocuments(seen, pod, 'recent'),
    containers: status.containerStatuses.map(describe),
    init_containers: status.initContainerStatuses.length > 0 ? status.initContainerStatuses.map(describe) : undefined,
  };
}

export function eventDocuments(seen: Observation, pod: Pod, which: 'recent' | 'all'): EventDocument[] {
  const all = seen.details?.get(pod)?.events ?? [];
  if (isMissed(all)) return all.timedOut ? [{ error: all.error }] : [];
  return (which === 'all' ? all : recentEvents(seen, pod)).map(({ message, time }: KubeEvent) => ({
    message,
    timeStamp: time === undefined ? null : pythonTime(time, ' '),
  }));
}

export function tailOf({ details }: Observation, pod: Pod, container: ContainerStatus): Tail {
  const { waiting, terminated } = container.state;
  const message = hasLogs(container) ? (waiting ?? terminated)?.message : undefined;
  return tail(details?.get(pod)?.logs.get(container.name)?.current, message);
}

function tail(log: readonly string[] | Missed = [], message = ''): Tail {
  if (!isMissed(log)) return { stdout: log, stderr: [], error_message: message };
  if (log.timedOut) return { error_message: log.error };
  return { stdout: [], stderr: [], error_message: `couldn't read stdout/stderr: '${log.error}'` };
}

function containerDocument(seen: Observation, pod: Pod, container: ContainerStatus): ContainerDocument {
  const { name, restartCount, state, lastState } = container;
  const last = stateFields(lastState);
  const ended = unixSeconds(lastState.terminated?.finishedAt);
  const previous = seen.details?.get(pod)?.logs.get(name)?.previous;
  return {
    name,
    restart_count: restartCount,
    ...stateFields(state),
    last_state: last.state,
    last_reason: last.reason,
    last_message: last.message,
    last_timestamp: last.timestamp,
    last_duration: ended === null || last.timestamp === null ? null : ended - last.timestamp,
    healthcheck_grace_period: gracePeriodSeconds(pod, name),
    healthcheck_cmd: healthcheckOf(pod, name) ?? null,
    tail_lines: tailOf(seen, pod, container),
    previous_tail_lines: hasPreviousLogs(container, seen.now) ? tail(previous) : null,
  };
}

function stateFields(state: ContainerState): Pick<ContainerDocument, 'state' | 'reason' | 'message' | 'timestamp'> {
  const { running, waiting, terminated } = state;
  return {
    state: (['running', 'waiting', 'terminated'] as const).find((name) => state[name]) ?? null,
    reason: (waiting ?? terminated)?.reason ?? null,
    message: (waiting ?? terminated)?.message ?? null,
    timestamp: unixSeconds((running ?? terminated)?.startedAt),
  };
}
