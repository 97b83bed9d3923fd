import { describe, expect, it } from 'vitest';
import { instanceIn } from '../support/cli.js';
import { collectionPath, DISK, useDeployer } from '../support/deploy.js';
import { startKubelet, variableOf, type Waiting } from '../support/kubelet.js';
import { allSettle, byVariable, having } from '../support/rollouts.js';

// Every wait here has only the rights of the shipped roles. Quotas and labels outlive a test, so each has its service.
const world = useDeployer('standalone', { serviceAccount: true });
const { cluster } = world;
const WAIT = { wait: true, timeoutMs: 60_000 };
const ROLLBACK = { ...WAIT, rollback: true };
const NEW = { env: { NEW: 'x' } };

const waitFor = async (id: string, options: object = ROLLBACK) => instanceIn(await world.reconcile(options), id);
const status = (...args: string[]) => world.cli(['status', ...args], { kubeconfig: cluster.kubeconfig });
const rows = async () => (await status('-o', 'json')).json.instances;
const podsIn = async (service: string) => (await cluster.get(collectionPath('pods', `paastasvc-${service}`))).items;

async function running(service: string, instances: Record<string, object>, fate = byVariable) {
  startKubelet(cluster, fate);
  world.tree.service(service, instances);
  await world.deploy(WAIT);
}

describe("a kubelet's error", () => {
  const QPS = { reason: 'ErrImagePull', message: 'pull QPS exceeded' };

  it('gets time to pass', async () => {
    let fate: string | Waiting = QPS;
    await running('app', { web: {} }, (pod) => (variableOf(pod, 'NEW') ? fate : 'ready'));
    world.tree.service('app', { web: NEW });
    const { output, done } = world.start(['apply', 'app.web', '--wait', '--rollback']);
    await expect.poll(() => output.stderr).toContain('pull QPS exceeded. The kubelet tries again');
    fate = { reason: 'CrashLoopBackOff', restarts: 1 };
    await expect.poll(() => output.stderr).toContain('web exited with 1. The kubelet restarts it');
    fate = 'ready';
    expect(await done).toMatchObject({ status: 0, stdout: expect.stringContaining('rolled out') });
  });

  it.each([
    [{ ...QPS, secondsAgo: 400 }, 'often passes by itself, but it has lasted for 6m'],
    [{ reason: 'CreateContainerError', secondsAgo: 30 }, "isn't known to pass by itself"],
  ])('ends the wait once its time is up: %j', async (fate, words) => {
    await running('app', { web: {} }, (pod) => (variableOf(pod, 'NEW') ? fate : 'ready'));
    world.tree.service('app', { web: NEW });
    expect(await waitFor('app.web')).toMatchObject({ rollout: 'rolled-back', reason: expect.stringContaining(words) });
  });
});

