import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { actions, instanceIn } from '../support/cli.js';
import { startDaemon } from '../support/daemon.js';
import { useShop, WAIT } from '../support/edition2-world.js';
import { committed } from '../support/git.js';
import { startProxy } from '../support/proxy.js';
import { IDENTITY, seal } from '../support/secrets.js';
import { conf, configMap, HOSTED, MOUNTED, service, shop, tagOf, version, web } from '../support/shop.js';

const world = useShop();
const { cluster } = world;
const runPods = () => world.runPods((pod) => ({ bad: 'broken', missing: 'no-image' })[tagOf(pod)] ?? 'fine');
const tag = async () => tagOf(await world.read('deployments'));
const records = async () =>
  (await cluster.get('/api/v1/namespaces/aldente/configmaps?labelSelector=aldente.dev/history-of')).items;
const history = async (name = 'shop') =>
  JSON.parse((await records()).find(({ data }) => data.service === name).data.history);
const outcomes = async () => (await history()).revisions.map(({ outcome }) => outcome);

it('rollback restores a service that ran before it had a record, with no folder, and release ends that', async () => {
  runPods();
  const files = (n: number) => ({
    ...web({ ...version(n), ...MOUNTED, ...HOSTED, expose: { port: 80 + n, host: `v${n}.example.com` }, instances: n }),
    ...conf(`file ${n}`),
    'shop/manifests/a.yaml': configMap('plain', { data: { n: `${n}` } }),
  });
  await world.converge(files(1), WAIT);
  await cluster.api('DELETE', `/api/v1/namespaces/aldente/configmaps/${(await records())[0].metadata.name}`);
  const before = (await world.read('deployments')).spec.template;
  await world.converge(files(2), WAIT);
  world.write({ shop: null });

  const args = ['rollback', 'shop', '--reason', 'errors', '--by', 'ada', '-o', 'json'];
  const dry = await cluster.audit(() => world.cli([...args, '--dry-run']));
  expect([actions(dry.result.json)['shop.web'], dry.writes, dry.recordWrites]).toEqual(['new-code', [], []]);
  expect((await world.cli([...args, '--wait'])).json).toMatchObject({
    ok: true,
    rollbacks: [{ from: 2, to: 1, revision: 3 }],
  });
  expect((await world.read('deployments')).spec).toMatchObject({ replicas: 2, template: before });
  expect((await world.read('services')).spec.ports).toMatchObject([{ port: 81 }]);
  expect((await world.read('ingresses')).spec.rules[0].host).toBe('v1.example.com');
  expect((await world.read('configmaps', 'plain')).data).toEqual({ n: '1' });
  expect(await outcomes()).toEqual(['healthy', 'healthy', 'healthy']);

  world.write(files(2));
  expect(actions(await world.expectIdle())).toEqual({ 'shop.web': 'held', 'shop.manifests': 'held' });
  expect((await world.cli(['rollback', 'shop', '--to', '9', '--reason', 'x'])).stderr).toContain(
    '1 (healthy), 2 (healthy)',
  );
  await world.cli(['release', 'shop']);
  await world.converge({});
  expect(await tag()).toBe('2');
});

it('an idle pass writes nothing once the revision has ended, and reads no closed record', async () => {
  runPods();
  await world.converge(web(), WAIT);
  const { requests, recordWrites } = await cluster.audit(() => world.reconcile());
  expect(recordWrites).toEqual([]);
  const selectors = requests
    .filter(({ resource }) => resource === 'configmaps')
    .map(({ uri }) => new URL(uri, 'http://x').searchParams.get('labelSelector'));
  expect(
    selectors.filter((selector) => !/^!aldente.dev\/history-of$|aldente.dev\/active$/.test(selector ?? '')),
  ).toEqual([]);
});

it('the daemon reports a tag that does not exist, and a later run with --rollback goes back', async () => {
  runPods();
  await world.converge(web(), WAIT);
  const daemon = await startDaemon(world, ['--no-leader-election']);
  world.write(web(version('missing')));
  await expect.poll(() => daemon.metric('aldente_rollouts_failed')).toBe(1);
  expect(daemon.did('failed')).toEqual(['shop.web']);
  expect(await daemon.metric('aldente_instances{outcome="failed"}')).toBe(1);

  const report = await world.reconcile({ ...WAIT, rollback: true, selectors: ['shop.web'] });
  expect(instanceIn(report, 'shop.web')).toMatchObject({
    rollout: 'rolled-back',
    reason: expect.stringContaining('from missing to 1'),
  });
  await expect.poll(outcomes).toEqual(['healthy', 'failed', 'healthy']);
  expect(await tag()).toBe('1');
});

