import { posix } from 'node:path';
import type { Problem } from '../../results.js';
import type { Folder } from '../folder.js';
import { currentVersion } from '../folder.js';
import { MANIFESTS } from '../loaded.js';
import { isBackupFolder, isMisspelt, isSetAside, standInError } from '../lookalikes.js';
import { misnamed } from '../paasta/service-files.js';
import { collectProblems, problemAt } from '../problem.js';
import { didYouMean } from '../schema/explain.js';
import { SETTINGS_FILE } from '../settings.js';
import type { Run } from '../target.js';
import type { Content } from './file-content.js';
import { contentOf, JSON_FILE, mentionsApiVersion, YAML_FILE } from './file-content.js';
import { everySuffix, groupNames } from './groups.js';
import { clusterNames } from './layers.js';
import {
  everyServiceFile,
  instanceFileOf,
  instanceFiles,
  isServiceFile,
  mountedPaths,
  resourceFiles,
  SERVICE_FILE,
  serviceFileOf,
} from './service-files.js';

const DEEPEST = 5;

/** A file at any depth of a service's folder. */
interface Found {
  readonly parent: Folder;
  readonly name: string;
  /** From the service's folder. */
  readonly path: string;
}

/**
 * Reports each YAML file in a service's folder, or below it, that no cluster reads and no instance mounts. It is an
 * error if the file may be one that was moved or renamed, since what it held would be deleted.
 */
export function strayFiles(folder: Folder, run: Run): Problem[] {
  const known = knownNames(run);
  const ofDefaults = everyServiceFile(folder, run);
  const isRead = (path: string): boolean =>
    known.includes(path) && (!isServiceFile(path) || resourceFiles(run).includes(path) || ofDefaults.includes(path));
  const files = filesIn(folder, '', 1).filter(({ path }) => !isRead(path) && path !== 'deployments.json');
  const mounted = files.some(({ path }) => topOf(path) !== MANIFESTS) ? mountedPaths(folder, run) : [];

  return files.flatMap((file): Problem | Problem[] => {
    const { parent, name, path } = file;
    const top = topOf(path);
    const misplaced = (content: Content | undefined): Problem[] =>
      content
        ? [problemAt('error', folder.pathOf(path), ...notRead(content, wayHome(file, content, folder, run)))]
        : [];

    if (top === MANIFESTS) return mentionsApiVersion(parent, name) ? [] : misplaced(contentOf(parent, name));
    const mount = mounted.find((other) => `${path}/`.startsWith(other));
    if (mount !== undefined) {
      const isTree = files.some((other) => other.name === SETTINGS_FILE && other.path.startsWith(mount));
      const isMeant = isTree || mounted.includes(`${path}/`) || !instanceFiles(run).includes(name);
      return !isMeant && contentOf(parent, name) === 'instances' ? misplaced('instances') : [];
    }
    if (top === 'secrets' && !YAML_FILE.test(name)) return [];

    // A backup is harmless beside its original. In place of a missing one, it stops only the clusters that read that.
    // What is as close to a file of this cluster may be that of a group which has gone, as `prod` is to `prod1` and `prod2`.
    const mayBeOurs = [instanceFileOf(run.cluster), serviceFileOf(run.cluster)].some((own) => isMisspelt(top, own));
    const isExplained = known.some((other) =>
      folder.has(other)
        ? isSetAside(top, other) || (name === other && isBackupFolder(top))
        : isSetAside(top, other) || (!mayBeOurs && isMisspelt(top, other)),
    );
    const cluster = isExplained ? undefined : unknownClusterOf(path, run);
    if (cluster !== undefined) return noSuchCluster(folder.pathOf(path), cluster, run);
    const content = isExplained ? undefined : contentOf(parent, name);
    const meant = content === 'defaults' ? /^service-([^/]+)\.yaml$/.exec(path)?.[1] : undefined;
    if (meant !== undefined && !everySuffix(run).includes(meant)) return noSuchCluster(folder.pathOf(path), meant, run);
    if (content || top === 'secrets' || !YAML_FILE.test(name)) return misplaced(content);
    const suggestion = known.includes(top) ? undefined : didYouMean(top, known);
    const fix = suggestion
      ? `Did you mean ${suggestion}?`
      : isExplained
        ? 'If it is a backup, move it into a folder that starts with a dot.'
        : `Move it to ${MANIFESTS}/ if it holds Kubernetes objects, mount it, or remove it.`;
    return problemAt('warning', folder.pathOf(path), 'this file is not read', fix);
  });
}

/** The message and the fix for a misplaced file. Removing it is no fix, since that deletes what it holds. */
export function notRead(content: Content, wayHome: string): [message: string, fix: string] {
  const held = { instances: 'instances', defaults: "instances' defaults", objects: 'Kubernetes objects' }[content];
  return [
    `this file is not read, but it holds ${held}`,
    `${wayHome} If it is not meant to be deployed, start its name with a dot.`,
  ];
}

