import { expect } from 'vitest';
import { setAvailable } from '../support/plan.js';
import { conf, EXPOSED, HOSTED, MOUNTED, settings, shop, version, web } from '../support/shop.js';
import { type Story, stories } from '../support/stories.js';

const BOUNCE = 'patch Deployment/shop-web';
const GATEWAY = settings({ ingress: { gateway: { name: 'edge' } } });
const exposing = (expose) => web({ ...EXPOSED, expose });
const hosting = (keys) => exposing({ ...HOSTED.expose, ...keys });

/** Each pair is an instance's keys and the writes that lead to them. */
const through = (first: object, ...changes: [object, string[]][]): Story => [
  web(first),
  ...changes.map(([keys, writes]) => ({ files: web(keys), writes })),
];
const NOT_EXPOSED = { ports: EXPOSED.ports };

stories('a member is added, changed and removed', {
  Service: through(
    NOT_EXPOSED,
    [EXPOSED, ['create Service/shop-web']],
    [{ ...EXPOSED, expose: { port: 81, type: 'NodePort' } }, ['patch Service/shop-web']],
    [
      { ...EXPOSED, expose: { port: 81, headless: true } },
      ['dry-run-create', 'delete', 'await-gone', 'create'].map((verb) => `${verb} Service/shop-web`),
    ],
    [{ ...EXPOSED, expose: { port: 81, name: 'front' } }, ['create Service/front', 'delete Service/shop-web']],
    [NOT_EXPOSED, ['delete Service/front']],
  ),
  'one Service of a list': [
    exposing([{ name: 'a', port: 80 }]),
    {
      files: exposing([
        { name: 'b', port: 80 },
        { name: 'a', port: 80 },
      ]),
      writes: ['create Service/b'],
    },
    {
      files: exposing([
        { name: 'a', port: 80 },
        { name: 'b', port: 80 },
      ]),
      writes: [],
    },
    {
      files: exposing([
        { name: 'a', port: 80 },
        { name: 'b', port: 81 },
      ]),
      writes: ['patch Service/b'],
    },
    { files: exposing({ name: 'b', port: 81 }), writes: ['delete Service/a'] },
  ],
  Ingress: [
    web(EXPOSED),
    { files: hosting({}), writes: ['apply Ingress/shop-web'] },
    { files: hosting({ path: '/shop', tls: true }), writes: ['apply Ingress/shop-web'] },
    { files: settings({ ingress: { class: 'nginx' } }), writes: ['apply Ingress/shop-web'] },
    { files: web(EXPOSED), writes: ['delete Ingress/shop-web'] },
  ],
  HTTPRoute: [
    web(HOSTED),
    { files: GATEWAY, writes: ['apply HTTPRoute/shop-web', 'delete Ingress/shop-web'] },
    { files: hosting({ path: '/shop' }), writes: ['apply HTTPRoute/shop-web'] },
    { files: web(EXPOSED), writes: ['delete HTTPRoute/shop-web'] },
  ],
  HPA: through(
    { instances: 2 },
    [{ min_instances: 2, max_instances: 4 }, ['create HorizontalPodAutoscaler/shop-web']],
    [{ min_instances: 2, max_instances: 6 }, ['patch HorizontalPodAutoscaler/shop-web']],
    [{ instances: 2 }, ['delete HorizontalPodAutoscaler/shop-web']],
  ),
  PDB: through(
    { disruption_budget: null },
    [{ disruption_budget: { max_unavailable: 2 } }, ['create PodDisruptionBudget/shop-web']],
    [{ disruption_budget: { min_available: 1 } }, ['patch PodDisruptionBudget/shop-web']],
    [{ disruption_budget: null }, ['delete PodDisruptionBudget/shop-web']],
  ),
  'ServiceAccount, which stays': through(
    {},
    [{ service_account: 'robot' }, ['create ServiceAccount/robot', BOUNCE]],
    [{ service_account: { name: 'robot', annotations: { role: 'a' } } }, ['patch ServiceAccount/robot']],
    [{ service_account: 'robot' }, ['patch ServiceAccount/robot']],
    [{}, [BOUNCE]],
  ),
});

const ROBOT = { service_account: { name: 'robot', annotations: { role: 'a' } } };

