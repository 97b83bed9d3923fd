import type { InstanceConfig } from '../../config/instance.js';
import { byCodePoint } from '../../config/python.js';
import type { Pairs } from '../../config/schema/types.js';

/** For mappings that become lists. In PaaSTA, reordering their keys restarts pods. */
export function inOutputOrder<T>({ settings }: InstanceConfig, pairs: Pairs<T>): [string, T][] {
  return settings.profile.defects ? [...pairs] : [...pairs].sort(([left], [right]) => byCodePoint(left, right));
}
