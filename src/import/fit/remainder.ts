import { strategicMerge } from '../../format/edition2/strategic-merge.js';
import type { Fields } from '../../values.js';
import { at, groupBy, isRecord, recordAt } from '../../values.js';
import { countValues, defined } from '../objects.js';
import { isSame } from './meaning.js';

// The inverse of a strategic merge. It finds what must still be said in Kubernetes' own fields.

export interface Remainder {
  /** The patch is `undefined` if there is nothing left to say. */
  readonly patch: unknown;
  /** How many rendered values the patch has to take back. */
  readonly undone: number;
}

const NOTHING: Remainder = { patch: undefined, undone: 0 };

/** An item of a list is known by the first of these that it has. */
const ITEM_KEYS = ['mountPath', 'containerPort', 'name'];

/** The patch that turns `rendered` into `wanted`. `field` is the name of the field that holds both. */
export function remainderOf(rendered: unknown, wanted: unknown, field = ''): Remainder {
  if (isSame(rendered, wanted, field)) return NOTHING;
  if (rendered === undefined) return { patch: wanted, undone: 0 };
  if (isRecord(rendered) && (isRecord(wanted) || (wanted === undefined && field === 'metadata')))
    return ofRecords(rendered, recordAt(wanted));
  if (Array.isArray(rendered) && Array.isArray(wanted)) return ofLists(rendered, wanted, field);
  return { patch: wanted ?? null, undone: countValues(rendered) };
}

function ofRecords(rendered: Fields, wanted: Fields): Remainder {
  const fields = [...new Set([...Object.keys(wanted), ...Object.keys(rendered)])];
  const parts = fields.map((field) => [field, remainderOf(at(rendered, field), at(wanted, field), field)] as const);
  return {
    patch: defined(Object.fromEntries(parts.map(([field, { patch }]) => [field, patch]))),
    undone: parts.reduce((sum, [, { undone }]) => sum + undone, 0),
  };
}

/** The real merge says which lists are joined item by item, and whether that gives the wanted order. */
function ofLists(rendered: readonly unknown[], wanted: readonly unknown[], field: string): Remainder {
  const works = (patch: unknown): boolean => {
    const merged = strategicMerge({ [field]: rendered }, { [field]: patch });
    return isSame(at(merged, field), wanted, field);
  };
  const itemwise = ofItems(rendered, wanted);
  if (itemwise && works(itemwise.patch)) return itemwise;
  return { patch: works(wanted) ? wanted : [{ $patch: 'replace' }, ...wanted], undone: countValues(rendered) };
}

function ofItems(rendered: readonly unknown[], wanted: readonly unknown[]): Remainder | undefined {
  const key = ITEM_KEYS.find((name) => wanted.every((item) => at(item, name) !== undefined));
  if (key === undefined) return undefined;
  const identity = (item: unknown): Fields => defined({ [key]: at(item, key), protocol: at(item, 'protocol') });
  const byIdentity = groupBy(rendered, (item) => JSON.stringify(identity(item)));
  const parts = wanted.map((item) => {
    const { patch, undone } = remainderOf(byIdentity.get(JSON.stringify(identity(item)))?.[0], item);
    return { items: patch === undefined ? [] : [{ ...identity(item), ...recordAt(patch) }], undone };
  });
  return { patch: parts.flatMap(({ items }) => items), undone: parts.reduce((sum, { undone }) => sum + undone, 0) };
}
