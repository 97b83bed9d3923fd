// A rename looks like a delete and a create, so the delete waits for a likely successor.
import { renameSync } from 'node:fs';
import { BROKEN, each, flinks, NEW_CODE, only, table, tableInBothProfiles, unready } from '../support/admit.js';
import { type LiveObjects, setAvailable } from '../support/plan.js';
import type { TestTree } from '../support/tree.js';

const WAITS = { 'shop.d': 'successor' };
const stranger = (namespace: string, name: string) => (live: LiveObjects) =>
  live.add({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace, name }, spec: { replicas: 1 } });
tableInBothProfiles(
  'a renamed instance',
  {
    'stays while its successor is created': {
      verdicts: { ...WAITS, 'shop.e': 'create' },
      reasons: {
        'shop.d':
          /stays until its successor is ready: shop.e \(not created yet\)\. If it is no rename, give --force\.$/,
      },
    },
    'stays while its successor is not available': {
      next: (_, live) => unready('e')(live),
      verdicts: WAITS,
      reasons: { 'shop.d': /shop.e \(0 of 1 pod available\)/ },
    },
    'stays while its successor is partly available': {
      after: { ...only('abc'), e: { instances: 3 } },
      next: (_, live) => setAvailable(live.find('Deployment', 'shop-e'), 2),
      verdicts: WAITS,
    },
    'stays while its successor is being deleted': {
      next: (_, live) => {
        live.find('Deployment', 'shop-e').metadata.deletionTimestamp = '2030-01-01T00:00:00Z';
      },
      verdicts: { ...WAITS, 'shop.e': 'create' },
    },
    'stays while its successor is held': {
      live: (live) => live.hold('shop.e'),
      verdicts: { ...WAITS, 'shop.e': 'hold' },
    },
    "stays while a stranger has its successor's name": {
      live: stranger('paastasvc-shop', 'shop-e'),
      verdicts: { ...WAITS, 'shop.e': 'stranger' },
    },
    'stays while its successor has an error': {
      after: { ...only('abc'), e: BROKEN },
      verdicts: { 'shop.d': 'config-errors', 'shop.e': 'invalid' },
    },
    'stays if its successor has another image and namespace': {
      after: { ...only('abc'), e: { ...NEW_CODE, namespace: 'new' } },
      verdicts: { ...WAITS, 'shop.e': 'create' },
    },
    'stays if it is a StatefulSet': {
      before: {
        ...only('abc'),
        d: { image: 'db:1', persistent_volumes: [{ container_path: '/data', size: 1, mode: 'RW' }] },
      },
      verdicts: { ...WAITS, 'shop.e': 'create' },
    },
    'goes once its successor is available': { next: () => {}, verdicts: { 'shop.d': 'delete' } },
    'goes at once with --force': { options: { force: true }, verdicts: { 'shop.d': 'delete', 'shop.e': 'create' } },
    'goes at once if it has no ready pod': { live: unready('d'), verdicts: { 'shop.d': 'delete', 'shop.e': 'create' } },
    'is not blocked for being the only one': {
      before: only('d'),
      after: only('e'),
      next: () => {},
      verdicts: { 'shop.d': 'delete' },
    },
    'does not wait for an older sibling that has lost a pod': {
      before: { ...only('bcd'), a: { instances: 2 } },
      after: { ...only('bc'), a: { instances: 2 } },
      live: (live) => {
        const older = live.find('Deployment', 'shop-a');
        older.metadata.creationTimestamp = '2028-01-01T00:00:00Z';
        setAvailable(older, 1);
      },
      verdicts: { 'shop.d': 'delete' },
    },
  },
  { after: only('abce') },
);

const OTHER_IMAGE = { image: 'registry.example.com/other:1' };
const OLD_WAITS = { 'blog.web': 'successor' };
const withBlog = (tree: TestTree) => tree.service('blog', { web: {} });
const renamedTo = (instances: Record<string, object>, version?: string) => (tree: TestTree) =>
  tree.remove('blog').service('news', instances, version);
