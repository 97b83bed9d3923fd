import { isDeepStrictEqual } from 'node:util';
import type { Target } from '../config/target.js';
import { messageOf } from '../errors.js';
import type { ResourceKind } from '../format/resources.js';
import type { KubeClient } from '../kube/client.js';
import { Discovery } from '../kube/discovery.js';
import { getLive } from '../kube/live.js';
import type { KindName } from '../kube/resources.js';
import { groupKind } from '../kube/resources.js';
import type { PlanInput } from '../reconcile/plan/context.js';
import { appliedKindsIn } from '../reconcile/plan/inventory.js';
import { definitionOf, whyInactive } from '../reconcile/plan/resources.js';
import type { ListSource } from '../reconcile/read/lists.js';
import {
  baseKinds,
  failedListing,
  isRefusedList,
  memberKinds,
  memberList,
  resourceList,
  SECRET_LIST,
} from '../reconcile/read/lists.js';
import { hasSecrets, resourceTypes } from '../reconcile/read/reading.js';
import type { KindListing } from '../reconcile/read/snapshot.js';
import type { Sources } from '../reconcile/read/sources.js';
import { sleepUnlessAborted } from '../timing.js';
import type { InformerOptions } from './informer.js';
import { Informer } from './informer.js';
import type { WatchCache } from './watch-cache.js';

// Keeps the lists that depend on the tree: Secrets, custom resources, and the kinds that have members.

const RETRY_MS = 5000;

interface Wanted {
  readonly kind: KindName;
  /** `undefined` if there is nothing to list for now. */
  resolve(): Promise<ListSource | undefined>;
}

export interface ExtraListsOptions extends Omit<InformerOptions, 'target'> {
  readonly resyncMs: number;
  onListing(): void;
}

/** Starts and stops an informer for each such list. One that is slow or refused holds up only those that need it. */
export class ExtraLists {
  private readonly running = new Map<string, AbortController>();
  private readonly untried = new Set<string>();

  constructor(
    private readonly client: KubeClient,
    private readonly cache: WatchCache,
    private readonly options: ExtraListsOptions,
  ) {}

  get haveBeenTried(): boolean {
    return this.untried.size === 0;
  }

  follow(sources: Sources, input: PlanInput): void {
    const wanted = this.wantedFor(sources, input);
    for (const [name, stop] of this.running) {
      if (wanted.has(name)) continue;
      stop.abort();
      this.running.delete(name);
      this.untried.delete(name);
    }
    for (const [name, list] of wanted) {
      if (this.running.has(name)) continue;
      const stop = new AbortController();
      this.running.set(name, stop);
      this.untried.add(name);
      void this.keepListed(name, list, input.target, stop.signal);
    }
  }

  private wantedFor(sources: Sources, { services = [], snapshot, target, options }: PlanInput): Map<string, Wanted> {
    const wanted = new Map<string, Wanted>();
    if (hasSecrets(sources)) wanted.set('secrets', { kind: SECRET_LIST.type, resolve: async () => SECRET_LIST });
    for (const { kind } of sources.resources ?? []) {
      wanted.set(`resources ${JSON.stringify(kind.type)}`, {
        kind: kind.type,
        resolve: () => this.resolveResources(kind),
      });
    }
    const listed = new Set(baseKinds(target, options).map(({ type }) => groupKind(type)));
    for (const kind of memberKinds(appliedKindsIn(services), snapshot, target)) {
      const resolve = (): Promise<ListSource> => memberList(kind, new Discovery(this.client), resourceTypes(sources));
      if (!listed.has(groupKind(kind))) wanted.set(`members ${groupKind(kind)}`, { kind, resolve });
    }
    return wanted;
  }

  private async resolveResources(kind: ResourceKind): Promise<ListSource | undefined> {
    if (!kind.needsLabelledCrd) return resourceList(kind);
    const ref = definitionOf(kind);
    const crd = await getLive(this.client, ref);
    if (crd) this.cache.snapshot.put(crd);
    else this.cache.snapshot.remove(ref);
    return whyInactive(kind, this.cache.snapshot) === undefined ? resourceList(kind) : undefined;
  }

  private async keepListed(
    name: string,
    { kind, resolve }: Wanted,
    target: Target,
    stopped: AbortSignal,
  ): Promise<void> {
    const { snapshot } = this.cache;
    const signal = AbortSignal.any([stopped, this.options.signal]);
    stopped.addEventListener('abort', () => snapshot.setListing(kind, undefined));
    let informer: Informer | undefined;
    while (!signal.aborted) {
      let listing: KindListing | undefined;
      try {
        const source = await resolve();
        const listed =
          source &&
          (informer ??
            new Informer(this.client, source, this.cache, { ...this.options, signal, target: () => target }));
        await listed?.list();
        if (!informer) void listed?.follow();
        informer ??= listed;
        listing = source && { type: source.type };
      } catch (error) {
        if (signal.aborted) return;
        // If the server could not be asked, what was known of the kind still holds.
        listing = isRefusedList(error) ? failedListing(kind, error) : snapshot.listing(kind);
        if (!isRefusedList(error)) this.options.onWarning(`${kind.kind} objects were not listed: ${messageOf(error)}`);
      }
      if (signal.aborted) return;
      if (!isDeepStrictEqual(listing, snapshot.listing(kind))) snapshot.setListing(kind, listing);
      this.untried.delete(name);
      this.options.onListing();
      await sleepUnlessAborted(
        Math.min(this.options.resyncMs, listing && 'type' in listing ? Infinity : RETRY_MS),
        signal,
      );
    }
  }
}
