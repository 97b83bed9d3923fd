import type { LiveObject } from '../kube/live.js';
import type { SnapshotEntry } from '../reconcile/read/snapshot.js';
import { liveOf, Snapshot } from '../reconcile/read/snapshot.js';

/** A removal is remembered for longer than an answer can take. */
const REMEMBER_REMOVAL_MS = 10 * 60_000;

interface Removal {
  /** The object was gone as of this version. */
  readonly asOf: string;
  readonly heardAt: number;
}

/** Versions are etcd's revisions. Where they aren't numbers, nothing counts as newer. */
function isNewer(version: string, than: string): boolean {
  return Number(version) > Number(than);
}

/** A snapshot that is kept up to date from watches, lists and the answers to our own writes, in any order. */
export class WatchCache {
  readonly snapshot = new Snapshot();
  private readonly storedAt = new WeakMap<SnapshotEntry, number>();
  /** The recent removals by uid, the oldest first. */
  private readonly removals = new Map<string, Removal>();

  constructor(private readonly onChange: (live: LiveObject) => void) {}

  /**
   * `askedAt` is when the list or the read that gave the entry began. Such an answer replaces whatever was known before
   * then, whatever its version, since versions go backwards when etcd is restored from a backup.
   */
  put(entry: SnapshotEntry, askedAt = -Infinity): void {
    const live = liveOf(entry);
    const known = this.snapshot.entry(live);
    const isFuller = known !== undefined && liveOf(known).isMetadataOnly && !live.isMetadataOnly;
    if (
      known &&
      ((isSameVersion(liveOf(known), live) && !isFuller) || this.outdates(known, live.resourceVersion, askedAt))
    )
      return;
    this.snapshot.put(entry);
    this.storedAt.set(entry, performance.now());
    this.onChange(live);
  }

  /**
   * Takes the answer to a request about one object. The watch may have reported its deletion while the answer was on
   * its way, and would not report it again.
   */
  putAnswer(entry: SnapshotEntry, askedAt = -Infinity): void {
    const { uid, resourceVersion } = liveOf(entry);
    const removal = this.removals.get(uid);
    const isGone = removal !== undefined && removal.heardAt >= askedAt && isNewer(removal.asOf, resourceVersion);
    if (!isGone) this.put(entry, askedAt);
  }

  /** The object was gone as of that version. One that was made since then stays. */
  remove(live: LiveObject, asOf: string, askedAt = -Infinity): void {
    const known = this.snapshot.entry(live);
    if (!known || this.outdates(known, asOf, askedAt)) return;
    this.snapshot.remove(live);
    this.rememberRemoval(liveOf(known).uid, asOf);
    this.onChange(liveOf(known));
  }

  private rememberRemoval(uid: string, asOf: string): void {
    const now = performance.now();
    for (const [oldUid, { heardAt }] of this.removals) {
      if (now - heardAt < REMEMBER_REMOVAL_MS) break;
      this.removals.delete(oldUid);
    }
    this.removals.delete(uid);
    this.removals.set(uid, { asOf, heardAt: now });
  }

  private outdates(known: SnapshotEntry, version: string, askedAt: number): boolean {
    return (this.storedAt.get(known) ?? 0) >= askedAt && isNewer(liveOf(known).resourceVersion, version);
  }
}

export function isSameVersion(
  known: LiveObject,
  other: Pick<LiveObject, 'uid' | 'resourceVersion' | 'generation'>,
): boolean {
  return (
    known.resourceVersion === other.resourceVersion && known.uid === other.uid && known.generation === other.generation
  );
}