function wayHome({ parent, name, path }: Found, content: Content, service: Folder, run: Run): string {
  const isNested = path !== name;
  const words = `-${path.replace(/[/._]/g, '-')}-`;
  const [cluster] = everySuffix(run)
    .filter((each) => words.includes(`-${each.replace(/[._]/g, '-')}-`))
    .sort((left, right) => right.length - left.length);
  const home = {
    instances: cluster === undefined ? 'kubernetes.yaml' : instanceFileOf(cluster),
    defaults: cluster === undefined || !service.has(SERVICE_FILE) ? SERVICE_FILE : serviceFileOf(cluster),
    objects: `${MANIFESTS}/`,
  }[content];
  const move =
    content !== 'objects' && service.has(home)
      ? `Move its ${content === 'defaults' ? 'keys' : 'instances'} into ${service.pathOf(home)}.`
      : isNested || content === 'objects'
        ? `Move it to ${service.pathOf(home)}.`
        : `Rename it to ${home}.`;
  const inner = posix.basename(parent.path);
  const isService = isNested && parent.has('kubernetes.yaml') && ![MANIFESTS, 'secrets', cluster].includes(inner);
  return isService
    ? `Services cannot be nested: if ${inner} is one, move that folder beside ${SETTINGS_FILE}. Otherwise m${move.slice(1)}`
    : move;
}

function unknownClusterOf(path: string, run: Run): string | undefined {
  if (path.includes('/') || !YAML_FILE.test(path)) return undefined;
  const ofResources = run.settings.keys.kubernetes_custom_resources.map(({ file_prefix }) => file_prefix);
  const prefix = ['kubernetes', ...ofResources].find((each) => path.startsWith(`${each}-`));
  const cluster = prefix === undefined ? undefined : path.slice(prefix.length + 1).replace(/\.ya?ml.*/i, '');
  const known = prefix === 'kubernetes' ? everySuffix(run) : clusterNames(run);
  return cluster !== undefined && known.includes(cluster) ? undefined : cluster;
}

function noSuchCluster(path: string, cluster: string, run: Run): Problem {
  if (groupNames(run).includes(cluster)) {
    const message = `this file is not read, since custom resources have no file for a group such as ${cluster}`;
    return problemAt('error', path, message, 'Give each of its clusters a file, or move the objects to manifests/.');
  }
  const suggestion = didYouMean(cluster, everySuffix(run));
  const fix = `Name it after one of ${everySuffix(run).join(', ')}, add the cluster or the group to aldente.yaml, or remove the file.`;
  const message = `this file is not read, since no cluster is named ${cluster}, and no group`;
  return problemAt('error', path, message, suggestion ? `Did you mean ${suggestion}? ${fix}` : fix);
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
  const isOfGroup = groupNames(run).some((group) => [instanceFileOf(group), serviceFileOf(group)].includes(wanted));
  const fix = isOfGroup
    ? `Did you mean ${wanted}? Rename it, or correct the group in ${SETTINGS_FILE}.`
    : `Rename it to ${wanted}, or remove it.`;
  return notMounted(lookalikes, folder, run).map((name) =>
    isMisspelt(name, wanted)
      ? problemAt('error', folder.pathOf(name), 'this file is not read', fix)
      : standInError(folder, name, wanted),
  );
}

function knownNames(run: Run): string[] {
  const ofServices = [SERVICE_FILE, ...everySuffix(run).map(serviceFileOf)];
  return [...ofServices, ...instanceFiles(run), ...resourceFiles(run), MANIFESTS, 'secrets'];
}

/** The paths that no instance mounts, in any cluster. */
export function notMounted(paths: readonly string[], folder: Folder, run: Run): string[] {
  if (paths.length === 0) return [];
  const mounted = mountedPaths(folder, run);
  return paths.filter((path) => !mounted.some((other) => `${path}/`.startsWith(other) || other.startsWith(`${path}/`)));
}

function topOf(path: string): string {
  return path.replace(/\/.*/, '');
}

function filesIn(parent: Folder, prefix: string, depth: number): Found[] {
  return parent.names.flatMap((name) => {
    if (YAML_FILE.test(name) || JSON_FILE.test(name)) return { parent, name, path: `${prefix}${name}` };
    const inner = depth < DEEPEST && !name.startsWith('.') && collectProblems([], () => parent.folder(name));
    // A link to a folder that it lies in holds nothing new.
    if (inner && `${currentVersion(parent.realPath)}/`.startsWith(`${currentVersion(inner.realPath)}/`)) return [];
    return inner ? filesIn(inner, `${prefix}${name}/`, depth + 1) : [];
  });
}
