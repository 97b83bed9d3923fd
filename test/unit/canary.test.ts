// Canaries and checks, tick by tick.

import { describe, expect, it } from 'vitest';
import { passFrom } from '../../src/reconcile/pass.js';
import { sizeAt } from '../../src/reconcile/plan/canary/size.js';
import { reportPass } from '../../src/reconcile/report/pass-report.js';
import { refOf } from '../../src/wrappers/kinds.js';
import { EMPTY, ERRORS, GATEWAY, ofCanary, PROMETHEUS, Trials } from '../support/canary.js';
import { setAvailable } from '../support/plan.js';
import { conf, HOSTED, MIGRATED, MOUNTED, plainDeployment, settings, shop, signed, version } from '../support/shop.js';
import { MINUTE } from '../support/simulation.js';
import { addPod, endJobs, jobsIn } from '../support/stories.js';

const OBSERVE = 5 * MINUTE;
const STEPS = { canary: ['10%', '50%'] };
const CHECKED = { ...STEPS, ...ERRORS };

/** Version 2 has ready pods in its first step, whose watch has just begun. */
async function trying(keys: object = CHECKED, files?: object): Promise<Trials> {
  const world = await Trials.with(keys, files);
  await world.ship(world.at(2));
  return world;
}

describe('the size of a canary', () => {
  it.each([
    [['10%'], 10, false, 1, 10],
    [['10%'], 18, false, 2, 10],
    [['10%'], 17, false, 1, 10],
    [['10%'], 1, false, 1, 10],
    [['50%'], 4, false, 4, 50],
    [['90%'], 4, false, 4, 90],
    [['50%'], 5, true, 3, 50],
    [[2], 8, true, 2, 20],
    [['manual'], 3, true, 1, 25],
    [['25%', 'manual'], 6, false, 2, 25],
  ])('%j beside %d pods, with weights: %s', (steps, replicas, isWeighted, pods, weight) => {
    expect(sizeAt(steps, steps.length - 1, replicas, isWeighted)).toEqual({ pods, weight });
  });
});

