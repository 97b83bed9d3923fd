// What an import refuses, and what it leaves out.

import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import type { Json } from '../support/api.js';
import {
  cronJob,
  deployment,
  imported,
  importInto,
  keysOfWeb,
  manifest,
  service,
  statefulSet,
  stream,
} from '../support/import.js';
import { TestTree } from '../support/tree.js';

const WEB = stream([deployment()]);
const PASSWORD = 'correct-horse';
const secret = (value: string) =>
  `apiVersion: v1\nkind: Secret\nmetadata: {name: keys}\nstringData:\n  password: ${value}\n`;
const stored = (object: Json, metadata = {}) => ({
  ...object,
  metadata: { ...object.metadata, namespace: 'shop', uid: '1', resourceVersion: '2', ...metadata },
});

describe('an error has a place, and nothing is written, for', () => {
  it.each<[string, string, RegExp]>([
    ['text', `PASSWORD=${PASSWORD}\n`, /^in.yaml:1:1: found plain text, wanted a Kubernetes object/],
    ["a chart's values", 'replicaCount: 1\n', /^in.yaml:1:1: this is not a Kubernetes object: it has no kind/],
    [
      'a kustomization',
      'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n',
      /^in.yaml:1:1: this is a kustomization.*kubectl kustomize/,
    ],
    ['a template', WEB.replace('shop-web', '{{ .Release.Name }}'), /^in.yaml:\d+:\d+: this is a template/],
    [
      'a template that starts with a condition',
      `{{- if .Values.web }}\n${WEB}{{- end }}\n`,
      /^in.yaml:\d+:\d+: this is a template/,
    ],
    [
      'a template in quotes',
      WEB.replace(/image: .*/, 'image: "app:{{ .Values.tag }}"'),
      /^in.yaml:\d+:\d+: this is a template/,
    ],
    [
      'a template in a variable',
      stream([deployment({ container: { env: [{ name: 'A', value: '{{ .Values.a }}' }] } })]),
      /this is a template/,
    ],
    ['a shell variable in an image', WEB.replace(/image: .*/, () => 'image: app:$TAG'), /this is a template.*envsubst/],
    [
      'a name that Kubernetes refuses',
      WEB.replace('shop-web', 'Shop Web'),
      /^in.yaml:\d+:\d+: .*cannot name a Deployment/,
    ],
    [
      'an object given twice',
      `${WEB}---\n${WEB}`,
      /^in.yaml:\d+:1: Deployment shop\/shop-web is given twice, here and at in.yaml:1\./,
    ],
    [
      'an object given with and without its namespace',
      stream([deployment(), deployment({ metadata: { namespace: 'shop' } })]),
      /given twice/,
    ],
    [
      'a version that Kubernetes has removed',
      WEB.replace('apps/v1', 'extensions/v1beta1'),
      /^in.yaml:1:13: .*Write it for apps\/v1/,
    ],
    [
      'a number where text must be',
      stream([deployment({ container: { env: [{ name: 'A', value: 1 }] } })]),
      /^in.yaml:\d+:\d+: .*env\[0\].value/,
    ],
    [
      'a patch',
      stream([deployment({ container: { image: undefined } })]),
      /^in.yaml:\d+:\d+: Deployment shop\/shop-web has no image/,
    ],
    [
      'a value that the API server refuses',
      stream([deployment({ container: { ports: [{ containerPort: 70000 }] } })]),
      /^in.yaml:\d+:\d+: .*containerPort/,
    ],
    [
      'a Secret that is not valid YAML',
      `${WEB}---\n${secret(`*${PASSWORD}`)}`,
      /^in.yaml:\d+:\d+: this Secret is not valid YAML/,
    ],
  ])('%s', (_, text, message) => {
    const tree = new TestTree();
    expect(() => importInto(tree, text)).toThrow(message);
    expect(() => importInto(tree, text)).not.toThrow(PASSWORD);
    expect(readdirSync(tree.soaDir)).toEqual([]);
  });
});

it('says that there is nothing to import', () => {
  expect(() => imported('# nothing\n---\n')).toThrow('The input has no objects');
  expect(() => imported(secret(PASSWORD))).toThrow('There is nothing to import');
});

it('reads JSON, Lists and octal numbers as kubectl does', () => {
  const volumes = [{ name: 'conf', configMap: { name: 'conf', defaultMode: 484 } }];
  const workload = deployment({
    container: { volumeMounts: [{ name: 'conf', mountPath: '/conf' }] },
    pod: { volumes },
  });
  const { text } = imported(JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [workload] }));
  expect(text).toContain('mode: "0744"');
  expect(imported(stream([workload]).replace('484', '0744')).text).toBe(text);
});

it("keeps an application's own templates", () => {
  const rules = manifest('v1', 'ConfigMap', 'rules', { data: { alert: '{{ $labels.pod }} of {{ .Values.x }}' } });
  expect(imported([rules]).read('shop/manifests/rules-configmap.yaml')).toEqual(rules);
});

it('keeps a field that Kubernetes may not know, and warns of it', () => {
  const { read, problems } = imported([deployment({ container: { quantumProbe: {} } })]);
  expect(read('shop/kubernetes.yaml').web.container).toEqual({ quantumProbe: {} });
  expect(problems).toMatchObject([{ file: 'in.yaml', severity: 'warning' }]);
});

