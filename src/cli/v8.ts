import module from 'node:module';

/** Compiling is a large part of a short run. */
export function tuneForShortRuns(): void {
  // Node 22.8 and later can keep the bytecode, and say nothing if they can't write.
  if ('enableCompileCache' in module && typeof module.enableCompileCache === 'function') module.enableCompileCache();
  // Node 20 would spend a fifth of a pass on optimising functions that are hardly called again. Later ones lack the flag.
  if (process.version.startsWith('v20.'))
    process.getBuiltinModule('node:v8').setFlagsFromString('--interrupt-budget=1000000');
}
