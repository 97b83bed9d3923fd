import { describe, expect, it } from 'vitest';
import packageJson from '../../package.json' with { type: 'json' };
import { cli, jsonLines } from '../support/cli.js';
import { IMAGE, TestTree } from '../support/tree.js';

const fleet = () => new TestTree().service('my_shop', { web: {}, worker: {} }).service('blog', { web: {} });

async function helpPages(program: string, words: string[] = []): Promise<string[]> {
  const { stdout, status } = await cli([...words, '--help'], { program });
  expect(status).toBe(0);
  const listed = stdout.includes('[command]\n') ? stdout.split('\nExamples:')[0].matchAll(/^ {2}([a-z]\S*)/gm) : [];
  const commands = Array.from(listed, ([, name]) => name);
  const inner = await Promise.all(
    commands.filter((name) => name !== 'help').map((name) => helpPages(program, [...words, name])),
  );
  return [stdout, ...inner.flat()];
}

it.each(Object.keys(packageJson.bin))('has an example in every --help of %s', async (program) => {
  for (const page of await helpPages(program)) expect(page).toMatch(new RegExp(`Examples:\\n  \\$ .*${program}`));
});

describe('--help', () => {
  const help = async (...words: string[]) => (await cli([...words, '--help'])).stdout;

  it("leaves out the daemon's --timeout, which has no effect", async () => {
    expect((await help('daemon')).match(/--\S*timeout/g)).toEqual(['--request-timeout']);
  });

  it.each(['', 'reconcile', 'diff', 'daemon', 'status', 'validate'])(
    'of "%s" speaks of PaaSTA only at its end',
    async (command) => {
      const [general, paasta] = (await help(...command.split(' ').filter(Boolean))).split(/^For PaaSTA.*:\n/m);
      expect(general).not.toMatch(/paasta|soa|eks|mesh/i);
      expect(paasta).not.toMatch(/^(?!Examples)\w.*:\n {2}/m);
    },
  );

  it.each(['validate', 'render', 'list', 'init', 'install', 'secrets set'])(
    'of %s has no connection flags',
    async (command) => {
      const page = await help(...command.split(' '));
      expect(page).toContain('-d, --dir');
      expect(page).not.toMatch(/--kubeconfig|--context|timeout/);
    },
  );
});

describe('selectors', () => {
  it.each([
    [['my_shop'], 'my_shop.web\nmy_shop.worker\n'],
    [['blog.web', 'my_shop.worker'], 'blog.web\nmy_shop.worker\n'],
    [['*.web'], 'blog.web\nmy_shop.web\n'],
    [['b*'], 'blog.web\n'],
  ])('%j', async (selectors, stdout) => {
    expect(await cli(['list', ...fleet().flags, ...selectors])).toMatchObject({ status: 0, stdout });
  });

  it.each(['blog.wb', 'nope*', '../blog'])('%s matches nothing, which is an error', async (selector) => {
    const { status, stderr } = await cli(['render', ...fleet().flags, 'blog', selector]);
    expect(status).toBe(2);
    expect(jsonLines(stderr)).toMatchObject([{ level: 50, msg: expect.stringContaining('matches no instance') }]);
  });
});

it('says a slip in a shared file once, with the instances that it stops', async () => {
  const { status, stderr } = await cli([
    'render',
    ...fleet().write('my_shop/service.yaml', { image: IMAGE, cpus: 'lots' }).flags,
  ]);
  expect(status).toBe(1);
  expect(jsonLines(stderr)).toMatchObject([{ msg: expect.stringMatching(/^my_shop.web, my_shop.worker: .*lots/) }]);
});

describe('paasta_list_kubernetes_service_instances', () => {
  const run = (tree, ...args) => cli([...tree.flags, ...args], { program: 'paasta_list_kubernetes_service_instances' });

  it('deals ids onto lines', async () => {
    expect((await run(fleet(), '--group-lines', '2')).stdout).toBe('blog.web my_shop.worker\nmy_shop.web\n');
  });

  it('prints workload names, in any order', async () => {
    const { stdout } = await run(fleet(), '--sanitise', '--shuffle');
    expect(stdout.trim().split('\n').sort()).toEqual(['blog-web', 'my--shop-web', 'my--shop-worker']);
  });

  it('reads the files of the type it is given', async () => {
    expect((await run(fleet().write('blog/eks-test.yaml', { batch: {} }), '-t', 'eks')).stdout).toBe('blog.batch\n');
  });
});

describe('flags', () => {
  it('may come before the command', async () => {
    expect((await cli([...fleet().flags, 'list', 'blog'])).stdout).toBe('blog.web\n');
  });

  it('name the tree in each spelling, and the last goes over the others and over the variables', async () => {
    const { soaDir: dir } = fleet();
    for (const [args, env] of [
      [['--dir', dir], { ALDENTE_SOA_DIR: 'none' }],
      [['--soa-dir', dir], { ALDENTE_DIR: 'none' }],
      [['--soa-dir=none', '-d', dir], {}],
      [['-d', 'none', '--soa-dir', dir], {}],
      [[], { ALDENTE_DIR: dir }],
      [[], { ALDENTE_DIR: 'none', ALDENTE_SOA_DIR: dir }],
    ] as const) {
      const { stdout } = await cli(['list', 'blog', '-c', 'test', '--profile', 'standalone', ...args], { env });
      expect(stdout, JSON.stringify([args, env])).toBe('blog.web\n');
    }
  });

  it('of the connection are taken by a command that needs none', async () => {
    const connection = ['--kubeconfig', 'none', '--context', 'none', '--timeout', '1m', '--request-timeout', '1s'];
    expect((await cli(['list', 'blog', ...fleet().flags, ...connection])).stdout).toBe('blog.web\n');
  });

  it('are also read from ALDENTE_ variables, where "false" is false', async () => {
    const env = {
      ALDENTE_CLUSTER: 'test',
      ALDENTE_SOA_DIR: fleet().soaDir,
      ALDENTE_PROFILE: 'standalone',
      ALDENTE_OUTPUT: 'json',
      ALDENTE_EKS: 'false',
    };
    expect((await cli(['list', 'blog'], { env })).json).toEqual(['blog.web']);
  });

  it.each([
    [['--rate-limit', 'ten'], '--rate-limit: found \\"ten\\", wanted a whole number'],
    [['--concurrency', '0'], 'wanted a whole number of 1 or more'],
    [['--kill-threshold', '50'], 'wanted a number from 0 to 1'],
    [['--timeout', 'soon'], 'wanted a duration'],
    [['--no-such-flag'], 'unknown option'],
    [[], '$KUBECONFIG names no file'],
  ])('%j cannot run, and says why', async (flags, message) => {
    const { status, stderr } = await cli(['reconcile', ...fleet().flags, ...flags]);
    expect(status).toBe(2);
    expect(stderr).toContain(message);
    expect(stderr).not.toMatch(/\bat .*\.js:\d+/);
  });
});
