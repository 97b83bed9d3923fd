import { expect, it } from 'vitest';
import { eventually } from '../support/cluster.js';
import { collectionPath, useDeployer } from '../support/deploy.js';
import { startLogServer } from '../support/log-server.js';

// Every command here has only the rights of the shipped roles.
const world = useDeployer('standalone', { serviceAccount: true });
const { cluster } = world;
const EDITION_2 = { edition: 2, tree: 'acme', clusters: { test: {} } };

const NO_REAL_NODE = {
  requiredDuringSchedulingIgnoredDuringExecution: {
    nodeSelectorTerms: [{ matchExpressions: [{ key: 'kubernetes.io/os', operator: 'DoesNotExist' }] }],
  },
};

const template = (app: string, more = {}) => ({
  metadata: { labels: { app } },
  spec: { containers: [{ name: 'main', image: 'shop:1' }], ...more },
});
const workload = (kind: string, name: string, namespace?: string, pod = {}) => ({
  apiVersion: 'apps/v1',
  kind,
  metadata: { name, namespace },
  spec: { selector: { matchLabels: { app: name } }, template: template(name, pod) },
});

it('takes a tree with no instance through every command', async () => {
  world.tree
    .settings(EDITION_2)
    .write('shop/manifests/a.yaml', { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'flags' } });
  const run = (...args: string[]) => world.cli(args);
  expect(await run('validate')).toMatchObject({ status: 0 });
  expect(await run('render')).toMatchObject({ status: 0, stdout: expect.stringContaining('flags') });
  const named = expect.stringContaining('shop.manifests');
  expect(await run('list')).toMatchObject({ status: 0, stdout: named });
  expect(await run('diff')).toMatchObject({ status: 1, stdout: named });
  expect(await run('reconcile')).toMatchObject({ status: 0 });
  expect(await run('diff')).toMatchObject({ status: 0 });
  expect(await run('status')).toMatchObject({ status: 0, stdout: named });
  expect(await run('status', 'shop.manifests')).toMatchObject({ status: 0, stdout: expect.stringContaining('flags') });
});

it('fails a pass over the whole tree on an unknown dependency', async () => {
  world.tree.settings(EDITION_2).write('shop/kubernetes.yaml', { web: { image: 'shop:1', depends_on: ['db.main'] } });
  const { status, stdout, stderr } = await world.cli(['reconcile']);
  expect(status).not.toBe(0);
  expect(stdout + stderr).toContain('this cluster has no db.main');
  expect((await cluster.get(collectionPath('deployments'))).items).toEqual([]);
});

it('shows the logs of the workloads in manifests, in any namespace', async () => {
  const start = await startLogServer(cluster);
  const job = { template: template('seed', { restartPolicy: 'Never' }) };
  const items = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'other' } },
    workload('Deployment', 'api', 'other'),
    workload('StatefulSet', 'db'),
    workload('DaemonSet', 'agent', undefined, { affinity: { nodeAffinity: NO_REAL_NODE } }),
    { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'seed' }, spec: job },
  ];
  world.tree.settings(EDITION_2).write('shop/manifests/all.yaml', { apiVersion: 'v1', kind: 'List', items });
  await world.reconcile();
  // No controller makes this pod: only kind runs one for DaemonSets, and none of its nodes fits.
  const { apiVersion, kind, metadata } = await cluster.get('/apis/apps/v1/namespaces/shop/daemonsets/agent');
  const ownerReferences = [{ apiVersion, kind, name: 'agent', uid: metadata.uid, controller: true }];
  await cluster.api('POST', collectionPath('pods', 'shop'), {
    ...template('agent'),
    metadata: { name: 'agent-1', labels: { app: 'agent' }, ownerReferences },
  });
  const pods = await eventually(async () => {
    const found = (await cluster.get(collectionPath('pods'))).items;
    expect(found).toHaveLength(4);
    return found;
  });
  for (const pod of pods) await start(pod, `from ${pod.metadata.labels.app}`);
  for (const selector of ['shop', 'shop.manifests']) {
    const { stdout } = await world.cli(['logs', selector]);
    expect(stdout.match(/from \w+/g)?.sort()).toEqual(['from agent', 'from api', 'from db', 'from seed']);
  }
  expect((await world.cli(['pods', 'list', 'shop.manifests'])).stdout).toContain('db-0');
});
