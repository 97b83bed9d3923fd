import { expect } from 'vitest';
import { setAvailable } from '../support/plan.js';
import {
  claim,
  conf,
  EXPOSED,
  HOSTED,
  MOUNTED,
  plainDeployment,
  plainService,
  service,
  settings,
  shop,
  version,
  web,
} from '../support/shop.js';
import { hold, type Story, stories } from '../support/stories.js';

const is = (verdict: string) => ({ 'shop.web': verdict });
const NIGHTLY = { schedule: '@daily' };
const newest = (live) => live.items.findLast(({ kind }) => kind === 'Deployment' || kind === 'StatefulSet');
const places = (live) =>
  live.items
    .filter(({ metadata }) => metadata.labels?.['aldente.dev/instance'])
    .map(({ kind, metadata }) => `${kind}/${metadata.namespace}/${metadata.name.replace(/-[0-9a-f]{10}$/, '-#')}`)
    .sort();

const FULL = { ...HOSTED, ...MOUNTED, max_instances: 3 };
const KINDS = ['HorizontalPodAutoscaler', 'Ingress', 'PodDisruptionBudget', 'Service'];
const fullIn = (kind: string, namespace: string, name: string) =>
  [`ConfigMap/${namespace}/${name}-#`, ...[kind, ...KINDS].map((each) => `${each}/${namespace}/${name}`)].sort();

/** The old workload and all that serves it stay until the new one is ready, and then nothing of them is left. */
const move = (keys: object, ends: string[]): Story => [
  { ...web(FULL), ...conf('a') },
  {
    files: web({ ...FULL, ...keys }),
    verdicts: is('create'),
    leaves: (live) => expect(places(live)).toEqual(expect.arrayContaining(fullIn('Deployment', 'shop', 'shop-web'))),
  },
  { live: (live) => setAvailable(newest(live), 0), verdicts: is('successor') },
  {
    live: (live) => setAvailable(newest(live), 1),
    verdicts: is('delete'),
    leaves: (live) => expect(places(live)).toEqual(ends),
  },
];
const stopFirst = (keys: object, ends: string[]): Story => [
  { ...web(FULL), ...conf('a') },
  {
    files: web({ ...FULL, ...keys, bounce_method: 'downthenup' }),
    verdicts: is('create'),
    leaves: (live) => expect(places(live)).toEqual(ends),
  },
];

stories('a move', {
  'to another namespace': move({ namespace: 'new' }, fullIn('Deployment', 'new', 'shop-web')),
  'to another name': move({ name: 'store' }, fullIn('Deployment', 'shop', 'store')),
  'to a StatefulSet': move({ kind: 'StatefulSet' }, fullIn('StatefulSet', 'shop', 'shop-web')),
  'to another namespace, with downthenup': stopFirst({ namespace: 'new' }, fullIn('Deployment', 'new', 'shop-web')),
  'to another name, with downthenup': stopFirst({ name: 'store' }, fullIn('Deployment', 'shop', 'store')),
  'to a StatefulSet, with downthenup': stopFirst({ kind: 'StatefulSet' }, fullIn('StatefulSet', 'shop', 'shop-web')),
  'leaves no config file behind that has changed meanwhile': [
    { ...web(MOUNTED), ...conf('a') },
    { files: web({ ...MOUNTED, namespace: 'new' }), verdicts: is('create') },
    { files: conf('b'), verdicts: is('config-bounce') },
    { verdicts: is('delete') },
    { leaves: (live) => expect(places(live).filter((place) => place.includes('/shop/'))).toEqual([]) },
  ],
  'that turns into a rename keeps both workloads for the successor of either': [
    { ...web({ image: 'registry.example.com/old:1' }), ...service('mall', { a: {}, b: {} }) },
    { files: web({ namespace: 'new' }), verdicts: is('create') },
    {
      files: { shop: null, ...service('store', { web: { env: { PW: 'SECRET(pw)' } } }) },
      verdicts: { 'secret store.pw@store': 'invalid', 'store.web': 'dependency', 'shop.web': 'successor' },
    },
  ],
  'to a CronJob': [
    web(HOSTED),
    { files: web(NIGHTLY), writes: ['create CronJob/shop-web'] },
    { leaves: (live) => expect(places(live)).toEqual(['CronJob/shop/shop-web']) },
  ],
  'from a CronJob': [
    web(NIGHTLY),
    { files: web(), verdicts: is('create') },
    {
      leaves: (live) => expect(places(live)).toEqual(['Deployment/shop/shop-web', 'PodDisruptionBudget/shop/shop-web']),
    },
  ],
  'of a CronJob never leaves two that are due': [
    web(NIGHTLY),
    {
      files: web({ ...NIGHTLY, namespace: 'new' }),
      leaves: (live) => expect(places(live)).toEqual(['CronJob/new/shop-web']),
    },
  ],
  'of a CronJob waits for the run in progress': [
    web(NIGHTLY),
    {
      files: web({ ...NIGHTLY, name: 'report' }),
      live: (live) => Object.assign(live.find('CronJob', 'shop-web'), { status: { active: [{ name: 'run' }] } }),
      verdicts: is('terminating'),
    },
  ],
  'that is taken back': [
    web(HOSTED),
    { files: web({ ...HOSTED, name: 'store' }) },
    {
      files: web(HOSTED),
      live: (live) => setAvailable(newest(live), 0),
      leaves: (live) => expect(live.named('store')).toEqual([]),
    },
  ],
  'keeps a Service with a name of its own': [
    web({ ...EXPOSED, expose: { name: 'front', port: 80 } }),
    { files: web({ ...EXPOSED, expose: { name: 'front', port: 80 }, name: 'store' }) },
    {
      writes: ['delete Deployment/shop-web', 'create PodDisruptionBudget/store', 'delete PodDisruptionBudget/shop-web'],
    },
  ],
  'never has two PDBs for the same pods': [
    web(),
    {
      files: web({ name: 'store' }),
      leaves: (live) => expect(live.names('PodDisruptionBudget')).toEqual(['shop-web']),
    },
    { leaves: (live) => expect(live.names('PodDisruptionBudget')).toEqual(['store']) },
  ],
  'does not strand claims': [
    web({ persistent_volumes: [{ container_path: '/data', size: 1, mode: 'RW' }] }),
    {
      files: web({ persistent_volumes: [{ container_path: '/data', size: 1, mode: 'RW' }], name: 'store' }),
      verdicts: is('strands-data'),
    },
  ],
  'does not strand a claim that it mounts': [
    { ...web({ mounts: { '/data': { claim: 'data' } } }), 'shop/manifests/a.yaml': claim('data') },
    {
      files: { 'shop/service.yaml': { namespace: 'new' } },
      leaves: (live) => expect(live.names('Deployment')).toEqual(['shop-web']),
    },
  ],
  'leaves the old pods their manifests': [
    { ...web(), 'shop/manifests/a.yaml': plainService('front') },
    {
      files: { 'shop/service.yaml': { namespace: 'new' } },
      leaves: (live) => expect(live.names('Service')).toEqual(['front', 'front']),
    },
    { live: (live) => setAvailable(newest(live), 0), writes: [] },
    { live: (live) => setAvailable(newest(live), 1) },
    { leaves: (live) => expect(live.named('front').map(({ metadata }) => metadata.namespace)).toEqual(['new']) },
  ],
  'takes a workload in manifests along': [
    { ...web(), 'shop/manifests/a.yaml': plainDeployment('legacy') },
    { files: { 'shop/service.yaml': { namespace: 'new' } } },
    {},
    { leaves: (live) => expect(live.named('legacy').map(({ metadata }) => metadata.namespace)).toEqual(['new']) },
  ],
  'needs a slot of the budget': [
    web(),
    { files: web({ name: 'store' }), options: { maxBouncing: 0 }, verdicts: is('budget') },
  ],
  'is not what a restored copy is': [
    web(HOSTED),
    {
      live: (live) => {
        for (const { metadata, ...rest } of live.named('shop-web'))
          live.add({ ...rest, metadata: { ...metadata, namespace: 'restored' } });
      },
      verdicts: {},
    },
    {
      files: shop({}),
      options: { force: true },
      leaves: (live) =>
        expect(live.named('shop-web').map(({ metadata }) => metadata.namespace)).toEqual(Array(4).fill('restored')),
    },
  ],
  'is not what a new selector is': [
    web(),
    { files: web({ selector: { app: 'web' } }), verdicts: is('immutable'), writes: [] },
  ],
});

