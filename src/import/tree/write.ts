import { closeSync, lstatSync, mkdirSync, openSync, readdirSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { codeOf, messageOf, UserError } from '../../errors.js';
import { replaceFiles } from '../../files.js';

/** By their paths in the tree. A file that is among both is replaced. */
export interface FileChanges {
  readonly files: ReadonlyMap<string, string>;
  readonly removed: readonly string[];
}

/** A file goes only once its content is in its new place. */
export function changeFiles(dir: string, changes: FileChanges): void {
  const { files, removed } = changes;
  writeNewFiles(dir, newFiles(changes));
  replaceFiles(
    new Map([...files].flatMap(([name, text]) => (removed.includes(name) ? [[join(dir, name), text]] : []))),
  );
  for (const path of removed.filter((name) => !files.has(name)).map((name) => join(dir, name))) {
    try {
      rmSync(path);
      // An empty folder of manifests is an error.
      if (readdirSync(dirname(path)).length === 0) rmdirSync(dirname(path));
    } catch (error) {
      throw new UserError(
        `Could not remove ${path} (${messageOf(error)})`,
        'Its content has moved, so remove it by hand.',
      );
    }
  }
}

export function newFiles({ files, removed }: FileChanges): Map<string, string> {
  return new Map([...files].filter(([name]) => !removed.includes(name)));
}

/** The first of these files that is there already. A link that leads nowhere is there too. */
export function fileInTheWay(dir: string, files: ReadonlyMap<string, string>): string | undefined {
  const isThere = (path: string): boolean => {
    try {
      return lstatSync(path).ino !== undefined;
    } catch (error) {
      return codeOf(error) === 'ENOTDIR';
    }
  };
  return Array.from(files.keys(), (name) => join(dir, name)).find(isThere);
}

/** Writes all of the files, and overwrites none. After a failure, what it has made is removed again. */
export function writeNewFiles(dir: string, files: ReadonlyMap<string, string>): void {
  const made: string[] = [];
  for (const [name, text] of files) {
    const path = join(dir, name);
    try {
      const firstFolder = mkdirSync(dirname(path), { recursive: true });
      if (firstFolder !== undefined) made.push(firstFolder);
      closeSync(openSync(path, 'wx'));
      made.push(path);
      writeFileSync(path, text);
    } catch (error) {
      for (const each of made) rmSync(each, { recursive: true, force: true });
      throw new UserError(
        `Could not write ${path} (${messageOf(error)}), so nothing was written`,
        'Name another folder with -d.',
      );
    }
  }
}
