import { fstatSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Writable } from 'node:stream';
import picocolors from 'picocolors';
import { messageOf, UserError } from '../../errors.js';

export type Colors = ReturnType<typeof picocolors.createColors>;

export function colorsFor(stream: NodeJS.WriteStream): Colors {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  const forced = FORCE_COLOR !== undefined && !/^(|0|false)$/.test(FORCE_COLOR);
  return picocolors.createColors(!NO_COLOR && (forced || (stream.isTTY === true && TERM !== 'dumb')));
}

/** Control characters, and those that reorder or break a line. */
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Makes text from a file or a cluster safe to show on one line of a terminal. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => ({ '\n': '\\n', '\t': '\\t' })[character] ?? escaped(character));
}

export function printableLines(text: string): string[] {
  return text.split('\n').map(printable);
}

/** JSON leaves some control characters as they are, and terminals act on them. */
export function json(value: unknown, indent: number | undefined = 2): string {
  return JSON.stringify(value, null, indent).replace(UNPRINTABLE, (character) =>
    character === '\n' ? character : escaped(character),
  );
}

export function print(lines: string | readonly string[]): void {
  const text = typeof lines === 'string' ? lines : lines.join('\n');
  if (text !== '') process.stdout.write(`${process.stdout.isTTY ? clearLine() : ''}${text.replace(/\n$/, '')}\n`);
}

/** As by a cron line's `>/dev/null`. */
export function isOutputDiscarded(): boolean {
  return !process.stdout.isTTY && fstatSync(1).isCharacterDevice();
}

let failedWrite: UserError | undefined;

/** Keeps a failed write from ending a pass half way. A reader that has gone, such as `head`, is no failure at all. */
export function guardOutput(): void {
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  const stdout: Writable = process.stdout;
  if (stdout instanceof Socket) return;
  // Node writes to a file once, and takes a short write for a whole one. `writeFileSync` goes on until it fails.
  stdout._write = (chunk: Buffer, _encoding, done): void => {
    try {
      writeFileSync(process.stdout.fd, chunk);
    } catch (error) {
      const problem = `The output is incomplete, because it could not be written (${messageOf(error)})`;
      failedWrite ??= new UserError(problem, 'Make room, or send it elsewhere. Only the output was lost.');
      done(failedWrite);
      return;
    }
    done();
  };
}

/** Why some of stdout didn't reach its file, if that happened. */
export function outputFailure(): UserError | undefined {
  return failedWrite;
}

let statusShown = false;

/** Shows a line on the terminal that the next one, or any other output, replaces. */
export function showStatus(text: string): void {
  if (!process.stderr.isTTY || process.env.TERM === 'dumb') return;
  process.stderr.write(`${clearLine()}${printable(text).slice(0, (process.stderr.columns || 80) - 1)}`);
  statusShown = text !== '';
}

export function clearLine(): string {
  const clearing = statusShown ? '\r\x1b[K' : '';
  statusShown = false;
  return clearing;
}
