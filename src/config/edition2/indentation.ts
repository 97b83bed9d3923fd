// Most lines that are indented wrongly make an unknown key. Where users choose the names, they don't.

import { basename } from 'node:path';
import type { Problem } from '../../results.js';
import type { MappingNode, Node, ScalarNode } from '../node.js';
import { child, describeNode, isNull } from '../node.js';
import { problemAt } from '../problem.js';
import { isTypoOf } from '../schema/explain.js';
import { isInstanceKey, LATER_KEYS } from './new-keys.js';

/** What these keys hold could also pass for the keys of an instance. */
const HOLDS_INSTANCE_KEYS = /^(before_deploy|readiness|liveness|startup|service_account|expose|container|labels|env)$/;

/** Finds an instance's keys that have slipped to the left, where each looks like an instance. */
export function keysAsInstances(earlier: ReadonlyMap<string, Node>, file: ReadonlyMap<string, Node>): Problem[] {
  const added = [...file].filter(([name]) => !earlier.has(name));
  return added.flatMap(([name, body]) => {
    if (!isInstanceKey(name) || child(body, 'image')) return [];
    const [first] = body.kind === 'mapping' ? body.entries.keys() : [];
    const isSound = first === undefined ? body.kind === 'mapping' : isInstanceKey(first);
    if (isSound && !HOLDS_INSTANCE_KEYS.test(name)) return [];
    const fix = 'Indent it under its instance. If it is an instance, give it an image key of its own.';
    return problemAt(
      'error',
      body,
      `${name} is a key of an instance, and stands where an instance's name belongs`,
      fix,
    );
  });
}

const SOURCE_KEY = /^(value|secret|config_map|field|resource|format|file|shared_file|claim|scratch)$/;

/** Finds a variable, a label or a mount that has slipped out of the instance above it, which would be deployed without it. */
export function valuesAsInstances(file: ReadonlyMap<string, Node>): Problem[] {
  return [...file].slice(1).flatMap(([name, body]) => {
    const isValue = body.kind === 'mapping' ? SOURCE_KEY.test([...body.entries.keys()][0] ?? '') : !isNull(body);
    if (!isValue || isInstanceKey(name)) return [];
    const message = `${name}: found ${describeNode(body)}, wanted an instance's keys`;
    return problemAt('error', body, message, 'Check whether it belongs to the instance above, and indent it there.');
  });
}

/** Finds changes for one cluster that miss their instance, which would then be deployed without them. */
export function misspeltInstances(common: ReadonlyMap<string, Node>, ofCluster: ReadonlyMap<string, Node>): Problem[] {
  const series = (name: string): string => name.replace(/\d+|[-_][a-z]{1,2}$/g, '');
  const unchanged = [...common.keys()].filter((name) => !ofCluster.has(name));
  return [...ofCluster].flatMap(([name, body]) => {
    if (common.has(name) || isNull(body)) return [];
    const meant = unchanged.find((other) => name.length > 2 && isTypoOf(name, other) && series(name) !== series(other));
    if (meant === undefined) return [];
    const fix = `Did you mean ${meant}? If these are two instances, add "${meant}: {}" to this file.`;
    return problemAt('error', body, `${name} is not in ${basename(common.get(meant)?.file.path ?? '')}`, fix);
  });
}

const EVERYDAY_LABEL =
  /^(name|kind|image|env|security|disk|workload|pod|container|pool|monitoring|cost_owner|lifecycle|canary)$/;

/** The keys whose own keys are the user's to choose, each with the instance keys that are likely names there. */
const FREE_MAPPINGS = Object.entries({
  env: undefined,
  annotations: EVERYDAY_LABEL,
  ports: /^(name|monitoring|liveness|readiness|startup)$/,
  labels: EVERYDAY_LABEL,
  object_labels: EVERYDAY_LABEL,
  selector: EVERYDAY_LABEL,
  node_selectors: EVERYDAY_LABEL,
});

/** Whether the name needs quotes under `parent`, so as not to be taken for an instance's key that has slipped there. */
export function looksSwallowed(parent: string, name: string): boolean {
  // A `use` that has slipped holds a list, which is refused there anyway.
  if (name === 'use') return false;
  if (LATER_KEYS.includes(name)) return false;
  return FREE_MAPPINGS.some(([key, everyday]) => key === parent && isInstanceKey(name) && !everyday?.test(name));
}

/** Finds an instance's key that has slipped to the right, into the variables or labels above it. */
export function swallowedKeys(layer: MappingNode): Problem[] {
  return FREE_MAPPINGS.flatMap(([parent]) => {
    const mapping = layer.entries.get(parent)?.value;
    const key = mapping?.kind === 'mapping' ? [...mapping.entries.values()].at(-1)?.key : undefined;
    if (!key || !looksSwallowed(parent, key.source) || layer.entries.has(key.source)) return [];
    if (!opensItsLine(key)) return [];
    const fix = `Indent it as far as ${parent}. If it is meant to be there, put the name in quotes.`;
    return problemAt('error', key, `${key.source} is a key of an instance, and is indented under ${parent}`, fix);
  });
}

function opensItsLine({ file: { text }, offset, source }: ScalarNode): boolean {
  const lineStart = text.lastIndexOf('\n', offset) + 1;
  return text.slice(lineStart, offset + source.length).trimStart() === source;
}