describe('a good version', () => {
  it('goes through each step, the rollout and the last watch, as one revision', async () => {
    const world = await Trials.with(CHECKED);
    const begun = await world.write(world.at(2)).pass();
    expect(begun.writes).toEqual(['patch record', 'apply Deployment/shop-web-canary']);
    expect(begun.of().reason).toMatch(/It goes by canary: 10%, then 50%, and then all pods/);
    expect((await world.pass()).of()).toMatchObject({
      action: 'deferred',
      reason: expect.stringContaining('Canary step 1 of 2 (10%): 1 pod with 9% of the traffic, 5m left.'),
    });

    await world.after(OBSERVE - 1000);
    expect([world.tag(), world.canary()]).toEqual(['1', '2 × 1']);
    await world.after(1000);
    expect([world.tag(), world.canary()]).toEqual(['1', '2 × 10']);
    await world.pass();
    await world.after(OBSERVE);
    expect([world.tag(), world.canary()]).toEqual(['2', '2 × 10']);
    await world.pass();
    expect([world.canary(), world.outcomes()]).toEqual([undefined, ['1 healthy', '2 rolling-out']]);
    expect((await world.pass()).of()).toMatchObject({ action: 'deferred', trial: { stage: 'checks' } });
    await world.after(OBSERVE);
    expect(world.outcomes()).toEqual(['1 healthy', '2 healthy']);
    expect((await world.pass()).writes).toEqual([]);
    expect(world.workload().spec.replicas).toBe(10);
  });

  it('has the labels of the old pods and one of ours, and no HPA or PDB', async () => {
    const world = await trying({ ...STEPS, instances: null, max_instances: 10 });
    const { selector, template } = world.workload('shop-web-canary').spec;
    const labels = { ...world.workload().spec.template.metadata.labels, 'aldente.dev/canary': 'true' };
    expect([selector.matchLabels, template.metadata.labels]).toEqual([labels, labels]);
    expect(world.live.named('shop-web-canary').map(({ kind }) => kind)).toEqual(['Deployment']);
  });

  it('is shown by a diff, which asks Prometheus nothing', async () => {
    const world = await Trials.with(CHECKED);
    const [{ steps }] = reportPass(await world.write(world.at(2)).plan({ dryRun: true })).instances;
    expect(steps.map(({ step, waitsFor }) => [step, waitsFor])).toEqual([
      ['try', undefined],
      ['roll', 'canary'],
    ]);
    await world.ship({});
    world.wait(OBSERVE);
    await world.plan({ dryRun: true });
    expect(world.asked).toEqual([]);
  });

  it('grows with an HPA, and its watch goes on', async () => {
    const world = await trying({ canary: ['50%'], instances: null, min_instances: 2, max_instances: 20 });
    world.wait(MINUTE);
    world.workload().spec.replicas = 6;
    await world.ship({});
    expect([world.canary(), world.workload().spec.replicas]).toEqual(['2 × 6', 6]);
    await world.after(OBSERVE - MINUTE);
    expect(world.tag()).toBe('2');
  });

  it('lets a commit scale the old version meanwhile', async () => {
    const world = await trying();
    await world.ship(world.at(2, { instances: 20 }));
    expect([world.tag(), world.workload().spec.replicas, world.canary()]).toEqual(['1', 20, '2 × 2']);
  });

  it('gets its canary back if someone deletes that, and is watched anew', async () => {
    const world = await trying();
    world.wait(OBSERVE - 1000);
    world.live.remove('Deployment', 'shop-web-canary');
    await world.ship({});
    await world.after(MINUTE);
    expect(world.canary()).toBe('2 × 1');
  });

  it.each([0, 1, 2, 3])('skips no step if each pass that begins one is killed after %d writes', async (killAfter) => {
    const world = await Trials.with(CHECKED, settings(GATEWAY));
    world.write(world.at(2));
    const began = world.now;
    for (let turns = 0; world.tag() === '1' && turns < 40; turns++) {
      await world.after(MINUTE, { killAfter });
      await world.pass();
    }
    expect([world.tag(), world.now - began >= 2 * OBSERVE]).toEqual(['2', true]);
  });

  it('takes a slot of the bounce budget for as long as it is tried', async () => {
    const both = (env) => shop({ a: { ...STEPS, env }, b: { ...STEPS, env } });
    const world = await Trials.with({});
    await world.ship(both({}), { force: true });
    await world.ship(both({ LEVEL: 'debug' }), { maxBouncing: 1 });
    expect([world.canary('shop-a'), world.canary('shop-b')]).toEqual(['1 × 1', undefined]);
  });
});

