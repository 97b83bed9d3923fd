import { cpSync } from 'node:fs';
import { expect, it } from 'vitest';
import { reconcile, render, setImage } from '../../src/index.js';
import type { Json } from '../support/api.js';
import { actions, cli, ROOT } from '../support/cli.js';
import { eventually, useCluster } from '../support/cluster.js';
import { IDENTITY, seal } from '../support/secrets.js';
import { TestTree, tempDir } from '../support/tree.js';

const cluster = useCluster();
const PODS = '/api/v1/namespaces/shop/pods';
const CONFIG_SHA = 'aldente.dev/config-sha';

/** Ends the migration as a kubelet would. */
async function finishMigration(): Promise<void> {
  await eventually(async () => {
    const { items } = await cluster.api('GET', `${PODS}?labelSelector=job-name&fieldSelector=status.phase=Pending`);
    await cluster.api('PATCH', `${PODS}/${items[0].metadata.name}/status`, { status: { phase: 'Succeeded' } });
  });
  await cluster.kubectl('wait', '-n', 'shop', '--for=condition=Complete', 'jobs', '--all', '--timeout=60s');
}

it('deploys examples/services into a restricted namespace, and then writes nothing', async () => {
  const tree = new TestTree();
  cpSync(`${ROOT}/examples/services`, tree.soaDir, { recursive: true });
  const kubeconfig = cluster.kubeconfigFor();
  await cluster.kubectl('config', '--kubeconfig', kubeconfig, 'rename-context', 'local', 'acme-prod');
  const options = { ...tree.options, cluster: 'prod', kubeconfig };
  const expectIdle = async () => {
    const { result, writes } = await cluster.audit(() => reconcile(options));
    expect([writes, new Set(Object.values(actions(result)))]).toEqual([[], new Set(['unchanged'])]);
  };

  expect(actions(await reconcile(options))).toEqual({
    'shop.manifests': 'create',
    'db.postgres': 'create',
    'shop.nightly': 'deferred',
    'shop.worker': 'deferred',
    'shop.web': 'deferred',
  });
  await finishMigration();
  expect(await reconcile(options)).toMatchObject({ ok: true, summary: { create: 3, unchanged: 2 } });
  await expectIdle();

  await expect(
    cluster.api('POST', PODS, { metadata: { name: 'root' }, spec: { containers: [{ name: 'a', image: 'a' }] } }),
  ).rejects.toThrow('violates PodSecurity');
  await cluster.kubectl('create', 'job', '-n', 'shop', '--from=cronjob/shop-nightly', 'shop-nightly-now');
  await eventually(async () => {
    const { items } = await cluster.api('GET', `${PODS}?fieldSelector=status.phase=Pending`);
    const containers = items.map(({ spec }) => spec.containers[0].name).sort();
    expect(containers).toEqual(['nightly', 'postgres', 'web', 'web', 'worker', 'worker', 'worker']);
  });
  expect(await cluster.get('/apis/networking.k8s.io/v1/namespaces/shop/ingresses/shop-web')).toMatchObject({
    spec: { ingressClassName: 'traefik', rules: [{ host: 'shop.example.com' }] },
  });

  // With a secret too, `render` needs no key to give the sha that a pass deploys.
  tree
    .write('shop/kubernetes-prod.yaml', { worker: { env: { TOKEN: 'SECRET(token)' } } })
    .write('../key.txt', IDENTITY);
  await seal({ options }, 'shop', 'token', 'hunter2');
  await setImage({ ...options, selector: 'shop.worker', tag: '1.10' });
  const [{ objects }]: Json = (await render({ ...options, selectors: ['shop.worker'] })).instances;
  const report = await reconcile({ ...options, selectors: ['shop.worker'], ageIdentityFile: tree.path('../key.txt') });
  expect(actions(report)).toEqual({ 'shop.worker': 'new-code' });
  const { metadata, spec } = await cluster.get('/apis/apps/v1/namespaces/shop/deployments/shop-worker');
  expect(spec.template.metadata.annotations).toHaveProperty(['aldente.dev/restart-digest']);
  expect([metadata.labels[CONFIG_SHA], spec.template.spec.containers[0].image]).toEqual([
    objects[0].metadata.labels[CONFIG_SHA],
    'ghcr.io/example/shop:1.10',
  ]);
});

it('deploys what init writes, with no flags but the kubeconfig', async () => {
  const where = {
    cwd: tempDir(),
    env: { KUBECONFIG: cluster.kubeconfig, ALDENTE_PROFILE: 'standalone', ALDENTE_SOA_DIR: 'services' },
  };
  expect((await cli(['init'], where)).status).toBe(0);
  expect(actions((await cli(['reconcile', '-o', 'json'], where)).json)).toEqual({ 'hello.web': 'create' });
  expect((await cli(['diff'], where)).status).toBe(0);
  const { spec } = await cluster.get('/apis/apps/v1/namespaces/hello/deployments/hello-web');
  expect(spec.template.spec.containers[0].resources.requests).toEqual({ cpu: '100m', memory: '128Mi' });
});
