// What adopting does to objects that differ from what was imported.

import { expect, it } from 'vitest';
import { diff, reconcile } from '../../src/index.js';
import type { Json } from '../support/api.js';
import { cli } from '../support/cli.js';
import { useCluster } from '../support/cluster.js';
import { deployment, importInto, manifest, service, stream } from '../support/import.js';
import { IMAGE, TestTree } from '../support/tree.js';

const cluster = useCluster();

/** Applies `running`, and imports `given` as the service of that namespace. */
async function installed(namespace: string, running: Json[], given = running) {
  const tree = new TestTree();
  await cluster.kubectl('create', 'namespace', namespace);
  const file = tree.write('../all.yaml', stream(running)).path('../all.yaml');
  await cluster.kubectl('apply', '--validate=false', '-n', namespace, '-f', file);
  const { files } = importInto(tree, given, { namespace, tree: namespace, service: 'shop' });
  const options = { ...tree.options, kubeconfig: cluster.kubeconfig };
  return {
    tree,
    options,
    keys: files.get('shop/kubernetes.yaml') ?? '',
    aldente: (...args: string[]) => cli([...args, ...tree.flags, '--kubeconfig', cluster.kubeconfig]),
    get: async (object: string) => JSON.parse(await cluster.kubectl('get', object, '-n', namespace, '-o', 'json')),
  };
}

const actionsOf = ({ instances }: Json) => [...new Set(instances.map(({ action }) => action))];

it('leaves the replicas to an HPA outside the release, until that has gone', async () => {
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'shop-web' };
  const hpa = manifest('autoscaling/v2', 'HorizontalPodAutoscaler', 'theirs', {
    spec: { scaleTargetRef, minReplicas: 2, maxReplicas: 20 },
  });
  const { options, aldente, get } = await installed(
    'scaled',
    [deployment({ spec: { replicas: 12 } }), hpa],
    [deployment()],
  );
  await reconcile({ ...options, adopt: true });
  expect(actionsOf(await reconcile(options))).toEqual(['unchanged']);
  expect(await aldente('apply', 'shop.web')).toMatchObject({ status: 0 });
  expect((await get('deployment/shop-web')).spec.replicas).toBe(12);

  await cluster.kubectl('delete', 'hpa', 'theirs', '-n', 'scaled');
  await reconcile(options);
  expect((await get('deployment/shop-web')).spec.replicas).toBe(1);
});

it('never lowers replicas as it adopts', async () => {
  const { options, get } = await installed('by-hand', [deployment({ spec: { replicas: 3 } })], [deployment()]);
  expect(JSON.stringify(await reconcile({ ...options, adopt: true }))).toContain('instances: 3');
  expect((await get('deployment/shop-web')).spec.replicas).toBe(3);
});

it('shows only what will change, and removes a key that the tree lacks', async () => {
  const annotations = { 'ingressclass.kubernetes.io/is-default-class': 'true' };
  const ingressClass = manifest('networking.k8s.io/v1', 'IngressClass', 'edge', {
    metadata: { annotations },
    spec: { controller: 'example.com/edge' },
  });
  await cluster.api('POST', '/apis/networking.k8s.io/v1/ingressclasses', ingressClass);
  const backend = { service: { name: 'shop-web', port: { number: 80 } } };
  const rules = [{ host: 'shop.example.com', http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }];
  const objects = [
    deployment({ container: { ports: [{ containerPort: 80 }] }, pod: { futureField: true } }),
    deployment({}, 'agent', 'DaemonSet'),
    service({ ports: [{ port: 80 }] }),
    manifest('networking.k8s.io/v1', 'Ingress', 'shop-web', { spec: { rules } }),
  ];
  const settings = (data: object) => manifest('v1', 'ConfigMap', 'settings', { data });
  const { options, aldente, get } = await installed(
    'true-diff',
    [...objects, settings({ kept: 'a', old: 'b' })],
    [...objects, settings({ kept: 'a' })],
  );
  await cluster.kubectl(
    'patch',
    'cm/settings',
    '-n',
    'true-diff',
    '--field-manager=operator',
    '-p',
    '{"data":{"theirs":"c"}}',
  );

  const { stdout } = await aldente('diff', '--adopt');
  expect(stdout).toContain("adds aldente's labels to Deployment, Service, Ingress");
  expect(stdout).toMatch(/data\.old: removed/);
  expect(stdout).toContain('No pods restart');
  expect(stdout).not.toMatch(/aldente\.dev|managed-by|ingressClassName|futureField|theirs/);

  await reconcile({ ...options, adopt: true });
  expect((await get('cm/settings')).data).toEqual({ kept: 'a', theirs: 'c' });
  expect((await get('ingress/shop-web')).spec.ingressClassName).toBe('edge');
  expect(actionsOf(await diff(options))).toEqual(['unchanged']);
});

it("keeps an account's labels and token mount as the tree has them, and follows the main container", async () => {
  const metadata = { labels: { team: 'a' } };
  const containers = [
    { name: 'proxy', image: 'proxy:1' },
    { name: 'web', image: IMAGE },
  ];
  const { tree, options, keys, get } = await installed('account', [
    deployment({ metadata, pod: { serviceAccountName: 'shop', containers } }),
    manifest('v1', 'ServiceAccount', 'shop', { metadata, automountServiceAccountToken: false }),
  ]);
  await reconcile({ ...options, adopt: true });
  expect(actionsOf(await diff(options))).toEqual(['unchanged']);
  expect(await get('sa/shop')).toMatchObject({ metadata, automountServiceAccountToken: false });

  const edited = keys.replace(', mount_token: false', '').replace('team: a', 'team: b').replace(IMAGE, 'shop:9');
  tree.write('shop/kubernetes.yaml', edited);
  expect(actionsOf(await reconcile(options))).toEqual(['new-code']);
  const account = await get('sa/shop');
  expect([account.metadata.labels.team, account.automountServiceAccountToken]).toEqual(['b', undefined]);
  expect((await get('deployment/shop-web')).spec.template.spec.containers).toMatchObject([
    containers[0],
    { image: 'shop:9' },
  ]);
});
