import { expect } from 'vitest';
import type { Json } from '../support/api.js';
import { BOUNCE } from '../support/before-deploy.js';
import { type LiveObjects, setAvailable } from '../support/plan.js';
import { FLINK } from '../support/resources.js';
import {
  account,
  conf,
  configMap,
  EXPOSED,
  MIGRATED,
  MOUNTED,
  plainDeployment,
  plainService,
  service,
  shop,
  version,
  WEB_LABELS,
  web,
} from '../support/shop.js';
import { addPod, endJobs, hold, midRollout, release, rolledOut, stories } from '../support/stories.js';

const SWITCH = 'patch Service/shop-web';
const OLD_POD = addPod('old', true);
const manifests = (...objects: object[]) => ({ 'shop/manifests/a.yaml': objects });
const unready =
  (name: string) =>
  (live: LiveObjects): void =>
    setAvailable(live.find('Deployment', name), 0);
const ready = (name: string) => (live: LiveObjects) => live.add(live.find('Deployment', name));
const leads = (targetPort: Json, selector: object, minReadySeconds?: number) => (live: LiveObjects) => {
  const { spec } = live.find('Service', 'shop-web');
  expect([spec.ports[0].targetPort, spec.selector]).toEqual([targetPort, selector]);
  expect(live.find('Deployment', 'shop-web').spec.minReadySeconds).toBe(minReadySeconds);
};
const onPort = (port: number, keys = {}) => web({ container_port: port, expose: 80, ...keys });
const only = (hash: string) => ({ ...WEB_LABELS, 'pod-template-hash': hash });
const RENUMBERS = {
  files: onPort(9090),
  live: OLD_POD,
  writes: [SWITCH, BOUNCE],
  leaves: leads(8080, only('old'), 599),
};

stories('a Service', {
  'keeps the number until the pods have the name': [
    onPort(8080),
    { files: web(EXPOSED), live: OLD_POD, writes: [BOUNCE], leaves: leads(8080, WEB_LABELS) },
    {
      live: midRollout(true),
      verdicts: { 'shop.web': 'new-pods' },
      reasons: { 'shop.web': /switches once the new ones are ready\. The first pass after that goes on/ },
    },
    { live: rolledOut(), writes: [SWITCH], leaves: leads('http', WEB_LABELS) },
  ],
  'keeps its selector until the pods have the new label': [
    web(EXPOSED),
    {
      files: web({ ...EXPOSED, labels: { tier: 'a' }, expose: { port: 80, selector: { tier: 'a' } } }),
      live: OLD_POD,
      writes: [BOUNCE],
    },
    { live: midRollout(false), writes: [] },
    { live: rolledOut(), writes: [SWITCH], leaves: leads('http', { tier: 'a' }) },
  ],
  'goes by the number while a port is renamed, and gets its name back in a revert': [
    web(EXPOSED),
    {
      files: web({ ...EXPOSED, ports: { web: 8080 } }),
      live: OLD_POD,
      writes: [SWITCH, BOUNCE],
      leaves: leads(8080, WEB_LABELS),
    },
    { files: web(EXPOSED), live: midRollout(false), leaves: leads('http', WEB_LABELS) },
  ],
  'leads to the old pods alone, and then to the new ones, where nothing fits both': [
    onPort(8080),
    RENUMBERS,
    { live: midRollout(false), writes: [], reasons: { 'shop.web': /Nothing fits both, so a pass stays/ } },
    { live: midRollout(true), writes: [SWITCH, BOUNCE], leaves: leads(9090, only('new')) },
    { live: midRollout(true), verdicts: { 'shop.web': 'old-pods' } },
    { live: rolledOut(), writes: [SWITCH], leaves: leads(9090, WEB_LABELS) },
  ],
  'is as it was after a revert of that': [
    onPort(8080),
    RENUMBERS,
    { files: onPort(8080), live: midRollout(false), leaves: leads(8080, WEB_LABELS) },
  ],
  'is not touched while the migration for the new port runs': [
    onPort(8080, MIGRATED),
    { files: onPort(9090, { ...MIGRATED, ...version(2) }), live: OLD_POD, leaves: leads(8080, WEB_LABELS) },
    { live: endJobs('Complete'), writes: [SWITCH, BOUNCE] },
    { live: rolledOut(), leaves: leads(9090, WEB_LABELS) },
  ],
  'switches at once under downthenup': [
    onPort(8080),
    { files: onPort(9090, { bounce_method: 'downthenup' }), leaves: leads(9090, WEB_LABELS) },
  ],
  'in the manifests blocks pods that it would not fit': [
    { ...web({ ports: { http: 8080 } }), ...manifests(plainService('front')) },
    {
      files: web({ ports: { web: 8080 } }),
      verdicts: { 'shop.web': 'loses-traffic' },
      reasons: { 'shop.web': /Change that in the manifests too, or give --force/ },
    },
  ],
  'in the manifests is not left with pods that have another number': [
    {
      ...web({ container_port: 8080 }),
      ...manifests(plainService('front', { spec: { selector: WEB_LABELS, ports: [{ port: 80, targetPort: 8080 }] } })),
    },
    { files: web({ container_port: 9090 }), verdicts: { 'shop.web': 'loses-traffic' } },
  ],
  'that becomes headless is tried before it is deleted': [
    web(EXPOSED),
    {
      files: web({ ...EXPOSED, expose: { port: 80, headless: true } }),
      writes: [
        'dry-run-create Service/shop-web',
        'delete Service/shop-web',
        'await-gone Service/shop-web',
        'create Service/shop-web',
      ],
    },
  ],
});

