import { builtInKind } from '../format/built-in-kinds.js';
import { READY_WHEN } from '../format/label-keys.js';
import type { LiveObject } from '../kube/live.js';
import type { KindName } from '../kube/resources.js';
import { groupKind, groupOf } from '../kube/resources.js';
import { count, listAt, numberAt, textAt } from '../values.js';

// The health of an object of any kind, by the rules of kstatus (kubernetes-sigs/cli-utils).

export interface Health {
  readonly state: 'healthy' | 'progressing' | 'failed' | 'terminating';
  /** Part of a sentence, such as "2 of 3 pods are available". */
  readonly reason?: string | undefined;
}

const HEALTHY: Health = { state: 'healthy' };
const progressing = (reason: string): Health => ({ state: 'progressing', reason });
const failed = (reason: string): Health => ({ state: 'failed', reason });
const UNSEEN = progressing('its controller has not seen the change yet');

const RULES: ReadonlyMap<string, (live: LiveObject) => Health> = new Map([
  ['Deployment.apps', ofDeployment],
  ['StatefulSet.apps', ofStatefulSet],
  ['DaemonSet.apps', ofDaemonSet],
  ['ReplicaSet.apps', ofReplicaSet],
  ['ReplicationController', ofReplicaSet],
  ['Job.batch', ofJob],
  ['Pod', ofPod],
  ['CustomResourceDefinition.apiextensions.k8s.io', ofDefinition],
  ['APIService.apiregistration.k8s.io', (live) => byCondition(live, 'Available')],
]);

/** Whether there is anything to wait for once an object exists. `aldente.dev/ready-when` gives any object something. */
export function hasHealth(kind: KindName): boolean {
  if (RULES.has(groupKind(kind))) return true;
  const isRoute = groupOf(kind.apiVersion) === 'gateway.networking.k8s.io' && kind.kind.endsWith('Route');
  return !isRoute && !builtInKind(kind);
}

/** It needs the whole object, and not its metadata alone. */
export function healthOf(live: LiveObject): Health {
  if (live.deletionTimestamp !== undefined) return { state: 'terminating', reason: 'it is being deleted' };
  const readyWhen = live.annotations[READY_WHEN];
  if (readyWhen === undefined && !hasHealth(live.type)) return HEALTHY;
  if (isStale(live, live.status)) return UNSEEN;
  const stalled = conditionOf(live, 'Stalled', 'True');
  if (stalled && !isStale(live, stalled)) return failed(explained('it is stalled', stalled));
  const reconciling = conditionOf(live, 'Reconciling', 'True');
  if (reconciling) return progressing(explained('it is being reconciled', reconciling));
  const health = (RULES.get(groupKind(live.type)) ?? ofOtherKind)(live);
  if (readyWhen === undefined) return health;
  const named = byCondition(live, readyWhen);
  return named.state !== 'healthy' && health.state === 'failed' ? health : named;
}

/** Whether a status or a condition is about an earlier spec. */
function isStale({ generation }: LiveObject, report: unknown): boolean {
  return (numberAt(report, 'observedGeneration') ?? generation) < generation;
}

function conditionOf({ status }: LiveObject, type: string, value?: 'True' | 'False'): unknown {
  return listAt(status, 'conditions').find(
    (condition) => textAt(condition, 'type') === type && (!value || textAt(condition, 'status') === value),
  );
}

function explained(what: string, condition: unknown): string {
  const why = textAt(condition, 'message') || textAt(condition, 'reason');
  return why ? `${what} (${why.replace(/\s+/g, ' ').trim()})` : what;
}

function byCondition(live: LiveObject, type: string): Health {
  const condition = conditionOf(live, type);
  if (!condition) return progressing(`it has no condition ${type} yet`);
  if (isStale(live, condition)) return UNSEEN;
  const value = textAt(condition, 'status') ?? 'Unknown';
  return value === 'True' ? HEALTHY : progressing(explained(`its condition ${type} is ${value}`, condition));
}

function ofOtherKind(live: LiveObject): Health {
  return conditionOf(live, 'Ready') ? byCondition(live, 'Ready') : HEALTHY;
}

function replicasOf({ spec }: LiveObject): number {
  return numberAt(spec, 'replicas') ?? 1;
}

