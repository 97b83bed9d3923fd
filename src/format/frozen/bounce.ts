import type { V1DeploymentStrategy } from '@kubernetes/client-node';
import { child } from '../../config/node.js';
import type { InstanceConfig } from '../../config/paasta/instance.js';
import { paastaSelectorLabels } from '../label-keys.js';
import { appName } from '../names.js';
import { appLabels } from './labels.js';
import { namespaceOf } from './names.js';
import type { DisruptionBudget } from './objects.js';
import { percent } from './scaling.js';

const DEFAULT_MARGIN_FACTOR = 0.95;

/** How much of the instance may be down. */
function margin(config: InstanceConfig): string {
  return `${percent(config, 1 - Number(config.keys.bounce_margin_factor ?? DEFAULT_MARGIN_FACTOR))}%`;
}

function surge(config: InstanceConfig): string {
  const { keys, settings } = config;
  const factor = Number(keys.bounce_overprovision_factor ?? settings.keys.default_bounce_overprovision_factor);
  return `${settings.profile.defects ? Math.trunc(Number((factor * 100).toFixed(2))) : percent(config, factor)}%`;
}

export function strategy(config: InstanceConfig): V1DeploymentStrategy {
  const method = config.keys.bounce_method;
  if (method === 'downthenup') return { type: 'Recreate' };
  const maxUnavailable = method === 'brutal' ? '100%' : margin(config);
  return { type: 'RollingUpdate', rollingUpdate: { maxSurge: surge(config), maxUnavailable } };
}

/** Kubernetes rounds a percentage up, so only 0% lets no pod go. */
function evictable(config: InstanceConfig): string | number {
  const share = margin(config);
  return share === '0%' && !config.settings.profile.yelp ? 1 : share;
}

/** Under PaaSTA's default, pods that run but aren't ready can stop a drain. */
function defaultEvictionPolicy({ settings }: InstanceConfig): string | null {
  const isSet = child(settings.source, 'unhealthy_pod_eviction_policy') !== undefined;
  return isSet || settings.profile.yelp ? settings.keys.unhealthy_pod_eviction_policy : 'AlwaysAllow';
}

export function disruptionBudget(config: InstanceConfig): DisruptionBudget {
  const { keys, settings } = config;
  // A budget of 0 stops every node drain, which only Yelp's own tooling works around.
  const { pdb_max_unavailable: fallback = settings.profile.yelp ? 0 : 1 } = settings.keys;
  const { unhealthy_pod_eviction_policy: policy = defaultEvictionPolicy(config) } = keys;
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: appName(config), namespace: namespaceOf(config), labels: appLabels(config) },
    spec: {
      selector: { matchLabels: paastaSelectorLabels(config) },
      maxUnavailable: keys.bounce_margin_factor === undefined ? (fallback ?? undefined) : evictable(config),
      unhealthyPodEvictionPolicy: policy ?? undefined,
    },
  };
}
