// Each value of an instance's merged keys, with where it was written and what it has replaced.

import { basename } from 'node:path';
import { alternativesTo } from '../../config/edition2/layers.js';
import { presetsOf } from '../../config/edition2/presets.js';
import type { MappingNode, Node, Path } from '../../config/node.js';
import { child, describePath, isNull, plainDataOf, textOf } from '../../config/node.js';
import { locate } from '../../config/problem.js';
import { SETTINGS_FILE } from '../../config/settings.js';
import type { Run } from '../../config/target.js';
import type { ExplainedValue, WrittenValue } from '../../results.js';

export interface Leaf {
  readonly path: Path;
  readonly node: Node;
}

/** A list of plain values is one value, since a later file replaces it whole. */
export function leavesOf(node: Node, path: Path = []): Leaf[] {
  if (node.kind === 'mapping' && (node.entries.size > 0 || path.length === 0))
    return [...node.entries.values()].flatMap(({ key, value }) => leavesOf(value, [...path, textOf(key)]));
  if (node.kind === 'list' && node.items.some(({ kind }) => kind !== 'scalar'))
    return node.items.flatMap((item, index) => leavesOf(item, [...path, index]));
  return [{ path, node }];
}

export function nodeAt(root: Node | undefined, path: Path): Node | undefined {
  return path.reduce<Node | undefined>(child, root);
}

/** `layers` are weakest first, and `source` is what they give. */
export class Layers {
  constructor(
    private readonly run: Run,
    private readonly source: MappingNode,
    private readonly layers: readonly MappingNode[],
  ) {}

  explain({ path, node }: Leaf): ExplainedValue {
    const replaces = this.layers
      .flatMap((layer) => nodeAt(layer, path) ?? [])
      .filter((other) => other.file !== node.file || other.offset !== node.offset);
    return { key: describePath(path), ...this.written(node), replaces: this.strongestFirst(replaces) };
  }

  /** The keys that a `null` has taken away, or an alternative such as `instances` for `max_instances`. */
  removed(): ExplainedValue[] {
    const nulls = this.layers
      .flatMap((layer) => leavesOf(layer))
      .filter(({ path, node }) => isNull(node) && !nodeAt(this.source, path));
    const last = new Map(nulls.map((leaf) => [describePath(leaf.path), leaf]));
    const keys = new Set(this.layers.flatMap(({ entries }) => [...entries.keys()]));
    const replaced = [...keys].flatMap((key) => {
      const [node] = alternativesTo(key).flatMap((other) => child(this.source, other) ?? []);
      return node && !this.source.entries.has(key) && !last.has(key) ? { path: [key], node } : [];
    });
    return [...last.values(), ...replaced].map((leaf) => ({ ...this.explain(leaf), value: null }));
  }

  written(node: Node): WrittenValue {
    const { file, line } = locate(node);
    return { value: asWritten(node), file, line, preset: this.presetWith(node) };
  }

  private strongestFirst(nodes: readonly Node[]): WrittenValue[] {
    return nodes.toReversed().map((node) => this.written(node));
  }

  private presetWith(node: Node): string | undefined {
    if (basename(node.file.path) !== SETTINGS_FILE) return undefined;
    const has = (within: Node): boolean =>
      within === node ||
      (within.kind === 'list' && within.items.some(has)) ||
      (within.kind === 'mapping' && [...within.entries.values()].some(({ value }) => has(value)));
    const layer = this.layers.findLast(has);
    return [...presetsOf(this.run)].find(([, preset]) => preset === layer)?.[0];
  }
}

/** `1.10` and `no` stay as they are spelt, which is how keys that want text take them. */
function asWritten(node: Node): unknown {
  if (node.kind === 'list') return node.items.map(asWritten);
  if (node.kind === 'mapping')
    return Object.fromEntries(Array.from(node.entries.values(), ({ key, value }) => [textOf(key), asWritten(value)]));
  const value = plainDataOf(node);
  return value === null || String(value) === node.source ? value : textOf(node);
}
