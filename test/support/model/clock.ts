import { setTimeout as sleep } from 'node:timers/promises';

/** Longer than `rollout_timeout`. */
const LATER_MS = 11 * 60_000;
const HASTE = 8;

/** A run's clock, on which delays are short. The date is the real one, until the sequence skips ahead. */
export class HastyClock {
  private aheadMs = 0;
  private speed = HASTE;
  private elapsedMs = 0;
  private readAt = performance.now();

  now(): number {
    return Date.now() + this.aheadMs;
  }

  elapsed(): number {
    const real = performance.now();
    this.elapsedMs += (real - this.readAt) * this.speed;
    this.readAt = real;
    return this.elapsedMs;
  }

  sleep(ms: number, signal?: AbortSignal): Promise<void> {
    return sleep(ms / HASTE, undefined, { signal }).catch(() => {});
  }

  /** Every rollout that has begun is then out of time. */
  skipAhead(): this {
    this.aheadMs += LATER_MS;
    return this;
  }

  /** No delay runs out during `action`, however busy the machine is. */
  async standingStill(action: () => Promise<void>): Promise<void> {
    this.elapsed();
    this.speed = 0;
    await action();
    this.elapsed();
    this.speed = HASTE;
  }
}
