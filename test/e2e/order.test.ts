import { expect, it } from 'vitest';
import type { Json } from '../support/api.js';
import { actions, instanceIn } from '../support/cli.js';
import { eventually } from '../support/cluster.js';
import { startDaemon } from '../support/daemon.js';
import { isOfJob, useShop, WAIT } from '../support/edition2-world.js';
import { runKubelet } from '../support/kubelet.js';
import {
  configMap,
  definition,
  EXPOSED,
  HOSTED,
  MIGRATED,
  plainDeployment,
  service,
  shop,
  tagOf,
  version,
  web,
} from '../support/shop.js';
import { startWebhook } from '../support/webhook.js';

const world = useShop();
const { cluster } = world;

/** Pods with the tag `slow` get ready once the function that this gives has been called. */
function runPods(): () => void {
  let isSlow = true;
  world.runPods(
    (pod) => (({ bad: 'broken', never: 'busy', slow: isSlow ? 'busy' : 'fine' }) as const)[tagOf(pod)] ?? 'fine',
  );
  return () => {
    isSlow = false;
  };
}

const podsIn = async (namespace = 'shop'): Promise<Json[]> =>
  (await cluster.get(`/api/v1/namespaces/${namespace}/pods`)).items.filter((pod) => !pod.metadata.deletionTimestamp);

/** The tags of the ready pods that a Service sends requests to. `refused` stands for one that doesn't listen there. */
async function behind(name: string): Promise<string[]> {
  const [{ spec }, pods] = [await world.read('services', name), await podsIn()];
  const [{ targetPort }] = spec.ports;
  const tags = pods
    .filter(({ metadata }) => Object.entries(spec.selector).every(([key, value]) => metadata.labels[key] === value))
    .filter(({ status }) => status.conditions?.some((each) => each.type === 'Ready' && each.status === 'True'))
    .flatMap((pod) => {
      const listens = pod.spec.containers[0].ports.some((port) => [port.name, port.containerPort].includes(targetPort));
      return listens ? tagOf(pod) : typeof targetPort === 'number' ? 'refused' : [];
    });
  return [...new Set(tags)].sort();
}

it('leaves the old pods serving while the new ones are not ready, and --wait finishes each change', async () => {
  const mend = runPods();
  const scaled = { ...EXPOSED, min_instances: 1, max_instances: 5 };
  await world.converge(
    shop({
      named: { container_port: 8080, expose: 80 },
      label: EXPOSED,
      moved: scaled,
    }),
    WAIT,
  );
  await world.edit('deployments', { spec: { replicas: 3 } }, 'shop-moved');
  const slow = version('slow');
  world.write(
    shop({
      named: { ...slow, ...EXPOSED },
      label: { ...slow, ...EXPOSED, labels: { tier: 'a' }, expose: { port: 80, selector: { tier: 'a' } } },
      moved: { ...slow, ...scaled, name: 'front', expose: { port: 80, name: 'shop-moved' } },
    }),
  );
  const diff = await world.cli(['diff']);
  expect(diff.status).toBe(1);
  expect(diff.stdout).toContain(
    'step 1: roll Deployment shop-named\n    step 2: switch Service shop-named, once the new pods are ready',
  );

  const pass = await world.cli(['reconcile']);
  expect(pass.status).toBe(0);
  expect(pass.stdout).toContain('switches once the new ones are ready');
  expect((await world.read('deployments', 'front')).spec.replicas).toBe(3);
  const names = ['shop-named', 'shop-label', 'shop-moved'];
  const again = await world.expectIdle();
  expect(Object.values(actions(again))).toEqual(['deferred', 'deferred', 'deferred']);
  expect(await Promise.all(names.map(behind))).toEqual([['1'], ['1'], ['1']]);

  mend();
  const end = await world.cli(['reconcile', '--wait']);
  expect(end.status).toBe(0);
  // The garbage collector deletes the pods of the workload that has moved.
  await expect.poll(() => Promise.all(names.map(behind))).toEqual([['slow'], ['slow'], ['slow']]);
  expect((await world.read('services', 'shop-named')).spec.ports[0].targetPort).toBe('http');
  expect((await world.read('services', 'shop-label')).spec.selector).toEqual({ tier: 'a' });
  await world.expectIdle();
});

const onPort = (name: string, port: number, tag: number | string, keys = {}) =>
  service(name, { web: { ...version(tag), namespace: 'shop', container_port: port, expose: 80, ...keys } });

async function expectNothingHalfDone(name: string, port: number, tag: string): Promise<void> {
  const { spec } = await world.read('services', name);
  expect([spec.ports[0].targetPort, spec.selector['pod-template-hash']]).toEqual([port, undefined]);
  expect((await world.read('deployments', name)).spec.minReadySeconds).toBeUndefined();
  expect(await behind(name)).toEqual([tag]);
}

