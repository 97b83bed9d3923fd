import { isDeepStrictEqual } from 'node:util';
import { SOA_CONFIGS_SHA } from '../format/label-keys.js';
import type { Fields } from '../values.js';
import { at, isRecord } from '../values.js';
import { normalForm, sameQuantity, significant } from './normal-form.js';
import type { Shape } from './shape.js';
import { shapeOfField, TEXT_MAP } from './shape.js';

/** A field's name, or an item of a list. An item goes by its key where the list has one, and otherwise by its index. */
export type Segment = string | { readonly key: string | undefined; readonly item: string | number };

export interface Difference {
  readonly path: readonly Segment[];
  /** A side is `undefined` where there is no such field. */
  readonly before: unknown;
  readonly after: unknown;
}

/**
 * Finds where two values of one shape differ in meaning, field by field. Without `removals`, fields that only `before`
 * has are passed over.
 */
export function differences(
  shape: Shape,
  before: unknown,
  after: unknown,
  { removals } = { removals: true },
): Difference[] {
  const comparison = new Comparison(removals);
  comparison.values(shape, before, after);
  return comparison.found;
}

/** The key of a list item. Two ports with one number are different items if their protocols differ. */
export function itemKey({ key = [] }: Shape, item: unknown): string {
  const value = at(item, ...key);
  const protocol = typeof value === 'number' ? at(item, 'protocol') : undefined;
  return protocol === undefined || protocol === 'TCP' ? String(value) : `${value}/${protocol}`;
}

/** It runs over every pod template of an idle pass, so it builds a path only when something differs. */
class Comparison {
  readonly found: Difference[] = [];
  private readonly path: Segment[] = [];

  constructor(private readonly removals: boolean) {}

  values(shape: Shape, before: unknown, after: unknown): void {
    if (before === after) return;
    const isOneSided = before === undefined || after === undefined;
    if (isRecord(before) && isRecord(after)) this.records(shape, before, after);
    else if (Array.isArray(before) && Array.isArray(after)) this.lists(shape, before, after);
    else if (isOneSided && shape.key && Array.isArray(before ?? after)) this.values(shape, before ?? [], after ?? []);
    else if (isOneSided && shape === TEXT_MAP && isRecord(before ?? after))
      this.values(shape, before ?? {}, after ?? {});
    else if (!sameQuantity(shape, before, after)) this.report(shape, before, after);
  }

  private records(shape: Shape, before: Fields, after: Fields): void {
    for (const field in after) if (before[field] !== after[field]) this.field(shape, field, before, after);
    if (!this.removals) return;
    for (const field in before) if (!Object.hasOwn(after, field)) this.field(shape, field, before, after);
  }

  private field(parentShape: Shape, field: string, beforeParent: Fields, afterParent: Fields): void {
    const shape = shapeOfField(parentShape, field);
    const before = Object.hasOwn(beforeParent, field) ? beforeParent[field] : undefined;
    const after = Object.hasOwn(afterParent, field) ? afterParent[field] : undefined;
    const left = significant(shape, before, beforeParent);
    const right = significant(shape, after, afterParent);
    this.path.push(field);
    // A default that changes is shown as what it was, and not as an addition.
    if (left !== right && typeof before === typeof after && typeof before !== 'object')
      this.values(shape, before, after);
    else this.values(shape, left, right);
    this.path.pop();
  }

  private lists(shape: Shape, before: readonly unknown[], after: readonly unknown[]): void {
    const areLone = shape.pairsLoneItems && before.length === 1 && after.length === 1;
    if (shape.key && !areLone && at(before[0] ?? after[0], ...shape.key) !== undefined)
      this.keyedLists(shape, before, after);
    else if (before.length === after.length && after.every(isRecord)) {
      for (const [item, value] of after.entries()) this.item(shape, { key: undefined, item }, before[item], value);
    } else if (before.length !== after.length || after.some((value, index) => value !== before[index])) {
      if (!isDeepStrictEqual(before, after)) this.report(shape, before, after);
    }
  }

  private keyedLists(shape: Shape, before: readonly unknown[], after: readonly unknown[]): void {
    const key = shape.key?.at(-1);
    const beforeKeys = before.map((value) => itemKey(shape, value));
    const unmatched: (string | undefined)[] = [...beforeKeys];
    let reordered = false;
    let position = 0;
    for (const value of after) {
      const item = itemKey(shape, value);
      // Names may repeat in `env`, so each is paired with the first of its name that is left.
      const index = unmatched.indexOf(item);
      if (index >= 0) unmatched[index] = undefined;
      reordered ||= index >= 0 && index < position;
      position = Math.max(index, position);
      this.item(shape, { key, item }, before[index], value);
    }
    for (const [index, item] of unmatched.entries())
      if (item !== undefined) this.item(shape, { key, item }, before[index], undefined);
    if (reordered)
      this.report(
        shape,
        beforeKeys,
        after.map((value) => itemKey(shape, value)),
      );
  }

  private item(shape: Shape, segment: Exclude<Segment, string>, before: unknown, after: unknown): void {
    if (segment.item === SOA_CONFIGS_SHA) return;
    this.path.push(segment);
    if (isRecord(before) && isRecord(after)) this.records(shape, before, after);
    else this.report(shape, before, after);
    this.path.pop();
  }

  private report(shape: Shape, rawBefore: unknown, rawAfter: unknown): void {
    const [before, after] = [normalForm(shape, rawBefore), normalForm(shape, rawAfter)];
    if (before !== after) this.found.push({ path: [...this.path], before, after });
  }
}
