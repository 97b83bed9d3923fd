// A slip in the tree is an error that `validate` and a pass agree on, and the pass then writes nothing.

import { mkdirSync, renameSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, it } from 'vitest';
import { render, validate } from '../../src/index.js';
import { compareTrees } from '../../src/offline/compare-trees.js';
import { findings } from '../support/edition2-tree.js';
import { deployment, importInto } from '../support/import.js';
import { LiveObjects, planFor } from '../support/plan.js';
import { configMap, type Files, policy, writeFiles } from '../support/shop.js';
import { TestTree } from '../support/tree.js';

const SETTINGS = 'edition: 2\ntree: acme\nclusters: {test: {}, prod: {}}\n';
const WEB = 'web:\n  ports: {http: 80}\n  readiness: tcp\n';
const FILES = {
  'aldente.yaml': `${SETTINGS}defaults: {cpus: 1}\n`,
  'shop/service.yaml': 'image: shop:1\nnamespace: store\n',
  'shop/kubernetes.yaml': `${WEB}  expose: 80\n`,
  'shop/kubernetes-test.yaml': 'web: {instances: 12}\n',
  'shop/manifests/network.yaml': policy('closed'),
  'shop/manifests/test/site.yaml': configMap('site'),
  'blog/kubernetes.yaml': 'web: {image: "blog:1"}\n',
};

type Slip = (tree: TestTree) => unknown;
const write =
  (file: string, content: Files[string]): Slip =>
  (tree) =>
    tree.write(file, content);
const own = (text: string) => write('shop/kubernetes-test.yaml', text);
const move =
  (from: string, to: string): Slip =>
  (tree) => {
    mkdirSync(dirname(tree.path(to)), { recursive: true });
    renameSync(tree.path(from), tree.path(to));
  };
const rename = (file: string, name: string) => move(file, `${dirname(file)}/${name}`);
const empty =
  (folder: string, ...left: string[]): Slip =>
  (tree) => {
    mkdirSync(tree.remove(folder).path(folder));
    for (const name of left) tree.write(`${folder}/${name}`, 'x');
  };
const manifest = (object: object | string) => write('shop/manifests/network.yaml', object);
const hook = (key: string, events: string) =>
  manifest(policy('closed', { metadata: { annotations: { [key]: events } } }));
const WIDGET = { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'a' } };

async function slipped(slip: Slip, files: Files = FILES, profile?: TestTree['profile']) {
  const tree = writeFiles(new TestTree(profile), files);
  const live = await LiveObjects.after(tree, {});
  slip(tree);
  return { tree, plan: () => planFor(tree, live) };
}

async function expectBlocked(slip: Slip, says: string, files?: Files) {
  const { tree, plan } = await slipped(slip, files);
  const errors = (await findings(tree)).filter((finding) => finding.startsWith('error'));
  expect(errors).toContainEqual(expect.stringContaining(says));
  const { report, requests } = await plan();
  expect(requests).toEqual([]);
  expect(report.ok).toBe(false);
  expect(JSON.stringify(report)).toContain(says);
}

