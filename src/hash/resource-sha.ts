import { hash } from 'node:crypto';
import { type Node, textOf } from '../config/node.js';
import { Float, Timestamp } from '../config/paasta/python.js';
import { byCodePoint } from '../values.js';
import { pythonJson } from './python-json.js';

export interface ResourceHashInput {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: object;
  readonly spec: Node;
}

/** PaaSTA's hash, which both profiles use. */
export function resourceSha({ spec, ...head }: ResourceHashInput): string {
  // `spec` sorts after every other key.
  return `config${hash('md5', `${pythonJson(head).slice(0, -1)}, "spec": ${nodeJson(spec)}}`).slice(0, 8)}`;
}

/**
 * The JSON is written from the nodes, because Python sorts keys that are numbers as numbers, and keeps every digit of a
 * long integer.
 */
function nodeJson(node: Node): string {
  if (node.kind === 'scalar') return pythonJson(node.value instanceof Timestamp ? textOf(node) : node.value);
  if (node.kind === 'list') return `[${node.items.map(nodeJson).join(', ')}]`;
  const entries = [...node.entries.values()];
  const numeric = entries.every(({ key: { value } }) => typeof value === 'number' || value instanceof Float);
  entries.sort((left, right) =>
    numeric ? Number(left.key.value) - Number(right.key.value) : byCodePoint(textOf(left.key), textOf(right.key)),
  );
  const pairs = entries.map(
    ({ key, value }) => `${typeof key.value === 'string' ? nodeJson(key) : `"${nodeJson(key)}"`}: ${nodeJson(value)}`,
  );
  return `{${pairs.join(', ')}}`;
}
