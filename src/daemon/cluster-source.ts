import type { Target } from '../config/target.js';
import type { KubeClient } from '../kube/client.js';
import type { ListSource } from '../reconcile/read/lists.js';
import { sleepUnlessAborted, untilAborted } from '../timing.js';
import { ExtraLists } from './extra-lists.js';
import type { InformerOptions } from './informer.js';
import { Informer } from './informer.js';
import type { WatchCache } from './watch-cache.js';

const LONGEST_SILENCE_MS = 90_000;
const FIRST_LIST_RETRY_MS = 5000;

export interface ClusterSourceOptions {
  readonly resyncMs: number;
  readonly signal: AbortSignal;

  /** Everything has been listed. `began` is when that started. */
  onListed(began: number, isFirst: boolean): void;
  onFailed(began: number, error: unknown): void;
  /** A list that depends on the tree has been tried. */
  onListing(): void;
  onWarning(message: string, error?: unknown): void;
}

/** Keeps the cache filled: by watches, and by listing everything again at each resync, in case one has gone deaf. */
export class ClusterSource {
  /** Until then the cache is partial, and no plan may be made from it. */
  hasListed = false;
  readonly extras: ExtraLists;
  private readonly informerOptions: Omit<InformerOptions, 'target'>;

  constructor(
    private readonly client: KubeClient,
    private readonly cache: WatchCache,
    private readonly options: ClusterSourceOptions,
  ) {
    this.informerOptions = { ...options, silenceMs: Math.min(options.resyncMs / 2, LONGEST_SILENCE_MS) };
    this.extras = new ExtraLists(client, cache, { ...options, ...this.informerOptions });
  }

  async run(lists: readonly ListSource[], target: () => Target): Promise<void> {
    const informers = lists.map(
      (list) => new Informer(this.client, list, this.cache, { ...this.informerOptions, target }),
    );
    const { signal, resyncMs, onListed, onFailed } = this.options;
    while (!signal.aborted) {
      const began = performance.now();
      try {
        // A list that hangs must not keep the Lease from being given up.
        await untilAborted(Promise.all(informers.map((informer) => informer.list())), signal);
        const isFirst = !this.hasListed;
        if (isFirst) {
          for (const informer of informers) void informer.follow();
          for (const { type } of lists) this.cache.snapshot.setListing(type, { type });
        }
        this.hasListed = true;
        onListed(began, isFirst);
      } catch (error) {
        if (!signal.aborted) onFailed(began, error);
      }
      const delay = this.hasListed ? resyncMs : Math.min(resyncMs, FIRST_LIST_RETRY_MS);
      await sleepUnlessAborted(delay, signal);
    }
  }
}
