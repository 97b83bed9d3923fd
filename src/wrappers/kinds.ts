import type { ForeignFields } from '../diff/drift.js';
import {
  AUTOSCALER_SHAPE,
  CRON_JOB_SHAPE,
  DEPLOYMENT_SHAPE,
  DISRUPTION_BUDGET_SHAPE,
  SERVICE_SHAPE,
  STATEFUL_SET_SHAPE,
} from '../diff/kind-shapes.js';
import type { Shape } from '../diff/shape.js';
import { METADATA, OPAQUE, record } from '../diff/shape.js';
import type { KubeObject } from '../format/bundle.js';
import { ALDENTE_LABEL, HISTORY_LABEL } from '../format/label-keys.js';
import { LIMIT_RANGE_NAME, ROLE_BINDING_NAME } from '../format/namespace.js';
import type { ListQuery } from '../kube/list.js';
import type { LiveObject } from '../kube/live.js';
import type { KindName, ObjectRef, ResourceType } from '../kube/resources.js';
import { groupKind, RESOURCES, resource } from '../kube/resources.js';
import { fieldSelector } from '../kube/selector.js';
import { CronJobWrapper } from './cron-job.js';
import { DeploymentWrapper } from './deployment.js';
import { AUTOSCALER } from './members/autoscaler.js';
import { DISRUPTION_BUDGET } from './members/disruption-budget.js';
import type { Patcher } from './members/patcher.js';
import { SERVICE } from './members/service.js';
import { StatefulSetWrapper } from './stateful-set.js';
import type { WorkloadWrapper } from './workload.js';

// The table of kinds. Lists, watches, short names, comparison and the RBAC roles that we ship all come from it.

export interface KindRow {
  readonly type: ResourceType;
  /** The name that a diff uses for the kind. */
  readonly shortName?: string;
  /** The server's defaults and the keys of lists. Without a shape, objects are compared as they are. */
  readonly shape?: Shape;
  /**
   * The list that every pass makes, unless its convention has no use for the kind. A kind without one is listed only while a bundle or the inventory has it.
   */
  readonly list?: ListQuery;
  /** That list is made in two parts: the objects with our labels in full, and the metadata of the others. */
  readonly listsOthersByMetadata?: boolean;
  /** The list of a kind that is listed on demand. By default that has the metadata of all its objects. */
  readonly listOnDemand?: ListQuery;
  readonly wrap?: (live: LiveObject, edits: ForeignFields) => WorkloadWrapper;
  /** Updates a member with JSON Patch. Without this, a member is written by server-side apply. */
  readonly patcher?: Patcher;
  /** Pods need an object of this kind, so it is written before the primary. */
  readonly beforePrimary?: boolean;
  /** It leads traffic from outside to a Service, so in a move it changes only once the new pods are ready. */
  readonly isRoute?: boolean;
  /** An object of this kind stays when it leaves the config. */
  readonly neverDeleted?: boolean;
  /**
   * The shipped role that may write the kind, and its verbs. The default is `write`, with create, patch and, if it is
   * ever deleted, delete.
   */
  readonly rbac?: {
    readonly role?: 'write' | 'paasta' | 'none';
    readonly verbs?: readonly string[];
    readonly name?: string;
  };
}

// Every object of such a kind is listed, since a stranger that has one of our names must be seen.
const everything: ListQuery = {};

/** The `paasta` profile makes one object of this name in each namespace. */
function inEachNamespace(name: string): Omit<KindRow, 'type'> {
  const query = { metadataOnly: true, fieldSelector: fieldSelector({ 'metadata.name': name }) };
  return {
    list: query,
    rbac: { role: 'paasta', verbs: ['create'], name },
  };
}

