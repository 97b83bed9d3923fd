import { describe, expect, it } from 'vitest';
import { actions, instanceIn } from '../support/cli.js';
import { collectionPath, DISK, pathOf, useDeployer } from '../support/deploy.js';
import { startKubelet } from '../support/kubelet.js';
import { isSettled } from '../support/rollouts.js';
import { startWebhook } from '../support/webhook.js';

const world = useDeployer();
const { cluster } = world;
const WEB = { min_instances: 1, max_instances: 2, expose: { port: 8888 } };
const pods = async (namespace = 'paastasvc-shop') =>
  (await cluster.api('GET', collectionPath('pods', namespace))).items;
const uids = async (plural) =>
  (await cluster.api('GET', collectionPath(plural))).items.map(({ metadata }) => metadata.uid).sort();

async function becomeReady(plural: string, namespace?: string) {
  const kubelet = startKubelet(cluster);
  await expect.poll(async () => isSettled(await world.get(plural, 'shop.web', namespace))).toBe(true);
  await kubelet.stop();
}

describe('a move to another namespace', () => {
  it('deletes the old on a later pass, once the new is ready', async () => {
    world.tree.service('shop', { web: WEB });
    await world.deploy();
    world.tree.service('shop', { web: { ...WEB, namespace: 'new' } });

    expect(actions(await world.deploy())).toEqual({ 'shop.web': 'create' });
    expect(actions(await world.expectIdle())).toEqual({ 'shop.web': 'deferred' });
    await cluster.kubectl('-n', 'new', 'set', 'image', 'deployment/shop-web', 'web=drifted');
    await becomeReady('deployments', 'new');
    await world.expectIdle({ prune: false });
    expect(await world.names('deployments')).toEqual(['shop-web', 'shop-web']);

    expect(actions(await world.deploy({ selectors: ['shop.web'] }))).toEqual({ 'shop.web': 'delete' });
    for (const plural of ['deployments', 'services', 'poddisruptionbudgets', 'horizontalpodautoscalers']) {
      expect(await world.names(plural)).toEqual(['shop-web']);
      expect(await world.get(plural, 'shop.web', 'new')).toBeDefined();
    }
    await world.expectIdle();
  });

  it('with downthenup deletes first and waits for the pods to go, while other instances go on', async () => {
    world.tree.service('shop', { web: { bounce_method: 'downthenup' } }).service('other', { web: {} });
    await world.deploy();
    await expect.poll(pods).toHaveLength(1);
    const pod = `${collectionPath('pods', 'paastasvc-shop')}/${(await pods())[0].metadata.name}`;
    await cluster.api('PATCH', pod, { metadata: { finalizers: ['example.com/slow'] } });
    world.tree
      .service('shop', { web: { bounce_method: 'downthenup', namespace: 'new' } })
      .service('other', { web: { instances: 2 } });

    const pass = world.deploy({ concurrency: 1 });
    await expect.poll(async () => (await cluster.get(pod)).metadata.deletionTimestamp).toBeDefined();
    await expect.poll(async () => (await world.deployment('other.web')).spec.replicas).toBe(2);
    expect(await world.deployment('shop.web', 'new')).toBeUndefined();
    await cluster.api('PATCH', pod, { metadata: { finalizers: null } });
    await pass;
    expect([await world.deployment('shop.web'), await world.deployment('shop.web', 'new')]).toEqual([
      undefined,
      expect.anything(),
    ]);
  });

  it('with downthenup deletes nothing if the new would be refused', async () => {
    world.tree.service('shop', { web: { bounce_method: 'downthenup' } });
    await world.deploy();
    await startWebhook(cluster, ({ metadata }) => (metadata.namespace === 'new' ? 'not there' : []));
    world.tree.service('shop', { web: { bounce_method: 'downthenup', namespace: 'new' } });
    expect(actions(await world.reconcile())).toEqual({ 'shop.web': 'failed' });
    expect((await world.deployment('shop.web')).metadata.deletionTimestamp).toBeUndefined();
  });
});

