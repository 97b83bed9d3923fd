import { describe, expect, it } from 'vitest';
import { actions, instanceIn } from '../support/cli.js';
import { collectionPath, useDeployer } from '../support/deploy.js';
import { isWrite } from '../support/kill.js';
import { startKubelet } from '../support/kubelet.js';
import { type Fault, startInterruption, startProxy } from '../support/proxy.js';
import { allSettle, byVariable, CRASHING, fleetOf, having } from '../support/rollouts.js';
import { TestTree } from '../support/tree.js';
import { startWebhook } from '../support/webhook.js';

const world = useDeployer();
const { cluster } = world;

async function running(size: number, keys = {}) {
  startKubelet(cluster, byVariable);
  world.tree.service('app', fleetOf(size, keys));
  await world.deploy();
  await allSettle(world);
}

describe('the bounce budget', () => {
  it('stops a bad change at 3 of 50, lets new code by, and lets the revert heal them', async () => {
    world.tree.service('other', { web: {} });
    await running(50);
    world.tree.service('app', fleetOf(50, CRASHING));
    for (let pass = 0; pass < 10; pass++) await world.reconcile({ maxBouncing: 3 });
    expect(await having(world, 'FATE')).toEqual(['app-i00', 'app-i01', 'app-i02']);
    // A run for one instance must still read the whole fleet.
    expect(actions(await world.expectIdle({ maxBouncing: 3, selectors: ['app.i03'] }))).toEqual({
      'app.i03': 'deferred',
    });

    world.tree.service('other', { web: {} }, '2');
    const { status, stdout } = await world.cli(['reconcile', '--max-bouncing', '3']);
    // The three rollouts have failed.
    expect(status).toBe(1);
    expect(stdout).toMatch(
      /new code {2}other\.web[\s\S]*47 instances[\s\S]*budget of 3 is taken by app\.i00, app\.i01, app\.i02/,
    );

    world.tree.service('app', fleetOf(50));
    expect((await world.deploy({ maxBouncing: 3 })).summary).toMatchObject({ 'config-bounce': 3, deferred: 0 });
    await allSettle(world);
  });

  it('is not used up by an instance that the server refuses', async () => {
    await running(3);
    await startWebhook(cluster, ({ metadata }) => (metadata.name === 'app-i00' ? 'no' : []));
    world.tree.service('app', fleetOf(3, CRASHING));
    expect(actions(await world.reconcile({ maxBouncing: 1 }))).toEqual({
      'app.i00': 'failed',
      'app.i01': 'config-bounce',
      'app.i02': 'deferred',
    });
  });

  it('is used up by a write whose answer was lost, though its next try is refused', async () => {
    await running(2);
    const faults: Fault[] = [{ type: 'drop-answer' }, { type: 'status', status: 403 }];
    const { kubeconfig } = await startProxy(cluster, (request) => (isWrite(request) ? faults.shift() : undefined));
    world.tree.service('app', fleetOf(2, CRASHING));
    await world.reconcile({ maxBouncing: 1, kubeconfig });
    expect(await having(world, 'FATE')).toEqual(['app-i00']);
  });
});

describe('an instance whose bounce waits', () => {
  const DEBUG = { env: { LEVEL: 'debug' } };
  const FULL = { maxBouncing: 0 };
  const replicas = async () => (await world.deployment('app.web')).spec.replicas;

  it('is scaled, and follows an override', async () => {
    const api = { min_instances: 2, max_instances: 3 };
    startKubelet(cluster);
    world.tree.service('app', { web: { instances: 2 }, api });
    await world.deploy({ wait: true });
    world.tree.service('app', { web: { instances: 4, ...DEBUG }, api: { ...api, ...DEBUG } });
    await world.cli(['autoscaling', 'override', 'app.api', '--min', '10', '--max', '20', '--for', '1h']);

    expect(instanceIn(await world.deploy(FULL), 'app.web')).toMatchObject({
      action: 'deferred',
      reason: expect.stringContaining('Only the pod template waits. This goes ahead: replicas: 2 → 4.'),
    });
    const { minReplicas } = (await world.get('horizontalpodautoscalers', 'app.api')).spec;
    expect([await replicas(), minReplicas, await having(world, 'LEVEL')]).toEqual([4, 10, []]);
    await allSettle(world);
    await world.expectIdle(FULL);
  });

  // A bounce from no replicas restarts no pod, so nothing but the missing secret withholds it.
  it.each([1, 0])('keeps its pod template when something scales it to %i during the pass', async (meanwhile) => {
    world.tree.service('app', { web: { instances: 2 } });
    await world.deploy();
    world.tree.service('app', { web: { instances: 3, env: { ...DEBUG.env, DB: 'SECRET(db)' } } });
    const scale = () => world.patch('deployments', 'app.web', { spec: { replicas: meanwhile } });
    const { kubeconfig } = await startInterruption(cluster, isWrite, scale);

    const { instances } = await world.reconcile({ kubeconfig, syncSecrets: true });
    expect(await having(world, 'LEVEL')).toEqual([]);
    expect([instances.map(({ action }) => action), await replicas()]).toEqual([['deferred'], 3]);
  });
});

