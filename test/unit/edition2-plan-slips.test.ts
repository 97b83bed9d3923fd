// Valid trees that would lose traffic, data or state.

import { describe, expect, it } from 'vitest';
import { LiveObjects, passFor, verdicts } from '../support/plan.js';
import { configMap, EXPOSED, HOSTED, service, settings, shop, signed, web, writeFiles } from '../support/shop.js';
import { hold, setState, stories } from '../support/stories.js';
import { TestTree } from '../support/tree.js';

const fleet = (names: string, keys: object = {}) => Object.fromEntries([...names].map((name) => [name, keys]));
const hosted = (names: string) =>
  Object.fromEntries(
    [...names].map((name) => [name, { ...EXPOSED, expose: { ...HOSTED.expose, host: `${name}.example.com` } }]),
  );
const blocked = (names: string) =>
  Object.fromEntries(
    [...names].flatMap((name) => [
      [`shop.${name}`, 'kill-threshold'],
      [`mark shop.${name}`, 'related'],
    ]),
  );
const FORCE = { force: true };

stories('the kill threshold', {
  'keeps most Services, also once the edit is partly undone, until --force': [
    shop(fleet('abcd', EXPOSED)),
    {
      files: shop({ ...fleet('abc'), d: EXPOSED }),
      verdicts: blocked('abc'),
      reasons: { 'shop.a': /3 of 4 Services/ },
    },
    { files: shop({ a: {}, ...fleet('bcd', EXPOSED) }), reasons: { 'shop.a': /An earlier pass/ } },
    { options: FORCE },
    { options: FORCE, leaves: (live) => expect(live.names('Service')).toEqual(['shop-b', 'shop-c', 'shop-d']) },
  ],
  'keeps the replicas that the same edit took': [
    shop(fleet('abc', { ...EXPOSED, instances: 5 })),
    { files: shop(fleet('abc')), verdicts: blocked('abc') },
  ],
  'judges routes apart from Services': [
    shop(hosted('abc')),
    { files: shop(fleet('abc', EXPOSED)), verdicts: blocked('abc'), reasons: { 'shop.a': /^3 of 3 routes/ } },
  ],
  'lets two go': [
    shop(fleet('ab', EXPOSED)),
    { files: shop(fleet('ab')) },
    { leaves: (live) => expect(live.names('Service')).toEqual([]) },
  ],
  'lets half go': [
    shop(fleet('abcdef', EXPOSED)),
    { files: shop({ ...fleet('abc'), ...fleet('def', EXPOSED) }) },
    {
      leaves: (live) => expect(live.names('Service')).toHaveLength(3),
    },
  ],
  'counts the Services of instances that a run does not name': [
    shop(fleet('abc', EXPOSED)),
    { files: shop(fleet('abc')), options: { selectors: ['shop.a'] }, verdicts: blocked('a') },
  ],
});

const DISK = { ...EXPOSED, image: 'postgres:17', persistent_volumes: [{ container_path: '/data', size: 1 }] };
const OTHERS = service('other', fleet('abc'));
const OLD_WORKLOAD = {
  name: 'db-main',
  namespace: 'db',
  selector: { 'app.kubernetes.io/name': 'db', 'app.kubernetes.io/instance': 'db-main' },
};
const retention = (policy: object) => ({
  ...DISK,
  workload: { spec: { persistentVolumeClaimRetentionPolicy: policy } },
});
const widget = { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'db' } };

const UPLOADS = { mounts: { '/up': { claim: 'uploads' } } };
const volume = (name: string) => ({ persistent_volumes: [{ name, container_path: '/data', size: '1Gi' }] });