stories('members', {
  'go with their instance, and the workload goes last': [
    { ...shop({ a: {}, web: { ...HOSTED, ...MOUNTED, ...ROBOT, max_instances: 2 } }), ...conf('a') },
    {
      files: shop({ a: {} }),
      leaves: (live) =>
        expect(
          live.items
            .filter(({ metadata }) => metadata.labels?.['aldente.dev/instance'] === 'web')
            .map(({ kind }) => kind),
        ).toEqual(['ServiceAccount']),
    },
  ],
  'go after a workload that was deleted by hand': [
    shop({ a: {}, web: HOSTED }),
    {
      files: shop({ a: {} }),
      live: (live) => live.remove('Deployment', 'shop-web'),
      leaves: (live) => expect(live.named('shop-web')).toEqual([]),
    },
  ],
  'do not count for the kill threshold once their workload has gone': [
    web(HOSTED),
    { files: shop({}), live: (live) => live.remove('Deployment', 'shop-web'), verdicts: { 'shop.web': 'delete' } },
  ],
  'come back after a delete by hand': [
    { ...web({ ...HOSTED, ...MOUNTED, ...ROBOT }), ...conf('a') },
    {
      live: (live) => {
        live.items = live.items.filter(({ kind, metadata }) => kind === 'Deployment' || metadata.namespace !== 'shop');
      },
      writes: [
        'create ServiceAccount/robot',
        'apply ConfigMap/shop-web-#',
        'create PodDisruptionBudget/shop-web',
        'create Service/shop-web',
        'apply Ingress/shop-web',
      ],
    },
  ],
  'are left alone while the instance has an error': [web(HOSTED), { files: web({ cpus: 'many' }), writes: [] }],
  'may share a ServiceAccount': [
    shop({ a: ROBOT, b: ROBOT }),
    { files: shop({ b: ROBOT }), writes: ['delete PodDisruptionBudget/shop-a', 'delete Deployment/shop-a'] },
  ],
  'may share a ServiceAccount that only one annotates': [
    shop({ a: ROBOT }),
    {
      files: shop({ a: ROBOT, b: { service_account: 'robot' } }),
      leaves: (live) => expect(live.find('ServiceAccount', 'robot').metadata.annotations.role).toBe('a'),
    },
  ],
  'wait with a deferred bounce if they need the new pods': [
    web(HOSTED),
    {
      files: web({ ports: { api: 9000 }, expose: { ...HOSTED.expose, port: 81 } }),
      options: { maxBouncing: 0 },
      verdicts: { 'shop.web': 'budget' },
    },
  ],
  'do not wait with a deferred bounce if they fit the old pods': [
    web(EXPOSED),
    { files: web({ ...HOSTED, env: { A: 'a' } }), options: { maxBouncing: 0 }, writes: ['apply Ingress/shop-web'] },
  ],
  'pass to a renamed instance once its pods are ready': [
    shop({ old: { ...HOSTED, expose: { ...HOSTED.expose, name: 'front' } } }),
    {
      files: shop({ new: { ...HOSTED, expose: { ...HOSTED.expose, name: 'front' } } }),
      verdicts: { 'shop.new': 'create', 'shop.old': 'successor' },
      leaves: (live) =>
        expect(live.find('Service', 'front').spec.selector['app.kubernetes.io/instance']).toBe('shop-old'),
    },
    { live: (live) => setAvailable(live.find('Deployment', 'shop-new'), 0), writes: [] },
    {
      live: (live) => setAvailable(live.find('Deployment', 'shop-new'), 1),
      writes: ['patch Service/front', 'delete PodDisruptionBudget/shop-old', 'delete Deployment/shop-old'],
    },
  ],
});

const FILE = 'apply ConfigMap/shop-web-#';
const OLD_FILE = 'delete ConfigMap/shop-web-#';
const SHORT_HISTORY = { ...MOUNTED, workload: { spec: { revisionHistoryLimit: 1 } } };
const hasFiles =
  (...texts: string[]) =>
  (live) =>
    expect(live.items.flatMap(({ data }) => data?.['app.conf'] ?? []).sort()).toEqual(texts);

stories('a config file', {
  'is written before the pods restart, and the old one stays for a rollback': [
    { ...web(MOUNTED), ...conf('a') },
    { files: conf('b'), verdicts: { 'shop.web': 'config-bounce' }, writes: [FILE, BOUNCE], leaves: hasFiles('a', 'b') },
    { files: conf('a'), writes: [BOUNCE], leaves: hasFiles('a', 'b') },
  ],
  'goes when its revision leaves the history': [
    { ...web(SHORT_HISTORY), ...conf('a') },
    { files: conf('b') },
    { files: conf('c'), writes: [FILE, BOUNCE, OLD_FILE], leaves: hasFiles('b', 'c') },
    { files: web({ ...SHORT_HISTORY, ...version(2) }), leaves: hasFiles('c') },
  ],
  'goes some revisions after it was last mounted': [
    { ...web(SHORT_HISTORY), ...conf('a') },
    { files: web({ workload: SHORT_HISTORY.workload }), leaves: hasFiles('a') },
    { files: web({ workload: SHORT_HISTORY.workload, ...version(2) }), leaves: hasFiles() },
  ],
  'stays while pods of its revision may run': [
    { ...web(SHORT_HISTORY), ...conf('a') },
    { files: conf('b') },
    {
      files: conf('c'),
      live: (live) => Object.assign(live.find('Deployment', 'shop-web').status, { replicas: 2, updatedReplicas: 1 }),
      leaves: hasFiles('a', 'b', 'c'),
    },
  ],
  'stays for the running Job of a CronJob': [
    { ...web({ ...MOUNTED, schedule: '@daily' }), ...conf('a') },
    { files: conf('b'), writes: [FILE, 'patch CronJob/shop-web'], leaves: hasFiles('a', 'b') },
  ],
  'waits with a deferred bounce': [
    { ...web(MOUNTED), ...conf('a') },
    { files: conf('b'), options: { maxBouncing: 0 }, verdicts: { 'shop.web': 'budget' }, writes: [] },
  ],
  'that is missing leaves the instance as it runs': [
    { ...web(MOUNTED), ...conf('a') },
    {
      files: { 'shop/app.conf': null },
      verdicts: { 'shop.web': 'invalid' },
      reasons: { 'shop.web': /kubernetes.yaml:\d+.*app.conf/ },
    },
  ],
  'of an earlier revision goes with a move': [
    { ...web(MOUNTED), ...conf('a') },
    { files: conf('b') },
    { files: web({ ...MOUNTED, namespace: 'new' }), leaves: hasFiles('a', 'b', 'b') },
    { leaves: hasFiles('b') },
  ],
  'stays through a rename of the instance, for the old pods': [
    { ...shop({ web: { ...MOUNTED, name: 'web', selector: { app: 'web' } } }), ...conf('a') },
    { files: { ...shop({ site: { ...MOUNTED, name: 'web', selector: { app: 'web' } } }), ...conf('b') } },
    { leaves: hasFiles('a', 'b') },
  ],
});