describe('a bad version', () => {
  const isRolledBack = (world: Trials) => {
    expect([world.tag(), world.canary(), world.outcomes()[1]]).toEqual(['1', undefined, '2 rolled-back']);
  };

  it('is aborted at the first checkpoint that fails, restarts no old pod, and stays out', async () => {
    const world = await trying();
    world.metric = (question) => (ofCanary(question) ? 0.5 : 0);
    const report = await world.after(15_000);
    expect(report.writes).toEqual(['patch record', 'delete Deployment/shop-web-canary']);
    expect(report.of()).toMatchObject({ action: 'failed', rollout: 'rolled-back' });
    expect(report.of().reason).toMatch(/A check failed at step 1 of its canary. errors: 0.5, above the max of 0.01/);
    isRolledBack(world);
    expect((await world.after(OBSERVE)).of().action).toBe('blocked');
    expect([world.canary(), world.outcomes().at(-1)]).toEqual([undefined, '3 healthy']);
  });

  it('is aborted with no Prometheus if its pods crash, or are not ready in time', async () => {
    const crashing = await Trials.with(STEPS, settings());
    await crashing.ship(crashing.at('bad'));
    isRolledBack(crashing);
    expect(JSON.stringify(crashing.record())).not.toContain('hunter2');

    const slow = await Trials.with({ canary: ['manual'] }, settings());
    await slow.ship(slow.at('slow'));
    expect((await slow.after(10 * MINUTE - 1)).of().action).toBe('deferred');
    expect((await slow.after(1)).of().reason).toMatch(/Its canary was not ready within 10m/);
    isRolledBack(slow);
  });

  it('is aborted by a rollback', async () => {
    const world = await trying();
    await world.rollBack();
    await world.pass();
    isRolledBack(world);
  });

  it('is aborted even if its config has been broken since', async () => {
    const world = await trying();
    world.metric = (question) => (ofCanary(question) ? 1 : 0);
    await world.write({ 'shop/kubernetes.yaml': 'web: [' }).after(MINUTE);
    isRolledBack(world);
  });

  it('stays at its step with on_failure: stay, until it is approved', async () => {
    const world = await trying({ ...CHECKED, on_failure: 'stay' });
    world.metric = (question) => (ofCanary(question) ? 1 : 0);
    await world.after(MINUTE);
    world.metric = () => 0;
    expect((await world.after(OBSERVE)).of().action).toBe('failed');
    expect([world.canary(), world.outcomes()[1]]).toEqual(['2 × 1', '2 failed']);
    await world.approve();
    await world.pass();
    expect(world.canary()).toBe('2 × 10');
  });

  it('leaves the old config files in place throughout, and takes its own away', async () => {
    const world = await Trials.with({ ...CHECKED, ...MOUNTED }, { ...settings(PROMETHEUS), ...conf('old') });
    const files = () => world.live.items.flatMap(({ data }) => data?.['app.conf'] ?? []).sort();
    await world.ship(conf('new'));
    expect([files(), world.canary()]).toEqual([['new', 'old'], '1 × 1']);
    world.metric = (question) => (ofCanary(question) ? 1 : 0);
    await world.after(MINUTE);
    expect([files(), world.canary()]).toEqual([['old'], undefined]);
  });

  it('keeps its canary until the old pods are back, if the main rollout fails', async () => {
    const world = await trying({ canary: [1] });
    world.fateOf = ({ name }) => (name === 'shop-web' ? 'crashes' : 'ready');
    await world.after(OBSERVE);
    await world.pass();
    world.fateOf = ({ name }) => (name === 'shop-web' ? 'unready' : 'ready');
    await world.pass();
    expect([world.tag(), world.canary()]).toEqual(['1', '2 × 1']);
    world.fateOf = () => 'ready';
    await world.pass();
    isRolledBack(world);
  });

  it('is rolled back by checks alone, against the old version as it was before', async () => {
    const world = await Trials.with(ERRORS);
    const deployed = world.now;
    world.metric = ({ time }) => (time > deployed ? 1 : 0);
    await world.ship(world.at(2));
    expect(world.tag()).toBe('2');
    expect((await world.after(MINUTE)).of().reason).toMatch(/A check failed after its rollout/);
    isRolledBack(world);
  });
});

