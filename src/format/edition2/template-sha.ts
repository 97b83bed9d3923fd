import { edition2Sha } from '../../hash/edition2-sha.js';
import { isRecord } from '../../values.js';
import { parseQuantity } from '../quantity.js';

/** A workload's config sha. It is that of the pod template, in which `0.25` and `250m` count as the same amount. */
export function templateSha(template: unknown): string {
  return edition2Sha(withExactAmounts(template));
}

/** Where a pod template has amounts, by the last fields on the way to them. This is frozen with the sha. */
function isAmount(outer: string, parent: string, field: string): boolean {
  return (
    (outer === 'resources' && (parent === 'requests' || parent === 'limits')) ||
    (outer === 'spec' && parent === 'overhead') ||
    (parent === 'emptyDir' && field === 'sizeLimit') ||
    (parent === 'resourceFieldRef' && field === 'divisor')
  );
}

function withExactAmounts(value: unknown, outer = '', parent = '', field = ''): unknown {
  if (Array.isArray(value)) return value.map((item) => withExactAmounts(item, outer, parent, field));
  if (!isRecord(value))
    return value !== undefined && isAmount(outer, parent, field)
      ? (parseQuantity(value, 9)?.toString() ?? value)
      : value;
  const exact = { ...value };
  for (const key in value) exact[key] = withExactAmounts(value[key], parent, field, key);
  return exact;
}
