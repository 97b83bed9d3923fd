import { keyError } from '../../config/key-problem.js';
import type { InstanceConfig } from '../../config/paasta/instance.js';
import { paastaSha } from '../../hash/paasta-sha.js';
import { standaloneSha } from '../../hash/standalone-sha.js';
import { paastaSelectorLabels, SOA_CONFIGS_SHA } from '../label-keys.js';
import { appName } from '../names.js';
import { strategy } from './bounce.js';
import { configShaLabels, workloadLabels } from './labels.js';
import { namespaceOf } from './names.js';
import { asPaastaSends } from './null-pool.js';
import type { PodTemplate, Workload } from './objects.js';
import { type CredentialVolume, credentialVolumes } from './pod/credential-volumes.js';
import { environment, type SecretReference, ssmSecrets } from './pod/env.js';
import { podDefaults, podTemplate } from './pod/template.js';
import { claimTemplates, volumeSecretNames } from './pod/volumes.js';
import { replicasFor, workloadKind } from './scaling.js';

/** The signature in a ConfigMap of the instance's namespace, if there is one. */
export type SignatureOf = (configMapName: string) => string | undefined;

export function syncedCredentials(config: InstanceConfig, signatureOf: SignatureOf): CredentialVolume[] {
  return credentialVolumes(config).filter(({ names }) => signatureOf(names.signature));
}

export function workload(config: InstanceConfig, signatureOf: SignatureOf): { workload: Workload; configSha: string } {
  const { env, references } = environment(config);
  const template = podTemplate(config, env, syncedCredentials(config, signatureOf));
  const draft = workloadAround(config, template);
  const hashed = { ...draft, spec: { ...draft.spec, template: withoutSoaConfigsSha(template) } };
  const configSha = configShaOf(config, hashed, references, signatureOf);

  const shaLabels = configShaLabels(config, configSha);
  Object.assign(template.metadata.labels, shaLabels);
  const { name, labels } = draft.metadata;
  const metadata = { name, namespace: namespaceOf(config), labels: Object.assign({}, labels, shaLabels) };
  return { workload: { ...draft, metadata }, configSha };
}

function workloadAround(config: InstanceConfig, template: PodTemplate): Workload {
  const { keys } = config;
  const name = appName(config);
  const kind = workloadKind(config);
  const replicas = replicasFor(config);
  if (
    keys.aws_ebs_volumes.length > 0 &&
    (replicas === undefined || replicas > 1 || keys.bounce_method !== 'downthenup')
  ) {
    const fix = 'Use at most one replica, and bounce_method: downthenup.';
    throw keyError(config, ['aws_ebs_volumes'], 'an EBS volume can be attached to only one pod at a time', fix);
  }
  const ofKind =
    kind === 'Deployment'
      ? { minReadySeconds: keys.bounce_health_params.min_task_uptime ?? undefined, strategy: strategy(config) }
      : {
          serviceName: name,
          podManagementPolicy: keys.pod_management_policy ?? undefined,
          volumeClaimTemplates: claimTemplates(config),
        };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, labels: workloadLabels(config) },
    spec: {
      replicas,
      selector: { matchLabels: paastaSelectorLabels(config) },
      revisionHistoryLimit: 0,
      ...ofKind,
      template,
    },
  };
}

function withoutSoaConfigsSha({ metadata, spec }: PodTemplate): PodTemplate {
  const containers = spec.containers.map((container) => ({
    ...container,
    env: container.env.filter(({ name }) => name !== SOA_CONFIGS_SHA),
  }));
  return { metadata, spec: { ...spec, containers } };
}

function configShaOf(
  config: InstanceConfig,
  hashed: Workload,
  references: readonly SecretReference[],
  signatureOf: SignatureOf,
): string {
  const { forceBounce } = config.release;
  if (config.settings.profile.name === 'paasta') {
    return paastaSha({
      workload: asPaastaSends(config, hashed),
      signatures: Object.fromEntries(references.map(({ text, names }) => [text, signatureOf(names.signature) ?? null])),
      verbatim: new Set(Object.values(podDefaults(config.settings)).flat()),
      forceBounce,
    });
  }
  const used = [
    ...[...references, ...ssmSecrets(config), ...credentialVolumes(config)].map(({ names }) => names),
    ...config.keys.secret_volumes.map(({ secret_name }) => volumeSecretNames(config, secret_name)),
  ];
  const signatures = Object.fromEntries(used.map(({ signature: name }) => [name, signatureOf(name) ?? null]));
  return standaloneSha({ template: hashed.spec.template, signatures, forceBounce });
}
