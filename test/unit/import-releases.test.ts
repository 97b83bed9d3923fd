// What real releases bring: several clusters, hooks, checksums, helpers and version labels.

import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { render, setImage } from '../../src/index.js';
import type { Json } from '../support/api.js';
import { APP, deployment, imported, importInto, keysOfWeb, manifest, service } from '../support/import.js';
import { IMAGE, TestTree } from '../support/tree.js';

const configMap = (name: string, value = 'a') => manifest('v1', 'ConfigMap', name, { data: { value } });

async function objectsIn(tree: TestTree, cluster = 'test'): Promise<Json[]> {
  const { instances }: Json = await render({ ...tree.options, cluster });
  expect(instances.flatMap(({ error }) => error ?? [])).toEqual([]);
  return instances.flatMap(({ objects }) => objects);
}

describe('another cluster', () => {
  const treeOf =
    (...clusters: string[]) =>
    (tree = new TestTree()) =>
      tree.write('aldente.yaml', {
        edition: 2,
        tree: 'acme',
        clusters: Object.fromEntries(clusters.map((name) => [name, {}])),
      });
  const summary = async (tree: TestTree, cluster: string) =>
    (await objectsIn(tree, cluster))
      .map(
        ({ metadata, spec, data }) =>
          `${metadata.namespace}/${metadata.name} ${data?.value ?? spec.template.spec.containers[0].image}`,
      )
      .sort();
  const prod = [deployment(), deployment({}, 'worker'), configMap('same'), configMap('differs'), configMap('only')];
  const staging = [deployment({ container: { image: 'app:2' } }), configMap('same'), configMap('differs', 'b')];

  it.each([
    ['is added later', ['prod']],
    ['is there from the start', ['prod', 'staging']],
  ])('that %s gets what was imported for it, and shares the rest', async (_, first) => {
    const tree = treeOf(...first)();
    importInto(tree, prod, { cluster: 'prod' });
    const before = await summary(tree, 'prod');
    treeOf('prod', 'staging')(tree);
    const { read, warnings } = importInto(tree, staging, {
      cluster: 'staging',
      namespace: 'shop-staging',
      service: 'shop',
    });

    expect(await summary(tree, 'prod')).toEqual(before);
    expect(await summary(tree, 'staging')).toEqual([
      'shop-staging/differs b',
      'shop-staging/same a',
      'shop-staging/shop-web app:2',
    ]);
    expect(read('shop/kubernetes-staging.yaml')).toEqual({ web: { image: 'app:2' }, worker: null });
    expect(readFileSync(tree.path('shop/manifests/same-configmap.yaml'), 'utf8')).toContain('value: a');
    expect(warnings).toMatchObject([{ object: 'shop.worker' }]);
  });

  it('gets nothing until it is imported, when two others come to share', async () => {
    const tree = treeOf('prod', 'staging', 'dev')();
    importInto(tree, prod, { cluster: 'prod' });
    importInto(tree, staging, { cluster: 'staging', service: 'shop' });
    expect(await summary(tree, 'dev')).toEqual([]);
    importInto(tree, [deployment()], { cluster: 'dev', service: 'shop' });
    expect(await summary(tree, 'dev')).toEqual([`shop/shop-web ${IMAGE}`]);
  });

  it('gets no service that was imported only for the first', async () => {
    const tree = treeOf('prod')();
    importInto(tree, [deployment()], { cluster: 'prod', service: 'shop-prod' });
    importInto(tree, [deployment({}, 'db'), configMap('db')], { cluster: 'prod', service: 'db' });
    const before = await summary(tree, 'prod');
    treeOf('prod', 'staging')(tree);
    const { instances } = importInto(tree, [deployment()], { cluster: 'staging', service: 'shop-staging' });
    expect(instances).toMatchObject([{ id: 'shop-prod.shop-web' }]);
    expect([await summary(tree, 'prod'), await summary(tree, 'staging')]).toEqual([before, [`shop/shop-web ${IMAGE}`]]);
  });

  it("goes over its group's files", () => {
    const clusters = { east: { group: 'live' }, west: { group: 'live' } };
    const tree = new TestTree()
      .write('aldente.yaml', { edition: 2, tree: 'acme', clusters })
      .write('shop/kubernetes-live.yaml', { web: { image: 'app:0', selector: APP, disruption_budget: null } });
    const { read } = importInto(tree, [deployment()], { cluster: 'west', service: 'shop' });
    expect(read('shop/kubernetes-west.yaml')).toEqual({ web: { image: IMAGE } });
  });
});

describe('a migration hook', () => {
  const env = [{ name: 'DB', value: 'db' }];
  const hook = (container: object, events = 'pre-install,pre-upgrade') =>
    manifest('batch/v1', 'Job', 'migrate', {
      metadata: { annotations: { 'helm.sh/hook': events } },
      spec: {
        template: {
          spec: {
            restartPolicy: 'Never',
            containers: [{ name: 'a', image: IMAGE, command: ['migrate'], ...container }],
          },
        },
      },
    });
  const importWith = (job: object) => imported([deployment({ container: { env } }), job], { service: 'shop' });

  it('becomes before_deploy', () => {
    const { read, paths } = importWith(hook({ env, args: ['up'] }));
    expect(read('shop/kubernetes.yaml').web.before_deploy).toEqual(['migrate', 'up']);
    expect(paths.join()).not.toContain('hooks');
  });

  it.each([
    [hook({ image: 'other:1' }), 'no instance runs its image'],
    [hook({ env: [{ name: 'DB', value: 'admin' }] }), 'it has other variables than the instance web'],
    [hook({ command: undefined }), 'entry point'],
    [hook({}, 'post-upgrade'), 'never applied'],
  ])('is kept aside where that would run something else: %#', (job, why) => {
    const { paths, text, warnings } = importWith(job);
    expect(paths).toContain('shop/hooks/migrate-job.yaml.disabled');
    expect(text).not.toContain('before_deploy');
    expect(warnings[0]?.text).toContain(why);
  });
});

