// The engine, tick by tick: what is recorded, how it is judged, and how it goes back.

import { describe, expect, it } from 'vitest';
import {
  conf,
  configMap,
  EXPOSED,
  MIGRATED,
  MOUNTED,
  plainService,
  service,
  settings,
  shop,
  signed,
  version,
  web,
} from '../support/shop.js';
import { MINUTE, Simulation } from '../support/simulation.js';
import { endJobs, hold, jobsIn } from '../support/stories.js';

const BACK = { on_failure: 'rollback' };
const DEBUG = { env: { LEVEL: 'debug' } };
const v = (tag: number | string, keys: object = {}) => web({ ...version(tag), ...keys });

describe('a revision', () => {
  it('is opened before the first write, ended by the next pass, and then left alone', async () => {
    const world = await Simulation.running(web());
    world.commit = 2;
    expect((await world.write(v(2)).pass()).writes).toEqual(['patch record', 'patch Deployment/shop-web']);
    expect(world.history().revisions.at(-1)).toMatchObject({
      revision: 2,
      outcome: 'rolling-out',
      by: 'ci',
      commit: { subject: 'Commit 2' },
      changes: [{ id: 'shop.web', action: 'new-code', fields: [expect.stringMatching(/^image: .*:1 → .*:2$/)] }],
    });
    expect((await world.pass()).writes).toEqual(['patch record']);
    expect(world.outcomes()).toEqual(['1 healthy', '2 healthy']);
    expect((await world.pass()).writes).toEqual([]);
    expect(world.record().metadata.labels['aldente.dev/active']).toBeUndefined();
  });

  it('with no pods to judge ends in the pass that makes it', async () => {
    const world = await Simulation.running(web());
    await world.write(web({ instances: 3 })).pass();
    expect(world.outcomes()).toEqual(['1 healthy', '2 healthy']);
  });

  it('is not made for putting back what someone changed', async () => {
    const world = await Simulation.running(web(EXPOSED));
    world.live.remove('Service', 'shop-web');
    expect((await world.pass()).writes).toEqual(['create Service/shop-web']);
  });

  it('first records what was running, and can go back to that', async () => {
    const world = await Simulation.running({ ...web({ ...EXPOSED, ...MOUNTED }), ...conf('old') });
    world.live.remove('ConfigMap', world.record().metadata.name);
    const before = structuredClone([world.workload().spec, world.live.find('Service', 'shop-web').spec]);
    await world.ship({ ...v(2, { ...MOUNTED, ports: { http: 9090 }, expose: { port: 81 } }), ...conf('new') });
    expect(world.history().revisions.map(({ kind }) => kind)).toEqual(['found', 'deploy']);

    await world.rollBack();
    await world.pass();
    expect([world.workload().spec, world.live.find('Service', 'shop-web').spec]).toMatchObject(before);
    expect(world.live.find('ConfigMap', before[0].template.spec.volumes[0].configMap.name).data).toEqual({
      'app.conf': 'old',
    });
  });

  it('is superseded by the next, which takes over its unfinished rollout', async () => {
    const world = await Simulation.running(shop({ web: BACK, worker: { image: 'worker:1' } }));
    await world.ship(shop({ web: { ...BACK, ...version('slow') }, worker: { image: 'worker:1' } }));
    await world.ship(shop({ web: { ...BACK, ...version('slow') }, worker: { image: 'worker:2' } }));
    world.wait(10 * MINUTE);
    await world.pass();
    expect(world.outcomes()).toEqual(['1 healthy', '2 superseded', '3 rolled-back', '4 rolling-out']);
    expect([world.tag(), world.tag('shop-worker')]).toEqual(['1', '2']);
  });

  it('is joined by the changes that a limit had deferred', async () => {
    const world = await Simulation.running(shop({ a: {}, b: {} }));
    await world.ship(shop({ a: version('slow'), b: version('slow') }), { rateLimit: 1 });
    expect(world.history().revisions.map(({ changes }) => changes.length)).toEqual([2, 2]);
  });

  it('fails once for a write that is refused, however often that is tried', async () => {
    const world = await Simulation.running(web());
    const refuses = ({ ref }) => ref.type.kind === 'Deployment';
    await world.ship(v(2), { refuses });
    expect(world.outcomes()).toEqual(['1 healthy', '2 failed']);
    await world.ship({});
    expect(world.outcomes()).toEqual(['1 healthy', '2 failed', '3 healthy']);
  });

  it('whose run was killed before its write is carried on, or given up after a revert', async () => {
    const world = await Simulation.running(web());
    await world.write(v(2)).pass({ killAfter: 1 });
    await world.ship({});
    await world.write(v(3)).pass({ killAfter: 1 });
    world.write(v(2)).wait(MINUTE);
    await world.pass();
    expect(world.outcomes()).toEqual(['1 healthy', '2 healthy', '3 superseded']);
  });

  it('is opened and ended once by passes that overlap', async () => {
    const world = await Simulation.running(web());
    world.events.length = 0;
    await world.ship(v(2), { meanwhile: () => world.pass() });
    const told = world.events.flatMap(({ type, revision }) =>
      type === 'revision' ? `${revision.revision} ${revision.outcome}` : [],
    );
    expect(told).toEqual(['2 rolling-out', '2 healthy']);
  });

  it('is kept as the setting says, and the last healthy one for longer', async () => {
    const world = await Simulation.running({ ...settings({ history: 2 }), ...web() });
    for (const level of 'abc') await world.ship(v('bad', { env: { level } }));
    expect(world.outcomes()).toEqual(['1 healthy', '3 failed', '4 failed']);
    await expect(world.rollBack('shop', 2)).rejects.toThrow('These are kept: 1 (healthy), 3 (failed), 4 (failed).');
  });
});

