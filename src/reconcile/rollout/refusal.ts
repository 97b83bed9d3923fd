// Why a controller can't create a workload's pods. `--wait`, `job run --wait` and `status` all ask.

import { type EventSubject, type KubeEvent, millisOf } from '../../kube/events.js';
import type { LiveObject } from '../../kube/live.js';
import { hasCondition, hasEnded, type Pod } from '../../kube/pods.js';
import { listAt, numberAt, textAt } from '../../values.js';
import { StatefulSetWrapper } from '../../wrappers/stateful-set.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import { currentReplicaSet } from './replica-sets.js';

/** The API server's answer to a controller that tried to create a pod, or a pod's claim. */
export interface PodRefusal {
  readonly message: string;
  readonly time: number | undefined;
}

export interface Creation {
  readonly workload: WorkloadWrapper;
  readonly replicaSets: readonly LiveObject[];
  readonly pods: readonly Pod[];
}

/** The object whose events may hold a refusal. There is none unless a pod is overdue. */
export function creatorOf(creation: Creation): EventSubject | undefined {
  const { workload, pods } = creation;
  const isStatefulSet = workload instanceof StatefulSetWrapper;
  const live = isStatefulSet ? duePods(workload, pods).length > 0 && workload.live : failingSet(creation)?.set;
  return live ? { kind: live.type.kind, namespace: live.namespace ?? '', name: live.name, uid: live.uid } : undefined;
}

/** The refusal that still stands. `events` are those of `creatorOf`, oldest first. */
export function refusalOf(creation: Creation, events: readonly KubeEvent[]): PodRefusal | undefined {
  const { workload, pods } = creation;
  if (workload instanceof StatefulSetWrapper) return refusalOfAny(duePods(workload, pods), events);
  const condition = failingSet(creation)?.condition;
  if (!condition) return undefined;
  // The condition keeps the first error for as long as there is any, so a later event knows better.
  const time = millisOf(textAt(condition, 'lastTransitionTime'));
  const latest = lastRefusalIn(events);
  return latest && (latest.time ?? 0) >= (time ?? 0) ? latest : { message: textAt(condition, 'message') ?? '', time };
}

export function lastRefusalIn(events: readonly KubeEvent[]): PodRefusal | undefined {
  const event = events.findLast(({ reason }) => reason === 'FailedCreate');
  return (
    event && {
      message: event.message.replace(/^(\(combined from similar events\): )?(Error creating: )?/, ''),
      time: event.time,
    }
  );
}

function failingSet({ workload, replicaSets }: Creation): { set: LiveObject; condition: unknown } | undefined {
  const set = currentReplicaSet(workload, replicaSets);
  const condition = listAt(set?.status, 'conditions').find(
    (found) => textAt(found, 'reason') === 'FailedCreate' && textAt(found, 'status') === 'True',
  );
  return set && condition ? { set, condition } : undefined;
}

export function podNamesOf({ ref, replicas, live }: StatefulSetWrapper): string[] {
  const start = numberAt(live.spec, 'ordinals', 'start') ?? 0;
  return Array.from({ length: replicas }, (_, index) => `${ref.name}-${start + index}`);
}

/** The missing pods that the controller should be creating now. */
function duePods(workload: StatefulSetWrapper, pods: readonly Pod[]): string[] {
  const present = pods.filter((pod) => pod.metadata.namespace === workload.ref.namespace && !hasEnded(pod));
  const byName = new Map(present.map((pod) => [pod.metadata.name, pod]));
  const isUp = (pod: Pod | undefined): boolean =>
    pod !== undefined && hasCondition(pod, 'Ready') && !pod.metadata.deletionTimestamp;
  const notUp = podNamesOf(workload).filter((name) => !isUp(byName.get(name)));
  return notUp.slice(0, workload.waitsForEachPod ? 1 : undefined).filter((name) => !byName.has(name));
}

/** A StatefulSet has no condition for this. An event counts while its pod is due, and hasn't been created since. */
function refusalOfAny(due: readonly string[], events: readonly KubeEvent[]): PodRefusal | undefined {
  const podIn = ({ message }: KubeEvent): string | undefined => /\bPod (\S+) in StatefulSet/.exec(message)?.[1];
  const creations = events.filter(
    ({ reason, message }) => reason === 'SuccessfulCreate' && /create Pod/i.test(message),
  );
  const stands = (failure: KubeEvent): boolean =>
    due.includes(podIn(failure) ?? '') &&
    !creations.some((made) => podIn(made) === podIn(failure) && (made.time ?? 0) >= (failure.time ?? 0));
  return lastRefusalIn(events.filter(stands));
}