it.each<[string, Slip]>([
  ['unknown key replicas', own('web: {replicas: 12}')],
  ['unknown key exposes', write('shop/kubernetes.yaml', `${WEB}  exposes: 80\n`)],
  ['unknown key before-deploy', own('web: {image: "shop:2", before-deploy: migrate}')],
  ['app.conf is empty', (tree) => own('web: {mounts: {/a: {file: app.conf}}}')(tree.write('shop/app.conf', ''))],
  ['unknown key colour', own('web: {colour: red}')],
  ['unknown key expose[0].typ', own('web: {expose: [{typ: LoadBalancer}]}')],
  ['unknown key sidecars.a.cpu', own('web: {sidecars: {a: {cpu: 1}}}')],
  ['unknown key namspace', write('shop/service.yaml', 'image: shop:1\nnamspace: store\n')],
  ['unknown key cpu', write('aldente.yaml', `${SETTINGS}defaults: {cpu: 1}\n`)],
  ['unknown field pod.toleration', own('web: {pod: {toleration: []}}')],
  ['unknown field container.tolerations', own('web: {container: {tolerations: []}}')],
  ['unknown field pod.instances', own('web: {pod: {instances: 12}}')],
  ['unknown field spec.podSelecter', manifest(policy('closed', { spec: { podSelecter: {} } }))],
  ['unknown field metadata.namspace', manifest(policy('closed', { metadata: { namspace: 'a' } }))],
  ['unknown field metadata.lables', manifest({ ...WIDGET, metadata: { name: 'a', lables: {} } })],
  ['Did you mean spec?', manifest({ ...WIDGET, sepc: {} })],
  ['this belongs in metadata', manifest({ ...WIDGET, namespace: 'a' })],
  ['this null has no effect', own('web: {exposes: null}')],
  ['expose: this has no value', own('web:\n  instances: 12\n  expose:\n')],
  ['one pod would run', own('web: {min_instances: 12}')],
  ['web is also set on line 1', own('web: {instances: 12}\nweb: {}\n')],
  ['kind is also set', manifest('apiVersion: v1\nkind: A\nmetadata: {name: a}\nkind: ConfigMap\n')],
  ['Did you mean web?', own('wbe: {instances: 12}')],
  ['instances is a key of an instance', own('web:\n  cpus: 1\ninstances: 12\n')],
  ['before_deploy is a key of an instance', own('web: {}\nbefore_deploy:\n  cmd: [migrate]\n')],
  ['is indented under env', own('web:\n  env:\n    A: a\n    instances: 12\n')],
  ['belongs to the instance above', own('web:\n  env:\n    A: a\nB: b\n')],
  ['the folder is empty', empty('shop')],
  ['the folder is empty', empty('shop', '.git')],
  ['the folder is empty', empty('shop', '.gitkeep', 'manifests/.gitkeep')],
  ['the folder is empty', empty('shop/manifests')],
  ['the folder is empty', empty('shop/manifests/test', '.gitkeep')],
  ...[
    'kubernetes.yaml.bak',
    'kubernetes.yaml.off',
    'kubernetes.yaml~',
    'kubernetes.yaml.orig',
    'kubernetes.old.yaml',
    'kubernetes.bak',
    '.kubernetes.yaml',
  ].map((name): [string, Slip] => ['there is no kubernetes.yaml', rename('shop/kubernetes.yaml', name)]),
  ['there is no kubernetes-test.yaml', rename('shop/kubernetes-test.yaml', 'kubernetes-test.yaml.bak')],
  ['there is no service.yaml', rename('shop/service.yaml', 'service.yaml~')],
  ['there is no network.yaml', rename('shop/manifests/network.yaml', 'network.yaml.disabled')],
  ['there is no site.yaml', rename('shop/manifests/test/site.yaml', 'site.yaml~')],
  ['cannot name a service', move('shop', 'shop.bak')],
  ['Rename it to manifests', rename('shop/manifests', 'manifests.bak')],
  ['no cluster is named testing', rename('shop/kubernetes-test.yaml', 'kubernetes-testing.yaml')],
  ['not named after a cluster', move('shop/manifests/network.yaml', 'shop/manifests/network/network.yaml')],
  ['not named after a cluster', move('shop/manifests/test/site.yaml', 'shop/manifests/test/more/site.yaml')],
  ['this file is not read', rename('shop/manifests/network.yaml', 'network')],
  ['this file is not read', rename('shop/manifests', 'k8s')],
  ['this file is not read', rename('shop/kubernetes.yaml', 'deploy.yaml')],
  ['this file is not read', rename('shop/service.yaml', 'defaults.yaml')],
  ['if blog is one, move that folder beside aldente.yaml', move('blog', 'shop/blog')],
  ['it holds instances', (tree) => [move('blog/kubernetes.yaml', 'shop/blog.yaml')(tree), tree.remove('blog')]],
  ['if blog is one, move that folder beside aldente.yaml', move('blog', 'team/blog')],
  ...['manifests', 'manifests/test', 'manifests/prod', 'secrets', 'a/b/c'].flatMap((to): [string, Slip][] => [
    ['Services cannot be nested', move('blog', `shop/${to}/blog`)],
    ['shop/kubernetes-test.yaml. If', move('shop/kubernetes-test.yaml', `shop/${to}/kubernetes-test.yaml`)],
    ['shop/service.yaml. If', move('shop/service.yaml', `shop/${to}/service.yaml`)],
  ]),
  ['shop/kubernetes-test.yaml. If', move('shop/kubernetes-test.yaml', 'shop/test/kubernetes.yaml')],
  ['Rename it to kubernetes-test.yaml', rename('shop/kubernetes-test.yaml', 'test.yaml')],
  ['Rename it to kubernetes.yaml', rename('shop/kubernetes.yaml', 'web.yaml')],
  ['Rename it to service.yaml', rename('shop/service.yaml', 'common.yaml')],
  ['Move its instances into', write('shop/worker.yaml', '_a: &a {b: c}\nworker: {cmd: [a]}\nweb: null\n')],
  ['holds instances', write('shop/overlays/kubernetes-test.yaml', 'web: null\n')],
  ['holds Kubernetes objects', move('shop/manifests/network.yaml', 'shop/k8s/service.yaml')],
  ['holds Kubernetes objects', move('shop/manifests/network.yaml', 'shop/secrets/network.yaml')],
  ['holds Kubernetes objects', write('shop/site.json', JSON.stringify(configMap('a')))],
  ['should run kubernetes.yaml with no changes', own('')],
  ['indented with a no-break space (U+00A0)', own('web:\n\u00a0\u00a0instances: 12\n')],
  ['indented with a special space (U+2003)', own('web:\n  env:\n  \u2003A: a\n')],
  ...['pre-delete', 'post-delete', 'test', 'test-success', 'pre-rollback,post-rollback'].map(
    (events): [string, Slip] => [`is a ${events} hook`, hook('helm.sh/hook', events)],
  ),
  ...['PreDelete', 'PostDelete', 'SyncFail', 'Skip'].map((events): [string, Slip] => [
    `is a ${events} hook`,
    hook('argocd.argoproj.io/hook', events),
  ]),
])('a service is left as it runs: %s (%#)', (says, slip) => expectBlocked(slip, says));

