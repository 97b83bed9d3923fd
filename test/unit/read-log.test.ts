// What was read is believed only while a fresh reading would give the same.
import { rmSync, symlinkSync } from 'node:fs';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { TreeCache } from '../../src/daemon/tree-cache.js';
import { GRACE_MS } from '../../src/reconcile/engine/backoff.js';
import { QUIET_CHANGES, withMounts } from '../support/mounted-links.js';
import { TestTree } from '../support/tree.js';

beforeEach(() => void vi.useFakeTimers({ toFake: ['performance'] }));
afterEach(() => void vi.useRealTimers());

const cacheOf = (tree: TestTree) => new TreeCache(tree.options, { beforeReading() {}, readAgainIn() {} });

async function problemsIn(cache: TreeCache) {
  await cache.refresh('all');
  vi.advanceTimersByTime(GRACE_MS);
  const { sources } = await cache.refresh('all');
  return sources.services.flatMap((service) => [service, ...service.instances]).flatMap(({ problems }) => problems);
}

it.each(Object.entries(QUIET_CHANGES))('the daemon notices that %s', async (_, change) => {
  const tree = withMounts(new TestTree());
  const cache = cacheOf(tree);
  expect(await problemsIn(cache)).toEqual([]);
  change(tree);
  const fresh = await problemsIn(cacheOf(tree));
  expect(fresh).not.toEqual([]);
  expect(await problemsIn(cache)).toEqual(fresh);
});

it.each<[string, (tree: TestTree) => unknown]>([
  ['was too large', (tree) => tree.write('shop/real.conf', 'x'.repeat(2 ** 20 + 1))],
  ['was a dangling link', (tree) => tree.remove('shop/real.conf')],
  ['led out', (tree) => symlinkSync('../.common/a.conf', tree.remove('shop/real.conf').path('shop/real.conf'))],
])('the daemon notices the repair of a mounted file that %s', async (_, damage) => {
  const tree = withMounts(new TestTree());
  damage(tree);
  const cache = cacheOf(tree);
  expect(await problemsIn(cache)).not.toEqual([]);
  expect((await cache.refresh('all')).changed).toEqual([]);
  rmSync(tree.path('shop/real.conf'), { force: true });
  tree.write('shop/real.conf', 'same');
  expect(await problemsIn(cache)).toEqual([]);
});
