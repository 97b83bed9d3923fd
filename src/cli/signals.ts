import { setMaxListeners } from 'node:events';
import { constants } from 'node:os';
import { UserError } from '../errors.js';
import { log } from './log.js';

/** Aborted by the first SIGTERM or SIGINT, so that work can end cleanly. A second one ends the process. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController();
  // Every watch and every pause listens.
  setMaxListeners(0, stop.signal);
  for (const name of ['SIGTERM', 'SIGINT'] as const) {
    process.on(name, () => {
      if (stop.signal.aborted) process.exit(128 + constants.signals[name]);
      log.warn({ signal: name }, `${name}: finishing the writes in flight, and starting nothing new`);
      stop.abort(new UserError(`Stopped by ${name}`));
    });
  }
  return stop.signal;
}
