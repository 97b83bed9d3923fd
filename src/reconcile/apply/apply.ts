import PQueue from 'p-queue';
import { serviceOf } from '../../config/selector.js';
import { groupBy } from '../../values.js';
import { heirOf, writesWorkload } from '../plan/limits.js';
import { type Change, instead, isChange, type Plan, rankOf, type Step } from '../plan/step.js';
import type { Applier } from './applier.js';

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
  const failedServices = new Set<string>();
  const refused: Change[] = [];

  const carryOut = async (change: Change, onWait: () => void): Promise<Step> => {
    const service = serviceOf(change.id);
    // It may have been renamed, and its successor refused.
    const spared = change.action === 'delete' && failedServices.has(service);
    const outcome = spared
      ? instead(change, 'skipped', `Left running: another instance of ${service} failed.`)
      : await applier.apply(change, onWait);
    if (outcome.action === 'failed' && change.action !== 'delete') failedServices.add(service);
    if (!isChange(outcome) && outcome.refused && writesWorkload(change)) refused.push(change);
    options.onStep?.(outcome);
    return outcome;
  };

  /** A change that only waits for pods to go gives up its slot, and holds up no later rank. */
  const runAll = (steps: readonly Step[]): Promise<unknown> =>
    queue.addAll(
      steps.map(
        (step) => () =>
          new Promise<void>((release, fail) => {
            const change = isChange(step) ? step : step.wanted;
            const outcome = change ? carryOut(change, release) : Promise.resolve(step);
            outcomes.set(step, outcome);
            outcome.then(() => release(), fail);
          }),
      ),
    );

  const upkeep = upkeepSteps(plan);
  for (const rank of [...groupBy(plan.steps.filter(isChange), rankOf).values(), upkeep]) await runAll(rank);

  // A refused write hands on its place under the limits, or it would starve the rest for ever.
  for (let change = refused.shift(); change && !applier.stopped; change = refused.shift()) {
    const heir = heirOf(
      change,
      plan.steps.filter((step) => !outcomes.has(step)),
    );
    if (heir) await runAll([heir]);
  }
  const ended = await Promise.all([...plan.steps, ...upkeep].map((step) => outcomes.get(step) ?? step));
  return ended.filter((step, index) => index < plan.steps.length || step.action === 'failed');
}

/** They are nobody's in particular, and show only if they fail. */
export function upkeepSteps({ upkeep }: Pick<Plan, 'upkeep'>): Change[] {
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