/** Kubernetes' own controllers always say which generation they saw, so a status without that is not theirs yet. */
function ifUnseen({ status }: LiveObject): Health | undefined {
  return numberAt(status, 'observedGeneration') === undefined ? UNSEEN : undefined;
}

function ifTooFew({ status }: LiveObject, field: string, wanted: number, word: string): Health | undefined {
  const found = numberAt(status, field) ?? 0;
  if (found >= wanted) return undefined;
  return progressing(`${found} of ${count(wanted, 'pod is', 'pods are')} ${word}`);
}

function ifTooMany(live: LiveObject): Health | undefined {
  const extra = (numberAt(live.status, 'replicas') ?? 0) - replicasOf(live);
  return extra > 0 ? progressing(`${count(extra, 'old pod has', 'old pods have')} yet to go`) : undefined;
}

function ofDeployment(live: LiveObject): Health {
  if (textAt(conditionOf(live, 'Progressing'), 'reason') === 'ProgressDeadlineExceeded')
    return failed('its progress deadline has passed');
  return ifUnseen(live) ?? ifTooFew(live, 'updatedReplicas', replicasOf(live), 'updated') ?? ofReplicaSet(live);
}

function ofReplicaSet(live: LiveObject): Health {
  return (
    ifUnseen(live) ?? ifTooFew(live, 'availableReplicas', replicasOf(live), 'available') ?? ifTooMany(live) ?? HEALTHY
  );
}

/** Under `OnDelete` no pod is updated until someone deletes it, so that is nothing to wait for. */
function isUpdatedByHand({ spec }: LiveObject): boolean {
  return textAt(spec, 'updateStrategy', 'type') === 'OnDelete';
}

function ofStatefulSet(live: LiveObject): Health {
  const partition = numberAt(live.spec, 'updateStrategy', 'rollingUpdate', 'partition') ?? 0;
  return (
    ifUnseen(live) ??
    ifTooFew(live, 'readyReplicas', replicasOf(live), 'ready') ??
    ifTooFew(live, 'updatedReplicas', isUpdatedByHand(live) ? 0 : replicasOf(live) - partition, 'updated') ??
    ifTooMany(live) ??
    HEALTHY
  );
}

function ofDaemonSet(live: LiveObject): Health {
  const wanted = numberAt(live.status, 'desiredNumberScheduled') ?? 0;
  return (
    ifUnseen(live) ??
    ifTooFew(live, 'updatedNumberScheduled', isUpdatedByHand(live) ? 0 : wanted, 'updated') ??
    ifTooFew(live, 'numberAvailable', wanted, 'available') ??
    HEALTHY
  );
}

/** Unlike in kstatus, a Job that is still running is not healthy: what waits for it needs its result. */
function ofJob(live: LiveObject): Health {
  if (conditionOf(live, 'Complete', 'True')) return HEALTHY;
  const failure = conditionOf(live, 'Failed', 'True') ?? conditionOf(live, 'FailureTarget', 'True');
  if (failure) return failed(explained('it has failed', failure));
  return progressing(live.spec.suspend === true ? 'it is suspended' : 'it has not completed yet');
}

function ofPod(live: LiveObject): Health {
  const phase = textAt(live.status, 'phase');
  if (phase === 'Failed') return failed(explained('it has failed', live.status));
  if (phase === 'Succeeded' || conditionOf(live, 'Ready', 'True')) return HEALTHY;
  const crashing = ['initContainerStatuses', 'containerStatuses']
    .flatMap((field) => listAt(live.status, field))
    .find((container) => textAt(container, 'state', 'waiting', 'reason') === 'CrashLoopBackOff');
  if (crashing) return failed(`its container ${textAt(crashing, 'name')} keeps crashing`);
  const unscheduled = conditionOf(live, 'PodScheduled', 'False');
  return progressing(unscheduled ? explained('it is not scheduled', unscheduled) : 'it is not ready');
}

function ofDefinition(live: LiveObject): Health {
  const refusal = conditionOf(live, 'NamesAccepted', 'False');
  return refusal ? failed(explained('its names were not accepted', refusal)) : byCondition(live, 'Established');
}

/** Whether a manifest has anything to wait for once it is applied. */
export function isJudged(object: KindName & { readonly metadata?: object }): boolean {
  return hasHealth(object) || textAt(object, 'metadata', 'annotations', READY_WHEN) !== undefined;
}