it('gives restart_with for a checksum', () => {
  const parts = {
    container: { volumeMounts: [{ name: 'a', mountPath: '/a' }] },
    pod: { volumes: [{ name: 'a', configMap: { name: 'a' } }] },
  };
  const podMetadata = { annotations: { 'checksum/config': '12' } };
  expect(keysOfWeb(deployment({ ...parts, podMetadata }), configMap('a'), configMap('b')).restart_with).toEqual(['a']);
  expect(keysOfWeb(deployment(parts), configMap('a')).restart_with).toBeUndefined();
});

describe('the main container', () => {
  const containers = [
    { name: 'logs', image: 'logs:1' },
    { name: 'app', image: 'app:1', ports: [{ containerPort: 80 }] },
  ];
  const podMetadata = { annotations: { 'kubectl.kubernetes.io/default-container': 'app' } };

  it.each([
    ['default-container', [deployment({ pod: { containers }, podMetadata })]],
    ['the Service', [deployment({ pod: { containers } }), service({ ports: [{ port: 80 }] })]],
  ])('is known by %s, and keeps its place under set-image', async (_, objects) => {
    const tree = new TestTree();
    importInto(tree, objects);
    await setImage({ ...tree.options, selector: 'shop', tag: '2' });
    const [workload] = await objectsIn(tree);
    expect(workload.spec.template.spec.containers.map(({ image }) => image)).toEqual(['logs:1', 'app:2']);
  });
});

describe('set-image', () => {
  const labels = { 'app.kubernetes.io/version': '1.2.0' };
  const versioned = deployment({
    container: { image: 'app:v1.2.0' },
    metadata: { labels },
    podMetadata: { labels: { ...APP, ...labels } },
  });

  it('keeps the version label true', async () => {
    const tree = new TestTree();
    importInto(tree, [versioned]);
    await setImage({ ...tree.options, selector: 'shop', tag: 'v1.3.0' });
    const [{ metadata, spec }] = await objectsIn(tree);
    for (const each of [metadata, spec.template.metadata])
      expect(each.labels['app.kubernetes.io/version']).toBe('1.3.0');
  });

  it('leaves that label if something selects by it', () => {
    expect(keysOfWeb(versioned, service({ selector: labels, ports: [{ port: 80 }] })).labels).toEqual(labels);
  });

  it("takes along another instance's init container with the same image", async () => {
    const tree = new TestTree();
    const proxy = { container: { image: 'nginx:1' }, pod: { initContainers: [{ name: 'assets', image: 'app:1' }] } };
    importInto(tree, [deployment({ container: { image: 'app:1' } }), deployment(proxy, 'proxy')]);
    await setImage({ ...tree.options, selector: 'shop', image: 'app:2' });
    expect(
      JSON.stringify(await objectsIn(tree))
        .match(/(app|nginx):\d/g)
        ?.sort(),
    ).toEqual(['app:2', 'app:2', 'nginx:1']);
  });
});

it('never splits a setting between two files', () => {
  const sized = (name: string, limit: string, key: string) =>
    deployment(
      {
        container: {
          resources: { requests: { memory: '1Gi' }, limits: { memory: limit } },
          env: [{ name: 'A', valueFrom: { secretKeyRef: { name: 'keys', key } } }],
        },
      },
      name,
    );
  const { read } = imported([
    sized('a', '2Gi', 'x'),
    sized('b', '2Gi', 'x'),
    sized('c', '2Gi', 'x'),
    sized('d', '3Gi', 'y'),
  ]);
  expect(read('shop/service.yaml')).toMatchObject({
    mem: '1Gi',
    mem_limit: '2Gi',
    env: { A: { secret: 'keys', key: 'x' } },
  });
  expect(read('shop/kubernetes.yaml').d).toMatchObject({
    mem: '1Gi',
    mem_limit: '3Gi',
    env: { A: { secret: 'keys', key: 'y' } },
  });
});

it("takes back a preset of the tree's defaults", () => {
  const settings = {
    edition: 2,
    tree: 'acme',
    clusters: { test: {} },
    presets: { big: { cpus: 2 } },
    defaults: { use: ['big'] },
  };
  expect(importInto(new TestTree().write('aldente.yaml', settings), [deployment()]).text).toContain('use: null');
});

it('quotes what PyYAML would misread', () => {
  const readinessProbe = { httpGet: { path: '/healthz?full=true', port: 80 } };
  expect(imported([deployment({ container: { readinessProbe } })]).text).toContain('{http: "/healthz?full=true"');
});

it.each([
  ['kube-controller-manager', false],
  ['helm', true],
])("keeps a live claim's volumeName only if its author set it: %s", (manager, isKept) => {
  const own = {
    manager: 'helm',
    fieldsV1: { 'f:spec': { 'f:accessModes': {}, ...(isKept && { 'f:volumeName': {} }) } },
  };
  const managedFields = [own, { manager, fieldsV1: { 'f:spec': { 'f:volumeName': {} } } }];
  const claim = manifest('v1', 'PersistentVolumeClaim', 'files', {
    metadata: { uid: '1', managedFields },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, volumeName: 'disk-7' },
  });
  expect(imported([claim]).text.includes('disk-7')).toBe(isKept);
});