const SCALED = { min_instances: 2, max_instances: 30 };
const scaleTo20 = (name: string) => (live: LiveObjects) => {
  live.find('Deployment', name).spec.replicas = 20;
  ready(name)(live);
};
const hasReplicas = (name: string, replicas: number) => (live: LiveObjects) =>
  expect(live.find('Deployment', name).spec.replicas).toBe(replicas);
const cache = (name: string, spec: object = { replicas: 3 }, tag = 1) =>
  plainDeployment(name, {
    spec: {
      ...spec,
      selector: { matchLabels: { name } },
      template: { metadata: { labels: { name } }, spec: { containers: [{ name: 'cache', ...version(tag) }] } },
    },
  });
const autoscaler = (name: string) => ({
  apiVersion: 'autoscaling/v2',
  kind: 'HorizontalPodAutoscaler',
  metadata: { name: 'cache' },
  spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name }, minReplicas: 2, maxReplicas: 30 },
});

stories('a successor', {
  ...Object.fromEntries(
    Object.entries({
      name: [web({ ...SCALED, name: 'front' }), 'front', 20],
      key: [shop({ front: SCALED }), 'shop-front', 20],
      folder: [{ shop: null, ...service('store', { web: SCALED }) }, 'store-web', 20],
      'name and a lower maximum': [web({ ...SCALED, max_instances: 10, name: 'front' }), 'front', 10],
      'name and a fixed number': [web({ instances: 3, name: 'front' }), 'front', 3],
    }).map(([what, [files, name, replicas]]: Json) => [
      `with a new ${what} starts with ${replicas} replicas`,
      [
        { ...web(SCALED), ...service('blog', { web: { image: 'blog:1' } }) },
        { files, live: scaleTo20('shop-web'), leaves: hasReplicas(name, replicas) },
        { live: unready(name), writes: [] },
        { live: ready(name), leaves: (live) => expect(live.names('Deployment')).toEqual(['blog-web', name]) },
      ],
    ]),
  ),
  'in the manifests is ready before the old Deployment goes': [
    manifests(cache('old')),
    { files: manifests(cache('new')), writes: ['apply Deployment/new'] },
    { live: unready('new'), writes: [], reasons: { 'shop.manifests': /stays until its successor is ready/ } },
    { live: ready('new'), writes: ['delete Deployment/old'] },
  ],
  'in the manifests starts with the replicas that an HPA gave the old one': [
    manifests(cache('old', {}), autoscaler('old')),
    { files: manifests(cache('new', {}), autoscaler('new')), live: scaleTo20('old'), leaves: hasReplicas('new', 20) },
    {},
  ],
});

const pair = (tag: number, webKeys = {}, workerKeys = {}) =>
  shop({ web: { ...MIGRATED, ...version(tag), ...webKeys }, worker: { ...version(tag), ...workerKeys } });
const MIGRATES = { 'shop.web': 'before-deploy', 'meanwhile shop.web': 'related' };
const BOTH_GO = { live: endJobs('Complete'), verdicts: { 'shop.web': 'new-code', 'shop.worker': 'new-code' } };
const WORKER_WAITS = { 'shop.worker': /image of shop.web, whose before_deploy must succeed first/ };

