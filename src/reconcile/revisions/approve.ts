import type { Approval } from '../../results.js';
import { type History, headOf, type Rollout, withHead } from './history.js';
import { withAnotherChance } from './judge.js';

export interface ApprovalRequest {
  includes(id: string): boolean;
  /** All of a canary's steps end, and not only the present one. */
  readonly all: boolean;
  readonly by: string;
  readonly now: number;
}

/** Ends the present step of each selected canary, or the watch after a rollout. The next pass goes on from there. */
export function approve(
  history: History,
  { includes, all, by, now }: ApprovalRequest,
): { history: History; approvals: Approval[] } {
  const rollouts = { ...history.rollouts };
  const approvals: Approval[] = [];
  for (const [name, rollout] of Object.entries(history.rollouts)) {
    const id = `${history.service}.${name}`;
    const approved = includes(id) ? withEnd(rollout, all) : undefined;
    if (!approved) continue;
    rollouts[name] = withAnotherChance(approved.rollout);
    approvals.push({ id, what: approved.what, by, time: new Date(now).toISOString() });
  }
  const isNews = ({ id, what }: Approval): boolean => !earlier.some((each) => each.id === id && each.what === what);
  const earlier = headOf(history)?.approvals ?? [];
  return {
    history: withHead({ ...history, rollouts }, { approvals: [...earlier, ...approvals.filter(isNews)] }),
    approvals,
  };
}

function withEnd(rollout: Rollout, all: boolean): { rollout: Rollout; what: string } | undefined {
  const { canary, watch, failure } = rollout;
  if (!canary) return watch && { rollout: { ...rollout, criteria: undefined, watch: undefined }, what: 'the checks' };
  const { steps, step } = canary;
  // Approving twice before a pass has begun the next step must not skip that one unseen.
  const passed = all ? steps.length : Math.max(canary.passed, step + 1);
  const what = all && step + 1 < passed ? `steps ${step + 1} to ${passed}` : `step ${step + 1}`;
  return {
    rollout: { ...rollout, canary: { ...canary, passed }, watch: failure === undefined ? watch : undefined },
    what,
  };
}
