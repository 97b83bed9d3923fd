import { symlinkSync } from 'node:fs';
import { relative } from 'node:path';
import { describe, expect, it } from 'vitest';
import { cli } from '../support/cli.js';
import { committed } from '../support/git.js';
import { TestTree } from '../support/tree.js';

const SETTINGS = { edition: 2, tree: 'acme', clusters: { test: {} }, defaults: { image: 'shop:1' } };

/** A project in which `path`, taken from the tree's root, is a submodule. It has one commit. */
function project(path: string, isLinked = false) {
  const tree = new TestTree().settings(SETTINGS).write('bank/kubernetes.yaml', { web: {} });
  const file = `${isLinked ? path : 'shop'}/kubernetes.yaml`;
  tree.write(file, { web: { instances: 1 } });
  if (isLinked) symlinkSync(path, tree.path('shop'));
  const inner = committed({ dir: tree.path(path) });
  const git = committed(tree);
  const name = relative(tree.dir, tree.path(path));
  tree.write('../.gitmodules', `[submodule "${name}"]\npath = ${name}\nurl = ./elsewhere\n`);
  git('add', '.gitmodules');
  git('submodule', '-q', 'absorbgitdirs');
  git('commit', '-qam', 'submodule');
  const scale = () => {
    tree.write(file, { web: { instances: 2 } });
    inner('commit', '-qam', 'scale');
  };
  const diff = () => cli(['diff', ...tree.flags, '--base-ref', 'HEAD', '-o', 'json'], { cwd: tree.dir });
  const actions = async () => Object.fromEntries((await diff()).json.instances.map(({ id, action }) => [id, action]));
  return { tree, git, inner, name, scale, diff, actions };
}

describe('diff --base-ref', () => {
  it.each([
    ['a service', 'shop', false],
    ['the whole tree', '.', false],
    ["the target of a service's link", '../vendor/shop', true],
  ])('compares %s that is a submodule', async (_, path, isLinked) => {
    const { scale, diff, actions } = project(path, isLinked);
    expect((await diff()).status).toBe(0);
    scale();
    expect(await actions()).toMatchObject({ 'shop.web': 'scale' });
  });

  it('shows the deletes when a submodule is removed', async () => {
    const { git, name, actions } = project('shop');
    git('rm', '-q', name);
    expect(await actions()).toMatchObject({ 'shop.web': 'delete' });
  });

  it("names a submodule that lacks the base's commit", async () => {
    const { inner, name, diff } = project('shop');
    const commit = inner('rev-parse', 'HEAD').trim();
    inner('commit', '-q', '--amend', '-m', 'rewritten');
    inner('reflog', 'expire', '--expire=now', '--all');
    inner('prune');
    const { status, stdout, stderr } = await diff();
    expect(status).toBe(2);
    expect(stdout + stderr).toContain(`${name} is a git submodule at commit ${commit}, which has not been fetched`);
  });

  it('needs no submodule that is unfetched and unchanged', async () => {
    const { tree, git, diff } = project('shop');
    const path = relative(tree.dir, tree.path('bank/source'));
    git('update-index', '--add', '--cacheinfo', `160000,${'1'.repeat(40)},${path}`);
    git('commit', '-qm', 'source');
    tree.write('bank/source/a', '').remove('bank/source/a');
    expect((await diff()).status).toBe(0);
  });
});
