// Today's CLI, on the objects and with the roles of release 3d40469. test/cases/README.md describes the recording.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { CRASH_LOOP, SUCCESS } from '../../tools/cluster/fate.js';
import { isOfJob } from '../../tools/cluster/pods.js';
import type { Json } from '../support/api.js';
import { actions, cli, instanceIn, jsonLines, ROOT } from '../support/cli.js';
import { useCluster } from '../support/cluster.js';
import { collectionPath } from '../support/deploy.js';
import { runKubelet } from '../support/kubelet.js';
import { may } from '../support/manifests.js';
import { isSettled } from '../support/rollouts.js';
import { tagOf } from '../support/shop.js';
import { tempDir } from '../support/tree.js';

const RECORDING = path.join(ROOT, 'test/cases/upgrade-3d40469');
// The release itself reported these.
const INSTANCES = { 'ledger.api': 'held', 'mailer.receipts': 'blocked', 'shop.web': 'unchanged' };

const cluster = useCluster();

/** The controllers make the pods and the statuses anew, and the hold ends a day from now. */
async function load(): Promise<void> {
  await cluster.kubectl('apply', '--validate=false', '--filename', `${RECORDING}/rbac/daemon.yaml`);
  const until = new Date(Date.now() + 24 * 3600_000).toISOString();
  const text = readFileSync(`${RECORDING}/objects.jsonl`, 'utf8').replace(/(?<=\\"until\\":\\")[^\\]+/, until);
  for (const { status: _, ...object } of jsonLines(text)) {
    const { name, namespace, labels, annotations, managedFields } = object.metadata;
    if (object.kind === 'Job') {
      // These hold the Job's uid.
      delete object.spec.selector;
      for (const key of ['controller-uid', 'batch.kubernetes.io/controller-uid'])
        delete object.spec.template.metadata.labels[key];
    }
    const collection = collectionPath(`${object.kind.toLowerCase().replace(/s$/, 'se')}s`, namespace);
    await cluster.api('POST', collection, { ...object, metadata: { name, labels, annotations } });
    // The create has made the test the owner of every field.
    await cluster.api('PATCH', `${collection}/${name}`, { metadata: { managedFields } });
  }
  await expect.poll(() => may(cluster, 'aldente', { group: 'apps', resource: 'deployments', verb: 'list' })).toBe(true);
}

it('what release 3d40469 left still counts, and its roles are enough to deploy, judge and go back', async () => {
  runKubelet(cluster, {
    fate: (pod) => (isOfJob(pod) ? SUCCESS : tagOf(pod).startsWith('bad') ? CRASH_LOOP : 'ready'),
  });
  await load();
  const list = async (plural: string): Promise<Json[]> => (await cluster.api('GET', collectionPath(plural))).items;
  const deployment = (name: string) => cluster.get(`${collectionPath('deployments', name.split('-')[0])}/${name}`);
  const podUids = async () => (await list('pods')).map(({ metadata }) => metadata.uid);
  await expect.poll(async () => (await list('deployments')).map(isSettled)).toEqual([true, true, true]);
  await expect.poll(async () => (await list('jobs')).map(({ status }) => status.succeeded)).toEqual([1]);

  const tree = tempDir();
  cpSync(`${RECORDING}/services`, tree, { recursive: true });
  const edit = (file: string, from: string, to: string) =>
    writeFileSync(path.join(tree, file), readFileSync(path.join(tree, file), 'utf8').replace(from, to));
  const kubeconfig = cluster.kubeconfigFor({ token: await cluster.serviceAccountToken('aldente', 'aldente') });
  /** Runs a command, which must be refused nothing. */
  const run = async (...args: string[]) => {
    const flags = ['-c', 'prod', '-d', tree, '--profile', 'standalone', '--kubeconfig', kubeconfig, '-o', 'json'];
    const { result, requests, writes, recordWrites } = await cluster.audit(() => cli([...args, ...flags]));
    expect(requests, result.stderr).not.toEqual([]);
    expect(requests.filter(({ code }) => code === 403)).toEqual([]);
    const written = writes.filter(({ resource }) => resource !== 'events');
    return { status: result.status, json: result.json, written: written.map(({ resource }) => resource), recordWrites };
  };

  // The first pass only gives the PDBs today's default, and the hold and the rejected config stand.
  const pods = await podUids();
  const first = await run('reconcile');
  expect([...new Set(first.written)]).toEqual(['poddisruptionbudgets']);
  expect(instanceIn(first.json, 'shop.web').changes).toMatchObject([{ after: 'AlwaysAllow' }]);
  const idle = await run('reconcile');
  expect([idle.status, actions(idle.json), idle.written, idle.recordWrites]).toEqual([1, INSTANCES, [], []]);
  expect(instanceIn(first.json, 'ledger.api').reason).toMatch(/alex.*debugging/);
  expect(instanceIn(first.json, 'mailer.receipts').reason).toContain('aldente release');
  expect(await podUids()).toEqual(pods);

  // Neither a changed default nor scaling brings the rejected image back.
  edit('mailer/kubernetes.yaml', 'image:', 'instances: 2\n  image:');
  edit('aldente.yaml', '64Mi', '96Mi');
  expect(actions((await run('reconcile', 'mailer')).json)).toEqual({ 'mailer.receipts': 'blocked' });
  const mailer = await deployment('mailer-receipts');
  expect([tagOf(mailer), mailer.spec.replicas]).toEqual(['1', 2]);
  edit('aldente.yaml', '96Mi', '64Mi');

  // A migration that has passed doesn't run again, even once its Job has gone.
  const recorded = (await deployment('shop-web')).spec.template;
  await cluster.api('DELETE', `${collectionPath('jobs', 'shop')}?propagationPolicy=Background`);
  edit('shop/app.conf', 'green', 'blue');
  const bounce = await run('reconcile', 'shop', '--wait');
  expect([bounce.status, actions(bounce.json)]).toEqual([0, { 'shop.web': 'config-bounce' }]);
  expect(bounce.written).not.toContain('jobs');

  // A rollback reaches what the release had deployed, with its config file.
  const back = await run('rollback', 'shop', '--reason', 'errors', '--wait');
  expect([back.status, back.json.rollbacks]).toMatchObject([0, [{ service: 'shop' }]]);
  expect((await deployment('shop-web')).spec.template).toEqual(recorded);
  const file = await cluster.get(`${collectionPath('configmaps', 'shop')}/${recorded.spec.volumes[0].configMap.name}`);
  expect(file.data).toEqual({ 'app.conf': 'colour = green\n' });

  // New code is migrated and judged, and goes back if it crashes.
  edit('shop/kubernetes.yaml', 'shop:2', 'shop:3');
  const deploy = await run('reconcile', 'shop', '--wait');
  expect([deploy.status, deploy.written]).toEqual([0, expect.arrayContaining(['jobs', 'deployments'])]);
  edit('shop/kubernetes.yaml', 'shop:3', 'shop:bad');
  const crash = await run('reconcile', 'shop', '--wait', '--rollback');
  expect([crash.status, instanceIn(crash.json, 'shop.web').rollout]).toEqual([1, 'rolled-back']);
  expect(tagOf(await deployment('shop-web'))).toBe('3');

  // `release` ends the hold and the rejection.
  expect((await run('release', 'ledger.api', 'mailer.receipts')).status).toBe(0);
  expect(actions((await run('diff', 'ledger', 'mailer')).json)).toEqual({
    'ledger.api': 'config-bounce',
    'mailer.receipts': 'new-code',
  });
});