stories('a migration holds back', {
  'a sibling, also once it has failed': [
    pair(1),
    { files: pair(2), verdicts: { ...MIGRATES, 'shop.worker': 'dependency' }, reasons: WORKER_WAITS },
    { live: endJobs('Failed'), verdicts: { 'shop.web': 'before-deploy-failed', 'shop.worker': 'dependency' } },
  ],
  'a sibling while its own instance is held': [
    pair(1),
    { files: pair(2), live: hold('shop.web'), writes: [], reasons: WORKER_WAITS },
    { live: release('shop.web') },
    BOTH_GO,
  ],
  'a sibling while its own instance has errors': [
    pair(1),
    { files: pair(2, { instances: 'many' }), writes: [], reasons: WORKER_WAITS },
  ],
  'a sibling while the key itself is misspelt': [
    pair(1),
    { files: shop({ web: { 'before-deploy': 'migrate', ...version(2) }, worker: version(2) }), writes: [] },
  ],
  'a sibling that moves': [
    pair(1),
    { files: pair(2, {}, { name: 'jobs' }), verdicts: { ...MIGRATES, 'shop.worker': 'dependency' } },
    { live: endJobs('Failed'), writes: [] },
  ],
  'a sibling that moves under downthenup, which keeps running': [
    pair(1),
    { files: pair(2, {}, { name: 'jobs', bounce_method: 'downthenup' }), leaves: hasReplicas('shop-worker', 1) },
  ],
  'a sibling whose key is renamed, which keeps running': [
    pair(1),
    {
      files: shop({ web: { ...MIGRATED, ...version(2) }, jobs: version(2) }),
      verdicts: { ...MIGRATES, 'shop.jobs': 'dependency', 'shop.worker': 'successor' },
    },
  ],
  "a CronJob, and a sibling's init container": [
    pair(1),
    {
      files: shop({
        web: { ...MIGRATED, ...version(2) },
        worker: { init: { a: version(2) } },
        nightly: { ...version(2), schedule: '@daily' },
      }),
      verdicts: { ...MIGRATES, 'shop.worker': 'dependency', 'shop.nightly': 'dependency' },
    },
  ],
  'a Deployment in the manifests': [
    { ...web(MIGRATED), ...manifests(cache('cache')) },
    {
      files: { ...web({ ...MIGRATED, ...version(2) }), ...manifests(cache('cache', { replicas: 3 }, 2)) },
      verdicts: { ...MIGRATES, 'shop.manifests': 'dependency' },
    },
    { live: endJobs('Complete'), writes: ['apply Deployment/cache', BOUNCE] },
  ],
  'a CronJob and a Job in the manifests': [
    web(MIGRATED),
    {
      files: {
        ...web({ ...MIGRATED, ...version(2) }),
        ...manifests(
          {
            apiVersion: 'batch/v1',
            kind: 'Job',
            metadata: { name: 'seed' },
            spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'a', ...version(2) }] } } },
          },
          {
            apiVersion: 'batch/v1',
            kind: 'CronJob',
            metadata: { name: 'sweep' },
            spec: {
              schedule: '@daily',
              jobTemplate: {
                spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'a', ...version(2) }] } } },
              },
            },
          },
        ),
      },
      verdicts: { ...MIGRATES, 'shop.manifests': 'dependency' },
    },
  ],
  'a sibling that is named alone': [
    pair(1),
    {
      files: pair(2),
      options: { selectors: ['shop.worker'] },
      verdicts: { 'shop.worker': 'unselected' },
      reasons: { 'shop.worker': /Name that instance too/ },
    },
  ],
  'no scaling': [pair(1), { files: pair(2, {}, { instances: 3 }), leaves: hasReplicas('shop-worker', 3) }, BOTH_GO],
});

const uses = (name: string, keys = {}) => ({
  ...web({ env_from: [{ config_map: name }], ...keys }),
  ...manifests(configMap(name), configMap('other')),
});
const stays = (kind: string, name: string) => (live: LiveObjects) => expect(live.names(kind)).toContain(name);

