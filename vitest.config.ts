import { existsSync } from 'node:fs';
import { defineConfig } from 'vitest/config';

/** Most tests write a tree and remove it, which is quicker in memory. */
const IN_MEMORY = existsSync('/dev/shm') ? { TMPDIR: '/dev/shm' } : {};

// Without isolation, the files of one worker share the loaded source, a control plane, and processes that run the CLI.
function project(name: string, options: object = {}): { test: object } {
  const shared = { isolate: false, testTimeout: 30_000, experimental: { fsModuleCache: true } };
  return { test: { name, include: [`test/${name}/**/*.test.ts`], ...shared, ...options } };
}

export default defineConfig({
  test: {
    // An end-to-end test spends much of its time waiting for the control plane.
    maxWorkers: 4,
    projects: [
      // This run is too short for V8's optimising compiler to pay for itself.
      project('unit', { env: IN_MEMORY, execArgv: ['--no-opt'] }),
      project('random', { env: IN_MEMORY, testTimeout: 120_000 }),
      project('cli', { testTimeout: 60_000 }),
      project('e2e', {
        // Several control planes run at once. They spend less CPU time with one thread each, and with rarer collections.
        env: { GOGC: '400', GOMAXPROCS: '1' },
        globalSetup: 'test/support/global-setup.ts',
        testTimeout: 120_000,
        hookTimeout: 300_000,
        expect: { poll: { timeout: 60_000, interval: 100 } },
      }),
    ],
  },
});
