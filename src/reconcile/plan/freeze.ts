import { Selection, serviceOf } from '../../config/selector.js';
import type { Freeze } from '../../results.js';
import { describeSpan } from '../../values.js';
import type { Controls } from '../read/controls.js';
import type { About } from './step.js';

const selections = new WeakMap<Freeze, Selection>();

/** The freeze that ends last of those on an instance, or on a secret of its service. */
export function freezeOn({ subject, id }: Pick<About, 'subject' | 'id'>, { freezes }: Controls): Freeze | undefined {
  const service = serviceOf(id);
  return freezes.find((freeze) => {
    if (freeze.selector === undefined) return true;
    const selection = selections.get(freeze) ?? new Selection([freeze.selector]);
    selections.set(freeze, selection);
    return subject === 'secret' ? selection.mayInclude(service) : selection.includes({ id, service });
  });
}

/** Such as `by ana for another 2h, until 2027-01-04T07:00:00Z: the sale`. */
export function describeFreeze({ by, until, reason, schedule }: Freeze, now: number): string {
  const who = schedule === undefined ? by : `the schedule "${schedule}"`;
  return `by ${who} for another ${describeSpan(Date.parse(until) - now)}, until ${until}${reason && `: ${reason}`}`;
}
