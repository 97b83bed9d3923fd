// How much a pass and the daemon read: others' objects, large pages, the cache and shards.

import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { RESOURCES } from '../../src/kube/resources.js';
import { withClient } from '../../src/kube/session.js';
import type { Json } from '../support/api.js';
import { actions } from '../support/cli.js';
import { startDaemon } from '../support/daemon.js';
import { collectionPath, pathOf, useDeployer } from '../support/deploy.js';
import { startKubelet } from '../support/kubelet.js';
import type { ProxiedRequest } from '../support/proxy.js';
import { startProxy } from '../support/proxy.js';
import { tempDir } from '../support/tree.js';

const world = useDeployer();
const { cluster } = world;
const SERVICES = [...'abcd'];
const SIGNATURE = { name: 'paastasvc-a-secret-a-db-signature', namespace: 'paastasvc-a' };
const sign = (signature: string) =>
  cluster.api('POST', collectionPath('configmaps', SIGNATURE.namespace), { metadata: SIGNATURE, data: { signature } });

async function deployFleet(): Promise<void> {
  for (const name of SERVICES)
    world.tree.service(name, {
      web: { instances: 0, env: { PASSWORD: 'SECRET(db)' } },
      api: name === 'a' ? { max_instances: 2 } : { instances: 0 },
    });
  await world.deploy();
}

/** The lists of a kind that fetched whole objects, as their selectors. */
async function fullReads(plural: string, run: (kubeconfig: string) => Promise<unknown>): Promise<string[]> {
  const proxy = await startProxy(cluster);
  await run(proxy.kubeconfig);
  return fullReadsIn(proxy.requests, plural);
}

function fullReadsIn(requests, plural: string): string[] {
  return requests
    .filter(
      ({ method, path: url, headers }) =>
        method === 'GET' &&
        new URL(url, 'https://x').pathname.endsWith(`/${plural}`) &&
        !headers.accept.includes('PartialObjectMetadata'),
    )
    .map(({ path: url }) => new URL(url, 'https://x').searchParams)
    .map((query) => query.get('labelSelector') ?? query.get('fieldSelector') ?? 'everything')
    .filter((selector) => !selector.startsWith('aldente.dev/history-of='));
}

describe("others' objects", () => {
  it('cost a pass only their metadata, while a signature with no labels still counts', async () => {
    await deployFleet();
    await sign('one');
    const proxy = await startProxy(cluster);

    expect(actions(await world.diff({ kubeconfig: proxy.kubeconfig }))['a.web']).toBe('config-bounce');
    expect(fullReadsIn(proxy.requests, 'configmaps')).toEqual([`metadata.name=${SIGNATURE.name}`]);
    expect(fullReadsIn(proxy.requests, 'deployments')).toEqual(['paasta.yelp.com/service']);
  });

  it('cost the daemon only their metadata, and it still follows a signature', async () => {
    await deployFleet();
    const before = (await world.deployment('a.web')).metadata.generation;
    const proxy = await startProxy(cluster);
    await startDaemon(world, ['--no-leader-election'], proxy.kubeconfig);
    await sign('one');

    await expect.poll(async () => (await world.deployment('a.web')).metadata.generation).toBeGreaterThan(before);
    expect(new Set(fullReadsIn(proxy.requests, 'configmaps'))).toEqual(new Set([`metadata.name=${SIGNATURE.name}`]));
  });

  it('are listed in smaller pages if a page is too large', async () => {
    await world.ensureNamespace('dashboards');
    const names = Array.from({ length: 20 }, (_, index) => `big-${index}`);
    for (const name of names)
      await cluster.api('POST', collectionPath('configmaps', 'dashboards'), {
        metadata: { name },
        data: { json: 'x'.repeat(950_000) },
      });
    const proxy = await startProxy(cluster);

    const query = { namespace: 'dashboards', fieldSelector: 'metadata.name!=kube-root-ca.crt' };
    const { items } = await withClient({ kubeconfig: proxy.kubeconfig }, (client) =>
      client.list(RESOURCES.ConfigMap, query, (item: Json) => item.metadata.name),
    );

    expect(items).toEqual(names.toSorted());
    expect(proxy.requests.at(-1)?.path).toContain('limit=8&');
  });
});

/** Fills a cache. The controllers change new objects for a moment, and a pass reads those again. */
async function warmCache(): Promise<{ cacheDir: string; kubeconfig: string; requests: ProxiedRequest[] }> {
  await deployFleet();
  // A service is cached only once its revision has ended.
  startKubelet(cluster);
  await world.deploy({ wait: true });
  const [cacheDir, { kubeconfig, requests }] = [tempDir(), await startProxy(cluster)];
  const readInFull = async () => {
    requests.length = 0;
    await world.diff({ cacheDir, kubeconfig });
    return fullReadsIn(requests, 'deployments');
  };
  await expect.poll(readInFull).toEqual([]);
  return { cacheDir, kubeconfig, requests };
}