tableInBothProfiles(
  'an instance whose folder is renamed',
  {
    'waits for the same image under any name': {
      tree: renamedTo({ main: {} }),
      verdicts: { ...OLD_WAITS, 'news.main': 'create' },
    },
    'waits for another version under the same name': {
      tree: renamedTo({ web: {} }, '2'),
      verdicts: { ...OLD_WAITS, 'news.web': 'create' },
    },
    'waits for a successor with a typo': {
      tree: renamedTo({ web: BROKEN }),
      verdicts: { ...OLD_WAITS, 'news.web': 'invalid' },
      reasons: { 'blog.web': /news.web \(its config has errors\)/ },
    },
    'waits for a successor whose file does not parse': {
      tree: (tree) => renamedTo({})(tree).write('news/kubernetes-test.yaml', 'web: ['),
      verdicts: { ...OLD_WAITS, news: 'invalid' },
      reasons: { 'blog.web': /news \(its files have errors\)/ },
    },
    'waits for a successor whose name collides': {
      tree: (tree) =>
        renamedTo({ 'web-1': { namespace: 'both' } })(tree).service('news-web', { 1: { namespace: 'both' } }),
      verdicts: { ...OLD_WAITS, 'news.web-1': 'invalid', 'news-web.1': 'invalid' },
    },
    "waits for another shard's successor": {
      first: (tree) => tree.service('bank', { web: {} }),
      tree: (tree) => tree.remove('bank').service('shop', only('abcde')),
      options: { shard: { index: 0, count: 2 } },
      verdicts: { 'bank.web': 'successor' },
    },
    'goes once the successor is available': {
      tree: renamedTo({ web: {} }),
      next: () => {},
      verdicts: { 'blog.web': 'delete' },
    },
  },
  { first: withBlog },
);

table(
  'a successor that has no entry in deployments.json yet',
  {
    'keeps a renamed instance': {
      after: only('abce'),
      tree: (tree) => tree.deploy('shop', [...'abcd']),
      verdicts: { ...WAITS, 'shop.e': 'not-deployed' },
      reasons: { 'shop.d': /shop.e \(nothing to deploy yet\)/ },
    },
    'keeps the instance of a renamed folder': {
      first: withBlog,
      tree: (tree) => renameSync(tree.path('blog'), tree.path('news')),
      verdicts: { ...OLD_WAITS, 'news.web': 'not-deployed' },
    },
    'keeps a renamed custom resource': {
      first: (tree) => flinks('wx')(tree).deploy('shop', [...'abcdwx']),
      tree: (tree) => flinks('wy')(tree).deploy('shop', [...'abcdwx']),
      options: { syncResources: true },
      verdicts: { 'resource shop.x': 'successor', 'resource shop.y': 'not-deployed' },
      reasons: { 'resource shop.x': /successor.*shop.y.*--force/ },
    },
  },
  { profile: 'paasta' },
);

table(
  'a renamed custom resource',
  {
    'goes after its successor is created': {
      verdicts: { 'resource shop.x': 'delete', 'resource shop.y': 'create' },
      startable: ['resource shop.y'],
    },
    'stays if that fails': {
      states: { 'resource shop.y': 'refused' },
      verdicts: { 'resource shop.x': 'sibling-failed', 'resource shop.y': 'create' },
    },
    'stays while its successor is held': {
      live: (live) => live.hold('shop.y'),
      verdicts: { 'resource shop.x': 'successor', 'resource shop.y': 'hold' },
    },
    'does not wait for a held resource that is there': {
      tree: flinks('w'),
      live: (live) => live.hold('shop.w'),
      verdicts: { 'resource shop.x': 'delete', 'resource shop.w': 'hold' },
    },
  },
  { first: flinks('wx'), tree: flinks('wy'), options: { syncResources: true } },
);

table(
  'a delete that is no rename',
  {
    'does not wait for a new service with another image': {
      tree: renamedTo({ web: OTHER_IMAGE }),
      verdicts: { 'blog.web': 'delete', 'news.web': 'create' },
    },
    'does not wait for an established service whose file breaks': {
      tree: (tree) => tree.remove('blog').write('shop/kubernetes-test.yaml', 'a: ['),
      verdicts: { 'blog.web': 'delete', shop: 'invalid', ...each('abcd', 'config-errors') },
    },
    'goes ahead beside a rename': {
      first: (tree) => tree.service('blog', { web: OTHER_IMAGE }),
      after: only('abce'),
      tree: (tree) => tree.remove('blog'),
      verdicts: { 'blog.web': 'delete', ...WAITS, 'shop.e': 'create' },
    },
  },
  { first: withBlog },
);