describe('a check', () => {
  it.each([
    ['has no series', EMPTY],
    ['is out of reach', { state: 'unreachable', why: 'It is out of reach.' }],
  ])('that %s neither passes nor fails, and blocks after the time limit', async (_, answer) => {
    const world = await trying();
    world.metric = () => answer;
    const waiting = await world.after(OBSERVE + 9 * MINUTE);
    expect(waiting.of()).toMatchObject({ action: 'deferred', reason: expect.stringContaining(answer.why) });
    const blocked = await world.after(MINUTE);
    expect(blocked).toMatchObject({ ok: false, rollouts: { canaries: 1, checksBlocked: 1 } });
    expect(blocked.of().reason).toContain('errors{pod=~"shop-web-canary-[a-z0-9]+-[a-z0-9]+"}[300s]');
    expect(world.canary()).toBe('2 × 1');

    world.metric = () => 0;
    await world.after(MINUTE);
    expect(world.canary()).toBe('2 × 10');
  });

  it('that is refused blocks at once with the answer, until the query is mended', async () => {
    const world = await trying();
    world.metric = ({ query }) => (query.startsWith('errors') ? { state: 'refused', why: 'parse error' } : 0);
    expect((await world.after(15_000)).of()).toMatchObject({
      action: 'blocked',
      reason: expect.stringContaining('parse error'),
    });
    await world.write(world.at(2, { checks: { errors: { query: 'mended', max: 1 } } })).after(OBSERVE);
    expect(world.canary()).toBe('2 × 10');
  });

  it('that the old version fails too waits, and says so', async () => {
    const world = await trying();
    world.metric = () => 0.5;
    const report = await world.after(OBSERVE);
    expect(report.of()).toMatchObject({
      action: 'deferred',
      reason: expect.stringContaining('The old version fails it too, with 0.5'),
    });
    expect(world.canary()).toBe('2 × 1');
  });

  it("that can't tell the versions apart is compared with the time before", async () => {
    const world = await trying({ ...STEPS, checks: { sales: { query: 'sales{service="$service"}', min: 10 } } });
    const began = world.now;
    world.metric = ({ time }) => (time > began ? 2 : 20);
    expect((await world.after(MINUTE)).of().reason).toMatch(/sales: 2, below the min of 10/);
  });

  it.each([
    ['trouble within the window', (age: number) => (age === 2 * MINUTE ? 1 : 0), undefined],
    ['trouble only after it', (age: number) => (age > OBSERVE ? 1 : 0), '2 × 10'],
  ])('gives cron and the daemon the same verdict on %s', async (_, errorsAt, expected) => {
    for (const pauses of [[60 * MINUTE], Array(20).fill(15_000)]) {
      const world = await trying();
      const began = world.now;
      world.metric = (question) => (ofCanary(question) ? errorsAt(question.time - began) : 0);
      for (const pause of pauses) await world.after(pause);
      expect(world.canary()).toBe(expected);
    }
  });

  it('is watched from when the pods got ready, and wakes the daemon at each checkpoint', async () => {
    const world = await Trials.with(CHECKED);
    await world.write(world.at(2)).pass();
    const ready = world.now + MINUTE;
    addPod('new', true, 'shop-web-canary')(world.live);
    world.live.items.at(-1).status.conditions[0].lastTransitionTime = new Date(ready).toISOString();
    await world.after(2 * MINUTE);
    const { planned } = await world.plan({});
    expect(planned.at(-1).progress.lookAgainAt).toBe(world.now + 15_000);
    expect(world.asked[0]).toMatchObject({
      time: ready + 15_000,
      query: 'errors{pod=~"shop-web-canary-new-[a-z0-9]+"}[15s]',
    });
    await world.after(OBSERVE - MINUTE);
    expect(world.canary()).toBe('2 × 10');
  });
});

describe('a manual step', () => {
  it('has no limit, goes on with its checks, and ends when it is approved', async () => {
    const world = await trying({ canary: ['manual', '50%'], ...ERRORS });
    const report = await world.after(3000 * MINUTE);
    expect(report).toMatchObject({ ok: true, rollouts: { awaitingApproval: 1 } });
    expect(report.of().reason).toMatch(/errors: 0 \(max 0.01\).*\n"aldente approve shop.web"/);
    await world.approve();
    await world.approve();
    await world.pass();
    expect([world.tag(), world.canary()]).toEqual(['1', '2 × 10']);
    expect(world.history().revisions[1].approvals).toMatchObject([{ id: 'shop.web', what: 'step 1', by: 'ada' }]);
  });

  it('is aborted by a check that fails late', async () => {
    const world = await trying({ canary: ['manual'], ...ERRORS });
    await world.after(60 * MINUTE);
    world.metric = (question) => (ofCanary(question) ? 1 : 0);
    expect((await world.after(MINUTE)).of().rollout).toBe('rolled-back');
  });

  it('is passed with all the others by --all, and the last watch ends by another approval', async () => {
    const world = await trying({ canary: [1, 'manual', '50%'] });
    await world.approve(true);
    await world.ship({});
    expect([world.tag(), world.outcomes()[1]]).toEqual(['2', '2 rolling-out']);
    await world.approve();
    await world.pass();
    expect(world.outcomes()[1]).toBe('2 healthy');
  });
});

