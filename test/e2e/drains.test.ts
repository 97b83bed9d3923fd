// A default PDB never blocks a node drain, which evicts pods as these tests do.

import { expect, it } from 'vitest';
import { useShop } from '../support/edition2-world.js';
import { WEB_LABELS, web } from '../support/shop.js';

const world = useShop();
const { cluster } = world;
const PDBS = 'poddisruptionbudgets';
const SLOW = { timeout: 30_000 };

const pods = async () => (await cluster.api('GET', '/api/v1/namespaces/shop/pods')).items;
const evict = ({ metadata: { name } }) =>
  cluster.api('POST', `${world.path('pods', name)}/eviction?dryRun=All`, {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { name },
  });

/** Waits until the pods run, and the PDB has counted them. */
async function settled(expectedPods: number, currentHealthy: number, name = 'shop-web') {
  await expect
    .poll(async () => (await pods()).map(({ status }) => status.phase), SLOW)
    .toEqual(Array(expectedPods).fill('Running'));
  await expect
    .poll(async () => {
      const { metadata, status } = await world.read(PDBS, name);
      return { ...status, isCurrent: status.observedGeneration === metadata.generation };
    }, SLOW)
    .toMatchObject({ expectedPods, currentHealthy, isCurrent: true });
}

it.each([
  ['one pod that is not ready', { instances: 1 }, 0],
  ['two pods that are not ready', { instances: 2 }, 0],
  ['a margin of 1', { instances: 2, bounce_margin_factor: 1 }, 2],
  ['one pod, and a margin that leaves less than one', { instances: 1, bounce_margin_factor: 0.99 }, 1],
])('lets a pod be evicted, with %s', async (_, keys, ready) => {
  world.runPods(() => (ready > 0 ? 'fine' : 'busy'));
  await world.converge(web(keys));
  await settled(keys.instances, ready);
  expect(await evict((await pods())[0])).toMatchObject({ status: 'Success' });
});

it('patches a PDB that blocks once, and restarts no pod', async () => {
  world.runPods(() => 'busy');
  await world.converge(web({ instances: 2, disruption_budget: { max_unavailable: '0%' } }));
  await settled(2, 0);
  const [pod] = await pods();
  await expect(evict(pod)).rejects.toThrow(/disruption budget/);

  await world.converge(web({ instances: 2 }));
  await settled(2, 0);
  expect(await evict(pod)).toMatchObject({ status: 'Success' });
  expect((await world.read('deployments')).metadata.generation).toBe(1);
});

it.each([
  ['own', { minAvailable: 1 }],
  ['shop-web', { maxUnavailable: 2 }],
  ['shop-web', { minAvailable: 1 }],
])('gives way to the PDB %s in manifests/, with %o', async (name, size) => {
  world.runPods();
  await world.converge(web({ instances: 2 }));
  const spec = { selector: { matchLabels: WEB_LABELS }, ...size };
  await world.converge({
    'shop/manifests/a.yaml': { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: { name }, spec },
  });
  expect(await world.ours(PDBS)).toMatchObject([{ metadata: { name }, spec }]);
  await settled(2, 2, name);
  expect(await evict((await pods())[0])).toMatchObject({ status: 'Success' });
  expect((await world.read('deployments')).metadata.generation).toBe(1);
});
