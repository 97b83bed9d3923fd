import { MANIFESTS } from '../../config/loaded.js';
import { instanceOf, serviceOf } from '../../config/selector.js';
import { messageOf, UserError } from '../../errors.js';
import { hasPrimary } from '../../format/bundle.js';
import { APPLIED_HASH } from '../../format/label-keys.js';
import { ConnectionError } from '../../kube/api-error.js';
import type { ObjectRef } from '../../kube/resources.js';
import { RESOURCES } from '../../kube/resources.js';
import type { Report } from '../../results.js';
import { backoffMs } from '../../timing.js';
import { isJudged } from '../../wrappers/health.js';
import { isApplied } from '../../wrappers/members/applied.js';
import type { Outcome } from '../apply/outcome.js';
import { asPlanned, isHalfWay, withSequel } from '../apply/outcome.js';
import type { Pass } from '../pass.js';
import { recordIn } from '../plan/deploy.js';
import { membersLike } from '../plan/family.js';
import type { Change } from '../plan/step.js';
import {
  appliedForHealth,
  changeIn,
  goesBack,
  isChange,
  isInCanary,
  stepKey,
  waitsForPods,
  writesWorkload,
} from '../plan/step.js';
import { reportPass } from '../report/pass-report.js';
import { actionOf } from '../report/report.js';
import { DEFAULT_ROLLOUT_TIMEOUT_MS } from '../revisions/history.js';
import { RolloutWatcher } from '../rollout/watcher.js';
import type { Deadline } from './deadline.js';
import type { Listener } from './events.js';
import { Passes } from './passes.js';
import { isPending } from './pending.js';
import type { Plan, Tick } from './source.js';

const POLLING = { firstMs: 100, longestMs: 1000 };
/** How often the fleet is read again while a step waits for something that is not watched, such as a Job. */
const RETRY_MS = 3000;

/** The source of `--wait`: it follows the rollouts, and plans again when one ends or deferred work may go on. */
export class WaitingPasses extends Passes {
  /** What this run did, and how that ended, counts for more than a later turn finding nothing to do. */
  private readonly outcomes = new Map<string, Outcome>();
  /** What later turns have made of the parts that waited. */
  private readonly sequels = new Map<string, Outcome[]>();
  private readonly watcher = new RolloutWatcher(this.client, (question) => this.evidence.verdictOn(question));
  /** The steps that the first plan had work for. Whatever else changes during the wait is another run's business. */
  private inPlay: ReadonlySet<string> | undefined;
  private writesLeft = this.options.rateLimit || Infinity;
  private isOutOfTime = false;
  private stopped: string | undefined;
  private readonly signal: AbortSignal;

  constructor(
    private readonly deadline: Deadline,
    private readonly emit: Listener,
    ...base: ConstructorParameters<typeof Passes>
  ) {
    super(...base);
    this.signal = AbortSignal.any([deadline.signal, ...(this.options.signal ? [this.options.signal] : [])]);
  }

  override async plan(): Promise<Plan | undefined> {
    const { isOutOfTime } = this;
    // An end that the watcher has seen is not looked for again: a pod in a crash loop may be up just then.
    this.evidence.forgetAllBut(
      (_, answer) => answer.about === 'content' || ('verdict' in answer && answer.verdict.state !== 'rolling'),
    );
    const rateLimit = Number.isFinite(this.writesLeft) ? this.writesLeft : undefined;
    try {
      return await this.planWith({ rateLimit, isOutOfTime }, isOutOfTime ? this.options.signal : this.signal);
    } catch (error) {
      if (!this.latest || !(error instanceof UserError || error === this.signal.reason)) throw error;
      // The API server may restart during a long wait.
      if (error instanceof ConnectionError || error === this.signal.reason) return undefined;
      if (this.hasPendingWork()) throw error;
      this.emit({ type: 'warning', message: `The history was not updated. ${messageOf(error)}` });
      return undefined;
    } finally {
      // Pods that are under watch may yet fail.
      this.evidence.forgetAllBut((_, answer) => !(answer.about === 'rollout' && answer.verdict.state === 'complete'));
    }
  }

