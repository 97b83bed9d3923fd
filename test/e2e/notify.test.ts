import { afterEach, expect, it, vi } from 'vitest';
import { startChat, WEBHOOK_TOKEN } from '../support/chat.js';
import { actions, cli } from '../support/cli.js';
import { startDaemon } from '../support/daemon.js';
import { useShop, WAIT } from '../support/edition2-world.js';
import { committed } from '../support/git.js';
import { plainDeployment, service, settings, tagOf, version, web } from '../support/shop.js';
import { tempDir } from '../support/tree.js';

const world = useShop();
const { cluster } = world;
afterEach(() => vi.unstubAllEnvs());

async function notifying(more = {}, answer?: Parameters<typeof startChat>[0]) {
  const chat = await startChat(answer);
  vi.stubEnv('CHAT_URL', chat.url);
  world.write(settings({ notify: [{ url_env: 'CHAT_URL', format: 'json', ...more }] }));
  return { ...chat, env: { CHAT_URL: chat.url } };
}

it('tells once of a deploy, of a failure with its rollback, and of a rollback by hand', async () => {
  world.runPods((pod) => (tagOf(pod) === 'bad' ? 'broken' : 'fine'));
  const chat = await notifying();
  const told = () => chat.messages.splice(0).flatMap(({ events }) => events);
  world.write({ ...web(), ...service('blog', { web: {} }) });
  const git = committed(world.tree);
  await world.diff();
  await world.reconcile({ ...WAIT, by: 'ada' });
  await world.expectIdle();
  expect(chat.told()).toEqual([['healthy blog', 'healthy shop']]);
  expect(told()[0]).toMatchObject({ by: 'ada', commit: { subject: 'base' } });

  world.write(web({ ...version('bad'), on_failure: 'rollback' }));
  git('commit', '-qam', 'Break it');
  await Promise.all([1, 2].map(() => world.reconcile({ ...WAIT, by: 'bob' })));
  expect(told().filter(({ event }) => event !== 'healthy')).toMatchObject([
    {
      ...{ event: 'rolled-back', failed: true, by: 'bob', commit: { subject: 'Break it' } },
      cause: expect.stringContaining('shop.web: '),
      versions: [{ from: version('bad').image, to: version(1).image }],
    },
  ]);

  world.write(service('blog', { web: version(2) }));
  await world.reconcile({ ...WAIT, selectors: ['blog'] });
  told();
  const args = ['rollback', 'blog', '--reason', 'slow', '--by', 'eve'];
  await world.cli([...args, '--dry-run'], chat);
  await world.cli(args, chat);
  expect(told()).toMatchObject([{ event: 'rolled-back', service: 'blog', by: 'eve', reason: 'slow' }]);
});

it('tells of a scale, a restart, and a canary that waits for approval', async () => {
  world.runPods();
  await world.converge(web(), WAIT);
  const chat = await notifying({ events: ['started', 'healthy', 'approval'] });
  await world.cli(['scale', 'shop.web', '2', '--for', '1h'], chat);
  await world.cli(['restart', 'shop'], chat);
  expect(chat.messages.splice(0).flatMap(({ events }) => events)).toMatchObject([
    { event: 'healthy', kind: 'scale', scale: 'replicas: 1 → 2 for 1h' },
    { event: 'started', kind: 'restart' },
  ]);

  world.write(web({ ...version(2), canary: ['manual'] }));
  const approvals = () =>
    chat
      .told()
      .flat()
      .filter((each) => each.startsWith('approval'));
  await expect.poll(() => world.reconcile().then(approvals)).not.toEqual([]);
  await world.reconcile();
  expect(approvals()).toEqual(['approval shop.web']);
});

it('tells of a block once, whichever runs see it, and again after it was free', async () => {
  const chat = await notifying({ events: ['blocked'] });
  const addStranger = () =>
    cluster.api('POST', '/apis/apps/v1/namespaces/shop/deployments', plainDeployment('shop-web'));
  const cached = { cacheDir: tempDir() };
  await world.ensureNamespace('shop');
  await addStranger();
  world.write({ ...web(), ...service('blog', { web: { instances: 0 } }) });
  vi.stubEnv('CHAT_URL', '');
  expect(actions(await world.reconcile())['shop.web']).toBe('blocked');
  vi.stubEnv('CHAT_URL', chat.url);
  await Promise.all([1, 2, 3].map(() => world.reconcile()));
  const shards = [0, 1].map((index) => ({ shard: { index, count: 2 } }));
  for (const options of [{ selectors: ['blog'] }, ...shards, cached, cached]) await world.expectIdle(options);
  expect(chat.told()).toEqual([['blocked shop.web']]);

  world.write({ shop: null });
  await world.reconcile(cached);
  expect((await world.read('configmaps', 'aldente-test.acme.blocked', 'aldente')).data).toBeUndefined();
  world.write(web());
  await world.reconcile(cached);
  expect(chat.told()).toEqual([['blocked shop.web'], ['blocked shop.web']]);
});

it('the daemon sends a change to several services as one message, at the latest at a signal', async () => {
  const chat = await notifying({ events: ['started'], services: ['s*'] });
  world.write({ ...web(), ...service('search', { web: {} }), ...service('blog', { web: {} }) });
  const daemon = await startDaemon(world, ['--no-leader-election'], undefined, chat.env);
  await expect.poll(() => daemon.did('create')).toHaveLength(3);
  daemon.child.kill('SIGTERM');
  await daemon.done;
  expect(chat.told()).toEqual([['started search', 'started shop']]);
});

it('a webhook that hangs is a warning, and notify test tells it from one that works', async () => {
  const hanging = await notifying({ events: ['started'] }, () => {});
  world.write(web());
  const { done } = world.start(['reconcile', '-vv'], hanging);
  await expect.poll(() => hanging.messages).toHaveLength(1);
  expect(await world.read('deployments')).toBeDefined();
  const { status, stdout, stderr } = await done;
  expect([status, stderr]).toEqual([0, expect.stringContaining('$CHAT_URL is out of reach: no answer in 4s')]);
  expect(stdout + stderr).not.toContain(WEBHOOK_TOKEN);

  const chat = await startChat();
  world.write(settings({ notify: ['CHAT_URL', 'UNSET_URL'].map((url_env) => ({ url_env, format: 'slack' })) }));
  const test = await cli(['notify', 'test', '-o', 'json', ...world.tree.flags], { env: { CHAT_URL: chat.url } });
  expect(test).toMatchObject({
    status: 1,
    json: { ok: false, webhooks: [{ ok: true }, { urlEnv: 'UNSET_URL', ok: false }] },
  });
  expect(chat.messages).toMatchObject([{ text: "A test of aldente's notifications for test" }]);
});