describe('a failed rollout', () => {
  it('fails every pass until it is mended, and is written once, without the log', async () => {
    const world = await Simulation.running(web());
    const first = await world.ship(v('bad'));
    expect(first).toMatchObject({ ok: false, rollouts: { open: 0, failed: 1 } });
    expect(first.of()).toMatchObject({
      action: 'failed',
      rollout: 'failed',
      reason: expect.stringContaining('hunter2'),
    });
    expect(await world.pass()).toMatchObject({ ok: false, writes: [] });
    expect(world.record().data.history).not.toContain('hunter2');
    expect((await world.write(v(3)).pass()).ok).toBe(true);
    expect(await world.pass()).toMatchObject({ ok: true, rollouts: { open: 0, failed: 0 } });
  });

  it('is one that outlasts rollout_timeout', async () => {
    const world = await Simulation.running(web());
    await world.ship(v('slow', { rollout_timeout: '15m' }));
    world.wait(15 * MINUTE - 1);
    expect(await world.pass()).toMatchObject({ ok: true, rollouts: { open: 1, failed: 0 } });
    world.wait(1);
    expect((await world.pass()).of().reason).toMatch(/^It did not roll out in 15m/);
  });

  it('keeps its outcome if it gets healthy after all', async () => {
    const world = await Simulation.running(web());
    await world.ship(v('bad'));
    world.fateOf = () => 'ready';
    expect((await world.pass()).ok).toBe(true);
    expect(world.outcomes()).toEqual(['1 healthy', '2 failed', '3 healthy']);
  });

  it('goes back with the instances that moved to its image, and stays there', async () => {
    const fleet = (tag) =>
      shop({ web: { ...BACK, ...version(tag) }, worker: version(tag), other: { image: `other:${tag === 1 ? 1 : 2}` } });
    const world = await Simulation.running(fleet(1));
    world.fateOf = ({ name, metadata, spec }) =>
      (name ?? metadata.name) === 'shop-web' && spec.template.spec.containers[0].image.endsWith(':2')
        ? 'crashes'
        : 'ready';
    const report = await world.ship(fleet(2));
    expect(report.of()).toMatchObject({
      rollout: 'rolled-back',
      reason: expect.stringContaining('Rolled back from 2 to 1 (revision 1).'),
    });
    expect(['web', 'worker', 'other'].map((name) => world.tag(`shop-${name}`))).toEqual(['1', '1', '2']);
    const later = await world.ship({ ...settings({ defaults: DEBUG }) });
    expect([later.of().action, later.of('shop.worker').action, world.tag('shop-worker')]).toEqual([
      'blocked',
      'blocked',
      '1',
    ]);
  });

  it.each([1, 2, 3])('is rolled back by the next run if a run with --rollback dies after %i writes', async (writes) => {
    const world = await Simulation.running(web());
    await world.write(v('bad')).pass({ rollback: true, killAfter: writes });
    await world.pass({ rollback: writes === 1, killAfter: writes === 3 ? 1 : undefined });
    await world.ship({});
    expect([world.tag(), ...world.outcomes()]).toEqual(['1', '1 healthy', '2 rolled-back', '3 healthy']);
  });

  it('that another run has left is rolled back by one with --rollback', async () => {
    const world = await Simulation.running(web());
    await world.ship(v('bad'));
    await world.ship({}, { rollback: true });
    expect([world.tag(), ...world.outcomes()]).toEqual(['1', '1 healthy', '2 failed', '3 healthy']);
  });

  it.each([
    ['another image', v(3, BACK), '3'],
    ['a change to its own config', v('bad', { ...BACK, ...DEBUG }), 'bad'],
    ['other replicas', v('bad', { ...BACK, instances: 4 }), '1'],
  ])('after a rollback, and %s, runs %j', async (_, files, tag) => {
    const world = await Simulation.running(web(BACK));
    await world.ship(v('bad', BACK));
    await world.write(files).pass();
    expect([world.tag(), world.workload().spec.replicas]).toEqual([
      tag,
      files['shop/kubernetes.yaml'].web.instances ?? 1,
    ]);
  });

  it('is not rolled back if the fix is in the tree, or if the instance is held, or for a create', async () => {
    const world = await Simulation.running(web(BACK));
    await world.write(v('bad', BACK)).pass();
    expect((await world.write(v(3, BACK)).pass()).writes.filter((write) => write.includes('Deployment'))).toHaveLength(
      1,
    );
    await world.ship(shop({ web: { ...BACK, ...version(3) }, new: { ...BACK, ...version('bad') } }));
    expect((await world.pass()).of('shop.new').reason).toContain('no earlier revision');
    await world.write(v('bad', BACK)).pass();
    hold('shop.web')(world.live);
    await world.pass();
    expect(world.tag()).toBe('bad');
  });

  it('goes back although the budget is full, and keeps its slot', async () => {
    const fleet = (keys) => ({ ...settings({ defaults: { ...BACK, ...keys } }), ...shop({ a: {}, b: {} }) });
    const world = await Simulation.running(fleet({}));
    world.fateOf = ({ spec }) => (spec.template.spec.containers[0].env ? 'crashes' : 'ready');
    await world.ship(fleet(DEBUG), { maxBouncing: 1 });
    const report = await world.pass({ maxBouncing: 1 });
    expect([report.of('shop.a').action, report.of('shop.b').action]).toEqual(['blocked', 'deferred']);
    expect(world.workload('shop-a').spec.template.spec.containers[0].env).toBeUndefined();
  });
});

