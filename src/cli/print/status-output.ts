// How a reading, or the failure of one, reaches the terminal.
import { UserError } from '../../errors.js';
import { OperationFailed } from '../../status/failure.js';
import type { Handler } from '../define.js';
import { log } from '../log.js';
import { json, print } from './terminal.js';

/** `lines` are already printable. */
export type Frame = { readonly failed: boolean } & ({ readonly json: object } | { readonly lines: readonly string[] });

const CLEAR_SCREEN = '\x1b[H\x1b[J';
const WRAP = { off: '\x1b[?7l', on: '\x1b[?7h' };

export function exitOneIfFailed(handler: Handler): Handler {
  return (invocation) =>
    handler(invocation).catch((error: unknown) => {
      if (!(error instanceof OperationFailed)) throw error;
      log.error({}, error.message);
      return 1;
    });
}

/** The exit status. */
export function printFrame(frame: Frame): number {
  print('json' in frame ? json(frame.json) : frame.lines);
  return frame.failed ? 1 : 0;
}

/** A watch's output: redrawn on a terminal, and elsewhere added to whenever it changes. JSON is one line each time. */
export class Screen {
  failed = false;
  private last: string | undefined;

  show(frame: Frame | UserError): void {
    const isError = frame instanceof UserError;
    const text = isError ? frame.message : 'json' in frame ? json(frame.json, 0) : frame.lines.join('\n');
    this.failed = isError || frame.failed;
    if (text === this.last) return;
    this.last = text;
    if (isError) log.error({}, text);
    else if ('json' in frame) print(text);
    else if (process.stdout.isTTY && process.env.TERM !== 'dumb') redraw(frame.lines);
    else process.stdout.write(`${text}\n\n`);
  }
}

/** The top is what matters, so it must not scroll away. */
function redraw(lines: readonly string[]): void {
  const room = Math.max((process.stdout.rows || Infinity) - 1, 2);
  const shown =
    lines.length <= room ? lines : [...lines.slice(0, room - 1), `… and ${lines.length - room + 1} more lines`];
  process.stdout.write(`${CLEAR_SCREEN}${WRAP.off}${shown.join('\n')}${WRAP.on}\n`);
}
