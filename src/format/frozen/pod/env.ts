import type { V1EnvVar } from '@kubernetes/client-node';
import { keyError } from '../../../config/key-problem.js';
import type { InstanceConfig } from '../../../config/paasta/instance.js';
import { SHARED_SERVICE } from '../../../secrets/file.js';
import { DOCKER_IMAGE, INSTANCE_TYPE, PAASTA_LABEL, SOA_CONFIGS_SHA } from '../../label-keys.js';
import { appName, type SecretNames, secretNames } from '../../names.js';
import { codeVersion } from '../code-version.js';
import { namespaceOf } from '../names.js';

/** A value that `env` gives for one of these never reaches the pod. */
export const OVERWRITTEN_VARIABLES: readonly string[] = ['PAASTA_CLUSTER', 'PAASTA_PORT', SOA_CONFIGS_SHA];

export const DOWNWARD_ENV: readonly V1EnvVar[] = Object.entries({
  PAASTA_POD_IP: 'status.podIP',
  POD_NAME: 'metadata.name',
  PAASTA_HOST: 'spec.nodeName',
  PAASTA_CLUSTER: `metadata.labels['${PAASTA_LABEL.cluster}']`,
}).map(([name, fieldPath]) => ({ name, valueFrom: { fieldRef: { fieldPath } } }));

export interface SecretReference {
  readonly variable: string;
  readonly text: string;
  /** The service whose secret it is, or `_shared`. */
  readonly owner: string;
  readonly name: string;
  readonly names: SecretNames;
}

export interface Environment {
  readonly env: V1EnvVar[];
  readonly references: readonly SecretReference[];
}

/** A name that comes up again keeps its first place and takes the later value, as a Map does. */
function variablesOf(config: InstanceConfig): Map<string, string> {
  const { service, instance, keys, release } = config;
  const variables = new Map<string, string>()
    .set('PAASTA_SERVICE', service)
    .set('PAASTA_INSTANCE', instance)
    .set('PAASTA_DEPLOY_GROUP', release.deployGroup)
    .set(DOCKER_IMAGE, release.dockerImage)
    .set('PAASTA_RESOURCE_CPUS', keys.cpus.toString())
    .set('PAASTA_RESOURCE_MEM', keys.mem)
    .set('PAASTA_RESOURCE_DISK', keys.disk);
  if (keys.gpus !== undefined && keys.gpus !== null) variables.set('PAASTA_RESOURCE_GPUS', keys.gpus.toString());
  variables.set('PAASTA_GIT_SHA', codeVersion(config).slice(0, 8));
  if (release.imageVersion !== undefined) variables.set('PAASTA_IMAGE_VERSION', release.imageVersion);
  if (keys.monitoring.team) variables.set('PAASTA_MONITORING_TEAM', keys.monitoring.team);
  variables.set(INSTANCE_TYPE, config.type).set('AWS_SDK_UA_APP_ID', `${service}.${instance}`.slice(0, 50));
  for (const [name, value] of keys.env ?? []) if (name !== 'PAASTA_CLUSTER') variables.set(name, value);
  return variables.set('PAASTA_PORT', String(keys.container_port)).set(SOA_CONFIGS_SHA, config.soaConfigsSha);
}

export function referenceIn(config: InstanceConfig, variable: string, text: string): SecretReference | undefined {
  const [, shared, name, lineBreak] =
    (text.includes('SECRET(') && /^(SHARED_)?SECRET\(([\w-]*)\)(\n?)$/.exec(text)) || [];
  if (name === undefined) return undefined;
  if (lineBreak) {
    throw keyError(config, ['env', variable], 'the secret reference ends in a line break', 'Write it on one line.');
  }
  const owner = shared ? SHARED_SERVICE : config.service;
  return { variable, text, owner, name, names: secretNames(namespaceOf(config), 'secret', owner, name) };
}

export function ssmSecrets(config: InstanceConfig): { name: string; names: SecretNames }[] {
  return (config.keys.ssm_secrets ?? []).map(({ secret_name: name }) => ({
    name,
    names: secretNames(namespaceOf(config), 'ssm-secret', appName(config), name),
  }));
}

export function environment(config: InstanceConfig): Environment {
  const env: V1EnvVar[] = [];
  const own: SecretReference[] = [];
  const shared: SecretReference[] = [];
  for (const [name, value] of variablesOf(config)) {
    const reference = referenceIn(config, name, value);
    if (reference) (value.startsWith('SHARED_') ? shared : own).push(reference);
    else env.push({ name, value });
  }
  const references = [...own, ...shared];
  for (const { variable, name, names } of references) env.push(fromSecret(variable, names, name));
  for (const { name, names } of ssmSecrets(config)) env.push(fromSecret(name, names, name));
  env.push(...DOWNWARD_ENV);
  return { env, references };
}

function fromSecret(name: string, { secret }: SecretNames, key: string): V1EnvVar {
  return { name, valueFrom: { secretKeyRef: { name: secret, key, optional: false } } };
}
