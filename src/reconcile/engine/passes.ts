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
import { isHalfWay, withSequel } from '../apply/outcome.js';
import { SecretWriter } from '../apply/secret-writer.js';
import type { Pass } from '../pass.js';
import type { Answer, Question } from '../plan/evidence.js';
import type { Change, Step } from '../plan/step.js';
import { goesBack, stepKey } from '../plan/step.js';
import { EvidenceReader } from '../read/evidence.js';
import type { ReadOptions } from '../read/reading.js';
import { entryOf } from '../read/snapshot.js';
import { areFilesCurrent } from '../read/sources.js';
import { applierFor } from '../replan.js';
import { reportPass } from '../report/pass-report.js';
import { isDeploy } from '../revisions/deployed.js';
import { DEFAULT_ROLLOUT_TIMEOUT_MS } from '../revisions/history.js';
import { keepsPass } from './pending.js';
import type { ApplyHooks, Plan, Source, Tick } from './source.js';

export type RunOptions = ReconcileOptions & ReadOptions & Partial<Pick<ProviderOptions, 'env'>>;

/** Reads and plans once. `evidence` may have answers from an earlier look. */
export type Planner = (options: ReadOptions, evidence: EvidenceReader) => Promise<Pass>;

/** The source of a run that reads the cluster afresh for each plan. By itself it is one pass, which stays only for a switch that can't be left. */
const STAY_POLLING_MS = 1000;

export class Passes implements Source {
  protected readonly evidence: EvidenceReader;
  protected latest: Tick | undefined;
  /** The first turn, the services that the pass stays for, and what later turns have made of them. */
  private stay:
    | { readonly first: Tick; readonly until: number; services: string[]; later: readonly Outcome[] }
    | undefined;
  private appliers = new Map<AbortSignal | undefined, Applier>();
  private secrets: SecretWriter | undefined;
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
    const { outcomes } = this.lastTick();
    if (this.stay && tick)
      this.stay.later = [
        ...this.stay.later.filter(({ type }) => type !== 'left'),
        ...outcomes.filter(({ step }) => this.isStaying(step)),
      ];
    // A later pass stays only while the rollout has time left.
    const owed = outcomes.filter(
      (outcome) =>
        keepsPass(outcome) &&
        (this.stay ? this.isStaying(outcome.step) : outcome.type === 'applied' || outcome.step.standing),
    );
    const failed = new Set(
      outcomes.flatMap(({ type, step }) =>
        (type === 'failed' || step.standing?.state === 'failed') &&
        !owed.some((each) => goesBack(each.step) && serviceOf(each.step.id) === serviceOf(step.id))
          ? serviceOf(step.id)
          : [],
      ),
    );
    const services = owed.map(({ step }) => serviceOf(step.id)).filter((service) => !failed.has(service));
    if (services.length === 0 || this.whyCutShort()) return false;
    const timeouts = owed.map(({ step }) => step.bundle?.rollout.timeoutMs ?? DEFAULT_ROLLOUT_TIMEOUT_MS);
    this.stay ??= {
      first: this.lastTick(),
      until: this.clock.elapsed() + Math.max(...timeouts) + 2 * STAY_POLLING_MS,
      services,
      later: [],
    };
    this.stay.services = services;
    await this.clock.sleep(STAY_POLLING_MS, this.options.signal);
    return !this.options.signal?.aborted && this.clock.elapsed() < this.stay.until;
  }

  private isStaying({ subject, id, progress }: Step): boolean {
    const service = progress?.history.service ?? (subject === 'instance' ? serviceOf(id) : '');
    return this.stay?.services.includes(service) === true;
  }

  mayStart(change: Change): boolean {
    return !this.stay || this.isStaying(change);
  }

  async isCurrent(change: Change, { sources }: Plan): Promise<boolean> {
    return !isDeploy(change) || goesBack(change) || areFilesCurrent(sources, serviceOf(change.id));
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
    const { histories, outcomes: latest } = this.lastTick();
    const { pass, outcomes } = this.stay?.first ?? this.lastTick();
    const followed = (first: Outcome): Outcome =>
      (this.stay?.later ?? [])
        .filter(({ step }) => stepKey(step) === stepKey(first.step))
        .reduce(
          (known, later) =>
            !isHalfWay(known) && (later.type === 'failed' || known.type === 'left') ? later : withSequel(known, later),
          first,
        );
    const unswitched = this.stay && latest.find((outcome) => keepsPass(outcome) && this.isStaying(outcome.step));
    return reportPass(pass, {
      outcomes: outcomes.map(followed),
      histories,
      budget: pass.admission.budget,
      dryRun: false,
      stopped: this.whyCutShort() ?? (unswitched && `The Service of ${unswitched.step.id} has not switched yet`),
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
    [this.appliers, this.secrets] = [new Map(), undefined];
    return pass;
  }

  protected async endTurn(tick: Tick | undefined): Promise<void> {
    if (tick) this.latest = { pass: tick.pass, outcomes: tick.outcomes, histories: tick.histories };
    await this.flush();
  }
}