describe('a refusal', () => {
  /** There is no quota controller here, so the test says what is used. */
  async function setQuota(service: string, pods: number, used: number) {
    const path = collectionPath('resourcequotas', `paastasvc-${service}`);
    const hard = { pods: String(pods) };
    if (!(await cluster.get(`${path}/q`))) await cluster.api('POST', path, { metadata: { name: 'q' }, spec: { hard } });
    await cluster.api('PATCH', `${path}/q/status`, { status: { hard, used: { pods: String(used) } } });
  }

  it('of a claim fails the wait and shows in status, until it is mended', async () => {
    startKubelet(cluster);
    await world.ensureNamespace('paastasvc-ranged');
    const ranges = collectionPath('limitranges', 'paastasvc-ranged');
    const limits = [{ type: 'PersistentVolumeClaim', max: { storage: '1Mi' } }];
    await cluster.api('POST', ranges, { metadata: { name: 'small' }, spec: { limits } });
    world.tree.service('ranged', { db: DISK, log: DISK });
    const cause = expect.stringContaining('maximum storage usage per PersistentVolumeClaim is 1Mi');

    const { reason } = await waitFor('ranged.db', WAIT);
    expect([reason, reason]).toEqual([cause, expect.not.stringContaining('Timed out')]);
    expect((await status('ranged.db')).stdout).toEqual(cause);
    expect(await rows()).toMatchObject(Array(2).fill({ attention: 'problem', pod_refusal: cause }));

    await cluster.api('DELETE', `${ranges}/small`);
    world.tree.service('ranged', { db: { ...DISK, ...NEW }, log: { ...DISK, ...NEW } });
    await world.deploy(WAIT);
    expect(await rows()).toMatchObject(Array(2).fill({ attention: 'fine', notes: [] }));
  });

  it('by Pod Security fails the wait for either kind', async () => {
    await running('secure', { web: {}, db: DISK });
    await cluster.kubectl('label', 'namespace', 'paastasvc-secure', 'pod-security.kubernetes.io/enforce=restricted');
    world.tree.service('secure', { web: NEW, db: { ...DISK, ...NEW } });
    const reason = expect.stringMatching(/^Its pods can't be created: .*violates PodSecurity/);
    expect((await world.reconcile(WAIT)).instances).toMatchObject(Array(2).fill({ rollout: 'failed', reason }));
    expect(await rows()).toMatchObject(Array(2).fill({ pod_refusal: expect.stringContaining('violates PodSecurity') }));
  });

  it('by a quota is waited out only if an old pod is stopping', async () => {
    await running('full', { web: {} });
    await running('freed', { web: { bounce_method: 'brutal' } });
    await Promise.all(['full', 'freed'].map((service) => setQuota(service, 1, 1)));
    const old = `${collectionPath('pods', 'paastasvc-freed')}/${(await podsIn('freed'))[0].metadata.name}`;
    await cluster.api('PATCH', old, { metadata: { finalizers: ['example.com/slow'] } });
    world.tree.service('full', { web: NEW }).service('freed', { web: { bounce_method: 'brutal', ...NEW } });

    const freed = waitFor('freed.web', { ...ROLLBACK, selectors: ['freed'] });
    expect(await waitFor('full.web', { ...ROLLBACK, selectors: ['full'] })).toMatchObject({
      rollout: 'rolled-back',
      reason: expect.stringMatching(/^Its pods .*exceeded quota.*\nNo pod is stopping/),
    });
    await setQuota('freed', 1, 0);
    await cluster.api('PATCH', old, { metadata: { finalizers: null } });
    expect((await freed).rollout).toBe('complete');
  });
});

describe('a rollout control', () => {
  it('that pauses fails the wait, and nothing is rolled back', async () => {
    await running('app', { web: {} });
    await cluster.kubectl('rollout', 'pause', 'deployment/app-web', '-n', 'paastasvc-app');
    world.tree.service('app', { web: { instances: 2 } });
    expect(await waitFor('app.web')).toMatchObject({ action: 'scale', rollout: 'complete' });

    world.tree.service('app', { web: { instances: 2, ...NEW } });
    const reason = expect.stringMatching(/^Deployment \S+ is paused.*rollout resume[^\n]*$/);
    expect(await waitFor('app.web')).toMatchObject({ rollout: 'failed', reason });
    expect(await having(world, 'NEW')).toEqual(['app-web']);
    expect((await status('app.web')).stdout).toMatch(/: Paused, 2 of 2 ready\n.*rollout resume/);
    expect((await status()).stdout).toMatch(/✗ +app\.web +Paused .*rollout resume/);
    expect((await status('app.web', '-o', 'json')).json.rollout_control).toEqual({
      type: 'paused',
      description: reason,
    });
  });

  it.each([
    ['on-delete', { type: 'OnDelete', rollingUpdate: null }, 'OnDelete', 0],
    ['partition', { rollingUpdate: { partition: 1 } }, 'a partition of 1', 1],
  ])('of the type %s ends the wait as complete, and says so', async (type, updateStrategy, words, updated) => {
    const keys = { ...DISK, instances: 2 };
    await running('app', { db: keys });
    await world.patch('statefulsets', 'app.db', { spec: { updateStrategy } });
    world.tree.service('app', { db: { ...keys, ...NEW } });
    const description = expect.stringContaining(words);
    expect(await waitFor('app.db')).toMatchObject({ rollout: 'complete', reason: description });
    expect(await waitFor('app.db', { ...WAIT, selectors: ['app.db'] })).toMatchObject({
      action: 'unchanged',
      reason: description,
    });
    expect((await podsIn('app')).filter((pod) => variableOf(pod, 'NEW'))).toHaveLength(updated);
    expect(await rows()).toMatchObject([{ attention: 'held', notes: [description], rollout_control: { type } }]);
  });

  it('that is a progress deadline fails the wait, and not that of the revert', async () => {
    await running('app', { web: {} });
    await world.patch('deployments', 'app.web', { spec: { progressDeadlineSeconds: 1 } });
    world.tree.service('app', { web: { env: { FATE: 'pending' } } });
    expect((await waitFor('app.web', WAIT)).reason).toMatch(/^Deployment \S+ exceeded its progress deadline.*\nPod /);
    expect(await rows()).toMatchObject([{ past_progress_deadline: true, notes: ['the rollout has stalled'] }]);

    world.tree.service('app', { web: {} });
    await world.patch('deployments', 'app.web', { spec: { progressDeadlineSeconds: 600 } });
    await world.deploy(WAIT);
  });
});

describe('status', () => {
  it('shows the image that was set by hand', async () => {
    await running('app', { db: DISK, web: {} });
    await cluster.kubectl(
      'set',
      'image',
      '-n',
      'paastasvc-app',
      'deployment/app-web',
      'statefulset/app-db',
      '*=app:hot',
    );
    const drift = [{ field: 'image', before: 'app:hot', after: 'registry.example.com/app:1' }];
    const row = { attention: 'problem', state: 'Running', versions: ['app:hot'], drift };
    await expect.poll(rows).toMatchObject([row, row]);
    expect((await status('app.web')).stdout).toMatch(/image is app:hot, and should be .*--repair-drift.*\n\napp:hot, /);
    expect((await status('app.web', '-o', 'json')).json).toMatchObject({
      drift,
      kubernetes_v2: { versions: [{ git_sha: '1', edited_image: 'app:hot' }] },
    });

    await world.deploy({ ...WAIT, repairDrift: true });
    expect(await rows()).toMatchObject(Array(2).fill({ attention: 'fine', versions: ['1'] }));
  });

  it('finds a removed variable where the sha depends on a signature', async () => {
    world.tree.service('app', { web: { env: { PW: 'SECRET(pw)', A: 'b' } } });
    await world.deploy();
    const { secretKeyRef } = (await world.deployment('app.web')).spec.template.spec.containers[0].env.find(
      ({ name }) => name === 'PW',
    ).valueFrom;
    const signature = { metadata: { name: `${secretKeyRef.name}-signature` }, data: { signature: 'abc' } };
    await cluster.api('POST', collectionPath('configmaps', 'paastasvc-app'), signature);
    expect(instanceIn(await world.deploy(), 'app.web').action).toBe('config-bounce');
    await cluster.kubectl('set', 'env', '-n', 'paastasvc-app', 'deployment/app-web', 'A-');
    expect(await rows()).toMatchObject([{ drift: [{ field: 'env A', before: null, after: 'b' }] }]);
  });

  it('reports an autoscaled instance that something else has scaled to 0', async () => {
    const keys = { min_instances: 1, max_instances: 2 };
    await running('app', { web: keys });
    await world.patch('deployments', 'app.web', { spec: { replicas: 0 } });
    await allSettle(world);
    expect((await status('app.web')).stdout).toMatch(
      /Scaled to 0, 0 of 1 ready\n.*scale deployment\/app-web --replicas 1/,
    );
    expect(await rows()).toMatchObject([{ attention: 'held', state: 'Scaled to 0', scaled_to_zero: true }]);

    // How our own stop leaves it, and the next pass starts it.
    await cluster.kubectl('delete', 'hpa', 'app-web', '-n', 'paastasvc-app');
    expect(await rows()).toMatchObject([{ state: 'Stopped', attention: 'pending', notes: [] }]);
  });
});