  override mayStart(change: Change): boolean {
    if (!this.inPlay || change.progress || goesBack(change)) return true;
    if (this.isOutOfTime || (this.writesLeft === 0 && writesWorkload(change))) return false;
    return change.subject === 'cluster' || (this.inPlay.has(change.id) && !this.hasFailed(change.id));
  }

  override async more(tick: Tick | undefined): Promise<boolean> {
    await this.endTurn(tick);
    if (tick) this.take(this.lastTick());
    this.stopped ??= this.whyCutShort();
    if (this.isOutOfTime || (this.stopped && !this.deadline.signal.aborted)) return false;
    if (await this.untilNextTurn()) return true;
    if (!this.signal.aborted) return false;

    const timedOut = this.deadline.signal.aborted;
    const ended = timedOut ? await this.look(`${messageOf(this.deadline.signal.reason)}.`) : [];
    if (this.watcher.ids.length > 0 || this.hasPendingWork()) this.stopped ??= messageOf(this.signal.reason);
    // One more turn records the ends, and rolls back what should be.
    this.isOutOfTime = ended.length > 0;
    return this.isOutOfTime;
  }

  override report(): Report {
    const { pass, histories } = this.lastTick();
    const outcomes = [...this.outcomes.keys()].flatMap((key) => this.outcomeOf(key) ?? []);
    const held = this.options.selectors?.length ? outcomes.find((outcome) => actionOf(outcome) === 'held') : undefined;
    const whyHeld =
      held && `${held.step.id} is held, so it was not deployed. "aldente release ${held.step.id}" ends the hold`;
    const frozen = outcomes.find(({ step }) => step.type === 'withheld' && step.cause === 'freeze');
    const whyFrozen =
      this.options.selectors?.length && frozen
        ? `${frozen.step.id} is frozen, so it was not deployed. --ignore-freeze overrides that`
        : undefined;
    const hasFailure = outcomes.some(isFailure);
    const left = outcomes.find(
      ({ step }) => step.type === 'withheld' && step.cause === 'dependency' && step.subject === 'instance',
    );
    const whyLeft =
      this.options.selectors?.length && left && !hasFailure
        ? `${left.step.id} was not deployed, as it waits for what this run leaves out. Name that too, or run a pass over the whole tree`
        : undefined;
    return reportPass(pass, {
      outcomes,
      histories,
      budget: pass.admission.budget,
      dryRun: false,
      stopped: this.stopped ?? whyHeld ?? whyFrozen ?? whyLeft,
    });
  }

  /** Going back is not cut short by the time limit, which may be what calls for it. */
  protected override signalFor(change: Change): AbortSignal | undefined {
    return change.progress || goesBack(change) ? this.options.signal : this.signal;
  }

  /** Follows the rollouts until another plan is due. `false` if none is, or if the run is ending. */
  private async untilNextTurn(): Promise<boolean> {
    const began = this.clock.elapsed();
    const dueAt = this.nextDueTime();
    // An abort has nothing to roll out, so the next turn can end its revision.
    let hasEnded = this.lastTick().outcomes.some(hasAborted);
    for (let looks = 0; !this.signal.aborted; looks++) {
      const ended = await this.look().catch((error: unknown) => {
        if (!(error instanceof ConnectionError)) throw error;
        return [];
      });
      hasEnded ||= ended.length > 0;
      const [isPending, isWatching] = [this.hasPendingWork(), this.watcher.ids.length > 0];
      if (!isPending && !isWatching) return hasEnded && this.lastTick().histories.size > 0;
      const hasWaited = this.clock.elapsed() - began > RETRY_MS;
      if (ended.some(({ type }) => type === 'failed') || (isPending && (hasEnded || hasWaited))) return true;
      if (this.clock.now() >= dueAt && (looks > 0 || hasWaited)) return true;
      await this.clock.sleep(backoffMs(POLLING, looks), this.signal);
    }
    return false;
  }

