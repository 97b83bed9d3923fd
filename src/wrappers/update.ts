import { differences } from '../diff/compare.js';
import type { Shape } from '../diff/shape.js';
import { shapeAt } from '../diff/shape.js';
import type { KubeObject } from '../format/bundle.js';
import type { LiveObject } from '../kube/live.js';
import { type PatchOperation, pointer } from '../kube/patch.js';
import type { ObjectRef } from '../kube/resources.js';
import type { Write } from '../kube/write.js';
import { deleteWrite } from '../kube/write.js';
import type { Fields } from '../values.js';
import { at, isRecord } from '../values.js';

/**
 * The parts of an object that are ours, as they are and as they will be. A side is missing for a create or a delete.
 */
export interface Edit {
  readonly ref: ObjectRef;
  readonly before: unknown;
  readonly after: unknown;
}

export interface Update {
  readonly writes: readonly Write[];
  readonly edits: readonly Edit[];
}

export const NO_UPDATE: Update = { writes: [], edits: [] };

export function isEmpty({ writes, edits }: Update): boolean {
  return writes.length + edits.length === 0;
}

export function combine(...updates: Update[]): Update {
  if (updates.every(isEmpty)) return NO_UPDATE;
  return { writes: updates.flatMap(({ writes }) => writes), edits: updates.flatMap(({ edits }) => edits) };
}

export function refToLive({ type, namespace, name }: LiveObject): ObjectRef {
  return { type, namespace, name };
}

/** Replaces those of the `wanted` fields of `spec` that differ in meaning from `live`'s. */
export function specOperations(kind: Shape, live: Fields, wanted: Fields): PatchOperation[] {
  const changed = new Set(
    differences(shapeAt(kind, 'spec'), pick(live, wanted), wanted).map(({ path }) => String(path[0])),
  );
  return Array.from(changed, (field): PatchOperation => {
    const [path, value] = [pointer('spec', field), wanted[field]];
    return value === undefined ? { op: 'remove', path } : { op: 'add', path, value };
  });
}

export function pick(fields: Fields, like: Fields): Fields {
  const picked = { ...like };
  for (const field in like) picked[field] = fields[field];
  return picked;
}

export function specOf(object: KubeObject): Fields {
  const spec = at(object, 'spec');
  return isRecord(spec) ? spec : {};
}

export function creation(ref: ObjectRef, body: object): Update {
  return { writes: [{ verb: 'create', ref, body }], edits: [{ ref, before: undefined, after: body }] };
}

export function deletion(live: LiveObject, propagation: 'Foreground' | 'Background' | 'Orphan' = 'Background'): Update {
  const before = { metadata: { name: live.name, namespace: live.namespace, labels: live.labels }, spec: live.spec };
  return { writes: [deleteWrite(live, propagation)], edits: [{ ref: refToLive(live), before, after: undefined }] };
}

export function pauseFor(ref: ObjectRef): Update {
  return { writes: [{ verb: 'pause', ref }], edits: [] };
}

/** The same writes as a state on the way, which a diff doesn't show. */
export function asInterim({ writes }: Update): Update {
  return { writes: writes.map((write) => ({ ...write, isInterim: true })), edits: [] };
}

/** For an object that can't be changed in place. It is deleted only if the server would accept its successor. */
export function replacement(live: LiveObject, body: object, create: Update): Update {
  const ref = refToLive(live);
  const check: Update = { writes: [{ verb: 'dry-run-create', ref, body }], edits: [] };
  const gone: Update = { writes: [{ verb: 'await-gone', ref, uid: live.uid, patienceMs: 60_000 }], edits: [] };
  return combine(check, deletion(live), gone, create);
}

export function withSpec(object: KubeObject, fields: Fields): KubeObject {
  return Object.assign({}, object, { spec: { ...specOf(object), ...fields } });
}
