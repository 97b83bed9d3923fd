import module from 'node:module';
import { setFlagsFromString } from 'node:v8';

/** Most runs are over in a second or two, so compiling is a large part of them. */
export function tuneForShortRuns(): void {
  // From Node 22.8 on, bytecode can be kept between runs. Where it can't be written, nothing happens.
  if ('enableCompileCache' in module && typeof module.enableCompileCache === 'function') module.enableCompileCache();
  // Node 20's only optimiser is its costly one, which would compile much code just as the pass is done with it.
  if (process.versions.node.startsWith('20.')) setFlagsFromString('--interrupt-budget=2000000');
}
