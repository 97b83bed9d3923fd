// A service with mounted files, and changes to it that leave the bytes of every file that was read as they were.

import { mkdirSync, symlinkSync } from 'node:fs';
import type { TestTree } from './tree.js';

function link(tree: TestTree, name: string, target: string): void {
  symlinkSync(target, tree.remove(name).path(name));
}

export function withMounts(tree: TestTree): TestTree {
  tree.settings({ edition: 2, tree: 'acme', clusters: { test: {} }, defaults: { image: 'shop:1' } });
  const mounts = { '/etc/app.conf': { file: 'app.conf' }, '/etc/conf': { file: 'conf' } };
  tree.write('shop/kubernetes.yaml', { web: { instances: 0, mounts } });
  for (const name of ['bank', 'mail']) tree.write(`${name}/kubernetes.yaml`, { web: { instances: 0 } });
  for (const name of ['shop/real.conf', 'shop/conf/a.conf', '.common/a.conf']) tree.write(name, 'same');
  tree.write('shop/manifests/a.yaml', { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } });
  tree.write('shop/manifests/README', 'same');
  symlinkSync('real.conf', tree.path('shop/app.conf'));
  return tree;
}

export const QUIET_CHANGES: Record<string, (tree: TestTree) => unknown> = {
  'a mounted link leads out of its service': (tree) => link(tree, 'shop/app.conf', '../.common/a.conf'),
  "a link's target becomes a link that leads out": (tree) => link(tree, 'shop/real.conf', '../.common/a.conf'),
  'a mounted folder becomes a link that leads out': (tree) => link(tree, 'shop/conf', '../.common'),
  'a file in a mounted folder becomes such a link': (tree) => link(tree, 'shop/conf/a.conf', '../../.common/a.conf'),
  'a mounted file becomes an empty folder': (tree) => mkdirSync(tree.remove('shop/app.conf').path('shop/app.conf')),
  'a stray file among the manifests becomes a folder': (tree) =>
    tree.remove('shop/manifests/README').write('shop/manifests/README/a.yaml', 'same'),
  'a misnamed folder appears among the manifests': (tree) => tree.write('shop/manifests/Test/a.yaml', 'same'),
  'a folder that looks like a backup appears': (tree) => tree.write('shop/old~/a.yaml', 'same'),
};
