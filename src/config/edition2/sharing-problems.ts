// What can be wrong with the settings' groups, variables and presets.

import type { Problem } from '../../results.js';
import { LABEL_NAME } from '../../values.js';
import { keyProblem } from '../key-problem.js';
import type { MappingNode, Path } from '../node.js';
import { child, nearest } from '../node.js';
import type { Pairs } from '../schema/types.js';
import { swallowedKeys } from './indentation.js';
import { ineffectiveNulls } from './ineffective-nulls.js';
import { isInstanceKey } from './new-keys.js';

interface Level {
  readonly vars?: Pairs<string> | undefined;
  readonly group?: string | undefined;
}

interface Keys extends Level {
  readonly clusters: Pairs<Level>;
  readonly presets?: Pairs<unknown> | undefined;
}

type Mistake = readonly [path: Path, message: string, fix: string];

export function sharingProblems(keys: Keys, source: MappingNode): Problem[] {
  const presets = [...(keys.presets?.keys() ?? [])].flatMap((name) => {
    const body = nearest(source, ['presets', name]);
    return body.kind === 'mapping' ? { name, body } : [];
  });
  const mistakes = [
    ...mistakesInVars([], keys, keys),
    ...[...keys.clusters].flatMap(([name, own]) => [
      ...mistakesInVars(['clusters', name], own, keys),
      ...mistakesInGroup(['clusters', name, 'group'], own, keys),
    ]),
    ...presets.flatMap(({ name, body }) => mistakesInPreset(name, body)),
  ];
  const defaults = [source, ...Array.from(keys.clusters.keys(), (name) => nearest(source, ['clusters', name]))].map(
    (level) => child(level, 'defaults'),
  );
  return [
    ...mistakes.map((mistake) => keyProblem('error', { source }, ...mistake)),
    ...presets.flatMap(({ body }) => {
      const others = presets.map((preset) => preset.body).filter((other) => other !== body);
      return [...swallowedKeys(body), ...ineffectiveNulls(body, [...defaults, ...others])];
    }),
  ];
}

const BUILT_IN = ['service', 'instance', 'cluster'];

function mistakesInVars(path: Path, { vars }: Level, keys: Keys): Mistake[] {
  const known = [...BUILT_IN, ...[keys, ...keys.clusters.values()].flatMap((level) => [...(level.vars?.keys() ?? [])])];
  return [...(vars ?? [])].flatMap(([name, value]): Mistake[] => {
    const place = [...path, 'vars', name];
    if (BUILT_IN.includes(name)) return [[place, `{${name}} is built in`, 'Use another name.']];
    const inner = known.find((other) => value.includes(`{${other}}`));
    if (inner !== undefined)
      return [[place, `{${inner}} is not filled in within a variable`, 'Write it in the host or the format itself.']];
    return /^[A-Za-z_][\w-]*$/.test(name)
      ? []
      : [[place, 'this cannot name a variable', 'Use letters, digits, - and _, beginning with a letter.']];
  });
}

function mistakesInGroup(path: Path, { group }: Level, { clusters }: Keys): Mistake[] {
  if (group === undefined) return [];
  if (!LABEL_NAME.test(group))
    return [[path, 'this cannot name a group', 'Use at most 63 letters, digits, -, _ and dots.']];
  if (![...clusters.keys()].some((cluster) => cluster.toLowerCase() === group.toLowerCase())) return [];
  return [[path, `a cluster is named ${group} too, so their files would be the same`, 'Give the group another name.']];
}

function mistakesInPreset(name: string, body: MappingNode): Mistake[] {
  if (isInstanceKey(name) && ![...body.entries.keys()].every(isInstanceKey))
    return [
      [
        ['presets', name],
        "this is a key of an instance, and stands where a preset's name belongs",
        'Indent it under its preset.',
      ],
    ];
  return body.entries.has('use')
    ? [[['presets', name, 'use'], 'a preset cannot use another', "List both in the instance's use."]]
    : [];
}
