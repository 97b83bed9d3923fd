// A tree of edition 2 that has lost its settings, or the line that names its edition, would be read as edition 1.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../errors.js';
import { NEW_SETTINGS } from './edition2/new-keys.js';
import type { Folder } from './folder.js';
import { ConfigError, collectProblems } from './problem.js';
import { SETTINGS_FILE, type Settings } from './settings.js';

/** The error for a folder with no settings, if it looks like a tree of edition 2, or is just above or below a tree. */
export function missingSettings(root: Folder): UserError | undefined {
  if (root.has(SETTINGS_FILE)) return undefined;
  const problem = `The folder ${root.path} has no ${SETTINGS_FILE}`;
  const inner = holderOf(root, SETTINGS_FILE);
  if (holderOf(root, 'kubernetes.yaml')) {
    const fix = inner ? `Move it back from ${inner}.` : 'Restore it. A kubernetes.yaml needs "edition: 2" there.';
    return new UserError(problem, fix);
  }
  const tree = inner ?? [join(root.path, '..')].find((parent) => existsSync(join(parent, SETTINGS_FILE)));
  return tree === undefined ? undefined : new UserError(problem, `Name the tree with --dir ${tree}.`);
}

export function assertNamesEdition(root: Folder, { profile, source }: Settings): void {
  if (!profile.plainCluster || source.entries.has('edition')) return;
  const newKey = NEW_SETTINGS.find((key) => source.entries.has(key));
  if (newKey === undefined || !holderOf(root, 'kubernetes.yaml')) return;
  const message = `edition is missing, so neither ${newKey} nor any kubernetes.yaml is read`;
  throw ConfigError.at(source, message, 'Add the line "edition: 2".');
}

/** The path of the first folder in `root` that has the file. */
function holderOf(root: Folder, file: string): string | undefined {
  const name = root.names.find(
    (each) => !each.startsWith('.') && collectProblems([], () => root.folder(each))?.has(file),
  );
  return name === undefined ? undefined : root.pathOf(name);
}
