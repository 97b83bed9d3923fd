// The metrics file is for node_exporter's textfile collector.

import { access, lstat, readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf } from '../errors.js';
import { replaceFiles } from '../files.js';
import { LAST_SUCCESS } from './metrics.js';

const LAST_SUCCESS_LINE = new RegExp(`^${LAST_SUCCESS}(?:\\{.*\\})? (\\d+(?:\\.\\d+)?)$`, 'm');

/** What an earlier run left in the file. */
export async function lastSuccessIn(file: string): Promise<number | undefined> {
  if (!(await isThere(file))) return undefined;
  const seconds = LAST_SUCCESS_LINE.exec(await readFile(file, 'utf8'))?.[1];
  return seconds === undefined ? undefined : Number(seconds);
}

/** The collector sees the old file or the new one. A folder that is missing is a mistake, so it is not made. */
export async function writeTextfile(file: string, text: string): Promise<void> {
  if (!(await isThere(file))) await access(dirname(file));
  replaceFiles(new Map([[file, text]]));
}

/** It throws for a link or a device, since metrics must not replace what those lead to. */
async function isThere(file: string): Promise<boolean> {
  try {
    if ((await lstat(file)).isFile()) return true;
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return false;
    throw error;
  }
  throw new Error('it is not a plain file');
}
