// Runs the built programs one after another, as its parent asks. Only the first run has to load their code.

import { setImmediate } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';

const { stdout, stderr } = process;
const EMITTERS = [process, stdout, stderr];
const exit = process.exit;
let runs = 0;
let result;

for (const [name, stream] of Object.entries({ stdout, stderr })) {
  stream.write = (text, done) => {
    result[name] += text;
    if (typeof done === 'function') done();
    return true;
  };
}
// A program calls this as its last act.
process.exit = (status) => {
  process.exitCode = status;
};

function listeners() {
  return EMITTERS.flatMap((emitter) =>
    emitter.eventNames().flatMap((event) => emitter.listeners(event).map((listener) => ({ emitter, event, listener }))),
  );
}

function thingsGoingOn() {
  return process.getActiveResourcesInfo().filter((type) => type !== 'Immediate').length;
}

process.on('disconnect', () => exit());
process.on('message', async ({ file, args, env, cwd }) => {
  const before = new Set(listeners().map(({ listener }) => listener));
  const atStart = thingsGoingOn();
  result = { stdout: '', stderr: '' };
  process.argv = [process.execPath, file, ...args];
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  process.chdir(cwd);
  process.exitCode = 0;
  await import(`${pathToFileURL(file)}?run=${runs++}`);
  const outcome = { ...result, status: process.exitCode };

  for (const { emitter, event, listener } of listeners()) if (!before.has(listener)) emitter.off(event, listener);
  // Sockets take two turns of the event loop to close.
  await setImmediate();
  await setImmediate();
  // A real exit would have ended what is still going on.
  process.send({ ...outcome, isReusable: thingsGoingOn() <= atStart });
});
