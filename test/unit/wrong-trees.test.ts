// A tree that isn't the one that made the live instances: blocked deletes, named trees, and lost settings.
import { expect } from 'vitest';
import { blocked, DEBUG, each, flinks, only, table, tableInBothProfiles, unready } from '../support/admit.js';
import type { LiveObjects } from '../support/plan.js';
import { FLINK_SETTINGS } from '../support/resources.js';
import { signSecret } from '../support/secrets.js';
import type { TestTree } from '../support/tree.js';

const marked = (live: LiveObjects) =>
  live.items.flatMap(({ metadata }) => (metadata.annotations?.['aldente.dev/delete-blocked'] ? metadata.name : []));
const WRONG_TREE = { ...blocked('ab'), ...each('xy', 'create') };
const STILL_BLOCKED = each('ab', 'kill-threshold');

tableInBothProfiles(
  'a delete that the kill threshold blocks',
  {
    'is marked before anything is created': { verdicts: WRONG_TREE, startable: ['mark shop.a', 'mark shop.b'] },
    'holds up the creates until the last mark is made': {
      states: { 'mark shop.a': 'applied', 'mark shop.b': 'running' },
      verdicts: WRONG_TREE,
      startable: [],
    },
    'lets the creates start after that': {
      states: { 'mark shop.a': 'applied', 'mark shop.b': 'applied' },
      verdicts: WRONG_TREE,
      startable: ['shop.x', 'shop.y'],
    },
    'defers the creates if a mark is refused': {
      states: { 'mark shop.a': 'applied', 'mark shop.b': 'refused' },
      verdicts: { ...WRONG_TREE, ...each('xy', 'dependency') },
      reasons: { 'shop.x': /until the blocked delete of shop.b has been noted/ },
    },
    'is marked whatever the rate limit': {
      options: { rateLimit: 1 },
      verdicts: { ...WRONG_TREE, 'shop.y': 'rate-limit' },
    },
    'is marked by a run that only deletes': { options: { onlyDeletes: true }, verdicts: blocked('ab') },
    'stays blocked once its share is under the threshold': {
      next: () => {},
      verdicts: STILL_BLOCKED,
      reasons: { 'shop.a': /^An earlier pass blocked this delete.*Configure it again, or give --force/ },
    },
    'stays blocked under a higher threshold': {
      next: () => {},
      nextOptions: { killThreshold: 1 },
      verdicts: STILL_BLOCKED,
    },
    'goes ahead with --force': { next: () => {}, nextOptions: { force: true }, verdicts: each('ab', 'delete') },
    'does not block a later delete that is under the threshold': {
      after: only('uvwxyz'),
      next: (tree) => tree.service('shop', only('uvwxy')),
      verdicts: { ...STILL_BLOCKED, 'shop.z': 'delete' },
    },
    'is forgotten when the instance is configured again': {
      next: (tree) => tree.service('shop', only('axy')),
      verdicts: { 'shop.a': 'scale', 'shop.b': 'kill-threshold' },
      reasons: { 'shop.a': /the note of its blocked delete is removed/ },
      leaves: (live) => expect(marked(live)).toEqual(['shop-b']),
    },
    'is forgotten even if the bounce of that instance waits': {
      next: (tree) => tree.service('shop', { ...only('xy'), a: DEBUG }),
      nextOptions: { maxBouncing: 0 },
      verdicts: { 'shop.a': 'budget', 'meanwhile shop.a': 'scale', 'shop.b': 'kill-threshold' },
      leaves: (live) => expect(marked(live)).toEqual(['shop-b']),
    },
  },
  { before: only('ab'), after: only('xy') },
);

table(
  'the blocked delete of a custom resource',
  {
    'is marked before any is created': {
      verdicts: { ...blocked('ab', 'resource shop'), ...each('xy', 'create', 'resource shop') },
      startable: ['mark resource shop.a', 'mark resource shop.b'],
    },
    'stays blocked': { next: () => {}, verdicts: each('ab', 'kill-threshold', 'resource shop') },
    'is forgotten when it is configured again': {
      next: (tree) => flinks('abxy')(tree),
      verdicts: each('ab', 'related', 'resource shop'),
      leaves: (live) => expect(marked(live)).toEqual([]),
    },
  },
  { first: flinks('ab'), tree: flinks('xy'), options: { syncResources: true } },
);