describe('another commit in mid-canary', () => {
  it('starts from the first step if it is a new version', async () => {
    const world = await trying();
    await world.after(OBSERVE);
    await world.ship(world.at(3));
    await world.after(OBSERVE - 1000);
    expect([world.canary(), world.outcomes()]).toEqual(['3 × 1', ['1 healthy', '2 superseded', '3 rolling-out']]);
  });

  it('removes the canary, and restarts nothing, if it is a revert', async () => {
    const world = await trying();
    const { writes } = await world.write(world.at(1)).pass();
    expect(writes.filter((write) => write !== 'patch record')).toEqual(['delete Deployment/shop-web-canary']);
    expect(world.outcomes()).toEqual(['1 healthy', '2 superseded', '3 healthy']);
  });

  it('removes the canary while the new version waits for its migration', async () => {
    const world = await trying();
    await world.write(world.at(3, MIGRATED)).pass();
    expect([world.canary(), jobsIn(world.live).length]).toEqual([undefined, 1]);
    endJobs('Complete')(world.live);
    await world.pass();
    expect([world.tag(), world.canary()]).toEqual(['1', '3 × 1']);
  });

  it('changes nothing if it is an older checkout', async () => {
    const world = await Trials.with(CHECKED);
    world.commit = 2;
    await world.ship(world.at(2));
    world.commit = 1;
    expect((await world.write(world.at(1)).pass()).of().action).toBe('blocked');
    expect(world.canary()).toBe('2 × 1');
  });

  it('takes the canary along if the instance has left the tree', async () => {
    const world = await trying();
    await world.write(shop({ other: {} })).ship({}, { force: true });
    expect(world.live.names('Deployment')).toEqual(['shop-other']);
  });
});

describe('there is no canary for', () => {
  const SECRET = { env: { KEY: 'SECRET(key)' } };

  it('a create, and no watch', async () => {
    const world = await Trials.with(CHECKED);
    expect([world.canary(), world.outcomes()]).toEqual([undefined, ['1 healthy']]);
  });

  it('a rotated secret', async () => {
    const files = { ...settings(PROMETHEUS), ...signed('key', 'one') };
    const world = await Trials.with({ ...CHECKED, ...SECRET }, files);
    const report = await world.write(signed('key', 'two')).pass();
    expect([report.of().action, world.canary()]).toEqual(['config-bounce', undefined]);
  });

  it('a return to the last healthy revision', async () => {
    const world = await trying({ canary: [1] });
    await world.after(OBSERVE);
    await world.ship(world.at(1));
    expect([world.tag(), world.canary(), world.outcomes().at(-1)]).toEqual(['1', undefined, '3 healthy']);
  });

  it('a fix while no old pod is available', async () => {
    const world = await Trials.with(CHECKED);
    setAvailable(world.workload(), 0);
    await world.write(world.at(2)).pass();
    expect([world.tag(), world.canary()]).toEqual(['2', undefined]);
  });
});

describe('a sibling with the same image', () => {
  const both = (tag, worker = {}) =>
    shop({ web: { canary: [1], ...version(tag) }, worker: { ...version(tag), ...worker } });

  it('waits for the canary, and is blocked in a run that leaves the canary out', async () => {
    const world = await Trials.with({ canary: [1] });
    await world.ship(both(1));
    world.write(both(2));
    expect((await world.pass({ selectors: ['shop.worker'] })).of('shop.worker').action).toBe('blocked');
    expect((await world.ship({})).of('shop.worker').reason).toMatch(/whose canary must pass first/);
    await world.after(OBSERVE);
    expect([world.tag(), world.tag('shop-worker')]).toEqual(['2', '2']);
  });

  it('never gets an image that was aborted', async () => {
    const world = await Trials.with({ canary: [1] });
    await world.ship(both(1));
    await world.ship(both('bad'));
    await world.after(OBSERVE);
    expect([world.tag(), world.tag('shop-worker')]).toEqual(['1', '1']);
  });

  it('never gets it among the manifests either', async () => {
    const withManifest = (tag) => {
      const template = {
        metadata: { labels: { app: 'cron' } },
        spec: { containers: [{ name: 'c', ...version(tag) }] },
      };
      const spec = { selector: { matchLabels: { app: 'cron' } }, template };
      return { ...both(tag), 'shop/manifests/cron.yaml': plainDeployment('cron', { spec }) };
    };
    const world = await Trials.with({ canary: [1] });
    await world.ship(withManifest(1));
    await world.ship(withManifest('bad'));
    expect([(await world.after(OBSERVE)).of('shop.manifests').action, world.tag('cron')]).toEqual(['blocked', '1']);
  });

  it('runs its own canary at the same time, and neither rolls out before both have passed', async () => {
    const world = await Trials.with({ canary: [1] });
    await world.ship(both(1));
    await world.ship(both(2, { canary: ['manual'] }));
    await world.after(OBSERVE);
    expect([world.tag(), world.canary(), world.canary('shop-worker')]).toEqual(['1', '2 × 1', '2 × 1']);
    await world.approve();
    await world.pass();
    expect([world.tag(), world.tag('shop-worker')]).toEqual(['2', '2']);
  });
});