it('a plain pass stays where nothing fits both, until it has switched or the time is up', async () => {
  const mend = runPods();
  world.write({ ...onPort('good', 8080, 1), ...onPort('never', 8080, 1) });
  await world.deploy(WAIT);
  world.write({ ...onPort('good', 9090, 'slow'), ...onPort('never', 9090, 'never', { rollout_timeout: '1s' }) });
  const pass = world.cli(['reconcile', '-o', 'json']);
  await expect.poll(async () => (await podsIn()).map(tagOf)).toContain('slow');
  expect(await behind('good-web')).toEqual(['1']);
  mend();
  const { status, json } = await pass;
  expect([status, actions(json)]).toEqual([1, { 'good.web': 'new-code', 'never.web': 'failed' }]);
  await expectNothingHalfDone('good-web', 9090, 'slow');
  expect(await behind('never-web')).toEqual(['1']);

  world.write(onPort('never', 8080, 1));
  expect((await world.reconcile()).ok).toBe(true);
  await expectNothingHalfDone('never-web', 8080, '1');
});

it.each([{}, WAIT])('a rollback leaves no Service tied to one template, with %j', async (options) => {
  let lucky: string | undefined;
  world.runPods((pod) => {
    if (tagOf(pod) === 'bad') lucky ??= pod.metadata.name;
    return tagOf(pod) !== 'bad' || pod.metadata.name === lucky ? 'fine' : 'broken';
  });
  world.write(onPort('shop', 8080, 1, { instances: 2 }));
  await world.deploy(WAIT);
  world.write(onPort('shop', 9090, 'bad', { instances: 2 }));
  const report = await world.reconcile({ ...options, rollback: true });
  expect([report.ok, instanceIn(report, 'shop.web').rollout]).toEqual([false, 'rolled-back']);
  await expectNothingHalfDone('shop-web', 8080, '1');
});

it('keeps the ConfigMap and the Deployment that manifests rename, while a bad image is rolled back', async () => {
  runPods();
  const labels = { app: 'cache' };
  const files = (name: string, tag: number | string) => ({
    ...web({ ...version(tag), env_from: [{ config_map: name }] }),
    'shop/manifests/a.yaml': configMap(name),
    'cache/manifests/a.yaml': plainDeployment(name, {
      spec: {
        selector: { matchLabels: { ...labels, name } },
        template: { metadata: { labels: { ...labels, name } }, spec: { containers: [{ name, ...version(tag) }] } },
      },
    }),
  });
  world.write(files('old', 1));
  await world.deploy(WAIT);
  await cluster.api('PATCH', world.path('deployments', 'old', 'cache'), { spec: { replicas: 2 } });
  world.write(files('new', 'bad'));
  const pass = await world.cli(['reconcile', '--wait', '--rollback']);
  expect(pass.status).toBe(1);
  await world.reconcile();
  expect(tagOf(await world.read('deployments'))).toBe('1');
  expect(await world.read('configmaps', 'old')).toBeDefined();
  expect((await world.read('deployments', 'old', 'cache')).status.readyReplicas).toBeGreaterThan(0);
  expect((await world.read('deployments', 'new', 'cache')).spec.replicas).toBe(2);
});

it('deletes no Service whose headless successor would be refused', async () => {
  world.write(web(EXPOSED));
  await world.deploy();
  await startWebhook(cluster, ({ spec }) => (spec.clusterIP === 'None' ? 'none of those here' : []), ['services']);
  world.write(web({ ...EXPOSED, expose: { port: 80, headless: true } }));
  const { result, writes } = await cluster.audit(() => world.reconcile());
  expect(instanceIn(result, 'shop.web')).toMatchObject({
    action: 'failed',
    reason: expect.stringContaining('none of'),
  });
  expect(writes).toEqual([]);
});

it('has the old Ingress make way under a webhook that allows one for each host', async () => {
  runPods();
  world.write(web(HOSTED));
  await world.deploy(WAIT);
  let hasOld = true;
  await startWebhook(cluster, ({ metadata }) => (hasOld && metadata.name !== 'shop-web' ? 'host is taken' : []), [
    'ingresses',
  ]);
  world.write(web({ ...HOSTED, ...version(2), expose: { ...HOSTED.expose, name: 'front' } }));
  const pass = world.cli(['reconcile', '--wait']);
  await eventually(async () => expect(await world.read('ingresses')).toBeUndefined());
  hasOld = false;
  expect((await pass).status).toBe(0);
  expect((await pass).stdout).not.toContain('No pods restart');
  for (const plural of ['ingresses', 'services'])
    expect((await world.ours(plural)).map(({ metadata }) => metadata.name)).toEqual(['front']);
});

