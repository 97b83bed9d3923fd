import type { BudgetReport } from '../../results.js';
import { describeSpan } from '../../values.js';
import type { Controls } from '../read/controls.js';
import type { PlanContext } from './context.js';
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

export function respectHold(step: Step, controls: Controls): Step {
  const hold = controls.hold(step.id);
  if (!hold) return step;
  const left = describeSpan(Date.parse(hold.until) - controls.now);
  const reason = `Held by ${hold.by} for another ${left}, until ${hold.until}: ${hold.reason}`;
  return isChange(step) ? instead(step, 'held', reason) : { ...step, action: 'held', reason };
}

/** A restart that config, and not new code, is the cause of. One shared default can cause it everywhere. */
function isBounce({ action, restarts }: Change): boolean {
  return restarts > 0 && action !== 'new-code';
}

const HOLDERS_NAMED = 10;

/** Lets a config bounce start only while the fleet has fewer rollouts than the budget. Steps come in order. */
export function limitBounces(
  steps: readonly Step[],
  context: PlanContext,
): { steps: readonly Step[]; budget?: BudgetReport } {
  const { run, snapshot, controls, options, starting = [] } = context;
  if (options.maxBouncing === undefined) return { steps };
  const fleet = snapshot
    .managedWorkloads()
    .filter((workload) => workload.isDeletableBy(run) && !workload.isTerminating);
  const limit = slotsFor(options.maxBouncing, new Set(fleet.map(({ id }) => id)).size);
  // One that was rolled back keeps its slot, or a bad change would work through the whole fleet.
  const rolling = fleet
    .filter((workload) => workload.isRollingOut(controls.now) || workload.rejectedSha)
    .map(({ id }) => id);
  const holders = new Set([...rolling, ...starting].filter((id) => !controls.hold(id)));
  for (const step of steps) if (step.action === 'new-code' && isChange(step) && step.restarts > 0) holders.add(step.id);

  const waiting = new Set<Step>();
  for (const step of steps.filter(isChange)) {
    if (isBounce(step) && !holders.has(step.id) && holders.size >= limit) waiting.add(step);
    else if (isBounce(step) || step.action === 'create') holders.add(step.id);
  }
  const names = [...holders].sort();
  const more = names.length > HOLDERS_NAMED ? ` and ${names.length - HOLDERS_NAMED} more` : '';
  const taken = names.length > 0 ? ` is taken by ${names.slice(0, HOLDERS_NAMED).join(', ')}${more}` : ' allows none';
  const defer = (step: Change): Step => ({
    ...instead(step, 'deferred', `The bounce budget of ${limit}${taken}.`),
    deferredBy: 'budget',
  });
  return {
    steps: steps.map((step) => (waiting.has(step) && isChange(step) ? defer(step) : step)),
    budget: { limit, holders: names },
  };
}

/** A share of a small fleet is still one slot. */
function slotsFor(budget: number | `${number}%`, fleetSize: number): number {
  if (typeof budget === 'number') return budget;
  const share = Number.parseFloat(budget);
  return share > 0 ? Math.max(1, Math.floor((share * fleetSize) / 100)) : 0;
}

/** The deferred step that may go in place of one that the server refused. */
export function heirOf(refused: Change, steps: readonly Step[]): Step | undefined {
  const deferredBy = (limit: string): Step | undefined =>
    steps.find((step) => !isChange(step) && step.deferredBy === limit);
  return deferredBy('rate-limit') ?? (isBounce(refused) ? deferredBy('budget') : undefined);
}