stories('what an earlier template names stays', {
  'when a ConfigMap is renamed': [
    uses('old'),
    { files: uses('new'), writes: ['apply ConfigMap/new', BOUNCE] },
    { leaves: stays('ConfigMap', 'old') },
  ],
  'when it becomes a file, and no manifest is left': [
    { ...web({ mounts: { '/etc/app': { config_map: 'old' } } }), ...manifests(configMap('old')) },
    { files: { ...web(MOUNTED), ...conf('a'), 'shop/manifests': null } },
    { leaves: stays('ConfigMap', 'old') },
  ],
  'when the instance moves too': [
    uses('old'),
    { files: uses('new', { name: 'front' }) },
    { live: unready('front'), leaves: stays('ConfigMap', 'old') },
  ],
  "when the instance's key is renamed too": [
    uses('old'),
    {
      files: { ...uses('new'), ...shop({ front: { env_from: [{ config_map: 'new' }] } }) },
      writes: ['apply ConfigMap/new', 'create Deployment/shop-front', 'create PodDisruptionBudget/shop-front'],
    },
    { live: unready('shop-front'), leaves: stays('ConfigMap', 'old') },
  ],
  'when an account is renamed': [
    { ...web({ pod: { serviceAccountName: 'old' } }), ...manifests(account('old')) },
    { files: { ...web({ pod: { serviceAccountName: 'new' } }), ...manifests(account('new')) } },
    { leaves: stays('ServiceAccount', 'old') },
  ],
  'until no revision that can come back names it': [
    uses('old', { workload: { revisionHistoryLimit: 1 } }),
    { files: uses('new', { workload: { revisionHistoryLimit: 1 } }) },
    { files: uses('new', { workload: { revisionHistoryLimit: 1 }, ...version(2) }) },
    { writes: ['delete ConfigMap/old'] },
  ],
});

const NIGHTLY = { schedule: '@daily' };
const startRun = (live: LiveObjects) => {
  const cronJob = live.find('CronJob', 'shop-web');
  const metadata = { name: 'run', namespace: 'shop' };
  const job = live.add({ apiVersion: 'batch/v1', kind: 'Job', metadata, spec: cronJob.spec.jobTemplate.spec });
  cronJob.status = { active: [{ name: 'run', uid: job.metadata.uid }] };
};
const endRun = (live: LiveObjects) => {
  live.find('CronJob', 'shop-web').status = {};
};
const NEVER_STARTED = { hasStarted: false, isStuck: true };

stories("a CronJob's run", {
  'ends before the old key is deleted': [
    web(NIGHTLY),
    {
      files: shop({ sweep: NIGHTLY }),
      live: startRun,
      writes: ['create CronJob/shop-sweep', 'patch CronJob/shop-web'],
    },
    { writes: [], reasons: { 'shop.web': /deleted once that has ended/ } },
    { live: endRun, writes: ['delete CronJob/shop-web'] },
  ],
  'is followed by others if the key comes back meanwhile': [
    shop({ web: NIGHTLY, other: {} }),
    { files: shop({ other: {} }), live: startRun, writes: ['patch CronJob/shop-web'] },
    {
      files: shop({ web: NIGHTLY, other: {} }),
      leaves: (live) => expect(live.find('CronJob', 'shop-web').spec.suspend).toBeFalsy(),
    },
  ],
  'ends before a move': [
    web(NIGHTLY),
    { files: web({ ...NIGHTLY, name: 'sweep' }), live: startRun, writes: [] },
    { live: endRun, leaves: (live) => expect(live.names('CronJob')).toEqual(['sweep']) },
  ],
  'is left alone by new code': [
    web(NIGHTLY),
    { files: web({ ...NIGHTLY, ...version(2) }), live: startRun, writes: ['patch CronJob/shop-web'] },
  ],
  'that never started goes with the fix, and not before': [
    web(NIGHTLY),
    { live: startRun, pods: NEVER_STARTED, writes: [] },
    {
      files: web({ ...NIGHTLY, ...version(2) }),
      pods: NEVER_STARTED,
      writes: ['patch CronJob/shop-web', 'delete Job/run'],
    },
  ],
  'that never started does not hold up a delete': [
    web(NIGHTLY),
    {
      files: shop({ sweep: NIGHTLY }),
      live: startRun,
      pods: NEVER_STARTED,
      writes: ['create CronJob/shop-sweep', 'delete CronJob/shop-web'],
    },
  ],
});

