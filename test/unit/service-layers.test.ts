import { expect, it } from 'vitest';
import { ReadLog } from '../../src/config/read-log.js';
import { readService } from '../../src/config/service.js';
import { openRoot, readRun } from '../../src/config/tree.js';
import { compare } from '../../src/index.js';
import { edition2Tree, findings, rendered } from '../support/edition2-tree.js';
import { committed } from '../support/git.js';

const LAYER = 'shop/service-test.yaml';
const treeWith = (files: Record<string, string>) =>
  edition2Tree({
    'aldente.yaml': 'edition: 2\ntree: acme\nclusters: {test: {}, live: {}}\n',
    'shop/service.yaml': 'image: shop:1\nenv: {A: a, B: b, C: c}\n',
    'shop/kubernetes.yaml': 'web: {env: {C: own}}\n',
    ...files,
  });

it('goes over service.yaml and under the instances, in its own cluster', async () => {
  const tree = treeWith({
    [LAYER]: 'image: shop:2\nnamespace: other\nenv: {A: null, B: new, C: new}\nmounts: {/a: {file: a.yaml}}\n',
    'shop/a.yaml': 'colour: red\n',
    'shop/manifests/flags.yaml': '{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}}',
  });
  expect((await rendered(tree)).container).toMatchObject({
    image: 'shop:2',
    env: [
      { name: 'B', value: 'new' },
      { name: 'C', value: 'own' },
    ],
  });
  expect((await rendered(tree, 'shop.manifests')).ConfigMap.metadata.namespace).toBe('other');
  const live = { cluster: 'live' };
  expect((await rendered(tree, 'shop.web', live)).sha).toBe((await rendered(treeWith({}), 'shop.web', live)).sha);
  expect(await findings(tree)).toEqual([]);
});

it.each([
  ['shop/kubernetes.yaml', 'web: {mounts: {/a: {file: ./service-test.yaml}}}\n', LAYER],
  ['shop/kubernetes-live.yaml', 'web: {sidecars: {a: {mounts: {/a: {file: service-test.yaml}}}}}\n', LAYER],
  ['shop/service.yaml', 'image: shop:1\nmounts: {/a: {file: service-test.yaml}}\n', LAYER],
  ['shop/kubernetes.yaml', 'web: {mounts: {/a: {file: service-test.yml}}}\n', 'shop/service-test.yml'],
])('stays a config file if %s mounts it', async (file, text, name) => {
  const tree = treeWith({ [file]: text, [name]: 'image: logo.png\n' });
  expect((await rendered(tree)).container.image).toBe('shop:1');
  expect(await findings(tree)).toEqual([]);
});

it.each([
  [LAYER, 'imgae: shop:2\n', /^error shop\/service-test.yaml:1 .*image/],
  [LAYER, '\n', /^error shop\/service-test.yaml:1 the file is empty/],
  [LAYER, 'image: [\n', /^error shop\/service-test.yaml:2 not valid YAML/],
  [LAYER, 'apiVersion: v1\nkind: Service\nmetadata: {name: a}\n', /^error .* holds Kubernetes objects/],
  ['shop/service-test.yml', 'image: shop:2\n', /^error .*Rename it to service-test.yaml/],
  ['shop/service-tset.yaml', 'image: shop:2\n', /^error .*Rename it to service-test.yaml/],
  ['shop/service-test.yaml.bak', 'image: shop:2\n', /^error .*there is no service-test.yaml/],
  ['shop/service-qa.yaml', 'image: shop:2\n', /^error .*no cluster is named qa/],
  ['shop/test/service.yaml', 'image: shop:2\n', /^error .*Move it to shop\/service-test.yaml/],
])('refuses %s with %j', async (name, text, finding) => {
  const tree = treeWith({ [name]: text });
  expect(await findings(tree)).toContainEqual(expect.stringMatching(finding));
  await expect(rendered(tree)).rejects.toThrow();
});

it("lets an instance remove what only another cluster's file sets", async () => {
  const tree = treeWith({ [LAYER]: 'env: {D: d}\n', 'shop/kubernetes.yaml': 'web: {env: {D: null}}\n' });
  expect(await findings(tree)).toEqual([]);
});

it('is a change to the cache, the daemon and diff --base-ref when it comes, changes or goes', async () => {
  const tree = treeWith({});
  committed(tree);
  const write = (tag: number) => () => tree.write(LAYER, `image: shop:${tag}`);
  for (const change of [write(2), () => tree.remove(LAYER), write(2), write(3)]) {
    const root = openRoot(tree.options);
    const { run } = readRun(root, tree.options);
    const { log } = ReadLog.of(() => readService(root, 'shop', run));
    change();
    expect(log.isCurrent()).toBe(false);
  }
  expect((await compare({ ...tree.options, baseRef: 'HEAD' })).instances).toMatchObject([{ action: 'new-code' }]);
});
