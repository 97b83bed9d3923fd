// Follows docs/tutorial.md, on the cluster that `make cluster-up` starts.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { ROOT } from '../support/cli.js';
import { tempDir } from '../support/tree.js';

const blocks = [...readFileSync(`${ROOT}/docs/tutorial.md`, 'utf8').matchAll(/^```(\w+)\n(.*?)^```$/gms)];

/** A `console` block has commands and their output, and an `sh` block is only run. */
function asScript([, language, text]: RegExpMatchArray): string {
  if (language === 'sh') return text;
  return Array.from(text.matchAll(/^\$ (.*)$/gm), ([line, command]) => `echo '${line}'\n${command}\n`).join('');
}

/** Without the names of pods, and the ages and commits in `history`, whose columns are as wide as their longest cell. */
function withoutChance(text: string): string {
  return text
    .replace(/(?<=Pod hello-web-)[\w-]+/g, '…')
    .replace(/(\d+[ms] )+ago|(?<= )[0-9a-f]{7}(?= )/g, '…')
    .replace(/(?<=WHEN|…) +/g, ' ');
}

it('prints what the tutorial shows', () => {
  const dir = tempDir();
  const clusterTool = `${ROOT}/node_modules/.bin/tsx ${ROOT}/tools/cluster/main.ts`;
  // This Makefile keeps the cluster in the test's folder, and not in the clone, where someone may be using one.
  writeFileSync(`${dir}/Makefile`, `cluster-%:\n\t@${clusterTool} $*\n`);
  mkdirSync(`${dir}/bin`);
  writeFileSync(`${dir}/bin/aldente`, `#!/bin/sh\nHOME=${dir} exec node ${ROOT}/dist/aldente.js "$@"\n`, {
    mode: 0o755,
  });
  const { ALDENTE_TEST_KUBERNETES, ALDENTE_TEST_CLUSTER, KUBEBUILDER_ASSETS, HOME, XDG_CACHE_HOME } = process.env;
  const launcher = { ALDENTE_TEST_KUBERNETES, ALDENTE_TEST_CLUSTER, KUBEBUILDER_ASSETS, HOME, XDG_CACHE_HOME };
  const own = { KUBECONFIG: `${dir}/none`, ALDENTE_CACHE_DIR: `${dir}/cache`, ALDENTE_PROFILE: 'standalone' };
  writeFileSync(`${dir}/gitconfig`, '[user]\nname = Ada\nemail = ada@example.com\n');
  const ada = { USER: 'ada', GIT_CONFIG_GLOBAL: `${dir}/gitconfig` };
  const env = { ...launcher, ...own, ...ada, PATH: `${dir}/bin:${process.env.PATH}` };
  const run = (script: string) => spawnSync('sh', ['-c', script], { cwd: dir, env, encoding: 'utf8' });
  onTestFinished(() => void run('make cluster-down'));

  const { stdout, stderr } = run(blocks.map(asScript).join(''));

  const shown = blocks.flatMap(([, language, text]) => (language === 'console' ? text : [])).join('');
  expect(withoutChance(stdout), stderr).toBe(withoutChance(shown));
}, 180_000);
