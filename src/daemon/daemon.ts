import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { serviceOf } from '../config/selector.js';
import { messageOf } from '../errors.js';
import { identityOf } from '../format/identity.js';
import type { KubeClient } from '../kube/client.js';
import type { Metrics } from '../metrics/metrics.js';
import type { ReconcileOptions } from '../options.js';
import { findEditedMembers } from '../reconcile/apply/dry-run.js';
import { EventRecorder } from '../reconcile/apply/events.js';
import type { Outcome } from '../reconcile/apply/outcome.js';
import { DEFAULT_CONCURRENCY } from '../reconcile/apply/queue.js';
import type { Pass } from '../reconcile/pass.js';
import type { PlanInput } from '../reconcile/plan/context.js';
import { questionKey } from '../reconcile/plan/evidence.js';
import type { Change, Step } from '../reconcile/plan/step.js';
import { answer } from '../reconcile/read/evidence.js';
import { baseLists } from '../reconcile/read/lists.js';
import { assertSameScope } from '../reconcile/read/scope.js';
import { DeployLog } from '../reconcile/report/deploy-log.js';
import { resourceWarnings } from '../reconcile/report/pass-report.js';
import { sleepUnlessAborted } from '../timing.js';
import { JobWrapper } from '../wrappers/job.js';
import { ClusterSource } from './cluster-source.js';
import { Dispatcher } from './dispatcher.js';
import { FleetPlanner } from './fleet-planner.js';
import type { LeadershipOptions } from './leadership.js';
import { Leadership } from './leadership.js';
import type { DaemonLog } from './reporter.js';
import { Reporter } from './reporter.js';
import { revalidateAndApply } from './revalidate.js';
import { TreeSource } from './tree-source.js';
import { WatchCache } from './watch-cache.js';
import { ZooKeeperSource } from './zookeeper-source.js';

const TICK_MS = 1000;
const EXAMINE_MS = 5000;
const STALLED_MS = 5 * 60_000;
const STARTING = 'Starting';

export interface DaemonOptions extends ReconcileOptions, LeadershipOptions {
  readonly resyncMs: number;
  /** Aborting this ends the daemon: writes in flight finish, and the Lease is given up. */
  readonly signal: AbortSignal;
}

/** The daemon's loop reads what has changed, plans, and hands the result to the dispatcher. */
export class Daemon {
  private readonly cache = new WatchCache((live) => {
    const id = identityOf(live.labels)?.id;
    if (id !== undefined) this.fleet?.notDrifted.delete(id);
    this.planAgain();
  });
  private readonly source: TreeSource;
  private readonly cluster: ClusterSource;
  private readonly zooKeeper: ZooKeeperSource;
  private readonly leadership: Leadership;
  private readonly dispatcher: Dispatcher;
  private readonly reporter: Reporter;
  /** Events go out one at a time, beside the changes and not in their slots. */
  private readonly events = new PQueue({ concurrency: 1 });
  private fleet: FleetPlanner | undefined;
  /** This says why nothing may be written. */
  private whyNotWriting: string | undefined = STARTING;
  private mustPlan = true;
  private mustCheckMembers = false;
  /** This says when the pods of the `before_deploy` Jobs are next looked at. */
  private examineAt = Infinity;
  private examinedJobs = '';
  /** This says when the next hold, override or pause runs out. */
  private controlsExpireAt = Infinity;
  private alarm = new AbortController();
  private loopRanAt = performance.now();

