import { messageOf } from '../../errors.js';
import { hasPrimary } from '../../format/bundle.js';
import { ConnectionError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import { RESOURCES } from '../../kube/resources.js';
import { backoffMs, sleepUnlessAborted } from '../../timing.js';
import { EventRecorder } from '../apply/events.js';
import type { Outcome } from '../apply/outcome.js';
import type { Cause } from '../plan/step.js';
import { stepKey, writesWorkload } from '../plan/step.js';
import { DeployLog } from '../report/deploy-log.js';
import { actionOf } from '../report/report.js';
import type { RunOptions } from '../run.js';
import { type AppliedPass, applyOnce, type PassObserver } from '../run.js';
import { type RolloutProgress, RolloutWatcher } from './watcher.js';

const POLLING = { firstMs: 100, longestMs: 1000 };
/** This says how often the fleet is read again while only others' rollouts hold the budget. */
const RETRY_MS = 3000;

const ENDS_BY_ITSELF: readonly Cause[] = ['terminating', 'not-admitted', 'stale-tree', 'before-deploy'];

export interface WaitObserver extends PassObserver {
  onRollouts?(rollouts: readonly RolloutProgress[]): void;
}

/** This runs a pass, waits for its rollouts, and runs more passes while deferred work can go on. */
export class WaitLoop {
  private readonly outcomes = new Map<string, Outcome>();
  private readonly events: EventRecorder;
  private readonly watcher: RolloutWatcher;
  private writesLeft: number;
  private deployLog: DeployLog | undefined;

  constructor(
    private readonly client: KubeClient,
    private readonly options: RunOptions,
    private readonly observer: WaitObserver,
    /** This signal is aborted when the time is up. `options.signal` is aborted then too, or sooner. */
    private readonly deadline: AbortSignal,
  ) {
    this.events = new EventRecorder(client, observer.onWarning);
    this.watcher = new RolloutWatcher(client, this.events, options.rollback === true);
    this.writesLeft = options.rateLimit || Infinity;
  }

  async run(): Promise<AppliedPass> {
    const { signal } = this.options;
    let last = await this.pass();
    let passedAt = performance.now();
    for (let looks = 0; !last.stopped && !signal?.aborted; looks++) {
      try {
        const ended = await this.look();
        if (!this.hasWorkLeft(last) && this.watcher.ids.length === 0) break;
        if (this.hasWorkLeft(last) && (ended > 0 || performance.now() - passedAt > RETRY_MS)) {
          last = await this.pass();
          [passedAt, looks] = [performance.now(), 0];
        }
      } catch (error) {
        // The API server may restart during a long wait.
        if (!(error instanceof ConnectionError) && error !== signal?.reason) throw error;
      }
      await sleepUnlessAborted(backoffMs(POLLING, looks), signal);
    }

    if (this.deadline.aborted) await this.look(`${messageOf(this.deadline.reason)}.`);
    const unfinished = this.watcher.ids.length > 0 || this.hasWorkLeft(last);
    const stopped = last.stopped ?? (signal?.aborted && unfinished ? messageOf(signal.reason) : undefined);
    const outcomes = [...this.outcomes.values()];
    const held = this.options.selectors?.length ? outcomes.find((outcome) => actionOf(outcome) === 'held') : undefined;
    const whyHeld =
      held && `${held.step.id} is held, so it was not deployed. "aldente release ${held.step.id}" ends the hold`;
    return { ...last, outcomes, stopped: stopped ?? whyHeld };
  }

  private async look(timedOut?: string): Promise<number> {
    const { ended, rolling } = await this.watcher.look(timedOut);
    await this.events.flush();
    this.observer.onRollouts?.(rolling);
    for (const outcome of ended) {
      this.outcomes.set(stepKey(outcome.step), outcome);
      this.deployLog?.onOutcome(outcome);
      this.observer.onOutcome?.(outcome);
    }
    return ended.length;
  }

  private async pass(): Promise<AppliedPass> {
    const rateLimit = Number.isFinite(this.writesLeft) ? this.writesLeft : undefined;
    const applied = await applyOnce(this.client, { ...this.options, rateLimit }, this.observer);
    this.deployLog = new DeployLog(applied.pass.sources.run, this.observer.onWarning);
    const { snapshot, controls } = applied.pass.input;
    this.quietEarlierParts();
    for (const outcome of applied.outcomes) {
      const { step } = outcome;
      const known = this.outcomes.get(stepKey(step));
      const wrote = outcome.type === 'applied' && writesWorkload(outcome.step);
      if (wrote) this.writesLeft--;
      // What this run did, and how that ended, counts for more than a later pass finding nothing to do.
      if (known && actionOf(known) !== 'deferred' && !(wrote && step.bundle)) continue;
      this.outcomes.set(stepKey(step), outcome);

      const { bundle, target } = step;
      if (
        step.subject !== 'instance' ||
        !hasPrimary(bundle) ||
        !target ||
        step.isPartial ||
        target.type === RESOURCES.CronJob
      )
        continue;
      const live = snapshot.workload(target);
      // A named instance is always looked at: only its pods can tell that the old ones are gone.
      const named = Boolean(this.options.selectors?.length);
      const wasRolling =
        ['unchanged', 'related', 'drift'].includes(actionOf(outcome)) && (named || live?.isRollingOut(controls.now));
      if (wrote || wasRolling) this.watcher.add({ outcome, bundle, before: wrote ? snapshot : undefined });
    }
    return applied;
  }

  /** What an earlier pass did for a withheld instance is still among its writes, but no longer describes its state. */
  private quietEarlierParts(): void {
    for (const [key, outcome] of this.outcomes) {
      if (outcome.type === 'applied' && outcome.step.isPartial && outcome.step.reason)
        this.outcomes.set(key, { ...outcome, step: { ...outcome.step, reason: undefined, edits: [] } });
    }
  }

  /** This is deferred work that waiting can set free. Slots held by failed rollouts never come free. */
  private hasWorkLeft({ outcomes, budget }: AppliedPass): boolean {
    const hasFailed = (id: string): boolean => {
      const known = this.outcomes.get(stepKey({ subject: 'instance', id }));
      return known !== undefined && ['failed', 'blocked'].includes(actionOf(known));
    };
    // A successor that is skipped, held or over the rate limit won't get ready however long we wait.
    const isOnItsWay = (id: string): boolean =>
      !hasFailed(id) &&
      outcomes.some(
        ({ step }) =>
          step.id === id &&
          step.type !== 'invalid' &&
          (step.type !== 'withheld' || step.cause === 'successor' || step.cause === 'before-deploy'),
      );
    const { limit = Infinity, holders = [] } = budget ?? {};
    const prunes = this.options.prune !== false;
    const canGoOn = ({ type, step }: Outcome): boolean => {
      if (step.subject !== 'instance' || hasFailed(step.id)) return false;
      // The predecessor of an instance that has moved is still to be deleted.
      if (type === 'applied') return step.move !== undefined && prunes;
      if (step.type !== 'withheld') return false;
      if (step.cause === 'budget') return holders.filter(hasFailed).length < limit;
      if (step.cause === 'successor') return prunes && (step.awaited ?? []).every(isOnItsWay);
      return ENDS_BY_ITSELF.includes(step.cause);
    };
    return this.writesLeft > 0 && outcomes.some(canGoOn);
  }
}
