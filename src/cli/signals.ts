import { setMaxListeners } from 'node:events';
import { constants } from 'node:os';
import { UserError } from '../errors.js';
import { LONGEST_TIMER_MS } from '../timing.js';
import { log } from './log.js';

/** `timeout` and `npx` pass on a signal that the whole process group gets as well, so one arrives as two. */
const ECHO_MS = 500;

/** The first SIGTERM or SIGINT aborts this signal, so that work can end cleanly. A second Ctrl-C ends the process. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController();
  // Every watch and every pause listens.
  setMaxListeners(0, stop.signal);
  let stoppedAt: number | undefined;
  for (const name of ['SIGTERM', 'SIGINT'] as const) {
    process.on(name, () => {
      if (stoppedAt === undefined) {
        stoppedAt = performance.now();
        log.warn({ signal: name }, `${name}: finishing the writes in flight, and starting nothing new`);
        stop.abort(new UserError(`Stopped by ${name}`));
      } else if (name === 'SIGINT' && performance.now() - stoppedAt > ECHO_MS) {
        process.exit(128 + constants.signals.SIGINT);
      }
    });
  }
  return stop.signal;
}

/** Aborted when whoever reads the output has gone, as `head` does. */
export function endOfOutput(end = new AbortController()): AbortSignal {
  // Every open log listens.
  setMaxListeners(0, end.signal);
  process.stdout.once('error', () => end.abort());
  return end.signal;
}

/** As `endOfOutput`, and it is also aborted by a signal and by the end of `--timeout`. */
export function endOfWatch(timeoutMs: number | undefined): AbortSignal {
  const end = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM'] as const) process.once(name, () => end.abort());
  if (timeoutMs) setTimeout(() => end.abort(), Math.min(timeoutMs, LONGEST_TIMER_MS));
  return endOfOutput(end);
}