  constructor(
    private readonly client: KubeClient,
    private readonly options: DaemonOptions,
    private readonly metrics: Metrics,
    private readonly log: DaemonLog,
  ) {
    const onWarning = log.warn;
    this.reporter = new Reporter(metrics, log);
    this.source = new TreeSource(options, { onTouch: () => this.wake(), onWarning });
    this.cluster = new ClusterSource(client, this.cache, {
      ...options,
      onWarning,
      onListing: () => this.planAgain(),
      onListed: (...listing) => this.onListed(...listing),
      onFailed: (began, message) => {
        log.error(message);
        if (this.leadership.term) metrics.pass((performance.now() - began) / 1000, 'error');
      },
    });
    this.zooKeeper = new ZooKeeperSource({
      ...options,
      onWarning,
      onChange: (found) => {
        if (this.fleet) this.fleet.zooKeeper = found;
        this.planAgain();
      },
    });
    this.leadership = new Leadership(
      { ...options, signal: undefined },
      { onWarning, onChange: (...change) => this.onLeadership(...change) },
    );
    this.dispatcher = new Dispatcher({
      concurrency: options.concurrency,
      mayStart: ({ id }) => this.mayWrite && !this.source.isStale(serviceOf(id)),
      apply: (...work) => this.apply(...work),
      onEnd: () => this.planAgain(),
    });
    options.signal.addEventListener('abort', () => this.wake());
  }

  healthy(): true | string {
    return performance.now() - this.loopRanAt < STALLED_MS || 'The loop has stalled';
  }

  ready(): true | string {
    return this.whyNotWriting ?? true;
  }

  updateGauges(): void {
    this.metrics.queueDepth(this.dispatcher.depth);
    if (this.leadership.term) this.reporter.updateGauges();
  }

  /** This rejects only if the tree can't be read at the start. */
  async run(): Promise<void> {
    try {
      const { sources, changed } = await this.source.read();
      assertSameScope(this.client, sources.run);
      const fleet = new FleetPlanner(sources, this.cache.snapshot, this.options);
      this.fleet = fleet;
      this.reporter.warnAbout(sources, changed);
      this.leadership.campaignFor(sources.run);
      await Promise.all([
        this.loop(fleet),
        this.cluster.run(baseLists(sources.run, this.options), () => fleet.sources.run),
      ]);
      await this.dispatcher.drain();
      this.events.concurrency = DEFAULT_CONCURRENCY;
      await this.events.onIdle();
      await this.leadership.resign();
    } finally {
      this.source.close();
    }
  }

  private get mayWrite(): boolean {
    return this.whyNotWriting === undefined && this.leadership.term !== undefined && !this.options.signal.aborted;
  }

  private wake(): void {
    this.alarm.abort();
  }

  private planAgain(): void {
    this.mustPlan = true;
    this.wake();
  }

  private async loop(fleet: FleetPlanner): Promise<void> {
    while (!this.options.signal.aborted) {
      this.alarm = new AbortController();
      this.loopRanAt = performance.now();
      try {
        await this.runOnce(fleet);
      } catch (error) {
        if (this.whyNotWriting !== messageOf(error))
          this.log.error(`Nothing is written until this is mended: ${messageOf(error)}`);
        this.whyNotWriting = messageOf(error);
        this.dispatcher.clear();
        if (this.leadership.term) this.reporter.passEnded(false);
      }
      // In a busy cluster, changes are taken in batches, and planning leaves most of the time to writing.
      const spent = performance.now() - this.loopRanAt;
      const due = Math.min(this.dispatcher.wakeAt - performance.now(), TICK_MS);
      await sleep(Math.min(spent, 100));
      await sleepUnlessAborted(Math.max(due, 1), this.alarm.signal);
    }
  }

  private async runOnce(fleet: FleetPlanner): Promise<void> {
    if (this.source.hasStaleServices) {
      const { sources, changed, since } = await this.source.read();
      this.reporter.filesChanged(changed, since);
      this.reporter.warnAbout(sources, changed);
      fleet.sources = sources;
      this.leadership.campaignFor(sources.run);
      this.mustPlan = true;
    }
    await this.zooKeeper.follow(fleet.sources.run.settings);
    if (!this.cluster.hasListed) return;
    const isDue =
      this.dispatcher.wakeAt <= performance.now() ||
      this.controlsExpireAt <= Date.now() ||
      this.examineAt <= performance.now();
    if (this.mustPlan || this.whyNotWriting || isDue) this.planAndOffer(fleet);
    if (this.mayWrite && this.dispatcher.depth === 0 && this.cluster.extras.haveBeenTried)
      this.reporter.passEnded(true);
  }

