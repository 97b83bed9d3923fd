// Which files of a service's folder have its instances' defaults, and which are config files that something mounts.

import { basename, posix } from 'node:path';
import type { Folder } from '../folder.js';
import type { MappingNode } from '../node.js';
import { collectProblems } from '../problem.js';
import type { Run } from '../target.js';
import { everySuffix, groupOf, ownSuffixes } from './groups.js';
import { clusterNames } from './layers.js';
import { fileUses, valuesOf } from './mounted-files.js';
import { everySettingsLayer } from './presets.js';

export const SERVICE_FILE = 'service.yaml';
export const COMMON_FILE = 'kubernetes.yaml';

/** `suffix` is the name of a cluster or of a group. */
export function serviceFileOf(suffix: string): string {
  return `service-${suffix}.yaml`;
}

export function instanceFileOf(suffix: string): string {
  return `kubernetes-${suffix}.yaml`;
}

/** For the path of a file that keys have been read from. */
export function isServiceFile(path: string): boolean {
  return /^service(-.+)?\.yaml$/.test(basename(path));
}

/** The names of the files with the service's defaults in this cluster, weakest first. They need not exist. */
export function serviceFiles(folder: Folder, run: Run): string[] {
  return [
    SERVICE_FILE,
    ...ownSuffixes(run)
      .map(serviceFileOf)
      .filter((name) => !hasOtherUse(folder, name, run)),
  ];
}

/** Those of every cluster. */
export function everyServiceFile(folder: Folder, run: Run): string[] {
  return [...new Set(clusterNames(run).flatMap((cluster) => serviceFiles(folder, { ...run, cluster })))];
}

/** Leaves out the files that are absent, or can't be read. */
export function readableFiles(folder: Folder, names: readonly string[]): MappingNode[] {
  return names.flatMap((name) => collectProblems([], () => folder.mapping(name, [])) ?? []);
}

/** The names of the files with the service's instances in this cluster, weakest first. They need not exist. */
export function ownInstanceFiles(folder: Folder, run: Run): string[] {
  const ofGroup = [groupOf(run) ?? []].flat().map(instanceFileOf);
  return [COMMON_FILE, ...ofGroup.filter((name) => !isMounted(folder, name, run)), instanceFileOf(run.cluster)];
}

/** Those of every cluster. */
export function instanceFiles(run: Run): string[] {
  return [COMMON_FILE, ...everySuffix(run).map(instanceFileOf)];
}

export function resourceFiles(run: Run): string[] {
  return run.settings.keys.kubernetes_custom_resources.flatMap(({ file_prefix }) =>
    clusterNames(run).map((cluster) => `${file_prefix}-${cluster}.yaml`),
  );
}

/** What any instance mounts or reads variables from, in any cluster. Each path ends in a slash. */
export function mountedPaths(folder: Folder, run: Run, from: 'service' | 'shared' = 'service'): string[] {
  return mountsIn(folder, run, everyServiceFile(folder, run), instanceFiles(run), from);
}

/** Whether the file is a config file, a Kubernetes object or a file of custom resources, whatever its name suggests. */
function hasOtherUse(folder: Folder, name: string, run: Run): boolean {
  if (resourceFiles(run).includes(name)) return true;
  return /^["']?apiVersion["']?:/m.test(textOfFile(folder, name)) || isMounted(folder, name, run);
}

function isMounted(folder: Folder, name: string, run: Run): boolean {
  if (!folder.has(name)) return false;
  // Most services mount no such file, and are spared parsing every cluster's instances.
  const isInSettings = run.settings.source.file.text.includes(name);
  const mentioning = (names: string[]): string[] =>
    names.filter((each) => isInSettings || textOfFile(folder, each).includes(name));
  return mountsIn(folder, run, mentioning([SERVICE_FILE]), mentioning(instanceFiles(run))).includes(`${name}/`);
}

function mountsIn(
  folder: Folder,
  run: Run,
  ofDefaults: readonly string[],
  ofInstances: readonly string[],
  from: 'service' | 'shared' = 'service',
): string[] {
  const own = [...readableFiles(folder, ofDefaults), ...readableFiles(folder, ofInstances).flatMap(valuesOf)];
  return [...everySettingsLayer(run, own), ...own]
    .flatMap(fileUses)
    .filter(({ isShared }) => isShared === (from === 'shared'))
    .map(({ name }) => posix.normalize(`${name.source}/`));
}

function textOfFile(folder: Folder, name: string): string {
  return (folder.has(name) && collectProblems([], () => folder.text(name))) || '';
}
