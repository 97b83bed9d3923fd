import { describe, expect, it } from 'vitest';
import { readTree } from '../../src/config/tree.js';
import { EMPTY_CLUSTER } from '../../src/format/facts.js';
import { bundlesIn, renderService } from '../../src/format/render.js';
import { edition2Tree, findings, rendered, webTree } from '../support/edition2-tree.js';

const TWO_CLUSTERS = 'edition: 2\ntree: acme\nclusters: {test: {}, prod: {}}\n';

const configMap = (name: string, more = '') => `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}}${more}}\n`;

describe('manifests', () => {
  it('are read as kubectl reads them, and get a namespace and our labels', async () => {
    const tree = edition2Tree({
      'shop/manifests/a.yaml': `---\n${configMap('a', ', data: {a: "1"}, immutable: yes')}---\n# Nothing.\n---\n${configMap('"b", namespace: other')}`,
      'shop/manifests/b.json':
        '{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "c", "uid": "1"}, "status": {}}]}',
      'shop/manifests/c.yml':
        '{apiVersion: a.io/v1, kind: Thing, metadata: {name: d, labels: {a: b}}, spec: {mode: 0744}}',
      'shop/manifests/README.md': '',
    });
    const { objects, ConfigMap, Namespace, Thing } = await rendered(tree, 'shop.manifests');
    expect(objects.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`)).toEqual([
      'shop/a',
      'other/b',
      'undefined/c',
      'shop/d',
    ]);
    expect([ConfigMap.immutable, Namespace.status, Namespace.metadata.uid, Thing.spec.mode]).toEqual([
      true,
      undefined,
      undefined,
      0o744,
    ]);
    expect(Thing.metadata.labels).toMatchObject({
      a: 'b',
      'aldente.dev/tree': 'acme',
      'aldente.dev/instance': 'manifests',
    });
    expect(await findings(tree)).toEqual([]);
  });

  it('of one cluster add to the common ones, and replace those of the same name', async () => {
    const tree = edition2Tree({
      'aldente.yaml': TWO_CLUSTERS,
      'shop/manifests/all.yaml': `${configMap('a')}---\n${configMap('b')}`,
      'shop/manifests/prod/own.yaml': `${configMap('b', ', data: {in: prod}')}---\n${configMap('c')}`,
    });
    const inCluster = async (cluster: string) =>
      (await rendered(tree, 'shop.manifests', { cluster })).objects.map(
        ({ metadata, data }) => metadata.name + (data?.in ?? ''),
      );
    expect([await inCluster('test'), await inCluster('prod')]).toEqual([
      ['a', 'b'],
      ['a', 'bprod', 'c'],
    ]);
  });

  it.each([
    ['', 'error', 'the file is empty'],
    ['---\n', 'error', 'the file is empty'],
    ['a: b', 'error', 'this is not a Kubernetes object: it has no kind'],
    ['{apiVersion: v1, kind: List, items: {a: b}}', 'error', 'items: found a mapping, wanted a list'],
    ['kind: {{ .Values.kind }}', 'error', 'this is a template'],
    [
      '{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: hunter2}}',
      'error',
      'Encrypt each value with "aldente secrets set"',
    ],
    [
      '{apiVersion: v1, kind: Configmap, metadata: {name: a}}',
      'error',
      'there is no kind Configmap in v1. Did you mean ConfigMap?',
    ],
    [
      '{apiVersion: networking.k8s.io/v1, kind: Firewall, metadata: {name: a}}',
      'unknown-key',
      'there is no kind Firewall',
    ],
    [
      '{apiVersion: networking.k8s.io/v1beta1, kind: Ingress, metadata: {name: a}}',
      'error',
      'Write it for networking.k8s.io/v1.',
    ],
    ['{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}', 'error', 'Write it for batch/v1.'],
    [
      '{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {minavailable: 1}}',
      'error',
      'Did you mean minAvailable?',
    ],
    [configMap('a', ', data: {port: 80}'), 'error', 'data.port: found 80, wanted text. Put it in quotes.'],
    [
      '{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {minAvailable: "2"}}',
      'error',
      'a number without quotes',
    ],
    [configMap('My_Map'), 'error', '"My_Map" cannot name a ConfigMap'],
    [configMap('a, namespace: "{service}"'), 'error', '"{service}" cannot name a namespace'],
    [configMap('a, labels: {aldente.dev/tree: b}'), 'error', 'are set by aldente'],
    [configMap('a, ownerReferences: [{name: b}]'), 'error', 'an object with an owner belongs to its controller'],
    [
      '{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a, resources: {requests: {cpu: 2}, limits: {cpu: 1}}}]}}}}',
      'error',
      'spec.template.spec.containers[0].resources.limits.cpu: the cpu limit of 1 is below',
    ],
  ])('refuse %j', async (text, severity, says) => {
    const found = await findings(webTree('', { 'shop/manifests/a.yaml': text }));
    expect(found).toEqual([expect.stringContaining(says)]);
    expect(found[0]).toMatch(new RegExp(`^${severity} shop/manifests/a.yaml(?!.*hunter2)`));
  });

  it('may scale a workload, and its replicas are left alone also while they are broken', async () => {
    const keepsReplicas = async (manifest: string) => {
      const { services } = await readTree(webTree('', { 'shop/manifests/a.yaml': manifest }).options);
      return bundlesIn(services.map((service) => renderService(service, EMPTY_CLUSTER)))[0]?.rollout.keepsReplicas;
    };
    const scaler =
      '{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: a}, spec: {scaleTargetRef: {name: shop-web}}}';
    expect([await keepsReplicas(configMap('a')), await keepsReplicas(scaler), await keepsReplicas('{')]).toEqual([
      false,
      true,
      true,
    ]);
    const both = webTree('cpus: 1, max_instances: 2', { 'shop/manifests/a.yaml': scaler });
    expect(await findings(both)).toEqual([expect.stringContaining('an object in manifests/ already scales shop-web')]);
  });
});

it.each([
  [
    'two instances',
    { 'shop/kubernetes-test.yaml': 'b: {image: "a:1", name: shop-web, disruption_budget: null}' },
    'Deployment shop/shop-web',
  ],
  [
    'two services',
    { 'mall/kubernetes.yaml': 'b: {image: "a:1", namespace: shop, service_account: {name: app, annotations: {a: b}}}' },
    'ServiceAccount shop/app',
  ],
  [
    'an instance and a manifest',
    { 'shop/manifests/a.yaml': '{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}' },
    'ServiceAccount shop/app',
  ],
  [
    'two manifests',
    { 'shop/manifests/a.yaml': configMap('a'), 'mall/manifests/a.yaml': configMap('a, namespace: shop') },
    'ConfigMap shop/a',
  ],
])('refuses %s that want one object', async (_, files, object) => {
  const message = new RegExp(`^error \\S+:\\d \\S+ \\(\\S+\\) and \\S+ \\(\\S+\\) both want ${object}\\.`);
  expect(await findings(webTree('service_account: app', files))).toEqual(Array(2).fill(expect.stringMatching(message)));
});

it('lets instances share a ServiceAccount that they agree on', async () => {
  const files = { 'shop/service.yaml': 'service_account: app', 'shop/kubernetes-test.yaml': 'b: {image: "a:1"}' };
  expect(await findings(webTree('', files))).toEqual([]);
});
