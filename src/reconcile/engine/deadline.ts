import { UserError } from '../../errors.js';
import type { Clock } from '../../timing.js';
import { LONGEST_TIMER_MS } from '../../timing.js';
import { describeSpan } from '../../values.js';
import { DEFAULT_ROLLOUT_TIMEOUT_MS } from '../revisions/history.js';

/** Time to notice that a rollout's own limit has passed. */
const MARGIN_MS = 3000;

/** The time limit of a wait. One that nobody has given grows to let each rollout have its own. */
export class Deadline {
  private readonly controller = new AbortController();
  private timer: NodeJS.Timeout | undefined;
  private readonly start: number;
  private end = 0;

  constructor(
    private readonly givenMs: number | undefined,
    private readonly clock: Clock,
  ) {
    this.start = clock.now();
    this.set(this.start + ((givenMs ?? DEFAULT_ROLLOUT_TIMEOUT_MS) || Infinity));
  }

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  get endsAt(): number {
    return this.end;
  }

  allowFor(dueAt: number): void {
    if (this.givenMs === undefined && dueAt + MARGIN_MS > this.end) this.set(dueAt + MARGIN_MS);
  }

  clear(): void {
    clearTimeout(this.timer);
  }

  private set(end: number): void {
    this.clear();
    this.end = end;
    const expire = (): void =>
      this.controller.abort(new UserError(`Timed out after ${describeSpan(end - this.start)}`));
    this.timer = setTimeout(expire, Math.min(end - this.clock.now(), LONGEST_TIMER_MS));
  }
}
