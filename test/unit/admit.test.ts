// The guards that make a change wait. Those that concern only deletes are in admit-deletes.test.ts.
import { BROKEN, DEBUG, each, flinks, NEW_CODE, only, SCALED, table, unready } from '../support/admit.js';
import type { LiveObjects } from '../support/plan.js';
import { signSecret } from '../support/secrets.js';

const HELD = { 'shop.a': 'hold' };
table(
  'a hold',
  {
    'stops new code, and no other instance': {
      after: only('abcd', NEW_CODE),
      verdicts: { ...HELD, ...each('bcd', 'new-code') },
      reasons: { 'shop.a': /^Held by tester for another 2h, until 2030-01-01T02:00:00Z: looking$/ },
    },
    'stops scaling': { after: { ...only('bcd'), a: SCALED }, verdicts: HELD },
    'stops a create': { before: only('bcd'), after: only('abcd'), verdicts: HELD },
    'stops a delete, even with --force': { after: only('bcd'), options: { force: true }, verdicts: HELD },
    'shows when there is nothing to change': { verdicts: HELD },
    'does not hide an error': { after: { ...only('bcd'), a: BROKEN }, verdicts: { 'shop.a': 'invalid' } },
    'counts for nothing once it has run out': {
      after: only('bcd'),
      live: (live) => live.hold('shop.a', '2030-01-01T00:00:00Z'),
      verdicts: { 'shop.a': 'delete' },
    },
    'stops a custom resource': {
      before: only('b'),
      first: flinks(''),
      tree: flinks('ax'),
      options: { syncResources: true },
      verdicts: { 'resource shop.a': 'hold', 'resource shop.x': 'create' },
    },
  },
  { live: (live) => live.hold('shop.a') },
);

const DB = 'secret shop.db@paastasvc-shop';
const USES_DB = { env: { DB: 'SECRET(db)' } };
const ROTATED = { [DB]: 'related', 'shop.a': 'config-bounce', 'shop.b': 'scale' };
const WAITING = { ...ROTATED, 'shop.a': 'dependency' };
table(
  'the user of a rotated secret',
  {
    'does not start before it': { verdicts: ROTATED, startable: [DB, 'shop.b'] },
    'does not start while it is written': { states: { [DB]: 'running' }, verdicts: ROTATED, startable: ['shop.b'] },
    'starts after it': { states: { [DB]: 'applied' }, verdicts: ROTATED, startable: ['shop.b', 'shop.a'] },
    'waits if it fails': {
      states: { [DB]: 'failed' },
      verdicts: WAITING,
      startable: ['shop.b'],
      reasons: { 'shop.a': /waits for the secret shop.db@paastasvc-shop/ },
    },
    'waits if it is refused': { states: { [DB]: 'refused' }, verdicts: WAITING },
    'waits if it is postponed': { states: { [DB]: 'postponed' }, verdicts: WAITING },
    'takes no place under a limit while it waits': {
      after: { a: USES_DB, b: DEBUG },
      states: { [DB]: 'failed' },
      options: { rateLimit: 1, maxBouncing: 1 },
      verdicts: { ...WAITING, 'shop.b': 'config-bounce' },
    },
  },
  {
    before: { a: USES_DB, b: {} },
    after: { a: USES_DB, b: SCALED },
    first: (tree) => signSecret(tree, 'shop', 'db', 'one'),
    tree: (tree) => signSecret(tree, 'shop', 'db', 'two'),
    options: { syncSecrets: true },
  },
);

const withoutSecret = (live: LiveObjects) => live.remove('Secret', 'paastasvc-shop-secret-shop-db');
table(
  'the user of a secret whose file is gone',
  {
    'deploys if the Secret is in the cluster': { verdicts: { [DB]: 'invalid', 'shop.a': 'new-code' } },
    'waits if it is not': { live: withoutSecret, verdicts: { [DB]: 'invalid', 'shop.a': 'dependency' }, startable: [] },
    'still scales': {
      after: { a: { ...USES_DB, ...SCALED } },
      live: withoutSecret,
      verdicts: { [DB]: 'invalid', 'shop.a': 'scale' },
    },
  },
  {
    before: { a: USES_DB },
    after: { a: { ...USES_DB, ...NEW_CODE } },
    first: (tree) => signSecret(tree, 'shop', 'db', 'one'),
    tree: (tree) => tree.remove('shop/secrets'),
    options: { syncSecrets: true },
  },
);

