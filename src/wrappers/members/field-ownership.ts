import type { Difference, Segment } from '../../diff/compare.js';
import { differences } from '../../diff/compare.js';
import { sameQuantity } from '../../diff/normal-form.js';
import { OPAQUE } from '../../diff/shape.js';
import type { KubeObject } from '../../format/bundle.js';
import { ALDENTE_LABEL, APPLIED_HASH } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import { FIELD_MANAGER, isOurApply, isOurs, namesItem } from '../../kube/managed-fields.js';
import type { ObjectRef } from '../../kube/resources.js';
import { at, isRecord, listAt, recordAt, textAt, unlessEmpty, without } from '../../values.js';
import { sameObject } from '../metadata.js';
import type { Update } from '../update.js';
import { NO_UPDATE } from '../update.js';
import { inheritedEntries } from './inheritance.js';

// Server-side apply removes a field only if it set that field itself, and no other manager owns it.

/** The patch that makes the next apply have its full effect. `item` is the live object with its `managedFields`. */
export function claimFields(live: LiveObject, item: unknown, ref: ObjectRef, isShared: boolean): Update {
  const entries = listAt(item, 'metadata', 'managedFields').map((entry) => recordAt(entry));
  const isTakenOver = !(APPLIED_HASH in live.annotations) && !isShared;
  const ours = entries.filter((entry) => isOurs(entry) && entry.subresource === undefined);
  const { apiVersion } = ref.type;
  // The server checks the result against the schema of each version that an entry has.
  const hasOldVersion = entries.some((entry) => entry.apiVersion !== apiVersion);
  if (!isTakenOver && !hasOldVersion && (isShared || ours.every(isOurApply))) return NO_UPDATE;

  // With no entry at all, the server would give every field to a manager of its own making.
  const least = { 'f:metadata': { 'f:labels': { [`f:${ALDENTE_LABEL.service}`]: {} } } };
  const fieldsV1 = [...ours, ...(isTakenOver ? inheritedEntries(item, ref) : [])]
    .map((entry) => (isOurApply(entry) ? at(entry, 'fieldsV1') : withoutReplicas(at(entry, 'fieldsV1'))))
    .reduce(union, least);
  // What we don't inherit of an adopted object stays, with no owner.
  const others = isTakenOver ? [] : entries.filter((entry) => !ours.includes(entry));
  const value = [{ manager: FIELD_MANAGER, operation: 'Apply', fieldsType: 'FieldsV1', fieldsV1 }, ...others].map(
    (entry) => ({ ...entry, apiVersion }),
  );
  const operations = [sameObject(live.uid), { op: 'add', path: '/metadata/managedFields', value } as const];
  return { writes: [{ verb: 'patch', ref, operations }], edits: [] };
}

/** A manifest that leaves the replicas to an HPA must not take them back to 1. */
function withoutReplicas(set: unknown): unknown {
  const spec = unlessEmpty(without(recordAt(set, 'f:spec'), 'f:replicas'));
  return { ...without(recordAt(set), 'f:spec'), ...(spec && { 'f:spec': spec }) };
}

function union(left: unknown, right: unknown): unknown {
  const names = Object.keys({ ...recordAt(left), ...recordAt(right) });
  return Object.fromEntries(names.map((name) => [name, union(at(left, name), at(right, name))]));
}

/** Controllers fill in or rotate these. */
const FILLED_IN = new Set(['caBundle', 'creationTimestamp']);

/**
 * Where someone has changed or removed what we applied. Without `item`, the live object, every field that we have lost
 * counts, which tells from the metadata alone whether it is worth reading.
 */
export function handEdits(wanted: KubeObject, { undisputed = [] }: LiveObject, item?: unknown): Difference[] {
  if (undisputed.length === 0) return [];
  const { labels, annotations } = wanted.metadata;
  const fields = {
    ...without(recordAt(wanted), 'apiVersion', 'kind', 'status', 'stringData'),
    metadata: { labels, annotations },
  };
  return lost(undisputed, fields, item, []);
}

function lost(sets: readonly unknown[], wanted: unknown, live: unknown, path: readonly Segment[]): Difference[] {
  if (sets.some((set) => !unlessEmpty(recordAt(set)))) return [];
  if (isRecord(wanted)) {
    return Object.entries(wanted).flatMap(([field, value]) => {
      const inner = sets.flatMap((set) => at(set, `f:${field}`) ?? []);
      return FILLED_IN.has(field) ? [] : lost(inner, value, at(live, field), [...path, field]);
    });
  }
  if (Array.isArray(wanted) && sets.length > 0) {
    const members = sets.flatMap((set) => Object.entries(recordAt(set)));
    return wanted.flatMap((value, index) => {
      const inner = members.filter(([name]) => namesItem(name, value));
      const name = textAt(value, 'name');
      const found = listAt(live).find((each) =>
        inner.length > 0
          ? inner.some(([key]) => namesItem(key, each))
          : name !== undefined && at(each, 'name') === name,
      );
      const segment = name === undefined ? { key: undefined, item: index } : { key: 'name', item: name };
      return lost(
        inner.map(([, set]) => set),
        value,
        found ?? (name === undefined ? listAt(live)[index] : undefined),
        [...path, segment],
      );
    });
  }
  // The server stores no empty value.
  if (live === undefined && (!wanted || (Array.isArray(wanted) && wanted.length === 0))) return [];
  return differences(OPAQUE, live, wanted, { removals: false })
    .filter(({ before, after }) => !sameQuantity({ quantity: 9 }, before, after))
    .map((difference) => ({ ...difference, path: [...path, ...difference.path] }));
}
