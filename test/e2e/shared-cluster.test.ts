// What else goes on in a cluster: operators, people, webhooks, autoscalers and other passes.
import { describe, expect, it } from 'vitest';
import { actions, instanceIn } from '../support/cli.js';
import { collectionPath, pathOf, useDeployer } from '../support/deploy.js';
import { isWrite } from '../support/kill.js';
import { startProxy } from '../support/proxy.js';
import { startWebhook } from '../support/webhook.js';

const world = useDeployer();
const { cluster } = world;
const NAMESPACE = 'paastasvc-shop';
const container = async (id) => (await world.deployment(id)).spec.template.spec.containers[0];
const kubectl = (...args) => cluster.kubectl('-n', NAMESPACE, ...args);

/** A proxy that runs `action` once, just before the first request that `matches`. */
function interfering(matches, action) {
  let done: Promise<unknown> | undefined;
  return startProxy(cluster, async (request) => {
    if (matches(request)) done ??= action();
    await done;
    return undefined;
  });
}

describe('a refused workload', () => {
  it('stops no other, keeps what is running, and takes no place under the rate limit', async () => {
    world.tree
      .service('a', { web: { max_instances: 2 }, old: {} })
      .service('b', { web: {} })
      .service('c', { web: {} });
    await world.deploy();
    await startWebhook(cluster, ({ metadata }) => (metadata.name.startsWith('a-') ? 'not on a Friday' : []));
    world.tree.service('a', { web: {}, renamed: {} }, '2').service('b', { web: {} }, '2');

    const { result, writes } = await cluster.audit(() => world.cli(['reconcile', '--rate-limit', '1']));
    expect(result).toMatchObject({ status: 1, stdout: expect.stringContaining('not on a Friday') });
    expect((await container('b.web')).image).toMatch(/:2$/);
    const again = await cluster.audit(() => world.reconcile());
    expect([...writes, ...again.writes].filter(({ verb }) => verb === 'delete')).toEqual([]);
    expect(await world.names('deployments')).toContain('a-old');
  });
});

describe("others' workloads", () => {
  it("keeps an operator's, although it has inherited our labels", async () => {
    world.tree.service('shop', { web: {}, gone: {} });
    await world.deploy();
    const owner = await cluster.api('POST', collectionPath('configmaps', NAMESPACE), {
      metadata: { name: 'operator' },
    });
    const { metadata, spec } = await world.deployment('shop.gone');
    const ownerReferences = [
      { apiVersion: 'v1', kind: 'ConfigMap', name: 'operator', uid: owner.metadata.uid, controller: true },
    ];
    const inherited = {
      metadata: { name: 'operated', labels: metadata.labels, ownerReferences },
      spec: { replicas: 0, selector: spec.selector, template: spec.template },
    };
    await cluster.api('POST', collectionPath('statefulsets', NAMESPACE), inherited);

    world.tree.service('shop', { web: {} });
    await world.deploy({ force: true });
    expect([await world.names('deployments'), await world.names('statefulsets')]).toEqual([['shop-web'], ['operated']]);
  });

  it.each([
    [
      'before its companions go',
      ({ method, path }) => method === 'GET' && path.includes('/deployments/shop-gone'),
      ['shop-gone', 'shop-web'],
    ],
    [
      'just before it goes itself',
      ({ method, path }) => method === 'DELETE' && path.includes('/deployments/'),
      ['shop-web'],
    ],
  ])('spares one that replaces a doomed one %s', async (_, moment, budgets) => {
    world.tree.service('shop', { web: {}, gone: {} });
    await world.deploy();
    const { metadata, spec } = await world.deployment('shop.gone');
    const { kubeconfig } = await interfering(moment, async () => {
      await cluster.api('DELETE', pathOf('deployments', 'shop.gone'));
      await cluster.api('POST', collectionPath('deployments', NAMESPACE), {
        metadata: { name: metadata.name, labels: metadata.labels },
        spec,
      });
    });

    world.tree.service('shop', { web: {} });
    expect(instanceIn(await world.deploy({ kubeconfig }), 'shop.gone').action).toBe('skipped');
    expect(await world.names('deployments')).toEqual(['shop-gone', 'shop-web']);
    expect(await world.names('poddisruptionbudgets')).toEqual(budgets);
  });

  it('blocks on one that has our name and not our labels', async () => {
    await world.ensureNamespace(NAMESPACE);
    await kubectl('create', 'deployment', 'shop-web', '--image', 'theirs');
    world.tree.service('shop', { web: {} });
    for (const selectors of [[], ['shop.web']]) {
      expect(instanceIn(await world.expectIdle({ selectors }), 'shop.web')).toMatchObject({
        action: 'blocked',
        reason: expect.stringContaining('without our labels'),
      });
    }
    expect((await container('shop.web')).image).toBe('theirs');
  });

  it("writes nothing with another cluster's kubeconfig, and with --shared-cluster leaves that one's alone", async () => {
    world.tree
      .service('shop', { web: {}, worker: {} })
      .write('shop/kubernetes-staging.yaml', { web: { image: 'a' }, api: { image: 'a' } });
    await world.deploy();
    for (const selectors of [[], ['shop.api']]) {
      const attempt = () =>
        expect(world.reconcile({ cluster: 'staging', selectors })).rejects.toThrow(/labelled for test\b/);
      expect((await cluster.audit(attempt)).writes).toEqual([]);
    }
    const { result, writes } = await cluster.audit(() =>
      world.reconcile({ cluster: 'staging', sharedCluster: true, force: true }),
    );
    expect(actions(result)).toEqual({ 'shop.api': 'create', 'shop.web': 'blocked' });
    expect(writes.filter(({ resource, name }) => resource !== 'events' && name !== 'shop-api')).toEqual([]);
  });
});

