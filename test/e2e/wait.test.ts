import { describe, expect, it } from 'vitest';
import { actions, instanceIn } from '../support/cli.js';
import { CONFIG_SHA, collectionPath, DISK, useDeployer } from '../support/deploy.js';
import { killAfterWrite } from '../support/kill.js';
import { startKubelet } from '../support/kubelet.js';
import { startProxy } from '../support/proxy.js';
import { allSettle, byVariable, CRASHING, deployments, fleetOf, having, isSettled } from '../support/rollouts.js';
import { IDENTITY, seal } from '../support/secrets.js';

const world = useDeployer();
const { cluster } = world;
const PODS = collectionPath('pods', 'paastasvc-app');
const pods = async () => (await cluster.api('GET', PODS)).items;
const WAIT = { wait: true, timeoutMs: 60_000 };

async function running(instances: Record<string, object>) {
  startKubelet(cluster, byVariable);
  world.tree.service('app', instances);
  await world.deploy(WAIT);
}

async function eventsOf(kind: string, name: string) {
  const { uid } = (await world.get(kind, name)).metadata;
  const { items } = await cluster.api('GET', `/api/v1/events?fieldSelector=involvedObject.uid=${uid},source=aldente`);
  return items.map(({ reason, message }) => `${reason}: ${message.replace(/config[0-9a-f]{10}/g, 'SHA')}`);
}

describe('--wait', () => {
  it('succeeds only once the old pods are gone', async () => {
    await running({ web: {} });
    const old = `${PODS}/${(await pods())[0].metadata.name}`;
    await cluster.api('PATCH', old, { metadata: { finalizers: ['example.com/slow'] } });
    world.tree.service('app', { web: {} }, '2');
    await world.deploy();
    await allSettle(world);

    const { status, stdout, stderr } = await world.cli(['apply', 'app.web', '--wait', '--timeout', '2s']);
    expect([status, stdout]).toEqual([1, expect.stringMatching(/Timed out after 2s.\n.*is still stopping/)]);
    expect(stderr).toContain('app.web: 1/1 updated, 1 available');
    await cluster.api('PATCH', old, { metadata: { finalizers: null } });
    expect((await world.cli(['apply', 'app.web', '--wait'])).status).toBe(0);
  });

  it.each(['CrashLoopBackOff', 'ImagePullBackOff', 'CreateContainerConfigError'])(
    'fails early on %s, with the cause',
    async (fate) => {
      await running({ web: {} });
      world.tree.service('app', { web: { env: { FATE: fate } } });
      const { action, reason, rollout } = instanceIn(await world.reconcile(WAIT), 'app.web');
      expect([action, rollout, reason]).toEqual([
        'failed',
        'failed',
        expect.stringMatching(new RegExp(`^Pod app-web-\\S+: ${fate}: .*Mend .*, and run again.$`, 's')),
      ]);
    },
  );

  it('fails early on a Secret that a volume lacks, which only an event tells of', async () => {
    await running({ web: {} });
    world.tree.service('app', { web: { env: { FATE: 'ContainerCreating' } } });
    const waiting = world.reconcile(WAIT);
    await expect.poll(pods).toHaveLength(2);
    const { name, namespace, uid } = (await pods()).find((pod) => byVariable(pod) !== 'ready').metadata;
    const event = {
      type: 'Warning',
      reason: 'FailedMount',
      message: 'secret "tls" not found',
      involvedObject: { kind: 'Pod', name, namespace, uid },
    };
    await cluster.api('POST', collectionPath('events', namespace), { metadata: { name }, ...event });
    expect(instanceIn(await waiting, 'app.web').reason).toContain('Events:\n  FailedMount: secret "tls" not found');
  });

  it("doesn't hold the old pods' crashes against the rollout that mends them", async () => {
    await running({ web: {} });
    world.tree.service('app', { web: CRASHING });
    await world.reconcile(WAIT);
    world.tree.service('app', { web: {} }, '2');
    expect(instanceIn(await world.reconcile(WAIT), 'app.web')).toMatchObject({
      action: 'new-code',
      rollout: 'complete',
    });
  });

  it('names the old pod that a StatefulSet is stuck on, and the remedy works', async () => {
    await running({ db: DISK });
    world.tree.service('app', { db: { ...DISK, ...CRASHING } });
    await world.reconcile(WAIT);
    world.tree.service('app', { db: DISK });

    expect(instanceIn(await world.reconcile(WAIT), 'app.db').reason).toMatch(
      /stuck on its old pod app-db-0.*\n.*aldente pods delete -n paastasvc-app app-db-0/,
    );
    await cluster.api('DELETE', `${PODS}/app-db-0`);
    await world.deploy(WAIT);
  });

  it('works through deferred bounces, never over the budget', async () => {
    await running(fleetOf(6));
    let most = 0;
    const { kubeconfig } = await startProxy(cluster, async ({ method }) => {
      if (method === 'PATCH')
        most = Math.max(most, 1 + (await deployments(world)).filter((item) => !isSettled(item)).length);
      return undefined;
    });
    world.tree.service('app', fleetOf(6, { env: { NEW: 'x' } }));
    const report = await world.deploy({ ...WAIT, maxBouncing: 2, kubeconfig, concurrency: 1 });
    expect(report).toMatchObject({ ok: true, summary: { 'config-bounce': 6, deferred: 0 } });
    expect(most).toBeLessThanOrEqual(2);
    expect(await having(world, 'NEW')).toHaveLength(6);
  });

  it('sees a move through, and keeps to the rate limit over all its passes', async () => {
    await running(fleetOf(3));
    world.tree.service('app', { ...fleetOf(3), i00: { namespace: 'new' } });
    await world.deploy(WAIT);
    expect(await world.names('deployments')).toHaveLength(3);
    world.tree.service('app', { ...fleetOf(3, { env: { NEW: 'x' } }), i00: { namespace: 'new', env: { NEW: 'x' } } });
    await world.deploy({ ...WAIT, maxBouncing: 1, rateLimit: 2 });
    expect(await having(world, 'NEW')).toHaveLength(2);
  });
});

