import type { KubeObject } from '../../../format/bundle.js';
import type { Fields } from '../../../values.js';
import type { Instance, InstanceContext } from '../trial.js';
import { areExactly, tryInstance } from '../trial.js';

/** The instance with other keys and with more members, if those keys render all of its members exactly. */
export function absorbing(
  instance: Instance,
  more: readonly KubeObject[],
  keys: Fields,
  context: InstanceContext,
): Instance | undefined {
  const tried = { ...instance, keys, members: [...instance.members, ...more] };
  const { members, errors } = tryInstance(tried, context);
  return errors.length === 0 && areExactly(members, tried.members) ? tried : undefined;
}
