import { posix } from 'node:path';
import type { Problem } from '../../results.js';
import type { Folder } from '../folder.js';
import { MANIFESTS } from '../loaded.js';
import { isMisspelt, isSetAside, standInError } from '../lookalikes.js';
import type { Node } from '../node.js';
import { misnamed } from '../paasta/service-files.js';
import { collectProblems, problemAt } from '../problem.js';
import { didYouMean } from '../schema/explain.js';
import type { Run } from '../target.js';
import { clusterNames, everyTreeDefault } from './layers.js';
import { mountedNames, valuesOf } from './mounted-files.js';
import { isInstanceKey } from './new-keys.js';

const YAML_FILE = /^[^.#].*\.ya?ml(\.txt)?$/i;
const DEEPEST = 3;

/**
 * Reports each YAML file in a service's folder, or below it, that no cluster reads and no instance mounts. It is an
 * error if the file may be one that was moved or renamed, since what it held would be deleted.
 */
export function strayFiles(folder: Folder, run: Run): Problem[] {
  const known = knownNames(run);
  const candidates = yamlFilesIn(
    folder,
    folder.names.filter((name) => !known.includes(name)),
    1,
  );
  const prefixes = [
    'kubernetes',
    ...run.settings.keys.kubernetes_custom_resources.map(({ file_prefix }) => file_prefix),
  ];

  return notMounted(candidates, folder, run).map((path) => {
    const top = path.replace(/\/.*/, '');
    const suggestion = didYouMean(top, known);
    const fix = suggestion
      ? `Did you mean ${suggestion}?`
      : `Move it to ${MANIFESTS}/ if it holds Kubernetes objects, mount it, or remove it.`;
    // A backup is harmless beside its original. In place of a missing one, it stops only the clusters that read that.
    const isExplained = known.some((name) =>
      folder.has(name)
        ? isSetAside(top, name) || posix.basename(path) === name
        : isSetAside(top, name) || isMisspelt(top, name),
    );
    const prefix = isExplained ? undefined : prefixes.find((each) => path === top && path.startsWith(`${each}-`));
    if (prefix !== undefined) {
      const cluster = path.slice(prefix.length + 1).replace(/\.ya?ml.*/i, '');
      if (!clusterNames(run).includes(cluster)) return noSuchCluster(folder.pathOf(path), cluster, run);
    }
    const isRisky = !isExplained && (collectProblems([], () => holdsConfig(folder, path)) ?? false);
    return problemAt(isRisky ? 'error' : 'warning', folder.pathOf(path), 'this file is not read', fix);
  });
}

function noSuchCluster(path: string, cluster: string, run: Run): Problem {
  const fix = `Name it after one of ${clusterNames(run).join(', ')}, add the cluster to aldente.yaml, or remove the file.`;
  return problemAt('error', path, `this file is not read, since no cluster is named ${cluster}`, fix);
}

/** Whether the file has Kubernetes objects, instances, or their defaults. */
function holdsConfig(service: Folder, path: string): boolean {
  const name = posix.basename(path);
  const folder = path
    .split('/')
    .slice(0, -1)
    .reduce<Folder | undefined>((parent, segment) => parent?.folder(segment), service);
  const text = folder?.text(name) ?? '';
  if ([/^apiVersion:/m, /^kind:/m, /^metadata:/m].every((field) => field.test(text))) return !text.includes('{{ ');
  const hasInstanceKeys = (node: Node | undefined): boolean =>
    node?.kind === 'mapping' && node.entries.size > 0 && [...node.entries.keys()].every(isInstanceKey);
  const file = folder?.mapping(name, []);
  return hasInstanceKeys(file) || (valuesOf(file).length > 0 && valuesOf(file).every(hasInstanceKeys));
}

/**
 * Finds what stands in for a file or folder that is missing: a misspelling, or a backup. Were that only a warning, it
 * would delete instances, or deploy them without their cluster's keys.
 */
export function standIns(folder: Folder, wanted: string, run: Run): Problem[] {
  if (folder.has(wanted) || misnamed(folder, wanted)) return [];
  const lookalikes = folder.names.filter(
    (name) => (isMisspelt(name, wanted) || isSetAside(name, wanted)) && !knownNames(run).includes(name),
  );
  return notMounted(lookalikes, folder, run).map((name) =>
    isMisspelt(name, wanted)
      ? problemAt('error', folder.pathOf(name), 'this file is not read', `Rename it to ${wanted}, or remove it.`)
      : standInError(folder, name, wanted),
  );
}

function knownNames(run: Run): string[] {
  const resourceFiles = run.settings.keys.kubernetes_custom_resources.flatMap(({ file_prefix }) =>
    perCluster(file_prefix, run),
  );
  return ['service.yaml', ...instanceFiles(run), ...resourceFiles, MANIFESTS, 'secrets'];
}

/** This gives the paths that no instance mounts, in any cluster. */
export function notMounted(paths: readonly string[], folder: Folder, run: Run): string[] {
  if (paths.length === 0) return [];
  const read = (name: string): Node | undefined => collectProblems([], () => folder.mapping(name, []));
  const layers = [
    ...everyTreeDefault(run),
    read('service.yaml'),
    ...instanceFiles(run).flatMap((name) => valuesOf(read(name))),
  ];
  const mounted = layers.flatMap(mountedNames).map(({ source }) => posix.normalize(`${source}/`));
  return paths.filter((path) => !mounted.some((other) => `${path}/`.startsWith(other) || other.startsWith(`${path}/`)));
}

function instanceFiles(run: Run): string[] {
  return ['kubernetes.yaml', ...perCluster('kubernetes', run)];
}

function perCluster(prefix: string, run: Run): string[] {
  return clusterNames(run).map((cluster) => `${prefix}-${cluster}.yaml`);
}

function yamlFilesIn(folder: Folder, names: readonly string[], depth: number): string[] {
  return names.flatMap((name) => {
    if (YAML_FILE.test(name)) return name;
    const inner = depth < DEEPEST && !name.startsWith('.') && collectProblems([], () => folder.folder(name));
    return inner ? yamlFilesIn(inner, inner.names, depth + 1).map((path) => `${name}/${path}`) : [];
  });
}
