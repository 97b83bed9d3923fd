import module from 'node:module';

const DEFAULT_BUDGET = 67_584;
const SHORT_RUN_MS = 1500;

/** Compiling is a large part of a short run. */
export function tuneForShortRuns(): void {
  // Node 22.8 and later can keep the bytecode, and say nothing if they can't write.
  if ('enableCompileCache' in module && typeof module.enableCompileCache === 'function') module.enableCompileCache();
  // Later versions lack the flag, and have a cheaper compiler for this.
  if (process.version.startsWith('v20.')) optimiseLater();
}

/** V8 would spend a fifth of a run over 1,000 instances on optimising functions that are hardly called again. */
function optimiseLater(): void {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString('--interrupt-budget=1000000');
  setTimeout(() => setFlagsFromString(`--interrupt-budget=${DEFAULT_BUDGET}`), SHORT_RUN_MS).unref();
}
