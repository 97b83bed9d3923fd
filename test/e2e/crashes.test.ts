import { expect, it } from 'vitest';
import { collectionPath, DISK, useDeployer } from '../support/deploy.js';
import { killAfterWrite } from '../support/kill.js';
import { startProxy } from '../support/proxy.js';

const world = useDeployer();
const { cluster } = world;
const WEB = { max_instances: 2, expose: { port: 80 } };
const STOPPED = { ...WEB, desired_state: 'stop' };
const FLAGS = ['--force', '--recreate-statefulsets'];
const OPTIONS = { force: true, recreateStatefulSets: true };

async function state() {
  const plurals = ['deployments', 'statefulsets', 'horizontalpodautoscalers', 'poddisruptionbudgets', 'services'];
  const lists = await Promise.all(plurals.map((plural) => cluster.api('GET', collectionPath(plural))));
  return lists.map(({ items }) =>
    items
      .filter(({ metadata }) => !metadata.deletionTimestamp)
      .map(({ metadata: { namespace, name, labels }, spec: { clusterIP: _, clusterIPs: __, ...spec } }) => ({
        namespace,
        name,
        labels,
        spec,
      })),
  );
}

/** With no replicas the new workload is ready as soon as its controller has seen it. */
async function startMove() {
  world.tree.service('shop', { web: STOPPED });
  await world.deploy();
  world.tree.service('shop', { web: { ...STOPPED, namespace: 'new' } });
  await world.deploy();
  await expect.poll(async () => (await world.deployment('shop.web', 'new')).status.observedGeneration).toBe(1);
}

const from = (before: object | undefined, after: object | undefined) => async () => {
  world.tree.service('shop', before ? { web: before } : {});
  await world.deploy();
  world.tree.service('shop', after ? { web: after } : {});
};

it.each([
  ['create', from(undefined, WEB)],
  ['update', from(WEB, { instances: 2, mem: 1, bounce_margin_factor: 0.5, expose: { port: 81 } })],
  ['move', from(WEB, { ...WEB, namespace: 'new' })],
  ['the end of a move', startMove],
  ['a downthenup move', from(WEB, { ...WEB, namespace: 'new', bounce_method: 'downthenup' })],
  ['a downthenup change of kind', from(WEB, { ...WEB, ...DISK, bounce_method: 'downthenup' })],
  ['making a StatefulSet again', from(DISK, { ...DISK, pod_management_policy: 'Parallel' })],
  ['delete', from(WEB, undefined)],
])('after kill -9 at each write of %s, the next pass ends as an unbroken one', async (_, arrange) => {
  const proxy = await startProxy(cluster);
  const afterKills: unknown[] = [];
  for (let nth = 1; ; nth++) {
    await cluster.reset();
    await arrange();
    if (!(await killAfterWrite(world, proxy, nth, FLAGS))) break;
    await world.deploy(OPTIONS);
    afterKills.push(await state());
  }
  const unbroken = await state();
  expect(afterKills.length).toBeGreaterThan(1);
  for (const found of afterKills) expect(found).toEqual(unbroken);
});
