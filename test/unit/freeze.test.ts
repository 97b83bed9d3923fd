// Freezes, and scaling by hand, tick by tick.

import { describe, expect, it } from 'vitest';
import { windowAt } from '../../src/config/freeze-schedule.js';
import { validate } from '../../src/index.js';
import { freezeKey } from '../../src/reconcile/read/controls.js';
import { Trials } from '../support/canary.js';
import {
  conf,
  configMap,
  EXPOSED,
  MIGRATED,
  MOUNTED,
  service,
  settings,
  shop,
  signed,
  version,
  web,
} from '../support/shop.js';
import { MINUTE, Simulation } from '../support/simulation.js';
import { jobsIn, setState } from '../support/stories.js';

const HOUR = 60 * MINUTE;
const entry = (world: Simulation, more = {}) => ({
  by: 'ana',
  reason: 'sale',
  until: new Date(world.now + HOUR),
  ...more,
});

function frozen<T extends Simulation>(world: T, selector?: string): T {
  setState('', freezeKey(selector), entry(world, { selector }))(world.live);
  return world;
}

describe('a schedule', () => {
  const weekend = { from: '0 15 * * 5', for: '65h', time_zone: 'Europe/Paris' };
  const night = { from: '30 2 * * *', for: '1h', time_zone: 'Europe/Paris' };
  it.each([
    ['in winter', weekend, '2027-03-19T13:59Z', '2027-03-19T14:00Z', '2027-03-22T07:00Z'],
    ['at its first moment', weekend, '2027-03-19T14:00Z', '2027-03-19T14:00Z', '2027-03-22T07:00Z'],
    ['when the clocks go forward', weekend, '2027-03-28T12:00Z', '2027-03-26T14:00Z', '2027-03-29T07:00Z'],
    ['at its end, in summer', weekend, '2027-03-29T07:00Z', '2027-04-02T13:00Z', '2027-04-05T06:00Z'],
    ['when they go back', weekend, '2027-11-01T05:59Z', '2027-10-29T13:00Z', '2027-11-01T06:00Z'],
    ['at a time that is skipped', night, '2027-03-28T00:00Z', '2027-03-28T01:00Z', '2027-03-28T02:00Z'],
    ['at a time that comes twice', night, '2027-10-31T00:45Z', '2027-10-31T00:30Z', '2027-10-31T01:30Z'],
    ['after the first of those', night, '2027-10-31T01:45Z', '2027-11-01T01:30Z', '2027-11-01T02:30Z'],
    [
      'with windows that touch',
      { from: '0 0 24-26 12 *', for: '1d' },
      '2027-12-24T09:00Z',
      '2027-12-24T00:00Z',
      '2027-12-27T00:00Z',
    ],
    [
      'with two units',
      { from: '0 9 * * *', for: '1h30m' },
      '2027-01-01T00:00Z',
      '2027-01-01T09:00Z',
      '2027-01-01T10:30Z',
    ],
  ])('%s', (_, schedule, now, start, end) => {
    expect(windowAt({ ...schedule }, Date.parse(now))).toEqual({ start: Date.parse(start), end: Date.parse(end) });
  });

  it('defers a version while it is open, and says when to look again', async () => {
    const world = await Simulation.running({ ...settings({ freeze: [{ from: '0 1 * * *', for: '2h' }] }), ...web() });
    const { controls } = (await world.plan({})).input;
    expect(controls.nextExpiry).toBe(world.now + HOUR);
    world.wait(HOUR);
    const report = await world.ship(web(version(2)));
    expect([report.ok, world.tag(), report.of().reason]).toEqual([
      true,
      '1',
      'Frozen by the schedule "0 1 * * *" for another 2h, until 2030-01-01T03:00:00Z',
    ]);
    world.wait(2 * HOUR);
    await world.pass();
    expect(world.tag()).toBe('2');
  });

  it.each([
    [{ from: '0 15 * *', for: '1h' }, 'a cron line has 5 fields'],
    [{ from: '0 25 * * *', for: '1h' }, 'no cron line'],
    [{ from: '0 0 30 2 *', for: '1h' }, 'never begin'],
    [{ from: '0 15 * * *', for: '65h' }, 'never end'],
    [{ from: '0 15 * * 5', for: 65 }, 'for'],
    [{ from: '0 15 * * 5', for: '65 hours' }, 'a length with its unit'],
    [{ from: '0 15 * * 5', for: '1h', time_zone: 'Paris' }, 'no time zone Paris'],
  ])('refuses %j', async (schedule, message) => {
    const { tree } = new Simulation({ ...settings({ clusters: { test: { freeze: [schedule] } } }), ...web() });
    const found = await validate(tree.options).then(({ problems }) => JSON.stringify(problems), String);
    expect(found).toContain(message);
    expect(found).toContain('aldente.yaml');
  });
});

