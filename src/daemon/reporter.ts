import { describeProblem, isError } from '../config/problem.js';
import { serviceOf } from '../config/selector.js';
import type { Tree } from '../config/tree.js';
import type { Metrics } from '../metrics/metrics.js';
import type { Admission } from '../reconcile/admit/admit.js';
import type { Outcome } from '../reconcile/apply/outcome.js';
import { asPlanned, judged } from '../reconcile/apply/outcome.js';
import type { Listener } from '../reconcile/engine/events.js';
import type { Step, Subject } from '../reconcile/plan/step.js';
import { changeIn, isChange, marksBlockedDelete, stepKey } from '../reconcile/plan/step.js';
import { isReported } from '../reconcile/report/pass-report.js';
import { actionOf, reportOutcome, summarize } from '../reconcile/report/report.js';
import { countRollouts } from '../reconcile/revisions/counts.js';
import type { Revision } from '../reconcile/revisions/history.js';
import type { Action, InstanceReport, Problem, Report } from '../results.js';
import type { Clock } from '../timing.js';

export interface DaemonLog {
  outcome(instance: InstanceReport): void;
  warnings(instance: Pick<InstanceReport, 'id' | 'warnings'>): void;
  revision(service: string, revision: Revision): void;
  problems(problems: readonly Problem[]): void;
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}

const LOGGED_WHEN_OVER: readonly Action[] = ['held', 'failed', 'blocked'];

/** Turns what the daemon plans and does into logs and metrics. A state that lasts is logged only once. */
export class Reporter {
  /** The states are keyed by step key. */
  private states = new Map<string, { readonly id: string; readonly action: Action }>();
  private jobFailures = new Set<string>();
  private readonly failures = new Set<string>();
  private readonly changedAt = new Map<string, number>();
  private warned = new Set<string>();
  private skippedKinds = '';
  private passStarted: number | undefined;
  private latest: Admission | undefined;

  constructor(
    private readonly metrics: Metrics,
    private readonly log: DaemonLog,
    private readonly clock: Clock,
  ) {}

  readonly listener: Listener = (event) => {
    if (event.type === 'planned') this.planned(event.pass.admission);
    if (event.type === 'outcome') this.done(event.outcome);
    if (event.type === 'revision') this.log.revision(event.service, event.revision);
    if (event.type === 'warning') this.log.warn(event.message);
  };

  filesChanged(services: readonly string[], at: number): void {
    for (const service of services) this.changedAt.set(service, at);
  }

  /** Errors are left out, since they show as the failure of instances. */
  warnAbout(tree: Tree, changed: readonly string[]): void {
    if (changed.length === 0) return;
    const names = new Set(changed);
    const services = tree.services.filter(({ name }) => names.has(name));
    const sources = [tree, ...services, ...services.flatMap(({ instances }) => instances)];
    this.log.problems(sources.flatMap(({ problems }) => problems).filter((problem) => !isError(problem)));
  }

  warnAboutResources(problems: readonly Problem[]): void {
    const described = problems.map(describeProblem).join();
    if (described !== this.skippedKinds) this.log.problems(problems);
    this.skippedKinds = described;
  }