describe('replicas', () => {
  it('stay at 10 when autoscaling starts, and at 15 when the HPA acts between plan and patch', async () => {
    world.tree.service('shop', { web: { instances: 10 } });
    await world.deploy();
    const autoscaled = { web: { min_instances: 3, max_instances: 20 } };
    world.tree.service('shop', autoscaled);
    await world.deploy();
    expect((await world.deployment('shop.web')).spec.replicas).toBe(10);

    const { kubeconfig } = await interfering(isWrite, () => kubectl('scale', 'deployment/shop-web', '--replicas=15'));
    world.tree.service('shop', autoscaled, '2');
    await world.deploy({ kubeconfig });
    expect((await world.deployment('shop.web')).spec).toMatchObject({
      replicas: 15,
      template: { spec: { containers: [{ image: expect.stringMatching(/:2$/) }] } },
    });
    await kubectl('scale', 'deployment/shop-web', '--replicas=4');
    expect((await world.cli(['diff'])).status).toBe(0);
  });

  it('are not forced to a bound that the HPA has meanwhile met', async () => {
    world.tree.service('shop', { web: { max_instances: 8 } });
    await world.deploy();
    const { kubeconfig } = await interfering(isWrite, () => kubectl('scale', 'deployment/shop-web', '--replicas=2'));
    world.tree.service('shop', { web: { max_instances: 4 } });
    await world.deploy({ kubeconfig });
    expect((await world.deployment('shop.web')).spec.replicas).toBe(2);
  });
});

