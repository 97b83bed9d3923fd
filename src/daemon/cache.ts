import type { LiveObject } from '../kube/live.js';
import { type Entry, liveOf, Snapshot } from '../reconcile/read/snapshot.js';

/** Versions are etcd's revisions. Where they aren't numbers, nothing counts as newer. */
function isNewer(version: string, than: string): boolean {
  return Number(version) > Number(than);
}

/** A snapshot that is kept up to date from watches, lists and the answers to our own writes, in any order. */
export class Cache {
  readonly snapshot = new Snapshot();

  constructor(private readonly onChange: (live: LiveObject) => void) {}

  /** Says whether it was news. */
  put(entry: Entry): boolean {
    const live = liveOf(entry);
    const known = this.snapshot.entry(live);
    const version = known && liveOf(known).resourceVersion;
    if (version !== undefined && (version === live.resourceVersion || isNewer(version, live.resourceVersion)))
      return false;
    this.snapshot.put(entry);
    // Its labels may have moved it from one service to another.
    if (known) this.onChange(liveOf(known));
    this.onChange(live);
    return true;
  }

  /** It was gone as of that version. One that was made since then stays. */
  remove(live: LiveObject, asOf: string): void {
    const known = this.snapshot.entry(live);
    if (!known || isNewer(liveOf(known).resourceVersion, asOf)) return;
    this.snapshot.remove(live);
    this.onChange(liveOf(known));
  }
}
