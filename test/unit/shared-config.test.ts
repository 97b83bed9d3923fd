import { readFileSync, symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { explanationLines } from '../../src/cli/print/explanation.js';
import { ReadLog } from '../../src/config/read-log.js';
import { Selection } from '../../src/config/selector.js';
import { readService } from '../../src/config/service.js';
import { openRoot, readRun } from '../../src/config/tree.js';
import { TreeCache } from '../../src/daemon/tree-cache.js';
import { compare, explain, list, setImage } from '../../src/index.js';
import { clustersIn } from '../../src/offline/clusters.js';
import { writeImages } from '../../src/offline/set-image/set-image.js';
import { readServices } from '../../src/offline/set-image/survey.js';
import { chooseTargets } from '../../src/offline/set-image/targets.js';
import { edition2Tree, findings, rendered } from '../support/edition2-tree.js';
import { committed } from '../support/git.js';
import type { TestTree } from '../support/tree.js';

// The cluster `test` is the one that is read, unless a test names another.
const SETTINGS = `edition: 2
tree: acme
clusters:
  test: {group: prod, vars: {domain: eu.example.com}}
  us: {group: prod}
  staging: {}
vars: {domain: example.com}
defaults: {env: {A: tree, B: tree}}
presets:
  logging: {env: {B: logging, C: logging}, sidecars: {log: {image: "log:1"}}}
  quiet: {env: {A: null, C: quiet}}
`;
const [SERVICE, COMMON, GROUP, OWN] = ['service', 'kubernetes', 'kubernetes-prod', 'kubernetes-test'].map(
  (name) => `shop/${name}.yaml`,
);
const BASE = { 'aldente.yaml': SETTINGS, [SERVICE]: 'image: shop:1\n', [COMMON]: 'web: {}\n', [GROUP]: '{}' };
const treeWith = (files: Record<string, string | Buffer>) => edition2Tree({ ...BASE, ...files });
const settings = (from: string | RegExp, to: string) => ({ 'aldente.yaml': SETTINGS.replace(from, to) });
const web = (keys: string) => ({ [COMMON]: `web: {${keys}}\n` });
const configMap = (name: string, from: string) =>
  `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}}, data: {from: ${from}}}\n`;

async function envOf(tree: TestTree, cluster = 'test', id = 'shop.web') {
  const { container } = await rendered(tree, id, { cluster });
  return Object.fromEntries(container.env.map(({ name, value }) => [name, value]));
}

describe('presets', () => {
  it('go over the defaults in the order of use, and under the service', async () => {
    const tree = treeWith({
      [SERVICE]: 'image: shop:1\nuse: [logging]\nenv: {B: service}\n',
      [COMMON]: 'web: {use: [logging, quiet]}\napi: {env: {C: null}}\nbare: {use: null}\n',
    });
    expect(await envOf(tree)).toEqual({ B: 'service', C: 'quiet' });
    expect(await envOf(tree, 'test', 'shop.api')).toEqual({ A: 'tree', B: 'service' });
    expect((await rendered(tree, 'shop.bare')).pod.containers).toHaveLength(1);
    expect(await findings(tree)).toEqual([]);
  });

  it('restart nothing when keys move into them', async () => {
    const copied = treeWith(web('env: {B: logging, C: logging}, sidecars: {log: {image: "log:1"}}'));
    expect((await rendered(treeWith(web('use: [logging]')))).objects).toEqual((await rendered(copied)).objects);
  });

  it("give a service's manifests their namespace, and keep them where they are if one is unknown", async () => {
    const tree = treeWith({
      ...settings('presets:\n', 'presets:\n  team: {namespace: team, depends_on: [shop.web]}\n'),
      [SERVICE]: 'image: shop:1\nuse: [team]\n',
      'shop/manifests/a.yaml': configMap('a', 'all'),
    });
    expect((await rendered(tree, 'shop.manifests')).ConfigMap.metadata.namespace).toBe('team');
    tree.write(SERVICE, 'image: shop:1\nuse: [taem]\n');
    await expect(rendered(tree, 'shop.manifests')).rejects.toThrow('Did you mean team?');
  });

  it('leave a variable or a label that is named use as it is', async () => {
    const tree = treeWith({ [COMMON]: 'web:\n  labels:\n    use: batch\n  env:\n    use: x\n' });
    expect(await findings(tree)).toEqual([]);
  });
});

describe('a group', () => {
  const FILES = {
    'shop/service-prod.yaml': 'env: {A: group-service, B: group-service, C: group-service}\n',
    'shop/service-test.yaml': 'env: {B: own-service, C: own-service}\n',
    [COMMON]: 'web: {env: {D: common}}\nnightly: {cmd: [night]}\n',
    [GROUP]: 'web: {env: {C: group, D: group}}\nnightly: null\naudit: {}\n',
    [OWN]: 'web: {env: {D: own}}\nnightly: {}\naudit: null\n',
    'shop/manifests/a.yaml': configMap('a', 'all'),
    'shop/manifests/prod/a.yaml': `${configMap('a', 'group')}---\n${configMap('b', 'group')}`,
    'shop/manifests/test/b.yaml': configMap('b', 'own'),
  };

  it.each([
    ['test', { A: 'group-service', B: 'own-service', C: 'group', D: 'own' }, ['nightly'], ['group', 'own']],
    ['us', { A: 'group-service', B: 'group-service', C: 'group', D: 'group' }, ['audit'], ['group', 'group']],
    ['staging', { A: 'tree', B: 'tree', D: 'common' }, ['nightly'], ['all']],
  ])('serves %s before its own files', async (cluster, env, others, manifests) => {
    const tree = treeWith(FILES);
    expect(await envOf(tree, cluster)).toEqual(env);
    const ids = ['manifests', 'web', ...others].map((name) => `shop.${name}`).sort();
    expect((await list({ ...tree.options, cluster })).instances).toEqual(ids);
    const { objects } = await rendered(tree, 'shop.manifests', { cluster });
    expect(objects.map(({ data }) => data.from)).toEqual(manifests);
    expect(await findings(tree)).toEqual([]);
  });

  it('may have a key that only one of its clusters has no use for', async () => {
    const tree = treeWith({
      [GROUP]: 'web: {cpus: 1, max_instances: 3, autoscaling: {setpoint: 0.5}}\n',
      [OWN]: 'web: {instances: 1}\n',
    });
    expect(await findings(tree)).toEqual([]);
  });

  it.each(['service-prod.yaml', 'kubernetes-prod.yaml'])('leaves a mounted %s a config file', async (name) => {
    const tree = treeWith({ ...web(`mounts: {/a: {file: ${name}}}`), [`shop/${name}`]: 'image: logo.png\n' });
    expect((await rendered(tree)).container.image).toBe('shop:1');
  });

  it('tells the other clusters what only it has, unless they leave that out themselves', () => {
    const tree = treeWith({ 'db/kubernetes-prod.yaml': 'a: {image: "a:1"}\nb: {image: "a:1"}\n' });
    tree.write('db/manifests/prod/c.yaml', configMap('c', 'group')).write('db/kubernetes-staging.yaml', 'b: null\n');
    const root = openRoot(tree.options);
    const service = readService(root, 'db', readRun(root, { ...tree.options, cluster: 'staging' }).run);
    expect([[...(service?.ofOtherGroups?.keys() ?? [])], service?.problems]).toEqual([['a', 'ConfigMap/c'], []]);
  });
});

describe('placeholders', () => {
  it('are filled in in a host and a format, and nowhere else', async () => {
    const tree = treeWith({
      'My_Shop/kubernetes.yaml': `web:
        image: shop:1
        ports: {http: 80}
        expose: {host: ["{service}.{domain}", "*.{instance}.{cluster}.io"]}
        env: {A: "{cluster}", B: {value: "{cluster}"}, C: {format: '{{"{service}": "$(A){domain}"}}'}}`,
    });
    const { Ingress } = await rendered(tree, 'My_Shop.web');
    expect(Ingress.spec.rules.map(({ host }) => host)).toEqual(['my-shop.eu.example.com', '*.web.test.io']);
    const env = { A: '{cluster}', B: '{cluster}', C: '{"My_Shop": "$(A)example.com"}' };
    expect(await envOf(tree, 'us', 'My_Shop.web')).toEqual(env);
  });
});

describe('a shared file', () => {
  it('is mounted as a copy in the service would be, whatever it looks like', async () => {
    const content = 'apiVersion: v1\nkind: Config\nmetadata: {name: a}\n';
    const tree = treeWith({ ...web('mounts: {/a: {shared_file: services.yaml}}'), '_shared/services.yaml': content });
    const copy = treeWith({ ...web('mounts: {/a: {file: services.yaml}}'), 'shop/services.yaml': content });
    expect((await rendered(tree)).objects).toEqual((await rendered(copy)).objects);
    expect((await list(tree.options)).problems).toEqual([]);
    expect(await findings(tree.write('_shared/other.yaml', 'a: b'))).toEqual([
      expect.stringMatching(/^warning _shared\/other.yaml this file is not read/),
    ]);
  });

  it('may not be a link out of _shared', async () => {
    const tree = treeWith({ ...web('mounts: {/a: {shared_file: a}}'), '_shared/b': 'b' });
    symlinkSync(tree.path('aldente.yaml'), tree.path('_shared/a'));
    await expect(rendered(tree)).rejects.toThrow('is outside the folder');
  });
});

describe('a file of variables', () => {
  const withEnv = (text: string | Buffer) => treeWith({ ...web('env_from: [{file: app.env}]'), 'shop/app.env': text });

  it('is the same however it is saved, and another value restarts the pods', async () => {
    const { sha, container, ConfigMap } = await rendered(withEnv('A=1\nB=two words\n'));
    expect(container.envFrom).toEqual([{ configMapRef: { name: ConfigMap.metadata.name } }]);
    expect(ConfigMap).toMatchObject({ immutable: true, data: { A: '1', B: 'two words' } });
    for (const text of [
      '\uFEFFA=1\r\nB=two words',
      Buffer.from('\uFEFFA=1\r\nB=two words\r\n', 'utf16le'),
      "# it's a comment\n\n  export B = \"two words\" # why\nexport\tA='1'\n",
      'A=1 # one\nB= two words  \n',
    ])
      expect((await rendered(withEnv(text))).sha).toBe(sha);
    expect((await rendered(withEnv('A=2\nB=two words\n'))).sha).not.toBe(sha);
  });

  it.each([
    ['A=', ''],
    ['A= # none', ''],
    ['A=#fff', '#fff'],
    ['A=http://a/?b=c#d', 'http://a/?b=c#d'],
    ["A=it's $2a$10$x", "it's $2a$10$x"],
    ['A="a # b\\n\\"c\\" C:\\dir"', 'a # b\n"c" C:\\dir'],
    ["A='one\n$B\\n'", 'one\n$B\\n'],
    ['A={"b": 1}', '{"b": 1}'],
  ])('reads %j', async (text, value) => {
    expect((await rendered(withEnv(text))).ConfigMap.data).toEqual({ A: value });
  });

  it.each([
    ['hunter2', 'not NAME=value'],
    ['B: hunter2', 'not NAME=value'],
    ['B="hunter2', 'never closed'],
    ['B="hunter2\nC="c"', 'after the closing quote'],
    ['B=“hunter2”', 'not plain quotes'],
    ['B=hunter2$A', 'not expanded'],
    ['B=SECRET(hunter2)', 'does not work in this file'],
    ['A=hunter2', 'also set on line 1'],
  ])('refuses %j by its line, and repeats no value', async (line, cause) => {
    const found = await findings(withEnv(`A=1\n${line}\n`));
    expect(found).toEqual([expect.stringMatching(`^error shop/app.env:2 .*${cause}`)]);
    expect(found[0]).not.toContain('hunter2');
  });
});

it.each<[Record<string, string>, RegExp]>([
  [web('use: [loging]'), /^error shop\/kubernetes.yaml:1 .*no preset loging. Did you mean logging\?/],
  [web('use: logging'), /^error shop\/kubernetes.yaml:1 use: .*\[brackets\]/],
  [settings('quiet: {', 'quiet: {use: [logging], '), /^error aldente.yaml:11 .*cannot use another/],
  [settings('quiet: {env: {A: null, C: quiet}}', 'env: {D: d}'), /^error aldente.yaml:11 .*Indent it under its preset/],
  [settings('test: {group: prod', 'test: {group: prdo'), /^error aldente.yaml:4 .*group prdo. Did you mean prod\?/],
  [settings('test: {group: prod', 'test: {group: production'), /^error aldente.yaml:4 .*Did you mean prod\?/],
  [settings(/group: prod/g, 'group: prdo'), /^error shop\/kubernetes-prod.yaml .*Did you mean kubernetes-prdo.yaml/],
  [settings(/group: prod,? ?/g, ''), /^error shop\/kubernetes-prod.yaml .*no cluster is named prod, and no group/],
  [settings('test: {group: prod', 'test: {group: staging'), /^error aldente.yaml:4 .*a cluster is named staging too/],
  [{ 'shop/service-prdo.yaml': 'cpus: 1\n' }, /^error shop\/service-prdo.yaml .*Did you mean service-prod.yaml/],
  [{ 'shop/service-prod.yaml.bak': 'cpus: 1\n' }, /^error .*there is no service-prod.yaml/],
  [{ [GROUP]: '\n' }, /^error shop\/kubernetes-prod.yaml:1 the file is empty/],
  [{ [GROUP]: 'wbe: {cpus: 1}\n' }, /^error shop\/kubernetes-prod.yaml:1 .*Did you mean web/],
  [web('env: {A: {format: "{domian}"}}'), /^error shop\/kubernetes.yaml:1 env.A.format: .*Did you mean {domain}\?/],
  [web('env: {A: {format: "{cluster"}}'), /^error .*write {{ or }}/],
  [
    web('ports: {a: 80}, expose: {host: "a.{zone}"}'),
    /^error shop\/kubernetes.yaml:1 expose.host: .*no variable {zone}/,
  ],
  [settings('vars: {domain: example', 'vars: {cluster: example'), /^error aldente.yaml:7 .*is built in/],
  [settings('vars: {domain: example.com', 'vars: {domain: "{cluster}.com"'), /^error aldente.yaml:7 .*not filled in/],
  [web('ports: {a: 80}, expose: {host: {domain}}'), /^error .*expose.host: .*Put it in quotes/],
  [web('expose: {host: shop.{domain}}'), /^error .*not valid YAML.*{NAME} in quotes/],
  [{ [COMMON]: 'web:\n  expose:\n    host: {service}.{domain}\n' }, /^error .*not valid YAML.*{NAME} in quotes/],
  [web('presets: [logging]'), /Did you mean use\?/],
  [web('imagePullSecrets: [a]'), /Did you mean pull_secret\?/],
  [web('env_file: a.env'), /Did you mean env_from\?/],
  [web('env_from: [a.env]'), /Write {file: NAME}/],
  [{ ...web('env_from: [{file: a.env}]'), '_shared/a.env': 'A=1' }, /Did you mean shared_file: a.env\?/],
  [{ ...web('mounts: {/a: {shared_file: _shared/a}}'), '_shared/a': 'a' }, /Did you mean shared_file: a\?/],
  [{ ...web('mounts: {/a: {shared_file: a}}'), '_shared/b': 'b', 'shop/a': 'a' }, /Did you mean file: a\?/],
  [web('mounts: {/a: {shared_file: a}}'), /^error shop\/kubernetes.yaml:1 .*no folder _shared/],
  [{ ...web('mounts: {/a: {shared_file: a.cnof}}'), '_shared/a.conf': 'a' }, /Did you mean a.conf\?/],
  [{ ...web('mounts: {/a: {shared_file: ../aldente.yaml}}'), '_shared/a': 'a' }, /is outside the folder _shared/],
  [{ ...web('mounts: {/a: {shared_file: a}, /b: {file: ../_shared/a}}'), '_shared/a': 'a' }, /with shared_file/],
  [{ ...web('env_from: [{file: a.env}]'), 'shop/a.env': '\n' }, /^error shop\/kubernetes.yaml:1 a.env is empty/],
])('refuses %j', async (files, finding) => {
  const tree = treeWith(files);
  expect(await findings(tree)).toContainEqual(expect.stringMatching(finding));
  await expect(rendered(tree)).rejects.toThrow();
});

it('refuses the file of a group that has gone, in a cluster whose name is close to it', async () => {
  const tree = treeWith({
    'aldente.yaml': 'edition: 2\ntree: acme\nclusters: {prod1: {}, prod2: {}}\n',
    [GROUP]: 'audit: {}\n',
    'shop/kubernetes-prod2.yaml': 'web: {}\n',
  });
  for (const cluster of ['prod1', 'prod2'])
    expect((await list({ ...tree.options, cluster })).problems).toMatchObject([{ severity: 'error' }]);
});

it.each([
  ['shop/service-prod.yaml', 'cpus: 2\n'],
  [GROUP, 'web: {cpus: 2}\n'],
  ['shop/manifests/prod/a.yaml', configMap('a', 'new')],
  ['shop/app.env', 'X=2\n'],
  ['_shared/all.env', 'Y=2\n'],
  ['_shared/conf/b', 'b\n'],
  ['aldente.yaml', SETTINGS.replace('eu.example.com', '1.10')],
  ['aldente.yaml', SETTINGS.replace('eu.example.com', '1.1').replace('log:1', 'log:2')],
])('shows a change of %s to the cache, the daemon and diff --base-ref', async (name, text) => {
  const tree = treeWith({
    ...settings('eu.example.com', '1.1'),
    ...web(`use: [logging], env: {A: {format: "{domain}"}}, mounts: {/a: {shared_file: conf}},
      env_from: [{file: app.env}, {shared_file: all.env}]`),
    'shop/manifests/a.yaml': configMap('a', 'old'),
    'shop/app.env': 'X=1\n',
    '_shared/all.env': 'Y=1\n',
    '_shared/conf/a': 'a\n',
  });
  committed(tree);
  const root = openRoot(tree.options);
  const { run, log: ofSettings } = readRun(root, tree.options);
  const { log } = ReadLog.of(() => readService(root, 'shop', run));
  const daemon = new TreeCache(tree.options, { beforeReading: () => {}, readAgainIn: () => {} });
  await daemon.refresh('all');

  tree.write(name, text);
  expect(log.isCurrent() && ofSettings.isCurrent()).toBe(false);
  expect((await daemon.refresh(new Set([name.replace(/\/.*/, '')]))).changed).toContain('shop');
  const { instances } = await compare({ ...tree.options, baseRef: 'HEAD' });
  expect(instances.map(({ action }) => action).filter((action) => action !== 'unchanged')).toEqual([
    expect.stringMatching(/config-bounce|related|new-code/),
  ]);
});

describe('set-image', () => {
  it('says that a name is a group, and no cluster', async () => {
    const options = { ...treeWith(web('instances: 1')).options, cluster: 'prod', selector: 'shop', tag: '2' };
    await expect(setImage(options)).rejects.toThrow('That is a group. Use one of test, us.');
  });

  const CLUSTERS = ['test', 'us', 'staging'];
  const tagsIn = (tree: TestTree, id: string, index = 0) =>
    Promise.all(CLUSTERS.map(async (cluster) => (await rendered(tree, id, { cluster })).pod.containers[index].image));

  it.each([
    ['shop', { 'shop/service-prod.yaml': 'image: shop:2\n' }, 'shop/service-test.yaml'],
    ['shop.web', { 'shop/service-prod.yaml': 'image: shop:2\n' }, 'shop/kubernetes-test.yaml'],
    ['shop', { [GROUP]: 'web: {image: "shop:2"}\n' }, 'shop/kubernetes-test.yaml'],
  ])('leaves the rest of the group alone for %s with %j', async (selector, files, written) => {
    const tree = treeWith({
      ...web('mounts: {/a: {shared_file: a}}, env_from: [{file: app.env}]'),
      '_shared/a': 'a',
      'shop/app.env': 'X=1',
      'shop/manifests/prod/a.yaml': configMap('a', 'group'),
      ...files,
    });
    expect((await setImage({ ...tree.options, selector, tag: '3' })).files).toContain(tree.path(written));
    expect(await tagsIn(tree, 'shop.web')).toEqual(['shop:3', 'shop:2', 'shop:1']);
  });

  it("changes a group's file where every cluster gets the image", async () => {
    const tree = treeWith({ [COMMON]: 'web: {}\napi: {}\n', [GROUP]: 'web: {image: "shop:2"}\n' });
    await setImage({ ...tree.options, selector: 'shop.web', tag: '3', allClusters: true });
    expect(await tagsIn(tree, 'shop.web')).toEqual(['shop:3', 'shop:3', 'shop:3']);
    expect(await tagsIn(tree, 'shop.api')).toEqual(['shop:1', 'shop:1', 'shop:1']);
  });

  it("changes a group's service file when promote has all of its clusters as targets", async () => {
    const tree = treeWith({ 'shop/service-prod.yaml': 'image: shop:2\n' });
    const root = openRoot(tree.options);
    const readings = readServices(root, ['shop'], clustersIn(root, tree.options), tree.options);
    const targets = chooseTargets(readings.slice(0, 2), () => 'shop:3', { selector: 'shop' }, []);
    const scope = { selection: new Selection(['shop']), isPerCluster: true };
    const { files } = writeImages(root, readings, targets, scope, tree.options);
    expect(files).toEqual([tree.path('shop/service-prod.yaml')]);
    expect(await tagsIn(tree, 'shop.web')).toEqual(['shop:3', 'shop:3', 'shop:1']);
  });

  it("gives a preset's sidecar to no instance that lacks it, and leaves the preset to its other users", async () => {
    const tree = treeWith({
      [SERVICE]: 'image: shop:1\nuse: [logging]\n',
      [COMMON]: 'web: {}\nbare: {use: []}\n',
      'db/kubernetes.yaml': 'main: {image: "db:1", use: [logging]}\n',
    });
    await setImage({ ...tree.options, selector: 'shop', container: 'log', tag: '2' });
    expect(await tagsIn(tree, 'shop.web', 1)).toEqual(['log:2', 'log:1', 'log:1']);
    expect((await rendered(tree, 'shop.bare')).pod.containers).toHaveLength(1);
    expect(readFileSync(tree.path('aldente.yaml'), 'utf8')).toBe(SETTINGS);
  });
});

describe('explain', () => {
  const FILES = {
    [COMMON]: `web:
  use: [logging]
  env: {A: null, URL: {format: "https://{domain}"}, TOKEN: SECRET(token)}
  env_from: [{file: app.env}]
  cmd: [run, 1.10]
`,
    [GROUP]: 'web:\n  env: {C: group}\n',
    'shop/app.env': '# a\nC=file\nD=file\n',
  };
  const lines = async (key?: string, tree = treeWith(FILES)) =>
    explanationLines(await explain({ ...tree.options, instance: 'shop.web', key }), key !== undefined)
      .slice(1)
      .map((line) => line.replaceAll(`${tree.soaDir}/`, '').replace(/ +/g, ' '));

  it('gives each value with its file and line', async () => {
    expect(await lines()).toEqual([
      'name default shop-web',
      'namespace default shop',
      'env.B aldente.yaml:10 (logging) logging',
      'env.C shop/kubernetes-prod.yaml:2 group',
      'env.URL shop/kubernetes.yaml:3 https://eu.example.com',
      'env.TOKEN shop/kubernetes.yaml:3 SECRET(token)',
      'sidecars.log.image aldente.yaml:10 (logging) log:1',
      'image shop/service.yaml:1 shop:1',
      'use shop/kubernetes.yaml:2 ["logging"]',
      'env_from[0].file shop/kubernetes.yaml:4 app.env',
      'cmd shop/kubernetes.yaml:5 ["run","1.10"]',
      'env.D shop/app.env:3 file',
      'env.A shop/kubernetes.yaml:3 (removed)',
    ]);
  });

  it.each([
    ['env.C', [' replaces aldente.yaml:10 (logging) logging', ' replaces shop/app.env:2 file']],
    [
      'env.URL',
      [' written as shop/kubernetes.yaml:3 https://{domain}', ' with {domain} aldente.yaml:4 eu.example.com'],
    ],
    ['env.A', [' replaces aldente.yaml:8 tree']],
  ])('tells how %s came to be', async (key, details) => {
    expect((await lines(key)).slice(1)).toEqual(details);
  });

  it.each([
    [{ instance: 'shop.wbe' }, 'Did you mean shop.web?'],
    [{ instance: 'shpo.web' }, 'Did you mean shop.web?'],
    [{ instance: 'shop', key: 'URL' }, 'Did you mean env.URL?'],
    [{ instance: 'shop', cluster: 'prod' }, 'That is a group. Use one of test, us.'],
  ])('refuses %j', async (options, fix) => {
    await expect(explain({ ...treeWith(FILES).options, ...options })).rejects.toThrow(fix);
  });

  it('names the line whose key has taken the place of another', async () => {
    const tree = treeWith({ ...web('max_instances: 9'), [OWN]: 'web:\n  instances: 1\n' });
    expect(await lines('max_instances', tree)).toEqual([
      'max_instances shop/kubernetes-test.yaml:2 (removed)',
      ' replaces shop/kubernetes.yaml:1 9',
    ]);
  });

  it('gives the errors of a broken instance, and what can still be told', async () => {
    const tree = treeWith(web('use: [nothing]'));
    expect(await explain({ ...tree.options, instance: 'shop.web', key: 'image' })).toMatchObject({
      ok: false,
      values: [{ key: 'image', value: 'shop:1', file: tree.path(SERVICE), line: 1 }],
      problems: [{ key: 'use' }],
    });
  });

  it('finds an image in deployments.json, in edition 1 too', async () => {
    const soaDir = 'examples/paasta/services';
    const options = { soaDir, systemConfig: 'examples/paasta/system', cluster: 'prod', instance: 'search' };
    expect((await explain({ ...options, key: 'image' })).values).toMatchObject([
      { file: `${soaDir}/search/deployments.json`, value: expect.stringContaining('services-search') },
    ]);
  });
});
