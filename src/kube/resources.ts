import { remembering } from '../values.js';

export interface ResourceType {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly clusterScoped?: boolean;
}

export interface ObjectRef {
  readonly type: ResourceType;
  readonly namespace?: string | undefined;
  readonly name: string;
}

export function resource(apiVersion: string, kind: string, plural = `${kind.toLowerCase()}s`): ResourceType {
  return { apiVersion, kind, plural };
}

export const RESOURCES = {
  ConfigMap: resource('v1', 'ConfigMap'),
  ControllerRevision: resource('apps/v1', 'ControllerRevision'),
  CronJob: resource('batch/v1', 'CronJob'),
  CustomResourceDefinition: { ...resource('apiextensions.k8s.io/v1', 'CustomResourceDefinition'), clusterScoped: true },
  DaemonSet: resource('apps/v1', 'DaemonSet'),
  Deployment: resource('apps/v1', 'Deployment'),
  Event: resource('v1', 'Event'),
  HorizontalPodAutoscaler: resource('autoscaling/v2', 'HorizontalPodAutoscaler'),
  Job: resource('batch/v1', 'Job'),
  Lease: resource('coordination.k8s.io/v1', 'Lease'),
  LimitRange: resource('v1', 'LimitRange'),
  Namespace: { ...resource('v1', 'Namespace'), clusterScoped: true },
  Node: { ...resource('v1', 'Node'), clusterScoped: true },
  PersistentVolumeClaim: resource('v1', 'PersistentVolumeClaim'),
  Pod: resource('v1', 'Pod'),
  PodDisruptionBudget: resource('policy/v1', 'PodDisruptionBudget'),
  ReplicaSet: resource('apps/v1', 'ReplicaSet'),
  RoleBinding: resource('rbac.authorization.k8s.io/v1', 'RoleBinding'),
  Secret: resource('v1', 'Secret'),
  Service: resource('v1', 'Service'),
  ServiceAccount: resource('v1', 'ServiceAccount'),
  StatefulSet: resource('apps/v1', 'StatefulSet'),
} as const;

export type Kind = keyof typeof RESOURCES;

export function describeRef({ type, namespace, name }: ObjectRef): string {
  return `${type.kind} ${namespace === undefined ? name : `${namespace}/${name}`}`;
}

export function refTo(kind: Kind, namespace: string | undefined, name: string): ObjectRef {
  return { type: RESOURCES[kind], namespace, name };
}

/** The API group. It is empty for the core group. */
export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(apiVersion.indexOf('/'), 0));
}

const groupKindsIn = remembering((apiVersion) => {
  const group = groupOf(apiVersion);
  return remembering((kind) => (group === '' ? kind : `${kind}.${group}`));
});

/** Names a kind whatever its version, as kubectl does: `Deployment.apps`. */
export function groupKind({ apiVersion, kind }: KindName): string {
  return groupKindsIn(apiVersion)(kind);
}

export function keyOf({ type, namespace, name }: ObjectRef): string {
  return `${groupKind(type)}/${namespace ?? ''}/${name}`;
}

/** A kind, as an object names it. */
export type KindName = Pick<ResourceType, 'apiVersion' | 'kind'>;

/** Words for what `keyOf` gives. */
export function describeKey(key: string): string {
  return key.replace(/^(\w+)[^/]*\/\/?/, '$1 ');
}
