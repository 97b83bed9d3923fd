// Whole passes over a bad connection. The client's own tests cover credentials, proxies and TLS.
import { beforeEach, expect, it } from 'vitest';
import { actions, instanceIn } from '../support/cli.js';
import { collectionPath, useDeployer } from '../support/deploy.js';
import { isWrite } from '../support/kill.js';
import { type Fault, startProxy } from '../support/proxy.js';
import { seal } from '../support/secrets.js';

const world = useDeployer();
const { cluster } = world;
const KEYS = { env: { KEY: 'SECRET(key)' }, max_instances: 2 };
const fleet = (keys = {}) => Object.fromEntries(['a', 'b', 'c', 'd'].map((name) => [name, { ...KEYS, ...keys }]));
const images = async () =>
  (await cluster.api('GET', collectionPath('deployments'))).items
    .map(({ spec }) => spec.template.spec.containers[0].image.at(-1))
    .join('');

beforeEach(async () => {
  await world.ensureNamespace('paastasvc-shop');
  const metadata = { name: 'paastasvc-shop-secret-shop-key-signature' };
  await cluster.api('POST', collectionPath('configmaps', 'paastasvc-shop'), { metadata, data: { signature: 'v1' } });
  world.tree.service('shop', fleet());
  await world.deploy();
});

const EXPIRING = {
  kind: 'ConfigMapList',
  apiVersion: 'v1',
  metadata: { resourceVersion: '1', continue: 'more' },
  items: [],
};

it.each<[string, (path: string) => Fault, string[]]>([
  [
    'page 2 always expires',
    (path) =>
      path.includes('continue=') ? { type: 'status', status: 410 } : { type: 'status', status: 200, body: EXPIRING },
    [],
  ],
  ['they are forbidden', () => ({ type: 'status', status: 403 }), []],
  ['they are forbidden, for one instance', () => ({ type: 'status', status: 403 }), ['shop.a']],
  ['a gateway answers 404, for one instance', () => ({ type: 'status', status: 404, body: '<html>' }), ['shop.a']],
  ['a login page answers', () => ({ type: 'status', status: 200, body: '<html>' }), []],
])('makes no plan without the signatures: %s', async (_, fault, selectors) => {
  const proxy = await startProxy(cluster, ({ path }) => (path.includes('/configmaps') ? fault(path) : undefined));
  world.tree.service('shop', fleet(), '2');
  expect((await world.cli(['reconcile', ...selectors], { kubeconfig: proxy.kubeconfig })).status).toBe(2);
  expect(proxy.requests.filter(isWrite)).toEqual([]);
  expect(await images()).toBe('1111');
});

it('reads a list again whose body was cut short, and bounces nothing', async () => {
  const seen = new Set<string>();
  const { kubeconfig } = await startProxy(cluster, ({ path }) =>
    seen.size < seen.add(path).size ? { type: 'cut-body' } : undefined,
  );
  expect((await world.expectIdle({ kubeconfig })).summary.unchanged).toBe(4);
});

it('converges when a third of the requests fail', async () => {
  const faults: Fault[] = [
    { type: 'status', status: 429, retryAfter: 0 },
    { type: 'status', status: 503 },
    { type: 'reset' },
    { type: 'drop-answer' },
  ];
  let count = 0;
  const { kubeconfig } = await startProxy(cluster, () =>
    ++count % 3 === 0 ? faults[count % faults.length] : undefined,
  );
  const { d: _, ...kept } = fleet();
  world.tree.service('shop', kept, '2').service('more', fleet(), '2');
  await world.deploy({ kubeconfig });
  expect((await world.expectIdle()).summary.unchanged).toBe(7);
  expect(await world.names('deployments')).not.toContain('shop-d');
});

it('takes a write whose answer was lost for done, once it has read the object', async () => {
  const seen = new Set<string>();
  const isFirstTry = ({ method, path, body }) => seen.size < seen.add(`${method} ${path} ${body?.metadata?.name}`).size;
  const { kubeconfig } = await startProxy(cluster, (request) =>
    isWrite(request) && isFirstTry(request) ? { type: 'drop-answer' } : undefined,
  );
  world.tree.service('shop', { a: KEYS, b: KEYS, e: KEYS }, '2').service('lost', { web: KEYS });

  expect((await world.deploy({ kubeconfig })).summary).toMatchObject({ create: 2, 'new-code': 2, delete: 2 });
  expect((await world.expectIdle()).summary.unchanged).toBe(4);
});

