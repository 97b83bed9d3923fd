import { beforeAll, expect, it } from 'vitest';
import { history, status, wait } from '../../src/index.js';
import { eventually } from '../support/cluster.js';
import { collectionPath } from '../support/deploy.js';
import { useShop, WAIT } from '../support/edition2-world.js';
import { committed } from '../support/git.js';
import { startProxy } from '../support/proxy.js';
import { conf, MOUNTED, service, settings, signed, tagOf, version, web } from '../support/shop.js';

const world = useShop();
const { cluster } = world;
/** It has only the role `aldente-read`. */
let reader: string;
const asReader = (more = {}) => ({ ...world.tree.options, kubeconfig: reader, timeoutMs: 20_000, ...more });
const runPods = () => world.runPods((pod) => (tagOf(pod) === 'bad' ? 'no-image' : 'fine'));

beforeAll(async () => {
  reader = cluster.kubeconfigFor({ token: await cluster.serviceAccountToken('aldente', 'aldente-ci') });
});

it('lists who deployed what and how it ended, and shows the diff of a revision', async () => {
  runPods();
  world.write({ ...web(MOUNTED), ...conf('colour = red\n'), ...service('blog', { web: {} }) });
  const git = committed(world.tree);
  await world.deploy({ ...WAIT, by: 'ada' });
  world.write({ ...web({ ...MOUNTED, ...version(2), env: { A: 'b' } }), ...conf('colour = blue\n') });
  git('commit', '-qam', 'Go blue \x1b[2J');
  await world.deploy({ ...WAIT, by: 'bob' });
  world.write(web({ ...MOUNTED, ...version('bad') }));
  await world.reconcile({ ...WAIT, rollback: true, by: 'eve' });

  const { stdout } = await world.cli(['history', 'shop'], { kubeconfig: reader });
  expect(stdout).toMatch(/shop +4 .* aldente .*back to revision 2; web: bad → 2/);
  expect(stdout).toMatch(/shop +3 .* rolled-back +eve +[0-9a-f]{7}\+ .*2 → bad.*\n +shop\.web: /);
  expect(stdout).toMatch(/shop +2 .* healthy +bob +[0-9a-f]{7} Go blue \\u001b\[2J .*1 → 2/);
  const diff = await world.cli(['history', 'shop', '--revision', '2']);
  expect(diff.stdout).toMatch(/Since revision 1:\n↑ new code +shop\.web.*env A: added b.*colour = red.*colour = blue/s);
  expect(await world.cli(['history', 'shop', '--revision', '9'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('These are kept: 1'),
  });
  expect((await world.cli(['status'])).stdout).toMatch(/✗ +shop\.web .* 4 +blocked: The version bad was rejected/);
  expect((await world.cli(['status', 'shop.web', '--document', 'bounce'])).json.rejected_config_sha).toMatch(/^config/);

  world.write({ shop: null });
  const recent = await cluster.audit(() => history(asReader({ sinceMs: 3_600_000 })));
  expect(recent.requests).toHaveLength(1);
  expect(recent.result.revisions.map(({ service, revision }) => `${service} ${revision}`).slice(0, 3)).toEqual([
    'shop 4',
    'shop 3',
    'shop 2',
  ]);
  expect((await history(asReader({ selectors: ['shop'] }))).revisions).toHaveLength(4);
});

it('reports a record that is damaged, from a later version or gone', async () => {
  await world.converge({ ...service('a', { web: {} }), ...service('b', { web: {} }), ...service('c', { web: {} }) });
  const { items } = await cluster.get(collectionPath('configmaps'));
  const pathOf = (name: string) => {
    const { metadata } = items.find(({ data }) => data?.service === name);
    return world.path('configmaps', metadata.name, metadata.namespace);
  };
  await cluster.api('PATCH', pathOf('a'), { data: { history: '{' } });
  await cluster.api('PATCH', pathOf('b'), { data: { version: '99' } });
  await cluster.api('DELETE', pathOf('c'));
  const warnings = [/of a, .* is damaged/, /of b, .* later version/, /no history: c\./].map((text) =>
    expect.stringMatching(text),
  );
  for (const selectors of [[], ['a', 'b', 'c.web']])
    expect(await history(asReader({ selectors }))).toMatchObject({ revisions: [], warnings });
  await expect(history(asReader({ selectors: ['d'] }))).rejects.toThrow('"d" matches nothing');
});

it('waits for whoever deploys, through an outage, past an earlier failure, and for no older commit', async () => {
  runPods();
  world.write({ ...web(version('bad')), ...service('blog', { web: {} }), ...service('wiki', { web: {} }) });
  const git = committed(world.tree);
  await world.reconcile(WAIT);
  const failed = await cluster.audit(() => world.cli(['wait'], { kubeconfig: reader }));
  expect(failed.result).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/✗ failed +shop\.web\n.*revision 1 has failed/),
  });
  expect([failed.writes, failed.recordWrites]).toEqual([[], []]);

  world.write({ ...web(version(2)), wiki: null });
  git('commit', '-qam', 'Mend it');
  // A wait that is over before its first look has ended rejects.
  expect(await eventually(() => wait(asReader({ timeoutMs: 1500 })))).toMatchObject({
    ok: false,
    stopped: expect.stringContaining('Timed out'),
    instances: [{ state: 'done' }, { id: 'shop.web', state: 'waiting' }, { id: 'wiki.web', state: 'waiting' }],
  });

  const proxy = await startProxy(cluster);
  const waiting = world.start(['wait'], { kubeconfig: proxy.kubeconfig });
  await eventually(() => expect(waiting.output.stderr).toContain('Waiting for shop.web'));
  proxy.rule = () => ({ type: 'status', status: 403 });
  await eventually(() => expect(waiting.output.stderr).toContain('The wait goes on'));
  proxy.rule = undefined;
  await world.deploy(WAIT);
  expect((await waiting.done).status).toBe(0);

  git('checkout', '-q', 'HEAD~');
  expect(await world.cli(['wait'], { kubeconfig: reader })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('or a later commit'),
  });
});