const db = (keys = {}) => service('db', { main: keys });
const needsDb = (keys = {}) => web({ depends_on: ['db.main'], ...keys });
const WAITS = { verdicts: { 'shop.web': 'dependency' }, writes: [] };
const because = (reason: RegExp) => ({ ...WAITS, reasons: { 'shop.web': reason } });
const database = {
  apiVersion: FLINK.apiVersion,
  kind: FLINK.kind,
  metadata: { name: 'a', annotations: { 'aldente.dev/ready-when': 'Ready' } },
};

stories('depends_on', {
  'holds a create until the other is deployed and healthy': [
    {},
    { files: { ...db(), ...needsDb() }, verdicts: { 'db.main': 'create', 'shop.web': 'dependency' } },
    { live: unready('db-main'), ...because(/db.main, which has 0 of 1 pod available.*It goes on once/) },
    { live: ready('db-main'), verdicts: { 'shop.web': 'create' } },
  ],
  'holds new code, but neither scaling nor a config change': [
    { ...db(), ...needsDb() },
    { files: needsDb({ env: { A: 'b' } }), live: unready('db-main'), writes: [BOUNCE] },
    {
      files: needsDb({ ...version(2), instances: 3 }),
      verdicts: { 'shop.web': 'dependency', 'meanwhile shop.web': 'scale' },
    },
  ],
  'holds the migration': [
    { ...db(), ...needsDb(MIGRATED) },
    { files: needsDb({ ...MIGRATED, ...version(2) }), live: unready('db-main'), ...WAITS },
    { live: ready('db-main'), verdicts: MIGRATES },
    { live: endJobs('Complete'), writes: [BOUNCE] },
  ],
  'on a sibling that waits for our migration is no deadlock': [
    pair(1, { depends_on: ['shop.worker'] }),
    { files: pair(2, { depends_on: ['shop.worker'] }), verdicts: { ...MIGRATES, 'shop.worker': 'dependency' } },
    { live: endJobs('Complete'), writes: ['patch Deployment/shop-worker'] },
    { writes: [BOUNCE] },
  ],
  'on a sibling that waits for our migration by way of a third is none either': [
    shop({
      web: { ...MIGRATED, depends_on: ['shop.proxy'] },
      proxy: { image: 'proxy:1', depends_on: ['shop.worker'] },
      worker: {},
    }),
    {
      files: shop({
        web: { ...MIGRATED, ...version(2), depends_on: ['shop.proxy'] },
        proxy: { image: 'proxy:2', depends_on: ['shop.worker'] },
        worker: version(2),
      }),
      verdicts: { ...MIGRATES, 'shop.proxy': 'dependency', 'shop.worker': 'dependency' },
    },
    { live: endJobs('Complete'), writes: ['patch Deployment/shop-worker'] },
    { writes: ['patch Deployment/shop-proxy'] },
    { writes: [BOUNCE] },
  ],
  'on manifests that wait for our migration is none either': [
    { ...web({ ...MIGRATED, depends_on: ['shop.manifests'] }), ...manifests(cache('cache')) },
    {
      files: {
        ...web({ ...MIGRATED, ...version(2), depends_on: ['shop.manifests'] }),
        ...manifests(cache('cache', { replicas: 3 }, 2)),
      },
      verdicts: { ...MIGRATES, 'shop.manifests': 'dependency' },
    },
    { live: endJobs('Complete'), writes: ['apply Deployment/cache'] },
    { writes: [BOUNCE] },
  ],
  'on manifests whose Service waits for our new pods is none either': [
    { ...web({ ports: { http: 8080 }, depends_on: ['shop.manifests'] }), ...manifests(plainService('front')) },
    {
      files: {
        ...web({ ...version(2), ports: { web: 8080 }, depends_on: ['shop.manifests'] }),
        ...manifests(
          plainService('front', {
            spec: { selector: WEB_LABELS, ports: [{ name: 'http', port: 80, targetPort: 'web' }] },
          }),
        ),
      },
      writes: ['patch Service/front'],
    },
    { writes: [BOUNCE] },
    { writes: ['apply Service/front'] },
  ],
  'says when the other is left out of the run': [
    { ...db(), ...needsDb() },
    {
      files: { ...db(version(2)), ...needsDb(version(2)) },
      options: { selectors: ['shop'], readsAll: true },
      ...because(/has a change pending, and is not in this run/),
    },
  ],
  'says when the other has errors': [
    { ...db(), ...needsDb() },
    {
      files: { ...db({ instances: 'many' }), ...needsDb(version(2)) },
      writes: [],
      reasons: { 'shop.web': /db.main, which has errors in its config/ },
    },
  ],
  'is met by a CronJob that exists': [
    { ...db(NIGHTLY), ...needsDb() },
    { files: needsDb(version(2)), writes: [BOUNCE] },
  ],
  'waits for the condition that ready-when names': [
    { 'db/manifests/a.yaml': database },
    { files: web({ depends_on: ['db.manifests'] }), ...because(/is not healthy.*Ready/) },
    {
      live(live) {
        live.find(FLINK.kind, 'a').status = { conditions: [{ type: 'Ready', status: 'True' }] };
      },
      verdicts: { 'shop.web': 'create' },
    },
  ],
  'in service.yaml holds the manifests too': [
    {},
    {
      files: { ...db(), ...manifests(cache('cache')), 'shop/service.yaml': { depends_on: ['db.main'] } },
      verdicts: { 'db.main': 'create', 'shop.manifests': 'dependency' },
    },
    { verdicts: { 'shop.manifests': 'create' } },
  ],
});

