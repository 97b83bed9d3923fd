import { describe, expect, it } from 'vitest';
import { readTree } from '../../src/config/tree.js';
import { EMPTY_CLUSTER } from '../../src/format/facts.js';
import { bundlesIn, renderService } from '../../src/format/render.js';
import { edition2Tree, findings, rendered, SETTINGS, webTree } from '../support/edition2-tree.js';
import type { TestTree } from '../support/tree.js';

const DB = { 'db/kubernetes.yaml': 'postgres: {image: "pg:1"}\n' };
const configMap = (metadata: string) => ({
  'shop/manifests/a.yaml': `{apiVersion: v1, kind: ConfigMap, metadata: {name: flags, ${metadata}}}\n`,
});

async function bundlesOf(tree: TestTree) {
  const { services } = await readTree(tree.options);
  return bundlesIn(services.map((service) => renderService(service, EMPTY_CLUSTER)));
}

describe('depends_on', () => {
  it('in service.yaml holds for the manifests too, and for no instance on itself', async () => {
    const tree = edition2Tree({
      ...DB,
      ...configMap(''),
      'shop/service.yaml': '{image: "shop:1", depends_on: [db.postgres, shop.api, db.postgres]}',
      'shop/kubernetes.yaml': '{api: {}, web: {}, worker: {depends_on: []}}',
    });
    expect(Object.fromEntries((await bundlesOf(tree)).map(({ id, dependsOn }) => [id, dependsOn]))).toEqual({
      'shop.api': ['db.postgres'],
      'shop.web': ['db.postgres', 'shop.api'],
      'shop.manifests': ['db.postgres', 'shop.api'],
    });
    expect(await findings(tree)).toEqual([]);
  });

  it.each([
    ['[db.postgres, db.postgers]', 'depends_on[1]: this cluster has no db.postgers. Did you mean db.postgres?'],
    ['[db.manifests]', 'this cluster has no db.manifests'],
    ['[db]', '"db" is not an id. Write service.instance, such as shop.db or db.manifests.'],
    ['[shop.web]', 'shop.web would wait for itself'],
    ['{db: postgres}', 'wanted a list'],
  ])('refuses %s', async (ids, message) => {
    const found = await findings(webTree(`depends_on: ${ids}`, DB));
    expect(found).toEqual([expect.stringContaining(message)]);
    expect(found[0]).toMatch(/^error shop\/kubernetes.yaml:2 /);
  });

  it('refuses each member of a cycle, and not what only depends on one', async () => {
    const tree = edition2Tree({
      'a/service.yaml': 'image: "a:1"',
      'a/kubernetes.yaml': ['w', 'x', 'y', 'z']
        .map((name, at) => `${name}: {depends_on: [a.${'xyzx'[at]}]}\n`)
        .join(''),
    });
    expect(await findings(tree)).toEqual([
      expect.stringContaining(':2 depends_on[0]: a.x → a.y → a.z → a.x is a cycle'),
      expect.stringContaining(':3 depends_on[0]: a.y → a.z → a.x → a.y is a cycle'),
      expect.stringContaining(':4 depends_on[0]: a.z → a.x → a.y → a.z is a cycle'),
    ]);
  });

  it("doesn't take an id of an unreadable service for unknown", async () => {
    const found = await findings(webTree('depends_on: [db.postgres]', { 'db/kubernetes.yaml': '{' }));
    expect(found).toEqual([expect.stringMatching(/^error db\//)]);
  });

  it('knows no id of another cluster', async () => {
    const tree = webTree('depends_on: [db.postgres]', {
      'aldente.yaml': 'edition: 2\ntree: acme\nclusters: {test: {}, prod: {}}\n',
      'db/kubernetes-prod.yaml': DB['db/kubernetes.yaml'],
    });
    await expect(rendered(tree)).rejects.toThrow('this cluster has no db.postgres');
    expect((await rendered(tree, 'shop.web', { cluster: 'prod' })).kinds).toContain('Deployment');
  });

  it("is refused in the tree's defaults", async () => {
    const tree = webTree('', { 'aldente.yaml': `${SETTINGS}defaults: {depends_on: [shop.web]}\n` });
    expect(await findings(tree)).toEqual([expect.stringContaining('error aldente.yaml:4 defaults.depends_on: ')]);
  });
});

describe('restart_with', () => {
  it('reaches the bundle, and leaves the sha as it is', async () => {
    const [web] = await bundlesOf(webTree('restart_with: [flags], depends_on: [shop.manifests]', configMap('')));
    expect(web).toMatchObject({ restartWith: ['flags'], configSha: (await rendered(webTree(''))).sha });
  });

  it.each([
    ['flag', '', 'has no ConfigMap flag in the namespace shop. Did you mean flags?'],
    ['flags', 'namespace: other', 'has no ConfigMap flags in the namespace shop. Add it'],
    ['flags', '{', 'error shop/manifests/a.yaml'],
  ])('finds one mistake in %s beside a ConfigMap with "%s"', async (name, metadata, message) => {
    const found = await findings(webTree(`restart_with: [${name}]`, configMap(metadata)));
    expect(found).toEqual([expect.stringContaining(message)]);
  });
});

it.each([
  ['annotations', 'Ready', 0],
  ['annotations', 'example.com/Synced', 0],
  ['annotations', 'Ready=True', 1],
  ['annotations', '"True"', 1],
  ['annotations', '""', 1],
  ['labels', 'Ready', 1],
])('ready-when among the %s as %s has %i errors', async (part, value, errors) => {
  const found = await findings(edition2Tree(configMap(`${part}: {aldente.dev/ready-when: ${value}}`)));
  expect(found).toEqual(Array(errors).fill(expect.stringMatching(/^error .*ready-when/)));
});
