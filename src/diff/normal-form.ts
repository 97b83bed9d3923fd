import { canonicalQuantity, parseQuantity } from '../format/quantity.js';
import type { Fields } from '../values.js';
import { isRecord } from '../values.js';
import type { Shape } from './shape.js';
import { shapeOfField } from './shape.js';

// The API server fills in defaults, drops empty values and rewrites quantities. Comparisons must see through that.

/** The value of a field of `parent`, or `undefined` if it says nothing. */
export function significant(shape: Shape, value: unknown, parent: Fields): unknown {
  if (shape.ignored) return undefined;
  // The server stores a null amount as 0.
  if (value === null) return shape.quantity === 3 ? 0 : undefined;
  if (typeof value === 'object') return value;
  if (value === '' && !shape.keepsEmpty) return undefined;
  const { defaults } = shape;
  const isDefault = typeof defaults === 'function' ? defaults(parent) === value : defaults?.includes(value);
  return isDefault ? undefined : value;
}

export function sameQuantity({ quantity }: Shape, left: unknown, right: unknown): boolean {
  const amount = quantity && parseQuantity(left, quantity);
  return quantity !== undefined && amount !== undefined && amount === parseQuantity(right, quantity);
}

/** A copy without anything that says nothing. With `respell`, equal quantities are also written alike. */
export function normalForm(shape: Shape, value: unknown, respell = false): unknown {
  if (Array.isArray(value)) {
    const items = value.map((item) => (isRecord(item) ? (normalForm(shape, item, respell) ?? {}) : item));
    return items.length > 0 || shape.keepsEmpty ? items : undefined;
  }
  if (!isRecord(value)) return respell && shape.quantity ? canonicalQuantity(value) : value;
  const entries = Object.entries(value)
    .map(([field, inner]) => {
      const innerShape = shapeOfField(shape, field);
      return [field, normalForm(innerShape, significant(innerShape, inner, value), respell)] as const;
    })
    .filter(([, inner]) => inner !== undefined);
  return entries.length > 0 || shape.keepsEmpty ? Object.fromEntries(entries) : undefined;
}