  /** When the first of the watched rollouts runs out of time, or has a checkpoint. */
  private nextDueTime(): number {
    const { histories } = this.lastTick();
    const times = this.watcher.ids.flatMap((id) => {
      const rollout = histories.get(serviceOf(id))?.rollouts[instanceOf(id)];
      return rollout && rollout.failure === undefined ? Date.parse(rollout.since) + rollout.timeoutMs : [];
    });
    const steps = this.lastTick().outcomes.map(({ step }) => step);
    const ofTrials = steps.flatMap(({ standing, bundle }) => {
      if (standing?.trial) return standing.dueAt ?? [];
      // A canary that this turn has begun has no standing yet.
      return bundle?.trial ? this.clock.now() + (bundle.rollout.timeoutMs ?? DEFAULT_ROLLOUT_TIMEOUT_MS) : [];
    });
    for (const time of [...times, ...ofTrials]) this.deadline.allowFor(time);
    const checkpoints = ofTrials.length > 0 ? steps.map(({ progress }) => progress?.lookAgainAt ?? Infinity) : [];
    return [...times, ...checkpoints].reduce((first, time) => Math.min(first, time), Infinity);
  }

  private async look(timedOut?: string): Promise<readonly Outcome[]> {
    const { ended, rolling } = await this.watcher.look(timedOut);
    const trials = this.lastTick().outcomes.flatMap(({ step: { id, standing } }) =>
      standing?.cause ? { id, trial: standing.trial } : [],
    );
    this.emit({ type: 'rollouts', rollouts: [...rolling, ...trials] });
    for (const outcome of ended) {
      this.outcomes.set(stepKey(outcome.step), outcome);
      this.emit({ type: 'outcome', outcome });
    }
    return ended;
  }

  private take({ outcomes, pass }: Tick): void {
    const isFirst = !this.inPlay;
    this.inPlay ??= new Set(outcomes.flatMap(({ step }) => (step.type === 'unchanged' ? [] : step.id)));
    // What an earlier turn did for a withheld instance is still among its writes, but no longer describes its state.
    for (const [key, outcome] of this.outcomes) {
      if (outcome.type === 'applied' && outcome.step.part && outcome.step.reason)
        this.outcomes.set(key, { ...outcome, step: { ...outcome.step, reason: undefined, edits: [] } });
    }
    for (const found of outcomes) {
      const { step } = found;
      // Someone may have mended the cause since an earlier run gave up.
      const outcome = step.type === 'unchanged' && step.standing?.mayRecover ? asPlanned(step) : found;
      const known = this.outcomes.get(stepKey(step));
      if (outcome.type === 'planned' || known?.step === step) continue;
      const end = endOfRollout(known, outcome);
      if (end) {
        this.outcomes.set(stepKey(step), end);
        this.watcher.remove(step.id);
        continue;
      }
      const wrote = outcome.type === 'applied' && writesWorkload(outcome.step);
      if (wrote) this.writesLeft--;
      const hasNoVerdict = step.type === 'withheld' && step.cause === 'no-verdict';
      const isSequel = known !== undefined && isHalfWay(known) && !(wrote && step.bundle) && !hasNoVerdict;
      if (isSequel) {
        const earlier =
          this.sequels.get(stepKey(step))?.filter((each) => each.type !== 'left' && each.step !== step) ?? [];
        this.sequels.set(stepKey(step), [...earlier, outcome]);
      }
      const isReplaced =
        !isSequel && (!known || actionOf(known) === 'deferred' || hasNoVerdict || (wrote && step.bundle !== undefined));
      if (isReplaced) {
        this.outcomes.set(stepKey(step), {
          ...outcome,
          rollout: outcome.rollout ?? (wrote || hasNoVerdict ? undefined : known?.rollout),
        });
        this.sequels.delete(stepKey(step));
      }
      if (
        step.subject === 'instance' &&
        step.bundle &&
        !step.bundle.primary &&
        !step.part &&
        (isReplaced || outcome.type === 'applied')
      )
        this.watchManifests(this.outcomes.get(stepKey(step)) ?? outcome, outcome, isFirst, pass);
      if (!isReplaced || isInCanary(step) || hasNoVerdict) continue;
      const { subject, bundle, target, part } = step;
      if (subject !== 'instance' || !hasPrimary(bundle) || !target || part || target.type === RESOURCES.CronJob)
        continue;
      if (wrote || ((isFirst || known) && this.wasRolling(outcome, target, pass)))
        this.watcher.add({ outcome, bundle });
    }
  }