describe('a rollback by hand', () => {
  const MANIFEST = 'shop/manifests/a.yaml';
  const colour = (name: string) => ({ [MANIFEST]: configMap('colours', { data: { colour: name } }) });
  async function rolledBack(before: object, after: object, selector?: string) {
    const world = await Simulation.running({ ...before });
    await world.ship({ ...after });
    const route = await world.rollBack(selector);
    await world.ship({}, { maxBouncing: 0 });
    return Object.assign(world, { route });
  }

  it('restores pods, Services and manifests, keeps the replicas, and holds the service', async () => {
    const world = await rolledBack(
      { ...web(EXPOSED), ...colour('red') },
      { ...v(2, { ...EXPOSED, expose: { port: 81 }, instances: 5 }), ...colour('blue') },
    );
    expect([world.tag(), world.workload().spec.replicas]).toEqual(['1', 5]);
    expect(world.live.find('Service', 'shop-web').spec.ports[0].port).toBe(80);
    expect(world.live.find('ConfigMap', 'colours').data.colour).toBe('red');
    const report = await world.pass();
    expect(report).toMatchObject({ ok: true, writes: [], summary: { held: 2 } });
    expect(report.of().reason).toMatch(/from 2 to 1 \(revision 1\) by ada: errors/);
    expect(world.outcomes()).toEqual(['1 healthy', '2 healthy', '3 healthy']);
  });

  it.each([
    ['from the manifests to the instance', true],
    ['from the instance to the manifests', false],
  ])('hands back a Service that has passed %s, and never deletes it', async (_, wasManifest) => {
    const files = (tag: number, isManifest: boolean) =>
      isManifest
        ? { ...v(tag, { ports: EXPOSED.ports }), [MANIFEST]: [configMap('colours'), plainService('shop-web')] }
        : { ...v(tag, EXPOSED), [MANIFEST]: configMap('colours') };
    const world = await Simulation.running(files(1, wasManifest));
    await world.ship(files(2, !wasManifest));
    await world.rollBack();

    const writes = [...(await world.pass()).writes, ...(await world.pass()).writes];

    expect(writes).not.toContain('delete Service/shop-web');
    expect(world.live.find('Service', 'shop-web').metadata.labels['aldente.dev/instance']).toBe(
      wasManifest ? 'manifests' : 'web',
    );
    expect([world.tag(), (await world.pass()).writes]).toEqual(['1', []]);
  });

  it('outlasts other changes, lets scaling through, and ends with another image', async () => {
    const world = await rolledBack({ ...web(), ...colour('red') }, { ...v(2), ...colour('blue') });
    await world.ship(v(2, { ...DEBUG, instances: 7 }));
    expect([world.tag(), world.workload().spec.replicas]).toEqual(['1', 7]);
    await world.ship(v(3));
    expect([world.tag(), world.live.find('ConfigMap', 'colours').data.colour, world.history().pins]).toEqual([
      '3',
      'blue',
      {},
    ]);
  });

  it('of a config change ends with any change to the files, but for scaling', async () => {
    const world = await rolledBack(shop({ web: {}, worker: {} }), shop({ web: DEBUG, worker: {} }));
    expect((await world.ship(shop({ web: { ...DEBUG, instances: 2 }, worker: {} }))).of().action).toBe('held');
    expect((await world.ship(shop({ web: DEBUG, worker: DEBUG }))).of().action).toBe('unchanged');
  });

  it('ends with a revert, which restarts nothing', async () => {
    const world = await rolledBack(web(), v(2));
    expect((await world.write(web()).pass()).writes).toEqual(['patch record']);
    expect(world.history().pins).toEqual({});
  });

  it('restarts the earlier pods for a rotated secret', async () => {
    const SECRET = { env: { DB: 'SECRET(db)' } };
    const world = await rolledBack({ ...web(SECRET), ...signed('db', 'one') }, v(2, SECRET));
    const before = structuredClone(world.workload().spec.template);
    await world.ship(signed('db', 'two'));
    expect(world.workload().spec.template.metadata.annotations).not.toEqual(before.metadata.annotations);
    expect([world.tag(), (await world.pass()).writes]).toEqual(['1', []]);
  });

  it('goes further back the second time, and never to what was rejected', async () => {
    const world = await Simulation.running(web());
    for (const tag of [2, 3]) await world.ship(v(tag));
    for (const tag of ['2', '1']) {
      await world.rollBack();
      await world.ship({});
      expect(world.tag()).toBe(tag);
    }
    await expect(world.rollBack()).rejects.toThrow(/no earlier healthy revision/);
  });

  it('neither creates nor deletes an instance, takes claims only by name, and says so', async () => {
    const DISK = { persistent_volumes: [{ container_path: '/data', size: 1 }] };
    const world = await rolledBack(
      shop({ web: {}, db: DISK, old: {} }),
      shop({ web: version(2), db: { ...DISK, ...version(2) }, new: { image: 'new:1' } }),
    );
    expect(world.route.left.join(' ')).toMatch(
      /shop.db has volume claims.*shop.new is newer.*shop.old has been deleted/,
    );
    expect(['web', 'db', 'new'].map((name) => world.tag(`shop-${name}`))).toEqual(['1', '2', '1']);
  });

  it('runs no migration', async () => {
    const world = await Simulation.running(web());
    await world.write(v(2, MIGRATED)).pass();
    endJobs('Complete')(world.live);
    await world.ship({});
    await world.rollBack();
    expect((await world.pass()).writes.filter((write) => write.startsWith('apply'))).toEqual([]);
    expect(world.tag()).toBe('1');
  });

  it('leaves the failed Job of the next version alone, so that it does not run again', async () => {
    const world = await rolledBack(web(), v(2));
    await world.write(v(3, MIGRATED)).pass();
    endJobs('Failed')(world.live);

    const report = await world.pass();

    expect([report.writes, report.of().action, jobsIn(world.live).length]).toEqual([[], 'blocked', 1]);
  });

  it('is not undone by a pass that was planned before it', async () => {
    const world = await Simulation.running(web());
    await world.ship(v(2));
    const report = await world.write(v(2, DEBUG)).pass({ meanwhile: () => world.rollBack().then(() => world.pass()) });
    expect([report.of().action, world.tag()]).toEqual(['deferred', '1']);
  });

  it('may be kubectl rollout undo', async () => {
    const world = await Simulation.running(web());
    const { template } = structuredClone(world.workload().spec);
    await world.ship(v(2));
    world.workload().spec.template = template;
    expect((await world.ship(v(2, DEBUG))).of()).toMatchObject({
      action: 'held',
      reason: expect.stringContaining('rollout undo'),
    });
    expect(world.workload().spec.template).toMatchObject(template);
  });
});

