import type { InstanceConfig } from '../../../config/paasta/instance.js';
import type { Pairs } from '../../../config/schema/types.js';
import { byCodePoint } from '../../../values.js';

/** Orders a mapping that becomes a list. In PaaSTA, reordering its keys restarts pods. */
export function inOutputOrder<T>({ settings }: InstanceConfig, pairs: Pairs<T>): [string, T][] {
  return settings.profile.defects ? [...pairs] : [...pairs].sort(([left], [right]) => byCodePoint(left, right));
}