it('puts objects with no namespace in default, and says so', () => {
  const { warnings, read } = imported([deployment()], { namespace: undefined });
  expect(read('acme/service.yaml')).toEqual({ namespace: 'default' });
  expect(warnings[0]?.text).toContain('--namespace');
});

it("keeps a Secret's values out of the files and the summary", () => {
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify({ password: PASSWORD }) };
  const result = imported([
    deployment({ container: { envFrom: [{ secretRef: { name: 'other' } }] }, metadata: { annotations } }),
    manifest('v1', 'Secret', 'keys', {
      metadata: { annotations },
      stringData: { password: PASSWORD },
      data: { again: btoa(PASSWORD) },
    }),
    manifest('v1', 'Secret', 'hooked', {
      metadata: { annotations: { 'helm.sh/hook': 'test' } },
      stringData: { password: PASSWORD },
    }),
  ]);
  expect(JSON.stringify(result)).not.toMatch(new RegExp(`${PASSWORD}|${btoa(PASSWORD)}`));
  expect(result.secrets).toEqual(['shop/hooked', 'shop/keys', 'shop/other']);
});

describe('a hook', () => {
  const hook = (event: string) => ({ metadata: { annotations: { 'helm.sh/hook': event } } });
  const { spec: job } = cronJob().spec.jobTemplate;

  it.each([
    [
      'that runs at an upgrade',
      manifest('batch/v1', 'Job', 'a', { ...hook('pre-install,pre-upgrade'), spec: job }),
      'hooks/a-job.yaml.disabled',
    ],
    [
      'that is a test',
      manifest('v1', 'Pod', 'a', { ...hook('test'), spec: job.template.spec }),
      'hooks/a-pod.yaml.disabled',
    ],
    [
      'that only a delete needs',
      manifest('v1', 'ConfigMap', 'a', hook('pre-delete')),
      'hooks/a-configmap.yaml.disabled',
    ],
    [
      'that stays after an install',
      manifest('v1', 'ConfigMap', 'a', hook('pre-install')),
      'manifests/a-configmap.yaml',
    ],
  ])('%s', (_, object, path) => {
    expect(imported([deployment(), object]).paths).toEqual(['aldente.yaml', 'shop/kubernetes.yaml', `shop/${path}`]);
  });
});

describe('of what kubectl get prints', () => {
  const template = {
    metadata: { name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  };
  const database = stored(statefulSet({ spec: { volumeClaimTemplates: [template] } }));

  it.each<[string, Json, string[]]>([
    [
      'an owned object',
      stored(deployment({}, 'web', 'ReplicaSet'), { ownerReferences: [{ kind: 'Deployment', name: 'a' }] }),
      [],
    ],
    ['the root certificate', stored(manifest('v1', 'ConfigMap', 'kube-root-ca.crt')), []],
    ['the default account', stored(manifest('v1', 'ServiceAccount', 'default')), []],
    [
      "Helm's record",
      stored(manifest('v1', 'Secret', 'sh.helm.release.v1.shop.v1'), { labels: { owner: 'helm' } }),
      [],
    ],
    [
      "a StatefulSet's claim",
      stored(manifest('v1', 'PersistentVolumeClaim', 'data-shop-web-0')),
      ['StatefulSet shop/shop-web makes it.'],
    ],
    [
      "PaaSTA's object",
      stored(deployment({}, 'mail'), { labels: { 'paasta.yelp.com/service': 'mail' } }),
      ['PaaSTA or a tree of edition 1 deploys it.'],
    ],
    [
      "another tree's object",
      stored(deployment({}, 'mail'), { labels: { 'aldente.dev/tree': 'other' } }),
      ['It belongs to the tree other.'],
    ],
  ])('%s is left out', (_, object, reasons) => {
    const { paths, leftOut, secrets } = imported([database, object]);
    expect([paths, secrets]).toEqual([['aldente.yaml', 'shop/kubernetes.yaml'], []]);
    expect(leftOut.map(({ text }) => text)).toEqual(reasons);
  });

  it('a node port is kept only if someone chose it', () => {
    const ports = [
      { name: 'a', port: 1, nodePort: 30001 },
      { name: 'b', port: 2, nodePort: 30002 },
    ];
    const annotations = {
      'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify({ spec: { ports: [ports[0]] } }),
    };
    const live = stored(
      service({ type: 'NodePort', clusterIP: '10.0.0.1', clusterIPs: ['10.0.0.1'], ipFamilies: ['IPv4'], ports }),
      { annotations },
    );
    expect(keysOfWeb(deployment(), live)).toEqual({
      expose: { type: 'NodePort', ports: { a: { port: 1, node_port: 30001 }, b: 2 } },
    });
  });
});

it.each([
  ['Flux', deployment({ metadata: { labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps' } } })],
  ['Argo CD', deployment({ metadata: { annotations: { 'argocd.argoproj.io/tracking-id': 'shop' } } })],
  ['runs whenever', manifest('batch/v1', 'Job', 'seed', cronJob().spec.jobTemplate)],
  [
    'managed-by',
    manifest('monitoring.coreos.com/v1', 'ServiceMonitor', 'a', {
      spec: { selector: { matchLabels: { 'app.kubernetes.io/managed-by': 'Helm' } } },
    }),
  ],
])('warns: %s', (words, object) => {
  expect(imported([object]).warnings).toMatchObject([{ text: expect.stringContaining(words) }]);
});
