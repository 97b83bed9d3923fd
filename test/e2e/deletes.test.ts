// What must not be deleted, and what must not be left behind. aldente has only the rights of deploy/manifests here.
import { describe, expect, it } from 'vitest';
import { actions, cli, instanceIn, startCli } from '../support/cli.js';
import { startDaemon } from '../support/daemon.js';
import { collectionPath, pathOf, useDeployer } from '../support/deploy.js';
import { killAfterWrite } from '../support/kill.js';
import { startKubelet } from '../support/kubelet.js';
import { startProxy } from '../support/proxy.js';
import { byVariable, CRASHING, deployments } from '../support/rollouts.js';
import { TestTree } from '../support/tree.js';

const world = useDeployer('standalone', { serviceAccount: true });
const { cluster } = world;
const ALONE = ['--no-leader-election'];
const WAIT = { wait: true, timeoutMs: 60_000 };
const WEB = { max_instances: 2, expose: { port: 80 } };
const MEMBERS = ['horizontalpodautoscalers', 'poddisruptionbudgets', 'services'];
const running = () => world.names('deployments');
const members = async () => (await Promise.all(MEMBERS.map((plural) => world.names(plural)))).flat();
const asAccount = () => cluster.kubeconfigFor({ token: world.token });

describe('two trees with one cluster name', () => {
  const ALL = ['blog-api', 'blog-web', 'shop-api', 'shop-web'];
  const treeOf = (service: string) => new TestTree().service(service, { api: {}, web: {} });

  it("never delete each other's instances over the threshold, even if the first pass is killed", async () => {
    world.tree = treeOf('shop');
    await world.deploy();
    world.tree = treeOf('blog');
    expect(await killAfterWrite(world, await startProxy(cluster), 1)).toBe(true);
    expect(await running()).toEqual(['shop-api', 'shop-web']);

    expect((await world.reconcile()).summary).toMatchObject({ create: 2, blocked: 2 });
    expect(await world.cli(['reconcile'])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('An earlier pass blocked this delete'),
    });
    await world.expectIdle();
    expect(await running()).toEqual(ALL);

    await world.deploy({ force: true });
    expect(await running()).toEqual(['blog-api', 'blog-web']);
  });

  it('each have their own objects, Lease and holds once they are named, which restarts nothing', async () => {
    const templates = async () => (await deployments(world)).map(({ spec }) => spec.template);
    const [shop, blog] = [treeOf('shop'), treeOf('blog').settings({ tree: 'b' })];
    world.tree = shop;
    await world.deploy();
    const before = await templates();
    shop.settings({ tree: 'a' });
    expect((await world.deploy()).restarts.pods).toBe(0);
    expect(await templates()).toEqual(before);

    const kubeconfig = asAccount();
    const daemons = await Promise.all(
      [shop, blog].map((tree) => {
        const start = (args: string[]) => startCli([...args, ...tree.flags, '--kubeconfig', kubeconfig]);
        return startDaemon({ start }, ['--lease-namespace', 'aldente']);
      }),
    );
    await expect.poll(running).toEqual(ALL);
    for (const daemon of daemons) await expect.poll(() => daemon.metric('aldente_leader')).toBe(1);
    const { items: leases } = await cluster.api('GET', '/apis/coordination.k8s.io/v1/namespaces/aldente/leases');
    expect(leases.map(({ metadata }) => metadata.name)).toEqual(['aldente-test.a', 'aldente-test.b']);
    for (const { child } of daemons) child.kill('SIGTERM');
    await Promise.all(daemons.map(({ done }) => done));

    // A hold needs no tree, since the instance's label tells whose it is.
    await cli(['hold', 'blog.web', '--for', '1h', '--reason', 'x', '-c', 'test', '--kubeconfig', cluster.kubeconfig]);
    world.tree = blog;
    expect(actions(await world.expectIdle({ force: true }))).toEqual({ 'blog.api': 'unchanged', 'blog.web': 'held' });
    world.tree = new TestTree().service('news', { web: {} });
    await world.deploy({ force: true });
    expect(await running()).toEqual([...ALL, 'news-web'].sort());

    // The manual's way to change a name.
    const kinds = 'deployments,statefulsets,hpa,pdb,services,secrets,configmaps';
    await cluster.kubectl('label', kinds, '-A', '-l', 'aldente.dev/tree=a', 'aldente.dev/tree-');
    world.tree = shop.settings({ tree: 'c' });
    await world.deploy();
    expect((await world.deployment('shop.web')).metadata.labels['aldente.dev/tree']).toBe('c');
  });
});

it('the daemon stops at the threshold when folders vanish a few at a time, and so does the next pass', async () => {
  const names = [...'abcdefgh'];
  for (const name of names) world.tree.service(name, { web: { instances: 0 } });
  await world.deploy();
  const daemon = await startDaemon(world, ALONE);
  for (const name of names.slice(0, 4)) world.tree.remove(name);
  await expect.poll(() => daemon.did('delete')).toHaveLength(4);

  world.tree.remove('e').remove('f');
  const marked = async () =>
    (await deployments(world)).filter(({ metadata }) => metadata.annotations['aldente.dev/delete-blocked']);
  await expect.poll(marked).toHaveLength(2);
  expect(daemon.output.stderr).toContain('6 of 8 live instances would be deleted (4 of them just were)');
  expect((await world.reconcile()).summary.blocked).toBe(2);
  expect(await running()).toEqual(['e-web', 'f-web', 'g-web', 'h-web']);
});

