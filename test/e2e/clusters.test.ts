// Two clusters of one tree share a control plane here, each in its own namespaces.

import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { historyOfClusters, promote, reconcile, statusOfClusters } from '../../src/index.js';
import { cli, startCli } from '../support/cli.js';
import { eventually, useCluster } from '../support/cluster.js';
import { edition2Tree } from '../support/edition2-tree.js';
import { WAIT } from '../support/edition2-world.js';
import { kubeconfigWith } from '../support/kubeconfigs.js';
import { runKubelet } from '../support/kubelet.js';
import { tempDir } from '../support/tree.js';

const cluster = useCluster();

async function staged(clusters: string, contexts: object = {}) {
  await cluster.reset();
  runKubelet(cluster, { fate: () => 'ready' });
  const tree = edition2Tree({
    'aldente.yaml': `edition: 2\ntree: acme\nnamespace: "{cluster}"\nclusters: {staging: {context: a}, ${clusters}}\n`,
    'shop/service.yaml': 'image: shop:1\n',
    'shop/service-staging.yaml': 'image: shop:2\n',
    'shop/kubernetes.yaml': 'web: {sidecars: {proxy: {image: envoy:1}}}\n',
  });
  const kubeconfig = kubeconfigWith({ a: cluster, b: cluster, ...contexts });
  const options = { soaDir: tree.soaDir, profile: 'standalone', kubeconfig } as const;
  expect(await reconcile({ ...options, ...WAIT, cluster: 'staging' })).toMatchObject({ ok: true });
  const env = { ALDENTE_SOA_DIR: tree.soaDir, ALDENTE_PROFILE: 'standalone', KUBECONFIG: kubeconfig };
  return { tree, options, env };
}

it('promotes what runs, to all targets or none, and never a hand edit', async () => {
  const { tree, options, env } = await staged('eu: {context: nowhere}, us: {}');
  const run = (...args: string[]) => cli(['promote', 'shop', '--from', 'staging', '--to', 'eu,us', ...args], { env });
  const written = () => ['eu', 'us'].map((name) => existsSync(tree.path(`shop/service-${name}.yaml`)));
  tree.write('shop/service-staging.yaml', 'image: shop:3\n').write('shop/kubernetes-eu.yaml', 'report: {}\n');

  expect(await run('--dry-run')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(
      /staging runs shop:2, .*shop:1 → shop:2\n +eu: shop.web, shop.report.*Would write 2/s,
    ),
    stderr: expect.stringContaining("not the tree's shop:3"),
  });
  expect(await run('--soak', '1h', '-o', 'json')).toMatchObject({
    status: 1,
    json: { ok: false, refusals: [{ id: 'shop.web', reason: expect.stringContaining('--soak asks for 1h') }] },
  });
  expect(await run('--to', 'asia')).toMatchObject({ status: 2, stderr: expect.stringContaining('no cluster asia') });
  tree.write('shop/kubernetes-us.yaml', 'web: {container: {image: other:1}}\n');
  expect(await run()).toMatchObject({ status: 2, stderr: expect.stringContaining('would run other:1') });
  expect(written()).toEqual([false, false]);

  tree.write('shop/service-staging.yaml', 'image: shop:2\n');
  for (const line of ['restart shop', 'reconcile --wait', 'scale shop.web 2 --for 1h', 'reconcile --wait'])
    expect(await cli([...line.split(' '), '-c', 'staging'], { env })).toMatchObject({ status: 0 });
  await cluster.kubectl('-n', 'staging', 'rollout', 'status', 'deployment/shop-web');
  const own = 'web: {image: us.example/shop:1, sidecars: {proxy: {image: envoy:0}}}\n';
  tree.write('shop/kubernetes-us.yaml', own);
  const request = { ...options, selector: 'shop', from: 'staging', to: ['eu', 'us'] };
  expect(await promote(request)).toMatchObject({ ok: true, running: [{ image: 'shop:2', revision: 1 }] });
  expect(readFileSync(tree.path('shop/service-eu.yaml'), 'utf8')).toBe('image: shop:2\n');
  expect(readFileSync(tree.path('shop/kubernetes-us.yaml'), 'utf8')).toBe(own.replace(':1', ':2').replace(':0', ':1'));

  await cluster.kubectl('-n', 'staging', 'set', 'image', 'deployment/shop-web', 'proxy=envoy:hotfix');
  expect((await promote(request)).refusals[0].reason).toContain('edited by hand to run envoy:hotfix');
});

