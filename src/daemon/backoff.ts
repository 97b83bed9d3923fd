import type { Change } from '../reconcile/plan/step.js';

const FIRST_MS = 1000;
const LONGEST_MS = 5 * 60_000;
/** Editors and `git checkout` take a file away for a moment. */
const DELETE_GRACE_MS = 2000;

interface Attempts {
  /** Another wish starts afresh. */
  readonly wish: string;
  readonly count: number;
  readonly notBefore: number;
}

function wishOf({ action, desired, writes }: Change): string {
  return `${action === 'delete'} ${desired?.configSha} ${JSON.stringify(action === 'scale' || action === 'related' ? writes : [])}`;
}

/**
 * When each instance may next be written to. A change that is still wanted after it was made waits like one that
 * failed, so a webhook that undoes it causes no busy loop.
 */
export class Backoff {
  private readonly attempts = new Map<string, Attempts>();

  /** Forgets the instances that need nothing any more. */
  keepOnly(ids: ReadonlySet<string>): void {
    for (const id of this.attempts.keys()) if (!ids.has(id)) this.attempts.delete(id);
  }

  notBefore(change: Change, now: number): number {
    const known = this.attempts.get(change.id);
    if (known?.wish === wishOf(change)) return known.notBefore;
    if (change.action !== 'delete') return now;
    this.attempts.set(change.id, { wish: wishOf(change), count: 0, notBefore: now + DELETE_GRACE_MS });
    return now + DELETE_GRACE_MS;
  }

  tried(change: Change, now: number): void {
    const known = this.attempts.get(change.id);
    const count = known?.wish === wishOf(change) ? known.count : 0;
    const pause = Math.min(FIRST_MS * 2 ** count, LONGEST_MS) * (1 + Math.random() / 4);
    this.attempts.set(change.id, { wish: wishOf(change), count: count + 1, notBefore: now + pause });
  }
}
