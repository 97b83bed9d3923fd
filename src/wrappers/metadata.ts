import type { Labels } from '../format/bundle.js';
import { isOurKey } from '../format/label-keys.js';
import { type PatchOperation, pointer } from '../kube/patch.js';
import type { Fields } from '../values.js';
import { isRecord, recordAt } from '../values.js';

/** The live labels or annotations that are ours to change: those we want, and those we once set. */
export function ourPart(live: unknown, wanted: Readonly<Labels> = {}): Fields {
  if (!isRecord(live)) return {};
  return Object.fromEntries(Object.entries(live).filter(([key]) => Object.hasOwn(wanted, key) || isOurKey(key, live)));
}

/** What we want, and whatever others have put there. */
export function keepingOthers(live: unknown, wanted: Readonly<Labels>): Fields {
  if (!isRecord(live)) return wanted;
  return { ...Object.fromEntries(Object.entries(live).filter(([key]) => !isOurKey(key, live))), ...wanted };
}

/** Sets and removes single keys of `metadata.labels`, `metadata.annotations` or `data`; `undefined` removes. */
export function keyOperations(
  path: readonly string[],
  live: Fields,
  changes: Readonly<Record<string, string | undefined>>,
): PatchOperation[] {
  const changed: [string, string | undefined][] = [];
  for (const key in changes)
    if ((Object.hasOwn(live, key) ? live[key] : undefined) !== changes[key]) changed.push([key, changes[key]]);
  if (changed.length === 0) return [];
  if (Object.keys(live).length === 0) {
    // A key can't be added to a map that isn't there. The test fails if someone makes the map first.
    const map = pointer(...path);
    return [
      { op: 'test', path: map, value: null },
      { op: 'add', path: map, value: Object.fromEntries(changed) },
    ];
  }
  return changed.map(([key, value]) =>
    value === undefined
      ? { op: 'remove', path: pointer(...path, key) }
      : { op: 'add', path: pointer(...path, key), value },
  );
}

/** Makes our part of the labels or annotations equal `wanted`. */
export function metadataOperations(
  part: 'labels' | 'annotations',
  live: Fields,
  wanted: Readonly<Labels> = {},
): PatchOperation[] {
  const changes: [string, string | undefined][] = [];
  for (const key in live) if (!Object.hasOwn(wanted, key) && isOurKey(key, live)) changes.push([key, undefined]);
  for (const key in wanted) if (live[key] !== wanted[key]) changes.push([key, wanted[key]]);
  return changes.length === 0 ? [] : keyOperations(['metadata', part], live, Object.fromEntries(changes));
}

export function sameObject(uid: string): PatchOperation {
  return { op: 'test', path: '/metadata/uid', value: uid };
}

/** Any write to the object since it was read makes the patch fail. */
export function sameVersion(resourceVersion: string): PatchOperation {
  return { op: 'test', path: '/metadata/resourceVersion', value: resourceVersion };
}

/** Two sets of operations may each create the same missing map. The second then adds its keys to the first's. */
export function mergeMapCreations(operations: readonly PatchOperation[]): PatchOperation[] {
  const created = new Set<string>();
  return operations.flatMap((operation): PatchOperation[] => {
    const { op, path } = operation;
    if (!/^\/metadata\/(labels|annotations)$/.test(path)) return [operation];
    if (op === 'test') return created.has(path) ? [] : [operation];
    if (op !== 'add' || !created.has(path)) {
      created.add(path);
      return [operation];
    }
    return Object.entries(recordAt(operation.value)).map(([key, value]) => ({
      op: 'add',
      path: `${path}${pointer(key)}`,
      value,
    }));
  });
}
