// Faults that neither the API server nor the system reports by itself.
import { describe, expect, it } from 'vitest';
import { actions, instanceIn } from '../support/cli.js';
import { startDaemon } from '../support/daemon.js';
import { useDeployer } from '../support/deploy.js';
import { cliIntoFile } from '../support/full-disk.js';
import { FLINKS, installFlinks, withFlinks } from '../support/resources.js';
import { startWebhook } from '../support/webhook.js';

const world = useDeployer();
const { cluster } = world;

it('names a field that the server drops, once, and never takes it for drift', async () => {
  const pod_defaults = {
    security_context: { runAsAnyone: true, runAsUser: 5 },
    tolerations: [{ operator: 'Exists', strength: 'Full' }],
    affinity: { rackLocality: { a: 1 } },
    init_containers: [{ name: 'a', image: 'a:1', resources: { bursts: { cpu: 1 } } }],
  };
  world.tree.write('aldente.yaml', { pod_defaults }).service('shop', { web: {}, worker: {} });
  const { status, stderr } = await world.cli(['reconcile']);
  expect(status).toBe(0);
  expect(stderr.match(/unknown field pod_defaults.security_context.runAsAnyone/g)).toHaveLength(1);
  expect((await world.deployment('shop.web')).spec.template.spec.securityContext).toEqual({ runAsUser: 5 });
  expect((await world.cli(['diff'])).status).toBe(0);
  await world.expectIdle({ repairDrift: true });

  const removal = { op: 'remove', path: '/spec/template/spec/securityContext/runAsUser' };
  await world.patch('deployments', 'shop.web', [removal]);
  expect(actions(await world.diff())).toEqual({ 'shop.web': 'drift', 'shop.worker': 'unchanged' });
});

it('finishes a pass whose output has no room, and then exits 2', async () => {
  world.tree.service('shop', { web: {}, worker: {} });
  const flags = [...world.tree.flags, '--kubeconfig', world.cluster.kubeconfig];
  const failed = { status: 2, stderr: expect.stringContaining('The output is incomplete') };
  // `apply` prints its diff before the first write.
  expect(await cliIntoFile(['apply', 'shop.web', 'shop.worker', ...flags], 0)).toMatchObject(failed);
  expect(await world.names('deployments')).toEqual(['shop-web', 'shop-worker']);
  expect(await cliIntoFile(['status', '--watch', ...flags], 0)).toMatchObject(failed);
});

it('keeps a port that someone has put first in our Service, also when ours is renumbered', async () => {
  const ports = async () =>
    (await world.get('services', 'shop.web')).spec.ports.map(({ name, port }) => `${name} ${port}`);
  world.tree.service('shop', { web: { expose: { port: 80 } } });
  await world.deploy();
  const patch = [
    { op: 'add', path: '/spec/ports/0/name', value: 'http' },
    { op: 'add', path: '/spec/ports/0', value: { name: 'metrics', port: 9090 } },
  ];
  await cluster.kubectl(
    '-n',
    'paastasvc-shop',
    'patch',
    'service',
    'shop-web',
    '--type=json',
    '-p',
    JSON.stringify(patch),
  );
  await world.expectIdle({ repairDrift: true });

  for (const port of [81, 82]) {
    world.tree.service('shop', { web: { expose: { port } } });
    await world.deploy();
    expect(await ports()).toEqual(['metrics 9090', `http ${port}`]);
    await world.expectIdle();
  }
});

