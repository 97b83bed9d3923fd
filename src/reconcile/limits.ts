import { type Change, instead, isChange, type Step } from './step.js';

export function writesWorkload({ action }: Change): boolean {
  return action !== 'related';
}

/** Lets the first `limit` workload writes through. As in PaaSTA, 0 means no limit. */
export function limitRate(steps: readonly Step[], limit: number | undefined): Step[] {
  let left = limit || Infinity;
  return steps.map((step) => {
    if (!isChange(step) || !writesWorkload(step) || left-- > 0) return step;
    return { ...instead(step, 'deferred', `Over the rate limit of ${limit}.`), deferredBy: 'rate-limit' };
  });
}
