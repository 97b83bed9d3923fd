import PQueue from 'p-queue';
import { serviceOf } from '../config/selector.js';
import { messageOf, UserError } from '../errors.js';
import { identityOf } from '../format/identity.js';
import type { KubeClient } from '../kube/client.js';
import type { ObjectRef } from '../kube/resources.js';
import type { Write } from '../kube/write.js';
import { perform } from '../kube/write.js';
import type { Metrics } from '../metrics/metrics.js';
import type { ReconcileOptions } from '../options.js';
import { findEditedMembers } from '../reconcile/apply/dry-run.js';
import type { Outcome } from '../reconcile/apply/outcome.js';
import { DEFAULT_CONCURRENCY } from '../reconcile/apply/queue.js';
import { SecretWriter } from '../reconcile/apply/secret-writer.js';
import { Engine } from '../reconcile/engine/engine.js';
import { toAll } from '../reconcile/engine/events.js';
import { Continuous } from '../reconcile/engine/pace.js';
import type { ApplyHooks, Plan, Source, Tick } from '../reconcile/engine/source.js';
import { Notifier } from '../reconcile/notify/notifier.js';
import type { Pass } from '../reconcile/pass.js';
import type { PlanInput } from '../reconcile/plan/context.js';
import type { Answer, Question } from '../reconcile/plan/evidence.js';
import type { Change, Step } from '../reconcile/plan/step.js';
import { goesBack } from '../reconcile/plan/step.js';
import { Checkout } from '../reconcile/read/checkout.js';
import { baseLists, recordList } from '../reconcile/read/lists.js';
import { assertSameScope } from '../reconcile/read/scope.js';
import { entryOf } from '../reconcile/read/snapshot.js';
import { areFilesCurrent } from '../reconcile/read/sources.js';
import { applierFor } from '../reconcile/replan.js';
import { resourceWarnings } from '../reconcile/report/pass-report.js';
import { Trail } from '../reconcile/report/trail.js';
import { isDeploy } from '../reconcile/revisions/deployed.js';
import type { Clock } from '../timing.js';
import { SYSTEM_CLOCK } from '../timing.js';
import { ClusterSource } from './cluster-source.js';
import { Examiner } from './examiner.js';
import type { FleetPlan, Onlooker } from './fleet.js';
import { Fleet } from './fleet.js';
import type { LeadershipOptions } from './leadership.js';
import { Leadership } from './leadership.js';
import type { DaemonLog } from './reporter.js';
import { Reporter } from './reporter.js';
import { revalidate } from './revalidate.js';
import { TreeSource } from './tree-source.js';
import { WatchCache } from './watch-cache.js';
import { ZooKeeperSource } from './zookeeper-source.js';

const TICK_MS = 1000;
const STALLED_MS = 5 * 60_000;
const STARTING = 'Starting';

export interface DaemonOptions extends ReconcileOptions, LeadershipOptions {
  readonly resyncMs: number;
  readonly clock?: Clock | undefined;
  readonly onlooker?: Onlooker | undefined;
  /** Aborting this ends the daemon: writes in flight finish, and the Lease is given up. */
  readonly signal: AbortSignal;
}

/** The source of the daemon's engine: watches of the tree and the cluster, and a Lease that says whether to write. */
export class Daemon implements Source {
  private readonly cache = new WatchCache((live) => {
    const id = identityOf(live.labels)?.id;
    if (id !== undefined) this.examiner.forget({ about: 'template', id });
    this.planAgain();
  });
  private readonly tree: TreeSource;
  private readonly cluster: ClusterSource;
  private readonly zooKeeper: ZooKeeperSource;
  private readonly leadership: Leadership;
  private readonly examiner: Examiner;
  private readonly reporter: Reporter;
  private readonly trail: Trail;
  private readonly notifier: Notifier;
  private readonly clock: Clock;
  private readonly pace: Continuous;
  private readonly engine: Engine;
  /** Events go out one at a time, beside the changes and not in their slots. */
  private readonly events = new PQueue({ concurrency: 1 });
  private fleet: Fleet | undefined;
  private latest: FleetPlan | undefined;
  private questions: readonly Question[] = [];
  /** Why nothing may be written. */
  private whyNotWriting: string | undefined = STARTING;
  private mustPlan = true;
  private mustCheckMembers = false;
  /** When the plan next changes by time alone, as when a hold or a rollout's time runs out. */
  private planExpiresAt = Infinity;
  private alarm = new AbortController();
  private loopRanAt: number;

