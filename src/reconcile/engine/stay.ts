import { serviceOf } from '../../config/selector.js';
import type { Outcome } from '../apply/outcome.js';
import { isHalfWay, withSequel } from '../apply/outcome.js';
import { waitsIn } from '../plan/parts.js';
import type { Step } from '../plan/step.js';
import { changeIn, goesBack, stepKey } from '../plan/step.js';
import { CAUSES } from '../plan/waits.js';
import { DEFAULT_ROLLOUT_TIMEOUT_MS } from '../revisions/history.js';
import type { Tick } from './source.js';

// A pass without `--wait` stays while a Service is in a form that is only good as long as a run attends to it.

export const STAY_POLLING_MS = 1000;

/** Whether the step leaves a Service in such a form, and the pods may yet end that. */
export function keepsPass({ type, step, rollout }: Outcome): boolean {
  const waits = waitsIn(changeIn(step) ?? { parts: [] }).filter((wait) => wait.keepsPass);
  if (waits.length === 0 || (step.type === 'withheld' && CAUSES[step.cause].endedBy === 'person')) return false;
  // Pods that got ready after their time was up have had the Service switched to them all the same.
  const isLate = step.standing?.mayRecover === true && waits.some(({ cause }) => cause === 'old-pods');
  return type === 'applied' || type === 'left' || rollout === 'rolled-back' || isLate;
}

/** The services that such steps are of, but for those in which something else has failed. */
function owedServices(outcomes: readonly Outcome[]): string[] {
  const owed = outcomes.filter(keepsPass);
  if (owed.length === 0) return [];
  const outlastsFailure = ({ step }: Outcome): boolean => goesBack(step) || step.standing?.mayRecover === true;
  const failed = outcomes.flatMap(({ type, step }) => (type === 'failed' ? serviceOf(step.id) : []));
  return owed.flatMap((outcome) => {
    const service = serviceOf(outcome.step.id);
    return outlastsFailure(outcome) || !failed.includes(service) ? service : [];
  });
}

export class Stay {
  /** What the later turns have made of the services. */
  private later: readonly Outcome[] = [];

  private constructor(
    readonly first: Tick,
    private services: readonly string[],
    /** How long the slowest of their rollouts may take. */
    readonly timeoutMs: number,
  ) {}

  /** A pass that finds what an earlier one has left stays only while the rollout is open. */
  static after(first: Tick): Stay | undefined {
    const underWay = first.outcomes.filter(({ type, step }) => type !== 'left' || step.standing);
    const services = owedServices(underWay);
    const timeouts = underWay
      .filter(keepsPass)
      .map(({ step }) => step.bundle?.rollout.timeoutMs ?? DEFAULT_ROLLOUT_TIMEOUT_MS);
    return services.length > 0 ? new Stay(first, services, Math.max(...timeouts)) : undefined;
  }

  get isOver(): boolean {
    return this.services.length === 0;
  }

  includes({ subject, id, progress }: Step): boolean {
    return this.services.includes(progress?.history.service ?? (subject === 'instance' ? serviceOf(id) : ''));
  }

  take({ outcomes }: Tick): void {
    const own = outcomes.filter(({ step }) => this.includes(step));
    this.later = [...this.later.filter(({ type, step }) => type !== 'left' || !this.includes(step)), ...own];
    this.services = owedServices(own);
  }

  /** The outcomes of the first turn, with what became of each. */
  get outcomes(): Outcome[] {
    const followed = (known: Outcome, next: Outcome): Outcome =>
      !isHalfWay(known) && (next.type === 'failed' || known.type === 'left') ? next : withSequel(known, next);
    return this.first.outcomes.map((first) =>
      this.later.filter(({ step }) => stepKey(step) === stepKey(first.step)).reduce(followed, first),
    );
  }

  get whyUnfinished(): string | undefined {
    return this.isOver ? undefined : `A Service of ${[...new Set(this.services)].join(', ')} has not switched yet`;
  }
}