describe('behind an HTTPRoute', () => {
  const [STABLE, CANARY] = ['shop-web-aldente-stable', 'shop-web-aldente-canary'];
  // The second patch gives the rules back to our apply.
  const RESTORE = ['patch HTTPRoute/shop-web', 'patch HTTPRoute/shop-web'];
  const weighted = async (keys: object = CHECKED) => {
    const world = await trying(keys, settings(GATEWAY));
    await world.pass();
    return world;
  };

  it('the route leaves the shared Service before a canary pod exists, and only ready pods get weight', async () => {
    const world = await Trials.with(CHECKED, settings(GATEWAY));
    expect((await world.write(world.at('slow')).pass()).writes).toEqual([
      'patch record',
      `apply Service/${STABLE}`,
      `apply Service/${CANARY}`,
      'patch HTTPRoute/shop-web',
      'apply Deployment/shop-web-canary',
    ]);
    await world.pass();
    expect(world.backends()).toEqual([`${STABLE} 100`]);
    expect(world.live.find('Service', STABLE).spec.selector['pod-template-hash']).toBe('old');
  });

  it('the share is exact, and the route is whole again before the old pods are replaced', async () => {
    const world = await weighted();
    expect(world.backends()).toEqual([`${STABLE} 90`, `${CANARY} 10`]);
    expect((await world.pass()).of()).toMatchObject({ drift: [], trial: { share: 0.1 } });
    await world.after(OBSERVE);
    expect([world.canary(), world.backends()[1]]).toEqual(['2 × 5', `${CANARY} 10`]);
    await world.ship({});
    expect(world.backends()[1]).toBe(`${CANARY} 50`);
    expect((await world.after(OBSERVE)).writes.filter((write) => write !== 'patch record')).toEqual([
      ...RESTORE,
      `delete Service/${STABLE}`,
      `delete Service/${CANARY}`,
      'patch Deployment/shop-web',
    ]);
    expect(world.backends()).toEqual(['shop-web 1']);
  });

  it('an abort first takes the weight, and deletes nothing until the route is restored', async () => {
    const world = await weighted();
    world.metric = (question) => (ofCanary(question) ? 1 : 0);
    expect((await world.after(MINUTE)).writes).toEqual([
      'patch record',
      'patch HTTPRoute/shop-web',
      'patch Deployment/shop-web-canary',
      ...RESTORE,
      `delete Service/${STABLE}`,
      `delete Service/${CANARY}`,
      'delete Deployment/shop-web-canary',
    ]);
  });

  it.each([1, 2, 3, 4, 5, 6, 7])(
    'an abort that is killed after %d writes is finished by the next pass',
    async (killAfter) => {
      const world = await weighted();
      world.metric = (question) => (ofCanary(question) ? 1 : 0);
      await world.after(MINUTE, { killAfter });
      await world.pass();
      expect([world.backends(), world.live.names('Service'), world.canary()]).toEqual([
        ['shop-web 1'],
        ['shop-web'],
        undefined,
      ]);
    },
  );

  it('a new version loses the weight of the one before', async () => {
    const world = await weighted();
    await world.write(world.at('slow')).pass();
    expect([world.backends(), world.canary()]).toEqual([[`${STABLE} 100`], 'slow × 1']);
  });

  it("a new version's port reaches the canary's Service only once that has no weight", async () => {
    const world = await weighted({ ...CHECKED, ports: [8080] });
    world.write(world.at(3, { ports: [9090] }));
    const writes = [...(await world.pass()).writes, ...(await world.pass()).writes];
    expect(writes.filter((write) => write.includes('HTTPRoute') || write.endsWith(CANARY))).toEqual([
      'patch HTTPRoute/shop-web',
      `apply Service/${CANARY}`,
    ]);
  });

  it('an abort deletes nothing while the routes have yet to be listed', async () => {
    const world = await weighted();
    world.metric = (question) => (ofCanary(question) ? 1 : 0);
    await world.after(MINUTE, { killAfter: 1 });
    const { sources, input } = await world.plan({});
    const route = world.live.find('HTTPRoute', 'shop-web');
    input.snapshot.remove(refOf(route));
    input.snapshot.setListing(route, undefined);

    expect(passFrom(sources, input).admission.startable.flatMap(({ writes }) => writes)).toEqual([]);
  });

  it('the weights end when the old pods have two templates', async () => {
    const world = await weighted();
    addPod('restarted', true)(world.live);
    await world.pass();
    expect([world.backends(), world.live.names('Service')]).toEqual([['shop-web 1'], ['shop-web']]);
  });

  it("the canary's Service leads to the new port", async () => {
    const world = await Trials.with({ ...CHECKED, ports: [8080] }, settings(GATEWAY));
    await world.ship(world.at(2, { ports: [9090] }));
    const targets = ['shop-web', STABLE, CANARY].map(
      (name) => world.live.find('Service', name).spec.ports[0].targetPort,
    );
    expect(targets).toEqual([8080, 8080, 9090]);
    expect(world.live.find('Service', 'shop-web').spec.selector['pod-template-hash']).toBe('old');
  });

  it('a route among the manifests is split too, and is restored when the instance goes', async () => {
    const rules = [{ backendRefs: [{ name: 'shop-web', port: 80, weight: 100 }] }];
    const route = {
      apiVersion: 'gateway.networking.k8s.io/v1',
      kind: 'HTTPRoute',
      metadata: { name: 'own' },
      spec: { rules },
    };
    const world = await trying(
      { ...STEPS, expose: { port: 80 } },
      { ...settings(), 'shop/manifests/route.yaml': route },
    );
    expect(world.backends('own')).toEqual([`${STABLE} 90`, `${CANARY} 10`]);
    await world
      .write(shop({ site: { ports: HOSTED.ports, expose: { port: 80, name: 'shop-web' } } }))
      .ship({}, { force: true });
    expect([world.backends('own'), world.live.names('Service')]).toEqual([['shop-web 100'], ['shop-web']]);
  });
});

