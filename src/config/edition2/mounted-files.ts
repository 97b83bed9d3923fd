// This file has the config files that an instance mounts. They are read byte for byte, and only from the service's own
// folder.

import { posix } from 'node:path';
import type { Problem } from '../../results.js';
import { isContent } from '../disk.js';
import type { Folder } from '../folder.js';
import type { MappingNode, Node, ScalarNode } from '../node.js';
import { child } from '../node.js';
import { ConfigError, collectProblems } from '../problem.js';
import { ReadLog } from '../read-log.js';
import { didYouMean } from '../schema/explain.js';

/** This is Kubernetes' limit for the data of a ConfigMap. */
const MAX_CONFIG_MAP_BYTES = 2 ** 20;
const MAX_FOLDER_DEPTH = 10;

export interface MountedFiles {
  readonly isFolder: boolean;
  /** Each file is keyed by its path within the folder, or by its name if it is the only one. */
  readonly contents: ReadonlyMap<string, Buffer>;
}

/** This gives the values of `file` in the mounts of an instance, its init containers and its sidecars. */
export function mountedNames(keys: Node | undefined): ScalarNode[] {
  const containers = [keys, ...valuesOf(child(keys, 'init')), ...valuesOf(child(keys, 'sidecars'))];
  return containers
    .flatMap((container) => valuesOf(child(container, 'mounts')))
    .map((mount) => child(mount, 'file'))
    .filter((name) => name?.kind === 'scalar');
}

export function valuesOf(node: Node | undefined): Node[] {
  return node?.kind === 'mapping' ? Array.from(node.entries.values(), ({ value }) => value) : [];
}

export function readMountedFiles(service: Folder, source: MappingNode, problems: Problem[]): Map<string, MountedFiles> {
  const files = new Map<string, MountedFiles>();
  for (const name of mountedNames(source)) {
    const found = files.get(name.source) ?? collectProblems(problems, () => readMounted(service, name));
    if (found) files.set(name.source, found);
  }
  return files;
}

function readMounted(service: Folder, written: ScalarNode): MountedFiles {
  const refuse = (cause: string, fix: string): ConfigError =>
    ConfigError.at(written, `${written.source} ${cause}`, fix);
  const outside = refuse(
    `is outside the folder ${service.path}`,
    "Put it in the service's folder, and name it from there.",
  );
  const segments = posix
    .normalize(written.source)
    .split('/')
    .filter((segment) => segment !== '' && segment !== '.');
  if (posix.isAbsolute(written.source) || segments.includes('..')) throw outside;

  const contents = new Map<string, Buffer>();
  let size = 0;
  const open = (folder: Folder, name: string): Folder | undefined => {
    if (!folder.has(name)) {
      const suggestion = didYouMean(name, folder.names);
      throw refuse(
        `is missing from ${folder.path}`,
        suggestion ? `Did you mean ${suggestion}?` : 'Add it, or remove the mount.',
      );
    }
    ReadLog.noteWhetherWithin(service.path, folder.pathOf(name));
    if (!service.contains(folder, name)) throw outside;
    return folder.folder(name);
  };
  const add = (folder: Folder, name: string, key: string, depth: number): void => {
    const inner = open(folder, name);
    if (depth > MAX_FOLDER_DEPTH)
      throw refuse(
        `has folders more than ${MAX_FOLDER_DEPTH} deep`,
        'Flatten it, and look for a link that makes a loop.',
      );
    if (inner) {
      for (const entry of inner.names.filter(isContent)) add(inner, entry, posix.join(key, entry), depth + 1);
      return;
    }
    size += folder.sizeOf(name);
    if (size > MAX_CONFIG_MAP_BYTES)
      throw refuse('is over the 1 MiB that a ConfigMap holds', 'Split it into several mounts, or put it in the image.');
    contents.set(key || name, folder.bytes(name));
  };

  const last = segments.pop();
  if (last === undefined) throw refuse("is the service's whole folder", 'Name a file or a folder in it.');
  const parent = segments.reduce((folder, segment) => {
    const inner = open(folder, segment);
    if (!inner) throw refuse(`is missing, since ${segment} is not a folder`, 'Correct the path.');
    return inner;
  }, service);
  add(parent, last, '', 0);
  if (contents.size === 0) throw refuse('has no files', 'Restore them, or use "scratch" for an empty folder.');
  return { isFolder: parent.folder(last) !== undefined, contents };
}