describe('a mounted folder', () => {
  const MOUNTING = {
    ...FILES,
    'shop/kubernetes.yaml': `${WEB}  mounts: {/conf: {file: conf}, /a.yaml: {file: named/kubernetes.yaml}}\n`,
    'shop/conf/app.yaml': WEB,
    'shop/conf/kubernetes.yaml': 'scrape: {interval: 5}',
    'shop/named/kubernetes.yaml': WEB,
  };

  it('may have files that look like ours', async () => {
    expect(await findings(writeFiles(new TestTree(), MOUNTING))).toEqual([]);
  });

  it('does not swallow a service', () => expectBlocked(move('blog', 'shop/conf/blog'), 'holds instances', MOUNTING));

  it("does not swallow a cluster's file", () =>
    expectBlocked(move('shop/kubernetes-test.yaml', 'shop/conf/kubernetes-test.yaml'), 'holds instances', MOUNTING));
});

it.each<[string, string, Slip]>([
  ['Restore it', '', (tree) => tree.remove('aldente.yaml')],
  ['Move it back from', '', move('aldente.yaml', 'shop/aldente.yaml')],
  ['Name the tree with --dir', 'shop', () => {}],
  ['Name the tree with --dir', 'repo', write('repo/services/aldente.yaml', SETTINGS)],
])('a folder with no settings says so: %s (%#)', async (fix, folder, slip) => {
  const { tree } = await slipped(slip);
  const options = { ...tree.options, soaDir: tree.path(folder), cluster: undefined };
  await expect(render(options)).rejects.toThrow(new RegExp(`has no aldente.yaml.*${fix}`, 's'));
});

