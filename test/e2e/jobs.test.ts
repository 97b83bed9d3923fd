import { describe, expect, it } from 'vitest';
import { cli } from '../support/cli.js';
import { collectionPath, DISK, useDeployer } from '../support/deploy.js';
import { startKubelet } from '../support/kubelet.js';
import { startProxy } from '../support/proxy.js';

const world = useDeployer();
const { cluster } = world;
const PODS = collectionPath('pods', 'paastasvc-shop');
const jobPods = async () => (await cluster.api('GET', `${PODS}?labelSelector=job-name`)).items;
const jobRun = (flags: string[], command: string[] = [], kubeconfig = cluster.kubeconfig) =>
  cli(['job', 'run', 'shop.web', ...world.tree.flags, '--kubeconfig', kubeconfig, ...flags, '--', ...command]);

describe('job run', () => {
  it("runs a command once with the instance's config, out of reach of its Service and of passes", async () => {
    world.tree.service('shop', {
      web: { expose: { port: 80 }, args: ['serve'], env: { A: 'b' }, healthcheck_mode: 'http' },
    });
    await world.deploy();
    const { status, json } = await jobRun(['-o', 'json', '--deadline', '10m'], ['migrate', '--to', '$(x) y']);
    expect(status).toBe(0);
    expect((await cluster.get(`${collectionPath('jobs', json.namespace)}/${json.name}`)).spec).toMatchObject({
      activeDeadlineSeconds: 600,
      backoffLimit: 0,
    });

    await expect.poll(jobPods).toHaveLength(1);
    const [{ command, args, env, livenessProbe }] = (await jobPods())[0].spec.containers;
    expect({ command, args, livenessProbe }).toEqual({ command: ['migrate', '--to', '$(x) y'] });
    expect(env).toContainEqual({ name: 'A', value: 'b' });
    const selector = Object.entries((await world.get('services', 'shop.web')).spec.selector).map((pair) =>
      pair.join('='),
    );
    expect((await cluster.api('GET', `${PODS}?labelSelector=job-name,${selector}`)).items).toEqual([]);

    await world.expectIdle();
    world.tree.service('shop', {});
    await world.deploy({ force: true });
    expect(await world.names('jobs')).toEqual([json.name]);
  });

  it('with --wait passes on the log, and exits as the command did', async () => {
    world.tree.service('shop', { web: DISK });
    // There is no kubelet to serve the log.
    const proxy = await startProxy(cluster, ({ path }) =>
      path.includes('/log?') ? { type: 'status', status: 200, body: 'one\ntwo\n' } : undefined,
    );
    const running = jobRun(['--wait'], [], proxy.kubeconfig);
    await expect.poll(jobPods).toHaveLength(1);
    const report = async (phase, state) => {
      const containerStatuses = [{ name: 'web', image: 'x', imageID: '', ready: false, restartCount: 0, state }];
      await cluster.api('PATCH', `${PODS}/${(await jobPods())[0].metadata.name}/status`, [
        { op: 'add', path: '/status', value: { phase, containerStatuses } },
      ]);
    };
    await report('Running', { running: {} });
    await expect.poll(() => proxy.requests.some(({ path }) => path.includes('/log?'))).toBe(true);
    await report('Failed', { terminated: { exitCode: 7 } });
    expect(await running).toMatchObject({
      status: 7,
      stdout: 'one\ntwo\n',
      stderr: expect.stringContaining('not mounted in a Job'),
    });
  });

  it.each([
    ['its image cannot be pulled', 'ImagePullBackOff', [], 'ImagePullBackOff'],
    ['it runs past its deadline', 'pending', ['--deadline', '1s'], 'past its deadline of 1 s'],
  ])('with --wait fails when %s', async (_, fate, flags, cause) => {
    world.tree.service('shop', { web: {} });
    startKubelet(cluster, () => fate);
    expect(await jobRun(['--wait', ...flags])).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) });
  });

  it('with --dry-run shows the Job', async () => {
    world.tree.service('shop', { web: {} });
    const { result, writes } = await cluster.audit(() => jobRun(['--dry-run', '-o', 'json']));
    expect([result.json.kind, writes]).toEqual(['Job', []]);
  });
});

it('job list and job delete see our Jobs, and no others', async () => {
  world.tree.service('shop', { web: {} });
  const [first, second] = [
    (await jobRun(['-o', 'json'])).json.name,
    (await jobRun(['-o', 'json', '--label', 'backfill'])).json.name,
  ];
  await cluster.kubectl('create', 'job', 'theirs', '--image', 'x', '-n', 'paastasvc-shop');
  expect((await world.cli(['job', 'list', '-o', 'json'])).json.map(({ name }) => name).sort()).toEqual(
    [first, second].sort(),
  );

  expect((await world.cli(['job', 'delete', first, 'theirs'])).status).toBe(1);
  expect((await world.cli(['job', 'delete', 'shop.web', '--dry-run'])).status).toBe(0);
  expect(await world.names('jobs')).toEqual([second, 'theirs']);
  await world.cli(['job', 'delete', 'shop.web']);
  await expect
    .poll(async () => (await jobPods()).map(({ metadata }) => metadata.labels['job-name']))
    .toEqual(['theirs']);
});
