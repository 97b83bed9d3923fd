// Members that are written by server-side apply, on a real API server.
import { beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { reportPass } from '../../src/reconcile/report/pass-report.js';
import { ignoreNotFound } from '../support/api.js';
import { actions, instanceIn } from '../support/cli.js';
import { clientFor } from '../support/client.js';
import { pathOf, useDeployer } from '../support/deploy.js';
import {
  applyPass,
  configMap,
  flink,
  ingress,
  type Members,
  planWithMembers,
  priorityClass,
} from '../support/members.js';
import { installFlinks } from '../support/resources.js';

const world = useDeployer();
const { cluster } = world;
const INVENTORY = '/api/v1/namespaces/paasta/configmaps/aldente-test.inventory';

/** `full` has a field that `bare` lacks, and `edit` is a merge patch of that field. */
const KINDS = [
  {
    collection: '/apis/networking.k8s.io/v1/namespaces/paastasvc-shop/ingresses',
    bare: ingress('web'),
    full: ingress('web', { ingressClassName: 'extra' }),
    edit: { spec: { ingressClassName: 'by-hand' } },
  },
  {
    collection: '/api/v1/namespaces/paastasvc-shop/configmaps',
    bare: configMap('web'),
    full: configMap('web', { level: 'info', note: 'extra' }),
    edit: { data: { note: 'by-hand' } },
  },
  {
    collection: '/apis/yelp.com/v1alpha1/namespaces/paastasvc-shop/flinks',
    bare: flink('web'),
    full: flink('web', { jobs: 1, note: 'extra' }),
    edit: { spec: { note: 'by-hand' } },
  },
  {
    collection: '/apis/scheduling.k8s.io/v1/priorityclasses',
    bare: priorityClass('web'),
    full: priorityClass('web', { description: 'extra' }),
    edit: { description: 'by-hand' },
  },
].map((row) => ({ ...row, kind: row.bare.kind, path: `${row.collection}/web` }));
const ALL = { 'shop.web': KINDS.map(({ bare }) => bare) };

/** Plans now. The function that it gives carries the plan out. */
async function planned(members: Members, options = {}) {
  const client = await clientFor(cluster.kubeconfig);
  const pass = await planWithMembers(client, { ...world.tree.options, ...options }, members);
  return { diff: reportPass(pass), apply: () => applyPass(client, pass) };
}

async function pass(members: Members, options = {}) {
  const { result, writes } = await cluster.audit(async () => (await planned(members, options)).apply());
  return { report: result, writes: writes.map(({ verb, resource, name }) => `${verb} ${resource} ${name}`) };
}

const stored = (name = 'web') => Promise.all(KINDS.map(({ collection }) => cluster.get(`${collection}/${name}`)));
const inventory = async () => (await cluster.get(INVENTORY)).data;

beforeAll(() => installFlinks(cluster));

beforeEach(async () => {
  for (const { collection } of KINDS)
    for (const name of ['web', 'copy']) await cluster.api('DELETE', `${collection}/${name}`).catch(ignoreNotFound);
  await world.ensureNamespace('paastasvc-shop');
  world.tree.service('shop', { web: {}, api: {} });
});

describe.each(KINDS)('a member of kind $kind', ({ kind, collection, path, bare, full, edit }) => {
  const theirs = { metadata: { annotations: { 'example.com/note': 'theirs' } } };

  it('is created, is then left alone, and loses a dropped field but not what others added', async () => {
    const { report } = await pass({ 'shop.web': [full] });
    expect(instanceIn(report, 'shop.web').writes).toContainEqual(expect.objectContaining({ verb: 'create', kind }));
    expect(await cluster.get(path)).toMatchObject(full);
    await cluster.api('PATCH', path, theirs);
    expect((await pass({ 'shop.web': [full] }, { repairDrift: true })).writes).toEqual([]);

    const dropped = await pass({ 'shop.web': [bare] });
    expect(instanceIn(dropped.report, 'shop.web')).toMatchObject({
      action: 'related',
      changes: [{ kind, before: 'extra', after: null }],
    });
    const after = await cluster.get(path);
    expect([after, after]).toMatchObject([bare, theirs]);
    expect(JSON.stringify(after)).not.toContain('extra');
    expect((await pass({ 'shop.web': [bare] })).writes).toEqual([]);
  });

  it('is not written over a stranger, even one that appears after the plan', async () => {
    const early = await planned({ 'shop.web': [bare] });
    const stranger = await cluster.api('POST', collection, full);

    const blocked = { action: 'blocked', reason: expect.stringMatching(`${kind} .*web exists and is not this`) };
    expect(instanceIn(await early.apply(), 'shop.web')).toMatchObject(blocked);
    const later = await pass({ 'shop.web': [bare] });
    expect([instanceIn(later.report, 'shop.web'), later.writes]).toMatchObject([blocked, []]);
    expect(await cluster.get(path)).toEqual(stranger);
  });

  it('is not written over a stranger that replaces it after the plan', async () => {
    await pass({ 'shop.web': [bare] });
    const early = await planned({ 'shop.web': [full] });
    await cluster.api('DELETE', path);
    const stranger = await cluster.api('POST', collection, bare);

    expect((await early.apply()).ok).toBe(false);
    expect(await cluster.get(path)).toEqual(stranger);
  });

  it('is made again if it is deleted after the plan', async () => {
    await pass({ 'shop.web': [bare] });
    const early = await planned({ 'shop.web': [full] });
    await cluster.api('DELETE', path);
    expect(instanceIn(await early.apply(), 'shop.web').action).toBe('related');
    expect(await cluster.get(path)).toMatchObject(full);
  });

  it('shows a hand edit in a dry run, and is put back only on request', async () => {
    const members = { 'shop.web': [full] };
    await pass(members);
    await cluster.api('PATCH', path, edit);
    expect((await pass(members)).writes).toEqual([]);
    expect(instanceIn((await planned(members, { serverDryRun: true })).diff, 'shop.web')).toMatchObject({
      action: 'drift',
      drift: [{ kind, before: 'by-hand', after: 'extra' }],
    });
    expect(await cluster.get(path)).toMatchObject(edit);

    expect((await pass(members, { repairDrift: true })).writes).toHaveLength(1);
    expect(await cluster.get(path)).toMatchObject(full);
    expect((await pass(members, { repairDrift: true })).writes).toEqual([]);
  });
});

it('kinds are recorded before the first write, and forgotten after the last delete', async () => {
  await pass({});
  expect(await cluster.get(INVENTORY)).toBeUndefined();
  const members = ['configmaps web', 'flinks web', 'priorityclasses web', 'ingresses web'];

  const added = (await pass(ALL)).writes.filter((write) => !write.includes('namespaces'));
  expect(added).toEqual(['create configmaps aldente-test.inventory', ...members.map((member) => `patch ${member}`)]);
  expect(await inventory()).toEqual({
    ConfigMap: 'v1',
    'Flink.yelp.com': 'yelp.com/v1alpha1',
    'Ingress.networking.k8s.io': 'networking.k8s.io/v1',
    'PriorityClass.scheduling.k8s.io': 'scheduling.k8s.io/v1',
  });

  const { writes } = await pass({});
  expect(writes.slice(0, -1).sort()).toEqual(members.map((member) => `delete ${member}`).sort());
  expect([writes.at(-1), await inventory()]).toEqual(['patch configmaps aldente-test.inventory', undefined]);
  const { requests } = await cluster.audit(() => world.reconcile());
  expect(requests.map(({ resource }) => resource)).not.toContain('ingresses');
});

it.each([
  ['with their workload', async () => {}],
  ['if the workload went first', () => cluster.api('DELETE', pathOf('deployments', 'shop.web'))],
])('an ordinary pass deletes the members of a removed instance %s, and keeps copies of them', async (_, meanwhile) => {
  await pass(ALL);
  for (const [index, { metadata }] of (await stored()).entries()) {
    const { collection, bare } = KINDS[index];
    const { labels, annotations } = metadata;
    await cluster.api('POST', collection, { ...bare, metadata: { name: 'copy', labels, annotations } });
  }
  const copies = await stored('copy');
  expect((await pass(ALL)).writes).toEqual([]);
  await meanwhile();
  world.tree.service('shop', { api: {} });

  expect(actions(await world.deploy())).toEqual({ 'shop.web': 'delete', 'shop.api': 'unchanged' });
  expect([await stored(), await inventory()]).toEqual([KINDS.map(() => undefined), undefined]);
  expect(await stored('copy')).toEqual(copies);
  await world.expectIdle();
});

it('a kind that is not served fails only its instance, and is not recorded', async () => {
  const monitor = { apiVersion: 'monitoring.example.com/v1', kind: 'Monitor', metadata: { name: 'api' } };
  const { report } = await pass({ 'shop.web': [configMap('web')], 'shop.api': [monitor] });
  expect(actions(report)).toEqual({ 'shop.web': 'create', 'shop.api': 'failed' });
  expect(instanceIn(report, 'shop.api').reason).toMatch(
    /no kind Monitor in monitoring.example.com\/v1.*Install its CRD/,
  );
  expect([await world.names('deployments'), await inventory()]).toEqual([['shop-web'], { ConfigMap: 'v1' }]);
});
