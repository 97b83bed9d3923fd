import { expect, it } from 'vitest';
import { jsonLines } from '../support/cli.js';
import { eventually } from '../support/cluster.js';
import { collectionPath, DISK, useDeployer } from '../support/deploy.js';
import { startKubelet } from '../support/kubelet.js';
import { type Fault, startProxy } from '../support/proxy.js';

const world = useDeployer();
const { cluster } = world;
const SHOP = 'paastasvc-shop';
const REFUSED: Fault = { type: 'status', status: 403 };

const crashing = (label: string, value: string) => (pod) =>
  pod.metadata.labels[`paasta.yelp.com/${label}`] === value ? 'CrashLoopBackOff' : 'ready';

/** Until there are that many pods with a status, and the workloads have counted the ready ones. */
function settled(pods: number, ready: number) {
  return eventually(async () => {
    const [live, ...workloads] = await Promise.all(
      ['pods', 'deployments', 'statefulsets'].map(async (plural) => (await cluster.get(collectionPath(plural))).items),
    );
    expect(live.map(({ status }) => status.phase)).toEqual(Array(pods).fill('Running'));
    expect(workloads.flat().reduce((sum, { status }) => sum + (status.readyReplicas ?? 0), 0)).toBe(ready);
    return live;
  });
}

async function runningShop(keys = {}) {
  startKubelet(cluster, crashing('git_sha', '2'));
  world.tree.service('shop', { web: keys });
  await world.deploy();
  return (await settled(1, 1))[0];
}

it('shows a stuck bounce with its cause, as text and in the three documents', async () => {
  const good = await runningShop();
  world.tree.service('shop', { web: {} }, '2');
  await world.deploy();
  const { name, uid } = (await settled(2, 1)).find(({ metadata }) => metadata.name !== good.metadata.name).metadata;
  for (const [message, about] of [
    ['Back-off \x1b[2J', uid],
    ['Of an earlier pod', 'another-uid'],
  ]) {
    const involvedObject = { kind: 'Pod', namespace: SHOP, name, uid: about };
    await cluster.api('POST', collectionPath('events', SHOP), {
      metadata: { generateName: 'e' },
      involvedObject,
      message,
    });
  }
  const labels = { ...good.metadata.labels, 'paasta.yelp.com/job_type': 'run', 'paasta.yelp.com/git_sha': '3' };
  delete labels['pod-template-hash'];
  const job = { metadata: { name: 'job', labels }, spec: { containers: [{ name: 'main', image: 'x' }] } };
  await cluster.api('POST', collectionPath('pods', SHOP), job);
  // There is no kubelet to serve logs.
  const { kubeconfig } = await startProxy(cluster, ({ path }) =>
    /\/log\?.*tailLines=10\b/.test(path)
      ? { type: 'status', status: 200, body: 'starting\npanic \x1b[2J\n' }
      : undefined,
  );

  const text = await world.cli(['status', 'shop.web', '-vv'], { kubeconfig });
  expect(text.status).toBe(0);
  expect(text.stdout).toContain('shop.web in test: Bouncing to 2, 1 of 1 ready');
  expect(text.stdout).toMatch(/Not Ready \(CrashLoopBackOff\).*restarted 3 times.*Back-off.*panic/s);
  expect(text.stdout).not.toContain('\x1b');

  const { json } = await world.cli(['status', 'shop.web', '-vv', '-o', 'json'], { kubeconfig });
  expect(json.kubernetes_v2.versions.find(({ git_sha }) => git_sha === '2').pods).toMatchObject([
    {
      name,
      mesh_ready: null,
      events: [{ message: 'Back-off \x1b[2J', timeStamp: null }],
      containers: [{ tail_lines: { stdout: ['starting', 'panic \x1b[2J'] } }],
    },
  ]);

  const bounce = await cluster.audit(() => world.cli(['status', 'shop.web', '--document', 'bounce']));
  expect(bounce.result.json).toMatchObject({ deploy_status: 'Deploying', app_count: 2, running_instance_count: 1 });
  expect(bounce.result.json).toMatchObject({ health: { state: 'failed' }, revision: { revision: 2 } });

  const summary = (await world.cli(['status', 'shop.web', '--document', 'summary', '-v'])).json.kubernetes;
  expect(summary).toMatchObject({ app_count: 2, pods: [{ host: 'NotScheduled' }, { host: 'NotScheduled' }] });
});