  private planned(admission: Admission): void {
    this.latest = admission;
    const wanted = admission.steps.filter((step) => changeIn(step));
    const keys = new Set(wanted.map(stepKey));
    for (const key of this.failures) if (!keys.has(key)) this.failures.delete(key);
    const busy = new Set(wanted.map(({ id }) => serviceOf(id)));
    for (const service of this.changedAt.keys()) if (!busy.has(service)) this.changedAt.delete(service);

    this.warnOnce(admission.steps);
    const [before, loggedFailures] = [this.states, this.jobFailures];
    this.jobFailures = new Set();
    this.states = new Map();
    for (const step of admission.steps) {
      const outcome = judged(asPlanned(step));
      const action = actionOf(outcome);
      const isPassing = step.type === 'withheld' && (step.cause === 'not-listed' || step.cause === 'unanswered');
      if (isChange(step) || action === 'unchanged' || isPassing || step.part || !isReported(outcome)) continue;
      this.states.set(stepKey(step), { id: step.id, action });
      // The log of a failed Job arrives a moment after its failure.
      const failure = step.type === 'withheld' && step.cause === 'before-deploy-failed' ? step.reason : undefined;
      if (failure) this.jobFailures.add(failure);
      if (before.get(stepKey(step))?.action !== action || (failure && !loggedFailures.has(failure)))
        this.log.outcome(reportOutcome(outcome));
    }
    // The end of a state that leads to a change is told by that change.
    for (const [key, { id, action }] of before) {
      const hasEnded = !this.states.has(key) && !keys.has(key);
      if (hasEnded && LOGGED_WHEN_OVER.includes(action)) this.log.info(`${id}: no longer ${action}`);
    }
  }

  private warnOnce(steps: readonly Step[]): void {
    const before = this.warned;
    this.warned = new Set();
    for (const step of steps) {
      const warnings = [...(step.warnings ?? []), ...driftWarnings(step)];
      for (const warning of warnings) this.warned.add(warning);
      this.log.warnings({ id: step.id, warnings: warnings.filter((warning) => !before.has(warning)) });
    }
  }

  private done(outcome: Outcome): void {
    const { step } = outcome;
    this.log.warnings({ id: step.id, warnings: outcome.warnings });
    if (isReported(outcome)) this.log.outcome(reportOutcome(outcome));
    if (outcome.type === 'failed') this.failures.add(stepKey(step));
    if (outcome.type !== 'applied') return;
    this.failures.delete(stepKey(step));
    if (step.subject !== 'instance' || marksBlockedDelete(outcome.step)) return;
    const since = this.changedAt.get(serviceOf(step.id));
    this.metrics.deploy(outcome.step.action, since === undefined ? undefined : (this.clock.elapsed() - since) / 1000);
  }

  passBegan(at: number): void {
    this.passStarted = at;
  }

  /** A pass is over when all that it found has been tried. */
  passEnded(couldRun: boolean): void {
    if (this.passStarted === undefined) return;
    const troubled =
      this.failures.size > 0 ||
      [...this.states.values()].some(({ action }) => action === 'failed' || action === 'blocked');
    this.metrics.pass(
      (this.clock.elapsed() - this.passStarted) / 1000,
      couldRun ? (troubled ? 'failed' : 'ok') : 'error',
    );
    this.passStarted = undefined;
  }

  /** The gauges are worked out for a scrape, and not after every change. */
  updateGauges(unchanged: readonly (readonly Step[])[]): void {
    if (!this.latest) return;
    const { budget } = this.latest;
    const steps = [...this.latest.steps.filter(({ part }) => !part), ...unchanged.flat()];
    const actionFor = (step: Step): Action =>
      this.failures.has(stepKey(step)) ? 'failed' : actionOf(judged(asPlanned(step)));
    const summaryOf = (wanted: Subject): Report['summary'] =>
      summarize(
        steps
          .filter(
            (step) =>
              step.subject === wanted ||
              (wanted === 'instance' && step.subject === 'cluster' && ['failed', 'blocked'].includes(actionFor(step))),
          )
          .map(actionFor),
      );
    this.metrics.fleet({
      summary: summaryOf('instance'),
      secrets: summaryOf('secret'),
      resources: summaryOf('resource'),
      budget,
      rollouts: countRollouts(steps.flatMap(({ progress }) => progress?.history ?? [])),
      drifted: steps.filter(({ drift }) => drift?.length).length,
    });
  }
}

function driftWarnings({ id, drift = [] }: Step): string[] {
  return drift.map(({ kind }) => `Its ${kind} has been edited by hand. "aldente diff ${id}" shows how.`);
}
