import type { Admission } from '../reconcile/admit/admit.js';
import { admit } from '../reconcile/admit/admit.js';
import type { Attempt, Attempts } from '../reconcile/admit/attempts.js';
import type { Outcome } from '../reconcile/apply/outcome.js';
import { ChangeQueue } from '../reconcile/apply/queue.js';
import type { Pass } from '../reconcile/pass.js';
import type { Change, Step } from '../reconcile/plan/step.js';
import { changeIn, isChange, marksBlockedDelete, stepKey } from '../reconcile/plan/step.js';
import { Backoff, GRACE_MS } from './backoff.js';
import { RecentDeletes, removesInstance } from './recent-deletes.js';

export interface DispatcherHooks {
  readonly concurrency: number | undefined;
  mayStart(change: Change): boolean;
  /** This never rejects. It gives `undefined` if the change turned out to be out of date. */
  apply(
    change: Change,
    plannedFrom: Pick<Pass, 'sources' | 'input'>,
    release: () => void,
  ): Promise<Outcome | undefined>;
  onEnd(): void;
}

/** This hands the admitted changes of the latest plan to the queue, except those that are backing off. */
export class Dispatcher {
  /** This says when a change that is waiting for the clock may start. */
  wakeAt = Infinity;
  private readonly backoff = new Backoff();
  private readonly queue: ChangeQueue;
  private graceEnds = new Map<string, number>();
  private readonly recentDeletes = new RecentDeletes();
  private plannedFrom: Pick<Pass, 'sources' | 'input'> | undefined;

  constructor(hooks: DispatcherHooks) {
    this.queue = new ChangeQueue({
      ...hooks,
      apply: async (change, release) => {
        const outcome = this.plannedFrom && (await hooks.apply(change, this.plannedFrom, release));
        this.backoff.tried(change, outcome?.type === 'failed', performance.now());
        if (outcome?.type === 'applied') this.recentDeletes.applied(change, performance.now());
      },
    });
  }

  get depth(): number {
    return this.queue.depth;
  }

  offer({ planned, sources, input }: Omit<Pass, 'admission'>): Admission {
    const now = performance.now();
    this.wakeAt = Infinity;
    const recent = [...this.recentDeletes.asOf(planned, input, now), ...this.queue.inFlight.filter(removesInstance)];
    const admission = admit(planned, input, this.attemptsOf(planned, now), recent);
    this.backoff.keepOnly(
      new Set([...admission.steps.filter((step) => changeIn(step)), ...this.queue.inFlight].map(stepKey)),
    );

    // The grace of a delete runs only while the guards let it through.
    const deletes = admission.steps
      .filter(isChange)
      .filter(
        (change) =>
          change.action === 'delete' || change.orphan || change.unexposes?.length || marksBlockedDelete(change),
      )
      .map(stepKey);
    this.graceEnds = new Map(deletes.map((key) => [key, this.graceEnds.get(key) ?? now + GRACE_MS]));
    this.plannedFrom = { sources, input };
    this.queue.offer(admission.startable.filter((change) => this.hasPassed(this.graceEnds.get(stepKey(change)), now)));
    return admission;
  }

  clear(): void {
    this.queue.offer([]);
    this.graceEnds.clear();
  }

  drain(): Promise<void> {
    return this.queue.drain();
  }

  private attemptsOf(planned: readonly Step[], now: number): Attempts {
    const attempts = new Map<string, Attempt>();
    for (const { change, notBefore, hasFailed } of this.backoff.current(planned)) {
      // A change that keeps failing must not keep its place in the bounce budget while it backs off.
      if (!this.hasPassed(notBefore, now))
        attempts.set(stepKey(change), { change, state: hasFailed ? 'refused' : 'postponed' });
    }
    for (const change of this.queue.inFlight) attempts.set(stepKey(change), { change, state: 'running' });
    return attempts;
  }

  /** This also sets the alarm for a time that is still to come. */
  private hasPassed(time: number | undefined, now: number): boolean {
    if (time === undefined || time <= now) return true;
    this.wakeAt = Math.min(this.wakeAt, time);
    return false;
  }
}
