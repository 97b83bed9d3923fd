import { execFileSync } from 'node:child_process';
import { closeSync, ftruncateSync, mkdirSync, openSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { beforeEach, describe, expect, it } from 'vitest';
import { list } from '../../src/index.js';
import { actions, instanceIn } from '../support/cli.js';
import { useDeployer } from '../support/deploy.js';
import { IMAGE, TestTree } from '../support/tree.js';

const world = useDeployer();
const { cluster } = world;
const FILE = 'first/kubernetes-test.yaml';
const ALL = ['first-web', 'first-worker', 'other-web'];
const CLEAN = `web:\n  image: ${IMAGE}\nworker:\n  image: ${IMAGE}\n`;
const replace = (name: string, make: (path: string) => void) => () => make(world.tree.remove(name).path(name));
const write = (content) => () => world.tree.write(FILE, content);
const bomb = Array.from({ length: 12 }, (_, n) => `_${n}: &a${n} [${Array(9).fill(n ? `*a${n - 1}` : 'x')}]`).join(
  '\n',
);

function huge(path: string) {
  const descriptor = openSync(path, 'w');
  ftruncateSync(descriptor, 200 * 2 ** 20);
  closeSync(descriptor);
}

describe('with two services running', () => {
  beforeEach(async () => {
    world.tree.write(FILE, CLEAN).service('other', { web: {} });
    await world.deploy();
  });

  it.each([
    ['broken YAML', write('web:\n  a: b\n c: d\n'), /kubernetes-test.yaml:3:\d+: not valid YAML/],
    ['a quote left open', write('web:\n  cmd: "a\nworker:\n  cmd: b"\n'), /yaml:3:1: not valid YAML/],
    ['a merge conflict', write(`<<<<<<< HEAD\n${CLEAN}=======\n`), /yaml:\d+:\d+: not valid YAML/],
    ['zero bytes', write(''), /kubernetes-test.yaml:1:1: the file is empty/],
    ['a blank line', write('\n'), /the file is empty/],
    ['zeros', write(Buffer.alloc(64)), /NUL bytes/],
    ['Latin-1', write(Buffer.from(`${CLEAN}# é`, 'latin1')), /yaml:5:3: the file is not UTF-8/],
    ['a list', write('- web\n'), /found a list, wanted a mapping/],
    ['two documents', write(`web: {}\n---\nworker: {}\n`), /yaml:3:1: a second YAML document/],
    ['a dangling link', replace(FILE, (path) => symlinkSync('gone', path)), /dangling link/],
    ['unreadable', replace(FILE, (path) => symlinkSync(path, path)), /cannot be read \(ELOOP/],
    ['a folder', replace(FILE, mkdirSync), /not a regular file/],
    ['a named pipe', replace(FILE, (path) => execFileSync('mkfifo', [path])), /not a regular file/],
    [
      'in a folder that is a dangling link',
      replace('first', (path) => symlinkSync('gone', path)),
      /first: cannot be read/,
    ],
    [
      'in a folder that has become a file',
      () => world.tree.remove('first').write('first', '../elsewhere'),
      /is a file in the tree/,
    ],
    [
      'named .yml',
      () => renameSync(world.tree.path(FILE), world.tree.path(FILE).replace('.yaml', '.yml')),
      /Rename it to kubernetes-test.yaml/,
    ],
    [
      'beside a broken service.yaml',
      () => world.tree.write(FILE, 'web: {}').write('first/service.yaml', 'a: [\n'),
      /service.yaml:\d+:\d+/,
    ],
    ['indented by mistake', write(`web:\n  image: ${IMAGE}\n  worker:\n    image: a\n`), /a key of another one/],
    ['an alias bomb', write(bomb), /limit of 500000 values/],
    ['nested 10,000 deep', write(`web: ${'['.repeat(10_000)}`), /limit of 100 levels/],
    ['200 MB long', replace(FILE, huge), /limit of 4 MiB/],
  ])('keeps all of one whose file is %s, and deploys the other', async (_, damage, message) => {
    damage();
    world.tree.service('other', { web: {} }, '2');
    const { result, writes } = await cluster.audit(() =>
      world.cli(['reconcile', '--force'], { env: { NODE_OPTIONS: '--max-old-space-size=200' } }),
    );

    expect(result).toMatchObject({ status: 1, stdout: expect.stringMatching(message) });
    expect(writes.filter(({ resource }) => resource !== 'events')).toMatchObject([
      { verb: 'patch', name: 'other-web' },
    ]);
    expect(await world.names('deployments')).toEqual(ALL);
  });

  it.each(['{}', '# nothing for now\n'])('takes %j to mean no instances', async (content) => {
    world.tree.write(FILE, content);
    await world.deploy({ force: true });
    expect(await world.names('deployments')).toEqual(['other-web']);
  });

  it.each([
    ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
    ['a byte-order mark', `\uFEFF${CLEAN}`],
    ['UTF-16', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le')],
    ['big-endian UTF-16', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le').swap16()],
    ['document marks', `---\n${CLEAN}---\n`],
    ['trailing spaces', CLEAN.replaceAll('\n', '  \n')],
  ])('reads a file with %s as the clean one', async (_, content) => {
    world.tree.write(FILE, content);
    expect((await world.expectIdle()).summary.unchanged).toBe(3);
  });

  it.each([
    ['is empty', () => world.tree.remove('first').remove('other'), [], /has no kubernetes files/],
    [
      'holds only .git',
      () => world.tree.remove('first').remove('other').write('.git/HEAD', 'x'),
      [],
      /has no kubernetes files/,
    ],
    ['lacks the cluster', () => {}, ['tset'], /Clusters with kubernetes files: test/],
  ])('does nothing if the tree %s', async (_, damage, [name = 'test'], message) => {
    damage();
    const { writes } = await cluster.audit(() =>
      expect(world.reconcile({ cluster: name, force: true })).rejects.toThrow(message),
    );
    expect(writes).toEqual([]);
    expect(await world.names('deployments')).toEqual(ALL);
  });

  it('puts __proto__, escapes and markup into pods as plain data', async () => {
    const value = '\x1b[2J`</details>';
    world.tree.write(
      FILE,
      `${CLEAN}  env: {__proto__: ${JSON.stringify(value)}, constructor: c}\nconstructor: {image: a}\n`,
    );
    const { status, stdout, stderr } = await world.cli(['reconcile', '-v']);
    expect(status).toBe(0);
    expect(stdout + stderr).not.toContain('\x1b');
    const { env } = (await world.deployment('first.worker')).spec.template.spec.containers[0];
    expect(env).toEqual(
      expect.arrayContaining([
        { name: '__proto__', value },
        { name: 'constructor', value: 'c' },
      ]),
    );
    expect((await world.expectIdle()).summary.unchanged).toBe(4);
  });
});

describe('deployments.json', () => {
  it.each([
    ['goes missing', (tree) => tree.remove('shop/deployments.json'), 'skipped'],
    [
      'is cut short',
      (tree) => tree.write('shop/deployments.json', readFileSync(tree.path('shop/deployments.json')).subarray(0, 60)),
      'failed',
    ],
    ['loses the instance', (tree) => tree.deploy('shop', []), 'skipped'],
  ])('%s, and the instance is left running', async (_, damage, action) => {
    world.tree = new TestTree('paasta').service('shop', { web: {} });
    await world.deploy();
    damage(world.tree);
    expect(actions(await world.expectIdle({ force: true }))).toEqual({ 'shop.web': action });
    expect(await world.names('deployments')).toEqual(['shop-web']);
  });
});

describe('a tree behind a link', () => {
  const version = (name: string, tag: string) => {
    for (let n = 0; n < 8; n++)
      world.tree.write(`../${name}/s${n}/kubernetes-test.yaml`, { web: { image: `app:${tag}` } });
  };
  const point = (link: string, target: string) => {
    symlinkSync(target, `${link}.new`);
    renameSync(`${link}.new`, link);
  };

  it('is read as one version when it is swapped, and the old one removed, half way', async () => {
    const link = world.tree.path('../current');
    version('v1', '1');
    version('v2', '2');
    point(link, 'v1');
    await world.deploy({ soaDir: link });

    // The reader gives way after each service, so this swap lands between two of them.
    const listing = list({ ...world.tree.options, soaDir: link });
    await setImmediate();
    point(link, 'v2');
    for (let n = 0; n < 8; n++) rmSync(world.tree.path(`../v1/s${n}/kubernetes-test.yaml`));
    expect(await listing).toMatchObject({ instances: { length: 8 }, problems: [] });
    expect((await world.deploy({ soaDir: link })).summary['new-code']).toBe(8);
    expect(await world.names('deployments')).toHaveLength(8);
  });

  it('is read once when it is mounted from a ConfigMap', async () => {
    version('services/..2030_01', '1');
    point(world.tree.path('..data'), '..2030_01');
    // The kubelet adds the links for new entries only after the swap.
    symlinkSync('..data/s0', world.tree.path('s0'));
    expect((await world.deploy()).summary).toMatchObject({ create: 8, failed: 0 });
    expect(await world.names('deployments')).toHaveLength(8);
  });
});

describe('two that want one name', () => {
  const shared = { namespace: 'shared' };

  it.each([
    ['app', 'a_b', 'app', 'a--b'],
    ['x-y', 'z', 'x', 'y-z'],
  ])('%s.%s and %s.%s are both named, and the live one is kept', async (service, instance, rivalService, rival) => {
    await world.tree.service(service, { [instance]: shared });
    await world.deploy();
    world.tree.service(rivalService, {
      ...(service === rivalService && { [instance]: shared }),
      [rival]: { ...shared, mem: 1 },
    });

    const [id, rivalId] = [`${service}.${instance}`, `${rivalService}.${rival}`];
    for (const selectors of [[], [rivalId]]) {
      const report = await world.expectIdle({ selectors });
      expect(report.ok).toBe(false);
      for (const named of [id, rivalId]) expect(instanceIn(report, rivalId).reason).toContain(named);
    }
  });

  it('two IAM roles are both named, and the ServiceAccount keeps its role', async () => {
    world.tree.service('a', { web: { ...shared, iam_role: 'x_y' } });
    await world.deploy();
    world.tree.service('b', { web: { ...shared, iam_role: 'x-y' } });
    for (const selectors of [[], ['b.web']]) {
      expect(instanceIn(await world.expectIdle({ selectors }), 'b.web').reason).toMatch(/x_y.* and x-y/);
    }
    world.tree.remove('a');
    await world.deploy({ force: true });
    const { metadata } = await cluster.get('/api/v1/namespaces/shared/serviceaccounts/paasta--x-y');
    expect(metadata.annotations['eks.amazonaws.com/role-arn']).toBe('x-y');
  });
});
