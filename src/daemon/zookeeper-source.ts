import { describeProblem } from '../config/problem.js';
import type { Settings } from '../config/settings.js';
import { readZooKeeperPause, type ZooKeeperPause, zooKeeperOf } from '../reconcile/read/zookeeper.js';
import { sleepUnlessAborted } from '../timing.js';

const POLL_MS = 5000;

export interface ZooKeeperSourceOptions {
  readonly resyncMs: number;
  readonly signal: AbortSignal;
  onChange(sleepUnlessAborted: ZooKeeperPause): void;
  onWarning(message: string): void;
}

/** Follows PaaSTA's autoscaling pause. It polls, so there is no session to lose and no watch to go deaf. */
export class ZooKeeperSource {
  private connectionString: string | undefined;
  private following = new AbortController();
  private until: number | undefined;
  private isFailing = false;

  constructor(private readonly options: ZooKeeperSourceOptions) {
    options.signal.addEventListener('abort', () => this.following.abort());
  }

  /** If these settings name another ZooKeeper than the last did, it resolves once that one has been tried. */
  async follow(settings: Settings): Promise<void> {
    if (zooKeeperOf(settings) === this.connectionString || this.options.signal.aborted) return;
    this.connectionString = zooKeeperOf(settings);
    this.isFailing = false;
    this.following.abort();
    this.following = new AbortController();
    const { signal } = this.following;
    await this.read(settings, signal);
    if (this.connectionString !== undefined) void this.poll(settings, signal);
  }

  private async poll(settings: Settings, signal: AbortSignal): Promise<void> {
    for (;;) {
      await sleepUnlessAborted(Math.min(POLL_MS, this.options.resyncMs), signal);
      if (signal.aborted) return;
      await this.read(settings, signal);
    }
  }

  /** A pause that is known outlasts an outage, or each hiccup would create every HPA and remove it again. */
  private async read(settings: Settings, signal: AbortSignal): Promise<void> {
    const { until, warning } = await readZooKeeperPause(settings, signal);
    if (signal.aborted) return;
    if (warning && !this.isFailing) this.options.onWarning(describeProblem(warning));
    this.isFailing = warning !== undefined;
    if (warning || until === this.until) return;
    this.until = until;
    this.options.onChange({ until });
  }
}
