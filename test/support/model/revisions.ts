// The records of revisions as they are stored, and what must hold of every write to one.
import { expect } from 'vitest';
import type { Json } from '../api.js';
import type { Write } from './journal.js';
import type { Snapshot } from './live.js';

export const isRecord = (object: Json) =>
  object?.kind === 'ConfigMap' && object.metadata.name.startsWith('aldente-revision');
export const historyIn = (object: Json): Json => (isRecord(object) ? JSON.parse(object.data.history) : undefined);
export const historiesIn = (objects: Snapshot): Json[] => [...objects.values()].filter(isRecord).map(historyIn);
export const isActive = (object: Json) => isRecord(object) && 'aldente.dev/active' in object.metadata.labels;
export const isOpen = ({ outcome }: Json) => outcome === 'rolling-out';

/** Such as `shop 3`. */
export function openRevisions(objects: Snapshot): string[] {
  return historiesIn(objects).flatMap(({ service, revisions }) =>
    revisions.filter(isOpen).map(({ revision }) => `${service} ${revision}`),
  );
}

/** The revisions that a write has added, and those that it has given their outcome. */
export function newsIn({ before, after }: Write): { begun: Json[]; ended: Json[] } {
  const revisions = historyIn(after)?.revisions ?? [];
  const earlier = historyIn(before)?.revisions ?? [];
  const formerly = ({ revision }: Json) => earlier.find((each) => each.revision === revision);
  return {
    begun: revisions.filter((each) => !formerly(each)),
    ended: revisions.filter((each) => !isOpen(each) && (!formerly(each) || isOpen(formerly(each)))),
  };
}

export function endsEachRevisionOnce(write: Write): void {
  const [before, after] = [historyIn(write.before), historyIn(write.after)];
  if (!before && !after) return;
  expect(after, `the record of ${before?.service} was deleted`).toBeDefined();
  const { service, revisions } = after;
  const numbers = revisions.map(({ revision }) => revision);
  expect(numbers, `the numbers of ${service}'s revisions`).toEqual([...new Set(numbers)].sort((a, b) => a - b));
  expect(revisions.slice(0, -1).filter(isOpen), `an earlier revision of ${service} is still open`).toEqual([]);
  for (const { revision } of newsIn(write).begun)
    expect(revision, `a number of ${service} was used again`).toBeGreaterThan(before?.latest ?? 0);
  for (const each of revisions)
    expect(each.ended === undefined, `only an open revision lacks its end: ${service} ${each.revision}`).toBe(
      isOpen(each),
    );

  const endOf = ({ outcome, ended, cause, time, by }: Json) => ({ outcome, ended, cause, time, by });
  for (const old of before?.revisions ?? []) {
    const kept = revisions.find(({ revision }) => revision === old.revision);
    if (isOpen(old)) expect(kept, `${service} ${old.revision} went before it had ended`).toBeDefined();
    else if (kept) expect(endOf(kept), `${service} ${old.revision} ended a second time`).toEqual(endOf(old));
  }
}
