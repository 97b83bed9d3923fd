import { setImmediate } from 'node:timers/promises';
import type { Target } from '../../config/target.js';
import { PAASTA_LABEL } from '../../format/label-keys.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { ListQuery } from '../../kube/list.js';
import type { ResourceType } from '../../kube/resources.js';
import { RESOURCES } from '../../kube/resources.js';
import { WatchExpired, watch } from '../../kube/watch.js';
import { sleepUnlessAborted } from '../../timing.js';
import { Shelf, slimmed } from './shelf.js';

const SILENCE_MS = 90_000;
const PAUSE_MS = { afterWatch: 500, afterFailure: 2000, afterRefusal: 15_000 };
const PUTS_PER_TURN = 500;
/** Every answer depends on this key: it changes when a watch starts, fails or recovers. */
const WATCHES = 'watches';

interface Watched {
  readonly type: ResourceType;
  readonly query: ListQuery;
  readonly shelf: Shelf;
  readonly stop: AbortController;
  /** Settles once the first list has been tried. */
  tried?: Promise<void>;
  /** Why there has been no list. */
  failure?: unknown;
}

/** What a status needs and a plan doesn't: pods, their owners and events. All readers share one watch of each. */
export class PodCache {
  private readonly watches = new Map<string, Watched>();
  private changed = new Set<string>();

  constructor(
    private readonly client: KubeClient,
    private readonly signal: AbortSignal,
    private readonly onChange: () => void,
  ) {}

  /** Watches these namespaces from now on, or the whole cluster. Resolves once each list has been tried. */
  async follow({ edition }: Target, namespaces: readonly string[] | undefined): Promise<void> {
    const { Pod, ReplicaSet, ControllerRevision, Job, Event } = RESOURCES;
    const wanted = new Set<string>();
    for (const type of [Pod, ReplicaSet, ControllerRevision, Event, ...(edition === 2 ? [Job] : [])]) {
      const labelSelector = edition === 1 && type !== Event ? PAASTA_LABEL.service : undefined;
      for (const namespace of namespaces ?? [undefined]) {
        wanted.add(nameOf(type, namespace));
        if (!this.watches.has(nameOf(type, namespace))) this.start(type, { namespace, labelSelector });
      }
    }
    for (const [name, { stop }] of this.watches) {
      if (wanted.has(name)) continue;
      stop.abort();
      this.watches.delete(name);
      this.note(WATCHES);
    }
    await Promise.all(Array.from(this.watches.values(), ({ tried }) => tried));
  }

  /** The keys that have changed since the last call. */
  takeChangedKeys(): ReadonlySet<string> {
    const { changed } = this;
    this.changed = new Set();
    return changed;
  }

  /** `undefined` if no watch covers the query. `reads` gets the keys that the answer depends on. */
  async find(type: ResourceType, query: ListQuery, reads?: Set<string>): Promise<unknown[] | undefined> {
    const watched = this.watches.get(nameOf(type, query.namespace)) ?? this.watches.get(nameOf(type, undefined));
    // The namespaces that are watched are all in which the tree has anything.
    const everywhere = query.namespace ? [] : [...this.watches.values()].filter((each) => each.type === type);
    const covering = watched ? [watched] : everywhere;
    reads?.add(WATCHES);
    if (covering.length === 0) return undefined;
    await Promise.all(covering.map(({ tried }) => tried));
    return covering.flatMap(({ failure, shelf }) => {
      if (failure) throw failure;
      const { items, key } = shelf.find(query);
      reads?.add(`${type.kind} ${key}`);
      return items;
    });
  }

  private start(type: ResourceType, query: ListQuery): void {
    const shelf = new Shelf((key) => this.note(`${type.kind} ${key}`));
    const watched: Watched = { type, query, shelf, stop: new AbortController() };
    this.watches.set(nameOf(type, query.namespace), watched);
    watched.tried = new Promise((resolve) => void this.keep(watched, resolve));
    this.note(WATCHES);
  }

  /** For an account that may list and not watch, it comes down to polling. */
  private async keep(watched: Watched, onTried: () => void): Promise<void> {
    const { type, query, shelf } = watched;
    const signal = AbortSignal.any([this.signal, watched.stop.signal]);
    let version: string | undefined;
    let hasListed = false;
    while (!signal.aborted) {
      let pauseMs = PAUSE_MS.afterWatch;
      try {
        version ??= await this.list(watched);
        if (watched.failure) this.note(WATCHES);
        [watched.failure, hasListed] = [undefined, true];
        onTried();
        for await (const event of watch(this.client, type, query, { from: version, silenceMs: SILENCE_MS, signal })) {
          if (event.type === 'put') shelf.put(slimmed(event.object));
          if (event.type === 'remove') shelf.remove(event.object);
          version = event.resourceVersion;
        }
      } catch (error) {
        const isRefused = error instanceof ApiError && error.isForbiddenByRbac;
        if (!hasListed) watched.failure = error;
        if (error instanceof WatchExpired || error instanceof ApiError) version = undefined;
        pauseMs = isRefused ? PAUSE_MS.afterRefusal : PAUSE_MS.afterFailure;
        onTried();
      }
      await sleepUnlessAborted(pauseMs, signal);
    }
    onTried();
  }

  private async list({ type, query, shelf }: Watched): Promise<string> {
    const { items, resourceVersion } = await this.client.list(type, query, slimmed);
    for (const [index, item] of items.entries()) {
      if (index % PUTS_PER_TURN === PUTS_PER_TURN - 1) await setImmediate();
      shelf.put(item);
    }
    shelf.removeAllBut(items);
    return resourceVersion;
  }

  private note(key: string): void {
    this.changed.add(key);
    this.onChange();
  }
}

function nameOf({ kind }: ResourceType, namespace: string | undefined): string {
  return `${kind}/${namespace ?? ''}`;
}
