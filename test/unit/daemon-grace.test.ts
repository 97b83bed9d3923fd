// What the daemon takes the tree to be while files vanish and come back.
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { TreeCache } from '../../src/daemon/tree-cache.js';
import { GRACE_MS } from '../../src/reconcile/engine/backoff.js';
import { TestTree } from '../support/tree.js';

const STEPS = {
  'instances go': (tree) => tree.remove('shop/kubernetes-test.yaml'),
  'instances return': (tree) => tree.service('shop', { web: {} }),
  'instances return changed': (tree) => tree.service('shop', { web: {}, worker: {} }),
  'defaults go': (tree) => tree.remove('shop/service.yaml'),
  'defaults return': (tree) => tree.write('shop/service.yaml', { instances: 12 }),
  'settings go': (tree) => tree.remove('aldente.yaml'),
  'settings return': (tree) => tree.write('aldente.yaml', { tree: 'red' }),
  'the grace ends': () => vi.advanceTimersByTime(GRACE_MS),
};
const AS_BEFORE = { 'shop.web': 12 };

beforeEach(() => void vi.useFakeTimers({ toFake: ['performance'] }));
afterEach(() => void vi.useRealTimers());

it.each<[string, object]>([
  ['instances go', {}],
  ['instances go, instances return', AS_BEFORE],
  ['instances go, instances return changed', AS_BEFORE],
  ['instances go, instances return changed, the grace ends', { ...AS_BEFORE, 'shop.worker': 12 }],
  ['instances go, settings go, instances return, settings return', AS_BEFORE],
  ['defaults go', AS_BEFORE],
  ['defaults go, the grace ends', { 'shop.web': 1 }],
  ['defaults go, defaults return, the grace ends, defaults go', AS_BEFORE],
])('%s', async (steps, replicas) => {
  const tree = new TestTree();
  for (const step of ['settings return', 'defaults return', 'instances return']) STEPS[step](tree);
  tree.service('bank', {});
  const cache = new TreeCache(tree.options, { beforeReading() {}, readAgainIn() {} });
  let { sources } = await cache.refresh('all');

  for (const step of steps.split(', ')) {
    STEPS[step](tree);
    ({ sources } = await cache.refresh('all'));
  }

  const instances = sources.services.flatMap((service) => service.instances);
  const found = instances.map((each) => [each.id, each.status === 'ok' && (each.config.keys.instances ?? 1)]);
  expect(Object.fromEntries(found)).toEqual(replicas);
});