describe('a hold', () => {
  const HOLD = ['--for', '2h', '--reason', 'a leak', '--by', 'oncall'];

  it('stops every write to the instance, shows in the plan, and frees its slot', async () => {
    await running(3);
    world.tree.service('app', fleetOf(3, CRASHING));
    await world.deploy({ maxBouncing: 1 });
    expect((await world.cli(['hold', 'app.i00', ...HOLD])).status).toBe(0);

    const report = await world.deploy({ maxBouncing: 1 });
    expect(actions(report)).toEqual({ 'app.i00': 'held', 'app.i01': 'config-bounce', 'app.i02': 'deferred' });
    expect(instanceIn(report, 'app.i00').reason).toMatch(/^Held by oncall for another (2h|1h 5\dm), until .*: a leak$/);

    const { i00: _, ...others } = fleetOf(3, CRASHING);
    world.tree.service('app', { ...others, i00: {} }, '2');
    expect(actions(await world.expectIdle({ selectors: ['app.i00'] }))).toEqual({ 'app.i00': 'held' });
    world.tree.service('app', others);
    expect(instanceIn(await world.reconcile(), 'app.i00')).toMatchObject({ action: 'held', planned: 'delete' });

    expect((await world.cli(['release', 'app.i00'])).stdout).toBe('app.i00 is released.\n');
    expect(instanceIn(await world.reconcile(), 'app.i00').action).toBe('delete');
  });

  it('runs out by itself, and several can be set at once', async () => {
    world.tree.service('app', fleetOf(3));
    const held = await Promise.all(['app.i00', 'app.i01', 'app.i02'].map((id) => world.cli(['hold', id, ...HOLD])));
    expect(held.map(({ status }) => status)).toEqual([0, 0, 0]);
    const over = JSON.stringify({ by: 'x', reason: 'y', until: '2001-01-01T00:00:00Z' });
    await cluster.api('PATCH', `${collectionPath('configmaps', 'paasta')}/aldente-test`, {
      data: { 'hold.app.i00': over },
    });
    expect(actions(await world.deploy())).toEqual({ 'app.i00': 'create', 'app.i01': 'held', 'app.i02': 'held' });
  });

  it('is refused for an instance that does not exist', async () => {
    world.tree.service('app', { web: {} });
    expect(await world.cli(['hold', 'app.wbe', ...HOLD])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('Did you mean app.web?'),
    });
  });
});

describe('autoscaling', () => {
  const bounds = async () => {
    const { minReplicas, maxReplicas } = (await world.get('horizontalpodautoscalers', 'app.web')).spec;
    return [minReplicas, maxReplicas];
  };

  it("is overridden in PaaSTA's format", async () => {
    world.tree.service('app', { web: { min_instances: 2, max_instances: 4 } });
    expect((await world.cli(['autoscaling', 'override', 'app.web', '--min', '6', '--for', '1h'])).stderr).toContain(
      'above its maximum of 4',
    );
    expect((await world.cli(['autoscaling', 'override', 'app.web', '--max', '9', '--for', '1h'])).status).toBe(0);
    const { data } = await cluster.get(`${collectionPath('configmaps', 'paasta')}/paasta-autoscaling-overrides`);
    expect(JSON.parse(data['app.web'])).toEqual({
      min_instances: null,
      max_instances: 9,
      expire_after: expect.closeTo(Date.now() / 1000 + 3600, -3),
    });
    await world.deploy();
    expect(await bounds()).toEqual([2, 9]);

    await world.cli(['autoscaling', 'override', 'app.web', '--clear']);
    await world.deploy();
    expect(await bounds()).toEqual([2, 4]);
  });

  it('is paused by removing the HPAs, and the replicas stay', async () => {
    world.tree.service('app', { web: { max_instances: 4 } });
    await world.deploy();
    await world.patch('deployments', 'app.web', { spec: { replicas: 6 } });
    await world.cli(['autoscaling', 'pause', '--for', '10m']);
    await world.deploy();
    expect([await world.names('horizontalpodautoscalers'), (await world.deployment('app.web')).spec.replicas]).toEqual([
      [],
      6,
    ]);

    await world.cli(['autoscaling', 'resume']);
    await world.deploy();
    expect(await bounds()).toEqual([1, 4]);
  });

  it('leaves an instance at 0 or over its maximum, and our own stop and start still work', async () => {
    const web = { min_instances: 2, max_instances: 10 };
    const replicas = async () => (await world.deployment('app.web')).spec.replicas;
    world.tree.service('app', { web });
    await world.deploy();
    await world.patch('deployments', 'app.web', { spec: { replicas: 15 } });
    await world.expectIdle();
    await world.patch('deployments', 'app.web', { spec: { replicas: 0 } });
    expect(await world.cli(['reconcile'])).toMatchObject({ status: 0, stderr: expect.stringContaining('scaled to 0') });
    expect(await replicas()).toBe(0);

    world.tree.service('app', { web: { ...web, desired_state: 'stop' } });
    await world.deploy();
    world.tree.service('app', { web });
    await world.deploy();
    expect([await replicas(), await bounds()]).toEqual([2, [2, 10]]);
  });

  it("with its minimum above its maximum reports the HPA's error in paasta, and the code is deployed", async () => {
    world.tree = new TestTree('paasta').service('app', { web: { min_instances: 2, max_instances: 4 } });
    await world.deploy();
    const wrong = { min_instances: 5, max_instances: 4 };
    world.tree.service('app', { web: wrong, fresh: wrong }, '2');

    const failed = { action: 'failed', reason: expect.stringMatching(/HorizontalPodAutoscaler.*maxReplicas/) };
    expect((await world.reconcile()).instances).toMatchObject([failed, failed]);
    for (const id of ['app.web', 'app.fresh'])
      expect((await world.deployment(id)).metadata.labels['paasta.yelp.com/git_sha']).toBe('2');
    expect([await bounds(), await world.names('poddisruptionbudgets')]).toEqual([
      [2, 4],
      ['app-fresh', 'app-web'],
    ]);
  });
});
