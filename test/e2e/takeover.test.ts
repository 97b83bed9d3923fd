import { beforeEach, describe, expect, it } from 'vitest';
import { diff, reconcile } from '../../src/index.js';
import { cli } from '../support/cli.js';
import { collectionPath, useDeployer } from '../support/deploy.js';
import { fleetNames, recordedFleet } from '../support/recorded.js';

const world = useDeployer();
const { cluster } = world;

async function post(object) {
  await world.ensureNamespace(object.metadata.namespace);
  const collection = collectionPath(`${object.kind.toLowerCase()}s`, object.metadata.namespace);
  // Instances may share a ServiceAccount.
  if (!(await cluster.get(`${collection}/${object.metadata.name}`))) await cluster.api('POST', collection, object);
}

async function postSignatures({ signatures }) {
  for (const [key, signature] of Object.entries(signatures)) {
    const [namespace, name] = key.split('/');
    await post({ kind: 'ConfigMap', metadata: { namespace, name }, data: { signature } });
  }
}

describe.each(fleetNames)('the recorded fleet %s', (name) => {
  const fleet = recordedFleet(name);
  const running = fleet.lines('expected.jsonl').filter(({ objects, apiRejects }) => objects && !apiRejects);
  const options = () => ({ ...fleet.online().options, kubeconfig: cluster.kubeconfig });

  beforeEach(async ({ skip }) => {
    skip(name === 'yaml-habits' && (await cluster.isOlderThan(32)), 'A variable named "10" needs Kubernetes 1.32.');
  });

  it('is taken over from PaaSTA with no write to a workload, an HPA or a PDB', async () => {
    await postSignatures(fleet);
    for (const object of running.flatMap(({ objects }) => objects)) await post(object);

    const shown = await cli([
      'diff',
      ...fleet.online().flags,
      '--kubeconfig',
      cluster.kubeconfig,
      ...running.map(({ id }) => id),
    ]);
    expect(shown).toMatchObject({ status: 0, stdout: expect.stringContaining(`${running.length} unchanged`) });
    const { result, writes } = await cluster.audit(() => reconcile({ ...options(), repairDrift: true }));
    expect(result.summary.unchanged).toBe(running.length);
    expect(writes.filter(({ resource }) => resource !== 'rolebindings' && resource !== 'limitranges')).toEqual([]);
  });

  it('is created from nothing, after which there is nothing to do', async () => {
    await postSignatures(fleet);
    expect((await reconcile(options())).summary.create).toBe(running.length);
    expect((await diff(options())).summary.unchanged).toBe(running.length);
    expect((await cluster.audit(() => reconcile(options()))).writes).toEqual([]);
  });
});
