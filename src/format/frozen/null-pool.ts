// For `pool:` with no value, PaaSTA hashes and sends a null in each label of the pool, which the API server stores as
// empty text. The objects that we plan with have that text. The config sha and `render` have the null.
import type { InstanceConfig } from '../../config/paasta/instance.js';
import { isRecord } from '../../values.js';
import { PAASTA_LABEL, YELP_LABEL } from '../label-keys.js';

const POOL_LABELS: readonly string[] = [PAASTA_LABEL.pool, YELP_LABEL.pool];
/** The fields on the way to those labels. All others are shared, since the hash knows some values by identity. */
const WAY_TO_LABELS = ['metadata', 'labels', 'spec', 'template', 'nodeSelector'];

export function asPaastaSends<T extends object>({ keys }: InstanceConfig, object: T): T {
  return keys.pool === null ? withNullPool(object) : object;
}

function withNullPool<T extends object>(object: T): T {
  const changed = Object.entries(object).flatMap(([key, value]): [string, unknown][] => {
    if (POOL_LABELS.includes(key)) return [[key, null]];
    return WAY_TO_LABELS.includes(key) && isRecord(value) ? [[key, withNullPool(value)]] : [];
  });
  return { ...object, ...Object.fromEntries(changed) };
}
