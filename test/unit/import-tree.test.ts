// The names, the shared keys and the files of an imported tree.

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { writeNewFiles } from '../../src/import/tree/write.js';
import { cronJob, deployment, imported, importInto, manifest, renderedObjects, service } from '../support/import.js';
import { IMAGE, TestTree } from '../support/tree.js';

const named = (name: string, metadata = {}) =>
  deployment({ metadata: { name, ...metadata } }, name.replaceAll('.', '-'));
const release = (name: string) => ({ labels: { 'app.kubernetes.io/instance': name } });
const variables = (...names: string[]) => ({ env: names.map((name) => ({ name, value: name })) });

it.each<[string, object[], string[]]>([
  ['the namespace', [named('shop-web'), named('redis'), named('a.b')], ['shop.web', 'shop.redis', 'shop.a-b']],
  ['each release', [named('mail-smtp', release('mail')), named('wiki', release('wiki'))], ['mail.smtp', 'wiki.wiki']],
  ['what they start with', [named('acme-blog-api'), named('acme-blog-db')], ['acme-blog.api', 'acme-blog.db']],
  ['a component', [named('shop', { labels: { 'app.kubernetes.io/component': 'api' } })], ['shop.api']],
  ['several namespaces', [named('web'), named('web', { namespace: 'mail' })], ['shop.web', 'mail.web']],
  [
    'what is free',
    [named('web'), cronJob({ podMetadata: { labels: {} } }), named('manifests')],
    ['shop.web', 'shop.manifests-shop', 'shop.web-cron'],
  ],
])('names come from %s', (_, objects, ids) => {
  expect(imported(objects).instances.map(({ id }) => id)).toEqual(ids);
});

it('quotes a variable that is named like a key of an instance', () => {
  const { files } = imported([deployment({ container: variables('MODE', 'instances') })]);
  expect(files.get('shop/kubernetes.yaml')).toContain('    MODE: MODE\n    "instances": instances\n');
});

it('writes a selector that two workloads share under each', () => {
  const { files } = imported([deployment(), deployment({ metadata: { name: 'canary' } })]);
  expect(files.get('shop/kubernetes.yaml')?.match(/selector: /g)).toHaveLength(2);
});

it.each([
  ['annotations', 'aldente.dev/keep', 'true'],
  ['labels', 'aldente.dev/keep', 'true'],
  ['annotations', 'kapp.k14s.io/delete-strategy', 'orphan'],
  ['annotations', 'kustomize.toolkit.fluxcd.io/prune', 'disabled'],
  ['labels', 'kustomize.toolkit.fluxcd.io/prune', 'disabled'],
])('keeps a mark against pruning in %s: %s', (part, key, value) => {
  const metadata = { namespace: 'shop', [part]: { [key]: value } };
  const { files } = imported([
    deployment({ metadata }),
    service({ ports: [{ port: 80 }] }),
    manifest('v1', 'ConfigMap', 'settings', { metadata }),
  ]);
  for (const file of ['shop/kubernetes.yaml', 'shop/manifests/settings-configmap.yaml'])
    expect(files.get(file)).toContain(key);
});

it('lays a service out as a person would', () => {
  const common = { resources: { requests: { cpu: '100m' } } };
  const { files } = imported([
    deployment({
      container: { ...common, ...variables('MODE', 'PORT'), ports: [{ containerPort: 8080 }] },
      spec: { replicas: 2 },
    }),
    deployment({ container: { ...common, ...variables('MODE'), command: ['sh', '-c', 'set -e\nwork\n'] } }, 'worker'),
    service({ ports: [{ port: 80, targetPort: 8080 }] }),
    manifest('v1', 'ConfigMap', 'settings', { metadata: { namespace: 'shop' }, data: { debug: 'y' } }),
    manifest('v1', 'Namespace', 'shop'),
  ]);
  expect(Array.from(files, ([path, text]) => `# ${path}\n${text}`).join('')).toBe(`# aldente.yaml
edition: 2
tree: acme
clusters:
  test: {}
# shop/service.yaml
image: ${IMAGE}
cpus: 100m
env:
  MODE: MODE
disruption_budget: null
# shop/kubernetes.yaml
web:
  instances: 2
  container_port: 8080
  expose: {port: 80}
  env:
    PORT: PORT
  selector: {app: web}

worker:
  cmd: |
    set -e
    work
  selector: {app: worker}
# shop/manifests/settings-configmap.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  debug: "y"
`);
});

it('shares no variable whose place in the order would change', () => {
  const { read } = imported([
    deployment({ container: variables('A', 'Z') }),
    deployment({ container: variables('B', 'Z') }, 'worker'),
  ]);
  expect(read('shop/service.yaml').env).toBeUndefined();
});

it('puts what several services share in the defaults', () => {
  const { read, paths } = imported([named('web'), named('web', { namespace: 'mail' })]);
  expect(read('aldente.yaml').defaults).toEqual({ image: IMAGE, disruption_budget: null });
  expect(paths).toEqual(['aldente.yaml', 'shop/kubernetes.yaml', 'mail/kubernetes.yaml']);
});

it("keeps one service's values out of the defaults, however many instances it has", () => {
  const busy = ['a', 'b', 'c', 'd'].map((name) => deployment({ container: variables('MODE') }, name));
  const { read } = imported([...busy, named('web', { namespace: 'mail' })]);
  expect([read('aldente.yaml').defaults.env, read('shop/service.yaml').env]).toEqual([undefined, { MODE: 'MODE' }]);
});

