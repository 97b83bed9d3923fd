// The cache may be stale. A patch tests what it was planned from, but some things no patch can test.
import { serviceOf } from '../config/selector.js';
import { isSound, readService } from '../config/service.js';
import { openRoot } from '../config/tree.js';
import type { KubeClient } from '../kube/client.js';
import { type ObjectRef, RESOURCES, refTo } from '../kube/resources.js';
import type { Write } from '../kube/write.js';
import type { TreeOptions } from '../options.js';
import { confirmDrift } from '../reconcile/apply/dry-run.js';
import type { EventRecorder } from '../reconcile/apply/events.js';
import { applierFor, planAfresh } from '../reconcile/pass.js';
import { desiredIn, type PlanInput } from '../reconcile/plan/plan.js';
import { type Change, isChange, type Step } from '../reconcile/plan/step.js';
import { controlsRef, OVERRIDES } from '../reconcile/read/controls.js';
import { entryOf, liveOf } from '../reconcile/read/snapshot.js';
import type { Cache } from './cache.js';
import type { Fleet } from './fleet.js';

export interface Surroundings {
  readonly client: KubeClient;
  readonly events: EventRecorder;
  readonly cache: Cache;
  readonly fleet: Fleet;
  readonly treeOptions: TreeOptions;
  /** Once aborted, no write is started. */
  readonly signal: AbortSignal;
  /** The service's files should be read again. */
  onStaleFiles(service: string): void;
}

/** Gives `undefined`, having written nothing, if what the change was planned from turns out to be out of date. */
export async function applyCarefully(
  change: Change,
  input: PlanInput,
  around: Surroundings,
  onWait: () => void,
): Promise<Step | undefined> {
  const { client, events, cache, fleet, signal } = around;
  if (!(await factsAreFresh(change, input, around))) return undefined;
  if (change.writes.some(({ verb }) => verb === 'delete') && !(await deletionStands(change, input, around)))
    return undefined;
  if (change.action === 'drift' && (await confirmDrift(client, { steps: [change] }, input)).size > 0) {
    fleet.notDrifted.add(change.id);
    return undefined;
  }
  // What we have just written counts at once, above all towards the bounce budget.
  const onWrite = (made: Change, write: Write, stored: unknown): void => {
    events.onWrite(made, write, stored);
    const kind = KINDS.find((known) => RESOURCES[known] === write.ref.type);
    if (kind && stored !== undefined) cache.put(entryOf(kind, stored));
  };
  return applierFor(client, input, { signal, onWrite }).apply(change, onWait);
}

const KINDS = ['Deployment', 'StatefulSet', 'HorizontalPodAutoscaler', 'PodDisruptionBudget', 'Service'] as const;

/** A stale signature would bounce an instance back, and a stale hold would not hold. */
async function factsAreFresh(
  { id }: Change,
  { run }: PlanInput,
  { client, cache, fleet }: Surroundings,
): Promise<boolean> {
  const signatures = Array.from(fleet.signaturesOf(serviceOf(id)), (key) => {
    const [namespace, name = ''] = key.split('/');
    return refTo('ConfigMap', namespace, name);
  });
  const isFresh = async (ref: ObjectRef): Promise<boolean> => {
    const known = cache.snapshot.entry(ref);
    const item = await client.get(ref);
    if (item !== undefined) cache.put(entryOf('ConfigMap', item));
    else if (known) cache.remove(liveOf(known), liveOf(known).resourceVersion);
    return cache.snapshot.entry(ref) === known;
  };
  const fresh = await Promise.all([OVERRIDES, controlsRef(run.cluster), ...signatures].map(isFresh));
  fleet.checkControls();
  return fresh.every(Boolean) && !fleet.needsRendering(serviceOf(id));
}

async function deletionStands(
  change: Change,
  input: PlanInput,
  { client, treeOptions, onStaleFiles }: Surroundings,
): Promise<boolean> {
  const name = serviceOf(change.id);
  const desired = desiredIn(input.services.filter((service) => service.name === name)).find(
    ({ config }) => config.id === change.id,
  );
  if (desired) {
    const fresh = await planAfresh(client, desired, input);
    return isChange(fresh) && fresh.action === change.action;
  }
  const service = readService(openRoot(treeOptions), name, input.run);
  const doubtful = service && (!isSound(service) || service.instances.some(({ id }) => id === change.id));
  if (doubtful) onStaleFiles(name);
  return !doubtful;
}