it('a Deployment becomes a StatefulSet with no gap, and goes back only once that is deleted by hand', async () => {
  const expectOnly = async (kind: string, gone: string) => {
    await world.deploy();
    await world.expectIdle();
    await expect.poll(() => world.get(gone, 'shop.web')).toBeUndefined();
    expect(await world.names('poddisruptionbudgets')).toEqual(['shop-web']);
    expect((await world.get('horizontalpodautoscalers', 'shop.web')).spec.scaleTargetRef.kind).toBe(kind);
    expect((await world.get('services', 'shop.web')).spec.clusterIP === 'None').toBe(kind === 'StatefulSet');
  };
  world.tree.service('shop', { web: WEB });
  await world.deploy();
  const service = await uids('services');
  world.tree.service('shop', { web: { ...WEB, ...DISK } });
  await world.deploy();
  await world.expectIdle();
  expect([await world.names('deployments'), await uids('services')]).toEqual([['shop-web'], service]);
  await becomeReady('statefulsets');
  await expectOnly('StatefulSet', 'deployments');

  world.tree.service('shop', { web: WEB });
  expect(actions(await world.reconcile({ force: true }))).toEqual({ 'shop.web': 'blocked' });
  await cluster.api('DELETE', pathOf('statefulsets', 'shop.web'));
  await expectOnly('Deployment', 'statefulsets');
  expect(await world.names('persistentvolumeclaims')).toHaveLength(2);
});

describe('an immutable field of a StatefulSet', () => {
  const GROWN = { persistent_volumes: [{ container_path: '/data', size: 2 }] };

  it.each([
    [GROWN, 'volumeClaimTemplates[pv--slash-data].storage: 1Gi → 2Gi'],
    [{ ...DISK, pod_management_policy: 'Parallel' }, 'podManagementPolicy: OrderedReady → Parallel'],
  ])('blocks %j, until --recreate-statefulsets, which keeps pods and claims', async (keys, field) => {
    world.tree.service('shop', { web: DISK });
    await world.deploy();
    await expect.poll(pods).toHaveLength(1);
    await world.patch('statefulsets', 'shop.web', { metadata: { annotations: { note: 'theirs' } } });
    const before = [await uids('pods'), await uids('persistentvolumeclaims')];
    world.tree.service('shop', { web: keys });

    const { action, reason } = instanceIn(await world.expectIdle(), 'shop.web');
    expect([action, reason]).toEqual(['blocked', expect.stringContaining(field)]);
    expect((await world.cli(['reconcile', '--recreate-statefulsets'])).status).toBe(0);

    const { metadata } = await world.get('statefulsets', 'shop.web');
    expect(metadata.annotations.note).toBe('theirs');
    await expect.poll(async () => (await pods())[0]?.metadata.ownerReferences?.[0].uid).toBe(metadata.uid);
    expect([await uids('pods'), await uids('persistentvolumeclaims')]).toEqual(before);
    expect(actions(await world.expectIdle())).toEqual({ 'shop.web': 'unchanged' });
  });

  it('keeps its partition when it is made again, and so the pod below that', async () => {
    startKubelet(cluster);
    world.tree.service('shop', { web: { ...DISK, instances: 2 } });
    await world.deploy({ wait: true });
    const updateStrategy = { type: 'RollingUpdate', rollingUpdate: { partition: 1 } };
    await world.patch('statefulsets', 'shop.web', { spec: { updateStrategy } });
    world.tree.service('shop', { web: { ...GROWN, instances: 2 } }, '2');

    const report = await world.deploy({ recreateStatefulSets: true, wait: true });
    expect(instanceIn(report, 'shop.web')).toMatchObject({
      pods: 1,
      reason: expect.stringContaining('partition of 1'),
    });
    expect((await world.get('statefulsets', 'shop.web')).spec.updateStrategy).toEqual(updateStrategy);
    expect((await pods()).map(({ spec }) => spec.containers[0].image.at(-1))).toEqual(['1', '2']);
  });

  it.each([[GROWN], [{ ...DISK, mem: 1 }]])('is never a reason to delete when the server refuses %j', async (keys) => {
    world.tree.service('shop', { web: DISK });
    await world.deploy();
    const before = await uids('statefulsets');
    await startWebhook(cluster, () => 'updates to statefulset spec are forbidden');
    world.tree.service('shop', { web: keys });

    const { result, writes } = await cluster.audit(() => world.reconcile({ recreateStatefulSets: true }));
    expect(actions(result)).toEqual({ 'shop.web': 'failed' });
    expect([writes.filter(({ verb }) => verb === 'delete'), await uids('statefulsets')]).toEqual([[], before]);
  });
});
