import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { startDaemon } from '../support/daemon.js';
import { useDeployer } from '../support/deploy.js';
import { runKubelet } from '../support/kubelet.js';
import { QUIET_CHANGES, withMounts } from '../support/mounted-links.js';
import { tempDir } from '../support/tree.js';

const world = useDeployer('standalone');
const leadOut = QUIET_CHANGES['a mounted link leads out of its service'];

it('refuses a mounted link that now leads out of its service, with a warm cache as with none', async () => {
  withMounts(world.tree).remove('shop/manifests');
  runKubelet(world.cluster, { fate: () => 'ready' });
  await world.deploy({ wait: true });
  const cacheDir = tempDir();
  const cached = async () => {
    await world.diff({ cacheDir });
    return readdirSync(cacheDir).map((name) => readFileSync(join(cacheDir, name), 'utf8'))[0];
  };
  await expect.poll(cached).toContain('shop.web');

  leadOut(world.tree);

  const warm = await world.cli(['diff', '--cache-dir', cacheDir]);
  expect(warm).toMatchObject({ status: 2, stdout: expect.stringContaining('app.conf is outside the folder') });
  expect(await world.cli(['diff', '--no-cache'])).toMatchObject({ status: 2, stdout: warm.stdout });
});

it('refuses such a link under a daemon that is running', async () => {
  withMounts(world.tree);
  await world.deploy();
  const { output } = await startDaemon(world);

  leadOut(world.tree);

  await expect.poll(() => output.stderr).toContain('app.conf is outside the folder');
});
