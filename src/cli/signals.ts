import { setMaxListeners } from 'node:events';
import { constants } from 'node:os';
import { UserError } from '../errors.js';
import { log } from './log.js';

/** `timeout` and `npx` pass on a signal that the whole process group gets as well, so one arrives as two. */
const ECHO_MS = 500;

/** Aborted by the first SIGTERM or SIGINT, so that work can end cleanly. A second Ctrl-C ends the process. */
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