describe('drift', () => {
  const KEYS = { env: { LEVEL: 'info', KEEP: 'x' }, healthcheck_mode: 'http' };

  it.each([
    [['set', 'image', 'deployment/shop-web', 'web=hotfix'], 'image'],
    [['set', 'env', 'deployment/shop-web', 'LEVEL=debug'], 'env LEVEL'],
    [['set', 'env', 'deployment/shop-web', 'KEEP-'], 'env KEEP'],
    [['set', 'resources', 'deployment/shop-web', '--limits=memory=8Gi'], 'limits.memory'],
    [
      [
        'patch',
        'deployment/shop-web',
        '--type=json',
        '-p',
        '[{"op":"remove","path":"/spec/template/spec/containers/0/livenessProbe"}]',
      ],
      'livenessProbe',
    ],
  ])('by kubectl %j is reported, and put back only on request', async (edit, field) => {
    world.tree.service('shop', { web: KEYS });
    await world.deploy();
    const original = await container('shop.web');
    await kubectl(...edit);

    expect(await world.cli(['diff'])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining(`edited: ${field} is `),
    });
    expect(await world.expectIdle()).toMatchObject({ ok: true, instances: [{ action: 'drift', drift: [{ field }] }] });
    world.tree.service('shop', { web: { ...KEYS, instances: 2 } });
    await world.deploy();
    expect(await container('shop.web')).not.toEqual(original);

    await world.deploy({ repairDrift: true });
    expect(await container('shop.web')).toEqual(original);
    expect(actions(await world.expectIdle({ repairDrift: true }))).toEqual({ 'shop.web': 'unchanged' });
  });

  it('is not what kubectl adds, nor what the server makes of our values', async () => {
    const odd = { healthcheck_interval_seconds: 0, healthcheck_uri: '', mem: 1024.5, cpus: 0.0001, env: { EMPTY: '' } };
    world.tree.write('aldente.yaml', {
      pod_defaults: { host_network: false, dns_config: { options: [], quantumLookups: 1 } },
    });
    world.tree.service('shop', { web: { ...KEYS, ...odd } });
    await world.deploy();
    await kubectl('rollout', 'restart', 'deployment/shop-web');
    await kubectl('set', 'env', 'deployment/shop-web', 'EXTRA=1');
    await kubectl('label', 'deployment/shop-web', 'pdb/shop-web', 'team=x');
    await kubectl('label', 'deployment/shop-web', 'sidecar.istio.io/inject=false');
    expect((await world.cli(['diff'])).status).toBe(0);
    await world.expectIdle({ repairDrift: true });
  });

  it("is not a webhook's work, which doesn't make a config change new code either", async () => {
    await startWebhook(cluster, ({ spec }) => {
      const { containers } = spec.template.spec;
      if (containers[0].name === 'mesh') return [];
      return [
        {
          op: 'replace',
          path: '/spec/template/spec/containers/0/image',
          value: `mirror.example.com/${containers[0].image}`,
        },
        { op: 'add', path: '/spec/template/spec/containers/0', value: { name: 'mesh', image: 'proxy' } },
      ];
    });
    world.tree.service('shop', { web: {} });
    await world.deploy();
    expect((await world.cli(['diff'])).status).toBe(0);
    await world.expectIdle({ repairDrift: true });
    world.tree.service('shop', { web: { mem: 1 } });
    expect(actions(await world.diff())).toEqual({ 'shop.web': 'config-bounce' });
  });

  it('is not repaired where a dry run shows that a webhook would undo the repair', async () => {
    const path = '/spec/template/spec/shareProcessNamespace';
    await startWebhook(cluster, ({ spec }) =>
      spec.template.spec.shareProcessNamespace ? [{ op: 'remove', path }] : [],
    );
    world.tree.service('shop', { web: {} });
    await world.deploy();
    expect(actions(await world.expectIdle({ repairDrift: true }))).toEqual({ 'shop.web': 'unchanged' });
  });
});

it('two passes at once both end well, and each instance bounces once', async () => {
  const fleet = (keys) =>
    Object.fromEntries(['a', 'b', 'c', 'd'].map((name) => [name, { max_instances: 2, expose: { port: 80 }, ...keys }]));
  const together = async () => {
    // Neither writes until both have planned.
    const arrived = new Set<number>();
    const proxies = await Promise.all(
      [0, 1].map((index) =>
        interfering(isWrite, async () => {
          arrived.add(index);
          await expect.poll(() => arrived.size).toBe(2);
        }),
      ),
    );
    await Promise.all(proxies.map(({ kubeconfig }) => world.deploy({ kubeconfig })));
    await world.expectIdle();
  };
  world.tree.service('race', fleet({}));
  await together();
  world.tree.service('race', fleet({ mem: 1 }));
  const { writes } = await cluster.audit(together);
  const bounced = writes.filter(({ resource, code }) => resource === 'deployments' && code === 200);
  expect(bounced.map(({ name }) => name).sort()).toEqual(['race-a', 'race-b', 'race-c', 'race-d']);
});
