import { setTimeout as sleep } from 'node:timers/promises';
import { chooseProfile } from '../config/settings.js';
import { soaDirOf } from '../config/tree.js';
import type { SourceOptions, Sources } from '../reconcile/read/sources.js';
import { TreeCache } from './tree-cache.js';
import { TreeWatch } from './tree-watch.js';

/** A save is several events, and a file between two of them may be half written. */
const QUIET_MS = 25;
const LONGEST_SETTLING_MS = 500;

/** Reads the tree again wherever its watch has seen something. */
export class TreeSource {
  private readonly watch: TreeWatch;
  private readonly cache: TreeCache;
  private staleServices: Set<string> | 'all' = 'all';
  private firstTouch: number | undefined;
  private lastTouch = -Infinity;

  constructor(
    options: SourceOptions,
    private readonly hooks: { onTouch(): void; onWarning(message: string): void },
  ) {
    const { profile, systemConfig } = chooseProfile(options);
    const roots = [soaDirOf(options), ...(profile.name === 'paasta' ? [systemConfig] : [])];
    const onTouch = (name: string | undefined): void =>
      name === undefined ? this.markAllStale() : this.markStale(name);
    this.watch = new TreeWatch(roots, { onTouch, onWarning: hooks.onWarning });
    this.cache = new TreeCache(options, {
      beforeReading: (root, name) => this.watch.watchService(root, name),
      readAgainIn: (ms, name) => void setTimeout(() => onTouch(name), ms).unref(),
    });
  }

  get hasStaleServices(): boolean {
    return this.staleServices === 'all' || this.staleServices.size > 0;
  }

  isStale(service: string): boolean {
    return this.staleServices === 'all' || this.staleServices.has(service);
  }

  markStale(name: string): void {
    if (this.staleServices !== 'all') this.staleServices.add(name);
    this.touched();
  }

  markAllStale(): void {
    this.staleServices = 'all';
    this.touched();
  }

  /** `since` is when the first of these changes was noticed. */
  async read(): Promise<{ sources: Sources; changed: string[]; since: number }> {
    const settled = performance.now() + LONGEST_SETTLING_MS;
    while (performance.now() < Math.min(this.lastTouch + QUIET_MS, settled))
      await sleep(this.lastTouch + QUIET_MS - performance.now());
    const { staleServices, firstTouch: since = performance.now() } = this;
    [this.staleServices, this.firstTouch] = [new Set(), undefined];
    try {
      return { ...(await this.cache.refresh(staleServices)), since };
    } catch (error) {
      this.staleServices = 'all';
      throw error;
    }
  }

  close(): void {
    this.watch.close();
  }

  private touched(): void {
    this.lastTouch = performance.now();
    this.firstTouch ??= this.lastTouch;
    this.hooks.onTouch();
  }
}
