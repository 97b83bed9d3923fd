import type { MappingNode } from '../config/node.js';
import type { KubeObject } from '../format/bundle.js';
import { groupKind } from '../kube/resources.js';
import type { Fields } from '../values.js';
import { at, isRecord, recordAt, textAt, unlessEmpty, without } from '../values.js';

export interface Source {
  readonly object: KubeObject;
  /** Only an object from a file has one. */
  readonly node?: MappingNode;
}

export interface Note {
  readonly object: string;
  readonly text: string;
}

export function describeObject({ kind, metadata: { namespace, name } }: KubeObject): string {
  return `${kind} ${namespace === undefined ? name : `${namespace}/${name}`}`;
}

export function noteOn(object: KubeObject, text: string): Note {
  return { object: describeObject(object), text };
}

export function isKind(object: KubeObject, ...groupKinds: string[]): boolean {
  return groupKinds.includes(groupKind(object));
}

/** The kinds that become instances. */
export function isWorkload(object: KubeObject): boolean {
  return isKind(object, 'Deployment.apps', 'StatefulSet.apps', 'CronJob.batch');
}

/** Only an object that has been stored has a uid. */
export function isFromServer(object: KubeObject): boolean {
  return at(object, 'metadata', 'uid') !== undefined;
}

/** Types the fields that every object has. `undefined` if one of them is missing. */
export function asObject(value: unknown): KubeObject | undefined {
  const [apiVersion, kind] = [textAt(value, 'apiVersion'), textAt(value, 'kind')];
  const name = textAt(value, 'metadata', 'name');
  if (apiVersion === undefined || kind === undefined || name === undefined) return undefined;
  return { apiVersion, kind, ...recordAt(value), metadata: { name, ...recordAt(value, 'metadata') } };
}

export function defined(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

/** How many values someone has to read. An empty record or list counts as one. */
export function countValues(value: unknown): number {
  if (value === undefined) return 0;
  if (typeof value !== 'object' || value === null) return 1;
  return Object.values(value).reduce((sum: number, inner) => sum + countValues(inner), 0) || 1;
}

/** Merges records deeply, and joins lists. */
export function joined(first: Fields, second: Fields): Fields {
  const both = Object.entries(defined(second)).map(([field, value]) => {
    const earlier = at(first, field);
    if (Array.isArray(earlier) && Array.isArray(value)) return [field, [...earlier, ...value]];
    return [field, isRecord(earlier) && isRecord(value) ? joined(earlier, value) : value];
  });
  return { ...first, ...Object.fromEntries(both) };
}

/** A record that has only `value`, at `path`. */
export function nested(path: readonly string[], value: Fields): Fields {
  return path.reduceRight((inner, field) => ({ [field]: inner }), value);
}

/** A copy with `value` at `path`. With `undefined` the field goes, and so does each record that this leaves empty. */
export function replaced(fields: Fields, [field = '', ...rest]: readonly string[], value: unknown): Fields {
  const inner = rest.length > 0 ? unlessEmpty(replaced(recordAt(fields, field), rest, value)) : value;
  return inner === undefined ? without(fields, field) : { ...fields, [field]: inner };
}
