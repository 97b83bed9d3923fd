import { renameSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { actions, instanceIn } from '../support/cli.js';
import { startDaemon } from '../support/daemon.js';
import { type Fate, isOfJob, useShop, WAIT } from '../support/edition2-world.js';
import { isWrite, killAfterWrite } from '../support/kill.js';
import { startInterruption, startProxy } from '../support/proxy.js';
import {
  conf,
  configMap,
  HOSTED,
  MIGRATED,
  MOUNTED,
  settings,
  shop,
  tagOf,
  version,
  web,
  writeFiles,
} from '../support/shop.js';
import { TestTree } from '../support/tree.js';

const world = useShop();
const { cluster } = world;
const at = (tag: number | string, keys = {}) => web({ ...MIGRATED, ...version(tag), ...keys });
const running = async () => {
  const deployment = await world.read('deployments');
  return deployment && tagOf(deployment);
};
const tagsOf = (jobPods: Map<string, unknown>) => [...jobPods.values()].map(tagOf);
const outcomeOf = async (options = {}) => instanceIn(await world.reconcile(options), 'shop.web');

describe('before_deploy', () => {
  it('keeps the old code running when it fails, and runs again only after release', async () => {
    let fate: Fate = 'broken';
    const runs = world.runPods((pod) => (isOfJob(pod) && tagOf(pod) === '2' ? fate : 'fine'));
    world.write(at(1));
    expect(await outcomeOf(WAIT)).toMatchObject({ action: 'create', rollout: 'complete' });

    // There is no kubelet to ask, so the proxy gives the log.
    const proxy = await startProxy(cluster, ({ path }) =>
      /\/log\?/.test(path) ? { type: 'status', status: 200, body: 'no such table\n' } : undefined,
    );
    world.write(at(2));
    const failed = await world.cli(['reconcile', '--wait', '--rollback'], { kubeconfig: proxy.kubeconfig });
    expect(failed.stdout).toMatch(/before_deploy failed.*exited with 3.*no such table/s);
    expect(failed.status).toBe(1);
    expect(actions(await world.expectIdle())).toEqual({ 'shop.web': 'blocked' });
    expect(await running()).toBe('1');

    fate = 'fine';
    expect((await world.cli(['release', 'shop.web'])).stdout).toContain('before_deploy');
    expect(await outcomeOf({ ...WAIT, selectors: ['shop.web'] })).toMatchObject({
      action: 'new-code',
      rollout: 'complete',
    });
    expect(tagsOf(runs)).toEqual(['1', '2', '2']);
  });

  it('runs once across kills, overlapping passes, a deleted Job, a rollback and a change of config', async () => {
    let third: Fate = 'broken';
    const runs = world.runPods((pod) => (!isOfJob(pod) && tagOf(pod) === '3' ? third : 'fine'));
    const proxy = await startProxy(cluster);
    world.write({ ...at(1, MOUNTED), ...conf('a') });
    while (await killAfterWrite(world, proxy, 1, ['--wait']));
    expect(await running()).toBe('1');

    world.write(at(2, MOUNTED));
    const reports = await Promise.all([1, 2, 3].map(() => world.reconcile(WAIT)));
    expect(reports.flatMap(({ ok, instances }) => (ok ? [] : instances))).toEqual([]);
    expect(await running()).toBe('2');

    world.write(at(3, MOUNTED));
    expect(await outcomeOf({ ...WAIT, rollback: true })).toMatchObject({ action: 'failed', rollout: 'rolled-back' });
    await cluster.api('DELETE', `${world.path('jobs', '')}?propagationPolicy=Background`);
    expect(actions(await world.expectIdle())).toEqual({ 'shop.web': 'blocked' });

    third = 'fine';
    await world.cli(['release', 'shop.web']);
    expect(await outcomeOf()).toMatchObject({ action: 'new-code' });
    world.write(conf('b'));
    expect(await outcomeOf()).toMatchObject({ action: 'config-bounce' });
    expect(tagsOf(runs)).toEqual(['1', '2', '3']);
  });

  it('fails a wait early if its image is missing, and gives way to the next image', async () => {
    world.runPods((pod) => (tagOf(pod) === 'typo' ? 'no-image' : 'fine'));
    world.write(at('typo'));
    expect(await outcomeOf(WAIT)).toMatchObject({
      action: 'blocked',
      reason: expect.stringContaining('manifest unknown'),
    });
    world.write(at(1));
    expect(await outcomeOf(WAIT)).toMatchObject({ action: 'create', rollout: 'complete' });
    expect((await world.ours('jobs')).map(tagOf)).toEqual(['1']);
  });

  it('runs again with a mended config', async () => {
    world.runPods((pod) => (pod.spec.containers[0].env ? 'fine' : 'broken'));
    world.write(at(1));
    expect(await outcomeOf(WAIT)).toMatchObject({ action: 'blocked' });
    world.write(at(1, { env: { DB: 'db' } }));
    expect((await world.diff({ serverDryRun: true })).instances).toMatchObject([{ action: 'create' }]);
    expect(await outcomeOf({ ...WAIT, selectors: ['shop.web'] })).toMatchObject({
      action: 'create',
      rollout: 'complete',
    });
  });
});

describe('--wait', () => {
  it('rolls back the config file, the Service and the Ingress with the pods', async () => {
    world.runPods((pod) => (pod.spec.containers[0].ports[0].name === 'api' ? 'broken' : 'fine'));
    const state = async () => [
      ...(await Promise.all(['deployments', 'services', 'ingresses'].map(world.ours)))
        .flat()
        .map(({ spec, metadata }) => [metadata.labels, spec]),
      (await world.ours('configmaps')).find(({ data }) => data['app.conf'] === 'a').data,
    ];
    await world.converge({ ...web({ ...HOSTED, ...MOUNTED }), ...conf('a') }, WAIT);
    const before = await state();

    const expose = [
      { port: 81, host: 'www.example.com' },
      { name: 'more', port: 80 },
    ];
    world.write({ ...web({ ...MOUNTED, ports: { api: 9000 }, expose, labels: { a: 'b' } }), ...conf('b') });
    expect(await outcomeOf({ ...WAIT, rollback: true })).toMatchObject({ rollout: 'rolled-back' });
    expect(await state()).toEqual(before);
    expect(actions(await world.expectIdle())).toEqual({ 'shop.web': 'blocked' });

    world.write(conf('c'));
    expect(actions(await world.diff())).toEqual({ 'shop.web': 'config-bounce' });
  });

  it('sees moves to their end, and works through the bounce budget', async () => {
    world.runPods();
    const workloads = async () =>
      (await Promise.all(['deployments', 'statefulsets', 'cronjobs'].map(world.ours))).map((items) =>
        items.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`),
      );
    await world.converge(shop({ a: HOSTED, b: HOSTED, c: HOSTED, d: HOSTED }), WAIT);

    const moved = {
      a: { ...HOSTED, namespace: 'new' },
      b: { ...HOSTED, name: 'store' },
      c: { ...HOSTED, kind: 'StatefulSet' },
      d: { schedule: '@yearly' },
    };
    await world.converge(shop(moved), { ...WAIT, maxBouncing: 2 });
    expect(await workloads()).toEqual([['new/shop-a', 'shop/store'], ['shop/shop-c'], ['shop/shop-d']]);
    expect((await world.ours('ingresses')).map(({ metadata }) => metadata.name)).toEqual(['shop-a', 'shop-c', 'store']);
  });

  it('gives the reason why Pod Security refuses the pods, of a Job too', async () => {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    world.runPods();
    world.write({
      'shop/service.yaml': { namespace: 'strict' },
      'shop/manifests/namespace.yaml': { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'strict', labels } },
      ...shop({ web: MIGRATED, worker: version(3), safe: { ...MIGRATED, ...version(2), security: 'restricted' } }),
    });
    const report = await world.reconcile(WAIT);
    expect(actions(report)).toMatchObject({ 'shop.web': 'blocked', 'shop.worker': 'failed', 'shop.safe': 'create' });
    for (const id of ['shop.web', 'shop.worker'])
      expect(instanceIn(report, id).reason).toContain('violates PodSecurity');
  });
});

describe('the daemon', () => {
  const keys = { ...HOSTED, ...MOUNTED, max_instances: 5 };
  const manifest = (colour: string) => ({ 'shop/manifests/test/a.yaml': configMap('a', { data: { colour } }) });
  const colour = async () => (await world.read('configmaps', 'a'))?.data.colour;

  async function started(instance: object = web(keys)) {
    world.write({ ...settings({ state_namespace: 'ops' }), ...instance, ...conf('a'), ...manifest('red') });
    const daemon = await startDaemon(world, ['--lease-namespace', 'aldente']);
    await expect.poll(running).toBe('1');
    await expect.poll(colour).toBe('red');
    await expect.poll(() => daemon.did('create')).toContain('shop.web');
    return daemon;
  }

  it('notices a changed config file', async () => {
    await started();
    world.write(conf('b'));
    const mounted = async () => {
      const [volume] = (await world.read('deployments')).spec.template.spec.volumes;
      return (await world.read('configmaps', volume.configMap.name)).data['app.conf'];
    };
    await expect.poll(mounted).toBe('b');
  });

  it('notices a changed manifest', async () => {
    await started();
    world.write(manifest('blue'));
    await expect.poll(colour).toBe('blue');
  });

  it('makes a deleted Ingress again', async () => {
    await started();
    await cluster.api('DELETE', world.path('ingresses'));
    await expect.poll(() => world.read('ingresses')).toBeDefined();
  });

  it('follows an autoscaling override', async () => {
    await started();
    await world.cli(['autoscaling', 'override', 'shop.web', '--min', '2', '--for', '1h']);
    await expect.poll(async () => (await world.read('horizontalpodautoscalers')).spec.minReplicas).toBe(2);
  });

  it('runs a failed before_deploy again when its instance is released from a hold', async () => {
    let second: Fate = 'broken';
    const runs = world.runPods((pod) => (isOfJob(pod) && tagOf(pod) === '2' ? second : 'fine'));
    const daemon = await started(at(1, keys));
    world.write(at(2, keys));
    await expect.poll(() => daemon.did('blocked')).toContain('shop.web');
    await world.cli(['hold', 'shop.web', '--for', '1h', '--reason', 'looking']);
    await expect.poll(() => daemon.did('held')).toContain('shop.web');
    expect((await world.read('configmaps', 'aldente-test.acme', 'ops')).data).toHaveProperty(['hold.shop.web']);
    second = 'fine';
    await world.cli(['release', 'shop.web']);
    await expect.poll(running).toBe('2');
    expect(tagsOf(runs)).toEqual(['1', '2', '2']);
  });

  it('writes nothing for files that are gone for a moment', async () => {
    await started();
    const { writes } = await cluster.audit(async () => {
      for (const name of ['shop/app.conf', 'shop/manifests', 'aldente.yaml']) {
        renameSync(world.tree.path(name), world.tree.path('../away'));
        await setTimeout(200);
        renameSync(world.tree.path('../away'), world.tree.path(name));
      }
    });
    expect(writes.filter(({ resource }) => resource !== 'leases' && resource !== 'events')).toEqual([]);
  });

  it('hands a manifest over to another service', async () => {
    await started();
    const { uid } = (await world.read('configmaps', 'a')).metadata;
    world.write({
      'shop/manifests': null,
      'mail/manifests/a.yaml': configMap('a', { metadata: { namespace: 'shop' } }),
    });
    await expect
      .poll(async () => (await world.read('configmaps', 'a'))?.metadata.labels['aldente.dev/service'])
      .toBe('mail');
    expect((await world.read('configmaps', 'a')).metadata.uid).toBe(uid);
  });
});

it('gives way to a newer checkout that overtakes it', async () => {
  const files = (tag: number) => ({ ...web({ ...MOUNTED, ...version(tag) }), ...conf(`version ${tag}`) });
  await world.converge(files(1));
  world.write(files(2));
  const newer = writeFiles(new TestTree(), { ...settings(), ...files(3) });
  const { kubeconfig } = await startInterruption(cluster, isWrite, () => world.deploy(newer.options));
  expect(await outcomeOf({ kubeconfig })).toMatchObject({ action: 'deferred' });
  expect(await running()).toBe('3');
});