describe('a freeze', () => {
  const keys = { ...EXPOSED, ...MOUNTED, instances: 2 };
  const base = { ...shop({ web: keys, worker: {} }), ...conf('a'), 'shop/manifests/a.yaml': configMap('colours') };
  const edited = (more: object) => shop({ web: { ...keys, ...more }, worker: {} });

  it.each([
    ['new code', edited(version(2))],
    ['a bounce', conf('b')],
    ['a host', edited({ expose: { port: 80, host: 'shop.example.com' } })],
    ['a migration', edited({ ...version(2), ...MIGRATED })],
    ['a move', edited({ namespace: 'other' })],
    ['a new service', service('blog', { web: {} })],
    ['a delete', shop({ web: keys })],
    ['a manifest', { 'shop/manifests/a.yaml': configMap('colours', { data: { colour: 'blue' } }) }],
    ['a new manifest', { 'shop/manifests/b.yaml': configMap('shapes') }],
  ])('defers %s until it ends', async (_, files) => {
    const world = frozen(await Simulation.running(base)).write(files);
    const report = await world.pass();
    expect([report.ok, report.summary.deferred, jobsIn(world.live)]).toEqual([true, 1, []]);
    expect(report.writes.filter((write) => !/acme|Namespace/.test(write))).toEqual([]);
    world.wait(HOUR);
    expect((await world.pass()).writes).not.toEqual([]);
  });

  it('covers only what its selector matches, also if that is added later', async () => {
    const world = frozen(await Simulation.running(base), 'b*');
    const report = await world.write({ ...edited(version(2)), ...service('blog', { web: {} }) }).pass();
    expect([report.of().action, report.of('blog.web').action]).toEqual(['new-code', 'deferred']);
  });

  it.each([
    ['alone', {}, 'scale'],
    ['beside new code', version(2), 'deferred'],
    ['beside a new host', { expose: { port: 80, host: 'shop.example.com' } }, 'deferred'],
  ])('lets scaling through %s', async (_, more, action) => {
    const world = frozen(await Simulation.running(base));
    const report = await world.write(edited({ ...more, instances: 5 })).pass();
    expect([report.of().action, world.workload().spec.replicas, world.tag()]).toEqual([action, 5, '1']);
    expect(world.live.names('Ingress')).toEqual([]);
  });

  it.each([
    ['Deployment', 'shop-web'],
    ['Service', 'shop-web'],
    ['ConfigMap', 'colours'],
  ])('puts a deleted %s back as it was, whatever the tree has since', async (kind, name) => {
    const blue = { 'shop/manifests/a.yaml': configMap('colours', { data: { colour: 'blue' } }) };
    for (const files of [{}, { ...edited({ ...version(2), expose: { port: 81 } }), ...blue }]) {
      const world = frozen(await Simulation.running(base)).write(files);
      const { spec, data } = world.live.find(kind, name);
      world.live.remove(kind, name);
      await world.ship({});
      expect(world.live.find(kind, name)).toMatchObject(spec ? { spec } : { data });
      expect([(await world.pass()).writes, world.outcomes().at(-1)]).toEqual([[], expect.stringContaining('healthy')]);
    }
  });

  it('defers a rotation, which then restarts nothing', async () => {
    const world = new Simulation({ ...web({ env: { A: 'SECRET(a)' } }), ...signed('a', 'one') });
    await world.ship({}, { syncSecrets: true });
    const report = await frozen(world).write(signed('a', 'two')).pass({ syncSecrets: true });
    expect([report.writes, report.secrets.summary.deferred, report.of().action]).toEqual([[], 1, 'unchanged']);
  });

  it('lets a failed rollout go back', async () => {
    const world = await Simulation.running(web({ on_failure: 'rollback' }));
    await world.write(web({ on_failure: 'rollback', ...version('bad') })).pass();
    await frozen(world).pass();
    expect(world.tag()).toBe('1');
  });

  it.each([[['10%', '50%']], [['10%']]])('keeps a canary of %j at its step', async (canary) => {
    const world = await Trials.with({ canary });
    await world.ship(world.at(2));
    const report = await frozen(world).after(6 * MINUTE);
    expect([world.tag(), world.canary(), report.of().reason]).toEqual(['1', '2 × 1', expect.stringMatching(/^Frozen/)]);
    await world.after(HOUR);
    expect([world.tag(), world.canary()]).not.toEqual(['1', '2 × 1']);
  });

  it.each([
    ['a rollback', (world: Trials) => world.rollBack()],
    ['a revert', (world: Trials) => world.write(world.at(1))],
  ])('lets %s abort a canary', async (_, abort) => {
    const world = await Trials.with({ canary: ['10%'] });
    await world.ship(world.at(2));
    await abort(frozen(world));
    await world.pass();
    expect([world.tag(), world.canary()]).toEqual(['1', undefined]);
    await world.pass();
    expect(world.outcomes().at(-1)).toBe('3 healthy');
  });

  it('is overridden by a run that says why, and the revision says so', async () => {
    const world = frozen(await Simulation.running(web()));
    await world.write(web(version(2))).pass({ ignoreFreeze: true, reason: 'hotfix' });
    expect(world.history().revisions.at(-1)).toMatchObject({ ignoredFreeze: true, reason: 'hotfix' });
  });
});

describe('a scale by hand', () => {
  it.each([
    [{ instances: 2 }, 7, []],
    [{ instances: 2 }, 0, []],
    [{ min_instances: 2, max_instances: 4 }, 7, [[7, 7]]],
    [{ min_instances: 2, max_instances: 4 }, 0, []],
  ])('keeps %j at %d through a deploy, and ends by itself', async (keys, replicas, bounds) => {
    const world = await Simulation.running(web(keys));
    const boundsNow = () =>
      world.live.items.flatMap(({ spec }) => (spec?.maxReplicas ? [[spec.minReplicas, spec.maxReplicas]] : []));
    const before = boundsNow();
    setState('', 'scale.shop.web', entry(world, { replicas }))(world.live);
    await world.ship(web({ ...keys, ...version(2) }));
    expect([world.tag(), world.workload().spec.replicas, boundsNow()]).toEqual(['2', replicas, bounds]);
    world.wait(HOUR);
    await world.pass();
    expect([world.workload().spec.replicas, boundsNow()]).toEqual([replicas > 4 && before.length > 0 ? 4 : 2, before]);
  });
});
