// Whole plans, with every request and the JSON report. They were recorded from release 43e68d4, and a file changes
// only where that release's result was wrong.
import { describe, expect, it } from 'vitest';
import type { Json } from '../support/api.js';
import { LiveObjects, planFor, setAvailable } from '../support/plan.js';
import { TestTree } from '../support/tree.js';

interface Case {
  /** The instances of the service `shop` that are deployed, and those that the tree then has. */
  before: Json;
  after?: Json;
  version?: string;
  live?(live: LiveObjects): void;
  tree?(tree: TestTree): void;
  options?: Json;
  only?: 'standalone';
}

const DISK = { persistent_volumes: [{ container_path: '/data', size: 1, mode: 'RW' }] };
const DEBUG = { env: { LEVEL: 'debug' } };
const AUTOSCALED = { min_instances: 2, max_instances: 5 };
const EXPOSED = { expose: { port: 80 } };
const three = (keys = {}) => ({ a: keys, b: keys, c: keys });
const web = (live: LiveObjects) => live.find('Deployment', 'shop-web');
const editImage = (live: LiveObjects) => {
  web(live).spec.template.spec.containers[0].image = 'by-hand:1';
};

const CASES: Record<string, Case> = {
  unchanged: { before: { web: AUTOSCALED, db: DISK } },
  create: { before: {}, after: { web: { ...AUTOSCALED, iam_role: 'arn:aws:iam::1:role/web' } } },
  'new-code': { before: { web: {} }, version: '2' },
  'config-bounce': { before: { web: {} }, after: { web: { ...DEBUG, cpus: 0.5 } } },
  scale: { before: { web: {} }, after: { web: { instances: 3 } } },
  'autoscaling-bounds': { before: { web: AUTOSCALED }, after: { web: { min_instances: 1, max_instances: 3 } } },
  'autoscaling-ends': { before: { web: AUTOSCALED }, after: { web: { instances: 2 } } },
  'pdb-changes': {
    before: { web: { unhealthy_pod_eviction_policy: 'IfHealthyBudget' } },
    after: { web: { unhealthy_pod_eviction_policy: 'AlwaysAllow' } },
  },
  'pdb-is-missing': { before: { web: {} }, live: (live) => live.remove('PodDisruptionBudget', 'shop-web') },
  'service-port': { before: { web: EXPOSED }, after: { web: { expose: { port: 81 } } }, only: 'standalone' },
  'service-goes': { before: { web: EXPOSED }, after: { web: {} }, only: 'standalone' },
  delete: { before: three(AUTOSCALED), after: { a: AUTOSCALED, b: AUTOSCALED } },
  'delete-over-threshold': { before: three(), after: { a: {} } },
  'delete-forced': { before: three(), after: { a: {} }, options: { force: true } },
  'delete-no-prune': { before: three(), after: { a: {}, b: {} }, options: { prune: false } },
  'delete-only': { before: three(), after: { a: DEBUG, b: {} }, options: { onlyDeletes: true } },
  'delete-broken-file': { before: three(), tree: (tree) => tree.write('shop/kubernetes-test.yaml', 'a: [') },
  'delete-held': { before: three(), after: { a: {}, b: {} }, live: (live) => live.hold('shop.c') },
  held: { before: { web: {} }, version: '2', live: (live) => live.hold('shop.web') },
  'rate-limit': { before: three(), after: { a: DEBUG, b: { instances: 2 }, c: DEBUG }, options: { rateLimit: 1 } },
  budget: {
    before: three(),
    after: { a: DEBUG, b: DEBUG, c: {} },
    live: (live) => setAvailable(live.find('Deployment', 'shop-c'), 0),
    options: { maxBouncing: 1 },
  },
  selector: { before: three(), after: { a: { instances: 2 }, b: DEBUG }, options: { selectors: ['shop.a'] } },
  drift: { before: { web: {} }, live: editImage },
  'drift-repaired': { before: { web: {} }, live: editImage, options: { repairDrift: true } },
  stranger: {
    before: { web: {} },
    live: (live) => {
      web(live).metadata.labels = {};
    },
  },
  collision: { before: {}, after: { a_b: {}, 'a--b': {} } },
  move: { before: { web: {} }, after: { web: { namespace: 'elsewhere' } } },
  'move-downthenup': { before: { web: {} }, after: { web: { namespace: 'elsewhere', bounce_method: 'downthenup' } } },
  'move-statefulset': { before: { db: DISK }, after: { db: { ...DISK, namespace: 'elsewhere' } } },
  'immutable-field': { before: { db: DISK }, after: { db: { ...DISK, pod_management_policy: 'Parallel' } } },
  'immutable-field-recreated': {
    before: { db: DISK },
    after: { db: { ...DISK, pod_management_policy: 'Parallel' } },
    options: { recreateStatefulSets: true },
  },
  'namespace-is-missing': { before: { web: {} }, live: (live) => live.remove('Namespace', 'paastasvc-shop') },
};

describe.each(['standalone', 'paasta'] as const)('in the %s profile', (profile) => {
  const cases = Object.entries(CASES).filter(([, { only = profile }]) => only === profile);

  it.each(cases)('%s', async (name, given) => {
    const tree = new TestTree(profile).service('shop', given.before);
    const live = await LiveObjects.of(tree);
    tree.service('shop', given.after ?? given.before, given.version);
    given.live?.(live);
    given.tree?.(tree);

    const { report, requests } = await planFor(tree, live, given.options);

    const { instances, ...totals } = report;
    const lines = [totals, ...instances, ...requests].map((line) => `${JSON.stringify(line)}\n`);
    await expect(lines.join('')).toMatchFileSnapshot(`../cases/plans/${profile}/${name}.jsonl`);
  });
});
