import { backoffMs } from '../../timing.js';
import { combine } from '../../wrappers/update.js';
import type { Change, Step } from '../plan/step.js';
import { changeIn, marksBlockedDelete, partAhead, stepKey } from '../plan/step.js';

/** Editors, generators and `git checkout` take a file away for a moment. The daemon believes it only after this long. */
export const GRACE_MS = 2000;

const BACKOFF = { firstMs: 1000, longestMs: 5 * 60_000 };

interface Tries {
  readonly change: Change;
  readonly count: number;
  readonly notBefore: number;
  readonly hasFailed: boolean;
}

/** A different desired config resets the backoff. */
export function backoffKey({ action, bundle, secret, writes, parts, progress, target }: Change): string {
  // A record's write has the time in it, so it goes by the version that it replaces.
  if (progress)
    return JSON.stringify([target?.name, writes.map((write) => (write.verb === 'patch' ? write.operations[1] : ''))]);
  // Guards may put some parts off, so those that wait count too.
  const isPiecemeal = parts.some(({ ref }) => ref !== undefined) && (!bundle?.primary || action === 'delete');
  const details =
    isPiecemeal || (bundle && (action === 'scale' || action === 'related' || bundle.trial?.stage === 'canary'))
      ? combine(...parts).writes
      : [];
  return `${action === 'delete' && !isPiecemeal} ${bundle?.configSha} ${secret?.signature} ${JSON.stringify(details)}`;
}

/**
 * When each change may be tried again. A change that is still wanted after it was made waits like one that failed, so a
 * webhook that undoes it causes no busy loop.
 */
export class Backoff {
  private readonly tries = new Map<string, Tries>();

  /** Forgets the steps that need nothing any more. */
  keepOnly(keys: ReadonlySet<string>): void {
    for (const key of this.tries.keys()) if (!keys.has(key)) this.tries.delete(key);
  }

  /** The tries of the changes that are still wanted as they were. */
  current(planned: readonly Step[]): Tries[] {
    if (this.tries.size === 0) return [];
    const changes = planned
      .flatMap((step) => changeIn(step) ?? [])
      .flatMap((change) => [change, partAhead(change) ?? []].flat());
    const marks = [...this.tries.values()].filter(({ change }) => marksBlockedDelete(change));
    return [...marks, ...changes.flatMap((change) => this.triesOf(change) ?? [])];
  }

  private triesOf(change: Change): Tries | undefined {
    const known = this.tries.get(stepKey(change));
    return known && backoffKey(known.change) === backoffKey(change) ? known : undefined;
  }

  tried(change: Change, hasFailed: boolean, now: number): void {
    const count = this.triesOf(change)?.count ?? 0;
    const notBefore = now + backoffMs(BACKOFF, count);
    this.tries.set(stepKey(change), { change, count: count + 1, notBefore, hasFailed });
  }
}