  constructor(
    private readonly client: KubeClient,
    private readonly options: DaemonOptions,
    private readonly metrics: Metrics,
    private readonly log: DaemonLog,
  ) {
    const onWarning = (message: string): void => (options.signal.aborted ? undefined : log.warn(message));
    this.clock = options.clock ?? SYSTEM_CLOCK;
    this.loopRanAt = this.clock.elapsed();
    this.reporter = new Reporter(metrics, log, this.clock);
    this.trail = new Trail(client, log.warn);
    this.notifier = new Notifier(client, options, this.reporter.listener);
    this.examiner = new Examiner(client, this.clock, { onWarning, onNews: () => this.planAgain() });
    this.tree = new TreeSource(options, { onTouch: () => this.wake(), onWarning });
    this.cluster = new ClusterSource(client, this.cache, {
      ...options,
      onWarning,
      onListing: () => this.planAgain(),
      onListed: (...listing) => this.onListed(...listing),
      onFailed: (began, error) => {
        log.error(messageOf(error));
        if (!this.cluster.hasListed) options.onlooker?.onFailure(error);
        if (this.leadership.term) metrics.pass((this.clock.elapsed() - began) / 1000, 'error');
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
      { onWarning: log.warn, onChange: (...change) => this.onLeadership(...change) },
    );
    this.pace = new Continuous(this.clock);
    const emit = toAll(this.trail.listener, this.notifier.listener, this.reporter.listener);
    this.engine = new Engine(this, this.pace, this.clock, emit, { ...options, isUnattended: true });
    options.signal.addEventListener('abort', () => this.wake());
  }

  healthy(): true | string {
    return this.clock.elapsed() - this.loopRanAt < STALLED_MS || 'The loop has stalled';
  }

  ready(): true | string {
    return this.whyNotWriting ?? true;
  }

  updateGauges(): void {
    this.metrics.queueDepth(this.engine.depth);
    if (this.leadership.term) this.reporter.updateGauges(this.unchanged);
  }

  /** Rejects only if the tree can't be read at the start. */
  async run(): Promise<void> {
    try {
      const { sources, changed } = await this.tree.read();
      assertSameScope(this.client, sources.run);
      const fleet = new Fleet(sources, this.cache.snapshot, this.options, this.examiner.evidence);
      this.fleet = fleet;
      this.reporter.warnAbout(sources, changed);
      this.leadership.campaignFor(sources.run);
      const lists = [...baseLists(sources.run, this.options), recordList(sources.run, 'all')];
      await Promise.all([this.engine.run(), this.cluster.run(lists, () => fleet.sources.run)]);
      this.events.concurrency = DEFAULT_CONCURRENCY;
      await Promise.all([this.events.onIdle(), this.trail.flush()]);
      await this.leadership.resign();
    } finally {
      this.tree.close();
      await this.notifier.close();
    }
  }

  async plan(): Promise<Plan | undefined> {
    try {
      const plan = this.fleet && (await this.planFleet(this.fleet));
      return this.mayWrite ? plan : undefined;
    } catch (error) {
      if (this.whyNotWriting !== messageOf(error))
        this.log.error(`Nothing is written until this is mended: ${messageOf(error)}`);
      this.whyNotWriting = messageOf(error);
      this.options.onlooker?.onFailure(error);
      if (this.leadership.term) this.reporter.passEnded(false);
      return undefined;
    }
  }

  async more(tick: Tick | undefined): Promise<boolean> {
    const { clock, fleet, options } = this;
    if (tick) this.afterTurn(tick.pass);
    else this.questions = [];
    // In a busy cluster, changes are taken in batches, and planning leaves most of the time to writing.
    await clock.sleep(Math.min(clock.elapsed() - this.loopRanAt, 100));
    for (let isFirst = true; fleet && !options.signal.aborted; isFirst = false) {
      this.alarm = new AbortController();
      this.loopRanAt = clock.elapsed();
      await this.zooKeeper.follow(fleet.sources.run.settings);
      if (this.mayWrite) this.examiner.refresh(this.questions, fleet.sources);
      if (this.isPlanDue && (!this.whyNotWriting || !isFirst)) return true;
      if (this.mayWrite && this.engine.depth === 0 && this.cluster.extras.haveBeenTried) this.reporter.passEnded(true);
      const due = Math.min(this.pace.wakeAt - clock.elapsed(), this.planExpiresAt - clock.now(), TICK_MS);
      await clock.sleep(this.mayWrite ? Math.max(due, 1) : TICK_MS, this.alarm.signal);
    }
    return false;
  }

  mayStart({ id }: Change): boolean {
    return this.mayWrite && !this.tree.isStale(serviceOf(id));
  }

  isStopping(): boolean {
    return this.options.signal.aborted;
  }

  async isCurrent(change: Change, { input, sources }: Plan): Promise<boolean> {
    const { cache, fleet, examiner } = this;
    const client = this.leadership.term?.client;
    if (!client || !fleet || !(await revalidate(change, input, { client, cache, fleet, examiner }))) return false;
    if (!isDeploy(change) || goesBack(change) || areFilesCurrent(sources, serviceOf(change.id))) return true;
    this.tree.markStale(serviceOf(change.id));
    return false;
  }

  async apply(change: Change, plan: Plan, hooks: ApplyHooks): Promise<Outcome> {
    const { options, writer: client } = this;
    const onWrite: ApplyHooks['onWrite'] = (made, write, stored) => {
      // What we have just written counts at once, above all towards the bounce budget.
      if (stored !== undefined) this.cache.putAnswer(entryOf(write.ref.type, stored));
      this.examiner.forget({ about: 'member', ref: write.ref });
      hooks.onWrite(made, write, stored);
    };
    const secrets = new SecretWriter(client, plan, { env: process.env, ...options });
    const outcome = await applierFor(client, plan, {
      signal: options.signal,
      onWrite,
      secrets,
      clock: this.clock,
    }).apply(change, hooks.onWait);
    if (outcome.step.type === 'withheld' && outcome.step.cause === 'stale-tree')
      this.tree.markStale(serviceOf(change.id));
    void this.events.add(() => this.trail.flush());
    return outcome;
  }

  get(ref: ObjectRef): Promise<unknown> {
    return this.writer.get(ref);
  }

  async perform(write: Write): Promise<unknown> {
    const stored = await perform(this.writer, write);
    this.cache.putAnswer(entryOf(write.ref.type, stored));
    return stored;
  }

  learn(question: Question, answer: Answer): void {
    this.examiner.put([[question, answer]]);
  }

  onEnd(): void {
    this.planAgain();
  }

  /** The client of this term as the leader, whose requests end with it. */
  private get writer(): KubeClient {
    const client = this.leadership.term?.client;
    if (!client) throw new UserError('This daemon is no longer the leader');
    return client;
  }

  private get unchanged(): (readonly Step[])[] {
    return [...(this.latest?.unchanged.values() ?? [])];
  }

  private get mayWrite(): boolean {
    return this.whyNotWriting === undefined && this.leadership.term !== undefined && !this.options.signal.aborted;
  }

  private get isPlanDue(): boolean {
    const isTime =
      this.mayWrite && (this.pace.wakeAt <= this.clock.elapsed() || this.planExpiresAt <= this.clock.now());
    return (
      this.tree.hasStaleServices ||
      (this.cluster.hasListed && (this.mustPlan || this.whyNotWriting !== undefined || isTime))
    );
  }

  private wake(): void {
    this.alarm.abort();
  }

  private planAgain(): void {
    this.mustPlan = true;
    this.wake();
  }

  private async planFleet(fleet: Fleet): Promise<Plan | undefined> {
    if (this.tree.hasStaleServices) {
      const { sources, changed, since } = await this.tree.read();
      this.reporter.filesChanged(changed, since);
      this.reporter.warnAbout(sources, changed);
      fleet.sources = sources;
      this.examiner.onTreeChanged();
      this.leadership.campaignFor(sources.run);
    }
    await this.zooKeeper.follow(fleet.sources.run.settings);
    if (!this.cluster.hasListed) return undefined;
    this.mustPlan = false;
    this.latest = fleet.plan(this.clock.now());
    this.options.onlooker?.onPlan(this.latest, fleet.sources);
    const { planned, input } = this.latest;
    if (this.whyNotWriting !== undefined && this.whyNotWriting !== STARTING)
      this.log.info(`This has been mended: ${this.whyNotWriting}`);
    this.whyNotWriting = undefined;
    this.planExpiresAt = planned.reduce(
      (first, { progress }) => Math.min(first, progress?.lookAgainAt ?? Infinity),
      input.controls.nextExpiry,
    );
    this.cluster.extras.follow(fleet.sources, input);
    // A new checkout asks git afresh, since a commit may have been made of files that were read before.
    return { planned, input, sources: { ...fleet.sources, checkout: new Checkout(fleet.sources.root.realPath) } };
  }

  private afterTurn({ sources, input, planned, admission }: Pass): void {
    this.questions = [...planned, ...admission.steps].flatMap((step) => step.questions ?? []);
    if (!this.cluster.extras.haveBeenTried) return;
    this.reporter.warnAboutResources(resourceWarnings(sources, input.snapshot, input.selection));
    if (this.mustCheckMembers) void this.checkMembers([...planned, ...this.unchanged.flat()], input);
  }

  /** The watches of applied members carry only metadata, so edits of them are looked for at each resync. */
  private async checkMembers(planned: readonly Step[], input: PlanInput): Promise<void> {
    this.mustCheckMembers = false;
    try {
      const edited = await findEditedMembers(this.client, planned, input);
      this.examiner.forgetMembers();
      this.examiner.put(edited);
      this.planAgain();
    } catch (error) {
      if (!this.options.signal.aborted) this.log.warn(`Members were not checked for drift: ${messageOf(error)}`);
    }
  }

  private onListed(began: number, isFirst: boolean): void {
    if (!isFirst) this.tree.markAllStale();
    this.mustCheckMembers = this.options.repairDrift === true;
    this.reporter.passBegan(began);
    this.planAgain();
  }

  private onLeadership(isLeader: boolean, why: string): void {
    this.metrics.leader(isLeader);
    if (isLeader || this.options.signal.aborted) this.log.info(why);
    else this.log.warn(`No longer the leader: ${why}`);
    if (isLeader) this.reporter.passBegan(this.clock.elapsed());
    this.planAgain();
  }
}
