// For node_exporter's textfile collector.
import { randomUUID } from 'node:crypto';
import { lstat, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { codeOf } from '../errors.js';
import { LAST_SUCCESS } from './metrics.js';

const LAST_SUCCESS_LINE = new RegExp(`^${LAST_SUCCESS}(?:\\{.*\\})? (\\d+(?:\\.\\d+)?)$`, 'm');

/** What an earlier run left in the file. */
export async function lastSuccessIn(file: string): Promise<number | undefined> {
  if (!(await isThere(file))) return undefined;
  const seconds = LAST_SUCCESS_LINE.exec(await readFile(file, 'utf8'))?.[1];
  return seconds === undefined ? undefined : Number(seconds);
}

/** The collector sees the old file or the new, and never the draft, whose name doesn't end in `.prom`. */
export async function replaceFile(file: string, text: string): Promise<void> {
  await isThere(file);
  const draft = `${file}.${randomUUID()}.tmp`;
  try {
    await writeFile(draft, text, { flag: 'wx' });
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
}

/** Throws for a link or a device, which a rename would replace. */
async function isThere(file: string): Promise<boolean> {
  try {
    if ((await lstat(file)).isFile()) return true;
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return false;
    throw error;
  }
  throw new Error('it is not a plain file');
}