it('reads clusters side by side, and loses only the column of one that hangs or has no context of its own', async () => {
  const silent = createServer((socket) => socket.on('error', () => {}));
  await new Promise<void>((resolve) => silent.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void silent.close());
  const hung = {
    server: `https://127.0.0.1:${(silent.address() as { port: number }).port}`,
    ca: cluster.ca,
    token: 't',
  };
  const { tree, options, env } = await staged('eu: {context: b}, us: {context: hung}, asia: {}', { hung });
  tree.write('blog/kubernetes-eu.yaml', 'web: {image: blog:1}\n');

  const limited = { ...options, timeoutMs: 3000 };
  const [status, history] = await Promise.all([statusOfClusters(limited), historyOfClusters(limited)]);
  const lost = [
    { cluster: 'us', error: expect.stringContaining('Timed out after 3s') },
    { cluster: 'asia', error: expect.stringContaining('same context "a" as staging') },
  ];
  expect(status).toMatchObject({ ok: false, clusters: [{ cluster: 'staging' }, { cluster: 'eu' }, ...lost] });
  expect(status.services[1].clusters).toEqual({
    staging: { health: 'healthy', versions: ['2'], ready: 1, wanted: 1 },
    eu: { health: 'not-deployed', versions: [], ready: 0, wanted: 1 },
  });
  expect(history).toMatchObject({ clusters: [{}, {}, ...lost], revisions: [{ cluster: 'staging', revision: 1 }] });

  tree.write('aldente.yaml', readFileSync(tree.path('aldente.yaml'), 'utf8').replace(/b}, us.*/, 'a}}'));
  const run = (...args: string[]) => cli([...args, '--all-clusters'], { env });
  expect(await run('status', 'shop', 'blog')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/blog +- +not deployed\nshop +2 healthy +not deployed\n.*have the same context/s),
  });
  expect((await run('history', 'shop')).stdout).toMatch(/CLUSTER +SERVICE.*\nstaging +shop +1 /);
  for (const args of [
    ['status', 'shpo'],
    ['history', 'shpo'],
    ['status', '--context', 'a'],
  ])
    expect(await run(...args)).toMatchObject({ status: 2, stdout: '' });
});

it("hands a ready pod that is no canary's over to kubectl, with its exit status and signals", async () => {
  const { tree, options, env } = await staged('eu: {context: b}');
  const pods = async () => (await cluster.get('/api/v1/namespaces/staging/pods')).items;
  const [{ metadata }] = await pods();
  tree.write('shop/service-staging.yaml', 'image: shop:3\ncanary: [10%, 50%]\nobserve: 1h\n');
  expect(await reconcile({ ...options, cluster: 'staging' })).toMatchObject({ ok: true });
  await eventually(async () =>
    expect((await pods()).map(({ status }) => status.phase)).toEqual(['Running', 'Running']),
  );
  const early = await promote({ ...options, selector: 'shop', from: 'staging', to: ['eu'] });
  expect(early.refusals[0].reason).toContain('still in its canary');

  const bin = tempDir();
  const run = (...args: string[]) => startCli(['-c', 'staging', ...args], { env: { ...env, PATH: bin } });
  expect(await run('exec', 'shop', '--', 'ls').done).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('kubectl is not in $PATH'),
  });
  const script = `trap 'exit 9' TERM; printf '%s\\n' "$@"; [ "$3" = exec ] && exit 7; while :; do /bin/sleep 0.1; done`;
  writeFileSync(`${bin}/kubectl`, `#!/bin/sh\n${script}\n`);
  chmodSync(`${bin}/kubectl`, 0o755);
  const where = [`--kubeconfig=${env.KUBECONFIG}`, '--context=a'];
  const args = ['exec', '--namespace=staging', metadata.name, '--container=web', '--', 'echo', '$HOME; a', '-c', ''];
  expect(await run('exec', 'shop.web', '--', 'echo', '$HOME; a', '-c').done).toMatchObject({
    status: 7,
    stdout: [...where, ...args].join('\n'),
  });
  const forward = run('port-forward', 'shop.web', '9000:http', '-o', 'json');
  await eventually(() => expect(forward.output.stderr).toContain(`pod/${metadata.name}\n9000:http`));
  forward.child.kill('SIGTERM');
  expect(await forward.done).toMatchObject({ status: 9, json: { pod: metadata.name, context: 'a' } });

  expect((await cli(['exec', '-c', 'eu', 'shop', '--', 'ls'], { env })).status).toBe(1);
  expect((await cli(['exec', '-c', 'staging', 'shop', '--container', 'x', '--', 'ls'], { env })).status).toBe(2);
  expect((await cli(['port-forward', '-c', 'staging', 'shop', '99999'], { env })).status).toBe(2);
});
