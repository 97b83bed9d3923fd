import { renameSync, symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { startDaemon } from '../support/daemon.js';
import { CONFIG_SHA, collectionPath, pathOf, useDeployer } from '../support/deploy.js';
import { isWrite } from '../support/kill.js';
import { startKubelet } from '../support/kubelet.js';
import { startProxy } from '../support/proxy.js';
import { allSettle, byVariable, CRASHING, fleetOf, having } from '../support/rollouts.js';
import { startWebhook } from '../support/webhook.js';

const world = useDeployer('standalone', { serviceAccount: true });
const { cluster } = world;
const ALONE = ['--no-leader-election'];
const versionOf = async (id) => (await world.deployment(id))?.metadata.labels['paasta.yelp.com/git_sha'];
const isWatch = ({ path }) => path.includes('watch=true');
const SIGNATURE = 'paastasvc-app-secret-app-key-signature';
const CONFIG_MAPS = collectionPath('configmaps', 'paastasvc-app');

describe('the daemon', () => {
  it('follows the tree and the cluster without listing again', async () => {
    world.tree.service('app', { web: { env: { KEY: 'SECRET(key)' } }, old: {} });
    const daemon = await startDaemon(world, ALONE);
    await expect.poll(() => world.names('deployments')).toEqual(['app-old', 'app-web']);

    const { requests } = await cluster.audit(async () => {
      world.tree.service('app', { web: { env: { KEY: 'SECRET(key)' } } }, '2').service('fresh', { web: {} });
      await expect.poll(() => world.names('deployments')).toEqual(['app-web', 'fresh-web']);
      expect(await versionOf('app.web')).toBe('2');

      world.tree.service('fresh', { web: {} }, '3');
      await expect.poll(() => versionOf('fresh.web')).toBe('3');
      await cluster.api('DELETE', pathOf('deployments', 'fresh.web'));
      await expect.poll(() => versionOf('fresh.web')).toBe('3');

      await cluster.api('POST', CONFIG_MAPS, { metadata: { name: SIGNATURE }, data: { signature: 'v2' } });
      await expect.poll(() => daemon.did('config-bounce')).toEqual(['app.web']);
    });
    // The watch of ConfigMaps has only metadata, so the signature's content is asked for by its name.
    const lists = requests.filter(({ verb, name }) => verb === 'list' && name !== SIGNATURE);
    expect(lists.filter(({ resource }) => resource !== 'pods' && resource !== 'replicasets')).toEqual([]);
    await world.expectIdle();
    expect(await daemon.metric('aldente_deploys_total')).toBe(8);
  });

  it('follows a link that is swapped, and a change of the settings', async () => {
    const link = world.tree.path('../current');
    const publish = (name, image) => {
      world.tree.write(`../${name}/app/kubernetes-test.yaml`, { web: { image } });
      symlinkSync(name, `${link}.new`);
      renameSync(`${link}.new`, link);
    };
    publish('v1', 'app:1');
    symlinkSync('current', world.tree.remove('.').soaDir);
    await startDaemon(world, ALONE);
    await expect.poll(() => versionOf('app.web')).toBe('1');
    publish('v2', 'app:2');
    await expect.poll(() => versionOf('app.web')).toBe('2');

    world.tree
      .write('../v2/app/kubernetes-test.yaml', { web: { image: 'app:3' } })
      .write('../v2/aldente.yaml', { pdb_max_unavailable: 7 });
    await expect.poll(() => versionOf('app.web')).toBe('3');
    await expect.poll(async () => (await world.get('poddisruptionbudgets', 'app.web')).spec.maxUnavailable).toBe(7);
  });

  it('lets new code overtake the config bounces that are queued', async () => {
    world.tree.service('app', fleetOf(5)).service('zoo', { web: {} });
    await world.deploy();
    world.tree.service('app', fleetOf(5, { mem: 1 }));
    let resume = () => {};
    const paused = new Promise<undefined>((resolve) => {
      resume = () => resolve(undefined);
    });
    const proxy = await startProxy(cluster, (request) => (isWrite(request) ? paused : undefined));
    const daemon = await startDaemon(world, [...ALONE, '--concurrency', '1'], proxy.kubeconfig);
    await expect.poll(() => daemon.metric('aldente_queue_depth')).toBe(5);

    world.tree.service('zoo', { web: {} }, '2');
    await expect.poll(() => daemon.metric('aldente_queue_depth')).toBe(6);
    resume();
    await expect.poll(() => daemon.did('config-bounce')).toHaveLength(5);
    expect(
      proxy.requests
        .filter(isWrite)
        .map(({ path }) => /([\w-]+)\?/.exec(path)[1])
        .slice(0, 3),
    ).toEqual(['app-i00', 'zoo-web', 'app-i01']);
  });

  it('backs off from a failing instance alone, deletes nothing for a broken tree, and recovers', async () => {
    let refusing = true;
    await startWebhook(cluster, ({ metadata }) => (refusing && metadata.name === 'bad-web' ? 'no' : []));
    world.tree.service('bad', { web: {} }).service('good', { web: {} });
    const daemon = await startDaemon(world, [...ALONE, '--force']);
    await expect.poll(() => daemon.did('failed')).toEqual(['bad.web', 'bad.web']);
    expect(await world.names('deployments')).toEqual(['good-web']);
    refusing = false;
    await expect.poll(() => world.names('deployments')).toEqual(['bad-web', 'good-web']);

    world.tree.remove('bad').remove('good');
    await expect.poll(async () => (await daemon.get('/readyz')).status).toBe(503);
    world.tree.write('bad/kubernetes-test.yaml', '').service('good', { web: {} }, '2');
    await expect.poll(() => versionOf('good.web')).toBe('2');
    expect([daemon.did('delete'), await world.names('deployments')]).toEqual([[], ['bad-web', 'good-web']]);
  });

  it('starts deferred bounces as slots come free, and stops at a bad change', async () => {
    startKubelet(cluster, byVariable);
    world.tree.service('app', fleetOf(5));
    await world.deploy();
    await allSettle(world);
    const daemon = await startDaemon(world, [...ALONE, '--max-bouncing', '2']);

    world.tree.service('app', fleetOf(5, { env: { NEW: 'x' } }));
    await expect.poll(() => having(world, 'NEW')).toHaveLength(5);
    await allSettle(world);
    world.tree.service('app', fleetOf(5, CRASHING));
    await expect.poll(() => having(world, 'FATE')).toHaveLength(2);
    world.tree.service('later', { web: {} });
    await expect.poll(() => versionOf('later.web')).toBe('1');
    expect(await daemon.metric('aldente_instances{outcome="deferred"}')).toBe(3);
    expect(await having(world, 'FATE')).toHaveLength(2);
  });

  it('acts when a hold runs out', async () => {
    world.tree.service('app', { web: {} });
    await world.cli(['hold', 'app.web', '--for', '1h', '--reason', 'x'], { kubeconfig: cluster.kubeconfig });
    const daemon = await startDaemon(world, ALONE);
    await expect.poll(() => daemon.did('held')).toEqual(['app.web']);
    await world.cli(['hold', 'app.web', '--for', '2s', '--reason', 'x', '--force'], { kubeconfig: cluster.kubeconfig });
    await expect.poll(() => versionOf('app.web')).toBe('1');
  });
});

describe('its log', () => {
  async function idleDaemon() {
    world.tree.service('app', { web: {} });
    await world.deploy();
    return startDaemon(world, ALONE);
  }

  it('says when the hold of an unchanged instance ends', async () => {
    const daemon = await idleDaemon();
    await world.cli(['hold', 'app.web', '--for', '1h', '--reason', 'x'], { kubeconfig: cluster.kubeconfig });
    await expect.poll(() => daemon.did('held')).toEqual(['app.web']);
    await world.cli(['release', 'app.web'], { kubeconfig: cluster.kubeconfig });
    await expect.poll(() => daemon.output.stderr).toContain('app.web: no longer held');
  });

  it('says when a tree can be read again', async () => {
    const daemon = await idleDaemon();
    world.tree.remove('app');
    await expect.poll(() => daemon.output.stderr).toContain('Nothing is written until this is mended');
    world.tree.service('app', { web: {} });
    await expect.poll(() => daemon.output.stderr).toContain('This has been mended');
  });

  it('names an instance that has drifted, and counts it', async () => {
    const daemon = await idleDaemon();
    const edit = { op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'other:9' };
    await cluster.api('PATCH', pathOf('deployments', 'app.web'), [edit]);
    await expect.poll(() => daemon.output.stderr).toContain('app.web: Its Deployment has been edited by hand');
    expect(await daemon.metric('aldente_drifted_instances')).toBe(1);
  });
});

describe('with a stale cache', () => {
  it('a watch that stays open and silent is repaired by the resync', async () => {
    world.tree.service('app', { web: {} });
    await world.deploy();
    const proxy = await startProxy(cluster, (request) => (isWatch(request) ? { type: 'silence' } : undefined));
    await startDaemon(world, [...ALONE, '--resync', '1s'], proxy.kubeconfig);
    await cluster.api('DELETE', pathOf('deployments', 'app.web'));
    await expect.poll(() => versionOf('app.web')).toBe('1');
    await expect
      .poll(() => proxy.requests.filter(({ path }) => isWatch({ path }) && path.includes('/deployments')).length)
      .toBeGreaterThan(2);
  });

  it('an expired watch lists again', async () => {
    world.tree.service('app', { web: {} });
    await world.deploy();
    const expired = { type: 'ERROR', object: { kind: 'Status', code: 410, reason: 'Expired', message: 'too old' } };
    const proxy = await startProxy(cluster, (request) =>
      isWatch(request) ? { type: 'status', status: 200, body: expired } : undefined,
    );
    await startDaemon(world, ALONE, proxy.kubeconfig);
    await cluster.api('DELETE', pathOf('deployments', 'app.web'));
    await expect.poll(() => versionOf('app.web')).toBe('1');
  });

  it('a workload that is deleted before the answer to our write arrives is made again', async () => {
    world.tree.service('app', { web: {} }).service('other', { web: {} });
    await world.deploy();
    const proxy = await startProxy(cluster);
    const daemon = await startDaemon(world, ALONE, proxy.kubeconfig);
    // One watch reports both deletes in order. Once the second is mended, the daemon has heard of the first.
    const run = async () => {
      for (const id of ['app.web', 'other.web']) await cluster.api('DELETE', pathOf('deployments', id));
      await expect.poll(() => versionOf('other.web')).toBe('1');
    };
    proxy.rule = ({ method, path }) =>
      method === 'PATCH' && path.includes('/deployments/app-web') ? { type: 'after-answer', run } : undefined;

    world.tree.service('app', { web: {} }, '2');
    await expect.poll(() => daemon.did('new-code')).toEqual(['app.web']);
    await expect.poll(() => versionOf('app.web')).toBe('2');
  });

  it("nothing is bounced back to an old secret, and nothing deleted that is now another cluster's", async () => {
    world.tree.service('app', { web: { env: { KEY: 'SECRET(key)' } } }).service('gone', { web: {} });
    await world.deploy();
    const blind = ({ path }) => isWatch({ path }) && /configmaps|statefulsets/.test(path);
    const proxy = await startProxy(cluster, (request) => (blind(request) ? { type: 'silence' } : undefined));
    const daemon = await startDaemon(world, [...ALONE, '--force'], proxy.kubeconfig);

    // Someone else deploys with a new signature, of which the daemon hears only the effect.
    await cluster.api('POST', CONFIG_MAPS, { metadata: { name: SIGNATURE }, data: { signature: 'v2' } });
    await world.deploy();
    const sha = (await world.deployment('app.web')).metadata.labels[CONFIG_SHA];
    await expect.poll(() => proxy.requests.some(({ path }) => path.endsWith(SIGNATURE))).toBe(true);

    const relabel = () =>
      world.patch('deployments', 'gone.web', { metadata: { labels: { 'paasta.yelp.com/cluster': 'other' } } });
    proxy.rule = async ({ method, path }) =>
      void (method === 'GET' && path.endsWith('/deployments/gone-web') && (await relabel()));
    world.tree.remove('gone');
    await expect
      .poll(async () => (await world.deployment('gone.web')).metadata.labels['paasta.yelp.com/cluster'])
      .toBe('other');
    daemon.child.kill('SIGTERM');
    expect((await daemon.done).status).toBe(0);
    expect(proxy.requests.filter(isWrite)).toEqual([]);
    expect((await world.deployment('app.web')).metadata.labels[CONFIG_SHA]).toBe(sha);
  });
});