it('shows a pending image and secret, a pending delete, and the hold of a rollback', async () => {
  runPods();
  await world.converge({ ...web(), ...service('blog', { web: {} }), ...service('wiki', { web: {} }) }, WAIT);
  world.write({ ...web(version(2)), wiki: null });
  const { stdout } = await world.cli(['status']);
  expect(stdout).toMatch(/… +shop\.web +Running +1\/1 +1 +1 +next pass: new code \(1 → 2\)/);
  expect(stdout).toMatch(/… +wiki\.web +Leaving .* next pass: delete/);

  await world.deploy(WAIT);
  await world.cli(['rollback', 'shop', '--reason', 'slow', '--by', 'ada', '--wait']);
  expect((await world.cli(['status', 'shop.web'])).stdout).toMatch(
    /held: Rolled back from 2 to 1 \(revision 1\) by ada: slow.*Revision 3 \(healthy\)/s,
  );
  expect(await wait(asReader())).toMatchObject({
    ok: false,
    instances: expect.arrayContaining([expect.objectContaining({ state: 'failed' })]),
  });

  world.write({ ...service('blog', { web: { env: { PW: 'SECRET(pw)' } } }), ...signed('pw', 'abc', 'blog') });
  expect((await world.cli(['status', 'blog.web'])).stdout).toMatch(/next pass: config bounce \(env PW.*blog\.pw@blog/s);
});

it('shows a team its status with rights in its own namespace alone', async () => {
  runPods();
  await world.converge({ ...settings({ state_namespace: 'shop' }), ...web(), ...service('blog', { web: {} }) }, WAIT);
  const token = await cluster.serviceAccountToken('shop', 'team');
  for (const name of ['aldente-read', 'aldente-wait'])
    await cluster.api('POST', collectionPath('rolebindings', 'shop'), {
      metadata: { name: `team-${name}` },
      roleRef: { kind: 'ClusterRole', name },
      subjects: [{ kind: 'ServiceAccount', namespace: 'shop', name: 'team' }],
    });
  const options = { ...world.tree.options, kubeconfig: cluster.kubeconfigFor({ token }) };
  const row = { service: 'shop', state: 'Running', next: { action: 'unchanged' }, revision: { revision: 1 } };
  for (const selector of ['shop', 'sh*'])
    await eventually(async () =>
      expect(await status({ ...options, selectors: [selector] })).toMatchObject({
        error_message: undefined,
        plan_error: undefined,
        instances: [row],
      }),
    );
  expect(await status(options)).toMatchObject({
    error_message: expect.stringContaining('in the namespace blog'),
    plan_error: expect.any(String),
    instances: [{ service: 'blog' }, { service: 'shop', state: 'Running' }],
  });
});