const hostedAt = (host: string) => ({ ...EXPOSED, expose: { port: 80, host } });
const hosts =
  (...expected: string[]) =>
  (live: LiveObjects) => {
    const routes = live.items.filter(({ kind }) => kind === 'Ingress');
    expect(routes.map(({ metadata, spec }) => `${metadata.name} ${spec.rules[0].host}`).sort()).toEqual(expected);
  };
const ingressTo = (name: string) => ({
  apiVersion: 'networking.k8s.io/v1',
  kind: 'Ingress',
  metadata: { name: 'extra' },
  spec: { defaultBackend: { service: { name, port: { number: 80 } } } },
});

stories('a host', {
  'stays with its route until the sibling that takes it is ready': [
    web(hostedAt('a.test')),
    { files: shop({ web: EXPOSED, edge: hostedAt('a.test') }), leaves: hosts('shop-web a.test') },
    {
      live: unready('shop-edge'),
      writes: [],
      reasons: { 'shop.web': /keeps a\.test\/ until shop\.edge has ready pods/ },
    },
    { live: ready('shop-edge'), leaves: hosts('shop-edge a.test', 'shop-web a.test') },
    { leaves: hosts('shop-edge a.test') },
  ],
  'stays with its route until the service that takes it is ready': [
    web(hostedAt('a.test')),
    {
      files: { ...web(hostedAt('b.test')), ...service('mail', { web: hostedAt('a.test') }) },
      leaves: hosts('shop-web a.test'),
    },
    { live: unready('mail-web'), writes: [] },
    { live: ready('mail-web'), leaves: hosts('mail-web a.test', 'shop-web b.test') },
  ],
  'keeps the Service that a route of the manifests still names': [
    { ...web(EXPOSED), ...manifests(ingressTo('shop-web')) },
    { files: web({ ...EXPOSED, expose: { port: 80, name: 'front' } }), writes: ['create Service/front'] },
    { verdicts: { 'shop.web': 'loses-traffic' }, reasons: { 'shop.web': /Ingress shop\/extra leads to/ } },
  ],
  'keeps the port that such a route still names': [
    { ...web(EXPOSED), ...manifests(ingressTo('shop-web')) },
    { files: web({ ...EXPOSED, expose: { port: 81 } }), verdicts: { 'shop.web': 'loses-traffic' }, writes: [] },
  ],
  'is not sent to a port that no pod declares': [
    onPort(8080),
    { files: onPort(8080, { expose: { port: '80:8008' } }), verdicts: { 'shop.web': 'loses-traffic' }, writes: [] },
  ],
});

const READS = web({ env_from: [{ config_map: 'a' }] });
const blue = (name: string) => configMap(name, { data: { colour: 'blue' } });

stories('a ConfigMap that pods read', {
  'restarts them when it changes, and not when it leaves the manifests': [
    { ...READS, ...manifests(configMap('a')) },
    { files: manifests(blue('a')), verdicts: { 'shop.manifests': 'related', 'shop.web': 'config-bounce' } },
    { files: manifests(blue('b')), writes: ['apply ConfigMap/b'] },
  ],
});
