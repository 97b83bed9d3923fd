import * as t from '../../../config/schema/types.js';
import type { RolloutPolicy } from '../../bundle.js';
import type { Draft, KeysOf } from '../draft.js';
import { seconds } from '../types.js';

// How a rollout is judged, and what happens if it fails. None of this is rendered, so it restarts no pod.

export const rolloutKeys = () => ({
  on_failure: t
    .oneOf('rollback', 'stay')
    .optional()
    .describe('With `rollback`, a failed rollout goes back to the last healthy revision. Default: `stay`.'),
  rollout_timeout: seconds(1)
    .optional()
    .describe('A rollout fails if it takes longer than this, such as `15m`. Default: `10m`.'),
});

export function judgingOf(keys: KeysOf<typeof rolloutKeys>): Pick<RolloutPolicy, 'onFailure' | 'timeoutMs'> {
  return { onFailure: keys.on_failure, timeoutMs: keys.rollout_timeout && keys.rollout_timeout * 1000 };
}

export function adviseOnRollout({ rollout_timeout: timeout }: KeysOf<typeof rolloutKeys>, { scope }: Draft): void {
  const written = scope.node('rollout_timeout');
  if (timeout === undefined || timeout > 60 || written?.kind !== 'scalar' || typeof written.value !== 'number') return;
  const fix = `Write ${timeout}m for minutes, or ${timeout}s if you mean that.`;
  scope.warn(['rollout_timeout'], 'a number alone is seconds, and a slower rollout would fail', fix);
}
