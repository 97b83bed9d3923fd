import { groupBy } from '../../values.js';
import { waitsIn } from '../plan/parts.js';
import { goesBack } from '../plan/step.js';
import type { Wait } from '../plan/waits.js';
import { CAUSES, outlasts } from '../plan/waits.js';
import type { Tick } from './source.js';
import { keepsPass } from './stay.js';

/**
 * Whether waiting can set any of this turn's withheld steps free. Each wait says what ends it, and whom it is for.
 * `hasFailed` tells of the instances that an earlier turn has given up on.
 */
export function isPending(
  { outcomes, pass }: Pick<Tick, 'outcomes' | 'pass'>,
  hasFailed: (id: string) => boolean,
  deadline: number,
): boolean {
  const byId = groupBy(
    outcomes.filter(({ step }) => !step.part),
    ({ step }) => step.id,
  );
  const isOnItsWay = (id: string, asking: readonly string[]): boolean =>
    !hasFailed(id) &&
    (asking.includes(id) ||
      (byId.get(id) ?? []).some(
        (outcome) =>
          outcome.type !== 'failed' &&
          outcome.step.type !== 'invalid' &&
          (outcome.step.type !== 'withheld' || canEnd(id, outcome.step, asking)),
      ));
  const canEnd = (id: string, { cause, until, awaited = [] }: Wait, asking: readonly string[]): boolean => {
    if (outlasts({ until }, deadline)) return false;
    if (CAUSES[cause].endedBy !== 'health')
      return CAUSES[cause].endedBy === 'time' || CAUSES[cause].isExpected === true;
    // The slots of failed rollouts never come free, and any other is enough.
    if (cause === 'budget') return awaited.filter(hasFailed).length < (pass.admission.budget?.limit ?? 0);
    return awaited.every((other) => isOnItsWay(other, [...asking, id]));
  };
  return outcomes.some((outcome) => {
    const { type, step } = outcome;
    // The instance has failed, but its way back must not be left half done.
    if (goesBack(step) && keepsPass(outcome)) return true;
    if (step.subject !== 'instance' || hasFailed(step.id)) return false;
    // The predecessor of an instance that has moved is still to be deleted.
    if (type === 'applied')
      return (
        (step.move !== undefined && pass.input.options.prune !== false) ||
        waitsIn(step).some((wait) => canEnd(step.id, wait, []))
      );
    return step.type === 'withheld' && canEnd(step.id, step, []);
  });
}
