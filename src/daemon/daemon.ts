import { setTimeout as sleep } from 'node:timers/promises';
import { Selection, serviceOf } from '../config/selector.js';
import { chooseProfile } from '../config/settings.js';
import type { Tree } from '../config/tree.js';
import { messageOf } from '../errors.js';
import type { KubeClient } from '../kube/client.js';
import type { Metrics } from '../metrics/metrics.js';
import type { ReconcileOptions } from '../options.js';
import { DEFAULT_CONCURRENCY } from '../reconcile/apply/apply.js';
import { EventRecorder } from '../reconcile/apply/events.js';
import { assertRightCluster, type PlanInput } from '../reconcile/plan/plan.js';
import { type Change, instead } from '../reconcile/plan/step.js';
import { sourcesFor } from '../reconcile/read/cluster.js';
import { pause } from '../timing.js';
import { Cache } from './cache.js';
import { applyCarefully } from './careful-apply.js';
import { ClusterSource } from './cluster-source.js';
import { Dispatcher } from './dispatcher.js';
import { Fleet } from './fleet.js';
import { Leadership, type LeadershipOptions } from './leadership.js';
import { type DaemonLog, Reporter } from './reporter.js';
import { SecretSync, type SyncSecrets } from './secret-sync.js';
import { TreeSource } from './tree-source.js';

const TICK_MS = 1000;
const STALLED_MS = 5 * 60_000;

export interface DaemonOptions extends ReconcileOptions, LeadershipOptions {
  readonly resyncMs: number;
  /** Run by the leader before it plans. */
  readonly syncSecrets?: SyncSecrets | undefined;
  /** Ends the daemon: writes in flight finish, and the Lease is given up. */
  readonly signal: AbortSignal;
}

/** One loop: read what has changed, plan what that touches, and hand the result to the dispatcher. */
export class Daemon {
  private readonly cache = new Cache((live) => {
    this.fleet?.onLiveChange(live);
    this.wake();
  });
  private readonly source: TreeSource;
  private readonly cluster: ClusterSource;
  private readonly leadership: Leadership;
  private readonly dispatcher: Dispatcher;
  private readonly reporter: Reporter;
  private readonly secrets: SecretSync;
  private fleet: Fleet | undefined;
  /** Why nothing may be written. */
  private trouble: string | undefined = 'Starting';
  private mustOffer = true;
  private alarm = new AbortController();
  private turnedAt = performance.now();

  constructor(
    client: KubeClient,
    private readonly options: DaemonOptions,
    private readonly metrics: Metrics,
    private readonly log: DaemonLog,
  ) {
    const onWarning = log.warn;
    this.reporter = new Reporter(metrics, log);
    this.secrets = new SecretSync(options.syncSecrets, log.error);
    this.source = new TreeSource(options, { onTouch: () => this.wake(), onWarning });
    this.cluster = new ClusterSource(client, sourcesFor(chooseProfile(options).profile, options), this.cache, {
      ...options,
      onWarning,
      onListed: (...listing) => this.onListed(...listing),
      onFailed: (began, message) => {
        log.error(message);
        if (this.leadership.term) metrics.pass((performance.now() - began) / 1000, 'error');
      },
    });
    this.leadership = new Leadership(
      { ...options, signal: undefined },
      { onWarning, onChange: (...change) => this.onLeadership(...change) },
    );
    this.dispatcher = new Dispatcher({
      concurrency: options.concurrency ?? DEFAULT_CONCURRENCY,
      mayStart: (service) => this.mayWrite && !this.source.isSuspect(service) && !this.fleet?.needsRendering(service),
      carryOut: (...work) => this.carryOut(...work),
    });
    options.signal.addEventListener('abort', () => this.wake());
  }

  healthy(): true | string {
    return performance.now() - this.turnedAt < STALLED_MS || 'The loop has stalled';
  }

  ready(): true | string {
    return this.trouble ?? true;
  }

  updateGauges(): void {
    this.metrics.queueDepth(this.dispatcher.depth);
    if (this.leadership.term) this.reporter.updateGauges();
  }

