// What a file that nothing reads has in it, which tells one that was misplaced from another tool's.

import type { Folder } from '../folder.js';
import type { Node } from '../node.js';
import { isNull } from '../node.js';
import { parseManifests } from '../parse/documents.js';
import { collectProblems } from '../problem.js';
import { isInstanceKey } from './new-keys.js';

export type Content = 'instances' | 'defaults' | 'objects';

export const YAML_FILE = /^[^.#].*\.ya?ml(\.txt)?$/i;
export const JSON_FILE = /^[^.#].*\.json$/i;
export const INSTANCE_FILE = /^kubernetes(-.+)?\.ya?ml$/i;

/** Files of other tools that look like Kubernetes objects, but that no API server takes. */
const TOOL_CONFIG =
  /^["']?apiVersion["']?: *["']?(skaffold|backstage\.io|kind\.x-k8s\.io|k3d\.io|eksctl\.io|kpt\.dev|ctlptl\.dev|score\.dev|[\w.]+\.config\.k8s\.io)\//m;

/** The saved output of `aldente render`. */
const RENDERED = /aldente\.dev\/config-sha"?:/;

/** Gives `undefined` for anything that is not aldente's to deploy. */
export function contentOf(folder: Folder, name: string): Content | undefined {
  if (!mentionsApiVersion(folder, name)) return configIn(folder, name);
  return holdsObjects(folder, name) ? 'objects' : configIn(folder, name);
}

export function mentionsApiVersion(folder: Folder, name: string): boolean {
  return textIn(folder, name).includes('apiVersion');
}

function holdsObjects(folder: Folder, name: string): boolean {
  const text = textIn(folder, name);
  if (TOOL_CONFIG.test(text) || RENDERED.test(text) || isKustomized(folder, name)) return false;
  if ([/^apiVersion:/m, /^kind:/m, /^metadata:/m].every((field) => field.test(text))) return !text.includes('{{ ');
  return Boolean(collectProblems([], () => parseManifests(folder.pathOf(name), text, []))?.length);
}

function isKustomized(folder: Folder, name: string): boolean {
  return folder.names
    .filter((each) => /^kustomization(\.ya?ml)?$/i.test(each))
    .some(
      (each) =>
        each === name ||
        textIn(folder, each)
          .split(/[\s,"'[\]]+(?:\.\/)?/)
          .includes(name),
    );
}

function configIn(folder: Folder, name: string): Content | undefined {
  if (!YAML_FILE.test(name)) return undefined;
  const file = collectProblems([], () => folder.mapping(name, []));
  const entries = [...(file?.entries ?? [])].filter(([key]) => !key.startsWith('_'));
  if (entries.length === 0) return undefined;
  const bodies = entries.map(([, { value }]) => value);
  const filled = bodies.filter((body) => !isNull(body) && !(body.kind === 'mapping' && body.entries.size === 0));
  const hasInstances = filled.every(hasInstanceKeys);
  if (hasInstances && INSTANCE_FILE.test(name)) return 'instances';
  if (entries.every(([key]) => isInstanceKey(key))) return 'defaults';
  return hasInstances && filled.length > 0 ? 'instances' : undefined;
}

function hasInstanceKeys(body: Node): boolean {
  return body.kind === 'mapping' && [...body.entries.keys()].every(isInstanceKey);
}

function textIn(folder: Folder, name: string): string {
  return collectProblems([], () => folder.text(name)) ?? '';
}
