import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { replaceFiles } from '../../src/files.js';
import { setImage } from '../../src/index.js';
import type { SetImageOptions } from '../../src/options.js';
import { TestTree } from '../support/tree.js';

const SETTINGS = 'edition: 2\ntree: t\nclusters: {staging: {}, prod: {}}\n';
const [COMMON, STAGING, PROD] = ['app/kubernetes.yaml', 'app/kubernetes-staging.yaml', 'app/kubernetes-prod.yaml'];
const DIGEST = `sha256:${'a'.repeat(64)}`;

type Files = Record<string, string | Buffer>;

function treeOf(files: Files, settings = SETTINGS): TestTree {
  const tree = new TestTree().write('aldente.yaml', settings);
  for (const [name, content] of Object.entries(files)) tree.write(name, content);
  return tree;
}

function contents(tree: TestTree): Record<string, string> {
  const names = readdirSync(tree.soaDir, { recursive: true, encoding: 'utf8' });
  return Object.fromEntries(
    names
      .filter((name) => statSync(tree.path(name)).isFile())
      .map((name) => [name, readFileSync(tree.path(name), 'latin1')]),
  );
}

/** Sets the tag 2 on `app.web`, unless the options say otherwise. It gives the files whose bytes have changed. */
async function edit(tree: TestTree, options: Partial<SetImageOptions> = {}) {
  const before = contents(tree);
  const tag = options.image === undefined ? '2' : undefined;
  const report = await setImage({ ...tree.options, cluster: undefined, selector: 'app.web', tag, ...options });
  const changed = Object.fromEntries(Object.entries(contents(tree)).filter(([name, text]) => before[name] !== text));
  return { ...report, changed };
}

async function expectRefusal(tree: TestTree, options: Partial<SetImageOptions>, message: RegExp) {
  const before = contents(tree);
  await expect(edit(tree, options)).rejects.toThrow(message);
  expect(contents(tree)).toEqual(before);
}

