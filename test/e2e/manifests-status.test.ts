import { describe, expect, it } from 'vitest';
import { status, wait } from '../../src/index.js';
import { runWait } from '../../src/status/wait/wait.js';
import type { Json } from '../support/api.js';
import { cli } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { job, object, podSpec, workload } from '../support/manifest-objects.js';
import { useManifestTrees } from '../support/manifest-trees.js';
import { configMap, definition } from '../support/shop.js';

const { cluster, treeOf } = useManifestTrees();

async function rowOf({ options }: Json, instance = 'manifests', selectors: string[] = []): Promise<Json> {
  return (await status({ ...options, selectors })).instances.find((row) => row.instance === instance);
}

/** What the first look of `wait` makes of the manifests. */
async function firstLook({ options }: Json): Promise<Json> {
  let look: Json;
  const stop = new AbortController();
  const last = await runWait({ ...options, signal: stop.signal }, (report) => {
    look = report;
    stop.abort();
  });
  return (look ?? last).instances.find(({ id }) => id.endsWith('.manifests'));
}

describe.concurrent('status and wait', () => {
  it('follow a DaemonSet, also after its revision has ended', async () => {
    const agent = workload('DaemonSet', 'agent', podSpec(1, {}, { nodeSelector: { no: 'node' } }));
    const tree = treeOf('rolling').put(agent);
    const report = (numberReady: number) => {
      const counts = {
        desiredNumberScheduled: 3,
        updatedNumberScheduled: 3,
        numberReady,
        numberAvailable: numberReady,
      };
      return tree.edit(agent, { status: { observedGeneration: 1, ...counts } }, '/status');
    };
    await tree.pass();
    await report(3);
    await tree.converge();
    expect(await firstLook(tree)).toMatchObject({ state: 'done' });

    await report(2);
    const reason = 'DaemonSet rolling/agent: 2 of 3 pods are available.';
    expect(await rowOf(tree)).toMatchObject({
      state: 'Progressing',
      attention: 'rolling',
      running_instance_count: 2,
      desired_instances: 3,
      notes: [reason],
    });
    expect(await firstLook(tree)).toMatchObject({ state: 'waiting', reason });
  });

  it('wait for the condition that ready-when names', async () => {
    const oven = object('status.example.com/v1', 'Oven', 'big', {
      metadata: { annotations: { 'aldente.dev/ready-when': 'Hot' } },
    });
    const tree = treeOf('oven').put(oven, definition('Oven', 'status.example.com'));
    expect((await rowOf(tree)).objects).toMatchObject([{ state: 'missing' }, { state: 'missing' }]);
    await tree.pass();
    expect(await firstLook(tree)).toMatchObject({
      state: 'waiting',
      reason: expect.stringContaining('no condition Hot'),
    });
    await tree.edit(oven, { status: { conditions: [{ type: 'Hot', status: 'True' }] } });
    expect(await wait(tree.options)).toMatchObject({ ok: true });
  });

  it('never take a terminating object for applied', async () => {
    const held = configMap('flags', { metadata: { finalizers: ['example.com/hold'] } });
    const tree = treeOf('going').put(held);
    await tree.converge();
    await cluster.api('DELETE', tree.path(held));
    expect(await rowOf(tree)).toMatchObject({ state: 'Waiting', objects: [{ state: 'terminating' }] });
    expect(await firstLook(tree)).toMatchObject({
      state: 'waiting',
      reason: expect.stringContaining('example.com/hold'),
    });
  });

  it('are content with a Job that has removed itself', async () => {
    const seed = job('seed', 1, { ttlSecondsAfterFinished: 0 });
    const tree = treeOf('seeded').put(seed);
    await tree.converge();
    await eventually(async () => expect(await tree.live(seed)).toBeUndefined());
    expect(await rowOf(tree)).toMatchObject({ state: 'Applied', attention: 'fine', objects: [{ state: 'applied' }] });
    expect(await firstLook(tree)).toMatchObject({ state: 'done' });
  });

  it("show hand edits of an instance's Ingress and CronJob", async () => {
    const web = { image: 'app:1', ports: { http: 8080 }, expose: { port: 80, host: 'a.example.com' } };
    const tree = treeOf('edited').instances({ web, report: { image: 'app:1', schedule: '0 3 * * *' } });
    await tree.converge();
    await tree.edit(object('networking.k8s.io/v1', 'Ingress', 'edited-web'), [
      { op: 'add', path: '/spec/rules/0/host', value: 'b.example.com' },
    ]);
    await tree.edit(object('batch/v1', 'CronJob', 'edited-report'), { spec: { suspend: true } });
    const { stdout } = await cli(['status', ...tree.flags]);
    expect(stdout).toMatch(/edited.web .*Its Ingress was edited/);
    expect(stdout).toMatch(/edited.report +Suspended .*Its CronJob was edited/);
  });

  it('take a restart for a changed ConfigMap for neither drift nor a pending change', async () => {
    const tree = treeOf('digest').instances({ web: { image: 'app:1', env_from: [{ config_map: 'flags' }] } });
    const flags = (colour: string) => configMap('flags', { data: { colour } });
    await tree.put(flags('red')).pass();
    await tree.put(flags('blue')).converge();
    for (const selectors of [[], ['digest.web']]) {
      const row = await rowOf(tree, 'web', selectors);
      expect([row.attention, row.next.action, row.drift]).toEqual(['fine', 'unchanged', undefined]);
    }
    const row = await rowOf(tree.put(flags('green')), 'web');
    expect([row.attention, row.next.action, row.drift]).toEqual(['pending', 'config-bounce', undefined]);
  });
});

it('shows a part that waits, and then the missing image that it waits for in vain', async () => {
  const operator = (tag: string) => workload('Deployment', 'operator', podSpec(tag));
  const service = object('v1', 'Service', 'hook', { spec: { selector: { app: 'operator' }, ports: [{ port: 443 }] } });
  const clientConfig = { service: { namespace: 'stuck', name: 'hook' } };
  const hook = object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'stuck', {
    webhooks: [{ name: 'a.example.com', clientConfig, admissionReviewVersions: ['v1'], sideEffects: 'None' }],
  });
  const tree = treeOf('stuck').put(hook, operator('busy'), service);
  const waits = expect.stringContaining('is written once the pods of Deployment stuck/operator are ready');
  expect(await rowOf(tree)).toMatchObject({ state: 'Out of date', next: { action: 'create', cause: 'new-pods' } });
  await tree.pass();
  expect(await rowOf(tree)).toMatchObject({
    state: 'Waiting',
    attention: 'rolling',
    objects: [{ state: 'missing', waits }, { health: 'progressing' }, { state: 'applied' }],
  });
  expect(await firstLook(tree)).toMatchObject({ state: 'waiting', reason: waits });

  await tree.put(hook, operator('missing'), service).pass();
  expect((await wait(tree.options)).instances).toMatchObject([
    { state: 'failed', reason: expect.stringContaining('ImagePullBackOff') },
  ]);
  const { stdout } = await cli(['status', 'stuck.manifests', ...tree.flags]);
  expect(stdout).toMatch(/^stuck.manifests in test: Failed\n.*ImagePullBackOff/);
  expect(stdout).toMatch(
    /stuck +missing, waits\n +Deployment +stuck\/operator +applied +failed +0 of 1 ready, 1 updated/,
  );
  expect((await cli(['status', ...tree.flags])).stdout).toMatch(/✗ +stuck.manifests +Failed +0\/1 .*ImagePullBackOff/);
});
