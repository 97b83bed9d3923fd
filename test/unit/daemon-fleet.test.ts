// The daemon keeps unchanged services away from the guards, unless something other than their own plan bears on them.
import { describe, expect, it } from 'vitest';
import { Fleet } from '../../src/daemon/fleet.js';
import { TreeCache } from '../../src/daemon/tree-cache.js';
import { admit } from '../../src/reconcile/admit/admit.js';
import { entryOf, liveOf } from '../../src/reconcile/read/snapshot.js';
import type { Json } from '../support/api.js';
import { evidenceOf, LiveObjects, NOW, passFor, snapshotOf, typeOf, verdicts } from '../support/plan.js';
import { HOSTED, service, settings, web, writeFiles } from '../support/shop.js';
import { hold } from '../support/stories.js';
import { TestTree } from '../support/tree.js';

const HOUR = 3_600_000;
const entryFor = (item: Json) => entryOf(typeOf(item), item);

/** `shop.web` has an Ingress, so the tree has an inventory. The planner has seen the deployed fleet once. */
async function deployed() {
  const tree = writeFiles(new TestTree(), { ...settings(), ...web(HOSTED), ...service('blog', { web: {} }) });
  const live = new LiveObjects();
  live.carryOut((await passFor(tree, live)).admission.steps);
  const snapshot = snapshotOf(live);
  const { sources } = await new TreeCache(tree.options, { beforeReading() {}, readAgainIn() {} }).refresh('all');
  const fleet = new Fleet(sources, snapshot, {}, evidenceOf());
  const plan = (now = NOW) => {
    const { planned, unchanged, input } = fleet.plan(now);
    return {
      admitted: verdicts(admit(planned, input).steps),
      leftOut: [...unchanged.values()].flat().map(({ id }) => id),
    };
  };
  expect(plan()).toEqual({ admitted: {}, leftOut: ['blog.web', 'shop.web'] });
  return { live, snapshot, plan };
}

describe('a service that was unchanged', () => {
  it('is planned again when its workload is deleted', async () => {
    const { live, snapshot, plan } = await deployed();
    snapshot.remove(liveOf(entryFor(live.find('Deployment', 'blog-web'))));
    expect(plan()).toEqual({ admitted: { 'blog.web': 'create' }, leftOut: ['shop.web'] });
  });

  it('shows as held for as long as its hold lasts', async () => {
    const { live, snapshot, plan } = await deployed();
    hold('blog.web')(live);
    snapshot.put(entryFor(live.find('ConfigMap', 'aldente-test.acme')));
    expect(plan()).toEqual({ admitted: { 'blog.web': 'hold' }, leftOut: ['shop.web'] });
    expect(plan(NOW + 2 * HOUR).admitted).toEqual({ 'blog.web': 'unchanged' });
  });

  it('has its kinds recorded again when the inventory is deleted', async () => {
    const { live, snapshot, plan } = await deployed();
    snapshot.remove(liveOf(entryFor(live.find('ConfigMap', 'aldente-test.acme.inventory'))));
    expect(plan().admitted).toMatchObject({ 'cluster inventory': 'create' });
  });
});
