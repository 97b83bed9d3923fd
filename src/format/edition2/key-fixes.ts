// Fixes for the keys that people bring with them, from edition 1 or from a Kubernetes manifest.

import type * as z from 'zod';
import { fieldSpeltAs } from '../../config/fields/field-type.js';
import { MANIFESTS } from '../../config/instance.js';
import type { MappingNode } from '../../config/node.js';
import { child } from '../../config/node.js';
import { INERT_KEYS, instanceKeys } from '../../config/paasta/keys/instance.js';
import { isUnknownKey, keysAt } from '../../config/schema/explain.js';
import type { Problem } from '../../results.js';

/** The keys of edition 1 that have another spelling now. */
const REPLACED = new Map(
  Object.entries({
    docker_url: 'image: …',
    docker_registry: 'the registry in image, or docker_registry in aldente.yaml',
    description: 'a comment, or annotations: {…}',
    external_link: 'a comment, or annotations: {…}',
    git_url: 'a comment, or annotations: {…}',
    host_port: 'container: {ports: [{containerPort: …, hostPort: …}]}',
    net: 'pod: {hostNetwork: true}',
    'autoscaling.metrics_provider': 'autoscaling: {metrics_providers: [{type: cpu}]}, or autoscaling: {metrics: …}',
    'autoscaling.metrics_providers.metrics_query': 'autoscaling: {metrics: …}',
    'autoscaling.metrics_providers.target_type': 'autoscaling: {metrics: …}',
    'bounce_health_params.check_haproxy': 'readiness: …',
    'bounce_health_params.check_envoy': 'readiness: …',
    cpu_burst_add: 'cpu_limit: …',
    healthcheck_mode: 'readiness: /path, or liveness: tcp',
    healthcheck_uri: 'readiness: /path',
    healthcheck_cmd: 'readiness: {cmd: …}',
    healthcheck_grace_period_seconds: 'readiness: {delay: …}',
    healthcheck_interval_seconds: 'readiness: {period: …}',
    healthcheck_timeout_seconds: 'readiness: {timeout: …}',
    healthcheck_max_consecutive_failures: 'readiness: {failures: …}',
    lifecycle: 'pre_stop: … and grace_period: …',
    extra_volumes: 'pod: {volumes: [{name: NAME, hostPath: …}]} and mounts: {PATH: {name: NAME}}',
    aws_ebs_volumes: 'mounts: {PATH: {claim: NAME}}',
    projected_sa_volumes: 'pod: {volumes: [{name: NAME, projected: …}]} and mounts: {PATH: {name: NAME}}',
    uses_bulkdata: 'pod: {volumes: [{name: NAME, hostPath: …}]} and mounts: {PATH: {name: NAME}}',
    boto_keys: 'mounts: {PATH: {secret: NAME}}',
    crypto_keys: 'mounts: {PATH: {secret: NAME}}',
    datastore_credentials: 'mounts: {PATH: {secret: NAME}}',
    ssm_secrets: 'env: {NAME: {secret: NAME, key: KEY}}',
    iam_role_provider: 'annotations: {iam.amazonaws.com/role: …}',
    horizontal_autoscaling: 'min_instances, max_instances and autoscaling: {metrics: …}',
    pool: 'node_selectors: {LABEL: …}',
    cost_owner: 'labels: {…}',
    monitoring: 'labels: {…} or annotations: {…}',
    registrations: 'expose: {…}',
    nerve_ns: 'expose: {…}',
    prometheus_port: 'annotations: {prometheus.io/port: …}',
    prometheus_path: 'annotations: {prometheus.io/path: …}',
    prometheus_shard: 'labels: {…}',
    is_istio_sidecar_injection_enabled: 'labels: {sidecar.istio.io/inject: "true"}',
    enable_aws_lb_readiness_gate: 'labels: {elbv2.k8s.aws/pod-readiness-gate-inject: enabled}',
    sidecar_resource_requirements: 'sidecars: {NAME: {cpus: …, mem: …}}',
  }),
);

/** Where Kubernetes' own fields go. */
const KUBERNETES_FIELDS = [
  ['container', 'V1Container'],
  ['pod', 'V1PodSpec'],
  ['workload', 'V1DeploymentSpec'],
  ['workload', 'V1StatefulSetSpec'],
  ['workload', 'V1CronJobSpec'],
] as const;

export function withBetterFix(problem: Problem, source: MappingNode, ownKeys: z.core.$ZodType): Problem {
  const { key = '' } = problem;
  // The keys of an init container or a sidecar are those of an instance.
  const name = key.replace(/^(init|sidecars)\.[^.]+\./, '');
  if (isUnknownKey(problem)) return explainOldKey(problem, name, ownKeys) ?? explainKubernetesField(problem, name);
  if (/^env_from\[\d+\]$/.test(name) && problem.message.endsWith('wanted a mapping'))
    return { ...problem, fix: 'Write {file: NAME}, {shared_file: NAME}, {secret: NAME} or {config_map: NAME}.' };
  const written = child(source, key);
  if (written?.kind !== 'scalar') return problem;
  if (written.value === false) return { ...problem, fix: 'To turn it off, write null or remove the key.' };
  return key === 'kind' && /^(DaemonSet|Job|Pod)$/.test(written.source)
    ? { ...problem, fix: `Write a ${written.source} in the service's ${MANIFESTS}/ folder.` }
    : problem;
}

function explainOldKey(problem: Problem, name: string, ownKeys: z.core.$ZodType): Problem | undefined {
  const path = name.split(/[.[\]]+/).map((part) => (/^\d+$/.test(part) ? Number(part) : part));
  const isIn = (schema: z.core.$ZodType): boolean => keysAt(schema, path.slice(0, -1)).includes(String(path.at(-1)));
  if (!(isIn(instanceKeys('strict').schema) || INERT_KEYS.includes(name)) || isIn(ownKeys)) return undefined;
  const spelling = REPLACED.get(name.replace(/\[\d+\]/g, ''));
  const fix = spelling ? `Write ${spelling}.` : 'Remove it. Only PaaSTA has a use for it.';
  return { ...problem, message: `${problem.key} is not a key of edition 2`, fix };
}

function explainKubernetesField(problem: Problem, name: string): Problem {
  if (name === 'resources') return { ...problem, fix: 'Write cpus, cpu_limit, mem and mem_limit.' };
  for (const [key, model] of /^(Did you mean|It belongs under)/.test(problem.fix) ? [] : KUBERNETES_FIELDS) {
    const field = fieldSpeltAs(model, name);
    if (field) return { ...problem, fix: `Write ${key}: {${field}: …}.` };
  }
  return problem;
}
