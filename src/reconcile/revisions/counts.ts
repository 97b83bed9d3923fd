import type { RolloutCounts } from '../../results.js';
import { isBlocked } from './checks.js';
import { type History, headOf } from './history.js';
import { needsApproval } from './judge-trial.js';

/** A rollout that was rolled back counts as failed until the tree has moved on. */
export function countRollouts(histories: readonly History[]): RolloutCounts {
  const hasFailed = ({ rollouts, pins }: History): boolean =>
    Object.values(rollouts).some(({ failure }) => failure !== undefined) ||
    Object.values(pins).some(({ isByHand }) => !isByHand);
  const rollouts = histories.flatMap((history) => Object.values(history.rollouts)).filter(({ failure }) => !failure);
  return {
    open: histories.filter((history) => headOf(history)?.outcome === 'rolling-out').length,
    failed: histories.filter(hasFailed).length,
    canaries: rollouts.filter(({ canary }) => canary).length,
    awaitingApproval: rollouts.filter(needsApproval).length,
    checksBlocked: rollouts.filter(isBlocked).length,
  };
}