const FIRST_EDITION = {
  'aldente.yaml': { cluster: 'test', tree: 'acme' },
  'shop/kubernetes-test.yaml': { web: { ...version(1), expose: { port: 80 } } },
};
const SECOND_EDITION = { ...settings(), 'shop/kubernetes-test.yaml': { web: { ...version(1), ...EXPOSED } } };

stories('editions', {
  'a tree moves from 1 to 2, into the new default namespace': [
    FIRST_EDITION,
    { files: SECOND_EDITION, verdicts: is('create') },
    {
      verdicts: is('delete'),
      leaves: (live) =>
        expect(live.named('shop-web').map(({ metadata }) => metadata.namespace)).toEqual(['shop', 'shop', 'shop']),
    },
  ],
  'in the same namespace it is told which selector to keep': [
    FIRST_EDITION,
    {
      files: { ...SECOND_EDITION, ...settings({ namespace: 'paastasvc-{service}' }) },
      verdicts: is('immutable'),
      reasons: { 'shop.web': /selector: \{paasta/ },
      writes: [],
    },
    {
      files: {
        'shop/service.yaml': { selector: { 'paasta.yelp.com/service': 'shop', 'paasta.yelp.com/instance': 'web' } },
      },
      writes: ['patch Deployment/shop-web', 'patch PodDisruptionBudget/shop-web'],
    },
    { writes: ['patch Deployment/shop-web', 'patch Service/shop-web'] },
  ],
  'an instance that leaves with the move is deleted': [
    { ...FIRST_EDITION, 'shop/kubernetes-test.yaml': { web: version(1), a: version(1) } },
    { files: SECOND_EDITION },
    {},
    { leaves: (live) => expect(live.names('Deployment')).toEqual(['shop-web']) },
  ],
  'a hold lasts through the move': [
    FIRST_EDITION,
    { files: SECOND_EDITION, live: hold('shop.web', 'paasta'), writes: [] },
  ],
  'a tree that loses its settings is blocked': [
    SECOND_EDITION,
    {
      files: { 'aldente.yaml': null, 'shop/kubernetes-test.yaml': { web: version(1) } },
      verdicts: is('lost-settings'),
      writes: [],
    },
  ],
  'a tree that loses its edition is blocked': [
    SECOND_EDITION,
    { files: FIRST_EDITION, verdicts: is('other-profile'), writes: [] },
  ],
});
