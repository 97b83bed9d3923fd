import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import packageJson from '../../package.json' with { type: 'json' };
import { ROOT } from '../support/cli.js';
import { useDeployer } from '../support/deploy.js';
import { tempDir } from '../support/tree.js';

const world = useDeployer();
const run = async (cwd: string, command: string, ...args: string[]) =>
  (await promisify(execFile)(command, args, { cwd })).stdout;

it('works from its tarball, in a folder with nothing else: programs, page, library and types', async () => {
  // Packing runs the build, which must not pull dist/ from under the other tests.
  const [source, project] = [tempDir(), tempDir()];
  for (const name of packageJson.files) cpSync(`${ROOT}/${name}`, `${source}/${name}`, { recursive: true });
  writeFileSync(`${source}/package.json`, JSON.stringify({ ...packageJson, scripts: {} }));
  const tarball = (await run(source, 'npm', 'pack', '--silent')).trim();
  writeFileSync(`${project}/package.json`, '{"type": "module"}');
  await run(project, 'npm', 'install', '--offline', `${source}/${tarball}`);

  world.tree.service('shop', { web: {} });
  await run(project, 'node_modules/.bin/reconcile', ...world.tree.flags, '--kubeconfig', world.cluster.kubeconfig);
  expect(await world.names('deployments')).toEqual(['shop-web']);

  const flags = ['ui', '--no-open', ...world.tree.flags, '--kubeconfig', world.cluster.kubeconfig];
  const ui = spawn('node_modules/.bin/aldente', flags, { cwd: project });
  onTestFinished(() => void ui.kill());
  const [link] = await once(createInterface(ui.stdout), 'line');
  const assets = (await (await fetch(link)).text()).match(/(?<=(href|src)=")[^"]+/g) ?? [];
  const types = assets.map(async (path) => (await fetch(new URL(path, link))).headers.get('content-type'));
  expect((await Promise.all(types)).join()).toMatch(/svg.*css.*javascript/);

  const options = JSON.stringify({ ...world.tree.options, kubeconfig: world.cluster.kubeconfig });
  writeFileSync(
    `${project}/use.ts`,
    `import { diff } from 'aldente';\nconst report = await diff(${options});\nconsole.log(report.instances[0]?.action);`,
  );
  await run(
    project,
    `${ROOT}/node_modules/.bin/tsc`,
    '--strict',
    '--module',
    'nodenext',
    '--target',
    'es2022',
    'use.ts',
  );
  expect(await run(project, process.execPath, 'use.js')).toBe('unchanged\n');
});
