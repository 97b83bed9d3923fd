import { messageOf, UserError } from '../errors.js';
import type { Handler, Invocation } from './handler.js';
import { log, startLog } from './log.js';
import { outputFailure } from './print/terminal.js';
import { COULD_NOT_RUN } from './start.js';

/** The one place where an error reaches the user. */
export async function execute(handler: Handler, invocation: Invocation): Promise<void> {
  await startLog(invocation);
  const fail = (error: unknown): number => {
    if (error instanceof UserError) log.error({}, error.message);
    else {
      log.error({}, `Unexpected error: ${messageOf(error)}. This is a bug in aldente; -vv shows where.`);
      if (error instanceof Error) log.trace({}, error.stack ?? '');
    }
    return COULD_NOT_RUN;
  };
  process.on('uncaughtException', (error) => process.exit(fail(error)));
  const ownStatus = await handler(invocation).catch(fail);
  const failure = outputFailure();
  const status = failure ? fail(failure) : ownStatus;
  // Once the output is written, nothing that is still open, such as a proxy that never answered, may keep us here.
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
  process.exit(status);
}
