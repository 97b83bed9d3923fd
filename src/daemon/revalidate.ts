import { serviceOf } from '../config/selector.js';
import type { KubeClient } from '../kube/client.js';
import type { ObjectRef } from '../kube/resources.js';
import { asAdmitted, onlySeemsDrifted } from '../reconcile/apply/dry-run.js';
import type { PlanInput } from '../reconcile/plan/context.js';
import type { Change } from '../reconcile/plan/step.js';
import { changeIn, partAhead } from '../reconcile/plan/step.js';
import { controlsRef, overridesRef } from '../reconcile/read/controls.js';
import { entryOf, liveOf } from '../reconcile/read/snapshot.js';
import { planAfresh } from '../reconcile/replan.js';
import type { Examiner } from './examiner.js';
import type { Fleet } from './fleet.js';
import type { WatchCache } from './watch-cache.js';

// The cache may be stale. A patch tests what it was planned from, but there are things that no patch can test.

export interface Revalidation {
  readonly client: KubeClient;
  readonly cache: WatchCache;
  readonly fleet: Fleet;
  readonly examiner: Examiner;
}

/** Whether what the change was planned from still holds. */
export async function revalidate(change: Change, input: PlanInput, context: Revalidation): Promise<boolean> {
  const isOfInstance = change.subject === 'instance' || change.subject === 'resource';
  if (isOfInstance && !(await factsAreFresh(change, input, context))) return false;
  if (change.writes.some(({ verb }) => verb === 'delete') && !(await deletionStands(change, input, context)))
    return false;
  if (change.action !== 'drift' || !(await onlySeemsDrifted(context.client, change, input))) return true;
  context.examiner.put([asAdmitted(change.id)]);
  return false;
}

/** A stale signature would bounce an instance back, and a stale hold would not hold. */
async function factsAreFresh(
  change: Change,
  { target }: PlanInput,
  { client, cache, fleet }: Revalidation,
): Promise<boolean> {
  const isFresh = async (ref: ObjectRef): Promise<boolean> => {
    const known = cache.snapshot.entry(ref);
    const askedAt = performance.now();
    const item = await client.get(ref);
    if (item !== undefined) cache.putAnswer(entryOf(ref.type, item), askedAt);
    else if (known) cache.remove(liveOf(known), liveOf(known).resourceVersion);
    return cache.snapshot.entry(ref) === known;
  };
  const refs = [overridesRef(target), controlsRef(target), ...fleet.signaturesOf(serviceOf(change.id))];
  return (await Promise.all(refs.map(isFresh))).every(Boolean) && fleet.stillAllows(change);
}

/** A delete within a move or an update is checked against the live objects. The applier checks an orphan's files. */
async function deletionStands(change: Change, input: PlanInput, { client }: Revalidation): Promise<boolean> {
  const isOfLeftovers = change.action === 'delete' && !change.deletesPredecessor;
  if (isOfLeftovers) return true;
  const fresh = await planAfresh(client, { ...change, bundle: change.bundle ?? change.plannedFor }, input);
  const whole = fresh && changeIn(fresh);
  const again = change.part && !change.bundle?.restores ? whole && partAhead(whole) : fresh;
  return again?.type === 'change' && again.action === change.action;
}
