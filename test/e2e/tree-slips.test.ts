// Slips that look like a wish to delete or to scale down. The pass, the cached pass and the daemon leave all as it runs.

import { mkdirSync, renameSync } from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { startDaemon } from '../support/daemon.js';
import { useShop } from '../support/edition2-world.js';
import { HOSTED, policy, SETTINGS, service, web } from '../support/shop.js';
import { IMAGE } from '../support/tree.js';

const world = useShop();
const FILES = {
  ...web(HOSTED),
  ...service('blog', { web: { image: 'blog:1', instances: 0 } }),
  'shop/kubernetes-test.yaml': { web: { instances: 3 } },
  'shop/manifests/network.yaml': policy('closed'),
};
const HOOK = {
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name: 'wipe', annotations: { 'helm.sh/hook': 'pre-delete' } },
  spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'wipe', image: IMAGE }] } } },
};

function move(from: string, to: string): void {
  mkdirSync(path.dirname(world.tree.path(to)), { recursive: true });
  renameSync(world.tree.path(from), world.tree.path(to));
}

async function expectAllToRun(): Promise<void> {
  expect((await world.read('deployments')).spec.replicas).toBe(3);
  const kinds = ['services', 'ingresses', 'networkpolicies', 'jobs'];
  const names = await Promise.all(
    kinds.map(async (kind) => (await world.ours(kind)).map(({ metadata }) => metadata.name)),
  );
  expect(names).toEqual([['shop-web'], ['shop-web'], ['closed'], []]);
}

it.each<[string, number, () => unknown]>([
  ['unknown key replicas', 1, () => world.write({ 'shop/kubernetes-test.yaml': { web: { replicas: 3 } } })],
  ['unknown key exposes', 1, () => world.write(web({ ports: HOSTED.ports, exposes: HOSTED.expose }))],
  [
    'unknown key default',
    2,
    () => world.tree.settings({ ...SETTINGS, defaults: undefined, default: SETTINGS.defaults }),
  ],
  [
    'unknown key clusters.test.contex',
    2,
    () => world.tree.settings({ ...SETTINGS, clusters: { test: { contex: 'a' } } }),
  ],
  ['the folder is empty', 1, () => world.tree.remove('shop').write('shop/.git', 'gitdir: ../.git/modules/shop')],
  ['manifests: the folder is empty', 1, () => world.tree.remove('shop/manifests/network.yaml')],
  ['there is no kubernetes.yaml', 1, () => move('shop/kubernetes.yaml', 'shop/kubernetes.yaml.bak')],
  ['no cluster is named testing', 1, () => move('shop/kubernetes-test.yaml', 'shop/kubernetes-testing.yaml')],
  ['not named after a cluster', 1, () => move('shop/manifests/network.yaml', 'shop/manifests/network/a.yaml')],
  ['a pre-delete hook', 1, () => world.write({ 'shop/manifests/wipe.yaml': HOOK })],
])('a pass writes nothing, and says: %s', async (says, status, slip) => {
  const cacheDir = path.join(world.tree.dir, 'cache');
  await world.converge(FILES, { cacheDir });
  slip();

  const { writes } = await world.cluster.audit(async () => {
    for (const flags of [
      ['--cache-dir', cacheDir],
      ['--no-cache', '--force'],
    ]) {
      const result = await world.cli(['reconcile', ...flags]);
      expect(`${result.stdout}${result.stderr}`).toContain(says);
      expect(result.status).toBe(status);
    }
  });
  expect(writes).toEqual([]);
  await expectAllToRun();
});

it('the daemon waits while a backup stands in for a file, and goes on once that is removed', async () => {
  await world.converge(FILES);
  const daemon = await startDaemon(world, ['--no-leader-election']);
  move('shop/kubernetes-test.yaml', 'shop/kubernetes-test.yaml~');
  await expect.poll(() => daemon.output.stderr).toContain('there is no kubernetes-test.yaml');
  await expectAllToRun();

  world.tree.remove('shop/kubernetes-test.yaml~');
  await expect.poll(async () => (await world.read('deployments')).spec.replicas).toBe(1);
});
