import { beforeAll, describe, expect, it } from 'vitest';
import { ApiError } from '../../src/kube/api-error.js';
import { pointer } from '../../src/kube/patch.js';
import { RESOURCES } from '../../src/kube/resources.js';
import { fieldSelector, labelSelector } from '../../src/kube/selector.js';
import { clientFor, configMap, failureOf } from '../support/client.js';
import { eventually, useCluster } from '../support/cluster.js';
import { startProxy } from '../support/proxy.js';

const cluster = useCluster();
const CONFIG_MAPS = '/api/v1/namespaces/default/configmaps';
const ADMISSION = '/apis/admissionregistration.k8s.io/v1';

describe('writing', () => {
  it('creates, patches, reads and deletes as aldente', async () => {
    const client = await clientFor(cluster.kubeconfig);
    const ref = configMap('life');
    const { result, requests, writes } = await cluster.audit(async () => {
      await client.create(ref, { metadata: { name: 'life', labels: { a: 'b' } }, data: { word: 'naïve' } });
      await client.patch(ref, [{ op: 'add', path: pointer('metadata', 'labels', 'example.com/c'), value: 'd' }]);
      const live = await client.get(ref);
      await client.delete(ref, {});
      return live;
    });

    expect(result).toMatchObject({
      metadata: { labels: { a: 'b', 'example.com/c': 'd' }, managedFields: [{ manager: 'aldente' }] },
      data: { word: 'naïve' },
    });
    expect(requests.map(({ verb, name, code }) => `${verb} ${name} ${code}`)).toEqual([
      'create life 201',
      'patch life 200',
      'get life 200',
      'delete life 200',
    ]);
    expect(writes).toHaveLength(3);
    expect(await client.get(ref)).toBeUndefined();
    await expect(client.delete(ref, {})).resolves.toBeUndefined();
  });

  it('changes nothing in a dry run', async () => {
    const before = await cluster.api('POST', CONFIG_MAPS, { metadata: { name: 'dry' } });
    const client = await clientFor(cluster.kubeconfig);
    const { requests, writes } = await cluster.audit(async () => {
      await client.create(configMap('dry-2'), { metadata: { name: 'dry-2' } }, { dryRun: true });
      await client.patch(configMap('dry'), [{ op: 'add', path: '/data', value: { a: 'b' } }], { dryRun: true });
      await client.delete(configMap('dry'), { dryRun: true });
    });
    expect([requests.length, writes.length]).toEqual([3, 0]);
    expect(await cluster.get(`${CONFIG_MAPS}/dry`)).toEqual(before);
    expect(await cluster.get(`${CONFIG_MAPS}/dry-2`)).toBeUndefined();
  });

  it('spares an object that was replaced before the delete', async () => {
    await cluster.api('POST', CONFIG_MAPS, { metadata: { name: 'replaced' } });
    const client = await clientFor(cluster.kubeconfig);
    await expect(client.delete(configMap('replaced'), { uid: 'old' })).rejects.toMatchObject({ isConflict: true });
    expect(await cluster.get(`${CONFIG_MAPS}/replaced`)).toBeDefined();
  });

  it('never lets a name reach another path', async () => {
    await cluster.api('POST', CONFIG_MAPS, { metadata: { name: 'kept' } });
    const client = await clientFor(cluster.kubeconfig);
    for (const name of ['', '.', '..']) {
      await expect(client.delete(configMap(name), {})).rejects.toThrow("can't be the name of a ConfigMap");
      await expect(client.get(configMap('kept', name))).rejects.toThrow("can't be the name of a Namespace");
    }
    expect(await client.get(configMap('kept?x'))).toBeUndefined();
  });
});

