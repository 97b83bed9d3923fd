// When one part of a status fails, the rest is still shown.

import { UserError } from '../../errors.js';
import { describeSpan } from '../../values.js';

export const PART_TIMEOUT_MS = { pods: 15_000, others: 10_000 };

export class TimedOut extends UserError {}

/** Stops waiting. The request itself ends by its own timeout, or with the client. */
export function within<T>(ms: number, what: string, reading: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const expire = (): void => reject(new TimedOut(`Reading ${what} took over ${describeSpan(ms)}`, 'Try again.'));
    const timer = setTimeout(expire, ms);
    reading.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

export class Parts {
  /** The first for each kind of thing: a hundred pods' events are all refused for one reason. */
  private readonly failures = new Map<string, UserError>();

  get errors(): string[] {
    return Array.from(this.failures.values(), ({ message }) => message).sort();
  }

  /** `undefined` if the reading fails. */
  async attempt<T>(what: string, reading: Promise<T>): Promise<T | undefined> {
    try {
      return await reading;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      this.note(what, error);
      return undefined;
    }
  }

  /** Works like `attempt`, and it also fails if it takes too long. */
  timed<T>(what: string, reading: Promise<T>, ms = PART_TIMEOUT_MS.others): Promise<T | undefined> {
    return this.attempt(what, within(ms, what, reading));
  }

  note(what: string, error: UserError): void {
    if (!this.failures.has(what)) this.failures.set(what, error);
  }

  /** With none of these there is nothing to leave standing: the cluster is out of reach. */
  insistOnAny(...results: unknown[]): void {
    const [first] = this.failures.values();
    if (first && results.every((result) => result === undefined)) throw first;
  }
}
