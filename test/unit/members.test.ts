// Members that are written by server-side apply, and the inventory of their kinds.
import { describe, expect, it } from 'vitest';
import { type Pass, passFrom } from '../../src/reconcile/pass.js';
import { isChange } from '../../src/reconcile/plan/step.js';
import { admitAfter } from '../support/admit.js';
import type { Json } from '../support/api.js';
import { configMap, flink, ingress, type Members, priorityClass, withMembers } from '../support/members.js';
import { LiveObjects, passFor, typeOf } from '../support/plan.js';
import { TestTree } from '../support/tree.js';

const ALL = [ingress('web'), configMap('web'), flink('web'), priorityClass('web')];
const INGRESS = { 'shop.web': [ingress('web')] };
const INVENTORY = 'ConfigMap paasta/aldente-test.inventory';
const RECORD = 'cluster inventory';
const FORGET = 'cluster inventory/forget';

/** `shop.web` and `shop.api` are deployed with these members. `listings` says how the lists of some kinds go. */
async function deployed(members: Members) {
  const tree = new TestTree().service('shop', { web: {}, api: {} });
  const live = new LiveObjects();
  const plan = async (wanted: Members, options = {}, listings: Json = {}) => {
    const { sources, input } = await passFor(tree, live, options);
    for (const member of ALL) {
      const type = { ...typeOf(member), clusterScoped: member.kind === 'PriorityClass' };
      input.snapshot.setListing(type, member.kind in listings ? listings[member.kind] : { type });
    }
    return passFrom(sources, withMembers(input, wanted));
  };
  live.carryOut((await plan(members)).admission.steps);
  return { tree, live, plan, inventory: () => live.find('ConfigMap', 'aldente-test.inventory').data };
}

function writesOf({ admission }: Pass): string[] {
  return admission.steps
    .filter(isChange)
    .flatMap(({ writes }) => writes)
    .map(({ verb, ref }) => `${verb} ${ref.type.kind} ${[ref.namespace, ref.name].filter(Boolean).join('/')}`);
}

describe('a member', () => {
  it("is applied in its instance's namespace, unless it names another or its kind has none", async () => {
    const { plan } = await deployed({});
    const elsewhere = { ...configMap('web'), metadata: { name: 'web', namespace: 'dashboards' } };
    expect(writesOf(await plan({ 'shop.web': [...ALL, elsewhere] }))).toEqual([
      `create ${INVENTORY}`,
      'apply ConfigMap paastasvc-shop/web',
      'apply ConfigMap dashboards/web',
      'apply Flink paastasvc-shop/web',
      'apply PriorityClass web',
      'apply Ingress paastasvc-shop/web',
    ]);
  });

  it('is written again only when its config changes, and restarts nothing', async () => {
    const { plan, live } = await deployed({ 'shop.web': ALL });
    live.find('Ingress', 'web').spec.ingressClassName = 'defaulted';
    expect(writesOf(await plan({ 'shop.web': ALL }))).toEqual([]);

    const { admission } = await plan({ 'shop.web': ALL.with(1, configMap('web', { level: 'debug' })) });
    expect(admission.steps.filter(isChange)).toMatchObject([
      { action: 'related', restarts: 0, writes: [{ verb: 'apply', uid: live.find('ConfigMap', 'web').metadata.uid }] },
    ]);
  });

  it('is deleted when it is renamed, after the new one is applied', async () => {
    const { plan } = await deployed(INGRESS);
    expect(writesOf(await plan({ 'shop.web': [ingress('front')] }))).toEqual([
      'apply Ingress paastasvc-shop/front',
      'delete Ingress paastasvc-shop/web',
    ]);
  });

  it('goes with its instance, before the workload', async () => {
    const { plan, tree } = await deployed(INGRESS);
    tree.service('shop', { api: {} });
    expect(writesOf(await plan({}))).toEqual([
      'confirm Deployment paastasvc-shop/shop-web',
      'delete Ingress paastasvc-shop/web',
      'pause Ingress paastasvc-shop/web',
      'delete PodDisruptionBudget paastasvc-shop/shop-web',
      'delete Deployment paastasvc-shop/shop-web',
      `patch ${INVENTORY}`,
    ]);
  });

  it('is deleted without counting for the kill threshold if the workload went first', async () => {
    const { plan, tree, live } = await deployed(INGRESS);
    tree.service('shop', { api: {} });
    live.remove('Deployment', 'shop-web');
    expect(writesOf(await plan({}))).toContain('delete Ingress paastasvc-shop/web');
    expect(admitAfter(await plan({}, { killThreshold: 0.4 })).verdicts).toEqual({
      'shop.web': 'delete',
      [FORGET]: 'related',
    });
  });

  it('stays if it is a Namespace', async () => {
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'scratch' } };
    const { plan, live } = await deployed({ 'shop.web': [namespace] });
    expect(live.find('Namespace', 'scratch').metadata.labels).toMatchObject({ 'aldente.dev/instance': 'web' });
    expect(writesOf(await plan({}))).toEqual([`patch ${INVENTORY}`]);
  });
});

