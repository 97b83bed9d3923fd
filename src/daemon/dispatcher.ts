import { serviceOf } from '../config/selector.js';
import { limitBounces } from '../reconcile/plan/limits.js';
import type { PlanInput } from '../reconcile/plan/plan.js';
import { type Change, inOrder, isChange, type Plan, type Step } from '../reconcile/plan/step.js';
import { Backoff } from './backoff.js';

export interface DispatcherHooks {
  readonly concurrency: number;
  /** Whether a change to this service may start now. */
  mayStart(service: string): boolean;
  /** Never rejects. `onWait` gives up the slot. */
  carryOut(change: Change, input: PlanInput, onWait: () => void): Promise<void>;
}

/** Decides what is written next. The queue is made anew from each plan, so new code overtakes whatever is waiting. */
export class Dispatcher {
  /** When an instance that is backing off may be tried. */
  wakeAt = Infinity;
  private readonly backoff = new Backoff();
  private readonly inFlight = new Map<string, { readonly change: Change; readonly done: Promise<void> }>();
  private queue: { readonly change: Change; readonly input: PlanInput }[] = [];
  private busy = 0;

  constructor(private readonly hooks: DispatcherHooks) {}

  get depth(): number {
    return this.queue.length + this.inFlight.size;
  }

  /** Gives the steps that aren't backing off or under way, after the bounce budget. */
  offer(steps: readonly Step[], input: PlanInput): Pick<Plan, 'steps' | 'budget'> {
    const now = performance.now();
    const changes = steps.filter(isChange);
    this.backoff.keepOnly(new Set([...changes.map(({ id }) => id), ...this.inFlight.keys()]));
    this.wakeAt = Infinity;
    // An instance may have been renamed, so a service deletes nothing while the rest of it has work to do.
    const unsettled = new Set(changes.filter(({ action }) => action !== 'delete').map(({ id }) => serviceOf(id)));
    const due = changes.filter((change) => {
      const notBefore = this.backoff.notBefore(change, now);
      if (notBefore > now) this.wakeAt = Math.min(this.wakeAt, notBefore);
      return (
        notBefore <= now &&
        !this.inFlight.has(change.id) &&
        !(change.action === 'delete' && unsettled.has(serviceOf(change.id)))
      );
    });
    const starting = [...this.inFlight.values()]
      .filter(({ change }) => change.restarts > 0)
      .map(({ change }) => change.id);
    const admitted = due.length > 0 ? limitBounces(inOrder(due), { ...input, starting }) : { steps: [] };
    this.queue = admitted.steps.filter(isChange).map((change) => ({ change, input }));
    this.pump();
    return admitted;
  }

  clear(): void {
    this.queue = [];
  }

  async drain(): Promise<void> {
    this.clear();
    await Promise.all(Array.from(this.inFlight.values(), ({ done }) => done));
  }

  private pump(): void {
    while (this.busy < this.hooks.concurrency) {
      const index = this.queue.findIndex(
        ({ change }) => !this.inFlight.has(change.id) && this.hooks.mayStart(serviceOf(change.id)),
      );
      const [next] = index < 0 ? [] : this.queue.splice(index, 1);
      if (!next) return;
      this.start(next.change, next.input);
    }
  }

  private start(change: Change, input: PlanInput): void {
    let holdsSlot = true;
    const release = (): void => {
      if (holdsSlot) this.busy--;
      holdsSlot = false;
      this.pump();
    };
    this.busy++;
    const done = this.hooks.carryOut(change, input, release).then(() => {
      this.backoff.tried(change, performance.now());
      this.inFlight.delete(change.id);
      release();
    });
    this.inFlight.set(change.id, { change, done });
  }
}
