// `explain` reads only the tree, and no secret's file, so a secret shows as the `SECRET(name)` that names it.

import type { Folder } from '../../config/folder.js';
import type { LoadedInstance } from '../../config/instance.js';
import { isFrozenConfig, isManifestsConfig, MANIFESTS } from '../../config/instance.js';
import { collectProblems, dedupe, isError } from '../../config/problem.js';
import { didYouMean, suggestKey } from '../../config/schema/explain.js';
import { noMatch, serviceOf } from '../../config/selector.js';
import type { Tree } from '../../config/tree.js';
import { readTree, serviceNames } from '../../config/tree.js';
import { UserError } from '../../errors.js';
import { EMPTY_CLUSTER } from '../../format/facts.js';
import { renderInstance } from '../../format/render.js';
import type { ExplainOptions } from '../../options.js';
import type { ExplainedValue, Explanation } from '../../results.js';
import { edition2Values } from './edition2.js';
import { Layers, leavesOf, nodeAt } from './values.js';

export async function explainInstance(options: ExplainOptions): Promise<Explanation> {
  const { instance: named, key } = options;
  const tree = await readTree(options, [serviceOf(named)]);
  const ofService = tree.services.flatMap(({ problems }) => problems.filter(isError));
  const about = { id: named, cluster: tree.run.cluster };
  if (ofService.length > 0) return { ok: false, ...about, values: [], removed: [], problems: ofService };

  const loaded = instanceNamed(named, tree);
  const problems = dedupe(renderInstance(loaded, EMPTY_CLUSTER).problems);
  const all = valuesOf(loaded, tree);
  const isAsked = (value: ExplainedValue): boolean =>
    key === undefined || isWithin(value.key, key) || isWithin(key, value.key);
  const [values, removed] = [all.values.filter(isAsked), all.removed.filter(isAsked)];
  const ok = !problems.some(isError);
  if (ok && key !== undefined && values.length + removed.length === 0) throw notSet(key, loaded.id, all.values);
  const skipped = loaded.status === 'skipped' ? loaded.reason : undefined;
  return { ok, ...about, id: loaded.id, skipped, values, removed, problems };
}

/** A service's name will do for its only instance. */
function instanceNamed(named: string, { root, run, services }: Tree): LoadedInstance {
  const all = services.flatMap(({ instances }) => instances);
  const instances = all.filter(({ instance }) => run.edition === 1 || instance !== MANIFESTS);
  const ids = instances.map(({ id }) => id);
  const [found, another] = instances.filter(({ id, service }) => id === named || service === named);
  if (found && !another) return found;
  if (found) throw new UserError(`${named} has several instances`, `Name one of ${ids.join(', ')}.`);
  if (all.some(({ id, service }) => id === named || service === named))
    throw new UserError(`${named} has only manifests, and no keys to explain`, '"aldente render" prints the objects.');
  const rest = named.slice(serviceOf(named).length);
  const others = root.has(serviceOf(named)) ? [] : serviceNames(root).map((name) => `${name}${rest}`);
  throw noMatch(named, run.cluster, [...ids, ...others]);
}

function valuesOf(loaded: LoadedInstance, { root, run }: Tree): Pick<Explanation, 'values' | 'removed'> {
  const config = loaded.status === 'ok' && !isManifestsConfig(loaded.config) ? loaded.config : undefined;
  const source = loaded.status === 'ok' ? loaded.config.source : loaded.source;
  if (!source) return { values: [], removed: [] };
  const edition2 = config && !isFrozenConfig(config) ? config : undefined;
  const layers = new Layers(run, source, edition2?.layers ?? []);
  const values = edition2 ? edition2Values(edition2, layers) : leavesOf(source).map((leaf) => layers.explain(leaf));
  if (config && !values.some(({ key, value }) => /^(image|docker_url)$/.test(key) && value === config.release.image)) {
    const node = nodeAt(deploymentsOf(root, config.service), [
      'v2',
      'deployments',
      config.release.deployGroup,
      'docker_image',
    ]);
    values.unshift({ key: 'image', ...(node && layers.written(node)), value: config.release.image, replaces: [] });
  }
  return { values, removed: layers.removed() };
}

function deploymentsOf(root: Folder, service: string): ReturnType<Folder['mapping']> {
  return collectProblems([], () => root.folder(service)?.mapping('deployments.json', []));
}

function isWithin(key: string, outer: string): boolean {
  return key === outer || key.startsWith(`${outer}.`) || key.startsWith(`${outer}[`);
}

function notSet(key: string, id: string, values: readonly ExplainedValue[]): UserError {
  const keys = values.map((value) => value.key);
  const suggestion =
    keys.find((other) => `${other}.`.includes(`.${key}.`)) ??
    suggestKey(key, [...new Set(keys.map((other) => other.replace(/[.[].*/s, '')))]) ??
    didYouMean(key, keys);
  const fix = suggestion ? `Did you mean ${suggestion}?` : 'Leave out the key to see all that is set.';
  return new UserError(`No file sets ${JSON.stringify(key)} for ${id}`, fix);
}
