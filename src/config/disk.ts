// Reads single files and folders, with errors that name the cause.

import { closeSync, constants, fstatSync, openSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { sep } from 'node:path';
import { codeOf, messageOf } from '../errors.js';
import { MAX_FILE_BYTES } from './parse/limits.js';
import { ConfigError } from './problem.js';

/** Editors, the kubelet, git and macOS keep files of their own beside the real ones. */
export function isContent(name: string): boolean {
  return !/^(\.\.|\.#|#|\._)|~$|^\..*\.(sw.|tmp)$|^(\.git|\.gitkeep|\.DS_Store)$/.test(name);
}

export function readBytes(realPath: string, path: string): Buffer {
  let descriptor: number | undefined;
  try {
    // Without O_NONBLOCK, opening a named pipe would wait for ever.
    descriptor = openSync(realPath, constants.O_RDONLY | constants.O_NONBLOCK);
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw ConfigError.at(path, 'this is not a regular file', 'Replace it with one.');
    if (stats.size > MAX_FILE_BYTES) {
      const message = `the file has ${stats.size} bytes, over the limit of ${MAX_FILE_BYTES / 2 ** 20} MiB`;
      throw ConfigError.at(path, message, 'Make it smaller.');
    }
    return readFileSync(descriptor);
  } catch (error) {
    throw error instanceof ConfigError ? error : unreadable(path, error);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

export function unreadable(path: string, error: unknown): ConfigError {
  switch (codeOf(error)) {
    case 'ENOENT':
      return ConfigError.at(
        path,
        'cannot be read: it is missing, or a dangling link',
        'Restore it, or remove the link.',
      );
    case 'EACCES':
      return ConfigError.at(path, 'cannot be read: permission denied', 'Let the user that runs aldente read it.');
    default:
      return ConfigError.at(path, `cannot be read (${messageOf(error)})`, 'Repair or remove it.');
  }
}

/** Asks `contentAt` whether a path leads into a folder, once links are followed. No path has a NUL. */
export function whetherWithin(folder: string, path: string): string {
  return `${folder}\0${path}`;
}

/**
 * The bytes of a file as text, the listing of a folder whose path ends in a slash, or the answer to `whetherWithin`.
 * `undefined` if it can't be read.
 */
export function contentAt(path: string): string | undefined {
  const [folder = '', inner] = path.split('\0');
  try {
    if (inner !== undefined) return String(realpathSync.native(inner).startsWith(realpathSync.native(folder) + sep));
    return path.endsWith('/') ? listingOf(readdirSync(path).sort()) : readBytes(path, path).toString('latin1');
  } catch {
    return undefined;
  }
}

/** Only what comes and goes during an edit or a swap is left out. A backup or a `.git` can decide what a folder means. */
export function listingOf(names: readonly string[]): string {
  return names.filter((name) => !/^(\.\.|\.#)|^\..*\.(sw.|tmp)$/.test(name)).join('/');
}