it.each<[string, Slip]>([
  ["Move it into its service's folder.", move('shop/kubernetes-test.yaml', 'kubernetes-test.yaml')],
  ['as in blog/kubernetes.yaml', (tree) => [move('blog/kubernetes.yaml', 'blog.yaml')(tree), tree.remove('blog')]],
  ['Move it to service.yaml', move('shop/service.yaml', 'service.yaml')],
  ['Move it into manifests/', move('shop/manifests/network.yaml', 'network.yaml')],
  ['edition is missing', write('aldente.yaml', FILES['aldente.yaml'].replace('edition: 2\n', ''))],
  ['unknown key default', write('aldente.yaml', `${SETTINGS}default: {cpus: 1}\n`)],
  ['unknown key colour', write('aldente.yaml', `${SETTINGS}colour: red\n`)],
  ['unknown key clusters.test.contex', write('aldente.yaml', SETTINGS.replace('test: {}', 'test: {contex: a}'))],
  ['unknown key editon', write('aldente.yaml', SETTINGS.replace('edition', 'editon'))],
  ['there is no cluster test', write('aldente.yaml', SETTINGS.replace('test', 'tset'))],
  ['defaults is also set', write('aldente.yaml', `${FILES['aldente.yaml']}defaults: {}\n`)],
  ['this is a setting, and not a cluster', write('aldente.yaml', SETTINGS.replace('prod', 'defaults'))],
  ...['aldente.yml', 'aldnete.yaml', 'Aldente.yaml', 'aldente.yaml.bak', '.aldente.yaml'].map(
    (name): [string, Slip] => ['Rename it to aldente.yaml', rename('aldente.yaml', name)],
  ),
])('a run ends before it plans: %s (%#)', async (says, slip) => {
  const { tree, plan } = await slipped(slip);
  await expect(plan()).rejects.toThrow(says);
  expect(JSON.stringify(await validate(tree.options))).toContain(says);
});

it.each<[string, Slip]>([
  ...[
    'kubernetes.yaml.bak',
    'kubernetes.yaml~',
    'kubernetes.old.yaml',
    'kubernetes-test-old.yaml',
    'old/kubernetes.yaml',
    'kubernetes-prod.yaml.bak',
  ].map((name): [string, Slip] => [name, write(`shop/${name}`, WEB)]),
  ...[
    'manifests/network.yaml.orig',
    'manifests/network.yaml~',
    'manifests/test.bak/site.yaml',
    'manifests.bak/network.yaml',
    '.notes/a.yaml',
  ].map((name): [string, Slip] => [name, write(`shop/${name}`, policy('closed'))]),
  ['aldente.yaml.bak', write('aldente.yaml.bak', SETTINGS)],
  ["another tool's file", write('shop/compose.yaml', 'services: {web: {image: a}}')],
  ...Object.entries({
    'bitbucket-pipelines.yml': 'image: node\npipelines: {default: []}',
    'ci.yaml': 'build: {image: node, script: [make]}',
    'kubernetes.yaml': 'name: deploy\njobs: {a: {steps: []}}',
    'compose.yaml': 'services: {web: {image: a}}',
    'package.json': '{"name": "a"}',
    'broken.yaml': '{',
    'Chart.yaml': 'apiVersion: v2\nname: a',
    'skaffold.yaml': 'apiVersion: skaffold/v4\nkind: Config\nmetadata: {name: a}',
    'catalog-info.yaml': 'apiVersion: backstage.io/v1alpha1\nkind: Component\nmetadata: {name: a}',
    'kustomization.yaml': 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nmetadata: {name: a}',
    'rendered.yaml': 'apiVersion: v1\nkind: Service\nmetadata: {name: a, labels: {aldente.dev/config-sha: a}}',
    '.blog.yaml': WEB,
  }).flatMap(([name, text]) => [name, `shop/tools/${name}`].map((path): [string, Slip] => [path, write(path, text)])),
  [
    'what a kustomization lists',
    (tree) => tree.write('kustomization.yaml', 'resources: [./a.yaml]').write('a.yaml', policy('a')),
  ],
  ["another cluster's misplaced file", write('kubernetes-prod.yaml', WEB)],
  ['a folder that is no service', write('docs/README.md', 'Hello')],
  ['no shared secrets', write('_shared/secrets/.gitkeep', '')],
  ['a hook for an install', hook('helm.sh/hook', 'pre-install,pre-delete')],
  ['a hook for a sync', hook('argocd.argoproj.io/hook', 'PreSync')],
  ['a variable in quotes', own('web:\n  env:\n    "instances": 12\n')],
  ['an instance named like a key', own('web: {}\ninit: {cmd: [a]}\n')],
  ['a second instance of a series', own('web2: {}\n')],
])('%s stops nothing', async (_, slip) => {
  const { plan } = await slipped((tree) => slip(tree.write('shop/service.yaml', 'image: shop:2\nnamespace: store\n')));
  const { report } = await plan();
  expect(report.ok).toBe(true);
  expect(report.instances.find(({ id }) => id === 'shop.web').action).not.toBe('unchanged');
});

