import { serviceOf } from '../../config/selector.js';
import type { Bundle } from '../../format/bundle.js';
import { APPLIED_HASH } from '../../format/label-keys.js';
import { bundlesIn } from '../../format/render.js';
import { keyOf } from '../../kube/resources.js';
import { createsObject } from '../../kube/write.js';
import { count } from '../../values.js';
import { isJudged } from '../../wrappers/health.js';
import { refOf } from '../../wrappers/kinds.js';
import { withConfigRestarts } from './config-restarts.js';
import type { InstanceContext } from './context.js';
import { recordIn } from './deploy.js';
import { membersLike } from './family.js';
import { planInstance } from './instance.js';
import { isCustom } from './manifests/order.js';
import { startsJob, withoutHook } from './migrations.js';
import type { Part } from './parts.js';
import { allOrNothing, jointWait, waitsIn } from './parts.js';
import type { Change, Step } from './step.js';
import { changeIn, isChange, isOfManifests, withhold, withholdParts } from './step.js';
import type { Wait } from './waits.js';

/** A create or new code, and the migration before it, wait until what `depends_on` names has nothing pending and is healthy. */
export function awaitDependencies(steps: readonly Step[], context: InstanceContext): Step[] {
  return steps.map((step) => {
    const change = isChange(step) || startsJob(step) ? changeIn(step) : undefined;
    const { dependsOn, restores, service } = change?.bundle ?? {};
    if (!change || !dependsOn?.length || restores || !bringsNewCode(change)) return step;
    const wait = jointWait(waitsOf(step, dependsOn, steps, context));
    if (!wait) return step;
    const isWithinService = dependsOn.some((id) => serviceOf(id) === service);
    if (!isOfManifests(change)) return withhold(withoutHook(step), wait.cause, wait.reason, wait.awaited);
    if (change.action === 'create' && !isWithinService)
      return withhold({ ...change, parts: allOrNothing(change.parts) }, wait.cause, wait.reason, wait.awaited);
    // An instance that the manifests depend on may need their ConfigMaps and accounts.
    return withholdParts(
      change,
      (each) => isNew(each) && !(each.role === 'add' && each.ref && !isCustom(each.ref.type)),
      wait,
    );
  });
}

/** What waits for the step's own migration, directly or by way of others, can't come before that. */
function waitsOf(step: Step, dependsOn: readonly string[], steps: readonly Step[], context: InstanceContext): Wait[] {
  const planned = (id: string): Step | undefined => steps.find((other) => other.id === id && !other.part);
  const bundleOf = (id: string): Bundle | undefined => {
    const instance = context.tree.service(serviceOf(id))?.instances.find((each) => each.id === id);
    return instance?.status === 'ok' ? instance.bundle : undefined;
  };
  const withDependencies = (id: string): string[] => {
    const found = new Set([id]);
    for (const each of found) for (const next of bundleOf(each)?.dependsOn ?? []) found.add(next);
    return [...found];
  };
  const awaitsStep = (id: string): boolean => {
    const other = planned(id);
    const waits = other?.type === 'withheld' ? [other] : other && isChange(other) ? waitsIn(other) : [];
    return waits.some(({ awaited }) => awaited?.includes(step.id));
  };
  const ids = new Set(dependsOn);
  const waits: Wait[] = [];
  for (const id of ids) {
    const [, ...others] = startsJob(step) ? withDependencies(id) : [];
    const isLater = others.some(awaitsStep) || (startsJob(step) && bundleOf(id)?.primary && awaitsStep(id));
    if (isLater) for (const next of bundleOf(id)?.dependsOn ?? []) ids.add(next);
    else waits.push(...[whyNotReady(id, planned(id), step.id, context) ?? []].flat());
  }
  return waits;
}

function isNew({ restarts, writes }: Part): boolean {
  return Boolean(restarts) || writes.some(createsObject);
}

function bringsNewCode(change: Change): boolean {
  if (change.action === 'create' || change.action === 'new-code' || startsJob(change)) return true;
  return isOfManifests(change) && change.writes.some(createsObject);
}

function whyNotReady(
  id: string,
  planned: Step | undefined,
  dependent: string,
  context: InstanceContext,
): Wait | undefined {
  const { selection, snapshot, evidence, tree } = context;
  const isInRun = selection.includes({ id, service: serviceOf(id) });
  const waiting = (state: string, awaited: readonly string[] = [id]): Wait => ({
    cause: 'dependency',
    reason: `It depends on ${id}, which ${state}. It goes on once that is deployed and healthy.`,
    awaited,
  });
  const found = tree.service(serviceOf(id));
  const service = found && withConfigRestarts(found, context);
  const instance = service?.instances.find((each) => each.id === id);
  if (!service || instance?.status !== 'ok')
    return waiting(instance?.status === 'skipped' ? 'has nothing to deploy' : 'has errors in its config');

  const { bundle } = instance;
  const step = planned ?? planInstance(bundle, { ...context, service, family: bundlesIn([service]) });
  // Such as a Service among the manifests that switches to the dependent's new pods.
  const later = changeIn(step)?.parts.filter(({ wait }) => wait?.awaited?.includes(dependent)) ?? [];
  const isDone = changeIn(step)?.parts.every((each) => each.role === 'remove' || later.includes(each));
  // Another shard deploys it, but nothing is sure to deploy what a run leaves out by name.
  if (step.type !== 'unchanged' && !isDone)
    return isInRun || selection.isEverything
      ? waiting('has a change pending', isInRun ? [id] : [])
      : waiting('has a change pending, and is not in this run');
  const awaited = isInRun ? [id] : [];
  if (bundle.primary) {
    if (recordIn(context, service.name).history.rollouts[bundle.instance]?.criteria)
      return waiting('has yet to pass its checks', awaited);
    const workload = snapshot.workload(refOf(bundle.primary));
    if (!workload || workload.isRolledOut) return undefined;
    return waiting(
      `has ${workload.count('availableReplicas')} of ${count(workload.replicas, 'pod')} available, and is not rolled out`,
      awaited,
    );
  }
  const judged = membersLike(bundle, isJudged, context).filter(
    ({ ref }) => !later.some((each) => each.ref && keyOf(each.ref) === keyOf(ref)),
  );
  const verdicts = judged.map(({ object, ref }) => {
    const hash = object.metadata.annotations?.[APPLIED_HASH] ?? '';
    return evidence.answerTo({ about: 'health', object: { ...ref, hash }, limit: 'none' })?.verdict;
  });
  const why = verdicts.flatMap((verdict) =>
    verdict?.state === 'complete'
      ? []
      : ((verdict?.state === 'failed' ? verdict.cause[0] : verdict?.why) ?? 'it is still to be read'),
  );
  return why.length > 0 ? waiting(`is not healthy (${why[0]?.replace(/\.$/, '')})`, awaited) : undefined;
}
