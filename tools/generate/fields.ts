// The table of Kubernetes' fields, from the models of @kubernetes/client-node.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import * as models from '@kubernetes/client-node/dist/gen/models/all.js';
import * as z from 'zod';
import { at } from '../../src/values.js';

/** The table has these, and every model that they lead to. */
const ROOTS = [
  'V1Deployment',
  'V1StatefulSet',
  'V1CronJob',
  'V2HPAScalingRules',
  'V2MetricSpec',
  'V1Service',
  'V1Ingress',
  'V1ConfigMap',
  'V1NetworkPolicy',
  'V1DaemonSet',
  'V1Job',
  'V1Pod',
  'V1ServiceAccount',
  'V1Role',
  'V1RoleBinding',
  'V1ClusterRole',
  'V1ClusterRoleBinding',
  'V1PodDisruptionBudget',
  'V2HorizontalPodAutoscaler',
  'V1HorizontalPodAutoscaler',
  'V1Namespace',
  'V1LimitRange',
  'V1ResourceQuota',
  'V1PersistentVolume',
  'V1StorageClass',
  'V1PriorityClass',
  'V1IngressClass',
];

/** The models call a quantity a string, so these fields are named here. */
const QUANTITIES = [
  'V1EmptyDirVolumeSource.sizeLimit',
  'V1PersistentVolumeClaimStatus.allocatedResources',
  'V1PersistentVolumeClaimStatus.capacity',
  'V1PodSpec.overhead',
  'V1ResourceFieldSelector.divisor',
  'V1ResourceRequirements.limits',
  'V1ResourceRequirements.requests',
  'V1VolumeResourceRequirements.limits',
  'V1VolumeResourceRequirements.requests',
  'V2HPAScalingRules.tolerance',
  'V2MetricTarget.averageValue',
  'V2MetricTarget.value',
  'V1PersistentVolumeSpec.capacity',
  'V1ResourceQuotaSpec.hard',
  ...['default', 'defaultRequest', 'max', 'maxLimitRequestRatio', 'min'].map((field) => `V1LimitRangeItem.${field}`),
];

/** `baseName` is the field's name in JSON. The attribute's own name differs where it is a reserved word. */
const attribute = z.object({ baseName: z.string(), type: z.string(), format: z.string() });
type Attribute = z.output<typeof attribute>;

function attributesOf(model: string): Attribute[] {
  const exported = at({ ...models }, model);
  if (typeof exported !== 'function') throw new Error(`@kubernetes/client-node has no model ${model}.`);
  return z.array(attribute).parse(Reflect.get(exported, 'attributeTypeMap'));
}

function typeOf(model: string, field: Attribute, type = field.type): string {
  const item = /^Array<(.+)>$/.exec(type)?.[1];
  if (item) return `${typeOf(model, field, item)}[]`;
  const value = /^\{ \[key: string\]: (.+); \}$/.exec(type)?.[1];
  if (value) return `${typeOf(model, field, value)}{}`;
  if (QUANTITIES.includes(`${model}.${field.baseName}`)) return 'quantity';
  if (type === 'number') return field.format;
  return type === 'Date' ? 'string' : type;
}

function kubernetesVersion(): string {
  const file = createRequire(import.meta.url).resolve('@kubernetes/client-node/dist/gen/models/V1Deployment.js');
  return z.string().parse(/spec version: v(\d+\.\d+)/.exec(readFileSync(file, 'utf8'))?.[1]);
}

export function fieldTable(): string {
  const reached = new Set(ROOTS);
  const rows: string[] = [];
  for (const model of reached) {
    const fields = attributesOf(model).map((field) => {
      // Only the cluster writes a status, so its fields are never checked.
      const type = field.baseName === 'status' && field.type !== 'string' ? 'any' : typeOf(model, field);
      const inner = /^\w*V\d\w+/.exec(type)?.[0];
      if (inner) reached.add(inner);
      return `${field.baseName}: '${type}'`;
    });
    rows.push(`  ${model}: { ${fields.join(', ')} },`);
  }
  return `// \`make generate\` writes this file from the models of @kubernetes/client-node.

export const KUBERNETES_VERSION = '${kubernetesVersion()}';

// biome-ignore format: Each model has one line.
export const MODELS = {
${rows.sort().join('\n')}
} as const;
`;
}