describe('what admission rewrites', () => {
  const force = (path: string, value: unknown) => [{ op: 'add', path, value }];
  const warningsOf = (report) => report.instances.flatMap(({ warnings = [] }) => warnings);
  const WEB = { min_instances: 1, max_instances: 5, expose: { port: 80 } };

  it('in any kind is reported once, and is not sent again', async () => {
    await installFlinks(cluster);
    const forced = {
      Deployment: force('/spec/revisionHistoryLimit', 7),
      PodDisruptionBudget: force('/spec/maxUnavailable', 9),
      HorizontalPodAutoscaler: force('/spec/minReplicas', 3),
      Service: force('/spec/ports/0/targetPort', 15001),
      Flink: force('/spec/slots', 4),
    };
    const resources = ['deployments', 'poddisruptionbudgets', 'horizontalpodautoscalers', 'services', 'flinks'];
    await startWebhook(cluster, ({ kind }) => forced[kind], resources);
    withFlinks(world.tree.service('shop', { web: WEB }), 'shop', { job: { slots: 1 } });
    const options = { syncResources: true };

    const first = await world.deploy(options);
    expect([...warningsOf(first), ...warningsOf(first.resources)]).toEqual(
      Object.keys(forced).map((kind) => expect.stringContaining(`Admission rewrote ${kind} `)),
    );
    expect((await cluster.get(`${FLINKS}/shop-job`)).spec.slots).toBe(4);
    expect(warningsOf(await world.expectIdle({ ...options, repairDrift: true }))).toEqual([]);
    expect((await world.cli(['diff', '--server-dry-run'])).status).toBe(0);

    world.tree.service('shop', { web: { ...WEB, max_instances: 6 } }, '2');
    expect(warningsOf(await world.deploy())).toEqual([]);
    await world.expectIdle();
  });

  it('is no change if it undoes the whole write, and is sent again on request or with the next change', async () => {
    const least = async () => (await world.get('horizontalpodautoscalers', 'shop.web')).spec.minReplicas;
    world.tree.service('shop', { web: { ...WEB, min_instances: 3 } });
    await world.deploy();
    let rewrite = force('/spec/minReplicas', 3);
    await startWebhook(cluster, () => rewrite, ['horizontalpodautoscalers']);
    world.tree.service('shop', { web: WEB });

    expect((await world.cli(['diff', '--server-dry-run'])).status).toBe(0);
    expect(instanceIn(await world.deploy(), 'shop.web')).toMatchObject({
      action: 'unchanged',
      warnings: [expect.stringContaining('minReplicas: 1 → 3')],
    });
    rewrite = [];
    await world.expectIdle();
    await world.deploy({ repairDrift: true });
    expect(await least()).toBe(1);

    rewrite = force('/spec/minReplicas', 3);
    world.tree.service('shop', { web: { ...WEB, min_instances: 2 } });
    await world.deploy();
    rewrite = [];
    world.tree.service('shop', { web: { ...WEB, min_instances: 2, max_instances: 6 } });
    await world.deploy();
    expect(await least()).toBe(2);
    await world.expectIdle({ repairDrift: true });
  });
});

it("shows each of the server's warnings once, with its instance", async () => {
  await world.ensureNamespace('wary');
  await cluster.kubectl('label', 'namespace', 'wary', 'pod-security.kubernetes.io/warn=restricted');
  const deploy = (version) =>
    world.tree.service(
      'shop',
      { api: { namespace: 'wary', instances: 0 }, web: { namespace: 'wary', instances: 0 }, calm: { instances: 0 } },
      version,
    );
  const warned = (log: string) =>
    Array.from(log.matchAll(/(shop\.\w+): would violate PodSecurity/g), ([, id]) => id).sort();
  const BOTH = ['shop.api', 'shop.web'];

  deploy('1');
  expect(warned((await world.cli(['diff', '--server-dry-run'])).stderr)).toEqual(BOTH);
  const { stderr, json } = await world.cli(['reconcile', '--wait', '-o', 'json']);
  expect([warned(stderr), instanceIn(json, 'shop.web').warnings]).toEqual([
    BOTH,
    [expect.stringContaining('would violate')],
  ]);

  deploy('2');
  const daemon = await startDaemon(world, ['--no-leader-election']);
  await expect.poll(() => daemon.did('new-code')).toHaveLength(3);
  expect(warned(daemon.output.stderr)).toEqual(BOTH);
});