  /** Rejects only if the tree can't be read at the start. */
  async run(): Promise<void> {
    const { shard } = this.options;
    const resign = new AbortController();
    try {
      const { tree, changed } = await this.source.read();
      const fleet = new Fleet(tree, this.cache.snapshot, new Selection([], shard), this.options);
      this.fleet = fleet;
      this.takeTree(fleet, tree, changed);
      const campaign = this.leadership.run(tree.run, resign.signal);
      campaign.catch((error: unknown) => this.log.error(messageOf(error)));
      await Promise.all([this.loop(fleet), this.cluster.run()]);
      await this.dispatcher.drain();
      resign.abort(new Error('Stopping'));
      await campaign;
    } finally {
      this.source.close();
    }
  }

  private get mayWrite(): boolean {
    return this.trouble === undefined && this.leadership.term !== undefined && !this.options.signal.aborted;
  }

  private wake(): void {
    this.alarm.abort();
  }

  private async loop(fleet: Fleet): Promise<void> {
    while (!this.options.signal.aborted) {
      this.alarm = new AbortController();
      this.turnedAt = performance.now();
      try {
        await this.turn(fleet);
      } catch (error) {
        if (this.trouble !== messageOf(error))
          this.log.error(`Nothing is written until this is mended: ${messageOf(error)}`);
        this.trouble = messageOf(error);
        this.dispatcher.clear();
        if (this.leadership.term) this.reporter.passEnded(false);
      }
      // In a busy cluster, changes are taken in batches, and planning leaves most of the time to writing.
      const spent = performance.now() - this.turnedAt;
      const due = Math.min(this.dispatcher.wakeAt - performance.now(), TICK_MS);
      await sleep(Math.min(spent, 100));
      await pause(Math.max(due, 1), this.alarm.signal);
    }
  }

  private async turn(fleet: Fleet): Promise<void> {
    if (this.source.hasSuspects) {
      const { tree, changed, since } = await this.source.read();
      this.reporter.filesChanged(changed, since);
      this.takeTree(fleet, tree, changed);
    }
    if (!this.cluster.hasListed) return;
    if (this.leadership.term) await this.secrets.catchUp(this.leadership.term.client);
    fleet.checkControls();
    if (fleet.isStale || this.mustOffer || this.trouble || this.dispatcher.wakeAt <= performance.now()) {
      this.mustOffer = false;
      const { steps, input } = fleet.update();
      if (!this.options.sharedCluster) assertRightCluster(input.run, input.snapshot.managedWorkloads());
      this.trouble = undefined;
      if (this.mayWrite) this.reporter.planned(steps, this.dispatcher.offer(steps, input).steps, input);
      else this.dispatcher.clear();
    }
    if (this.mayWrite && this.dispatcher.depth === 0) this.reporter.passEnded(true);
  }

  private takeTree(fleet: Fleet, tree: Tree, changed: readonly string[]): void {
    fleet.setTree(tree, changed);
    this.secrets.touch(changed);
    this.mustOffer = true;
    this.reporter.warnAbout(tree, changed);
  }

  private onListed(began: number, isFirst: boolean): void {
    if (!isFirst) this.source.suspectAll();
    this.fleet?.touchAll();
    this.secrets.touchAll();
    this.reporter.passBegan(began);
    this.wake();
  }

  private onLeadership(isLeader: boolean, why: string): void {
    this.metrics.leader(isLeader);
    if (isLeader || this.options.signal.aborted) this.log.info(why);
    else this.log.warn(`No longer the leader: ${why}`);
    if (isLeader) this.reporter.passBegan(performance.now());
    if (isLeader) this.secrets.touchAll();
    this.mustOffer = true;
    this.wake();
  }

  private async carryOut(change: Change, input: PlanInput, onWait: () => void): Promise<void> {
    const { term } = this.leadership;
    const { cache, fleet, options } = this;
    try {
      if (!term || !fleet) return;
      const events = new EventRecorder(term.client, this.log.warn);
      const onStaleFiles = (service: string): void => this.source.suspect(service);
      const around = {
        client: term.client,
        signal: options.signal,
        treeOptions: options,
        events,
        cache,
        fleet,
        onStaleFiles,
      };
      const outcome = await applyCarefully(change, input, around, onWait);
      if (outcome) this.reporter.done(outcome);
      await events.flush();
    } catch (error) {
      this.reporter.done(instead(change, 'failed', messageOf(error)));
    } finally {
      fleet?.touch(serviceOf(change.id));
      this.wake();
    }
  }
}