stories('volume claims', {
  'that are mounted by name keep a renamed folder in their namespace': [
    { ...OTHERS, ...web(UPLOADS) },
    {
      files: { shop: null, ...service('store', { web: UPLOADS }) },
      verdicts: { 'shop.web': 'strands-data', 'store.web': 'strands-data' },
      reasons: { 'store.web': /"namespace: shop"/ },
    },
    {
      files: { 'store/service.yaml': { namespace: 'shop' } },
      writes: ['create Deployment/store-web', 'create PodDisruptionBudget/store-web'],
    },
    { options: FORCE },
  ],
  'are not renamed by making the StatefulSet again': [
    web(volume('data')),
    {
      files: web(volume('pgdata')),
      options: { recreateStatefulSets: true },
      verdicts: { 'shop.web': 'strands-data' },
      writes: [],
    },
  ],
  'block the rename of a key, even with --force, until it keeps the workload': [
    { ...OTHERS, ...service('db', { main: DISK }) },
    {
      files: service('db', { primary: DISK }),
      options: FORCE,
      verdicts: { 'db.main': 'strands-data', 'db.primary': 'strands-data' },
      reasons: { 'db.primary': /\n {2}name: db-main\n {2}namespace: db\n {2}selector: \{/ },
    },
    {
      files: service('db', { primary: { ...DISK, ...OLD_WORKLOAD } }),
      leaves: (live) => expect(live.names('StatefulSet')).toEqual(['db-main']),
    },
  ],
  'block the rename of a folder': [
    { ...OTHERS, ...service('db', { main: DISK }) },
    {
      files: { db: null, ...service('pg', { main: DISK }) },
      verdicts: { 'db.main': 'strands-data', 'pg.main': 'strands-data' },
    },
    { options: { prune: false }, verdicts: { 'pg.main': 'strands-data' } },
  ],
  'block a rename that also drops the volumes': [
    { ...OTHERS, ...service('db', { main: DISK }) },
    {
      files: service('db', { primary: { image: 'postgres:18' } }),
      verdicts: { 'db.main': 'strands-data', 'db.primary': 'strands-data' },
    },
  ],
  'block the removal of persistent_volumes': [
    service('db', { main: DISK }),
    {
      files: service('db', { main: { ...DISK, persistent_volumes: undefined } }),
      verdicts: { 'db.main': 'strands-data' },
    },
  ],
  'let an unrelated instance start': [
    { ...OTHERS, ...service('db', { main: DISK }) },
    { files: service('db', { exporter: {} }), verdicts: { 'db.exporter': 'create', 'db.main': 'successor' } },
    { verdicts: { 'db.main': 'delete' } },
  ],
  'that go with their StatefulSet need --force': [
    { ...OTHERS, ...service('db', { main: retention({ whenDeleted: 'Delete' }) }) },
    { files: { db: null }, verdicts: { 'db.main': 'destroys-data' } },
    { options: FORCE, verdicts: { 'db.main': 'delete' } },
  ],
  'that go with their pods block a stop': [
    service('db', { main: retention({ whenScaled: 'Delete' }) }),
    {
      files: service('db', { main: { ...retention({ whenScaled: 'Delete' }), desired_state: 'stop' } }),
      verdicts: { 'db.main': 'destroys-data' },
    },
  ],
  'that a custom resource owns need --force': [
    OTHERS,
    {
      files: { 'db/manifests/db.yaml': [widget, configMap('stays')] },
      live: (live) => live.add({ ...widget, metadata: { name: 'stranger' } }),
    },
    {
      files: { 'db/manifests/db.yaml': configMap('stays') },
      claims: ['db-1'],
      verdicts: { 'db.manifests': 'destroys-data' },
      reasons: { 'db.manifests': /db-1/ },
    },
    { claims: [], writes: ['delete Widget/db'] },
  ],
});

const marked = (metadata: object) => ({ 'shop/manifests/a.yaml': configMap('a', { metadata }) });
const annotate = (kind: string, name: string, value: string | undefined) => (live: LiveObjects) => {
  const { annotations } = live.find(kind, name).metadata;
  if (value === undefined) delete annotations['aldente.dev/keep'];
  else annotations['aldente.dev/keep'] = value;
};

stories('a mark against pruning', {
  ...Object.fromEntries(
    [
      { annotations: { 'aldente.dev/keep': 'true' } },
      { annotations: { 'helm.sh/resource-policy': 'keep' } },
      { annotations: { 'argocd.argoproj.io/sync-options': 'Validate=false, Prune=false' } },
      { annotations: { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' } },
      { labels: { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' } },
    ].map((metadata) => [
      `keeps a manifest with ${JSON.stringify(metadata)}`,
      [
        { ...shop(fleet('abc')), ...marked(metadata) },
        {
          files: { 'shop/manifests': null },
          options: FORCE,
          verdicts: { 'shop.manifests': 'kept' },
          reasons: { 'shop.manifests': /ConfigMap shop\/a/ },
        },
      ],
    ]),
  ),
  'means nothing if it allows pruning': [
    { ...shop(fleet('abc')), ...marked({ annotations: { 'argocd.argoproj.io/sync-options': 'PruneLast=false' } }) },
    { files: { 'shop/manifests': null }, writes: ['delete ConfigMap/a'] },
  ],
  'keeps an instance, with its members and manifests': [
    { ...OTHERS, ...web({ ...EXPOSED, annotations: { 'aldente.dev/keep': 'true' } }), ...marked({}) },
    { files: { shop: null }, verdicts: { 'shop.web': 'kept', 'shop.manifests': 'dependency' } },
  ],
  'keeps an instance that was marked by hand, until the mark goes': [
    shop(fleet('abc')),
    { files: shop(fleet('ab')), live: annotate('Deployment', 'shop-c', 'true'), verdicts: { 'shop.c': 'kept' } },
    { live: annotate('Deployment', 'shop-c', undefined), verdicts: { 'shop.c': 'delete' } },
  ],
  'keeps a Service whose instance goes': [
    shop({ ...fleet('ab'), c: EXPOSED }),
    {
      files: shop(fleet('ab')),
      live: annotate('Service', 'shop-c', 'true'),
      leaves: (live) => expect(live.named('shop-c').map(({ kind }) => kind)).toEqual(['Service']),
    },
    { verdicts: { 'shop.c': 'kept' } },
  ],
  'blocks a move': [
    web(),
    {
      files: web({ name: 'front' }),
      live: annotate('Deployment', 'shop-web', 'true'),
      verdicts: { 'shop.web': 'must-stay' },
    },
  ],
});

const limited = (namespace: string, ...namespaces: string[]) =>
  settings({ namespace, clusters: { test: { namespaces } } });
const NEWER = web({ env: { A: 'b' } });

stories('a change of the settings', {
  'that drops a namespace in use creates nothing, until the move is over': [
    { ...limited('old', 'ops', 'old'), ...web() },
    {
      files: limited('new', 'ops', 'new'),
      verdicts: { 'shop.web': 'outside-namespaces' },
      reasons: { 'shop.web': /namespace old,/ },
    },
    { files: limited('new', 'ops', 'old', 'new'), verdicts: { 'shop.web': 'create' } },
    { verdicts: { 'shop.web': 'delete' } },
    {},
    {
      files: { ...limited('new', 'ops', 'new'), ...shop({ web: {}, worker: {} }) },
      verdicts: { 'shop.worker': 'create' },
    },
  ],
  'that replaces every namespace creates nothing without --force': [
    { ...limited('old', 'old'), ...web() },
    {
      files: limited('new', 'new'),
      live: (live) => live.items.splice(0),
      elsewhere: ['old'],
      verdicts: { 'shop.web': 'outside-namespaces' },
    },
    { elsewhere: ['old'], options: FORCE, verdicts: { 'shop.web': 'create' } },
  ],
  'that gives it namespaces changes nothing while its state is outside them': [
    web(),
    {
      files: { ...settings({ clusters: { test: { namespaces: ['shop'] } } }), ...NEWER },
      stateElsewhere: 'aldente',
      verdicts: { 'shop.web': 'lost-settings' },
      writes: [],
    },
  ],
  'that leaves a hold behind changes nothing, until the hold has moved': [
    web(),
    {
      files: { ...settings({ state_namespace: 'ops' }), ...NEWER },
      live: hold('shop.web'),
      verdicts: { 'shop.web': 'lost-settings' },
      reasons: { 'shop.web': /state_namespace: aldente/ },
    },
    { live: hold('shop.web', 'ops'), verdicts: { 'shop.web': 'hold' } },
  ],
  'that leaves only an expired hold behind goes ahead': [
    web(),
    {
      files: { ...settings({ state_namespace: 'ops' }), ...NEWER },
      live: setState('', 'hold.shop.web', { by: 'tester', reason: 'over', until: '2020-01-01T00:00:00Z' }),
      verdicts: { 'shop.web': 'config-bounce' },
    },
  ],
});

describe('a run for prod in the cluster that the tree calls staging', () => {
  const files = {
    ...web({ env: { A: 'SECRET(a)' } }),
    'shop/secrets/a.json': {
      environments: {
        staging: signed('a', '1')['shop/secrets/a.json'].environments.test,
        prod: signed('a', '2')['shop/secrets/a.json'].environments.test,
      },
    },
  };
  async function staging() {
    const tree = writeFiles(new TestTree(), { ...settings({ clusters: { staging: {}, prod: {} } }), ...files });
    const live = await LiveObjects.after(tree, { cluster: 'staging' });
    const other = writeFiles(new TestTree(), {
      ...settings({ tree: 'other', clusters: { prod: {} } }),
      ...service('mail', { send: {} }),
    });
    live.items.unshift(...(await LiveObjects.after(other, { cluster: 'prod' })).items);
    return { tree, live };
  }

  it('is refused, whatever another tree calls it', async () => {
    const { tree, live } = await staging();
    await expect(passFor(tree, live, { cluster: 'prod' })).rejects.toThrow(/tree acme here are labelled for staging/);
  });

  it('leaves the Secret alone with --shared-cluster too', async () => {
    const { tree, live } = await staging();
    const { admission } = await passFor(tree, live, { cluster: 'prod', sharedCluster: true });
    expect(verdicts(admission.steps)).toEqual({ 'secret shop.a@shop': 'stranger', 'shop.web': 'stranger' });
  });
});

const inGroup = (group?: string) => settings({ clusters: { test: { group }, us: { group: 'prod' } } });
const GROUPED = {
  ...inGroup('prod'),
  ...shop(fleet('abc')),
  'shop/kubernetes-prod.yaml': { audit: { image: 'audit:1' } },
  'flags/manifests/prod/flags.yaml': configMap('flags'),
};
const KEPT = { 'shop.audit': 'likely-mistake', 'flags.manifests': 'likely-mistake' };

stories('a cluster that has left its group', {
  "keeps the group's instances and manifests until the delete is confirmed": [
    GROUPED,
    { files: inGroup(), verdicts: KEPT, reasons: { 'shop.audit': /kubernetes-prod.yaml, but this cluster is not in/ } },
    { files: { 'shop/kubernetes-test.yaml': { audit: null } }, verdicts: { ...KEPT, 'shop.audit': 'delete' } },
    { options: FORCE, verdicts: { 'flags.manifests': 'delete' } },
  ],
  'keeps them under a name that is like no other': [GROUPED, { files: inGroup('live'), verdicts: KEPT }],
});