it.each(['--request-timeout', '--timeout'])('ends by %s when the server never answers, and names it', async (flag) => {
  const proxy = await startProxy(cluster, () => ({ type: 'hang' }));
  const { status, stderr } = await world.cli(['reconcile', flag, '300ms'], { kubeconfig: proxy.kubeconfig });
  expect([status, stderr]).toEqual([2, expect.stringContaining(proxy.server)]);
  expect(await images()).toBe('1111');
});

it('goes on when one write hangs, and stops when the server has gone silent', async () => {
  const proxy = await startProxy(cluster, ({ method, path }) =>
    method === 'PATCH' && path.includes('shop-a') ? { type: 'hang' } : undefined,
  );
  const options = { kubeconfig: proxy.kubeconfig, concurrency: 1, requestTimeoutMs: 1500 };
  world.tree.service('shop', fleet(), '2');
  expect((await world.reconcile(options)).summary).toMatchObject({ failed: 1, 'new-code': 3 });

  let silent = false;
  proxy.rule = (request) => {
    silent ||= isWrite(request);
    return silent ? { type: 'hang' } : undefined;
  };
  world.tree.service('shop', fleet(), '3');
  expect(await world.reconcile(options)).toMatchObject({
    ok: false,
    stopped: expect.stringContaining(proxy.server),
    summary: { failed: 1, deferred: 3 },
  });
  expect(await images()).toBe('1222');
});

it('names the verb and the resource that RBAC withholds', async () => {
  const rbac = '/apis/rbac.authorization.k8s.io/v1';
  await cluster.api('POST', `${rbac}/clusterroles`, {
    metadata: { name: 'reader' },
    rules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }],
  });
  const subjects = [{ kind: 'ServiceAccount', namespace: 'default', name: 'weak' }];
  await cluster.api('POST', `${rbac}/clusterrolebindings`, {
    metadata: { name: 'reader' },
    roleRef: { kind: 'ClusterRole', name: 'reader' },
    subjects,
  });
  const kubeconfig = cluster.kubeconfigFor({ token: await cluster.serviceAccountToken('default', 'weak') });
  world.tree.service('shop', fleet(), '2');

  await expect
    .poll(async () => instanceIn(await world.reconcile({ kubeconfig }), 'shop.a').reason)
    .toContain('Grant it "patch" on "deployments"');
  expect(await images()).toBe('1111');
});

it('on SIGTERM, even twice as `timeout` sends it, finishes the write in flight, starts nothing new, and says what is left', async () => {
  world.tree.service('shop', fleet(), '2');
  const proxy = await startProxy(cluster);
  const { child, output, done } = world.start(['reconcile', '--concurrency', '1', '-o', 'json'], {
    kubeconfig: proxy.kubeconfig,
  });
  proxy.rule = async ({ path, method }) => {
    if (method !== 'PATCH' || !path.includes('/deployments/')) return undefined;
    child.kill('SIGTERM');
    await expect.poll(() => output.stderr).toContain('SIGTERM');
    child.kill('SIGTERM');
    return undefined;
  };

  const { status, json } = await done;
  expect([status, json.stopped]).toEqual([1, 'Stopped by SIGTERM']);
  expect(actions(json)).toEqual({
    'shop.a': 'new-code',
    'shop.b': 'deferred',
    'shop.c': 'deferred',
    'shop.d': 'deferred',
  });
  expect(await images()).toBe('2111');
});

it('does not wait for a write that hangs after a second Ctrl-C', async () => {
  world.tree.service('shop', fleet(), '2');
  const proxy = await startProxy(cluster, ({ method }) => (method === 'PATCH' ? { type: 'hang' } : undefined));
  const { child, done } = world.start(['reconcile'], { kubeconfig: proxy.kubeconfig });
  await expect.poll(() => proxy.requests.some(({ method }) => method === 'PATCH')).toBe(true);
  // A signal that follows the first at once is taken for its echo.
  await expect.poll(() => child.kill('SIGINT')).toBe(false);
  expect((await done).status).toBe(130);
});

it.each(['reconcile', 'secrets sync', 'resources sync'])('%s drops its reads on SIGTERM', async (command) => {
  const kube_kind = { singular: 'Flink', plural: 'flinks' };
  const kinds = [{ file_prefix: 'flink', group: 'yelp.com', version: 'v1', kube_kind }];
  await seal(world.tree.write('aldente.yaml', { kubernetes_custom_resources: kinds }), 'shop', 'key', 'value');
  const proxy = await startProxy(cluster);
  const { child, done } = world.start(command.split(' '), { kubeconfig: proxy.kubeconfig });
  proxy.rule = () => {
    child.kill('SIGTERM');
    return { type: 'hang' };
  };

  const { status, stderr } = await done;
  expect(status).toBe(2);
  expect(stderr).toContain('Stopped by SIGTERM');
});