describe('a value that is changed where it stands', () => {
  it.each([
    '# a:1 is old\nweb:   # a:1\n    image:   IMAGE   # a:1\n\n\n',
    'web:\n  image: "IMAGE"',
    "web:\r\n  cmd: a:1\r\n  image: 'IMAGE'\r\n",
    'web:\r  image: IMAGE\r',
    'web: {cmd: "é😀 a:1", image: IMAGE}\n',
    'web: {\n  args: [\nx\n], image: IMAGE\n}\n',
    '{"web": {"image": "IMAGE"}}',
    'web:\n  image: >-\n    IMAGE\n  cmd: x\n',
    'web:\n  image:\n    !!str IMAGE\n',
    '_base: &base\n  image: IMAGE\nweb:\n  <<: *base\n',
    'web:\n  image: &image IMAGE\n  env: {VERSION: *image}\n  init: {a: {image: *image}}\n',
    '---\nweb:\n  image: IMAGE\n...\n',
  ])('keeps all other bytes of %j', async (template) => {
    const encodings = [
      (text: string) => Buffer.from(text),
      (text: string) => Buffer.from(`\uFEFF${text}`),
      (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le'),
      (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
    ];
    for (const encode of encodings) {
      const { changed, warnings } = await edit(treeOf({ [COMMON]: encode(template.replace('IMAGE', 'a:1')) }), {
        tag: '1.10',
      });
      expect(changed).toEqual({ [COMMON]: encode(template.replace('IMAGE', 'a:1.10')).toString('latin1') });
      expect(warnings).toEqual([]);
    }
  });

  it.each([
    ['r.example:5000/a', '2', 'r.example:5000/a:2'],
    ['r.example:5000/a:1', DIGEST, `r.example:5000/a@${DIGEST}`],
    [`a:1@${DIGEST}`, '2', 'a:2'],
    [`a@${DIGEST}`, `2@${DIGEST}`, `a:2@${DIGEST}`],
    ['12:a', '30', "'12:30'"],
  ])('makes of %s and the tag %s: %s', async (image, tag, written) => {
    const { changed } = await edit(treeOf({ [COMMON]: `web: {image: ${image}}\n` }), { tag });
    expect(changed).toEqual({ [COMMON]: `web: {image: ${written}}\n` });
  });

  it("keeps each cluster's registry, and says where each image is set", async () => {
    const tree = treeOf({ [COMMON]: 'web: {image: test.example/a:1}\n', [PROD]: '\nweb: {image: live.example/a:1}\n' });
    expect((await edit(tree)).instances).toMatchObject([
      {
        id: 'app.web',
        cluster: 'staging',
        before: 'test.example/a:1',
        after: 'test.example/a:2',
        file: tree.path(COMMON),
        line: 1,
      },
      {
        id: 'app.web',
        cluster: 'prod',
        before: 'live.example/a:1',
        after: 'live.example/a:2',
        file: tree.path(PROD),
        line: 2,
      },
    ]);
    expect(await edit(tree)).toMatchObject({ files: [] });
  });

  it('reads the mounted files and the manifests again, and no other folder', async () => {
    const tree = treeOf({
      [COMMON]: 'web: {image: a:1, mounts: {/a: {file: ./conf/}, /b: {file: conf/sub/b.txt}}}\n',
      'app/conf/sub/b.txt': 'b',
      'app/manifests/prod/flags.yaml': '{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}}',
    });
    for (const name of ['here', 'again']) symlinkSync('.', tree.path(`app/${name}`));
    const { files } = await setImage({ ...tree.options, cluster: undefined, selector: 'app', tag: '2' });
    expect(files).toEqual([tree.path(COMMON)]);
  });

  it('keeps a link and a mode, and writes nothing in a dry run', async () => {
    const tree = treeOf({ [STAGING]: 'web: {image: a:1}\n' });
    symlinkSync('kubernetes-staging.yaml', tree.path(PROD));
    chmodSync(tree.path(STAGING), 0o640);
    const dry = await edit(tree, { dryRun: true });
    expect([dry.files, dry.changed]).toEqual([[tree.path(STAGING)], {}]);
    expect(Object.keys((await edit(tree)).changed).sort()).toEqual([PROD, STAGING]);
    expect([lstatSync(tree.path(PROD)).isSymbolicLink(), statSync(tree.path(STAGING)).mode & 0o777]).toEqual([
      true,
      0o640,
    ]);
  });
});

describe('a value that is shared', () => {
  const SERVICE = {
    'app/service.yaml': 'image: a:1\n',
    [COMMON]: 'web: # the site\n    # Two are enough.\n    instances: 2\nworker: {}\n',
  };

  it('is changed in place if all of its users are selected', async () => {
    expect((await edit(treeOf(SERVICE), { selector: 'app' })).changed).toEqual({ 'app/service.yaml': 'image: a:2\n' });
  });

  it('is overridden once, for an instance in all clusters', async () => {
    expect((await edit(treeOf(SERVICE))).changed).toEqual({
      [COMMON]: 'web: # the site\n    image: a:2\n    # Two are enough.\n    instances: 2\nworker: {}\n',
    });
  });

  it('goes to staging and then to prod', async () => {
    const tree = treeOf(SERVICE);
    expect((await edit(tree, { selector: 'app', cluster: 'staging' })).changed).toEqual({
      'app/service-staging.yaml': 'image: a:2\n',
    });
    expect((await edit(tree, { selector: 'app.*', cluster: 'prod' })).changed).toEqual({
      'app/service-prod.yaml': 'image: a:2\n',
    });
    expect((await edit(tree, { selector: 'app', tag: '3' })).changed).toEqual({
      'app/service-staging.yaml': 'image: a:3\n',
      'app/service-prod.yaml': 'image: a:3\n',
    });
  });

  const LAYER = 'app/service-staging.yaml';
  const schema = (name: string) => `# yaml-language-server: $schema=../.schema/${name}.json\n`;

  it.each<[string, Files, Files]>([
    [
      'keeps the rest of the file',
      { [LAYER]: '# Small.\nmem: 64Mi\n' },
      { [LAYER]: '# Small.\nmem: 64Mi\nimage: a:2\n' },
    ],
    [
      'names the schema in a new file',
      { [COMMON]: `${schema('instances')}web: {}\n` },
      { [LAYER]: `${schema('service')}image: a:2\n` },
    ],
    [
      'keeps copies in step, and leaves no old version for the next instance',
      { [STAGING]: 'web: {image: a:0}\nworker: {image: a:0}\n' },
      { [LAYER]: 'image: a:2\n', [STAGING]: 'web: {image: a:2}\nworker: {image: a:2}\n' },
    ],
    [
      "goes over an instance's own image, unless that is another application",
      { [COMMON]: 'web: {}\nworker: {image: a:0}\ndb: {image: postgres:17}\n' },
      { [LAYER]: 'image: a:2\n', [STAGING]: 'worker:\n  image: a:2\n' },
    ],
    [
      'takes its aliases along',
      { 'app/service.yaml': 'image: &i a:1\nenv: {V: *i}\n', [LAYER]: 'image: a:0\nenv: {V: a:0}\n' },
      { [LAYER]: 'image: a:2\nenv: {V: a:2}\n' },
    ],
    [
      'leaves a config file of that name alone',
      { [COMMON]: 'web: {mounts: {/a: {file: service-staging.yaml}}}\n', [LAYER]: 'image: logo.png\n' },
      { [STAGING]: 'web:\n  image: a:2\n' },
    ],
  ])('of a whole service in one cluster %s', async (_, files, changed) => {
    const tree = treeOf({ ...SERVICE, ...files });
    expect((await edit(tree, { selector: 'app', cluster: 'staging', image: 'a:2' })).changed).toEqual(changed);
  });

  it('is for the default cluster of the settings, unless all are asked for', async () => {
    const tree = () => treeOf({ [COMMON]: 'web: {image: a:1}\n' }, `${SETTINGS}cluster: staging\n`);
    expect(Object.keys((await edit(tree())).changed)).toEqual([STAGING]);
    expect(Object.keys((await edit(tree(), { allClusters: true })).changed)).toEqual([COMMON]);
  });

  it.each([
    ['# nothing yet', '# nothing yet\nweb:\n  image: a:2\n'],
    ['{}\n', '{web: {image: a:2}}\n'],
    ['web: {}\n', 'web: {image: a:2}\n'],
    ['web: {mem: 64}\n', 'web: {image: a:2, mem: 64}\n'],
    ['web: { mem: 64 }\n', 'web: { image: a:2, mem: 64 }\n'],
    ['worker:\r\n    mem: 64\r\n...\r\n', 'worker:\r\n    mem: 64\r\nweb:\r\n    image: a:2\r\n...\r\n'],
    [
      '_a: &a {image: a:1}\nworker: *a\nweb: *a # same\n',
      '_a: &a {image: a:1}\nworker: *a\nweb: {<<: *a, image: a:2} # same\n',
    ],
    ['worker: {image: &i a:1}\nweb: {image: *i}\n', 'worker: {image: &i a:1}\nweb: {image: a:2}\n'],
    ['worker: &w\n  image: a:1\nweb:\n  <<: *w\n', 'worker: &w\n  image: a:1\nweb:\n  image: a:2\n  <<: *w\n'],
  ])("is overridden in a cluster's file %j", async (before, after) => {
    expect((await edit(treeOf({ ...SERVICE, [STAGING]: before }), { cluster: 'staging' })).changed).toEqual({
      [STAGING]: after,
    });
  });

  it("stays in the tree's defaults while another service uses it, or may", async () => {
    const settings = `${SETTINGS}defaults: {image: a:1}\n`;
    const alone = await edit(treeOf({ [COMMON]: 'web: {}\n' }, settings));
    expect(alone.changed).toEqual({ 'aldente.yaml': settings.replace('a:1', 'a:2') });
    for (const other of ['web: {}\n', 'web: [\n']) {
      const { changed } = await edit(treeOf({ [COMMON]: 'web: {}\n', 'other/kubernetes.yaml': other }, settings));
      expect(changed).toEqual({ [COMMON]: 'web: {image: a:2}\n' });
    }
  });

  it('stays in a file that a broken cluster may use', async () => {
    const tree = treeOf({ [COMMON]: 'web: {image: a:1}\n', [PROD]: 'web: [\n' });
    await expectRefusal(tree, {}, /kubernetes-prod.yaml:2:1: not valid YAML/);
    expect(Object.keys((await edit(tree, { cluster: 'staging' })).changed)).toEqual([STAGING]);
  });

  it.each(['web: &w {image: a:1}\nworker: {<<: *w}\n', 'web: {image: &i a:1}\nworker: {image: b:1, env: {WEB: *i}}\n'])(
    'keeps its anchor in %j',
    async (text) => {
      const override = 'web:\n  image: a:2\n';
      expect((await edit(treeOf({ [COMMON]: text }))).changed).toEqual({ [STAGING]: override, [PROD]: override });
      await expectRefusal(
        treeOf({ [PROD]: text }),
        {},
        /also change something else of app.worker in prod.*Select that too/,
      );
    },
  );

  it("is refused if two clusters' files are one", async () => {
    const tree = treeOf({ [PROD]: 'web: {image: a:1}\n' });
    symlinkSync('kubernetes-prod.yaml', tree.path(STAGING));
    await expectRefusal(tree, { cluster: 'staging' }, /app.web in prod/);
  });
});

it('writes no file if one of them cannot be written', () => {
  const tree = treeOf({ [COMMON]: 'old' });
  const before = contents(tree);
  const files = new Map([COMMON, `${COMMON}/inside.yaml`].map((name) => [tree.path(name), 'new']));
  expect(() => replaceFiles(files)).toThrow(/Could not write .*inside.yaml/);
  expect(contents(tree)).toEqual(before);
});

describe('several images', () => {
  const MIXED = { [COMMON]: 'web: {image: a:1}\ndb: {image: postgres:17}\n' };

  it("never gives the database the application's version", async () => {
    await expectRefusal(treeOf(MIXED), { selector: 'app' }, /different images: a \(app.web\), postgres \(app.db\)/);
    const { changed, warnings } = await edit(treeOf(MIXED), { selector: 'app', image: 'a:2' });
    expect(changed).toEqual({ [COMMON]: MIXED[COMMON].replace('a:1', 'a:2') });
    expect(warnings).toEqual(['app.db keeps postgres:17, which is another image.']);
  });

  const CONTAINERS =
    'web:\n  image: a:1\n  init:\n    setup: {cmd: x}\n    copy: {image: a:1}\n  sidecars:\n    proxy:\n      image: envoy:1\n';

  it('leaves the containers that have images of their own, and names one that lags', async () => {
    const { changed, warnings } = await edit(treeOf({ [COMMON]: CONTAINERS }));
    expect(changed).toEqual({ [COMMON]: CONTAINERS.replace('a:1', 'a:2') });
    expect(warnings).toEqual([expect.stringContaining('its container copy keeps a:1')]);
  });

  it.each([
    [{ container: 'proxy' }, { [COMMON]: CONTAINERS.replace('envoy:1', 'envoy:2') }],
    [{ container: 'setup' }, { [COMMON]: CONTAINERS.replace('{cmd', '{image: a:2, cmd') }],
    [{ container: 'proxy', cluster: 'prod' }, { [PROD]: 'web:\n  sidecars:\n    proxy:\n      image: envoy:2\n' }],
  ])('sets only one container with %j', async (options, changed) => {
    expect((await edit(treeOf({ [COMMON]: CONTAINERS }), options)).changed).toEqual(changed);
  });

  it("refuses a value that Kubernetes' own fields go over", async () => {
    await expectRefusal(
      treeOf({ [COMMON]: 'web: {image: a:1, container: {image: b:1}}\n' }),
      {},
      /would run b:1 and not a:2/,
    );
  });
});

describe('edition 1 and deployments.json', () => {
  it('overrides service.yaml for one cluster, and not for its eks files', async () => {
    const files = { 'app/service.yaml': 'image: a:1\n', [PROD]: 'web: {}\n', 'app/eks-prod.yaml': 'web: {}\n' };
    expect((await edit(treeOf(files, '{}'), { cluster: 'prod' })).changed).toEqual({ [PROD]: 'web: {image: a:2}\n' });
    expect((await edit(treeOf(files, '{}'))).changed).toEqual({ 'app/service.yaml': 'image: a:2\n' });
  });

  it("changes a deploy group's image and sha, within its registry", async () => {
    const tree = new TestTree('paasta').service('app', { web: {}, worker: {} }, 'abc');
    const before = contents(tree)['app/deployments.json'];
    await expectRefusal(tree, { image: 'other.example/app:2' }, /docker_registry puts registry.example.com\/ before/);
    const { changed } = await edit(tree, { image: 'registry.example.com/app:paasta-def' });
    expect(changed).toEqual({ 'app/deployments.json': before.replace('abc', 'def').replace('abc', 'def') });
  });

  it('refuses a deploy group that others are in', async () => {
    const tree = new TestTree('paasta').service('app', { web: {}, worker: { deploy_group: 'test.web' } });
    await expectRefusal(tree, {}, /test.web is also used by app.worker in test. Select those too/);
    expect((await edit(tree, { selector: 'app' })).instances).toHaveLength(2);
  });
});

it.each([
  [{ image: '1.10' }, /give it as --tag 1.10/],
  [{ image: 'r.example:5000/a' }, /no tag and no digest/],
  [{ image: 'a:2\nkind: x' }, /not an image name/],
  [{ image: 'a:' }, /not an image name/],
  [{ image: `a@${DIGEST.slice(0, -1)}` }, /not an image name/],
  [{ tag: '' }, /not a tag/],
  [{ tag: 'feature/x' }, /not a tag/],
  [{ tag: undefined }, /No image is given/],
  [{ image: 'a:2', tag: '2' }, /one of the two/],
  [{ selector: 'app.wbe' }, /Did you mean app.web/],
  [{ selector: '' }, /matches no instance/],
  [{ cluster: 'prd' }, /no cluster prd. Use one of staging, prod/],
  [{ container: 'proxy' }, /sidecar named proxy/],
])('writes nothing for %j', async (options, message) => {
  await expectRefusal(treeOf({ [COMMON]: 'web: {image: a:1}\n' }), options, message);
});
