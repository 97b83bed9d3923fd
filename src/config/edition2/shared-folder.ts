// Any file in `_shared` may be a config file, and only a look at every service tells which are.

import { basename, relative } from 'node:path';
import type { Problem } from '../../results.js';
import type { Folder } from '../folder.js';
import { MANIFESTS, SHARED_FOLDER } from '../loaded.js';
import { collectProblems } from '../problem.js';
import type { Run } from '../target.js';
import { INSTANCE_FILE } from './file-content.js';
import { instanceFiles, mountedPaths } from './service-files.js';
import { strayFiles } from './stray-files.js';

/** With a service's own files in it, `_shared` is read as one, and so gets the error that it can't be. */
export function holdsOnlySharedFiles(folder: Folder, name: string, run: Run): boolean {
  return name === SHARED_FOLDER && ![MANIFESTS, ...instanceFiles(run)].some((each) => folder.has(each));
}

/** What a pass must know of: a service's instances that were moved here, and files that are no secrets. */
export function misplacedInShared(folder: Folder, run: Run): Problem[] {
  return strayFiles(folder, run).filter(
    ({ file }) => INSTANCE_FILE.test(basename(file)) || file.startsWith(folder.pathOf('secrets/')),
  );
}

/** The YAML files of `_shared` that no instance names, in any cluster. */
export function unusedSharedFiles(root: Folder, services: readonly string[], run: Run): Problem[] {
  const open = (name: string): Folder | undefined => collectProblems([], () => root.folder(name));
  const shared = open(SHARED_FOLDER);
  const strays = shared ? strayFiles(shared, run) : [];
  if (!shared || strays.length === 0) return [];
  const used = services.flatMap((name) => open(name) ?? []).flatMap((folder) => mountedPaths(folder, run, 'shared'));
  return strays.filter(({ file }) => !used.some((path) => `${relative(shared.path, file)}/`.startsWith(path)));
}
