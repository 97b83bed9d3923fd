import * as t from '../../../config/schema/types.js';
import type { Bundle, RolloutPolicy } from '../../bundle.js';
import type { Draft, KeysOf } from '../draft.js';
import { seconds } from '../types.js';

// How a rollout is judged, and what happens if it fails. None of this is rendered, so it restarts no pod.

const DEFAULT_OBSERVE_SECONDS = 300;

export const rolloutKeys = () => ({
  on_failure: t
    .oneOf('rollback', 'stay')
    .optional()
    .describe(
      'With `rollback`, a failed rollout goes back to the last healthy revision. Default: `stay`, unless there is a `canary`, `checks`, `observe` or `after_deploy`.',
    ),
  rollout_timeout: seconds(1)
    .optional()
    .describe('A rollout, or a step of a canary, fails if it takes longer than this, such as `15m`. Default: `10m`.'),
  observe: seconds(1)
    .optional()
    .describe(
      'How long each step of a canary, and then the whole rollout, is watched. Default: `5m` with `canary` or `checks`.',
    ),
});

type Keys = KeysOf<typeof rolloutKeys>;
type Tests = Pick<RolloutPolicy, 'canary' | 'checks'> & Pick<Bundle, 'afterDeploy'>;

export function judgingOf(
  keys: Keys,
  { canary, checks, afterDeploy }: Tests,
  { scope, kind }: Draft,
): Omit<RolloutPolicy, 'stopsFirst' | 'replicas' | 'keepsReplicas'> {
  const timeoutMs = keys.rollout_timeout && keys.rollout_timeout * 1000;
  if (kind === 'CronJob') {
    for (const key of ['observe', 'checks', 'after_deploy']) scope.noEffect([key], 'a CronJob has no rollout');
    return { onFailure: keys.on_failure, timeoutMs };
  }
  const observe = keys.observe ?? (canary || checks ? DEFAULT_OBSERVE_SECONDS : undefined);
  const onFailure = keys.on_failure ?? (observe || afterDeploy ? 'rollback' : undefined);
  return { onFailure, timeoutMs, canary, checks, observeMs: observe && observe * 1000 };
}

export function adviseOnRollout(keys: Keys, { scope }: Draft): void {
  const effects = { rollout_timeout: 'a slower rollout would fail', observe: 'that is a short time to watch' };
  for (const key of ['rollout_timeout', 'observe'] as const) {
    const [amount, written] = [keys[key], scope.node(key)];
    if (amount === undefined || amount > 60 || written?.kind !== 'scalar' || typeof written.value !== 'number')
      continue;
    const fix = `Write ${amount}m for minutes, or ${amount}s if you mean that.`;
    scope.warn([key], `a number alone is seconds, and ${effects[key]}`, fix);
  }
}
