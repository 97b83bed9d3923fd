import PQueue from 'p-queue';
import { groupBy } from '../values.js';
import type { Applier } from './apply-step.js';
import { writesWorkload } from './limits.js';
import { type Change, isChange, type Plan, rankOf, type Step } from './step.js';

export const DEFAULT_CONCURRENCY = 16;

export interface ApplyOptions {
  readonly concurrency?: number | undefined;
  /** Called as each change ends, with how it ended. */
  onStep?(outcome: Step): void;
}

/** Carries out a plan, a rank at a time: no config bounce starts before the new code is out. Gives the outcomes. */
export async function applyPlan(applier: Applier, plan: Plan, options: ApplyOptions): Promise<Step[]> {
  const queue = new PQueue({ concurrency: options.concurrency ?? DEFAULT_CONCURRENCY });
  const outcomes = new Map<Step, Promise<Step>>();
  // A write that the server refuses hands its place under the rate limit on, or it would starve the rest for ever.
  const standby = plan.steps.filter((step) => !isChange(step) && step.deferredBy === 'rate-limit');

  const start = (step: Step): void => {
    const change = isChange(step) ? step : step.wanted;
    if (!change) return;
    // One that only waits for pods to go gives up its slot, and holds up no later rank.
    const slot = (): Promise<void> =>
      new Promise((release, fail) => {
        const outcome = applier.apply(change, release).then((ended) => {
          options.onStep?.(ended);
          const next = ended.action === 'failed' && writesWorkload(change) && !applier.stopped && standby.shift();
          if (next) late.push(next);
          return ended;
        });
        outcomes.set(step, outcome);
        outcome.then(() => release(), fail);
      });
    running.push(queue.add(slot));
  };

  const running: Promise<void>[] = [];
  const late: Step[] = [];
  const upkeep = upkeepSteps(plan);
  for (const rank of [...groupBy(plan.steps.filter(isChange), rankOf).values(), upkeep]) {
    rank.forEach(start);
    await Promise.all(running.splice(0));
  }
  while (late.length > 0) {
    late.splice(0).forEach(start);
    await Promise.all(running.splice(0));
  }
  const ended = await Promise.all([...plan.steps, ...upkeep].map((step) => outcomes.get(step) ?? step));
  return ended.filter((step, index) => index < plan.steps.length || step.action === 'failed');
}

/** They are nobody's in particular, and show only if they fail. */
function upkeepSteps({ upkeep }: Plan): Change[] {
  return Array.from(
    groupBy(upkeep, ({ ref }) => ref.namespace ?? ref.name),
    ([namespace, prerequisites]) => ({
      id: `namespace/${namespace}`,
      action: 'related',
      prerequisites,
      writes: [],
      edits: [],
      restarts: 0,
    }),
  );
}
