// A file that is not read looks like a wish to delete what it holds, so names that only resemble ours are noticed.

import type { Problem } from '../results.js';
import { isContent } from './disk.js';
import type { Folder } from './folder.js';
import { collectProblems, problemAt } from './problem.js';
import { isTypoOf } from './schema/explain.js';

const MARK = '(?:bak|bk|backup|old|orig|original|off|disabled|save|saved|tmp|copy|new|unused)';
const MARKS = new RegExp(`^(?:[._]|${MARK}[-_.])|[-_. ]${MARK}\\d*(?![a-z])| \\(\\d+\\)|~\\d*~?$`, 'gi');

export function isMisspelt(name: string, wanted: string): boolean {
  return isTypoOf(name, wanted) && isContent(name) && !name.startsWith('.');
}

/** Whether `name` is `original` as a backup, or turned off: `x.yaml.bak`, `x.yaml~`, `x.old.yaml`, `x.off` or `_x.yaml`. */
export function isSetAside(name: string, original: string): boolean {
  if (name === original || /^\._|\.(sw.|example|sample|md)$/.test(name)) return false;
  if (name.startsWith(original) && original.includes('.')) return /^[^a-z]/i.test(name.slice(original.length));
  const unmarked = name.replace(MARKS, '');
  return unmarked !== name && (unmarked === original || unmarked === original.replace(/\.\w+$/, ''));
}

/** Whether the name says that the folder has backups, as `old`, `backup-2024` and `web.bak` do. */
export function isBackupFolder(name: string): boolean {
  return /(^|[-_. ])(bak|backups?|old|orig|archived?|disabled|unused)([-_. ]?\d[\d_.-]*)?$/i.test(name);
}

export function standInError(folder: Folder, name: string, wanted: string): Problem {
  const fix = `Rename it to ${wanted}. To delete what it holds, remove it.`;
  return problemAt('error', folder.pathOf(name), `this is not read, and there is no ${wanted}`, fix);
}

/** Gives an error for a folder with no visible file at any depth, which is what a submodule is until it is fetched. */
export function emptyFolder(folder: Folder): Problem[] {
  const fix = 'Restore its files, or fetch it if it is a submodule. To delete what it held, remove the folder.';
  return hasFile(folder, 3) ? [] : [problemAt('error', folder.path, 'the folder is empty', fix)];
}

function hasFile(folder: Folder, depth: number): boolean {
  const visible = folder.names.filter((name) => !/^[.#]/.test(name));
  if (visible.some((name) => /\.(ya?ml|json)$/.test(name))) return true;
  return visible.some((name) => {
    const inner = depth > 0 && collectProblems([], () => folder.folder(name));
    return !inner || hasFile(inner, depth - 1);
  });
}