it('the daemon rolls a crashing version back, and leaves kubectl rollout undo standing', async () => {
  runPods();
  const files = (tagged, keys = {}) => web({ ...version(tagged), on_failure: 'rollback', ...keys });
  await world.converge(files(1), WAIT);
  const daemon = await startDaemon(world, ['--no-leader-election']);
  world.write(files('bad'));
  await expect.poll(outcomes).toEqual(['healthy', 'rolled-back', 'healthy']);
  world.write(files(2));
  await expect.poll(outcomes).toEqual(['healthy', 'rolled-back', 'healthy', 'healthy']);

  await cluster.kubectl('-n', 'shop', 'rollout', 'undo', 'deployment/shop-web');
  await expect.poll(() => daemon.did('held')).toEqual(['shop.web']);
  world.write(files(2, { env: { A: 'b' }, instances: 2 }));
  await expect.poll(async () => (await world.read('deployments')).spec.replicas).toBe(2);
  expect(await tag()).toBe('1');
});

it.each(['a full clone', 'a shallow clone that lacks the newer commit'])(
  'a late pass from %s undoes nothing',
  async (kind) => {
    const asAdmin = {
      kubeconfig: cluster.kubeconfig,
      ageIdentityFile: world.tree.write('../key', IDENTITY).path('../key'),
    };
    const SECRET = { env: { PW: 'SECRET(pw)' } };
    world.write({ ...web(SECRET), ...service('other', { a: {}, b: {} }) });
    await seal(world.tree, 'shop', 'pw', 'leaked');
    const git = committed(world.tree);
    const late = cluster.tempPath('late');
    if (kind !== 'a full clone') git('clone', '-q', '--depth=1', `file://${world.tree.dir}`, late);
    await world.deploy(asAdmin);

    world.write({ ...web({ ...SECRET, ...version(2) }), ...service('new', { web: { image: 'new:1' } }) });
    await seal(world.tree, 'shop', 'pw', 'fresh');
    git('add', '.');
    // A full clone goes by ancestry, whatever the dates say.
    const date = kind === 'a full clone' ? '2001-01-01T00:00:00Z' : new Date(Date.now() + 60_000).toISOString();
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', 'commit', '-qm', 'Ship 2'], {
      cwd: world.tree.dir,
      env: { PATH: process.env.PATH, GIT_COMMITTER_DATE: date },
    });
    await world.deploy(asAdmin);
    expect((await history()).commit).toEqual({
      sha: git('rev-parse', 'HEAD').trim(),
      subject: 'Ship 2',
      author: 't',
      time: expect.any(String),
    });

    git('checkout', '-q', 'HEAD~');
    const soaDir = kind === 'a full clone' ? world.tree.soaDir : `${late}/services`;
    const report = await world.expectIdle({ ...asAdmin, soaDir });
    expect(actions(report)).toMatchObject({ 'shop.web': 'blocked', 'new.web': 'blocked' });
    expect(actions(report.secrets)).toEqual({ 'shop.pw@shop': 'blocked' });
    await world.deploy({ ...asAdmin, soaDir, allowOlderCommit: true });
    expect(await tag()).toBe('1');
  },
);

it('scaling that goes ahead of a deferred bounce is tried again after a conflict', async () => {
  runPods();
  await world.converge(shop({ web: { min_instances: 2, max_instances: 4 } }), WAIT);
  world.write(shop({ web: { min_instances: 20, max_instances: 40, env: { A: 'b' } } }));
  const proxy = await startProxy(cluster);
  proxy.rule = ({ method, path }) => {
    if (method !== 'PATCH' || !path.includes('aldente-revision')) return undefined;
    proxy.rule = undefined;
    return { type: 'after-answer', run: () => world.edit('deployments', { spec: { replicas: 3 } }) };
  };
  expect(actions(await world.reconcile({ maxBouncing: 0, kubeconfig: proxy.kubeconfig }))).toEqual({
    'shop.web': 'deferred',
  });
  expect((await world.read('deployments')).spec.replicas).toBe(20);
});

it('reconcile --wait fails on a paused Deployment whose new template is written already', async () => {
  runPods();
  await world.converge(web(), WAIT);
  await world.edit('deployments', { spec: { paused: true } });
  await world.converge(web(version(2)));
  expect(instanceIn(await world.reconcile(WAIT), 'shop.web')).toMatchObject({
    action: 'failed',
    reason: expect.stringContaining('rollout resume'),
  });
});
