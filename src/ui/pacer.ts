import { setImmediate, setTimeout as sleep } from 'node:timers/promises';

/** A burst this long is never held back. */
const BURST_MS = 150;
const LONGEST_REST_MS = 2000;

/** Keeps some work to half of the thread's time, and lets others go between its pieces. The daemon deploys on that thread. */
export class Pacer {
  /** When the work that has been done will have been made up for. */
  private evenAt = 0;

  async run<T>(work: () => T | Promise<T>): Promise<T> {
    const owed = this.evenAt - performance.now() - BURST_MS;
    await (owed > 0 ? sleep(Math.min(owed, LONGEST_REST_MS)) : setImmediate());
    const began = performance.now();
    try {
      return await work();
    } finally {
      this.evenAt = Math.max(this.evenAt, began) + 2 * Math.min(performance.now() - began, LONGEST_REST_MS);
    }
  }
}
