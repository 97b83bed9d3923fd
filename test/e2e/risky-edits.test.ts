// Valid trees that would lose traffic, data or state, against the API server.

import { expect, it } from 'vitest';
import { actions, instanceIn } from '../support/cli.js';
import { useShop } from '../support/edition2-world.js';
import { IDENTITY, seal } from '../support/secrets.js';
import { configMap, definition, EXPOSED, service, settings, version, web } from '../support/shop.js';

const world = useShop();
const { cluster } = world;
const names = async (plural: string) => (await world.ours(plural)).map(({ metadata }) => metadata.name).sort();
const fleet = (keys: object) => Object.assign({}, ...[...'abc'].map((name) => service(name, { web: keys })));
const DISK = { ...EXPOSED, persistent_volumes: [{ container_path: '/data', size: 1 }] };

it('keeps the Services that one edit takes from the fleet, also in a named run or a shard', async () => {
  await world.converge(fleet(EXPOSED));
  world.write(fleet({}));

  expect(actions(await world.reconcile({ selectors: ['a'] }))).toEqual({ 'a.web': 'blocked' });
  for (const index of [0, 1]) await world.reconcile({ shard: { index, count: 2 } });
  expect((await world.cli(['reconcile'])).status).toBe(1);
  expect(await names('services')).toEqual(['a-web', 'b-web', 'c-web']);

  await world.deploy({ force: true });
  expect(await names('services')).toEqual([]);
});

it('keeps a Service that has moved to another service, in a run that names only the first', async () => {
  await world.converge({ ...web(EXPOSED), ...service('edge', { web: { namespace: 'shop' } }) });
  const { metadata } = await world.read('services');
  world.write({
    ...web(),
    ...service('edge', { web: { ...EXPOSED, namespace: 'shop', expose: { name: 'shop-web' } } }),
  });
  await world.deploy({ selectors: ['shop'] });
  expect((await world.read('services')).metadata.uid).toBe(metadata.uid);
});

it('blocks a renamed database, and the lines that it gives keep the StatefulSet', async () => {
  await world.converge({ ...fleet({}), ...service('db', { main: DISK }) });
  const [before] = await world.ours('statefulsets');
  world.write({ db: null, ...service('pg', { main: DISK }) });

  expect(actions(await world.reconcile({ selectors: ['pg'] }))).toEqual({ 'pg.main': 'blocked' });
  const lines = instanceIn(await world.reconcile(), 'pg.main')
    .reason.split('\n')
    .filter((line) => line.startsWith('  '));
  expect(await names('statefulsets')).toEqual(['db-main']);

  const keys = Object.entries({ ...version(1), ...DISK }).map(([key, value]) => `  ${key}: ${JSON.stringify(value)}`);
  const { restarts } = await world.converge({ 'pg/kubernetes.yaml': ['main:', ...keys, ...lines].join('\n') });
  expect(restarts.pods).toBe(0);
  expect((await world.ours('statefulsets')).map(({ metadata }) => metadata.uid)).toEqual([before.metadata.uid]);
});

it('deletes a custom resource that owns a claim only with --force', async () => {
  await world.install(definition('Database', 'slips.example.com'));
  const database = { apiVersion: 'slips.example.com/v1', kind: 'Database', metadata: { name: 'db' } };
  const asAdmin = { kubeconfig: cluster.kubeconfig };
  await world.converge({ ...fleet({}), 'a/manifests/db.yaml': database }, asAdmin);
  const path = '/apis/slips.example.com/v1/namespaces/a/databases/db';
  const { uid } = (await cluster.get(path)).metadata;
  await cluster.api('POST', '/api/v1/namespaces/a/persistentvolumeclaims', {
    metadata: {
      name: 'db-1',
      ownerReferences: [{ apiVersion: database.apiVersion, kind: 'Database', name: 'db', uid }],
    },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  });

  world.write({ 'a/manifests': null });
  expect(instanceIn(await world.reconcile(asAdmin), 'a.manifests')).toMatchObject({
    action: 'blocked',
    reason: expect.stringContaining('db-1'),
  });
  expect(await cluster.get(path)).toBeDefined();
  await world.deploy({ ...asAdmin, force: true });
  expect(await cluster.get(path)).toBeUndefined();
});