it('a revert to the image that ran when before_deploy was added runs no migration', async () => {
  const world = await Simulation.running(web());
  await world.write(v(2, MIGRATED)).pass();
  endJobs('Complete')(world.live);
  await world.ship({});
  await world.write(v(1, MIGRATED)).pass();
  expect([world.tag(), jobsIn(world.live).length]).toEqual(['1', 1]);
});

describe('an older checkout', () => {
  const OTHERS = service('other', { a: {}, b: {}, c: {} });
  async function behind() {
    const world = await Simulation.running({ ...OTHERS, ...web() });
    world.commit = 2;
    await world.ship({ ...v(2), ...service('new', { web: { image: 'new:1' } }) });
    return world;
  }

  it('neither changes nor deletes what a newer commit has deployed, unless it is allowed to', async () => {
    const world = await behind();
    world.commit = 1;
    const report = await world.write({ ...web(), new: null }).pass();
    expect(report).toMatchObject({ writes: [], summary: { blocked: 2 } });
    expect(report.of('new.web').reason).toMatch(/1111111.*2222222/);
    await world.pass({ allowOlderCommit: true });
    expect([world.tag(), world.workload('new-web')]).toEqual(['1', undefined]);
  });

  it('does not bring back a service that a newer commit has removed', async () => {
    const world = await behind();
    world.commit = 3;
    await world.ship({ new: null });
    world.commit = 2;
    expect((await world.ship(service('new', { web: { image: 'new:1' } }))).of('new.web').action).toBe('blocked');
  });

  it('does not end a rollback by having the earlier image', async () => {
    const world = await behind();
    await world.rollBack();
    world.commit = 1;
    await world.ship(web());
    world.commit = 2;
    await world.ship(v(2));
    expect(world.tag()).toBe('1');
  });
});

