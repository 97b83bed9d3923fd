import type { Target } from '../config/target.js';
import { messageOf } from '../errors.js';
import { ApiError } from '../kube/api-error.js';
import type { KubeClient } from '../kube/client.js';
import type { LiveObject } from '../kube/live.js';
import { parseLive } from '../kube/live.js';
import { keyOf } from '../kube/resources.js';
import { queriesInScope } from '../kube/scope.js';
import { WatchExpired, watch } from '../kube/watch.js';
import { withContent } from '../reconcile/read/content.js';
import type { ListSource } from '../reconcile/read/lists.js';
import { entryOf, liveOf, type SnapshotEntry } from '../reconcile/read/snapshot.js';
import { backoffMs, sleepUnlessAborted } from '../timing.js';
import { at, textAt } from '../values.js';
import type { WatchCache } from './watch-cache.js';
import { isSameVersion } from './watch-cache.js';

const BACKOFF = { firstMs: 100, longestMs: 5000 };

export interface InformerOptions {
  readonly silenceMs: number;
  readonly signal: AbortSignal;
  target(): Target;
  onWarning(message: string, error?: unknown): void;
}

/** Keeps one kind in the cache. If the run is limited to some namespaces, each has its own list and watch. */
export class Informer {
  private readonly reflectors: readonly Reflector[];

  constructor(client: KubeClient, source: ListSource, cache: WatchCache, options: InformerOptions) {
    this.reflectors = queriesInScope(client.scope, source.type, source.query).map(
      (query) => new Reflector(client, { ...source, query }, cache, options),
    );
  }

  /** Rejects unless every list was read in full. */
  async list(): Promise<void> {
    await Promise.all(this.reflectors.map((reflector) => reflector.list()));
  }

  async follow(): Promise<void> {
    await Promise.all(this.reflectors.map((reflector) => reflector.follow()));
  }
}

/** Keeps one part of the cache up to date, with a list and then a watch from there. */
class Reflector {
  /** The version is `undefined` when a list is due. */
  private version: string | undefined;
  private watching = new AbortController();

  constructor(
    private readonly client: KubeClient,
    private readonly source: ListSource,
    private readonly cache: WatchCache,
    private readonly options: InformerOptions,
  ) {
    options.signal.addEventListener('abort', () => this.watching.abort());
  }

  /** Rejects unless the list was read in full. The watch then starts over from it. */
  async list(): Promise<void> {
    const { type: kind, query } = this.source;
    const askedAt = performance.now();
    const { items: entries, resourceVersion } = await this.client.list(kind, query, (item) => this.entryFor(item));
    const items = await withContent(this.client, entries, this.options.target());
    const listed = new Set(items.map((entry) => keyOf(liveOf(entry))));
    for (const entry of items) this.cache.put(entry, askedAt);
    for (const live of this.cache.snapshot.all(kind)) {
      if (this.covers(live) && !listed.has(keyOf(live))) this.cache.remove(live, resourceVersion, askedAt);
    }
    this.version = resourceVersion;
    this.watching.abort();
  }

  async follow(): Promise<void> {
    const { signal, onWarning } = this.options;
    for (let failures = 0; !signal.aborted; ) {
      const started = performance.now();
      try {
        if (this.version === undefined) await this.list();
        await this.watchOnce();
        failures = 0;
      } catch (error) {
        const expired = error instanceof WatchExpired || (error instanceof ApiError && error.status === 410);
        if (!expired && failures === 0 && !signal.aborted)
          onWarning(`${messageOf(error)} It is tried again until it works.`, error);
        if (expired) this.version = undefined;
        failures++;
      }
      // A watch that keeps ending at once must not become a busy loop.
      const delay = backoffMs(BACKOFF, failures);
      await sleepUnlessAborted(Math.max(0, delay - (performance.now() - started)), signal);
    }
  }

  private async watchOnce(): Promise<void> {
    const { type: kind, query } = this.source;
    this.watching = new AbortController();
    const { signal } = this.watching;
    const options = { from: this.version ?? '', silenceMs: this.options.silenceMs, signal };
    for await (const { type, object, resourceVersion } of watch(this.client, kind, query, options)) {
      if (signal.aborted) return;
      if (type === 'put') await this.put(this.entryFor(object));
      if (type === 'remove') this.remove(liveOf(entryOf(kind, object)), resourceVersion);
      this.version = resourceVersion;
    }
  }

  private async put(listed: SnapshotEntry): Promise<void> {
    for (const entry of await withContent(this.client, [listed], this.options.target())) this.cache.put(entry);
  }

  /** An object whose labels change leaves one watch for another, which may have reported it already. */
  private remove(live: LiveObject, asOf: string): void {
    const known = this.cache.snapshot.get(live);
    if (known && this.covers(known)) this.cache.remove(live, asOf);
  }

  private covers(live: LiveObject): boolean {
    const { query, covers } = this.source;
    return live.namespace === (query.namespace ?? live.namespace) && (covers?.(live) ?? true);
  }

  /** What hasn't changed is not parsed again, so a resync doesn't hold the cluster in memory twice. */
  private entryFor(item: unknown): SnapshotEntry {
    const { type: kind } = this.source;
    const known = this.cache.snapshot.entry({
      type: kind,
      namespace: textAt(item, 'metadata', 'namespace'),
      name: textAt(item, 'metadata', 'name') ?? '',
    });
    return known && isSameVersion(liveOf(known), parseLive(kind, { metadata: at(item, 'metadata') }))
      ? known
      : entryOf(kind, item);
  }
}