  private planAndOffer(fleet: FleetPlanner): void {
    this.mustPlan = false;
    const { planned, unchanged, input } = fleet.plan();
    if (this.whyNotWriting !== undefined && this.whyNotWriting !== STARTING)
      this.log.info(`This has been mended: ${this.whyNotWriting}`);
    this.whyNotWriting = undefined;
    this.controlsExpireAt = input.controls.nextExpiry;
    this.cluster.extras.follow(fleet.sources, input);
    if (!this.mayWrite) {
      this.examineAt = Infinity;
      this.dispatcher.clear();
      return;
    }
    const admission = this.dispatcher.offer({ planned, input, sources: fleet.sources });
    this.reporter.planned(admission, unchanged);
    void this.examine(fleet, admission.steps);
    if (!this.cluster.extras.haveBeenTried) return;
    this.reporter.warnAboutResources(resourceWarnings(fleet.sources, input.snapshot, input.selection));
    if (this.mustCheckMembers) void this.checkMembers(fleet, [...planned, ...unchanged.flat()], input);
  }

  /** Nothing watches pods, so those of a Job are read when the Job changes, and every few seconds until it ends. */
  private async examine(fleet: FleetPlanner, steps: readonly Step[]): Promise<void> {
    const questions = steps.flatMap((step) => step.questions ?? []);
    const versions = questions
      .map((each) => questionKey(each) + (each.about === 'job' ? each.job.resourceVersion : ''))
      .join();
    if (versions === this.examinedJobs && this.examineAt > performance.now()) return;
    this.examinedJobs = versions;
    this.examineAt = questions.some((each) => each.about !== 'job' || new JobWrapper(each.job).state !== 'Failed')
      ? performance.now() + EXAMINE_MS
      : Infinity;
    try {
      fleet.answers = await answer(this.client, questions, fleet.sources.run);
      if (questions.length > 0) this.planAgain();
    } catch (error) {
      if (!this.options.signal.aborted) this.log.warn(`What the plan depends on was not read: ${messageOf(error)}`);
    }
  }

  /** The watches of applied members carry only metadata, so edits of them are looked for at each resync. */
  private async checkMembers(fleet: FleetPlanner, planned: readonly Step[], input: PlanInput): Promise<void> {
    this.mustCheckMembers = false;
    try {
      const edited = await findEditedMembers(this.client, planned, input);
      if (edited.size + fleet.editedMembers.size > 0) fleet.editedMembers = edited;
      this.planAgain();
    } catch (error) {
      if (!this.options.signal.aborted) this.log.warn(`Members were not checked for drift: ${messageOf(error)}`);
    }
  }

  private onListed(began: number, isFirst: boolean): void {
    if (!isFirst) this.source.markAllStale();
    this.mustCheckMembers = this.options.repairDrift === true;
    this.reporter.passBegan(began);
    this.planAgain();
  }

  private onLeadership(isLeader: boolean, why: string): void {
    this.metrics.leader(isLeader);
    if (isLeader || this.options.signal.aborted) this.log.info(why);
    else this.log.warn(`No longer the leader: ${why}`);
    if (isLeader) this.reporter.passBegan(performance.now());
    this.planAgain();
  }

  private async apply(
    change: Change,
    plannedFrom: Pick<Pass, 'sources' | 'input'>,
    onWait: () => void,
  ): Promise<Outcome | undefined> {
    const { cache, fleet, options } = this;
    const client = this.leadership.term?.client;
    if (!client || !fleet) return undefined;
    const events = new EventRecorder(client, this.log.warn);
    const deployLog = new DeployLog(plannedFrom.sources.run, this.log.warn);
    const onStaleFiles = (service: string): void => this.source.markStale(service);
    const outcome = await revalidateAndApply(
      change,
      plannedFrom,
      { client, options, events, deployLog, cache, fleet, onStaleFiles },
      onWait,
    ).catch((error: unknown): Outcome => ({ type: 'failed', step: change, reason: messageOf(error) }));
    if (outcome) this.reporter.done(outcome);
    void this.events.add(() => events.flush());
    return outcome;
  }
}
