// The server behind the page: `aldente ui` and `daemon --ui`.

import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { expect, it, onTestFinished, vi } from 'vitest';
import { connect } from '../../src/kube/connect.js';
import { Board } from '../../src/ui/board/board.js';
import { serveUi } from '../../src/ui/http/server.js';
import { withFreeze } from '../../src/ui/routes/fleet.js';
import { Watcher } from '../../src/ui/watch/watcher.js';
import type { Json } from '../support/api.js';
import { jsonLines, type Started, startCli } from '../support/cli.js';
import { eventually } from '../support/cluster.js';
import { startDaemon } from '../support/daemon.js';
import { collectionPath, useDeployer } from '../support/deploy.js';
import { kubeconfigWith } from '../support/kubeconfigs.js';
import { runKubelet } from '../support/kubelet.js';
import { startLogServer } from '../support/log-server.js';
import { startProxy } from '../support/proxy.js';
import { configMap, service, settings, tagOf, version, writeFiles } from '../support/shop.js';
import { tempDir } from '../support/tree.js';

// Unless a test says otherwise, aldente has only the rights of the shipped roles.
const world = useDeployer('standalone', { serviceAccount: true });
const { cluster } = world;

function clientOf(origin: string, token?: string) {
  const get = (path: string, init: RequestInit = {}) =>
    fetch(origin + path, { headers: token ? { authorization: `Bearer ${token}` } : {}, ...init });
  const api = async (path: string): Promise<Json> => (await get(`/api/v1/${path}`)).json();
  const rows = async (query = '') => (await api(`instances?${query}`)).instances?.map(({ id }) => id);
  const until = (path: string, wanted: object) => eventually(async () => expect(await api(path)).toMatchObject(wanted));
  return { origin, token, get, api, rows, until };
}

async function opened({ output, child, done }: Started) {
  await eventually(() => expect(output.stdout, output.stderr).toContain('\n'));
  const link = new URL(output.stdout);
  return { ...clientOf(link.origin, link.searchParams.get('token') ?? undefined), child, done };
}

