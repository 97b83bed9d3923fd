import { serviceOf } from '../../config/selector.js';
import type { Change } from '../plan/step.js';
import { rankOf, stepKey } from '../plan/step.js';

export const DEFAULT_CONCURRENCY = 16;

/** How far a free slot looks ahead, for each slot that there is. */
const CLOSE_BEHIND = 8;

export interface QueueOptions {
  readonly concurrency?: number | undefined;
  /** Whether a change may start at this moment. One that may not keeps its place. */
  mayStart?(change: Change): boolean;
  /** Makes the change. It calls `release` if only waiting is left, which frees its slot for another. */
  apply(change: Change, release: () => void): Promise<void>;
  onEnd?(): void;
}

/** Starts changes in order, a limited number at a time. A pass and the daemon both write through one of these. */
export class ChangeQueue {
  private waiting: Change[] = [];
  private readonly running = new Map<string, { readonly change: Change; readonly done: Promise<void> }>();
  private slotsInUse = 0;
  private onSlotsFree: (() => void) | undefined;

  constructor(private readonly options: QueueOptions) {}

  get depth(): number {
    return this.waiting.length + this.running.size;
  }

  get inFlight(): Change[] {
    return Array.from(this.running.values(), ({ change }) => change);
  }

  /** Replaces the changes that are waiting, so that the new code of a later plan overtakes them. */
  offer(changes: readonly Change[]): void {
    this.waiting = [...changes];
    this.pump();
  }

  /** Resolves when every change that could start has ended, or is only waiting. */
  slotsFree(): Promise<void> {
    return new Promise((resolve) => {
      this.onSlotsFree = resolve;
      this.pump();
    });
  }

  /** Resolves when any running change has ended. */
  nextEnd(): Promise<void> {
    return Promise.race(Array.from(this.running.values(), ({ done }) => done));
  }

  /** Starts nothing more, and waits for what is running. */
  async drain(): Promise<void> {
    this.waiting = [];
    await Promise.all(Array.from(this.running.values(), ({ done }) => done));
  }

  private pump(): void {
    const { concurrency = DEFAULT_CONCURRENCY } = this.options;
    while (this.slotsInUse < concurrency) {
      const index = this.nextIndex(concurrency);
      const [next] = index < 0 ? [] : this.waiting.splice(index, 1);
      if (!next) break;
      this.start(next);
    }
    if (this.slotsInUse === 0) this.onSlotsFree?.();
  }

  /**
   * The changes of one service would spend their slots waiting for the same record and the same namespace. So a change of
   * another service goes first, if one of the same rank is close behind.
   */
  private nextIndex(concurrency: number): number {
    const mayStart = (change: Change): boolean =>
      !this.running.has(stepKey(change)) && (this.options.mayStart?.(change) ?? true);
    const index = this.waiting.findIndex(mayStart);
    const first = this.waiting[index];
    if (!first) return index;
    const busy = new Set(this.inFlight.map(({ id }) => serviceOf(id)));
    const offset = this.waiting
      .slice(index, index + concurrency * CLOSE_BEHIND)
      .findIndex((change) => !busy.has(serviceOf(change.id)) && rankOf(change) === rankOf(first) && mayStart(change));
    return index + Math.max(offset, 0);
  }

  private start(change: Change): void {
    let holdsSlot = true;
    const release = (): void => {
      if (holdsSlot) this.slotsInUse--;
      holdsSlot = false;
      this.pump();
    };
    this.slotsInUse++;
    const done = this.options.apply(change, release).finally(() => {
      this.running.delete(stepKey(change));
      release();
      this.options.onEnd?.();
    });
    this.running.set(stepKey(change), { change, done });
  }
}