it('judges the Job of before_deploy by what became of its pod', async () => {
  runKubelet(cluster, { fate: (pod) => (isOfJob(pod) ? 'pending' : 'ready') });
  const aliases = [
    { ip: '10.0.0.1', hostnames: ['a'] },
    { ip: '10.0.0.1', hostnames: ['b'] },
  ];
  const at = (name: string, keys = {}) => service(name, { web: { ...MIGRATED, namespace: 'shop', ...keys } });
  world.write({ ...at('meshed', { pod: { hostAliases: aliases } }), ...at('big'), ...at('evicted') });
  await world.deploy();
  const statuses = {
    meshed: {
      phase: 'Running',
      containerStatuses: [
        { name: 'web', state: { terminated: { exitCode: 0, reason: 'Completed' } } },
        { name: 'proxy', state: { running: {} } },
      ],
    },
    big: {
      conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'Insufficient cpu' }],
    },
    evicted: { phase: 'Failed', reason: 'Evicted' },
  };
  await expect.poll(podsIn).toHaveLength(3);
  for (const { metadata, spec } of await podsIn()) {
    const status = statuses[metadata.name.split('-')[0]];
    if (status.containerStatuses) status.containerStatuses[0].name = spec.containers[0].name;
    await cluster.api('PATCH', `${world.path('pods', metadata.name)}/status`, { status });
  }
  const { result, writes } = await cluster.audit(() => world.reconcile());
  expect(actions(result)).toEqual({ 'meshed.web': 'create', 'big.web': 'deferred', 'evicted.web': 'deferred' });
  expect(instanceIn(result, 'big.web').reason).toContain('Insufficient cpu');
  expect(writes.filter(({ resource }) => resource === 'jobs').map(({ verb }) => verb)).toEqual(['delete', 'create']);
});

const dependent = (name: string, tag: number | string, keys = {}) => ({
  ...service(`${name}db`, { main: version(tag) }),
  ...service(name, { web: { ...version(2), depends_on: [`${name}db.main`], ...keys } }),
});

it('depends_on holds in apply and in shards', async () => {
  runPods();
  world.write(dependent('shop', 'never', MIGRATED));
  const alone = await world.cli(['apply', 'shop', '--wait']);
  expect(alone.status).toBe(1);
  expect(alone.stdout).toContain('It depends on shopdb.main, which has a change pending, and is not in this run');

  const shards: Json[] = [];
  for (const shard of ['0/2', '1/2'])
    shards.push((await world.cli(['reconcile', '--shard', shard, '-o', 'json'])).json);
  expect(shards.map(actions)).toEqual(
    expect.arrayContaining([{ 'shopdb.main': 'create' }, { 'shop.web': 'deferred' }]),
  );
  const named = await world.cli(['apply', 'shop']);
  expect([named.status, named.stdout]).toEqual([0, expect.stringContaining('which has 0 of 1 pod available')]);
  expect(await world.ours('jobs')).toEqual([]);
});

it('--wait sees depends_on through, and gives up on what depends on a failed rollout', async () => {
  runPods();
  world.write({ ...dependent('shop', 1, MIGRATED), ...dependent('blog', 'bad') });
  expect(actions(await world.reconcile(WAIT))).toEqual({
    'shopdb.main': 'create',
    'shop.web': 'create',
    'blogdb.main': 'failed',
    'blog.web': 'deferred',
  });
});

it('the daemon deploys what depends on manifests once their ready-when holds', async () => {
  runPods();
  await world.install(definition('Database', 'order.example.com'));
  const metadata = { name: 'a', annotations: { 'aldente.dev/ready-when': 'Ready' } };
  world.write({
    'db/manifests/a.yaml': { apiVersion: 'order.example.com/v1', kind: 'Database', metadata },
    ...web({ depends_on: ['db.manifests'] }),
  });
  const daemon = await startDaemon(world, [], cluster.kubeconfig);
  await expect.poll(() => daemon.did('create')).toEqual(['db.manifests']);
  const report = await world.diff({ kubeconfig: cluster.kubeconfig });
  expect(instanceIn(report, 'shop.web').reason).toMatch(/db.manifests, which is not healthy.*Ready/);
  await cluster.api('PATCH', '/apis/order.example.com/v1/namespaces/db/databases/a', {
    status: { conditions: [{ type: 'Ready', status: 'True' }] },
  });
  await expect.poll(() => daemon.did('create')).toEqual(['db.manifests', 'shop.web']);
});