describe('a record', () => {
  it.each([
    ['is not JSON', { history: '{' }],
    ['has lost its content', { contents: 'AAAA' }],
    ['has a revision that makes no sense', { history: JSON.stringify({ revisions: [{ revision: 'one' }] }) }],
  ])('that %s blocks no deploy, and is replaced', async (_, damage) => {
    const world = await Simulation.running(web(BACK));
    Object.assign(world.record().data, damage);
    const report = await world.write(v(2, BACK)).pass();
    expect([report.ok, world.tag()]).toEqual([true, '2']);
    expect(report.of().warnings).toEqual([expect.stringContaining('is damaged')]);
    await world.pass();
    await world.rollBack();
    await world.pass();
    expect(world.tag()).toBe('1');
  });

  it('from a later version is reported and left as it is', async () => {
    const world = await Simulation.running(web(BACK));
    world.record().data.version = '2';
    const report = await world.write(v(2, BACK)).pass();
    expect(report).toMatchObject({ ok: true, writes: ['patch Deployment/shop-web'] });
    expect(report.of().warnings).toEqual([expect.stringContaining('later version')]);
  });

  it("that can't be written is a warning, unless the deploy relies on it", async () => {
    const world = await Simulation.running(web());
    const refuses = ({ ref }) => ref.name.startsWith('aldente-revision');
    expect((await world.write(v(2)).pass({ refuses })).of()).toMatchObject({
      action: 'new-code',
      warnings: [expect.stringContaining('not recorded')],
    });
    expect((await world.write(v(3, BACK)).pass({ refuses })).of().action).toBe('failed');
    expect(world.tag()).toBe('2');
  });
});
