import { messageOf } from '../../errors.js';
import { ConnectionError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { ReconcileOptions } from '../../options.js';
import { pause } from '../../timing.js';
import { EventRecorder } from '../apply/events.js';
import { writesWorkload } from '../plan/limits.js';
import { isChange, type Step } from '../plan/step.js';
import { type Applied, applyOnce, type PassObserver } from '../run.js';
import { type RolloutProgress, RolloutWatcher } from './watcher.js';

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 1000;
/** How often the fleet is read again while only others' rollouts hold the budget. */
const RETRY_MS = 3000;

export interface WaitObserver extends PassObserver {
  onRollouts?(rollouts: readonly RolloutProgress[]): void;
}

/** A pass, then its rollouts, and more passes while deferred work can go on. */
export class Wait {
  private readonly outcomes = new Map<string, Step>();
  private readonly events: EventRecorder;
  private readonly watcher: RolloutWatcher;
  private writesLeft: number;

  constructor(
    private readonly client: KubeClient,
    private readonly options: ReconcileOptions,
    private readonly observer: WaitObserver,
    /** Aborted when the time is up. `options.signal` is aborted then too, or sooner. */
    private readonly deadline: AbortSignal,
  ) {
    this.events = new EventRecorder(client, observer.onWarning);
    this.watcher = new RolloutWatcher(client, this.events, options.rollback === true);
    this.writesLeft = options.rateLimit || Infinity;
  }

  async run(): Promise<Applied> {
    const { signal } = this.options;
    let last = await this.pass();
    let passedAt = performance.now();
    for (
      let delay = FIRST_PAUSE_MS;
      !last.stopped && !signal?.aborted;
      delay = Math.min(delay * 1.5, LONGEST_PAUSE_MS)
    ) {
      try {
        const ended = await this.look();
        if (!this.hasWorkLeft(last) && this.watcher.ids.length === 0) break;
        if (this.hasWorkLeft(last) && (ended > 0 || performance.now() - passedAt > RETRY_MS)) {
          last = await this.pass();
          [passedAt, delay] = [performance.now(), FIRST_PAUSE_MS];
        }
      } catch (error) {
        // The API server may restart during a long wait.
        if (!(error instanceof ConnectionError) && error !== signal?.reason) throw error;
      }
      await pause(delay, signal);
    }

    if (this.deadline.aborted) await this.look(`${messageOf(this.deadline.reason)}.`);
    await this.events.flush();
    const unfinished = this.watcher.ids.length > 0 || this.hasWorkLeft(last);
    const stopped = last.stopped ?? (signal?.aborted && unfinished ? messageOf(signal.reason) : undefined);
    return { ...last, steps: [...this.outcomes.values()], stopped };
  }

  private async look(timedOut?: string): Promise<number> {
    const { ended, rolling } = await this.watcher.look(timedOut);
    this.observer.onRollouts?.(rolling);
    for (const step of ended) {
      this.outcomes.set(step.id, step);
      this.observer.onStep?.(step);
    }
    return ended.length;
  }

  private async pass(): Promise<Applied> {
    const rateLimit = Number.isFinite(this.writesLeft) ? this.writesLeft : undefined;
    const applied = await applyOnce(this.client, { ...this.options, rateLimit }, this.observer);
    const { snapshot, controls } = applied.pass.input;
    for (const step of applied.steps) {
      const known = this.outcomes.get(step.id);
      const wrote = isChange(step) && writesWorkload(step);
      if (wrote) this.writesLeft--;
      // What this run did, and how that ended, counts for more than a later pass finding nothing to do.
      if (known && known.action !== 'deferred' && !(wrote && step.desired)) continue;
      this.outcomes.set(step.id, step);

      const { desired, action } = step;
      const live = desired && snapshot.workload(desired.workload.kind, desired.namespace, desired.name);
      // A named instance is always looked at: only its pods can tell that the old ones are gone.
      const named = Boolean(this.options.selectors?.length);
      const wasRolling =
        ['unchanged', 'related', 'drift'].includes(action) && (named || live?.isRollingOut(controls.now));
      if (desired && (wrote || wasRolling)) this.watcher.add({ step, desired, earlier: wrote ? live : undefined });
    }
    return applied;
  }

  /** Deferred work that waiting can set free. Slots held by failed rollouts never come free. */
  private hasWorkLeft({ steps, pass }: Applied): boolean {
    const hasFailed = (id: string): boolean => /^(failed|blocked)$/.test(this.outcomes.get(id)?.action ?? '');
    const { limit = Infinity, holders = [] } = pass.plan.budget ?? {};
    const slotsCanFree = holders.filter(hasFailed).length < limit;
    const canGoOn = (step: Step): boolean => {
      if (hasFailed(step.id)) return false;
      // The rest of a move: its predecessor is still to be deleted.
      if (isChange(step)) return step.action === 'create' && step.reason !== undefined && this.options.prune !== false;
      if (step.action !== 'deferred' || step.deferredBy === 'rate-limit') return false;
      return step.deferredBy === 'budget' ? slotsCanFree : this.options.prune !== false;
    };
    return this.writesLeft > 0 && steps.some(canGoOn);
  }
}