export const KINDS: readonly KindRow[] = [
  {
    type: RESOURCES.ConfigMap,
    // Kubernetes puts that ConfigMap in every namespace, and the records of revisions have a list of their own.
    list: { metadataOnly: true, fieldSelector: 'metadata.name!=kube-root-ca.crt', labelSelector: `!${HISTORY_LABEL}` },
    beforePrimary: true,
  },
  {
    type: RESOURCES.Deployment,
    shape: DEPLOYMENT_SHAPE,
    list: everything,
    listsOthersByMetadata: true,
    wrap: (live, edits) => new DeploymentWrapper(live, edits),
  },
  {
    type: RESOURCES.StatefulSet,
    shape: STATEFUL_SET_SHAPE,
    list: everything,
    listsOthersByMetadata: true,
    wrap: (live, edits) => new StatefulSetWrapper(live, edits),
  },
  {
    type: RESOURCES.CronJob,
    shape: CRON_JOB_SHAPE,
    list: everything,
    listsOthersByMetadata: true,
    wrap: (live, edits) => new CronJobWrapper(live, edits),
  },
  {
    type: RESOURCES.HorizontalPodAutoscaler,
    shortName: 'HPA',
    shape: AUTOSCALER_SHAPE,
    list: everything,
    patcher: AUTOSCALER,
  },
  {
    type: RESOURCES.PodDisruptionBudget,
    shortName: 'PDB',
    shape: DISRUPTION_BUDGET_SHAPE,
    list: everything,
    patcher: DISRUPTION_BUDGET,
  },
  {
    type: RESOURCES.Service,
    shape: SERVICE_SHAPE,
    list: everything,
    listsOthersByMetadata: true,
    patcher: SERVICE,
  },
  {
    type: RESOURCES.ServiceAccount,
    shape: record({ metadata: METADATA }),
    list: { metadataOnly: true },
  },
  { type: RESOURCES.Namespace, list: { metadataOnly: true }, neverDeleted: true },
  { type: RESOURCES.DaemonSet, listOnDemand: everything },
  // The plan needs the status of the Jobs of `before_deploy`.
  { type: RESOURCES.Job, listOnDemand: { labelSelector: ALDENTE_LABEL.instance } },
  { type: resource('networking.k8s.io/v1', 'Ingress', 'ingresses'), isRoute: true },
  { type: resource('gateway.networking.k8s.io/v1', 'HTTPRoute'), isRoute: true },
  { type: resource('networking.k8s.io/v1', 'NetworkPolicy', 'networkpolicies') },
  { type: RESOURCES.PersistentVolumeClaim, neverDeleted: true },
  { type: { ...resource('v1', 'PersistentVolume'), clusterScoped: true }, neverDeleted: true, rbac: { role: 'none' } },
  { type: RESOURCES.CustomResourceDefinition, neverDeleted: true, rbac: { role: 'none' } },
  { type: RESOURCES.LimitRange, ...inEachNamespace(LIMIT_RANGE_NAME) },
  { type: RESOURCES.RoleBinding, ...inEachNamespace(ROLE_BINDING_NAME) },
];

const ROWS = new Map(KINDS.map((row) => [groupKind(row.type), row]));

export function rowOf(type: KindName): KindRow | undefined {
  return ROWS.get(groupKind(type));
}

export function shapeOf(type: KindName): Shape {
  return rowOf(type)?.shape ?? OPAQUE;
}

export function shortKind(kind: string): string {
  return KINDS.find(({ type }) => type.kind === kind)?.shortName ?? kind;
}

export function refOf(object: KubeObject): ObjectRef {
  const row = rowOf(object);
  if (!row) throw new Error(`The table of kinds has no ${groupKind(object)}`);
  return { type: row.type, namespace: object.metadata.namespace, name: object.metadata.name };
}

/** Whether clients lose their way to the pods when the object goes. */
export function leadsTraffic({ type }: ObjectRef): boolean {
  return groupKind(type) === 'Service' || rowOf(type)?.isRoute === true;
}

export function isRoute({ type }: ObjectRef): boolean {
  return rowOf(type)?.isRoute === true;
}

/** Whether a controller keeps its pods running, and replaces them when the template changes. */
export function keepsPods(kind: KindName): boolean {
  return /^(Deployment|StatefulSet|DaemonSet)\.apps$/.test(groupKind(kind));
}
