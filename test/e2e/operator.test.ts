// An operator of our own: a real webhook server, and a loop that runs finalizers. Both work only while its pod is ready.

import { once } from 'node:events';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { createAuthority, serverCertificate } from '../../tools/cluster/certificates.js';
import type { Json } from '../support/api.js';
import { binding, object, podSpec, role, workload } from '../support/manifest-objects.js';
import { useManifestTrees } from '../support/manifest-trees.js';
import { portOf } from '../support/proxy.js';
import { account, configMap, definition } from '../support/shop.js';

const { cluster, treeOf } = useManifestTrees();
const FINALIZER = 'example.com/clean-up';

async function startOperator(name: string, changesWebhook: boolean) {
  const group = `${name}.example.com`;
  const ovens = `/apis/${group}/v1/namespaces/${name}/ovens`;
  const admitted: string[] = [];
  const finalized: string[] = [];
  const isRunning = async () => {
    const needs = [
      `/apis/apps/v1/namespaces/${name}/deployments/operator`,
      `/apis/rbac.authorization.k8s.io/v1/namespaces/${name}/rolebindings/operator`,
    ];
    const [deployment, rights] = await Promise.all(needs.map((path) => cluster.get(path)));
    return deployment?.status.readyReplicas > 0 && !deployment.metadata.deletionTimestamp && rights !== undefined;
  };

  const authority = await createAuthority();
  const server = https.createServer(
    await serverCertificate(authority, [`hook.${name}.svc`]),
    async (incoming, response) => {
      const { apiVersion, kind, request } = (await json(incoming)) as Json;
      if (!(await isRunning())) return void response.destroy();
      admitted.push(`${request.operation} ${request.kind.kind}`);
      const pods = await cluster.get(`/api/v1/namespaces/${name}/pods`);
      const knowsFans = pods.items.every(({ spec }) => spec.containers[0].env[0].value === '2');
      const allowed = knowsFans || !request.object?.spec?.fan;
      response
        .setHeader('content-type', 'application/json')
        .end(JSON.stringify({ apiVersion, kind, response: { uid: request.uid, allowed } }));
    },
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');

  async function tend({ metadata, status }: Json) {
    const { name: oven, generation: observedGeneration, deletionTimestamp, finalizers } = metadata;
    const patch = (body: object, subresource = '') => cluster.api('PATCH', `${ovens}/${oven}${subresource}`, body);
    if (deletionTimestamp) {
      // Cleaning up takes a while, in which an operator that was deleted too would go.
      await sleep(500);
      if (!(await isRunning())) return;
      finalized.push(oven);
      await patch({ metadata: { finalizers: null } });
    } else if (!finalizers) await patch({ metadata: { finalizers: [FINALIZER] } });
    else if (status?.observedGeneration !== observedGeneration)
      await patch({ status: { observedGeneration, conditions: [{ type: 'Hot', status: 'True' }] } }, '/status');
  }
  let isStopped = false;
  const loop = (async () => {
    for (; !isStopped; await sleep(200))
      if (await isRunning()) for (const oven of (await cluster.get(ovens))?.items ?? []) await tend(oven);
  })();

  function manifests(version: number) {
    const plain = definition('Oven', group);
    const fields = { heat: { type: 'integer' }, ...(version > 1 && { fan: { type: 'boolean' } }) };
    const properties = {
      spec: { type: 'object', properties: fields },
      status: plain.spec.versions[0].schema.openAPIV3Schema,
    };
    const schema = { openAPIV3Schema: { type: 'object', properties } };
    const versions = [{ ...plain.spec.versions[0], schema, subresources: { status: {} } }];
    const port = portOf(server.address());
    const env = [{ name: 'VERSION', value: `${version}` }];
    return [
      { ...plain, spec: { ...plain.spec, versions } },
      account('operator'),
      role(`operator-${version}`),
      binding('operator', `operator-${version}`, 'operator'),
      configMap('operator', { data: { version: `${version}` } }),
      workload('Deployment', 'operator', podSpec('slow', { env }, { serviceAccountName: 'operator' })),
      // The API server has no way to a cluster IP, but follows an external name.
      object('v1', 'Service', 'hook', {
        spec: { type: 'ExternalName', externalName: '127.0.0.1', selector: { app: 'operator' }, ports: [{ port }] },
      }),
      object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', name, {
        webhooks: [
          {
            name: group,
            clientConfig: { service: { namespace: name, name: 'hook', port }, caBundle: btoa(authority.cert) },
            // It covers what its own pods need.
            namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } },
            rules: [
              {
                apiGroups: [group, 'apps', ''],
                apiVersions: ['*'],
                operations: ['CREATE', 'UPDATE', 'DELETE'],
                resources: ['ovens', 'deployments', 'pods', 'configmaps', 'services'],
              },
            ],
            admissionReviewVersions: ['v1'],
            sideEffects: 'None',
            timeoutSeconds: changesWebhook ? 20 + version : 20,
          },
        ],
      }),
      object(`${group}/v1`, 'Oven', 'big', {
        metadata: { annotations: { 'aldente.dev/ready-when': 'Hot' } },
        spec: { heat: 200, ...(version > 1 && { fan: true }) },
      }),
    ];
  }
  async function stop() {
    isStopped = true;
    await loop;
    server.close().closeAllConnections();
  }
  return { manifests, admitted, finalized, stop };
}

it.concurrent.for([1, 2])(
  'installs, upgrades and removes an operator, in the order of files %i',
  async (seed, { onTestFinished }) => {
    const name = `bakery${seed}`;
    const operator = await startOperator(name, seed === 1);
    onTestFinished(operator.stop);
    // With as much again in the tree, its removal is under the kill threshold.
    const items = Array.from({ length: 9 }, (_, index) => configMap(`stays-${index}`));
    const tree = treeOf(name).write(`other${seed}/manifests/a.yaml`, { apiVersion: 'v1', kind: 'List', items });

    for (const version of [1, 2]) {
      const objects = operator.manifests(version);
      const orders = fc.shuffledSubarray(objects, { minLength: objects.length });
      await tree.put(...fc.sample(orders, { seed: 10 * seed + version, numRuns: 1 })[0]).converge();
      const oven = objects.at(-1);
      expect(await tree.live(oven)).toMatchObject({ spec: oven.spec, status: { observedGeneration: version } });
    }
    expect(operator.admitted).toEqual(expect.arrayContaining(['CREATE Oven', 'UPDATE Deployment']));

    await tree.remove(name).converge();
    expect(operator.finalized).toEqual(['big']);
    const left = await Promise.all(operator.manifests(2).map(tree.live));
    // A CRD is never deleted.
    expect(left.flatMap((each) => (each && !each.metadata.deletionTimestamp ? each.kind : []))).toEqual([
      'CustomResourceDefinition',
    ]);
  },
);