it('keeps and reports what is marked against pruning', async () => {
  const kept = configMap('kept', { metadata: { annotations: { 'helm.sh/resource-policy': 'keep' } } });
  const marked = { workload: { metadata: { annotations: { 'aldente.dev/keep': 'true' } } } };
  await world.converge({ ...fleet({}), ...web(marked), 'a/manifests/all.yaml': [kept, configMap('gone')] });
  const report = await world.converge({ shop: null, 'a/manifests': null });

  expect(instanceIn(report, 'shop.web')).toMatchObject({
    action: 'skipped',
    reason: expect.stringContaining('aldente.dev/keep'),
  });
  expect(instanceIn(report, 'a.manifests').warnings).toEqual([expect.stringContaining('ConfigMap a/kept')]);
  expect(await names('configmaps')).toEqual(['kept']);
  expect(await names('deployments')).toContain('shop-web');
});

it.each([
  ['one stays', ['aldente']],
  ['none stays', []],
])('starts no second CronJob when a namespace leaves the list, and %s', async (_, common) => {
  const limited = (namespace: string) =>
    settings({ namespace, clusters: { test: { namespaces: [...common, namespace] } } });
  for (const name of ['old', 'new']) await world.ensureNamespace(name);
  const asAdmin = { kubeconfig: cluster.kubeconfig };
  await world.converge({ ...limited('old'), ...web({ schedule: '@daily' }) }, asAdmin);

  world.write(limited('new'));
  const report = await world.reconcile(asAdmin);
  expect(report.ok).toBe(false);
  expect(instanceIn(report, 'shop.web').reason).toContain('namespace old,');
  expect((await world.ours('cronjobs')).map(({ metadata }) => metadata.namespace)).toEqual(['old']);
});

it('leaves a held instance alone when state_namespace is set, and apply --wait of it fails', async () => {
  await world.converge(web());
  expect((await world.cli(['hold', 'shop.web', '--for', '1h', '--reason', 'looking'])).status).toBe(0);
  world.write(web(version(2)));
  expect(await world.cli(['apply', 'shop.web', '--wait'])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('held'),
  });

  world.write(settings({ state_namespace: 'ops' }));
  for (const selectors of [[], ['shop']])
    expect(actions(await world.expectIdle({ selectors }))).toEqual({ 'shop.web': 'blocked' });
});

it('writes nothing for prod into staging, although another tree calls that prod', async () => {
  const asAdmin = {
    kubeconfig: cluster.kubeconfig,
    ageIdentityFile: world.tree.write('../key', IDENTITY).path('../key'),
  };
  await world.converge(
    { ...settings({ tree: 'other', clusters: { prod: {} } }), ...service('mail', { send: {} }) },
    { cluster: 'prod' },
  );
  world.write({ ...settings({ clusters: { test: {}, prod: {} } }), mail: null, ...web({ env: { PW: 'SECRET(pw)' } }) });
  for (const name of ['test', 'prod'])
    await seal({ options: { ...world.tree.options, cluster: name } }, 'shop', 'pw', `for ${name}`);
  await world.deploy({ ...asAdmin, sharedCluster: true });

  const { writes } = await cluster.audit(async () => {
    for (const selectors of [[], ['shop']])
      await expect(world.reconcile({ ...asAdmin, cluster: 'prod', selectors })).rejects.toThrow(/labelled for test/);
    expect((await world.reconcile({ ...asAdmin, cluster: 'prod', sharedCluster: true })).ok).toBe(false);
  });
  expect(writes).toEqual([]);
  expect((await world.ours('secrets')).map(({ data }) => atob(data.pw))).toEqual(['for test']);
});