it('puts problems first, in as many requests for a large fleet as for a small one', async () => {
  startKubelet(cluster, crashing('instance', 'worker'));
  world.tree.service('shop', { web: {}, worker: {} }).service('blog', { db: DISK, held: {}, undone: {} });
  await world.deploy();
  await settled(5, 4);
  const annotations = { 'aldente.dev/rejected-config-sha': 'config123' };
  await world.patch('deployments', 'blog.undone', { metadata: { annotations } });
  await world.cli(['hold', 'blog.held', '--for', '2h', '--reason', 'a leak', '--by', 'ada']);

  const small = await cluster.audit(() => world.cli(['status']));
  expect(small.result.status).toBe(0);
  expect(small.result.stdout.trimEnd().split('\n').slice(3)).toEqual([
    expect.stringMatching(/^✗ +blog\.undone +Running +1\/1 +1 +1 +rolled back from config123/),
    expect.stringMatching(
      /^✗ +shop\.worker +Launching replicas +0\/1 +1 +1 +1 CrashLoopBackOff; The rollout of revision 1 has failed/,
    ),
    expect.stringMatching(/^‖ +blog\.held +Running .* held by ada for another .*: a leak$/),
    expect.stringMatching(/^ +blog\.db +Running +1\/1 +1 +1$/),
    expect.stringMatching(/^ +shop\.web +Running +1\/1 +1 +1$/),
  ]);

  world.tree.service('many', Object.fromEntries(Array.from({ length: 20 }, (_, n) => [`i${n}`, { instances: 0 }])));
  await world.deploy({ selectors: ['many'], wait: true });
  world.tree.service('late', { broken: { cpus: 'lots' }, missing: {} });
  const large = await cluster.audit(() => world.cli(['status', '-o', 'json']));
  // For up to 100 services, each record is one more request.
  const ofFleet = ({ requests }) => requests.filter(({ verb, namespace }) => verb === 'list' && !namespace);
  expect(ofFleet(large)).toHaveLength(ofFleet(small).length);
  expect(large.requests.length - small.requests.length).toBeLessThanOrEqual(2);
  expect(large.writes).toEqual([]);
  expect(large.result.status).toBe(1);
  expect(large.result.json.error_message).toContain('cpus');
  expect(large.result.json.instances).toHaveLength(27);
  expect(large.result.json.instances.slice(1, 3)).toMatchObject([
    { instance: 'broken', state: 'Bad config' },
    { instance: 'missing', state: 'Starting', notes: [expect.stringContaining('not in the cluster')] },
  ]);
});

it('says that a held instance is not created until its hold has ended', async () => {
  world.tree.service('app', { web: {} });
  await world.cli(['hold', 'app.web', '--for', '2h', '--reason', 'a leak']);
  expect((await world.cli(['status'])).stdout).toContain('creates it once its hold has ended');
});

it('leaves the rest standing when a part is refused', async () => {
  await runningShop({ max_instances: 1 });
  const proxy = await startProxy(cluster, ({ path }) =>
    /autoscalers|\/events|\/log\?/.test(path) ? REFUSED : undefined,
  );
  const run = (...args) => world.cli(['status', ...args, '-o', 'json'], { kubeconfig: proxy.kubeconfig });

  const { status, json } = await run('shop.web', '-vv');
  expect(status).toBe(1);
  expect(json.kubernetes_v2).not.toHaveProperty('autoscaling_status');
  expect(json.kubernetes_v2.error_message).toMatch(/events.*HorizontalPodAutoscaler.*log/s);
  const tail_lines = { error_message: expect.stringContaining("couldn't read stdout/stderr") };
  expect(json.kubernetes_v2.versions[0].pods).toMatchObject([{ events: [], containers: [{ tail_lines }] }]);

  proxy.rule = ({ path }) => (path.includes('/pods') ? REFUSED : undefined);
  expect(await run()).toMatchObject({
    status: 1,
    json: { error_message: expect.stringContaining('list pods'), instances: [{ running_instance_count: 1 }] },
  });

  proxy.rule = () => REFUSED;
  expect(await run('shop.web')).toMatchObject({ status: 2, stdout: '' });
});

it('shows both sides of a move only with --all-namespaces', async () => {
  await runningShop(DISK);
  world.tree.service('shop', { web: { ...DISK, namespace: 'new-home' } });
  const versions = async (...flags) =>
    (await world.cli(['status', 'shop.web', '-o', 'json', ...flags])).json.kubernetes_v2.versions;
  expect(await versions()).toEqual([]);
  expect(await versions('--all-namespaces')).toMatchObject([
    { type: 'ControllerRevision', namespace: SHOP, replicas: 1, ready_replicas: 1, pods: [{ name: 'shop-web-0' }] },
  ]);
  expect((await world.cli(['status', '-A', '-o', 'json'])).json.instances).toMatchObject([
    { running_instance_count: 1 },
  ]);
});

it('watches through a change and an outage, until a signal', async () => {
  world.tree.service('shop', { web: {} });
  const proxy = await startProxy(cluster);
  const watch = world.start(['status', '--watch', '--interval', '100ms', '-o', 'json'], {
    kubeconfig: proxy.kubeconfig,
  });
  const state = () => jsonLines(watch.output.stdout).at(-1)?.instances[0].state;
  await eventually(() => expect(state()).toBe('Starting'));
  proxy.rule = () => REFUSED;
  await eventually(() => expect(watch.output.stderr).toContain('injected'));
  proxy.rule = undefined;
  await runningShop();
  await eventually(() => expect(state()).toBe('Running'));
  watch.child.kill('SIGINT');
  expect((await watch.done).status).toBe(0);
});

it.each([
  [['shop.wbe'], 2, 'Did you mean shop.web?'],
  [['shop.idle'], 1, 'has never been deployed'],
  [['shop.web', '--document', 'bounce'], 1, 'Deployment paastasvc-shop/shop-web was not found'],
  [['shop', '--document', 'summary'], 2, 'selects 2 instances'],
])('%j exits %i', async (args, status, message) => {
  world.tree.service('shop', { web: {}, idle: { image: undefined } });
  expect(await world.cli(['status', ...args])).toMatchObject({ status, stderr: expect.stringContaining(message) });
});
