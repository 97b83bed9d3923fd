import { isUnknownField } from '../config/fields/field-type.js';
import { at, isRecord, jsonOf, listAt, textAt } from '../values.js';
import { type Difference, differences, itemKey, type Segment } from './compare.js';
import { POD_TEMPLATE } from './pod-shape.js';

/** The field managers that write whole rendered templates: aldente, and PaaSTA under its two names. */
const DEPLOYERS = /^(aldente|paasta|OpenAPI-Generator)$/;

/**
 * What each other field manager owns in the pod template, in the `FieldsV1` form. Usually nobody owns anything.
 * `undefined` if the object doesn't say.
 */
export type ForeignFields = readonly unknown[] | undefined;

export function foreignTemplateFields(item: unknown, path: readonly string[]): ForeignFields {
  const managers = listAt(item, 'metadata', 'managedFields');
  if (managers.length === 0) return undefined;
  return managers
    .filter((entry) => !DEPLOYERS.test(textAt(entry, 'manager') ?? ''))
    .flatMap((entry) => at(entry, 'fieldsV1', ...path.map((field) => `f:${field}`)) ?? []);
}

/**
 * Finds where the live template no longer has what was rendered. Additions are others' business. So is a changed value
 * that no editor owns: the server credits what admission rewrites to whoever sent the request, which was us.
 */
export function driftOf(live: unknown, rendered: unknown, edits: ForeignFields): Difference[] {
  return differences(POD_TEMPLATE, live, rendered, { removals: false }).filter(({ path, before, after }) => {
    if (after === undefined || isOnlyOrder({ path, before, after })) return false;
    if (before === undefined) return !isDroppedByServer(path);
    return edits === undefined || edits.some((owned) => owns(owned, path));
  });
}

/** The server drops the fields that it doesn't know. They are reported when the config is read. */
function isDroppedByServer(path: readonly Segment[]): boolean {
  const fields = path.filter((segment) => typeof segment === 'string');
  return isUnknownField('V1PodTemplateSpec', fields);
}

function owns(fields: unknown, [segment, ...rest]: readonly Segment[]): boolean {
  if (!isRecord(fields)) return false;
  if (Object.keys(fields).length === 0) return true;
  if (segment === undefined) return false;
  if (typeof segment === 'string') return owns(fields[`f:${segment}`], rest);
  const names = Object.keys(fields).filter((name) => name.startsWith('k:'));
  const isItem = (name: string): boolean =>
    segment.key === undefined || itemKey({ key: [segment.key] }, jsonOf(name.slice(2))) === segment.item;
  return names.some((name) => isItem(name) && owns(fields[name], rest));
}

export function meanTheSame(left: unknown, right: unknown): boolean {
  return differences(POD_TEMPLATE, left, right).every(isOnlyOrder);
}

/** Passes over the fields of `sent` that the server drops. */
export function meanTheSameOnceStored(stored: unknown, sent: unknown): boolean {
  return differences(POD_TEMPLATE, stored, sent).every(
    (found) => isOnlyOrder(found) || (found.before === undefined && isDroppedByServer(found.path)),
  );
}

/** The order of volumes, mounts and ports makes no difference to a pod. */
function isOnlyOrder({ path, before, after }: Difference): boolean {
  return /^(volumes|volumeMounts|ports)$/.test(String(path.at(-1))) && Array.isArray(before) && Array.isArray(after);
}