describe('after_deploy', () => {
  const smoked = async () => {
    const world = await Trials.with({ after_deploy: 'smoke' });
    endJobs('Complete')(world.live);
    await world.pass();
    expect(world.outcomes()).toEqual(['1 healthy']);
    return world;
  };

  it('runs once for each rollout, when the new pods are ready', async () => {
    const world = await smoked();
    await world.ship(world.at('slow'));
    expect(jobsIn(world.live).map(({ status }) => status)).not.toContain(undefined);
    await world.ship(world.at(2));
    expect(jobsIn(world.live)).toMatchObject([{ spec: { template: { spec: { containers: [version(2)] } } } }]);
    expect((await world.pass()).of()).toMatchObject({
      action: 'deferred',
      writes: [],
      trial: { afterDeploy: 'running' },
    });
    endJobs('Complete')(world.live);
    await world.pass();
    expect(world.outcomes().at(-1)).toBe('3 healthy');
    expect((await world.pass()).writes).toEqual([]);
  });

  it.each([
    ['fails', (world) => endJobs('Failed')(world.live), /Its after_deploy failed \(BackoffLimitExceeded\)/, 1],
    ['hangs', (world) => world.wait(10 * MINUTE), /Its after_deploy did not end in 10m/, 0],
  ])('that %s takes the version back', async (_, happen, reason, jobsLeft) => {
    const world = await smoked();
    await world.ship(world.at(2));
    happen(world);
    expect((await world.pass()).of().reason).toMatch(reason);
    await world.pass();
    expect([world.tag(), jobsIn(world.live).length]).toEqual(['1', jobsLeft]);
  });
});
