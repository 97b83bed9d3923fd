import type { Pass } from '../../reconcile/pass.js';
import type { Step } from '../../reconcile/plan/step.js';
import { changeIn, goesBack, waitsForPods } from '../../reconcile/plan/step.js';
import type { Cause } from '../../reconcile/plan/waits.js';
import { CAUSES, outlasts } from '../../reconcile/plan/waits.js';
import { describeWayBack } from '../../reconcile/revisions/pins.js';
import type { Awaited, NextStep } from '../../results.js';
import { byCodePoint } from '../../values.js';
import type { InstanceView } from '../view.js';
import { describeChangeIn, describeNext, nextStepOf, summaryOf, viewsOf } from '../view.js';

type Verdict = Pick<Awaited, 'state' | 'reason'>;

const DONE: Verdict = { state: 'done' };
/** No pass is meant to change these. */
const LEFT_ALONE: readonly Cause[] = ['not-deployed', 'alias', 'kept', 'no-proof', 'no-prune'];
/** They stand even where there is nothing to change. */
const HOLDS: readonly Cause[] = ['hold', 'rolled-back', 'rejected'];

/** How far the cluster is from running this checkout. */
export function judgePass(pass: Pass, deadline = Infinity): Awaited[] {
  const instances = Array.from(viewsOf(pass).values(), (view) => ({
    id: view.id,
    ...judgeInstance(view, deadline),
    ...summaryOf(view),
  }));
  // Namespaces and records are written along the way, so they matter only when they are in the way.
  const others = pass.admission.steps
    .filter(
      ({ subject, part, type }) => subject !== 'instance' && !part && (subject !== 'cluster' || type !== 'change'),
    )
    .map((step) => {
      const next = nextStepOf(step);
      return { id: step.id, ...(judgeStep(step, next, deadline) ?? DONE), next };
    });
  return [
    ...others.filter(({ state }) => state !== 'done'),
    ...instances.sort((left, right) => byCodePoint(left.id, right.id)),
  ];
}

function judgeInstance(view: InstanceView, deadline: number): Verdict {
  const { step, next, health, pin } = view;
  const isOvertaken = next.cause === 'older-commit';
  // What a later commit has pinned may well be older than this one.
  if (pin && (goesBack(step) || isOvertaken))
    return { state: 'failed', reason: `Rolled back ${describeWayBack(pin)} by ${pin.by}: ${pin.reason}` };
  if (waitsInVain(view)) return { state: 'failed', reason: health.cause };
  // While a change is to come, the health is that of what it replaces.
  const verdict = judgeStep(step, next, deadline);
  if (verdict) return verdict;
  const later = isOvertaken ? 'A later commit has deployed it. ' : '';
  if (health.state === 'failed') return { state: 'failed', reason: `${later}${health.cause}` };
  if (health.state === 'progressing') return { state: 'waiting', reason: `${later}${health.cause}` };
  return { state: 'done', reason: later.trim() || undefined };
}

/** Whether the rest of a change waits for a part that has been made, and has failed. */
function waitsInVain({ step, health, objects }: InstanceView): boolean {
  if (step.type !== 'withheld' || !waitsForPods(step) || health.state !== 'failed') return false;
  return !objects?.some(({ state, health }) => state === 'differs' && health !== undefined && health !== 'healthy');
}

/** `undefined` if the cluster has what the checkout asks for, or what a later commit does. */
function judgeStep(step: Step, next: NextStep, deadline: number): Verdict | undefined {
  const reason = describeNext(next);
  if (step.type === 'unchanged') return undefined;
  if (step.type === 'invalid' || next.refusal !== undefined) return { state: 'failed', reason };
  if (step.type === 'change') {
    const waits = next.cause === undefined ? '' : ` ${next.reason}`;
    return { state: 'waiting', reason: `No pass has made this change yet: ${describeChangeIn(next)}.${waits}` };
  }
  if (step.cause === 'older-commit' || (HOLDS.includes(step.cause) && !changeIn(step))) return undefined;
  if (LEFT_ALONE.includes(step.cause)) return { state: 'done', reason };
  const { endedBy, isExpected } = CAUSES[step.cause];
  return { state: (endedBy === 'person' && !isExpected) || outlasts(step, deadline) ? 'failed' : 'waiting', reason };
}