describe('refusals', () => {
  const web = { type: RESOURCES.Deployment, namespace: 'default', name: 'web' };
  const scaleTo = (value) => [{ op: 'replace', path: '/spec/replicas', value }];
  beforeAll(() =>
    cluster.kubectl('create', 'deployment', 'web', '--image=private-image', '--replicas=0').then(() => {}),
  );

  it('tells a failed test from an invalid or undecodable value', async () => {
    const client = await clientFor(cluster.kubeconfig);
    const stale = await failureOf(client.patch(web, [{ op: 'test', path: '/metadata/uid', value: 'old' }]));
    const invalid = await failureOf(client.patch(web, scaleTo(-1)));
    const undecodable = await failureOf(client.patch(web, scaleTo('many')));

    expect(stale).toBeInstanceOf(ApiError);
    expect(stale).toMatchObject({ status: 422, isConflict: true });
    expect(invalid).toMatchObject({ status: 422, isConflict: false, reason: 'Invalid' });
    expect(invalid.message).toMatch(/update Deployment default\/web.*spec.replicas/);
    expect(undecodable).toMatchObject({ status: 422, isConflict: false });
    expect(undecodable.message).toContain('spec.replicas');
    expect(undecodable.message).not.toContain('private-image');
  });

  it.for([
    ['Invalid', 422, 7],
    ['Forbidden', 403, 8],
  ])("keeps an admission policy's reason when it answers %s", async ([reason, status, replicas], { skip }) => {
    skip(await cluster.isOlderThan(30), 'Admission policies need Kubernetes 1.30.');
    const metadata = { name: reason.toLowerCase() };
    const rule = { apiGroups: ['apps'], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['deployments'] };
    const validation = { expression: `object.spec.replicas != ${replicas}`, message: 'unlucky number', reason };
    await cluster.api('POST', `${ADMISSION}/validatingadmissionpolicies`, {
      metadata,
      spec: { matchConstraints: { resourceRules: [rule] }, validations: [validation] },
    });
    await cluster.api('POST', `${ADMISSION}/validatingadmissionpolicybindings`, {
      metadata,
      spec: { policyName: metadata.name, validationActions: ['Deny'] },
    });
    const client = await clientFor(cluster.kubeconfig);
    const error = await eventually(() => failureOf(client.patch(web, scaleTo(replicas), { dryRun: true })));
    expect(error).toMatchObject({ status, isConflict: false, fix: undefined });
    expect(error.message).toContain('unlucky number');
  });

  it('gives up soon on a webhook that is down', async () => {
    const clientConfig = { service: { namespace: 'default', name: 'missing' } };
    const rules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['limitranges'] }];
    await cluster.api('POST', `${ADMISSION}/validatingwebhookconfigurations`, {
      metadata: { name: 'down' },
      webhooks: [
        { name: 'down.example.com', admissionReviewVersions: ['v1'], sideEffects: 'None', clientConfig, rules },
      ],
    });
    const client = await clientFor(cluster.kubeconfig);
    const ref = { type: RESOURCES.LimitRange, namespace: 'default', name: 'x' };
    const create = () => failureOf(client.create(ref, { metadata: { name: 'x' } }, { dryRun: true }));
    const { result, requests } = await eventually(() => cluster.audit(create));
    expect(result.message).toContain('failed calling webhook "down.example.com"');
    expect(requests).toHaveLength(3);
  });

  it('names the verb and resource to grant', async () => {
    const token = await cluster.serviceAccountToken('default', 'powerless');
    const client = await clientFor(cluster.kubeconfigFor({ token }));
    await expect(client.patch(web, scaleTo(1))).rejects.toThrow(
      'Grant it "patch" on "deployments" (API group apps) in the namespace default.',
    );
    await expect(client.list(RESOURCES.ConfigMap, {}, (item) => item)).rejects.toThrow(
      'Grant it "list" on "configmaps" (core API group) in a ClusterRole.',
    );
  });

  it('says to grant bind when a RoleBinding would give more than the account has', async () => {
    const token = await cluster.serviceAccountToken('default', 'binder');
    await cluster.kubectl('create', 'role', 'binder', '--verb=create', '--resource=rolebindings');
    await cluster.kubectl('create', 'rolebinding', 'binder', '--role=binder', '--serviceaccount=default:binder');
    const client = await clientFor(cluster.kubeconfigFor({ token }));
    const ref = { type: RESOURCES.RoleBinding, namespace: 'default', name: 'more' };
    const body = { metadata: { name: 'more' }, roleRef: { kind: 'ClusterRole', name: 'cluster-admin' } };
    await eventually(() => expect(client.create(ref, body)).rejects.toThrow('Grant that account "bind"'));
  });

  it("keeps the server's reason when the namespace is terminating", async () => {
    await cluster.api('POST', '/api/v1/namespaces', { metadata: { name: 'going', finalizers: ['example.com/hold'] } });
    await cluster.api('DELETE', '/api/v1/namespaces/going');
    const client = await clientFor(cluster.kubeconfig);
    const create = () => client.create(configMap('x', 'going'), { metadata: { name: 'x' } }, { dryRun: true });
    await eventually(() => expect(create()).rejects.toThrow(/because it is being terminated$/));
  });
});