const RENAMED = { 'shop.e': 'create', 'shop.d': 'delete' };
const SPARED = { ...RENAMED, 'shop.d': 'sibling-failed' };
table(
  'the delete of an instance with no ready pod, beside a create in its service',
  {
    'does not start first': { verdicts: RENAMED, startable: ['shop.e'] },
    'does not start while the create runs': { states: { 'shop.e': 'running' }, verdicts: RENAMED, startable: [] },
    'starts after it': { states: { 'shop.e': 'applied' }, verdicts: RENAMED, startable: ['shop.d'] },
    'is withheld if it fails': { states: { 'shop.e': 'failed' }, verdicts: SPARED, startable: [] },
    'is withheld if it is refused': { states: { 'shop.e': 'refused' }, verdicts: SPARED },
    'does not wait for another service': {
      after: only('abc'),
      tree: (tree) => tree.service('blog', only('xy')),
      states: { 'blog.x': 'failed' },
      verdicts: { ...each('xy', 'create', 'blog'), 'shop.d': 'delete' },
      startable: ['blog.y', 'shop.d'],
    },
  },
  { after: only('abce'), live: unready('d') },
);

const bouncing = (going: string, waiting: string, cause = 'budget') => ({
  ...each(going, 'config-bounce'),
  ...each(waiting, cause),
});
table(
  'the bounce budget',
  {
    'lets the first bounces start': {
      verdicts: bouncing('ab', 'cd'),
      budget: { limit: 2, holders: ['shop.a', 'shop.b'] },
      reasons: { 'shop.c': /^The bounce budget of 2 is taken by shop.a, shop.b\.$/ },
    },
    'allows none at 0': {
      options: { maxBouncing: 0 },
      verdicts: bouncing('', 'abcd'),
      reasons: { 'shop.a': /allows none/ },
    },
    'may be a share': { options: { maxBouncing: '75%' }, verdicts: bouncing('abc', 'd') },
    'has one slot for a small share': { options: { maxBouncing: '1%' }, verdicts: bouncing('a', 'bcd') },
    'counts a rollout, and lets its own instance bounce again': { live: unready('d'), verdicts: bouncing('ad', 'bc') },
    'counts an instance that was rolled back': {
      live: (live) => {
        live.find('Deployment', 'shop-d').metadata.annotations = { 'aldente.dev/rejected-config-sha': 'other' };
      },
      verdicts: bouncing('ad', 'bc'),
    },
    'does not count a held rollout': {
      live: (live) => [unready('d')(live), live.hold('shop.d')],
      verdicts: { ...bouncing('ab', 'c'), 'shop.d': 'hold' },
    },
    'counts new code and creates, and never stops them, nor scaling or a delete': {
      after: { a: DEBUG, b: NEW_CODE, c: SCALED, e: {}, f: {} },
      options: { force: true },
      verdicts: { 'shop.a': 'budget', 'shop.b': 'new-code', 'shop.c': 'scale', ...RENAMED, 'shop.f': 'create' },
      budget: { limit: 2, holders: ['shop.b', 'shop.e', 'shop.f'] },
    },
    'passes the slot of a refused bounce on': { states: { 'shop.a': 'refused' }, verdicts: bouncing('abc', 'd') },
    ...Object.fromEntries(
      (['running', 'applied', 'failed'] as const).map((state) => [
        `keeps the slot of a later bounce that is ${state}`,
        { states: { 'shop.d': state }, verdicts: bouncing('ad', 'bc'), startable: ['shop.a'] },
      ]),
    ),
  },
  { after: only('abcd', DEBUG), options: { maxBouncing: 2 } },
);

table(
  'the rate limit',
  {
    'lets the first writes through': {
      verdicts: bouncing('ab', 'cd', 'rate-limit'),
      reasons: { 'shop.c': /^Over the rate limit of 2\.$/ },
    },
    'is none at 0': { options: { rateLimit: 0 }, verdicts: bouncing('abcd', '') },
    'takes new code, then scaling, then bounces, then deletes': {
      after: { b: DEBUG, c: SCALED, d: NEW_CODE },
      verdicts: { ...each('ab', 'rate-limit'), 'shop.c': 'scale', 'shop.d': 'new-code' },
      startable: ['shop.d', 'shop.c'],
    },
    'does not count members or custom resources': {
      after: { ...only('ab', { unhealthy_pod_eviction_policy: 'IfHealthyBudget' }), ...only('cd', DEBUG) },
      first: flinks(''),
      tree: flinks('x'),
      options: { syncResources: true },
      verdicts: { ...each('ab', 'related'), ...bouncing('cd', ''), 'resource shop.x': 'create' },
    },
    'does not count what the budget defers': {
      after: only('abc', DEBUG),
      options: { maxBouncing: 1 },
      verdicts: { ...bouncing('a', 'bc'), 'shop.d': 'delete' },
    },
    'passes the place of a refused write on': {
      states: { 'shop.a': 'refused', 'shop.b': 'applied' },
      verdicts: bouncing('abc', 'd', 'rate-limit'),
      startable: ['shop.c'],
    },
    'keeps the place of a write that failed half way': {
      states: { 'shop.a': 'failed', 'shop.b': 'applied' },
      verdicts: bouncing('ab', 'cd', 'rate-limit'),
      startable: [],
    },
  },
  { after: only('abcd', DEBUG), options: { rateLimit: 2 } },
);