const named = (name?: string) => (tree: TestTree) => tree.settings({ ...FLINK_SETTINGS, tree: name });
const treeOf = ({ metadata }) => metadata.labels?.['aldente.dev/tree'];
tableInBothProfiles(
  "another tree's instances",
  {
    'are not deleted, even with --force': {
      after: only('xy'),
      options: { force: true },
      verdicts: each('xy', 'create'),
    },
    'are not deleted by a tree with no name': {
      after: only('xy'),
      tree: named(),
      options: { force: true },
      verdicts: each('xy', 'create'),
    },
    'are not deleted if they have no name': {
      first: named(),
      after: only('xy'),
      options: { force: true },
      verdicts: each('xy', 'create'),
    },
    'are not written to': {
      after: { a: DEBUG },
      verdicts: { 'shop.a': 'stranger' },
      reasons: { 'shop.a': /belongs to the tree a/ },
    },
    'do not dilute the kill threshold': {
      after: only('xy'),
      next: (tree) => tree.service('shop', {}),
      verdicts: blocked('xy'),
    },
    'take no slot of the bounce budget': {
      after: only('x'),
      next: (tree, live) => [tree.service('shop', { x: DEBUG }), unready('a')(live)],
      nextOptions: { maxBouncing: 1 },
      verdicts: { 'shop.x': 'config-bounce' },
    },
    'keep the members of a workload that was deleted by hand': {
      after: only('x'),
      live: (live) => live.remove('Deployment', 'shop-a'),
      verdicts: { 'shop.x': 'create' },
    },
    'keep their custom resources': {
      first: (tree) => named('a')(flinks('w')(tree)),
      after: {},
      tree: (tree) => named('b')(flinks('')(tree)),
      options: { syncResources: true, force: true },
      verdicts: {},
    },
    'keep their secrets': {
      before: { a: { env: { DB: 'SECRET(db)' } } },
      first: (tree) => named('a')(signSecret(tree, 'shop', 'db', 'one')),
      after: { a: { env: { DB: 'SECRET(db)' } } },
      tree: (tree) => named('b')(signSecret(tree, 'shop', 'db', 'two')),
      options: { syncSecrets: true },
      verdicts: { 'secret shop.db@paastasvc-shop': 'stranger', 'shop.a': 'stranger' },
    },
    'have an autoscaling pause of their own, and share the overrides': {
      after: { x: { max_instances: 2 } },
      live: (live) => {
        live.setState('aldente-test.a', 'autoscaling-paused', {
          by: 'tester',
          reason: 'quiet',
          until: '2031-01-01T00:00:00Z',
        });
        live.setState('paasta-autoscaling-overrides', 'shop.x', { max_instances: 9, expire_after: 4e9 });
      },
      verdicts: { 'shop.x': 'create' },
      leaves: (live) => expect(live.find('HorizontalPodAutoscaler', 'shop-x').spec.maxReplicas).toBe(9),
    },
    'have holds of their own': {
      after: only('xy'),
      live: (live) => {
        const hold = { by: 'tester', reason: 'looking', until: '2030-01-01T02:00:00Z' };
        live.setState('aldente-test.a', 'hold.shop.x', hold);
        live.setState('aldente-test.b', 'hold.shop.y', hold);
      },
      verdicts: { 'shop.x': 'create', 'shop.y': 'hold' },
    },
  },
  { first: named('a'), tree: named('b') },
);

tableInBothProfiles(
  'naming a deployed tree',
  {
    'labels its objects, and no pod template': {
      options: { maxBouncing: 0 },
      verdicts: { 'shop.a': 'scale' },
      leaves: (live) => {
        expect(live.named('shop-a').map(treeOf)).toEqual(['a', 'a', 'a']);
        expect(treeOf(live.find('Deployment', 'shop-a').spec.template)).toBeUndefined();
      },
    },
    'takes one pass': { next: () => {}, verdicts: {} },
    'labels an instance whose bounce waits': {
      after: { a: { max_instances: 2, ...DEBUG } },
      options: { maxBouncing: 0 },
      verdicts: { 'shop.a': 'budget', 'meanwhile shop.a': 'scale' },
      leaves: (live) => expect(live.named('shop-a').map(treeOf)).toEqual(['a', 'a', 'a']),
    },
    'keeps a hold from before': { live: (live) => live.hold('shop.a'), verdicts: { 'shop.a': 'hold' } },
  },
  { before: { a: { max_instances: 2 } }, tree: named('a') },
);

tableInBothProfiles('a named tree', {
  'labels all that it deploys': {
    before: { a: { max_instances: 2, expose: { port: 80 }, iam_role: 'reader', env: { DB: 'SECRET(db)' } } },
    first: (tree) => named('a')(signSecret(flinks('a')(tree), 'shop', 'db', 'one')),
    options: { syncSecrets: true, syncResources: true },
    verdicts: {},
    leaves: (live) =>
      expect(live.items.filter((item) => treeOf(item) !== 'a')).toMatchObject([{ kind: 'CustomResourceDefinition' }]),
  },
});

const LOST = each('abcde', 'lost-settings');
table(
  'a named tree that has lost its settings',
  {
    'is blocked in full, even with --force': {
      options: { force: true },
      verdicts: LOST,
      reasons: { 'shop.e': /deployed by the tree named a\. Restore aldente.yaml/ },
    },
    'is blocked if only comments are left': {
      tree: (tree) => tree.write('aldente.yaml', '# Settings\n'),
      verdicts: LOST,
    },
    'is blocked in a shard': { options: { shard: { index: 1, count: 2 } }, verdicts: LOST },
    'writes no secret': {
      after: { ...only('abcd'), e: { env: { DB: 'SECRET(db)' } } },
      tree: (tree) => signSecret(tree, 'shop', 'db', 'one').remove('aldente.yaml'),
      options: { syncSecrets: true },
      verdicts: { ...LOST, 'secret shop.db@paastasvc-shop': 'lost-settings' },
    },
    'is not confused with another tree that never had any': {
      after: only('ax'),
      verdicts: { 'shop.a': 'stranger', 'shop.x': 'create' },
    },
  },
  { first: named('a'), after: only('abcde'), tree: (tree) => tree.remove('aldente.yaml') },
);