describe('--rollback', () => {
  const ROLLBACK = { ...WAIT, rollback: true };

  it('puts the template back, and the rejected config is left alone until it changes', async () => {
    await running({ web: {} });
    const before = await world.deployment('app.web');
    world.tree.service('app', { web: CRASHING }, '2');
    expect(await world.cli(['apply', 'app.web', '--wait', '--rollback'])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('Rolled back from'),
    });

    const after = await world.deployment('app.web');
    expect([after.spec, after.metadata.labels]).toEqual([before.spec, before.metadata.labels]);
    expect(instanceIn(await world.expectIdle({ repairDrift: true }), 'app.web')).toMatchObject({
      action: 'blocked',
      reason: expect.stringContaining('was rejected'),
    });

    world.tree.service('app', { web: { env: { LEVEL: 'x' } } });
    await world.deploy(WAIT);
    const { metadata } = await world.deployment('app.web');
    expect(metadata.labels[CONFIG_SHA]).not.toBe(before.metadata.labels[CONFIG_SHA]);
    expect(Object.keys(metadata.annotations)).toEqual(['aldente.dev/created-in', 'deployment.kubernetes.io/revision']);
    await world.expectIdle();
    expect(await eventsOf('deployments', 'app.web')).toEqual([
      'Created: Created (SHA): It is in the config, and was not in the cluster.',
      'NewCode: Bounced for new code (SHA): image: registry.example.com/app:1 → registry.example.com/app:2, env FATE',
      expect.stringMatching(/^RolledBack: Rolled back from 2 to 1 \(revision 1\)\. Pod .*CrashLoopBackOff/),
      'ConfigBounce: Bounced for a config change (SHA): env LEVEL',
    ]);
  });

  it('keeps the slots of what it rolled back, until release', async () => {
    await running(fleetOf(3));
    world.tree.service('app', fleetOf(3, CRASHING));
    expect(actions(await world.reconcile({ ...ROLLBACK, maxBouncing: 1 }))).toEqual({
      'app.i00': 'failed',
      'app.i01': 'deferred',
      'app.i02': 'deferred',
    });
    await allSettle(world);
    await world.expectIdle({ ...ROLLBACK, maxBouncing: 1 });

    await world.cli(['release', 'app.i00']);
    expect(instanceIn(await world.diff(), 'app.i00').action).toBe('config-bounce');
  });

  it('restores the Services, and keeps the replicas, the HPA and the PDB of the tree', async () => {
    const plurals = ['deployments', 'services', 'poddisruptionbudgets', 'horizontalpodautoscalers'];
    const specs = () => Promise.all(plurals.map(async (plural) => (await world.get(plural, 'app.web'))?.spec));
    await running({ web: { container_port: 8000, expose: { port: 80 } }, api: { expose: { port: 80 } } });
    const before = await specs();
    const web = { container_port: 9000, expose: { port: 81 }, min_instances: 2, max_instances: 3 };
    world.tree.service('app', {
      web: { ...web, unhealthy_pod_eviction_policy: 'IfHealthyBudget', ...CRASHING },
      api: CRASHING,
    });

    expect((await world.reconcile(ROLLBACK)).instances).toMatchObject(Array(2).fill({ rollout: 'rolled-back' }));

    expect(actions(await world.reconcile())).toEqual({ 'app.web': 'blocked', 'app.api': 'blocked' });
    expect(await specs()).toMatchObject([{ ...before[0], replicas: 2 }, before[1], {}, { maxReplicas: 3 }]);
    expect(await world.names('services')).toEqual(['app-api', 'app-web']);
    await world.expectIdle();
  });

  it.each([1, 2, 3])('that is killed after %i writes is carried on by the next run', async (nth) => {
    await running({ web: { container_port: 8000, expose: { port: 80 } } });
    world.tree.service('app', { web: { container_port: 9000, expose: { port: 80 }, ...CRASHING } });
    await killAfterWrite(world, await startProxy(cluster), nth, ['--wait', '--rollback']);
    expect((await world.reconcile(WAIT)).ok).toBe(false);
    const { ports } = (await world.get('services', 'app.web')).spec;
    expect([ports[0].targetPort, await having(world, 'FATE')]).toEqual([8000, []]);
  });

  it('keeps a bad image out when a shared secret is rotated', async () => {
    startKubelet(cluster, (pod) => (pod.spec.containers[0].image.endsWith(':2') ? 'CrashLoopBackOff' : 'ready'));
    const web = { env: { KEY: 'SHARED_SECRET(key)' } };
    const options = { syncSecrets: true, ageIdentityFile: world.tree.write('../key', IDENTITY).path('../key') };
    await seal(world.tree.service('app', { web }), '_shared', 'key', 'one');
    await world.deploy({ ...WAIT, ...options });
    const { template } = (await world.deployment('app.web')).spec;
    world.tree.service('app', { web }, '2');
    await world.reconcile({ ...ROLLBACK, ...options });

    await seal(world.tree, '_shared', 'key', 'two');
    const report = await world.reconcile(options);
    expect([actions(report), actions(report.secrets)]).toEqual([
      { 'app.web': 'blocked' },
      { '_shared.key@paastasvc-app': 'related' },
    ]);
    const restarted = (await world.deployment('app.web')).spec.template;
    expect(restarted.spec).toEqual(template.spec);
    expect(restarted.metadata).not.toEqual(template.metadata);
    await world.cli(['release', 'app.web']);
    expect(actions(await world.diff())).toEqual({ 'app.web': 'new-code' });
  });

  it('also follows a timeout', async () => {
    await running({ web: {} });
    world.tree.service('app', { web: { env: { FATE: 'pending' } } });
    expect(instanceIn(await world.reconcile({ ...ROLLBACK, timeoutMs: 3000 }), 'app.web').rollout).toBe('rolled-back');
    expect(await having(world, 'FATE')).toEqual([]);
  });
});
