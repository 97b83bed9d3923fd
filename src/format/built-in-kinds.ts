import type { Model } from '../config/fields/field-type.js';
import { isModel } from '../config/fields/field-type.js';
import { didYouMean } from '../config/schema/explain.js';

// Lists the kinds that Kubernetes itself serves and that people write, so that a manifest can be checked with no
// cluster.

/** The kinds are listed by `apiVersion`. A kind that ends in `*` belongs to no namespace. */
const KINDS_BY_VERSION: Readonly<Record<string, string>> = {
  v1: 'ConfigMap Endpoints LimitRange Namespace* Node* PersistentVolume* PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount',
  'apps/v1': 'ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet',
  'batch/v1': 'CronJob Job',
  'autoscaling/v1': 'HorizontalPodAutoscaler',
  'autoscaling/v2': 'HorizontalPodAutoscaler',
  'policy/v1': 'PodDisruptionBudget',
  'networking.k8s.io/v1': 'IPAddress* Ingress IngressClass* NetworkPolicy ServiceCIDR*',
  'rbac.authorization.k8s.io/v1': 'ClusterRole* ClusterRoleBinding* Role RoleBinding',
  'storage.k8s.io/v1': 'CSIDriver* CSINode* CSIStorageCapacity StorageClass* VolumeAttachment* VolumeAttributesClass*',
  'scheduling.k8s.io/v1': 'PriorityClass*',
  'node.k8s.io/v1': 'RuntimeClass*',
  'discovery.k8s.io/v1': 'EndpointSlice',
  'coordination.k8s.io/v1': 'Lease',
  'apiextensions.k8s.io/v1': 'CustomResourceDefinition*',
  'apiregistration.k8s.io/v1': 'APIService*',
  'admissionregistration.k8s.io/v1':
    'MutatingAdmissionPolicy* MutatingAdmissionPolicyBinding* MutatingWebhookConfiguration* ValidatingAdmissionPolicy* ValidatingAdmissionPolicyBinding* ValidatingWebhookConfiguration*',
  'flowcontrol.apiserver.k8s.io/v1': 'FlowSchema* PriorityLevelConfiguration*',
};

const BUILT_IN = Object.entries(KINDS_BY_VERSION).flatMap(([apiVersion, kinds]) =>
  kinds.split(' ').map((kind) => ({ apiVersion, kind: kind.replace('*', ''), isClusterWide: kind.endsWith('*') })),
);

/** The API groups with no dot in their names are Kubernetes' own, and get no new kinds from CRDs. */
const CLOSED_GROUP = /^([^./]*\/)?[^/]*$/;

type Named = { readonly apiVersion: string; readonly kind: string };

export function builtInKind({ apiVersion, kind }: Named): (typeof BUILT_IN)[number] | undefined {
  return BUILT_IN.find((known) => known.apiVersion === apiVersion && known.kind === kind);
}

/** Every version of these groups but the one above has been removed. */
const RETIRED_VERSION =
  /^(networking|rbac\.authorization|apiextensions|apiregistration|scheduling|node|discovery|flowcontrol\.apiserver)\.k8s\.io\//;

interface UnknownKind {
  readonly field: keyof Named;
  readonly message: string;
  readonly fix: string;
  /** Without this, a later Kubernetes may have the kind. */
  readonly isCertain: boolean;
}

/** Why the cluster won't serve this kind, if that can be known without asking it. */
export function whyUnknown(object: Named): UnknownKind | undefined {
  const { apiVersion, kind } = object;
  if (builtInKind(object)) return undefined;
  const isClosed = CLOSED_GROUP.test(apiVersion);
  const elsewhere = BUILT_IN.findLast((known) => known.kind === kind);
  const ofVersion = BUILT_IN.filter((known) => known.apiVersion === apiVersion).map((known) => known.kind);
  if (elsewhere && (isClosed || ofVersion.length > 0 || RETIRED_VERSION.test(apiVersion))) {
    const fix = `Write it for ${elsewhere.apiVersion}.`;
    return { field: 'apiVersion', message: `there is no ${kind} in ${apiVersion}`, fix, isCertain: true };
  }
  if (!isClosed && ofVersion.length === 0) return undefined;
  const suggestion = didYouMean(kind, ofVersion);
  const fix = suggestion ? `Did you mean ${suggestion}?` : "Correct the kind, or give it its CRD's apiVersion.";
  const isCertain = isClosed || suggestion !== undefined;
  return { field: 'kind', message: `there is no kind ${kind} in ${apiVersion}`, fix, isCertain };
}

/** `undefined` for a kind that is not Kubernetes' own, or whose fields we don't know. */
export function modelOf(object: Named): Model | undefined {
  const model = `${object.apiVersion.replace(/^.*\//, '').toUpperCase()}${object.kind}`;
  return builtInKind(object) && isModel(model) ? model : undefined;
}