it('shows what status shows, from watches, and only to those who have the token', async () => {
  runKubelet(cluster, { fate: (pod) => (tagOf(pod) === '13' ? { reason: 'CrashLoopBackOff' } : 'ready') });
  const web = { env: { LEVEL: 'info' } };
  writeFiles(world.tree, {
    ...settings(),
    ...service('shop', { web, worker: version(13) }),
    ...service('blog', { web: {}, typo: { replicas: 'many' } }),
    'blog/manifests/colours.yaml': configMap('colours'),
  });
  await world.reconcile();
  await world.cli(['hold', 'blog.web', '--for', '1h', '--reason', '<b>sale</b>']);
  const bin = tempDir();
  for (const opener of ['xdg-open', 'open'])
    writeFileSync(`${bin}/${opener}`, `#!/bin/sh\necho "$1" > ${bin}/link\n`, { mode: 0o755 });
  const started = world.start(['ui'], { env: { PATH: `${bin}:${process.env.PATH}` } });
  const { get, api, rows, until, origin, token, child, done } = await opened(started);
  await eventually(() => expect(readFileSync(`${bin}/link`, 'utf8')).toBe(started.output.stdout));

  const essence = ({ service, instance, attention, state, versions, running_instance_count, next, revision }) => [
    ...[service, instance, attention, state, versions, running_instance_count, next?.action, revision],
  ];
  await until('instances?q=shop', { instances: [{ notes: ['1 CrashLoopBackOff'] }, { state: 'Running' }] });
  await eventually(async () => {
    const { json } = await world.cli(['status', '-o', 'json']);
    expect((await api('instances')).instances.map(essence)).toEqual(json.instances.map(essence));
  });
  await until('overview', { clusters: [{ state: 'ready', holds: [{ id: 'blog.web', reason: '<b>sale</b>' }] }] });
  expect(await rows('offset=1&limit=2')).toEqual((await rows()).slice(1, 3));
  expect(await rows('q=SHOP+13')).toEqual(['shop.worker']);
  expect(await api('instances?attention=held&limit=9999')).toMatchObject({
    total: 1,
    limit: 500,
    counts: { problem: 2 },
  });
  await until('services?q=worker', { services: [{ service: 'shop', clusters: { test: { ready: 1, wanted: 2 } } }] });

  const [crashing] = (await api('services/shop')).instances[0].pods;
  expect(crashing).toMatchObject({ health: 'failing', version: '13', cause: expect.stringContaining('exited with') });
  const { name, namespace } = crashing;
  const event = { metadata: { name: 'seen' }, involvedObject: { kind: 'Pod', name, namespace }, message: 'Back-off' };
  await cluster.api('POST', collectionPath('events', namespace), event);
  await until('services/shop/events', {
    events: expect.arrayContaining([expect.objectContaining({ object: `Pod/${name}`, message: 'Back-off' })]),
  });

  // A variable that was typed by hand may be a secret.
  await cluster.kubectl('-n', namespace, 'set', 'env', 'deployment/shop-web', 'LEVEL=hunter2');
  await until('services/shop/diff', { instances: [{ drift: [{ field: 'env LEVEL', before: '(hidden)' }] }] });
  writeFiles(world.tree, service('shop', { web: { ...web, ...version(2) }, worker: version(13) }));
  await until('services/shop/diff', { instances: [{ action: 'new-code' }] });
  const views = ['overview', 'instances', 'services', 'activity'].concat(
    ['', '/events', '/diff', '/history', '/history/1'].flatMap((part) => [
      `services/shop${part}`,
      `services/blog${part}`,
    ]),
  );
  const { result, requests } = await cluster.audit(() => Promise.all(views.map((view) => get(`/api/v1/${view}`))));
  expect(result.map(({ status }) => status)).toEqual(views.map(() => 200));
  expect((await Promise.all(result.map((answer) => answer.text()))).join()).not.toContain('hunter2');
  expect(requests.filter(({ verb }) => verb !== 'get')).toEqual([]);

  await world.reconcile({ selectors: ['shop'] });
  const { json: history } = await world.cli(['history', 'shop', '--revision', '2', '-o', 'json']);
  await until('services/shop/history/2', { diff: history.diff });
  await until('activity?limit=1', { total: 3, revisions: [{ cluster: 'test', service: 'shop', revision: 2 }] });

  const statusOf = async (path: string, init?: RequestInit) => (await get(path, init)).status;
  for (const path of [
    '/api/v1/instances',
    '/api/v1/overview?token=wrong',
    '/v1/services/shop/web/status',
    '/%61pi/v1/services',
  ])
    expect(await statusOf(path, { headers: {} }), path).toBe(401);
  for (const method of ['POST', 'PUT', 'DELETE', 'OPTIONS'])
    expect(await statusOf('/api/v1/instances', { method })).toBe(405);
  expect((await api('instances?page=2')).error).toContain('takes attention, cluster, limit, namespace, offset, q');
  expect((await api('services/shop.web')).error).toContain('its service, which is shop');
  expect((await api('services/shop/logs?instance=shop.web')).error).toContain('It has web, worker');
  expect(await (await get('/api/v1/services/shop/logs?pod=gone')).text()).toContain('There is no pod');
  for (const query of ['limit=-1', 'attention=some']) expect(await statusOf(`/api/v1/instances?${query}`)).toBe(400);
  for (const path of ['services/none', 'services/shop/history/9', 'instances?cluster=none', 'none'])
    expect(await statusOf(`/api/v1/${path}`), path).toBe(404);
  const { headers, status } = await get(`/api/v1/instances?token=${token}`, {
    method: 'HEAD',
    headers: { origin: 'http://a.test' },
  });
  expect([status, headers.get('access-control-allow-origin')]).toEqual([200, null]);
  expect(headers.get('content-security-policy')).toContain("default-src 'none'");
  const asHost = (host: string) =>
    new Promise((resolve) =>
      request(`${origin}/api/v1/overview?token=${token}`, { headers: { host } }, (answer) =>
        resolve(answer.resume().statusCode),
      ).end(),
    );
  expect(await Promise.all(['localhost:80', 'localhost.a.test', 'a.test'].map(asHost))).toEqual([200, 403, 403]);

  writeFiles(world.tree, service('blog', { web: { instances: 3 } }));
  await until('instances?attention=held&q=blog.web', { instances: [{ state: 'Running', desired_instances: 3 }] });
  world.tree.write('shop/kubernetes.yaml', 'web: [\n');
  const unreadable = { service: 'shop', instance: '', attention: 'problem', state: 'Bad config' };
  await until('instances?service=shop', { counts: { problem: 1 }, instances: [{ ...unreadable, id: 'shop' }] });
  await until('services/shop', { instances: [unreadable], warnings: [expect.stringContaining('kubernetes.yaml')] });
  expect((await world.cli(['status'])).stdout).toMatch(/1 with problems, 1 held.*\n✗ +shop +Bad config/s);
  expect((await world.cli(['status', 'shop', '-o', 'json'])).json).toMatchObject({
    instances: [],
    unreadable: [unreadable],
  });
  child.kill();
  expect(await done).toMatchObject({ status: 0, stderr: '' });
});