describe('listing', () => {
  const names = Array.from({ length: 520 }, (_, index) => `item-${String(index).padStart(3, '0')}`);
  const query = { namespace: 'default', labelSelector: labelSelector({ 'example.com/set': 'big' }) };
  const nameOf = (item) => item.metadata.name;
  const isLaterPage = ({ path }) => path.includes('continue=');

  beforeAll(async () => {
    const create = (name) =>
      cluster.api('POST', CONFIG_MAPS, { metadata: { name, labels: { 'example.com/set': 'big' } }, data: { a: 'b' } });
    for (let from = 0; from < names.length; from += 20) await Promise.all(names.slice(from, from + 20).map(create));
  });

  it('reads pages of 500 over one connection', async () => {
    const proxy = await startProxy(cluster);
    const client = await clientFor(proxy.kubeconfig);
    const listing = await client.list(RESOURCES.ConfigMap, query, nameOf);
    expect(listing).toEqual({ items: names, resourceVersion: expect.stringMatching(/^\d+$/) });
    expect([proxy.requests.length, proxy.connections]).toEqual([2, 1]);
  });

  it('stops at the first items that are kept', async () => {
    const proxy = await startProxy(cluster);
    const client = await clientFor(proxy.kubeconfig);
    const first = async (count, parse) =>
      (await client.list(RESOURCES.ConfigMap, { ...query, first: count }, parse)).items;
    expect(await first(2, nameOf)).toEqual(['item-000', 'item-001']);
    expect(proxy.requests).toHaveLength(1);
    expect(await first(1, (item) => nameOf(item).match(/.*7$/)?.[0])).toEqual(['item-007']);
  });

  it('can read metadata alone, from the cache, by field', async () => {
    const client = await clientFor(cluster.kubeconfig);
    const named = async (name) => {
      const byName = { metadataOnly: true, cached: true, fieldSelector: fieldSelector({ 'metadata.name': name }) };
      return (await client.list(RESOURCES.ConfigMap, byName, (item) => [nameOf(item), item.data])).items;
    };
    expect(await named('item-001')).toEqual([['item-001', undefined]]);
    expect(await named('item-001,metadata.namespace=default')).toEqual([]);
  });

  it('refuses label text that would change the selector', () => {
    expect(() => labelSelector({ app: 'a,b' })).toThrow('"a,b" is not a valid value for the label app');
    expect(() => labelSelector({ '!app': 'a' })).toThrow('not a valid label key');
  });

  it.each([
    ['has expired', { type: 'status', status: 410 }, 4],
    ['is cut short', { type: 'cut-body' }, 3],
  ])('returns each item once when page 2 %s', async (_, fault, requests) => {
    const faults = [fault];
    const proxy = await startProxy(cluster, (request) => (isLaterPage(request) ? faults.pop() : undefined));
    const client = await clientFor(proxy.kubeconfig);
    expect((await client.list(RESOURCES.ConfigMap, query, nameOf)).items).toEqual(names);
    expect(proxy.requests).toHaveLength(requests);
  });

  it('fails, rather than return a part, when page 2 always expires', async () => {
    const proxy = await startProxy(cluster, (request) =>
      isLaterPage(request) ? { type: 'status', status: 410 } : undefined,
    );
    const client = await clientFor(proxy.kubeconfig);
    await expect(client.list(RESOURCES.ConfigMap, query, nameOf)).rejects.toMatchObject({ status: 410 });
    expect(proxy.requests).toHaveLength(8);
  });

  it.each([[{}], [{ kind: 'ConfigMapList', metadata: {} }], ['<html>Log in</html>']])(
    'never takes %j for an empty list',
    async (body) => {
      const proxy = await startProxy(cluster, () => ({ type: 'status', status: 200, body }));
      const client = await clientFor(proxy.kubeconfig);
      await expect(client.list(RESOURCES.ConfigMap, query, nameOf)).rejects.toThrow(/was not (a list|JSON)/);
    },
  );
});
