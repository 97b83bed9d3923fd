// The values that an instance of edition 2 gets from elsewhere than its keys.

import { pathFromService } from '../../config/edition2/mounted-files.js';
import type { Edition2Config } from '../../config/edition2/service.js';
import type { Node, Path } from '../../config/node.js';
import { child, describePath, textOf } from '../../config/node.js';
import { locate } from '../../config/problem.js';
import { namespaceFor, workloadName } from '../../format/edition2/features/identity.js';
import { KeyScope } from '../../format/edition2/key-scope.js';
import { fillIn, placeholdersIn, variablesOf } from '../../format/edition2/placeholders.js';
import type { ExplainedValue } from '../../results.js';
import type { Layers } from './values.js';
import { leavesOf, nodeAt } from './values.js';

export function edition2Values(config: Edition2Config, layers: Layers): ExplainedValue[] {
  const written = leavesOf(config.source)
    .filter(({ path }) => path[0] !== 'namespace')
    .map((leaf) => withPlaceholders(layers.explain(leaf), leaf.path, config, layers));
  return withEnvFiles([...identity(config, layers), ...written, ...ingressSettings(config, layers)], config);
}

/** The tree's setting, and then the cluster's. */
function settingAt({ settings, cluster }: Edition2Config, path: Path): Node[] {
  return [path, ['clusters', cluster, ...path]].flatMap((each) => nodeAt(settings.source, each) ?? []);
}

function identity(config: Edition2Config, layers: Layers): ExplainedValue[] {
  const node = child(config.source, 'namespace') ?? settingAt(config, ['namespace']).at(-1);
  const value = namespaceFor(config, new KeyScope(config, []));
  const template = node && textOf(node) !== value ? textOf(node) : undefined;
  const origin = node ? layers.explain({ path: ['namespace'], node }) : { key: 'namespace', replaces: [] };
  const name = config.source.entries.has('name')
    ? []
    : [{ key: 'name', value: workloadName({}, config), replaces: [] }];
  return [...name, { ...origin, value, template }];
}

/** They count only where there is a host, and an instance's own `ingress` goes over them. */
function ingressSettings(config: Edition2Config, layers: Layers): ExplainedValue[] {
  if (!leavesOf(config.source).some(({ path }) => useOfPlaceholders(path) === 'host')) return [];
  const levels = settingAt(config, ['ingress']);
  const kind = levels.findLast((level) => child(level, 'class') ?? child(level, 'gateway'));
  const leaves = levels.flatMap((level) =>
    leavesOf(level, ['ingress']).filter(({ path }) => path[1] === 'annotations' || level === kind),
  );
  return [...new Map(leaves.map((leaf) => [describePath(leaf.path), layers.explain(leaf)])).values()];
}

function useOfPlaceholders(path: Path): 'host' | 'text' | undefined {
  if (/^expose(\[\d+\])?\.host$/.test(describePath(path))) return 'host';
  const ofContainer = path[0] === 'init' || path[0] === 'sidecars' ? path.slice(2) : path;
  return ofContainer[0] === 'env' && ofContainer[2] === 'format' ? 'text' : undefined;
}

function withPlaceholders(row: ExplainedValue, path: Path, config: Edition2Config, layers: Layers): ExplainedValue {
  const use = useOfPlaceholders(path);
  if (!use) return row;
  const fill = (text: unknown): unknown => fillIn(String(text), use, config, new KeyScope(config, []), []) ?? text;
  const own = use === 'host' ? row : asVariable(row, path, config, layers);
  if (!/[{}]/.test(String(row.value))) return own;
  const known = variablesOf(config, use);
  const variables = placeholdersIn(String(row.value)).flatMap((name) => {
    const [node, value] = [settingAt(config, ['vars', name]).at(-1), known.get(name)];
    return node && value !== undefined ? { name, ...layers.written(node), value } : [];
  });
  const value = Array.isArray(row.value) ? row.value.map(fill) : fill(row.value);
  return { ...own, value, template: row.value, variables };
}

/** `env.URL.format` is shown as `env.URL`, with all that the variable was before. */
function asVariable(row: ExplainedValue, path: Path, { source }: Edition2Config, layers: Layers): ExplainedValue {
  const variable = path.slice(0, -1);
  const { key, replaces } = layers.explain({ path: variable, node: nodeAt(source, variable) ?? source });
  return { ...row, key, replaces };
}

/** Each variable of a file is listed under `env`. As in Kubernetes, a later file wins, and `env` beats them all. */
function withEnvFiles(rows: readonly ExplainedValue[], { source, files }: Edition2Config): ExplainedValue[] {
  const fromFiles = new Map<string, ExplainedValue>();
  const written = [...rows];
  for (const { path, node } of leavesOf(source)) {
    if (path.at(-3) !== 'env_from' || !/^(shared_)?file$/.test(String(path.at(-1)))) continue;
    const prefix = nodeAt(source, [...path.slice(0, -1), 'prefix']);
    const { variables = [] } = files.get(pathFromService(textOf(node), path.at(-1) === 'shared_file')) ?? {};
    for (const variable of variables) {
      const own = [...path.slice(0, -3), 'env', `${prefix ? textOf(prefix) : ''}${variable.name}`];
      const key = describePath(own);
      const { file, line } = locate(variable);
      const value = { value: variable.value, file, line };
      const earlier = fromFiles.get(key);
      const index = written.findIndex((row) => row.key === key);
      const row = written[index];
      if (row) written[index] = { ...row, replaces: [...row.replaces, value] };
      else if (!nodeAt(source, own)) fromFiles.set(key, { key, ...value, replaces: earlier ? overruled(earlier) : [] });
    }
  }
  return [...written, ...fromFiles.values()];
}

function overruled({ value, file, line, replaces }: ExplainedValue): ExplainedValue['replaces'] {
  return [{ value, file, line }, ...replaces];
}