it('keeps the row of a pending service until something that it shows has changed', async () => {
  writeFiles(world.tree, { ...settings(), ...service('shop', { web: {} }), ...service('blog', { web: {} }) });
  const stop = new AbortController();
  const options = { ...world.tree.options, kubeconfig: cluster.kubeconfig, signal: stop.signal };
  const board = new Board({ cluster: 'test' }, { signal: stop.signal, onBug: expect.fail });
  const client = await connect(options);
  const running = Promise.all([board.run(client), new Watcher(client, options, board).run()]);
  onTestFinished(async () => {
    vi.useRealTimers();
    stop.abort();
    await running;
  });
  const rowOf = (id: string) => board.picture?.listed.find(({ row }) => row.id === id)?.row;
  await eventually(() => expect(rowOf('shop.web')?.next?.action).toBe('create'));
  const before = rowOf('shop.web');

  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000, shouldAdvanceTime: true });
  writeFiles(world.tree, service('blog', { web: {}, worker: {} }));
  await eventually(() => expect(rowOf('blog.worker')).toBeDefined());
  expect(rowOf('shop.web')).toBe(before);
  await world.cli(['freeze', '--for', '1h', '--reason', 'sale']);
  await eventually(() => expect(rowOf('shop.web')?.next?.cause).toBe('freeze'));

  const frozen = rowOf('shop.web');
  vi.setSystemTime(Date.now() + 29.5 * 60_000);
  await eventually(() =>
    expect(frozen && withFreeze(frozen, board.picture).remarks?.join()).toMatch(/for another 2\dm/),
  );
  expect(rowOf('shop.web')).toBe(frozen);
});

it("suggests a port other than the metrics' for a bad address", async () => {
  const options = {
    listen: 'localhost',
    flag: '--ui',
    access: { token: 'a', hosts: [] },
    boards: [],
    onBug: expect.fail,
  };
  await expect(serveUi(options)).rejects.toThrow(/^--ui: .* Write 127.0.0.1:8080,/);
});

it('refuses a URL for --allow-host, which no request would match', async () => {
  const outcome = await world.cli(['ui', '--no-open', '--allow-host', 'https://aldente.example.com/']);
  expect(outcome).toMatchObject({ status: 2, stderr: expect.stringContaining('not a host name') });
});

it("serves PaaSTA's routes and logs from a standby daemon, which never logs its token", async () => {
  const start = await startLogServer(cluster);
  world.tree.service('shop', { web: {}, auto: { min_instances: 2, max_instances: 3 } });
  world.tree.write('shop/tron-test.yaml', { nightly: { actions: { run: {} } } });
  const flags = ['--lease-namespace', 'aldente'];
  const leader = await startDaemon(world, flags);
  await eventually(async () => expect(await leader.metric('aldente_leader')).toBe(1));
  const token = 'a-token-of-our-own';
  const { output, child, done } = await startDaemon(world, [...flags, '--ui', '127.0.0.1:0'], undefined, {
    ALDENTE_UI_TOKEN: token,
  });
  const { get, until } = clientOf(`http://${jsonLines(output.stderr).find((line) => line.ui).ui}`, token);
  await until('services/shop', { instances: [{ id: 'shop.auto' }, { id: 'shop.web', podCount: 1 }] });

  const paasta = (path: string) => get(`/v1/services/shop/${path}`);
  const documentAt = async (path: string): Promise<Json> => (await paasta(path)).json();
  expect(await documentAt('web/status?new=True&verbose=0&include_envoy=False&all_namespaces=False')).toMatchObject({
    service: 'shop',
    kubernetes_v2: { desired_instances: 1, versions: [{ pods: [{}] }] },
  });
  expect(await (await paasta('web/status?new=True&verbose=1')).text()).not.toContain('":null');
  expect(await documentAt('web/status?new=False')).toMatchObject({ kubernetes: { expected_instance_count: 1 } });
  const { json: bounce } = await world.cli(['status', 'shop.web', '--document', 'bounce']);
  expect(await documentAt('web/bounce_status')).toMatchObject({
    active_versions: bounce.active_versions,
    deploy_status: 'Waiting',
  });
  await world.patch('deployments', 'shop.auto', { spec: { replicas: 2 } });
  await eventually(async () =>
    expect(await documentAt('auto/autoscaler')).toEqual({ desired_instances: 2, calculated_instances: 2 }),
  );
  const unknown = await paasta('wbe/bounce_status');
  expect([unknown.status, unknown.headers.get('content-type'), await unknown.text()]).toEqual([
    404,
    'text/plain; charset=utf-8',
    "No instance named 'shop.wbe' has been configured to run in the test cluster\n",
  ]);
  const others = await Promise.all(
    ['nightly.run/bounce_status', 'web/mesh_status', 'web/status?new=maybe'].map(paasta),
  );
  expect(others.map(({ status }) => status)).toEqual([204, 405, 400]);

  const { items } = await cluster.get(collectionPath('pods'));
  const run = await start(
    items.find(({ metadata }) => metadata.name.startsWith('shop-web')),
    'one',
    '<script>',
  );
  const logs = (query: string, init?: RequestInit) => get(`/api/v1/services/shop/logs?instance=web&${query}`, init);
  await eventually(async () =>
    expect(jsonLines(await (await logs('follow=false&tail=1')).text())).toMatchObject([
      { text: '<script>' },
      { reason: 'done' },
    ]),
  );

  // Readers who take nothing fill every place, and the daemons go on all the same.
  const stop = new AbortController();
  const streams = await Promise.all(Array.from({ length: 21 }, () => logs('', { signal: stop.signal })));
  expect(streams.map(({ status }) => status).sort()).toEqual([...Array(20).fill(200), 429]);
  leader.child.kill();
  world.tree.service('blog', { web: {} });
  await until('instances?q=blog', { instances: [{ next: { action: 'unchanged' } }] });
  stop.abort();

  for (let line = 0; line < 700; line++) run.write('x'.repeat(20_000));
  const flood = await eventually(async () =>
    jsonLines(await (await logs('tail=1000')).text()).filter(({ type }) => type),
  );
  expect([flood[2].text.length, flood.at(-1)]).toEqual([16_384, { type: 'end', reason: 'limit' }]);
  child.kill();
  expect(await done).toMatchObject({ status: 0 });
  expect(output.stdout + output.stderr).not.toContain(token);
});