it('gives cluster-wide objects no namespace, and others their own', () => {
  const crd = manifest('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'zones.example.com', {
    spec: {
      group: 'example.com',
      scope: 'Cluster',
      names: { kind: 'Zone', plural: 'zones' },
      versions: [{ name: 'v1', served: true, storage: true }],
    },
  });
  const role = manifest('rbac.authorization.k8s.io/v1', 'ClusterRole', 'system:shop', {
    metadata: { namespace: 'shop' },
  });
  const objects = [
    deployment(),
    crd,
    manifest('example.com/v1', 'Zone', 'east'),
    role,
    manifest('v1', 'ConfigMap', 'a', { metadata: { namespace: 'ops' } }),
  ];
  const { manifests, read } = imported(objects, { service: 'shop' });
  expect(manifests).toEqual([
    'CustomResourceDefinition zones.example.com',
    'Zone east',
    'ClusterRole system:shop',
    'ConfigMap ops/a',
  ]);
  expect(read('shop/manifests/a-configmap.yaml').metadata.namespace).toBe('ops');
});

describe('a tree that is there already', () => {
  const treeWith = (settings = {}) =>
    new TestTree().write('aldente.yaml', { edition: 2, tree: 'acme', clusters: { test: {} }, ...settings });

  it('lets none of its defaults into the imported instances', async () => {
    const container = {
      ...variables('A', 'REGION'),
      resources: { requests: { memory: '1Gi' }, limits: { memory: '1Gi' } },
    };
    const objects = [
      deployment({ container, pod: { securityContext: { runAsUser: 7 }, priorityClassName: 'high' } }),
      cronJob({}, 'report'),
    ];
    const defaults = {
      cpus: 1,
      mem_limit: '2Gi',
      env: { REGION: 'east', TOKEN: 'SECRET(token)' },
      security: 'restricted',
      force_bounce: 1,
      disruption_budget: { min_available: 1 },
      pod: { securityContext: { fsGroup: 5 }, tolerations: [{ operator: 'Exists' }] },
    };
    const [tree, fresh] = [treeWith({ namespace: '{cluster}', defaults }), new TestTree()];
    expect(importInto(tree, objects).manifests).toEqual([]);
    importInto(fresh, objects);
    const specs = async (from: TestTree) =>
      (await renderedObjects(from)).map(({ metadata, spec }) => [metadata.namespace, spec]);
    expect(await specs(tree)).toEqual(await specs(fresh));
  });

  it('keeps an import to the cluster that it came from', () => {
    const tree = treeWith({ clusters: { test: {}, prod: {} } });
    const objects = [deployment(), manifest('v1', 'ConfigMap', 'a')];
    expect(importInto(tree, objects).paths).toEqual([
      'shop/kubernetes-test.yaml',
      'shop/manifests/test/a-configmap.yaml',
    ]);
  });

  it('gains instances in a service of the same name, until no file is free', () => {
    const tree = treeWith()
      .write('shop/service.yaml', { cpus: 2 })
      .write('shop/kubernetes.yaml', { api: { image: IMAGE } });
    expect(importInto(tree, [deployment()]).read('shop/kubernetes-test.yaml').web.cpus).toBeNull();
    const before = readFileSync(tree.path('shop/kubernetes-test.yaml'), 'utf8');
    const more = [deployment({}, 'worker'), manifest('v1', 'ConfigMap', 'a')];
    expect(() => importInto(tree, more)).toThrow(/kubernetes-test.yaml: this is there already.*--service/);
    expect([
      readFileSync(tree.path('shop/kubernetes-test.yaml'), 'utf8'),
      existsSync(tree.path('shop/manifests')),
    ]).toEqual([before, false]);
    expect(importInto(tree, more, { service: 'more' }).instances).toMatchObject([{ id: 'more.shop-worker' }]);
  });

  it.each<[string, (tree: TestTree) => unknown, RegExp]>([
    [
      'has the object',
      (tree) => tree.write('a/kubernetes.yaml', { b: { image: IMAGE, name: 'shop-web', namespace: 'shop' } }),
      /^in.yaml:1:1: .*already, as a part of a.b/,
    ],
    ['is of edition 1', (tree) => tree.write('aldente.yaml', {}), /not a tree of edition 2/],
    [
      'has another name',
      (tree) => tree.write('aldente.yaml', { edition: 2, tree: 'other', clusters: { test: {} } }),
      /is named other/,
    ],
    [
      'lacks the cluster',
      (tree) => tree.write('aldente.yaml', { edition: 2, tree: 'acme', clusters: { prod: {} } }),
      /no cluster test/,
    ],
    [
      'keeps to other namespaces',
      (tree) => tree.write('aldente.yaml', { edition: 2, tree: 'acme', clusters: { test: { namespaces: ['a'] } } }),
      /Add shop to them/,
    ],
    [
      'has a broken file in the service',
      (tree) => tree.write('shop/kubernetes.yaml', 'a: ['),
      /Nothing was written.*aldente validate/,
    ],
  ])('is left alone if it %s', (_, change, message) => {
    const tree = treeWith();
    change(tree);
    const before = readdirSync(tree.soaDir, { recursive: true });
    expect(() => importInto(tree, [deployment()])).toThrow(message);
    expect(readdirSync(tree.soaDir, { recursive: true })).toEqual(before);
  });
});

it('removes what it has written if a later file cannot be', () => {
  const tree = new TestTree().write('b', 'a file');
  expect(() =>
    writeNewFiles(
      tree.soaDir,
      new Map([
        ['a/one.yaml', ''],
        ['two.yaml', ''],
        ['b/three.yaml', ''],
      ]),
    ),
  ).toThrow('nothing was written');
  expect(readdirSync(tree.soaDir)).toEqual(['b']);
});