describe('a renamed instance', () => {
  async function serving() {
    startKubelet(cluster, byVariable);
    world.tree.service('shop', { old: {} }).service('blog', { web: {} });
    await world.deploy(WAIT);
  }

  it('outlives a successor that crashes, and --wait deletes it once that is mended', async () => {
    await serving();
    world.tree.service('shop', { new: CRASHING });
    const report = await world.reconcile(WAIT);
    expect(actions(report)).toMatchObject({ 'shop.new': 'failed', 'shop.old': 'deferred' });
    expect(instanceIn(report, 'shop.old').reason).toContain('shop.new');
    expect(await running()).toEqual(['blog-web', 'shop-new', 'shop-old']);

    world.tree.service('shop', { new: {} });
    expect(actions(await world.deploy(WAIT))).toMatchObject({ 'shop.old': 'delete' });
    expect(await running()).toEqual(['blog-web', 'shop-new']);
  });

  it('in paasta outlives a successor with nothing to deploy, until --force', async () => {
    world.tree = new TestTree('paasta');
    await serving();
    world.tree.write('shop/kubernetes-test.yaml', { new: {} });
    expect(actions(await world.expectIdle(WAIT))).toMatchObject({ 'shop.new': 'skipped', 'shop.old': 'deferred' });
    await world.deploy({ force: true });
    expect(await running()).toEqual(['blog-web']);
  });

  it('is deleted by the daemon only when the successor in the renamed folder is ready', async () => {
    let isReady = false;
    startKubelet(cluster, ({ metadata }) =>
      isReady || metadata.namespace !== 'paastasvc-store' ? 'ready' : 'pending',
    );
    world.tree.service('shop', { web: {} }).service('blog', { a: {}, b: {}, gone: { image: 'other:1' } });
    await world.deploy(WAIT);
    const daemon = await startDaemon(world, ALONE);
    world.tree.remove('shop').service('store', { web: {} });
    await expect.poll(() => daemon.did('deferred')).toEqual(['shop.web']);

    // A later delete that goes ahead shows that the grace of the first has passed.
    world.tree.service('blog', { a: {}, b: {} });
    await expect.poll(running).toEqual(['blog-a', 'blog-b', 'shop-web', 'store-web']);
    isReady = true;
    await expect.poll(running).toEqual(['blog-a', 'blog-b', 'store-web']);
  });
});

it('a copy that was restored into another namespace is kept and reported, also once the instance is removed', async () => {
  world.tree.service('shop', { web: WEB, api: { instances: 0 } });
  await world.deploy();
  await world.ensureNamespace('restored');
  const plurals = ['deployments', ...MEMBERS];
  for (const plural of plurals) {
    const { metadata, spec } = await world.get(plural, 'shop.web');
    const { name, labels, annotations } = metadata;
    const copy = {
      metadata: { name, labels, annotations },
      spec: { ...spec, clusterIP: undefined, clusterIPs: undefined },
    };
    await cluster.api('POST', collectionPath(plural, 'restored'), copy);
  }
  const isCopy = expect.stringContaining('Deployment restored/shop-web has this instance');
  expect(instanceIn(await world.expectIdle({ force: true }), 'shop.web').warnings).toEqual([isCopy]);
  await world.expectIdle({ selectors: ['shop.web'] });

  world.tree.service('shop', { api: { instances: 0 } });
  await world.deploy();
  expect(instanceIn(await world.expectIdle({ force: true }), 'shop.web')).toMatchObject({
    action: 'skipped',
    reason: isCopy,
  });
  for (const plural of plurals) expect(await world.get(plural, 'shop.web', 'restored')).toBeDefined();
  expect(await members()).toEqual(['shop-web', 'shop-api', 'shop-web', 'shop-web']);
});

describe.each(['standalone', 'paasta'] as const)('in %s, nothing is left of a removed instance', (profile) => {
  it('whose workload was deleted by hand, even if the pass is killed half way', async () => {
    world.tree = new TestTree(profile).service('shop', { web: WEB });
    await world.deploy();
    await cluster.api('DELETE', pathOf('deployments', 'shop.web'));
    world.tree.service('shop', {});
    expect(await killAfterWrite(world, await startProxy(cluster), 1)).toBe(true);
    expect(actions(await world.deploy())).toEqual({ 'shop.web': 'delete' });
    expect(await members()).toEqual([]);
  });

  it('that had set PAASTA_INSTANCE_TYPE', async () => {
    world.tree = new TestTree(profile).service('shop', { api: {}, web: { env: { PAASTA_INSTANCE_TYPE: 'worker' } } });
    await world.deploy();
    world.tree.service('shop', { api: {} });
    await world.deploy();
    expect([await running(), await members()]).toEqual([['shop-api'], ['shop-api']]);
  });
});