it("says of each cluster what it lacks, and makes do with a team's rights", async () => {
  const clusters = Object.fromEntries(['test', 'locked', 'nowhere'].map((name) => [name, { context: name }]));
  writeFiles(world.tree, {
    ...settings(),
    ...service('shop', { web: { namespace: 'team' } }),
    ...service('blog', { web: { namespace: 'others' } }),
  });
  await world.deploy();
  writeFiles(world.tree, settings({ clusters }));
  const tokenOf = (name: string) => cluster.serviceAccountToken('team', name);
  const [developer, stranger] = await Promise.all(['developer', 'stranger'].map(tokenOf));
  await cluster.kubectl('-n', 'team', 'create', 'role', 'read', '--verb=get,list,watch', '--resource=*.*');
  await cluster.kubectl(
    '-n',
    'team',
    'create',
    'rolebinding',
    'read',
    '--role=read',
    '--serviceaccount=team:developer',
  );
  const proxy = await startProxy(cluster);
  const kubeconfig = kubeconfigWith({
    test: { server: proxy.server, ca: proxy.ca, token: developer },
    locked: { server: cluster.server, ca: cluster.ca, token: stranger },
  });
  const flags = ['-d', world.tree.soaDir, '--profile', 'standalone', '--kubeconfig', kubeconfig];
  const { until, rows, get, token } = await opened(startCli(['ui', '--no-open', '--no-auth', ...flags]));

  expect(token).toBeUndefined();
  const others = [
    { state: 'forbidden', error: expect.stringContaining('Grant it "list" on "deployments"') },
    { state: 'broken', error: expect.stringContaining('nowhere') },
  ];
  const warnings = expect.arrayContaining([expect.stringContaining('Left out: 1 instance')]);
  await until('overview', { clusters: [{ state: 'ready', warnings }, ...others] });
  expect(await rows()).toEqual(['shop.web']);
  await until('services/shop', { instances: [{ podCount: 1 }] });
  for (const path of ['services/blog', 'instances?cluster=locked'])
    expect((await get(`/api/v1/${path}`)).status).toBe(403);

  proxy.rule = () => ({ type: 'status', status: 401 });
  await until('overview', { clusters: [{ state: 'stale', staleSince: expect.any(String) }, ...others] });
  expect(await rows()).toEqual(['shop.web']);
  expect((await get('/v1/services/shop/web/bounce_status?cluster=test')).status).toBe(599);
  expect(proxy.requests.filter(({ method }) => method !== 'GET')).toEqual([]);
});