describe('the cache', () => {
  const changes: Record<string, () => unknown> = {
    'a file changes': () => world.tree.service('a', { web: { instances: 1 }, api: { max_instances: 2 } }),
    'a file appears': () => world.tree.write('a/service.yaml', { env: { LEVEL: 'debug' } }),
    'the settings change': () => world.tree.settings({ pdb_max_unavailable: 3 }),
    'a service goes': () => world.tree.remove('a'),
    'a new service wants the name of a cached one': () =>
      world.tree.service('A', { web: { namespace: 'paastasvc-a' } }),
    'a workload is edited': () => world.patch('deployments', 'a.web', { spec: { replicas: 3 } }),
    'a PDB is deleted': () => cluster.api('DELETE', pathOf('poddisruptionbudgets', 'a.web')),
    'an HPA is edited': () => world.patch('horizontalpodautoscalers', 'a.api', { spec: { maxReplicas: 9 } }),
    'a signature appears': () => sign('one'),
    'an instance is held': () => world.cli(['hold', 'a.web', '--for', '1h', '--reason', 'test']),
    'an override is set': () => world.cli(['autoscaling', 'override', 'a.api', '--max', '5', '--for', '1h']),
    'autoscaling is paused': () => world.cli(['autoscaling', 'pause', '--for', '1h']),
  };

  it.each(Object.entries(changes))('gives the same plan after %s', async (_, change) => {
    const { cacheDir, kubeconfig } = await warmCache();
    await change();

    const [cached, fresh] = [await world.diff({ cacheDir, kubeconfig }), await world.diff()];

    expect(fresh.instances.some(({ action }) => action !== 'unchanged')).toBe(true);
    // A hold's message has the time that is left.
    expect(JSON.stringify(cached).replace(/another .*?,/, '')).toEqual(
      JSON.stringify(fresh).replace(/another .*?,/, ''),
    );
  });

  it('reads in full only the workloads of a service that has changed', async () => {
    const { requests, ...options } = await warmCache();
    world.tree.service('a', { web: { instances: 0 }, api: { instances: 0 } });
    const pass = async () => {
      requests.length = 0;
      return [(await world.diff(options)).summary.unchanged, fullReadsIn(requests, 'deployments').sort()];
    };

    await expect.poll(pass).toEqual([6, ['metadata.name=a-api', 'metadata.name=a-web']]);
  });

  it.each([
    ['is cut short', (text: string) => text.slice(0, text.length / 2)],
    ['names another instance', (text: string) => text.replaceAll('"a.web"', '"a.www"')],
    ['has lost a file of a service', (text: string) => text.replace(/,"[^"]*\/a\/kubernetes-test.yaml"/, '')],
  ])('costs only time if its file %s', async (_, damage) => {
    const { cacheDir, kubeconfig } = await warmCache();
    const file = path.join(cacheDir, readdirSync(cacheDir)[0]);
    const text = readFileSync(file, 'utf8');
    expect(damage(text)).not.toBe(text);
    writeFileSync(file, damage(text));
    world.tree.service('a', { web: { instances: 1 }, api: { max_instances: 2 } });

    expect(await world.diff({ cacheDir, kubeconfig })).toEqual(await world.diff());
  });

  it('is kept under $XDG_CACHE_HOME, is left out with --no-cache, and may be impossible to write', async () => {
    await deployFleet();
    const home = tempDir();
    const env = { XDG_CACHE_HOME: home };

    expect((await world.cli(['reconcile', '--no-cache'], { env })).status).toBe(0);
    expect(readdirSync(home)).toEqual([]);
    // Nothing is kept of a service until its rollout has ended.
    await expect
      .poll(async () => [
        (await world.cli(['reconcile'], { env })).status,
        readdirSync(path.join(home, 'aldente/passes')).length,
      ])
      .toEqual([0, 1]);
    expect(
      (await world.cli(['reconcile', '--cache-dir', world.tree.path('a/kubernetes-test.yaml')], { env })).status,
    ).toBe(0);
  });
});

describe('a shard', () => {
  const shards = [0, 1].map((index) => ({ index, count: 2 }));

  it('reads in full only the workloads of its own services', async () => {
    await deployFleet();
    const read = await Promise.all(
      shards.map((shard) => fullReads('deployments', (kubeconfig) => world.deploy({ shard, kubeconfig }))),
    );

    expect(read.every((names) => names.length > 0)).toBe(true);
    expect(read.flat().sort()).toEqual(
      SERVICES.flatMap((name) => [`metadata.name=${name}-api`, `metadata.name=${name}-web`]),
    );
  });

  it("counts the other shards' deletes towards the kill threshold", async () => {
    await deployFleet();
    for (const name of SERVICES.slice(1)) world.tree.remove(name);

    for (const shard of shards) await world.reconcile({ shard });

    expect(await world.names('deployments')).toHaveLength(8);
  });
});
