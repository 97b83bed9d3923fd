import type { Problem } from '../../results.js';
import type { MappingNode, Node } from '../node.js';
import { child, describeNode, isNull } from '../node.js';
import { ConfigError } from '../problem.js';
import { wrongType } from '../schema/explain.js';
import { parseYamlStream } from './yaml.js';

// Reads files of Kubernetes objects as kubectl reads them: YAML streams, JSON and Lists.

export interface Manifest {
  readonly node: MappingNode;
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
}

/** `{{` where a key or a value starts. No part matches past its line, or blank lines would take quadratic time. */
const TEMPLATE_ACTION = /(?<![^\n])(?:[^#"'\n]*?[:-][ \t])?[ \t]*\{\{/;

/** The objects in a file. Anything else in it is a `ConfigError`. */
export function parseManifests(path: string, text: string, warnings: Problem[]): Manifest[] {
  const file = { path, text, dialect: 'kubectl' } as const;
  try {
    return parseYamlStream(file, warnings).flatMap(objectsIn);
  } catch (error) {
    const template = TEMPLATE_ACTION.exec(text);
    if (!template || !(error instanceof ConfigError)) throw error;
    const place = { file, offset: template.index + template[0].length - 2 };
    throw ConfigError.at(
      place,
      'this is a template, and not a Kubernetes object',
      'Render it first, as "helm template" does.',
    );
  }
}

function objectsIn(node: Node): Manifest[] {
  if (node.kind !== 'mapping') {
    throw ConfigError.at(
      node,
      `found ${describeNode(node)}, wanted a Kubernetes object`,
      'Give each object apiVersion, kind and metadata, with "---" between them.',
    );
  }
  const items = child(node, 'items');
  const kind = textField(node, ['kind']);
  if (kind.endsWith('List') && items) {
    if (items.kind === 'list') return items.items.flatMap(objectsIn);
    if (isNull(items)) return [];
    throw new ConfigError([wrongType(items, ['items'], 'a list')]);
  }
  return [{ node, apiVersion: textField(node, ['apiVersion']), kind, name: textField(node, ['metadata', 'name']) }];
}

function textField(object: MappingNode, path: readonly string[]): string {
  const node = path.reduce<Node | undefined>(child, object);
  if (node?.kind === 'scalar' && typeof node.value === 'string' && node.value !== '') return node.value;
  if (node) throw new ConfigError([wrongType(node, path, 'text')]);
  throw ConfigError.at(
    object,
    `this is not a Kubernetes object: it has no ${path.join('.')}`,
    'Add that, or remove this document.',
  );
}