  /** Follows what the turn has applied. The first turn adds what an earlier run did, or all that is named. */
  private watchManifests(reported: Outcome, { type, step }: Outcome, isFirst: boolean, { input }: Pass): void {
    const { bundle } = step;
    if (!bundle || type === 'failed' || reported.type === 'failed') return;
    const applied = type === 'applied' ? appliedForHealth(step) : [];
    const open = recordIn(input, bundle.service).history.rollouts[MANIFESTS]?.objects ?? [];
    const earlier = membersLike(bundle, isFirst ? isJudged : () => false, input).flatMap(({ object, ref, live }) => {
      const hash = object.metadata.annotations?.[APPLIED_HASH] ?? '';
      const isWanted = this.options.selectors?.length || open.some((each) => each.hash === hash);
      return isWanted && live && isApplied(object, live) ? { ...ref, hash } : [];
    });
    this.watcher.addObjects(reported, [...earlier, ...applied]);
  }

  private outcomeOf(key: string): Outcome | undefined {
    const known = this.outcomes.get(key);
    return known && (this.sequels.get(key) ?? []).reduce(withSequel, known);
  }

  private wasRolling(outcome: Outcome, target: ObjectRef, { input }: Pass): boolean {
    const { step } = outcome;
    if (step.type === 'withheld' && waitsForPods(step))
      return outcome.type !== 'failed' && !this.outcomes.get(stepKey(step))?.rollout;
    if (!['unchanged', 'related', 'drift'].includes(actionOf(outcome))) return false;
    const live = input.snapshot.workload(target);
    const isPausedMidway = live?.rolloutControl?.type === 'paused' && !live.isRolledOut;
    // A named instance is always looked at: only its pods can tell that the old ones are gone.
    return Boolean(
      this.options.selectors?.length ||
        outcome.step.standing ||
        isPausedMidway ||
        live?.isRollingOut(input.controls.now),
    );
  }

  private hasFailed(id: string): boolean {
    const known = this.outcomeOf(stepKey({ subject: 'instance', id }));
    return known !== undefined && isFailure(known);
  }

  private hasPendingWork(): boolean {
    return this.writesLeft > 0 && isPending(this.lastTick(), (id) => this.hasFailed(id), this.deadline.endsAt);
  }
}

function isFailure(outcome: Outcome): boolean {
  return ['failed', 'blocked'].includes(actionOf(outcome));
}

/** What to report if a turn has found a rollout failed or rolled back, whichever run did that. */
function endOfRollout(known: Outcome | undefined, outcome: Outcome): Outcome | undefined {
  const { step } = outcome;
  const wasUndone =
    known?.rollout === 'failed' &&
    step.type === 'withheld' &&
    (step.cause === 'rejected' || step.cause === 'rolled-back');
  const found = wasUndone
    ? { rollout: 'rolled-back' as const, reason: step.reason }
    : outcome.type === 'failed' && outcome.rollout
      ? outcome
      : undefined;
  if (!found || !known) return found && outcome;
  if (known.rollout === 'rolled-back') return known;
  // The watcher's account of the pod stands, and the turn adds what has been done about it.
  const sequel = found.reason.slice(wasUndone ? 0 : (step.standing?.reason?.length ?? 0)).trim();
  const lines =
    known.type === 'failed' ? [known.reason, ...(known.reason.includes(sequel) ? [] : [sequel])] : [found.reason];
  return {
    type: 'failed',
    step: changeIn(known.step) ? known.step : step,
    rollout: found.rollout,
    reason: lines.join('\n'),
    warnings: known.warnings,
    revision: known.revision,
  };
}

function hasAborted({ step, rollout, type }: Outcome): boolean {
  const isMade = type === 'applied' || rollout === 'rolled-back';
  return isMade && isChange(step) && goesBack(step) && step.parts.some(({ role }) => role === 'try');
}
