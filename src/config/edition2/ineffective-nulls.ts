import type { Problem } from '../../results.js';
import type { MappingNode, Node, Path } from '../node.js';
import { child, describePath } from '../node.js';
import { problemAt } from '../problem.js';
import { didYouMean, isNearMiss, isUnquotedPlaceholder } from '../schema/explain.js';
import { isInstanceKey } from './new-keys.js';
import { innerPart, isNullAValue } from './parts.js';

// A null removes what an earlier file has set. One that removes nothing is a misspelt key, or a value that is missing.

const FREE_NAMES = /^(env|labels|annotations|object_labels|mounts|init|sidecars)$/;

export function ineffectiveNulls(layer: MappingNode, earlier: readonly (Node | undefined)[]): Problem[] {
  return nullsIn(layer, earlier, 'instance', []);
}

export function hasNull(node: Node): boolean {
  if (node.kind === 'scalar') return node.value === null;
  return (node.kind === 'list' ? node.items : Array.from(node.entries.values(), ({ value }) => value)).some(hasNull);
}

function nullsIn(node: Node, earlier: readonly (Node | undefined)[], part: string, parent: Path): Problem[] {
  if (node.kind === 'list') return node.items.flatMap((item, index) => nullsIn(item, [], part, [...parent, index]));
  // `{service}` without quotes looks like a key with no value, and gets an error of its own.
  if (node.kind !== 'mapping' || isUnquotedPlaceholder(node, parent)) return [];
  return [...node.entries].flatMap(([key, { value }]) => {
    const path = [...parent, key];
    const under = earlier.flatMap((layer) => child(layer, key) ?? []);
    if (value.kind !== 'scalar') return nullsIn(value, under, innerPart(part, key), path);
    if (value.value !== null) return [];
    const report = (isRisky: boolean, message: string, fix: string): Problem =>
      problemAt(isRisky ? 'error' : 'warning', value, `${describePath(path)}: ${message}`, fix);
    const isFreeName = FREE_NAMES.test(String(parent.at(-1)));
    if (value.source === '') {
      const meant = parent.at(-1) === 'env' ? '"" for empty text' : 'its value';
      const isRisky = under.length > 0 || !(isFreeName || FREE_NAMES.test(key));
      return report(
        isRisky,
        'this has no value, which counts as null',
        `Write ${meant}, or write null if that is meant.`,
      );
    }
    // An earlier short form, such as `readiness: /healthz`, has keys that are not written out.
    if (under.length > 0 || isNullAValue(part, key) || earlier.some((layer) => layer?.kind === 'scalar')) return [];
    const known = earlier.flatMap((layer) => (layer?.kind === 'mapping' ? [...layer.entries.keys()] : []));
    const suggestion = didYouMean(key, known);
    return report(
      parent.length === 0 ? !isInstanceKey(key) : !isFreeName && isNearMiss(key, known),
      'this null has no effect, since no earlier file sets the key',
      suggestion ? `Did you mean ${suggestion}?` : 'Remove it.',
    );
  });
}
