import { conventionFor } from '../../format/convention.js';
import { identityOf } from '../../format/identity.js';
import { describeSpan } from '../../values.js';
import { holdOn } from '../plan/hold.js';
import type { Step } from '../plan/step.js';
import { changeIn, goesBack, isChange, withhold } from '../plan/step.js';
import type { Hold } from '../read/controls.js';
import type { AdmitContext, Guard } from './attempts.js';

/** Withholds whatever a pass would do about an instance that someone has put on hold. */
export const respectHolds: Guard = (steps, context) =>
  steps.map((step) => {
    const isHoldable =
      step.subject !== 'secret' &&
      (step.bundle ?? changeIn(step)) !== undefined &&
      !(goesBack(step) && step.bundle?.restores?.isByHand);
    const hold = isHoldable ? (holdOn(step.id, context) ?? holdOnGiver(step, context)) : undefined;
    if (!hold) return step;
    const left = describeSpan(Date.parse(hold.until) - context.controls.now);
    return withhold(step, 'hold', `Held by ${hold.by} for another ${left}, until ${hold.until}: ${hold.reason}`);
  });

/** A held instance also keeps the objects that another instance would take over from it. */
function holdOnGiver(step: Step, context: AdmitContext): Hold | undefined {
  if (!conventionFor(context.target).hasFreeNames || !isChange(step)) return undefined;
  const givers = step.writes.flatMap(({ ref }) => identityOf(context.snapshot.get(ref)?.labels ?? {})?.id ?? []);
  return givers.map((id) => holdOn(id, context)).find((hold) => hold !== undefined);
}
