import { expect, it } from 'vitest';
import { jsonLines } from '../support/cli.js';
import { eventually } from '../support/cluster.js';
import { collectionPath, useDeployer } from '../support/deploy.js';
import { startLogServer } from '../support/log-server.js';
import { startProxy } from '../support/proxy.js';

// Every command here has only the rights of the shipped roles.
const world = useDeployer('standalone', { serviceAccount: true });
const { cluster } = world;
const EDITION_2 = { edition: 2, tree: 'acme', clusters: { test: {} }, defaults: { image: 'shop:1' } };

const podsOnce = (count: number) =>
  eventually(async () => {
    const { items } = await cluster.get(collectionPath('pods'));
    expect(items).toHaveLength(count);
    return items;
  });
const mark = ({ metadata }, text: string) => `[${metadata.name}] ${text}\n`;

it('merges the logs of the replicas by time, as text, past a pod that has not started', async () => {
  const start = await startLogServer(cluster);
  world.tree.service('shop', { web: { instances: 3 } });
  await world.deploy();
  const [a, b, pending] = await podsOnce(3);
  const ago = (minutes: number) => Date.now() - minutes * 60_000;
  await start(a, ['crashed', ago(90)]);
  await start(a, ['one', ago(60)], ['\x1b[2Jthree\t🍝', ago(2)]);
  await start(b, ['two', ago(30)], ['four', ago(1)]);
  const logs = (...flags: string[]) => world.cli(['logs', 'shop.web', ...flags]);
  const newest = mark(a, '\\u001b[2Jthree\t🍝') + mark(b, 'four');

  expect(await logs()).toMatchObject({
    status: 0,
    stdout: mark(a, 'one') + mark(b, 'two') + newest,
    stderr: expect.stringContaining(`${pending.metadata.name} has no log of web`),
  });
  expect((await logs('--since', '10m')).stdout).toBe(newest);
  expect((await logs('--previous')).stdout).toBe(mark(a, 'crashed'));
  expect(jsonLines((await logs('--tail', '1', '-o', 'json')).stdout)).toMatchObject([
    { instance: 'shop.web', pod: a.metadata.name, container: 'web', line: '\x1b[2Jthree\t🍝' },
    { line: 'four' },
  ]);
  expect(await logs('--container', 'wbe')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('Use one of web'),
  });

  const { kubeconfig } = await startProxy(cluster, ({ path }) =>
    path.includes(`${a.metadata.name}/log`) ? { type: 'cut-body' } : undefined,
  );
  expect(await world.cli(['logs', 'shop'], { kubeconfig })).toMatchObject({
    status: 1,
    stdout: expect.stringContaining(mark(b, 'four')),
    stderr: expect.stringContaining('was cut off'),
  });
});

it('follows a migration, new pods, a restart and a broken connection, and shows each line once', async () => {
  const start = await startLogServer(cluster);
  world.tree
    .settings(EDITION_2)
    .write('shop/kubernetes.yaml', { web: { before_deploy: 'migrate' }, worker: { image: 'worker:1' } });
  await world.reconcile({ selectors: ['shop.web'] });
  const [job] = await podsOnce(1);
  const migration = await start(job, 'left out');
  const { child, output, done } = world.start(['logs', 'shop', '-f', '--tail', '0']);
  let expected = '';
  const shows = (...lines: string[]) => {
    expected += lines.join('');
    return eventually(() => expect(output.stdout).toBe(expected));
  };
  await eventually(() => expect(migration.followers.size).toBe(1));
  migration.write('migrated');
  await shows(mark(job, 'migrated'));

  await world.deploy({ selectors: ['shop.worker'] });
  const worker = (await podsOnce(2)).find(({ metadata }) => metadata.name !== job.metadata.name);
  const now = Date.now();
  const first = await start(worker, ['tick', now], ['tick', now]);
  await shows(mark(worker, 'tick'), mark(worker, 'tick'));
  for (const follower of first.followers) follower.destroy();
  first.write('tick', now);
  await shows(mark(worker, 'tick'));
  await start(worker, 'again');
  await shows(mark(worker, 'again'));

  // The reader goes, as `head` does.
  child.stdout?.destroy();
  migration.write('unread');
  expect((await done).status).toBe(0);
});

it('shows a line of 20 MB whole', async () => {
  const start = await startLogServer(cluster);
  world.tree.service('shop', { web: { instances: 1 } });
  await world.deploy();
  const [pod] = await podsOnce(1);
  const long = 'é🍝 text '.repeat(1_700_000);
  await start(pod, long, 'next');

  const { status, stdout } = await world.start(['logs', 'shop.web']).done;

  expect([status, stdout === mark(pod, long) + mark(pod, 'next')]).toEqual([0, true]);
});
