import { randomBytes } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, UserError } from './errors.js';

/**
 * Writes each path anew. No reader sees half a file, and none is replaced until all have been written out. A link stays
 * a link, and a file keeps its mode.
 */
export function replaceFiles(contents: ReadonlyMap<string, string | Buffer>): void {
  const files = Array.from(contents, ([path, content]) => {
    const target = existsSync(path) ? realpathSync(path) : path;
    return { path, content, target, draft: join(dirname(target), `.${randomBytes(8).toString('hex')}.tmp`) };
  });
  const forEach = (step: (file: (typeof files)[number]) => void): void => {
    for (const file of files) {
      try {
        step(file);
      } catch (error) {
        for (const { draft } of files) if (existsSync(draft)) rmSync(draft);
        throw new UserError(`Could not write ${file.path} (${messageOf(error)})`, 'Check that its folder is writable.');
      }
    }
  };
  forEach(({ content, target, draft }) => {
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(draft, content, { flag: 'wx', flush: true });
    if (existsSync(target)) chmodSync(draft, statSync(target).mode);
  });
  forEach(({ target, draft }) => renameSync(draft, target));
}

/** Removes what `replaceFiles` leaves in a folder if it is killed. */
export function removeDrafts(folder: string): void {
  for (const name of readdirSync(folder))
    if (/^\.[0-9a-f]{16}\.tmp$/.test(name)) rmSync(join(folder, name), { force: true });
}
