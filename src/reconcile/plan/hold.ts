import { conventionFor } from '../../format/convention.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import type { Hold } from '../read/controls.js';
import type { PlanInput } from './context.js';

/** A hold from before the tree had its name or its edition lasts until the workload has those, which the hold prevents. */
export function holdOn(
  id: string,
  { controls, snapshot, target }: Pick<PlanInput, 'controls' | 'snapshot' | 'target'>,
): Hold | undefined {
  const earlier = controls.earlierHold(id);
  const isEarlier = ({ identity, convention }: WorkloadWrapper): boolean =>
    convention.keys !== conventionFor(target).keys || identity?.tree === undefined;
  return controls.hold(id) ?? (earlier && snapshot.copiesOf(id).some(isEarlier) ? earlier : undefined);
}
