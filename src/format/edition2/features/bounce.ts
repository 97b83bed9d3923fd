import type { V1DeploymentStrategy } from '@kubernetes/client-node';
import type { Numeric } from '../../../config/paasta/python.js';
import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import type { Draft, KeysOf } from '../draft.js';
import type { KeyScope } from '../key-scope.js';
import { countOrPercent, decimalInteger, seconds } from '../types.js';

export const bounceKeys = (kit: Kit) => ({
  bounce_method: t
    .oneOf('crossover', 'brutal', 'downthenup')
    .optional()
    .describe(
      "`crossover` starts new pods first, `brutal` replaces all at once, and `downthenup` stops the old ones first. Default: Kubernetes' own strategy.",
    ),
  bounce_margin_factor: t
    .amount(0, 1)
    .optional()
    .describe('The share of the replicas that stays up during a bounce. It also sizes the PDB.'),
  bounce_overprovision_factor: t.amount(0).optional().describe('The extra replicas during a bounce, as a share.'),
  bounce_max_surge: countOrPercent
    .optional()
    .describe('The extra replicas during a bounce, as a number or a percentage. It goes over the factor.'),
  bounce_max_unavailable: countOrPercent
    .optional()
    .describe('The replicas that may be down during a bounce, as a number or a percentage. It goes over the factor.'),
  update_strategy: t
    .oneOf('RollingUpdate', 'OnDelete')
    .optional()
    .describe("With `OnDelete`, a StatefulSet's pod is replaced only once someone deletes it."),
  progress_deadline: seconds(1)
    .optional()
    .describe(
      'Seconds with no progress after which Kubernetes calls the rollout of a Deployment failed. Default: 600.',
    ),
  revision_history: decimalInteger(0)
    .optional()
    .describe('How many earlier pod templates Kubernetes keeps. Default: 10.'),
  bounce_health_params: kit
    .struct({
      min_task_uptime: seconds(0)
        .optional()
        .describe('Seconds that a pod must be ready before it counts as available.'),
    })
    .optional()
    .describe('When a new pod counts as healthy.'),
});

type Keys = KeysOf<typeof bounceKeys>;

/** A `bounce_method` that is named means what it does in edition 1. */
const CROSSOVER = { margin: 0.95, overprovision: 1 };

function percentOf(share: Numeric | undefined): string | undefined {
  return share === undefined ? undefined : `${Math.round(Number(share) * 100)}%`;
}

/** The percentage of the replicas that may be down, for a share that must stay up. */
export function unavailable(margin: Numeric | undefined): string | undefined {
  return margin === undefined ? undefined : percentOf(1 - Number(margin));
}

export function renderBounce(keys: Keys, { scope, kind, spec }: Draft): void {
  if (kind !== 'StatefulSet') scope.noEffect(['update_strategy'], 'this is not a StatefulSet');
  if (kind !== 'Deployment') scope.noEffect(['progress_deadline'], 'this is not a Deployment');
  if (kind === 'CronJob') {
    for (const key of Object.keys(keys).filter((name) => /^(bounce_|revision_history)/.test(name)))
      scope.noEffect([key], 'a CronJob has no rollout');
    return;
  }
  spec.minReadySeconds = keys.bounce_health_params?.min_task_uptime;
  if (keys.revision_history !== undefined) spec.revisionHistoryLimit = keys.revision_history;
  if (kind === 'Deployment') {
    if (keys.progress_deadline !== undefined) spec.progressDeadlineSeconds = keys.progress_deadline;
    spec.strategy = strategyOf(keys, scope);
    return;
  }
  if (keys.update_strategy) spec.updateStrategy = { type: keys.update_strategy };
  for (const key of ['bounce_overprovision_factor', 'bounce_max_surge'])
    scope.noEffect([key], 'a StatefulSet never has extra pods');
  scope.noEffect(['bounce_max_unavailable'], 'a StatefulSet replaces its pods one at a time');
  // `downthenup` still counts when the instance is moved or renamed.
  if (keys.bounce_method !== 'downthenup')
    scope.noEffect(['bounce_method'], 'a StatefulSet replaces its pods one at a time');
}

function strategyOf(keys: Keys, scope: KeyScope): V1DeploymentStrategy | undefined {
  const { bounce_method: method } = keys;
  if (method === 'downthenup') {
    for (const key of ['bounce_overprovision_factor', 'bounce_max_surge', 'bounce_max_unavailable'])
      scope.noEffect([key], 'the old pods are stopped first');
    return { type: 'Recreate' };
  }
  const {
    bounce_margin_factor: margin = method && CROSSOVER.margin,
    bounce_overprovision_factor: extra = method && CROSSOVER.overprovision,
  } = keys;
  const { bounce_max_surge: surge, bounce_max_unavailable: down } = keys;
  if ((margin ?? extra ?? surge ?? down) === undefined) return undefined;
  const rollingUpdate = {
    maxSurge: surge ?? percentOf(extra),
    maxUnavailable: down ?? (method === 'brutal' ? '100%' : unavailable(margin)),
  };
  if (Object.values(rollingUpdate).every((amount) => /^0+%?$/.test(String(amount)))) {
    const [key, fix] =
      down === undefined ? ['bounce_margin_factor', 'Lower it.'] : ['bounce_max_unavailable', 'Raise it.'];
    scope.error([key], 'with no overprovisioning either, no pod could be replaced', fix);
  }
  return { type: 'RollingUpdate', rollingUpdate };
}