describe.each<[string, (metadata: Json) => unknown]>([
  ['has no labels', (metadata) => Object.assign(metadata, { labels: {} })],
  ['does not name itself', (metadata) => Object.assign(metadata, { annotations: {} })],
  ['has an owner', (metadata) => Object.assign(metadata, { ownerReferences: [{ kind: 'Operator', name: 'o' }] })],
  ["is another cluster's", ({ labels }) => Object.assign(labels, { 'aldente.dev/cluster': 'other' })],
  ["is another tree's", ({ labels }) => Object.assign(labels, { 'aldente.dev/tree': 'other' })],
])('an object that %s', (_, change) => {
  it('blocks the instance that wants its name, and is never deleted', async () => {
    const { plan, live, tree } = await deployed(INGRESS);
    change(live.find('Ingress', 'web').metadata);
    tree.service('shop', { web: {}, api: {} }, '2');
    const { verdicts, reasons } = admitAfter(await plan(INGRESS));
    expect(verdicts).toEqual({ 'shop.web': 'stranger', 'shop.api': 'new-code' });
    expect(reasons['shop.web']).toContain('Ingress paastasvc-shop/web exists');

    for (const instances of [{ web: {}, api: {} }, { api: {} }]) {
      tree.service('shop', instances);
      expect(writesOf(await plan({})).join()).not.toContain('Ingress');
    }
  });
});

it("an instance is blocked by another's member", async () => {
  const { plan } = await deployed(INGRESS);
  expect(admitAfter(await plan({ ...INGRESS, 'shop.api': [ingress('web')] })).verdicts).toEqual({
    'shop.api': 'stranger',
  });
});

describe('a kind', () => {
  it.each([
    ['is not served', { error: 'no such kind', isUnserved: true }, { 'shop.web': 'invalid' }],
    ['is still being listed', undefined, { 'shop.web': 'not-listed' }],
    ['may not be listed', { error: 'forbidden', isUnserved: false }, { 'shop.web': 'invalid' }],
  ])('that %s stops only the instance that has one', async (_, listing, expected) => {
    const { plan, tree } = await deployed(INGRESS);
    tree.service('shop', { web: {}, api: {} }, '2');
    expect(admitAfter(await plan(INGRESS, {}, { Ingress: listing })).verdicts).toEqual({
      ...expected,
      'shop.api': 'new-code',
    });
  });

  it('is recorded before its first member is written, and other instances do not wait for that', async () => {
    const { plan, tree } = await deployed({});
    tree.service('shop', { web: {}, api: {} }, '2');
    const pass = await plan(INGRESS);
    expect(admitAfter(pass).startable).toEqual([RECORD, 'shop.api']);
    expect(admitAfter(pass, { [RECORD]: 'applied' }).startable).toEqual(['shop.api', 'shop.web']);
    expect(admitAfter(pass, { [RECORD]: 'refused' }).verdicts).toMatchObject({
      'shop.web': 'dependency',
      'shop.api': 'new-code',
    });
  });

  it('is forgotten once its last member has been deleted, and other kinds stay', async () => {
    const kept = { 'shop.api': [configMap('api')] };
    const { plan, live, inventory } = await deployed({ ...INGRESS, ...kept });
    expect(inventory()).toEqual({ ConfigMap: 'v1', 'Ingress.networking.k8s.io': 'networking.k8s.io/v1' });

    const pass = await plan(kept);
    expect(admitAfter(pass).startable).toEqual(['shop.web']);
    expect(admitAfter(pass, { 'shop.web': 'failed' }).verdicts[FORGET]).toBe('dependency');
    expect(admitAfter(pass, { 'shop.web': 'applied' }).startable).toEqual([FORGET]);
    live.carryOut(pass.admission.steps);
    expect(inventory()).toEqual({ ConfigMap: 'v1' });
  });

  it.each<[string, Json]>([
    ['another instance has one', { members: { 'shop.api': [ingress('api')] } }],
    ['the instance is held', { given: ({ live }) => live.hold('shop.web') }],
    ['a file is broken', { given: ({ tree }) => tree.write('blog/kubernetes-test.yaml', '[') }],
    ['the run has a selector', { options: { selectors: ['shop.api'] } }],
    ['the run deletes nothing', { options: { prune: false } }],
    ['its list failed', { listings: { Ingress: { error: 'forbidden', isUnserved: false } } }],
    ["the member is another shard's", { options: { shard: { index: 0, count: 2 } } }],
  ])('is not forgotten if %s', async (_, { given, members = {}, options, listings }) => {
    const scene = await deployed(INGRESS);
    given?.(scene);
    scene.live.carryOut((await scene.plan(members, options, listings)).admission.steps);
    expect(Object.keys(scene.inventory())).toEqual(['Ingress.networking.k8s.io']);
  });

  it('is forgotten once it is no longer served', async () => {
    const { plan, live } = await deployed(INGRESS);
    live.remove('Ingress', 'web');
    const pass = await plan({}, {}, { Ingress: { error: 'no such kind', isUnserved: true } });
    expect(admitAfter(pass).verdicts).toEqual({ [FORGET]: 'related' });
  });
});
