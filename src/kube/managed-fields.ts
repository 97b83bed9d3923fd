import { at, isRecord, jsonOf, listAt, textAt } from '../values.js';

// The API server records which field manager set each field, in a format called FieldsV1.

export const FIELD_MANAGER = 'aldente';

/** The parts of an object that these field managers own, as a partial object. */
export function ownedFields(item: unknown, isManager: (entry: unknown) => boolean): Record<string, unknown> {
  const sets = listAt(item, 'metadata', 'managedFields')
    .filter((entry) => isManager(entry) && at(entry, 'subresource') === undefined)
    .map((entry) => at(entry, 'fieldsV1'));
  const owned = extract(item, sets);
  return isRecord(owned) ? owned : {};
}

export function isOurApply(entry: unknown): boolean {
  return isOurs(entry) && at(entry, 'operation') === 'Apply';
}

function extract(value: unknown, sets: readonly unknown[]): unknown {
  const records = sets.filter(isRecord);
  // A set with no members stands for the whole value.
  if (records.some((set) => Object.keys(set).length === 0)) return value;
  if (Array.isArray(value)) {
    return value.flatMap((item) => {
      const inner = records.flatMap((set) =>
        Object.keys(set)
          .filter((name) => namesItem(name, item))
          .map((name) => set[name]),
      );
      return inner.length > 0 ? [extract(item, inner)] : [];
    });
  }
  if (!isRecord(value)) return records.length > 0 ? value : undefined;
  return Object.fromEntries(
    Object.entries(value).flatMap(([field, inner]) => {
      const innerSets = records.flatMap((set) => set[`f:${field}`] ?? []);
      return innerSets.length > 0 ? [[field, extract(inner, innerSets)]] : [];
    }),
  );
}

/** A list item is named by its key fields, as `k:{"port":80}`, or by its value, as `v:"a"`. */
export function namesItem(name: string, item: unknown): boolean {
  const key = jsonOf(name.slice(2));
  if (name.startsWith('v:')) return key === item;
  // A key has the server's defaults, such as a port's protocol.
  return (
    name.startsWith('k:') &&
    isRecord(key) &&
    Object.entries(key).every(([field, value]) => (at(item, field) ?? value) === value)
  );
}

export function isOurs(entry: unknown): boolean {
  return at(entry, 'manager') === FIELD_MANAGER;
}

/** Whoever changes or removes a field takes it out of our set. An autoscaler does that by right. */
export function undisputedFields(item: unknown): unknown[] {
  const isAutoscaler = (entry: unknown): boolean =>
    at(entry, 'subresource') === 'scale' && !textAt(entry, 'manager')?.startsWith('kubectl');
  return listAt(item, 'metadata', 'managedFields')
    .filter((entry) => isOurApply(entry) || isAutoscaler(entry))
    .map((entry) => at(entry, 'fieldsV1'));
}
