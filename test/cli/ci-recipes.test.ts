import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import { describe, expect, it } from 'vitest';
import type { Json } from '../support/api.js';
import { cli, ROOT } from '../support/cli.js';
import { committed } from '../support/git.js';
import { TestTree, tempDir } from '../support/tree.js';

const [github, gitlab, build, promotion]: Json[] = Array.from(
  readFileSync(`${ROOT}/docs/ci.md`, 'utf8').matchAll(/```yaml\n(.*?)```/gs),
  ([, text]) => load(text),
);

function example() {
  const tree = new TestTree();
  cpSync(`${ROOT}/examples/services`, tree.soaDir, { recursive: true });
  const git = committed(tree);
  git('branch', '-M', 'main');
  const commit = (file: string, from: string, to: string) => {
    tree.write(file, readFileSync(tree.path(file), 'utf8').replace(from, to));
    git('commit', '-qam', to || 'Remove a line');
  };
  /** Runs a recipe's lines as a runner does, with the built CLI in place of the installed one. */
  const run = (lines: string[], env: object = {}) => {
    const script = lines
      .filter((line) => line !== 'npm ci')
      .join('\n')
      .replaceAll('npx --no aldente', '"$NODE" "$CLI"');
    const own = {
      PATH: process.env.PATH,
      NODE: process.execPath,
      CLI: `${ROOT}/dist/aldente.js`,
      ALDENTE_PROFILE: 'standalone',
      ALDENTE_SOA_DIR: 'services',
    };
    const { status, stderr } = spawnSync('bash', ['-e', '-c', script], {
      cwd: tree.dir,
      env: { ...own, ...env },
      encoding: 'utf8',
    });
    expect(status, stderr).toBe(0);
  };
  return { tree, git, commit, run };
}

describe('the recipes of docs/ci.md', { timeout: 120_000 }, () => {
  it("show only the request's own change, on a merge with the target branch or without", () => {
    const { tree, git, commit, run } = example();
    const start = git('rev-parse', 'HEAD').trim();
    git('checkout', '-qb', 'mine');
    commit('shop/service.yaml', 'LOG_LEVEL: info', 'LOG_LEVEL: debug');
    const comment = (lines: string[], env?: object) => {
      run(lines, env);
      return readFileSync(`${tree.dir}/diff.md`, 'utf8');
    };
    const detached = comment(gitlab.diff.script, {
      CI_MERGE_REQUEST_DIFF_BASE_SHA: start,
      CI_MERGE_REQUEST_TARGET_BRANCH_SHA: '',
    });
    expect(detached).toMatch(/for 3 clusters.*#### `dev`, `staging`.*LOG_LEVEL: info → debug.*#### `prod`.*LOG_LEVEL/s);

    git('checkout', '-q', 'main');
    commit('db/kubernetes.yaml', '17.2', '17.3');
    const target = git('rev-parse', 'HEAD').trim();
    git('merge', '-q', '--no-edit', 'mine');
    expect(
      comment(gitlab.diff.script, {
        CI_MERGE_REQUEST_DIFF_BASE_SHA: start,
        CI_MERGE_REQUEST_TARGET_BRANCH_SHA: target,
      }),
    ).toBe(detached);
    expect(comment(github.jobs.diff.steps.flatMap((step) => (step.if ? [] : (step.run ?? []))))).toBe(detached);
  });

  it('push a new tag, also after someone else has pushed', () => {
    const { git, commit, run } = example();
    const origin = tempDir();
    git('init', '-q', '--bare', origin);
    git('remote', 'add', 'origin', origin);
    commit('db/kubernetes.yaml', '17.2', '17.3');
    git('push', '-q', 'origin', 'main');
    git('reset', '-q', '--hard', 'HEAD^');

    run([build.jobs['set-image'].steps.at(-1).run], { TAG: '1.10' });
    expect(git('log', '--format=%s', 'origin/main')).toBe('Deploy shop 1.10 to staging\n17.3\nbase\n');
    expect(git('diff', '--name-only', 'origin/main^', 'origin/main')).toBe('services/shop/service-staging.yaml\n');
  });

  it('open one pull request for a promotion, and none for a refusal', () => {
    const { git, run } = example();
    const [origin, temp] = [tempDir(), tempDir()];
    git('init', '-q', '--bare', origin);
    git('remote', 'add', 'origin', origin);
    // Shell functions stand in for staging and for GitHub.
    const gh =
      'gh() { if [ "$2" = list ]; then cat "$RUNNER_TEMP/calls"; else echo "$2" >> "$RUNNER_TEMP/calls"; fi; }';
    const hourly = (promote: string) => {
      const script = promotion.jobs.promote.steps.at(-1).run.replace('npx --no aldente promote', 'promote');
      run([`promote() { ${promote}; }`, gh, script], { RUNNER_TEMP: temp, STAGING_KUBECONFIG: '{}' });
      git('checkout', '-q', '-B', 'promote-shop', 'main');
      git('checkout', '-q', 'main');
      git('branch', '-q', '-D', 'promote-shop');
    };
    hourly('return 1');
    for (const tag of [2, 3]) hourly(`echo image: shop:${tag} > services/shop/service-prod.yaml`);
    expect(readFileSync(`${temp}/calls`, 'utf8')).toBe('create\nedit\n');
    expect(git('show', 'origin/promote-shop:services/shop/service-prod.yaml')).toBe('image: shop:3\n');
  });
});

describe('--all-clusters', { timeout: 120_000 }, () => {
  it('names the commit whose settings are broken', async () => {
    const { tree, commit } = example();
    commit('aldente.yaml', 'tree: acme', 'tree: Acme');
    commit('aldente.yaml', 'tree: Acme', 'tree: acme');
    const { status, stderr } = await cli(
      ['diff', '--all-clusters', '--base-ref', 'HEAD^', '-d', 'services', '--profile', 'standalone'],
      { cwd: tree.dir },
    );
    expect([status, stderr]).toEqual([2, expect.stringContaining('"HEAD^:services/aldente.yaml:3:7: tree')]);
  });

  it('exits 1 for a removed cluster, and needs a base and no named cluster', async () => {
    const { tree, commit } = example();
    commit('aldente.yaml', '  staging: {context: acme-staging, group: nonprod}\n', '');
    const where = { env: { ALDENTE_PROFILE: 'standalone', ALDENTE_SOA_DIR: tree.soaDir, ALDENTE_CLUSTER: 'prod' } };
    const diff = (...args: string[]) => cli(['diff', '--all-clusters', ...args], where);
    expect(await diff('--base-ref', 'HEAD^')).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/prod: 5 unchanged.*staging \(removed\).*nothing deletes its 4 instances/s),
    });
    expect(await diff('--base-ref', 'HEAD', '-o', 'json')).toMatchObject({
      status: 0,
      json: { ok: true, clusters: [{ cluster: 'dev' }, { cluster: 'prod' }] },
    });
    expect(await diff()).toMatchObject({ status: 2, stderr: expect.stringContaining('Give --base-ref') });
    expect(await diff('--base-ref', 'HEAD', '-c', 'staging')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('contradict'),
    });
  });
});
