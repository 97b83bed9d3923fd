import { builtInKind } from '../../../format/built-in-kinds.js';
import type { KubeObject } from '../../../format/bundle.js';
import { templateIn } from '../../../format/bundle.js';
import type { KindName, ObjectRef, ResourceType } from '../../../kube/resources.js';
import { groupKind, groupOf, keyOf, refTo } from '../../../kube/resources.js';
import { at, isRecord, listAt, textAt } from '../../../values.js';
import { rowOf } from '../../../wrappers/kinds.js';
import { referenceKey, referencesOf } from '../../../wrappers/references.js';
import type { Role } from '../parts.js';

// The order in which manifests are written, and what each needs before it. They are removed in the reverse order.

/** Where the kinds go that are not listed. Pods may need such an object, as they do a certificate. */
const OTHERS = 'others';

/** The resources of the service's own CRDs and webhooks need all the rest. */
const OWN_RESOURCES = 'own resources';

const PHASES = [
  'Namespace',
  'CustomResourceDefinition',
  'PriorityClass StorageClass RuntimeClass IngressClass ResourceQuota LimitRange NetworkPolicy PersistentVolume ServiceAccount',
  'ClusterRole Role',
  'ClusterRoleBinding RoleBinding',
  'ConfigMap Secret PersistentVolumeClaim',
  OTHERS,
  'DaemonSet StatefulSet Deployment ReplicaSet ReplicationController Pod Job CronJob',
  'HorizontalPodAutoscaler PodDisruptionBudget',
  'Service',
  'Ingress HTTPRoute',
  'APIService MutatingWebhookConfiguration ValidatingWebhookConfiguration MutatingAdmissionPolicy ValidatingAdmissionPolicy',
  'MutatingAdmissionPolicyBinding ValidatingAdmissionPolicyBinding',
  OWN_RESOURCES,
];

const PHASE_OF_KIND = new Map(PHASES.flatMap((kinds, phase) => kinds.split(' ').map((kind) => [kind, phase])));
const WORKLOADS = PHASE_OF_KIND.get('Pod') ?? 0;

export function isCustom(kind: KindName): boolean {
  return !builtInKind(kind) && !rowOf(kind);
}

export function phaseOf(kind: KindName, isOwnResource: boolean): number {
  if (isCustom(kind)) return PHASES.indexOf(isOwnResource ? OWN_RESOURCES : OTHERS);
  return PHASE_OF_KIND.get(kind.kind) ?? PHASES.indexOf(OTHERS);
}

export function roleIn(phase: number): Role {
  if (phase <= WORKLOADS) return phase < WORKLOADS ? 'add' : 'template';
  return phase === WORKLOADS + 1 ? 'scale' : 'switch';
}

export function definitionRef({ apiVersion, plural }: ResourceType): ObjectRef {
  return refTo('CustomResourceDefinition', undefined, `${plural}.${groupOf(apiVersion)}`);
}

/** The Services that the API server calls because of this object. */
export function servicesCalledFor(object: KubeObject): ObjectRef[] {
  const services = [
    ...(object.kind === 'APIService' ? [at(object, 'spec', 'service')] : []),
    ...listAt(object, 'webhooks').map((webhook) => at(webhook, 'clientConfig', 'service')),
  ];
  return services
    .filter(isRecord)
    .map((each) => refTo('Service', textAt(each, 'namespace'), textAt(each, 'name') ?? ''));
}

/** Whether a webhook of this configuration names the group of that kind. */
export function admits(configuration: KubeObject, { apiVersion }: KindName): boolean {
  return listAt(configuration, 'webhooks')
    .flatMap((webhook) => listAt(webhook, 'rules'))
    .some((rule) => listAt(rule, 'apiGroups').includes(groupOf(apiVersion)));
}

const RBAC = 'rbac.authorization.k8s.io';

/** The keys of what pods of this template use: what it names, and the rights that `manifests` give its account. */
export function usedByPods(
  template: unknown,
  namespace: string | undefined,
  manifests: readonly KubeObject[],
): string[] {
  const references = referencesOf(template);
  const account = references.find(({ kind }) => kind === 'ServiceAccount')?.name;
  const bindings = manifests.filter((object) =>
    listAt(object, 'subjects').some(
      (subject) =>
        at(subject, 'kind') === 'ServiceAccount' &&
        at(subject, 'name') === account &&
        (at(subject, 'namespace') ?? object.metadata.namespace) === namespace,
    ),
  );
  const priority = textAt(template, 'spec', 'priorityClassName');
  return [
    ...references.map((reference) => referenceKey(reference, namespace)),
    ...bindings.flatMap((binding) => [
      `${groupKind(binding)}/${binding.metadata.namespace ?? ''}/${binding.metadata.name}`,
      ...roleOfBinding(binding),
    ]),
    ...(priority ? [`PriorityClass.scheduling.k8s.io//${priority}`] : []),
  ];
}

function roleOfBinding(binding: KubeObject): string[] {
  const [kind, name] = [textAt(binding, 'roleRef', 'kind'), textAt(binding, 'roleRef', 'name')];
  return kind ? [`${kind}.${RBAC}/${kind === 'Role' ? binding.metadata.namespace : ''}/${name}`] : [];
}

/** The keys of the objects that must be written before this one, if they are written at all. */
export function neededBy(object: KubeObject, ref: ObjectRef, manifests: readonly KubeObject[]): string[] {
  const template = groupKind(object) === 'Pod' ? object : isCustom(object) ? undefined : templateIn(object);
  const policy = textAt(object, 'spec', 'policyName');
  return [
    ...(ref.namespace === undefined ? [] : [keyOf(refTo('Namespace', undefined, ref.namespace))]),
    ...(isCustom(object) ? [keyOf(definitionRef(ref.type))] : []),
    ...(template === undefined ? [] : usedByPods(template, ref.namespace, manifests)),
    ...roleOfBinding(object),
    ...servicesCalledFor(object).map(keyOf),
    ...(policy ? [`${groupKind(object).replace('Binding', '')}//${policy}`] : []),
    ...manifests
      .filter((other) => isCustom(object) && admits(other, object))
      .map((other) => `${groupKind(other)}//${other.metadata.name}`),
  ];
}
