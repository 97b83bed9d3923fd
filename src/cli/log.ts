import type { Invocation } from './handler.js';
import { clearLine, colorsFor, printableLines } from './print/terminal.js';

type Level = 'trace' | 'debug' | 'info' | 'warn' | 'error';
type Log = Record<Level, (fields: object, message: string) => void>;

/** Whether a person is watching. They get the results and a progress bar, and need no log of the same. */
export const interactive = process.stderr.isTTY === true;

/** The log goes to stderr. By default it is plain lines on a terminal, and pino's JSON elsewhere. */
export let log: Log = textLog(0);

export async function startLog({ flags }: Invocation, withInfo = !interactive): Promise<void> {
  const verbosity = Number(flags.verbose ?? 0);
  if ((flags.logFormat ?? (interactive ? 'text' : 'json')) === 'text') {
    log = textLog(verbosity, withInfo);
    return;
  }
  const { default: pino } = await import('pino');
  log = pino({ level: ['info', 'debug'][verbosity] ?? 'trace' }, process.stderr);
}

function textLog(verbosity: number, withInfo = false): Log {
  const { dim, red, yellow } = colorsFor(process.stderr);
  const line =
    (least: number, prefix: string, paint: (text: string) => string = String): Log[Level] =>
    (_fields, message) => {
      if (verbosity >= least)
        process.stderr.write(`${clearLine()}${prefix}${paint(printableLines(message).join('\n'))}\n`);
    };
  return {
    trace: line(2, '', dim),
    debug: line(1, '', dim),
    info: line(withInfo ? 0 : 1, ''),
    warn: line(0, yellow('warning: ')),
    error: line(0, red('error: ')),
  };
}
