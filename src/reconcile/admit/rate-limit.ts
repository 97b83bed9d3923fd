import { goesBack, isChange, withhold, writesWorkload } from '../plan/step.js';
import type { Guard } from './attempts.js';
import { stateOf } from './attempts.js';

/** Lets the first workload writes through, up to the limit. As in PaaSTA, 0 means no limit. */
export const limitRate: Guard = (steps, context) => {
  const limit = context.options.rateLimit;
  if (!limit) return steps;
  const counted = steps.filter(
    (step) => isChange(step) && writesWorkload(step) && !goesBack(step) && stateOf(step, context) !== 'refused',
  );
  const waiting = counted.filter((step) => stateOf(step, context) === undefined);
  const deferred = new Set(waiting.slice(Math.max(limit - (counted.length - waiting.length), 0)));
  return steps.map((step) =>
    deferred.has(step) ? withhold(step, 'rate-limit', `Over the rate limit of ${limit}.`) : step,
  );
};
