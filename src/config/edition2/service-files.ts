// Which files of a service's folder have its instances' defaults, and which are config files that something mounts.

import { basename, posix } from 'node:path';
import type { Folder } from '../folder.js';
import type { MappingNode } from '../node.js';
import { collectProblems } from '../problem.js';
import type { Run } from '../target.js';
import { clusterNames, everyTreeDefault } from './layers.js';
import { mountedNames, valuesOf } from './mounted-files.js';

export const SERVICE_FILE = 'service.yaml';

export function serviceFileOf(cluster: string): string {
  return `service-${cluster}.yaml`;
}

/** For the path of a file that keys have been read from. */
export function isServiceFile(path: string): boolean {
  return /^service(-.+)?\.yaml$/.test(basename(path));
}

/** The names of the files with the service's defaults in this cluster, weakest first. They need not exist. */
export function serviceFiles(folder: Folder, run: Run): string[] {
  return [SERVICE_FILE, ...[serviceFileOf(run.cluster)].filter((name) => !hasOtherUse(folder, name, run))];
}

/** Those of every cluster. */
export function everyServiceFile(folder: Folder, run: Run): string[] {
  return [...new Set(clusterNames(run).flatMap((cluster) => serviceFiles(folder, { ...run, cluster })))];
}

/** Leaves out the files that are absent, or can't be read. */
export function readableFiles(folder: Folder, names: readonly string[]): MappingNode[] {
  return names.flatMap((name) => collectProblems([], () => folder.mapping(name, [])) ?? []);
}

export function instanceFiles(run: Run): string[] {
  return ['kubernetes.yaml', ...perCluster('kubernetes', run)];
}

export function resourceFiles(run: Run): string[] {
  return run.settings.keys.kubernetes_custom_resources.flatMap(({ file_prefix }) => perCluster(file_prefix, run));
}

function perCluster(prefix: string, run: Run): string[] {
  return clusterNames(run).map((cluster) => `${prefix}-${cluster}.yaml`);
}

/** What any instance mounts, in any cluster. Each path ends in a slash. */
export function mountedPaths(folder: Folder, run: Run): string[] {
  return mountsIn(folder, run, everyServiceFile(folder, run), instanceFiles(run));
}

/** Whether the file is a config file, a Kubernetes object or a file of custom resources, whatever its name suggests. */
function hasOtherUse(folder: Folder, name: string, run: Run): boolean {
  if (resourceFiles(run).includes(name)) return true;
  if (!folder.has(name)) return false;
  if (/^["']?apiVersion["']?:/m.test(textOfFile(folder, name))) return true;
  // Most services mount no such file, and are spared parsing every cluster's instances.
  const mentioning = (names: string[]): string[] => names.filter((each) => textOfFile(folder, each).includes(name));
  return mountsIn(folder, run, mentioning([SERVICE_FILE]), mentioning(instanceFiles(run))).includes(`${name}/`);
}

function mountsIn(folder: Folder, run: Run, ofDefaults: readonly string[], ofInstances: readonly string[]): string[] {
  const layers = [
    ...everyTreeDefault(run),
    ...readableFiles(folder, ofDefaults),
    ...readableFiles(folder, ofInstances).flatMap(valuesOf),
  ];
  return layers.flatMap(mountedNames).map(({ source }) => posix.normalize(`${source}/`));
}

function textOfFile(folder: Folder, name: string): string {
  return (folder.has(name) && collectProblems([], () => folder.text(name))) || '';
}
