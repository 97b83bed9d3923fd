// Cases in which one guard's outcome is the input of the next pass.
import { expect, it } from 'vitest';
import { RecentDeletes } from '../../src/reconcile/engine/recent-deletes.js';
import { AUTOSCALED, blocked, DEBUG, each, only, table } from '../support/admit.js';
import { LiveObjects, passFor, setAvailable } from '../support/plan.js';
import { TestTree } from '../support/tree.js';

const deployment = (live: LiveObjects) => live.find('Deployment', 'shop-a');

function startingPods(available: number) {
  return (_: TestTree, live: LiveObjects) => {
    setAvailable(deployment(live), available);
    deployment(live).status.conditions = [{ type: 'Progressing', reason: 'NewReplicaSetAvailable' }];
  };
}

table(
  'a deferred bounce whose instance was scaled up',
  {
    'still waits while the added pods start': { next: startingPods(2), verdicts: { 'shop.a': 'budget' } },
    'may use the slot that it holds itself': {
      next: startingPods(2),
      nextOptions: { maxBouncing: 1 },
      verdicts: { 'shop.a': 'config-bounce' },
    },
    'goes out if no pod serves, since it may be the fix': {
      next: startingPods(0),
      verdicts: { 'shop.a': 'config-bounce' },
    },
  },
  { before: { a: { instances: 2 } }, after: { a: { instances: 4, ...DEBUG } }, options: { maxBouncing: 0 } },
);

table(
  'an instance whose move waits for the budget',
  {
    'is scaled where it is': {
      before: { a: { instances: 2 } },
      after: { a: { instances: 4, namespace: 'new' } },
      verdicts: { 'shop.a': 'budget', 'meanwhile shop.a': 'scale' },
      leaves: (live) =>
        expect(live.named('shop-a').filter(({ kind }) => kind === 'Deployment')).toMatchObject([
          { spec: { replicas: 4 } },
        ]),
    },
    'gets the new bounds of its HPA': {
      before: { a: AUTOSCALED },
      after: { a: { ...AUTOSCALED, max_instances: 20, namespace: 'new' } },
      verdicts: { 'shop.a': 'budget', 'meanwhile shop.a': 'scale' },
      leaves: (live) => expect(live.find('HorizontalPodAutoscaler', 'shop-a').spec.maxReplicas).toBe(20),
    },
  },
  { options: { maxBouncing: 0 } },
);

table('two unnamed trees that take turns', {
  "keep each other's instances": {
    before: only('ab'),
    tree: (tree) => tree.remove('shop').service('blog', only('cd', { image: 'registry.example.com/blog:1' })),
    next: (tree) => tree.remove('blog').service('shop', only('ab')),
    verdicts: { ...each('ab', 'scale'), ...blocked('cd', 'blog') },
  },
});

table('an autoscaling pause', {
  'leaves an instance at 0 that something else has scaled down': {
    before: { a: AUTOSCALED },
    live: (live) => {
      deployment(live).spec.replicas = 0;
      live.setState('aldente-test', 'autoscaling-paused', {
        by: 'tester',
        reason: 'test',
        until: '2030-01-02T00:00:00Z',
      });
    },
    next: () => {},
    verdicts: {},
    leaves: (live) => expect(deployment(live).spec.replicas).toBe(0),
  },
});

table(
  'a copy of a workload that has no mark',
  {
    'stays when the instance is removed': { after: only('bcd'), verdicts: { 'shop.a': 'no-proof' } },
    'stays when the instance has moved': {
      after: { ...only('bcd'), a: { namespace: 'new' } },
      verdicts: { 'shop.a': 'delete' },
    },
  },
  {
    live: (live) => {
      const original = deployment(live);
      delete original.metadata.annotations['aldente.dev/created-in'];
      original.metadata.creationTimestamp = '2028-01-01T00:00:00Z';
      live.add({
        ...original,
        metadata: { ...original.metadata, namespace: 'restored', creationTimestamp: '2028-06-01T00:00:00Z' },
      });
    },
    next: () => {},
    leaves: (live) => {
      const copies = live
        .named('shop-a')
        .filter(({ kind, metadata }) => kind === 'Deployment' && metadata.namespace !== 'new');
      expect(copies).toMatchObject([
        { metadata: { namespace: 'restored', annotations: { 'aldente.dev/created-in': 'test/paastasvc-shop' } } },
      ]);
    },
  },
);

it("a shard's daemon counts the deletes that it sees other shards make", async () => {
  const tree = new TestTree();
  const names = [...'abcdefgh'];
  for (const name of names) tree.service(name, { web: {} });
  const live = await LiveObjects.of(tree);
  for (const name of names.slice(1)) tree.remove(name);
  const options = { shard: { index: 0, count: 2 } };
  const recent = new RecentDeletes();
  const look = async () => {
    const { planned, input } = await passFor(tree, live, options);
    return recent.asOf(planned, input, 0).map(({ id }) => id);
  };
  expect(await look()).toEqual([]);

  const theirs = (await passFor(tree, live, { shard: { index: 1, count: 2 }, force: true })).admission.steps.filter(
    (step) => step.type === 'change',
  );
  live.carryOut(theirs);

  expect(theirs.length).toBeGreaterThan(0);
  expect(await look()).toEqual(theirs.map(({ id }) => id));
});
