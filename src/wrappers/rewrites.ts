import type { Difference } from '../diff/compare.js';
import { differences } from '../diff/compare.js';
import type { LiveObject } from '../kube/live.js';
import { isKnownRewrite, REWRITTEN } from './annotations.js';
import { shapeOf } from './kinds.js';
import type { Update } from './update.js';

// What admission rewrites is noted on the object, so that later passes do not ask for it again.

export function differencesIn({ edits }: Update): Difference[] {
  return edits.flatMap(({ ref, before, after }) => differences(shapeOf(ref.type), before, after));
}

/** Whether the update would only ask again for what admission has already rewritten. */
export function repeatsRewrites(live: LiveObject, update: Update): boolean {
  if (live.annotations[REWRITTEN] === undefined) return false;
  const wanted = differencesIn(update);
  return wanted.length > 0 && wanted.every((difference) => isKnownRewrite(live, difference));
}