it('a file beside the settings stops a comparison, unless only the base has it', async () => {
  const [sound, slip] = [FILES, { ...FILES, 'blog.yaml': WEB }].map((files) => writeFiles(new TestTree(), files));
  await expect(compareTrees({ ...slip.options, base: sound.options.soaDir })).rejects.toThrow('holds instances');
  expect((await compareTrees({ ...sound.options, base: slip.options.soaDir })).report.ok).toBe(true);
});

describe('edition 1', () => {
  const FILE = 'shop/kubernetes-test.yaml';
  const web = (keys: string) => `web: {image: "a:1", ${keys}}`;
  const OLD = { [FILE]: web('instances: 12'), 'blog/kubernetes-test.yaml': web('') };

  it.each<[string, Slip]>([
    ['unknown key replicas', own(web('replicas: 12'))],
    ['unknown key instnces', own(web('instnces: 12'))],
    ['unknown key expose.prot', own(web('expose: {prot: 80}'))],
    ['unknown key Instances', write('shop/service.yaml', 'Instances: 2')],
    ['the folder is empty', empty('shop')],
    ['there is no kubernetes-test.yaml', rename(FILE, 'kubernetes-test.yaml.bak')],
  ])('leaves a service as it runs: %s', (says, slip) => expectBlocked(slip, says, OLD));

  it('ends a run at a near miss in the settings', async () => {
    const { plan } = await slipped(write('aldente.yaml', 'clusters: {test: {contex: a}}'), OLD);
    await expect(plan()).rejects.toThrow('Did you mean context?');
  });

  it('deploys with a key that is no near miss', async () => {
    const { plan } = await slipped((tree) => own(web('instances: 13, team: a'))(tree.settings({ colour: 'red' })), OLD);
    expect((await plan()).report).toMatchObject({ ok: true, instances: [{ action: 'scale' }, {}] });
  });
});

it('paasta deploys with a near miss, and beside an empty folder', async () => {
  const tree = new TestTree('paasta').service('shop', { web: { instnces: 12 } }).write('blog/.gitkeep', '');
  expect((await planFor(tree, new LiveObjects())).report).toMatchObject({
    ok: true,
    instances: [{ action: 'create' }],
  });
});

it('import writes a tree with no error from hooks', async () => {
  const hooks = ['pre-delete', 'test', 'pre-upgrade,pre-rollback'].map((events, index) =>
    configMap(`hook-${index}`, { metadata: { annotations: { 'helm.sh/hook': events } } }),
  );
  const tree = new TestTree();
  const { paths } = importInto(tree, [deployment(), ...hooks], { service: 'shop' });
  expect(paths.filter((path) => path.includes('manifests'))).toEqual(['shop/manifests/hook-2-configmap.yaml']);
  expect(await findings(tree)).toEqual([]);
});
