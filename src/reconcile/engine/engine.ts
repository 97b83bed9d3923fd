import { serviceOf } from '../../config/selector.js';
import { messageOf, UserError } from '../../errors.js';
import type { Clock } from '../../timing.js';
import { unlessEmpty } from '../../values.js';
import type { Outcome } from '../apply/outcome.js';
import { asPlanned, judged } from '../apply/outcome.js';
import { ChangeQueue } from '../apply/queue.js';
import type { Pass } from '../pass.js';
import { activeRecordsIn, recordIn } from '../plan/deploy.js';
import type { Change } from '../plan/step.js';
import { isChange, stepKey } from '../plan/step.js';
import { isDeploy } from '../revisions/deployed.js';
import type { History } from '../revisions/history.js';
import type { Listener } from './events.js';
import { revisionEvents } from './events.js';
import type { Pace } from './pace.js';
import type { RecorderOptions } from './recorder.js';
import { Recorder } from './recorder.js';
import type { ApplyHooks, Source, Tick } from './source.js';

export interface EngineOptions extends RecorderOptions {
  readonly concurrency?: number | undefined;
}

/**
 * The one loop that deploys: it takes a plan, asks the guards, records the revision and makes the changes. A pass,
 * `--wait` and the daemon differ only in their source and their pace.
 */
export class Engine {
  private readonly queue: ChangeQueue;
  private readonly recorder: Recorder;
  private latest: Pass | undefined;
  private readonly bugs: unknown[] = [];

  constructor(
    private readonly source: Source,
    private readonly pace: Pace,
    clock: Clock,
    private readonly emit: Listener,
    options: EngineOptions,
  ) {
    this.recorder = new Recorder(source, clock, emit, options);
    this.queue = new ChangeQueue({
      concurrency: options.concurrency,
      mayStart: (change) => !pace.isContinuous || (source.mayStart(change) && !this.wouldBeOvertaken(change)),
      apply: (change, release) => this.carryOut(change, release),
      onEnd: () => source.onEnd?.(),
    });
  }

  /** How many changes wait or are being made. */
  get depth(): number {
    return this.queue.depth;
  }

  async run(): Promise<void> {
    while (await this.source.more(await this.tick()));
    await this.queue.drain();
    await this.recorder.settle(() => true);
  }

  async tick(): Promise<Tick | undefined> {
    const { source, pace, queue } = this;
    const plan = await source.plan();
    if (!plan) {
      queue.offer([]);
      pace.pause();
      return undefined;
    }
    pace.begin(plan);
    let pass = { ...plan, admission: pace.admit(plan, queue.inFlight) };
    this.emit({ type: 'planned', pass });
    for (;;) {
      this.latest = pass;
      const { admission } = pass;
      const chosen = pace.choose(
        admission,
        admission.startable.filter((change) => pace.isContinuous || source.mayStart(change)),
      );
      queue.offer(chosen);
      if (pace.isContinuous || queue.depth === 0) break;
      await (chosen.length > 0 ? queue.slotsFree() : queue.nextEnd());
      if (this.bugs.length > 0) throw this.bugs[0];
      pass = { ...plan, admission: pace.admit(plan, queue.inFlight) };
    }
    const busy = new Set(
      [...queue.inFlight, ...(pace.isContinuous ? pass.admission.startable : [])].map(({ id }) => serviceOf(id)),
    );
    const settling = this.recorder.settle((service) => !busy.has(service));
    if (!pace.isContinuous) await settling;
    return this.tickOf(pass);
  }

  /** A change of an earlier plan that is still being made would bring the rejected version after the rollback. */
  private wouldBeOvertaken({ progress, isOptional }: Change): boolean {
    const service = isOptional ? undefined : progress?.history.service;
    return (
      service !== undefined && this.queue.inFlight.some((other) => isDeploy(other) && serviceOf(other.id) === service)
    );
  }

  private tickOf(pass: Pass): Tick {
    const { pace } = this;
    return {
      pass,
      get outcomes(): Outcome[] {
        return pass.admission.steps.map((step) =>
          judged((isChange(step) ? pace.outcomeOf(step) : undefined) ?? asPlanned(step)),
        );
      },
      get histories(): Map<string, History> {
        return new Map(activeRecordsIn(pass.input).map(({ history }) => [history.service, history]));
      },
    };
  }

  private async carryOut(change: Change, onWait: () => void): Promise<void> {
    const outcome = await this.attempt(change, onWait).catch((error: unknown) => this.failure(change, error));
    this.pace.ended(change, outcome);
    if (!outcome) return;
    if (change.isOptional && outcome.type === 'failed')
      this.emit({ type: 'warning', message: `The history was not updated. ${outcome.reason}` });
    else this.emit({ type: 'outcome', outcome: judged(outcome) });
  }

  /** A pass ends on a bug. The daemon goes on with the other changes. */
  private failure(change: Change, error: unknown): Outcome {
    if (!(error instanceof UserError)) this.bugs[0] ??= error;
    return { type: 'failed', step: change, reason: messageOf(error) };
  }

  private async attempt(change: Change, onWait: () => void): Promise<Outcome | undefined> {
    const { source, recorder, latest: pass } = this;
    if (!pass || !(await source.isCurrent(change, pass))) return undefined;
    const before = change.progress && recordIn(pass.input, change.progress.history.service).history;
    const noted = source.isStopping(change) ? {} : await recorder.open(change, pass);
    if (noted.obstacle) return noted.obstacle;
    let isWritten = false;
    const onWrite: ApplyHooks['onWrite'] = (made, write, stored) => {
      isWritten ||= change.target === undefined || write.ref.type === change.target.type;
      this.emit({ type: 'wrote', change: made, write, stored, run: pass.sources.run });
    };
    const outcome = await source
      .apply(change, pass, { onWait, onWrite })
      .catch((error: unknown) => this.failure(change, error));
    recorder.ended(change, outcome, isWritten);
    if (before && change.progress && isWritten)
      for (const event of revisionEvents(before, change.progress.history)) this.emit(event);
    // The next plan knows only what the record has, and going back deletes the pod whose log tells why.
    const undone = this.pace.isContinuous && change.progress && isWritten ? pass.admission.steps : [];
    for (const { id, standing, after } of undone.filter(isChange))
      if (standing?.state === 'rolled-back' && after?.includes(stepKey(change)))
        this.emit({ type: 'warning', message: `${id} goes back. ${standing.reason}` });
    const warnings = [...(outcome.warnings ?? []), ...(noted.warnings ?? [])];
    return { ...outcome, revision: noted.revision, warnings: unlessEmpty(warnings) };
  }
}
