import { Float, pythonRepr, pythonText, type Scalar, Timestamp } from './paasta/python.js';
import type { Origin } from './problem.js';

/** A parsed YAML or JSON value that remembers where it was written, also through aliases and merges. */
export type Node = ScalarNode | ListNode | MappingNode;

export interface ScalarNode extends Origin {
  readonly kind: 'scalar';
  readonly value: Scalar;
  /** The scalar as typed, without its quotes. */
  readonly source: string;
}

export interface ListNode extends Origin {
  readonly kind: 'list';
  readonly items: readonly Node[];
}

export interface MappingNode extends Origin {
  readonly kind: 'mapping';
  /** The entries are in document order, and keyed by `keyId`. */
  readonly entries: ReadonlyMap<string, Entry>;
}

export interface Entry {
  readonly key: ScalarNode;
  readonly value: Node;
}

export type Data = null | boolean | string | number | Float | Data[] | { [key: string]: Data };
export type Path = readonly PropertyKey[];

export function isNode(value: unknown): value is Node {
  return typeof value === 'object' && value !== null && 'kind' in value && 'offset' in value;
}

/** A string is its own id. To Python `1`, `1.0` and `true` are one key, and `"1"` is another. */
export function keyId({ value, source, file }: ScalarNode): string {
  if (typeof value === 'string' || file.dialect !== 'python') return source;
  return `\0${typeof value === 'boolean' || value instanceof Float ? Number(value) : value}`;
}

export function child(node: Node | undefined, key: PropertyKey): Node | undefined {
  if (node?.kind === 'mapping') return typeof key === 'string' ? entryNamed(node, key)?.value : undefined;
  return node?.kind === 'list' && typeof key === 'number' ? node.items[key] : undefined;
}

export function entryNamed(node: MappingNode, name: string): Entry | undefined {
  const entry = node.entries.get(name);
  if (entry || node.file.dialect !== 'python') return entry;
  return [...node.entries.values()].find(({ key }) => textOf(key) === name);
}

/** The node at `path`, or the deepest one on the way there. */
export function nearest(root: Node, path: Path): Node {
  return path.reduce<Node>((node, key) => child(node, key) ?? node, root);
}

export function describePath(path: Path): string {
  return path
    .map((key, index) => (typeof key === 'number' ? `[${key}]` : `${index ? '.' : ''}${String(key)}`))
    .join('');
}

export function isNull(node: Node): boolean {
  return node.kind === 'scalar' && node.value === null;
}

/** A value is set unless it is null, false, 0 or empty. */
export function isSet(node: Node): boolean {
  if (node.kind === 'list') return node.items.length > 0;
  if (node.kind === 'mapping') return node.entries.size > 0;
  return node.value instanceof Float ? node.value.value !== 0 : Boolean(node.value);
}

/** What a value becomes where a string is needed, such as in `env`. */
export function textOf(node: Node): string {
  if (node.kind !== 'scalar') return reprOf(node);
  return node.file.dialect !== 'python' ? node.source : pythonText(node.value);
}

function reprOf(node: Node): string {
  if (node.kind === 'scalar') return pythonRepr(node.value);
  if (node.kind === 'list') return `[${node.items.map(reprOf).join(', ')}]`;
  return `{${Array.from(node.entries.values(), ({ key, value }) => `${reprOf(key)}: ${reprOf(value)}`).join(', ')}}`;
}

/** Converts a value that is copied into an object untouched. */
export function dataOf(node: Node): Data {
  if (node.kind === 'list') return node.items.map(dataOf);
  if (node.kind === 'mapping') {
    return Object.fromEntries(Array.from(node.entries.values(), ({ key, value }) => [textOf(key), dataOf(value)]));
  }
  if (typeof node.value === 'bigint') return Number(node.value);
  return node.value instanceof Timestamp ? textOf(node) : node.value;
}

/** The value as plain JSON, with none of Python's types in it. */
export function plainDataOf(node: Node): unknown {
  if (node.kind === 'list') return node.items.map(plainDataOf);
  if (node.kind === 'mapping')
    return Object.fromEntries(Array.from(node.entries.values(), ({ key, value }) => [textOf(key), plainDataOf(value)]));
  const value = dataOf(node);
  return value instanceof Float ? value.value : value;
}

export function emptyMapping({ file, offset }: Origin): MappingNode {
  return { kind: 'mapping', entries: new Map(), file, offset };
}

/** Describes a value for the "found …" part of a message. */
export function describeNode(node: Node): string {
  if (node.kind !== 'scalar') return `a ${node.kind}`;
  if (node.value === null) return 'no value';
  const shown = node.source.length > 60 ? `${node.source.slice(0, 59)}…` : node.source;
  return typeof node.value === 'string' ? JSON.stringify(shown) : shown;
}

/** Stands for a file that isn't there. */
export function nothingAt(path: string): MappingNode {
  return emptyMapping({ file: { path, text: '', dialect: 'python' }, offset: 0 });
}
