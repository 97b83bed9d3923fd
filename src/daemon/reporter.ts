import { isError } from '../config/problem.js';
import { serviceOf } from '../config/selector.js';
import type { Tree } from '../config/tree.js';
import type { Metrics } from '../metrics/metrics.js';
import { limitBounces } from '../reconcile/plan/limits.js';
import type { PlanInput } from '../reconcile/plan/plan.js';
import { inOrder, isChange, type Step } from '../reconcile/plan/step.js';
import { reportStep } from '../reconcile/report/report.js';
import type { Action, InstanceReport, Problem } from '../results.js';

export interface DaemonLog {
  outcome(instance: InstanceReport): void;
  problems(problems: readonly Problem[]): void;
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}

/** Turns what the daemon plans and does into logs and metrics. A state that lasts is logged when it begins. */
export class Reporter {
  private states = new Map<string, Action>();
  private readonly failures = new Set<string>();
  /** When each service's files last changed. */
  private readonly changedAt = new Map<string, number>();
  private passStarted: number | undefined;
  private latest: { readonly steps: readonly Step[]; readonly input: PlanInput } | undefined;

  constructor(
    private readonly metrics: Metrics,
    private readonly log: DaemonLog,
  ) {}

  filesChanged(services: readonly string[], at: number): void {
    for (const service of services) this.changedAt.set(service, at);
  }

  /** Errors are left out: they show as the failure of instances. */
  warnAbout(tree: Tree, changed: readonly string[]): void {
    if (changed.length === 0) return;
    const names = new Set(changed);
    const services = tree.services.filter(({ name }) => names.has(name));
    const sources = [tree, ...services, ...services.flatMap(({ instances }) => instances)];
    this.log.problems(sources.flatMap(({ problems }) => problems).filter((problem) => !isError(problem)));
  }

  planned(steps: readonly Step[], admitted: readonly Step[], input: PlanInput): void {
    this.latest = { steps, input };
    const waiting = new Set(steps.filter(isChange).map(({ id }) => id));
    for (const id of this.failures) if (!waiting.has(id)) this.failures.delete(id);
    const busy = new Set(Array.from(waiting, serviceOf));
    for (const service of this.changedAt.keys()) if (!busy.has(service)) this.changedAt.delete(service);

    const before = this.states;
    this.states = new Map();
    for (const step of [...steps, ...admitted]) {
      if (isChange(step) || step.action === 'unchanged') continue;
      this.states.set(step.id, step.action);
      if (before.get(step.id) !== step.action) this.log.outcome(reportStep(step));
    }
  }

  done(outcome: Step): void {
    this.log.outcome(reportStep(outcome));
    if (outcome.action === 'failed') this.failures.add(outcome.id);
    if (!isChange(outcome)) return;
    this.failures.delete(outcome.id);
    const since = this.changedAt.get(serviceOf(outcome.id));
    this.metrics.deploy(outcome.action, since === undefined ? undefined : (performance.now() - since) / 1000);
  }

  passBegan(at: number): void {
    this.passStarted = at;
  }

  /** A pass is over when all that it found has been tried. */
  passEnded(couldRun: boolean): void {
    if (this.passStarted === undefined) return;
    const troubled =
      this.failures.size > 0 || [...this.states.values()].some((action) => action === 'failed' || action === 'blocked');
    this.metrics.pass((performance.now() - this.passStarted) / 1000, couldRun ? (troubled ? 'failed' : 'ok') : 'error');
    this.passStarted = undefined;
  }

  /** Worked out for a scrape, and not after every change. */
  updateGauges(): void {
    if (!this.latest) return;
    const { steps, budget } = limitBounces(inOrder(this.latest.steps), this.latest.input);
    const summary: Partial<Record<Action, number>> = {};
    for (const { id, action } of steps) {
      const shown = this.failures.has(id) ? 'failed' : action;
      summary[shown] = (summary[shown] ?? 0) + 1;
    }
    this.metrics.fleet({ summary, budget, drifted: steps.filter(({ drift }) => drift?.length).length });
  }
}
