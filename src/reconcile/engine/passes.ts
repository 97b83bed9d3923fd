import { serviceOf } from '../../config/selector.js';
import { ConnectionError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { ObjectRef } from '../../kube/resources.js';
import type { Write } from '../../kube/write.js';
import { perform } from '../../kube/write.js';
import type { ReconcileOptions } from '../../options.js';
import type { Report } from '../../results.js';
import type { ProviderOptions } from '../../secrets/providers/provider.js';
import type { Clock } from '../../timing.js';
import { untilAborted } from '../../timing.js';
import type { Applier } from '../apply/applier.js';
import type { Outcome } from '../apply/outcome.js';
import { SecretWriter } from '../apply/secret-writer.js';
import type { Pass } from '../pass.js';
import type { Answer, Question } from '../plan/evidence.js';
import type { Change } from '../plan/step.js';
import { goesBack, stepKey } from '../plan/step.js';
import { EvidenceReader } from '../read/evidence.js';
import type { ReadOptions } from '../read/reading.js';
import { entryOf } from '../read/snapshot.js';
import { areFilesCurrent } from '../read/sources.js';
import { applierFor } from '../replan.js';
import { reportPass } from '../report/pass-report.js';
import { isDeploy } from '../revisions/deployed.js';
import type { ApplyHooks, Plan, Source, Tick } from './source.js';
import { STAY_POLLING_MS, Stay } from './stay.js';

export type RunOptions = ReconcileOptions & ReadOptions & Partial<Pick<ProviderOptions, 'env'>>;

/** Reads and plans once. `evidence` may have answers from an earlier look. */
export type Planner = (options: ReadOptions, evidence: EvidenceReader) => Promise<Pass>;

/** The source of a run that reads the cluster afresh for each plan. By itself it is one pass, which stays only for a switch that can't be left. */
export class Passes implements Source {
  protected readonly evidence: EvidenceReader;
  protected latest: Tick | undefined;
  private stay: Stay | undefined;
  private readonly began: number;
  private stayBegan = 0;
  private appliers = new Map<AbortSignal | undefined, Applier>();
  private secrets: SecretWriter | undefined;
  private current = new Set<string>();
  private readonly hooks = new Map<string, ApplyHooks>();

  constructor(
    protected readonly client: KubeClient,
    protected readonly options: RunOptions,
    protected readonly clock: Clock,
    private readonly planner: Planner,
    /** Called after each turn, to send what was kept until the changes had been made. */
    private readonly flush: () => Promise<void>,
  ) {
    this.evidence = new EvidenceReader(client, clock);
    this.began = clock.elapsed();
  }

  plan(): Promise<Plan | undefined> {
    if (!this.stay) return this.planWith({}, this.options.signal);
    this.evidence.forgetAllBut(() => false);
    return this.planWith({}, this.options.signal).catch((error: unknown) => {
      if (error instanceof ConnectionError || this.options.signal?.aborted) return undefined;
      throw error;
    });
  }

  async more(tick: Tick | undefined): Promise<boolean> {
    await this.endTurn(tick);
    const { clock, options } = this;
    if (!this.stay) [this.stay, this.stayBegan] = [Stay.after(this.lastTick()), clock.elapsed()];
    else if (tick) this.stay.take(this.lastTick());
    if (!this.stay || this.stay.isOver || this.whyCutShort()) return false;
    await clock.sleep(STAY_POLLING_MS, options.signal);
    // One turn after a rollout's time is up records its failure, and rolls back what should be.
    const until = Math.min(
      this.stayBegan + this.stay.timeoutMs + 2 * STAY_POLLING_MS,
      this.began + (options.timeoutMs || Infinity),
    );
    return !options.signal?.aborted && clock.elapsed() < until;
  }

  mayStart(change: Change): boolean {
    return !this.stay || this.stay.includes(change);
  }

  /** Once for each service is enough to begin no revision in vain. The applier looks again before each change. */
  async isCurrent(change: Change, { sources }: Plan): Promise<boolean> {
    const service = serviceOf(change.id);
    if (!isDeploy(change) || goesBack(change) || this.current.has(service)) return true;
    if (areFilesCurrent(sources, service)) this.current.add(service);
    return this.current.has(service);
  }

  apply(change: Change, plan: Plan, hooks: ApplyHooks): Promise<Outcome> {
    const signal = this.signalFor(change);
    this.secrets ??= new SecretWriter(this.client, plan, { env: process.env, ...this.options });
    const onWrite: ApplyHooks['onWrite'] = (made, write, stored) => {
      if (made.progress) plan.input.snapshot.put(entryOf(write.ref.type, stored));
      this.hooks.get(stepKey(made))?.onWrite(made, write, stored);
    };
    const applier =
      this.appliers.get(signal) ??
      applierFor(this.client, plan, { signal, onWrite, secrets: this.secrets, clock: this.clock });
    this.appliers.set(signal, applier);
    this.hooks.set(stepKey(change), hooks);
    return applier.apply(change, hooks.onWait);
  }

  get(ref: ObjectRef): Promise<unknown> {
    return this.client.get(ref);
  }

  async perform(write: Write, { input }: Plan): Promise<unknown> {
    const stored = await perform(this.client, write);
    input.snapshot.put(entryOf(write.ref.type, stored));
    return stored;
  }

  learn(question: Question, answer: Answer): void {
    this.evidence.put(question, answer);
  }

  isStopping(change: Change): boolean {
    return this.signalFor(change)?.aborted === true || this.appliers.get(this.signalFor(change))?.stopped !== undefined;
  }

  report(): Report {
    const { pass, outcomes } = this.stay?.first ?? this.lastTick();
    return reportPass(pass, {
      outcomes: this.stay?.outcomes ?? outcomes,
      histories: this.lastTick().histories,
      budget: pass.admission.budget,
      dryRun: false,
      stopped: this.whyCutShort() ?? this.stay?.whyUnfinished,
    });
  }

  protected lastTick(): Tick {
    if (!this.latest) throw new Error('A run has no report before its first plan');
    return this.latest;
  }

  protected whyCutShort(): string | undefined {
    const { outcomes } = this.lastTick();
    return Array.from(this.appliers.values(), (applier) => applier.whyCutShort(outcomes)).find(Boolean);
  }

  protected signalFor(_: Change): AbortSignal | undefined {
    return this.options.signal;
  }

  protected async planWith(more: Partial<ReadOptions>, signal: AbortSignal | undefined): Promise<Pass> {
    const pass = await untilAborted(this.planner({ ...this.options, ...more, dryRun: false }, this.evidence), signal);
    [this.appliers, this.secrets, this.current] = [new Map(), undefined, new Set()];
    return pass;
  }

  protected async endTurn(tick: Tick | undefined): Promise<void> {
    if (tick) this.latest = { pass: tick.pass, outcomes: tick.outcomes, histories: tick.histories };
    await this.flush();
  }
}
