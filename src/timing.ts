import { setTimeout as sleep } from 'node:timers/promises';

/** Setting a longer timer would fire it at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface BackoffPolicy {
  readonly firstMs: number;
  readonly longestMs: number;
}

/** The delay doubles with each earlier try, up to a limit. A random quarter keeps clients from trying in step. */
export function backoffMs({ firstMs, longestMs }: BackoffPolicy, earlierTries: number): number {
  return Math.min(firstMs * 2 ** earlierTries, longestMs) * (1 - Math.random() / 4);
}

/** Sleeps, and wakes early without an error if `signal` is aborted. */
export function sleepUnlessAborted(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return sleep(ms, undefined, { signal }).catch(() => {});
}

/** Stops waiting when the signal is aborted. It is meant for reads, which can be dropped at any point. */
export function untilAborted<T>(reading: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort, { once: true });
    reading.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}

/** Time as the engine sees it. Tests give it another. */
export interface Clock {
  /** Milliseconds since 1970. */
  now(): number;
  /** Milliseconds since some start. It never goes back, so delays are measured by this. */
  elapsed(): number;
  /** Wakes early, without an error, if `signal` is aborted. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export const SYSTEM_CLOCK: Clock = {
  now: () => Date.now(),
  elapsed: () => performance.now(),
  sleep: sleepUnlessAborted,
};
