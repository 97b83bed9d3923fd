// A preset is a named set of instance keys in the settings, which an instance takes with `use`.

import type { Problem } from '../../results.js';
import type { MappingNode, Node } from '../node.js';
import { child, isNull } from '../node.js';
import { problemAt } from '../problem.js';
import { didYouMean, wrongType } from '../schema/explain.js';
import * as t from '../schema/types.js';
import type { Run } from '../target.js';
import { everyTreeDefault, treeDefaults } from './layers.js';

export const presetKeys = () => ({
  use: t.strings
    .optional()
    .describe("The `presets` to take, in order. They go over the `defaults`, and under the service's own files."),
});

export function presetsOf({ settings }: Pick<Run, 'settings'>): Map<string, MappingNode> {
  const presets = child(settings.source, 'presets');
  const entries = presets?.kind === 'mapping' ? [...presets.entries] : [];
  return new Map(entries.flatMap(([name, { value }]) => (value.kind === 'mapping' ? [[name, value] as const] : [])));
}

/** The layers that the settings put under `own`, weakest first: the defaults, and the presets of the last `use`. */
export function settingsLayers(run: Run, own: readonly MappingNode[], problems: Problem[]): MappingNode[] {
  const defaults = treeDefaults(run);
  const use = [...defaults, ...own].findLast(({ entries }) => entries.has('use'))?.entries.get('use')?.value;
  if (!use || isNull(use)) return defaults;
  if (use.kind !== 'list') {
    problems.push(wrongType(use, ['use'], 'a list'));
    return defaults;
  }
  const presets = presetsOf(run);
  const used = use.items.flatMap((item, index) => {
    const preset = item.kind === 'scalar' ? presets.get(item.source) : undefined;
    if (!preset) problems.push(noSuchPreset(item, index, [...presets.keys()]));
    return preset ?? [];
  });
  return [...defaults, ...used];
}

/** All that the settings may put under any of `own`, in any cluster. */
export function everySettingsLayer(run: Run, own: readonly Node[]): MappingNode[] {
  const defaults = everyTreeDefault(run);
  const items = [...defaults, ...own].flatMap((layer) => {
    const use = child(layer, 'use');
    return use?.kind === 'list' ? use.items : [];
  });
  const used = items.flatMap((item) => (item.kind === 'scalar' && presetsOf(run).get(item.source)) || []);
  return [...defaults, ...used];
}

function noSuchPreset(item: Node, index: number, known: readonly string[]): Problem {
  if (item.kind !== 'scalar' || isNull(item)) return wrongType(item, ['use', index], 'text');
  const suggestion = didYouMean(item.source, known);
  const others = known.length > 0 ? `, or use one of ${known.join(', ')}` : '';
  const fix = suggestion ? `Did you mean ${suggestion}?` : `Add it to "presets" in aldente.yaml${others}.`;
  return { ...problemAt('error', item, `use: there is no preset ${item.source}`, fix), key: 'use' };
}
