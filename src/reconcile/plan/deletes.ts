import { isSound, type Service } from '../../config/service.js';
import type { PlanOptions } from '../../options.js';
import { count, groupBy } from '../../values.js';
import type { Application } from '../../wrappers/application.js';
import { combine, type Update } from '../../wrappers/update.js';
import { type Change, instead, isChange, type Step } from './step.js';

const DEFAULT_KILL_THRESHOLD = 0.5;

/** What is known of a service's config. */
export type Evidence = Pick<Service, 'problems' | 'isFile'> & {
  readonly strayKeys?: ReadonlySet<string>;
  readonly instances: readonly { readonly id: string; readonly status: string }[];
};

export interface Pruning<App extends Application> {
  /** Every live object that this run has proof of owning. */
  readonly owned: readonly App[];
  readonly services: ReadonlyMap<string, Evidence>;
  deepDelete(app: App): Update;
  /** A last say: gives another step to keep the instance. */
  review?(deletion: Change, copies: readonly App[]): Step;
}

/** Deletes what is no longer configured, unless a mistake could explain its absence. */
export function planDeletes<App extends Application>(pruning: Pruning<App>): Step[] {
  const { services, review } = pruning;
  const live = groupBy(
    pruning.owned.filter(({ isTerminating }) => !isTerminating),
    ({ id }) => id,
  );
  const configured = new Set([...services.values()].flatMap(({ instances }) => instances.map(({ id }) => id)));
  return [...live].flatMap(([id, copies]): Step[] => {
    const [first] = copies;
    if (!first || configured.has(id)) return [];
    const doubt = whyInDoubt(first, services.get(first.service));
    if (doubt) return [{ id, target: first.ref, ...doubt }];
    const deletion: Change = {
      id,
      target: first.ref,
      action: 'delete',
      ...combine(...copies.map((copy) => pruning.deepDelete(copy))),
      prerequisites: [],
      restarts: 0,
    };
    return [review ? review(deletion, copies) : deletion];
  });
}

/** Blocks every deletion if there are too many. */
export function withinKillThreshold(steps: readonly Step[], live: number, options: PlanOptions): readonly Step[] {
  const doomed = steps.filter(isChange).length;
  const threshold = options.killThreshold ?? DEFAULT_KILL_THRESHOLD;
  if (options.force || doomed <= threshold * live) return steps;
  const share = `${doomed} of ${count(live, 'live instance')} would be deleted, over the kill threshold of ${threshold}`;
  const reason = `${share}. Check the tree, and give --force if this is meant.`;
  return steps.map((step) => (isChange(step) ? instead(step, 'blocked', reason) : step));
}

function whyInDoubt(
  app: Application,
  service: Evidence | undefined,
): { action: 'skipped' | 'blocked'; reason: string } | undefined {
  if (service && !isSound(service)) {
    return { action: 'skipped', reason: `Left running: the config of ${app.service} has errors.` };
  }
  if (service?.isFile)
    return { action: 'blocked', reason: `${app.service} is a file in the tree. Make it a folder again, or remove it.` };
  if (!service?.strayKeys?.has(app.instance)) return undefined;
  const reason = `${app.instance} is no longer an instance, but a key of another one. Mend its indentation, or remove it.`;
  return { action: 'blocked', reason };
}
