import type { V1EnvVar, V1PodSecurityContext } from '@kubernetes/client-node';
import { keyError } from '../../../config/key-problem.js';
import type { Data } from '../../../config/node.js';
import type { InstanceConfig } from '../../../config/paasta/instance.js';
import { didYouMean } from '../../../config/schema/explain.js';
import type { Settings } from '../../../config/settings.js';
import { POD_SPEC_FIELDS } from '../../../hash/paasta-sha.js';
import { serviceAccountName } from '../../names.js';
import { podAnnotations, podLabels } from '../labels.js';
import type { PodTemplate } from '../objects.js';
import { serviceContainer } from './container.js';
import type { CredentialVolume } from './credential-volumes.js';
import { affinity, nodeSelector, podSpread } from './placement.js';
import { healthProbe } from './probes.js';
import { terminationGracePeriod } from './shutdown.js';
import { hasSidecar, sidecarContainer } from './sidecar.js';
import { storage } from './volumes.js';

/** The group `nobody`, so that a process that isn't root can read its role's token. */
const AWS_TOKEN_GROUP = 65534;

/** `pod_defaults` under the names that Kubernetes uses. */
export function podDefaults(settings: Settings): Record<string, Data> {
  const fields: Record<string, Data> = {};
  for (const [attribute, value] of settings.keys.pod_defaults ?? []) {
    const wire = POD_SPEC_FIELDS.get(attribute);
    if (wire === undefined) {
      const suggestion = didYouMean(attribute, [...POD_SPEC_FIELDS.keys()]);
      const fix = suggestion ? `Did you mean ${suggestion}?` : 'Write its name in snake_case.';
      throw keyError(settings, ['pod_defaults', attribute], 'not a field of a pod spec', fix);
    }
    if (value !== null) fields[wire] = value;
  }
  return fields;
}

export function podTemplate(
  config: InstanceConfig,
  env: V1EnvVar[],
  credentials: readonly CredentialVolume[],
  { probes } = { probes: true },
): PodTemplate {
  const { keys, settings } = config;
  const defaults = podDefaults(settings);
  const { volumes, serviceMounts, sidecarMounts } = storage(config, credentials);
  const service = serviceContainer(config, env, serviceMounts, probes ? healthProbe(config) : undefined);
  const awsRole = keys.iam_role_provider === 'aws' ? keys.iam_role : undefined;
  const spread = podSpread(config);
  const defaultSpread = defaults.topologySpreadConstraints;
  return {
    metadata: { labels: podLabels(config), annotations: podAnnotations(config) },
    spec: {
      ...defaults,
      containers: hasSidecar(config) ? [service, sidecarContainer(config, sidecarMounts)] : [service],
      volumes,
      nodeSelector: nodeSelector(config),
      restartPolicy: 'Always',
      shareProcessNamespace: true,
      serviceAccountName: awsRole ? serviceAccountName(awsRole) : (keys.service_account_name ?? undefined),
      securityContext: securityContext(config, Boolean(awsRole)) ?? defaults.securityContext,
      terminationGracePeriodSeconds: terminationGracePeriod(config) ?? defaults.terminationGracePeriodSeconds,
      affinity: affinityOver(config, defaults.affinity),
      topologySpreadConstraints: spread.length > 0 ? [defaultSpread ?? [], spread].flat() : defaultSpread,
    },
  };
}

function securityContext({ keys }: InstanceConfig, hasAwsRole: boolean): V1PodSecurityContext | undefined {
  const fsGroup = keys.fs_group ?? (hasAwsRole ? AWS_TOKEN_GROUP : undefined);
  return fsGroup === undefined ? undefined : { fsGroup, fsGroupChangePolicy: keys.fs_group_change_policy ?? undefined };
}

function affinityOver(config: InstanceConfig, fallback: Data | undefined): unknown {
  const own = affinity(config);
  if (own && !own.nodeAffinity && fallback !== undefined) {
    const key = config.keys.anti_affinity ? 'anti_affinity' : 'anti_affinity_preferred';
    const fix = 'State the node affinity in this instance too, with node_selectors or node_selectors_preferred.';
    throw keyError(config, [key], 'this would silently replace the affinity of pod_defaults', fix);
  }
  return own ?? fallback;
}
