import { serviceOf } from '../../config/selector.js';
import { APPLIED_HASH } from '../../format/label-keys.js';
import { bundlesIn } from '../../format/render.js';
import { createsObject } from '../../kube/write.js';
import { count } from '../../values.js';
import { isJudged } from '../../wrappers/health.js';
import { refOf } from '../../wrappers/kinds.js';
import { withConfigRestarts } from './config-restarts.js';
import type { InstanceContext } from './context.js';
import { membersLike } from './family.js';
import { planInstance } from './instance.js';
import { isCustom } from './manifests/order.js';
import { startsJob, withoutHook } from './migrations.js';
import type { Part } from './parts.js';
import { jointWait } from './parts.js';
import type { Change, Step } from './step.js';
import { changeIn, isChange, isOfManifests, withhold, withholdParts } from './step.js';
import type { Wait } from './waits.js';

/** A create or new code, and the migration before it, wait until what `depends_on` names has nothing pending and is healthy. */
export function awaitDependencies(steps: readonly Step[], context: InstanceContext): Step[] {
  return steps.map((step) => {
    const change = isChange(step) || startsJob(step) ? changeIn(step) : undefined;
    const { dependsOn, restores, service } = change?.bundle ?? {};
    if (!change || !dependsOn?.length || restores || !bringsNewCode(change)) return step;
    const waits = dependsOn.flatMap((id) => {
      const own = steps.find((other) => other.id === id && !other.part);
      // It waits for our migration in turn.
      if (own?.type === 'withheld' && own.awaited?.includes(step.id) && startsJob(step)) return [];
      return whyNotReady(id, own, context) ?? [];
    });
    const wait = jointWait(waits);
    if (!wait) return step;
    const isWithinService = dependsOn.some((id) => serviceOf(id) === service);
    if (!isOfManifests(change) || (change.action === 'create' && !isWithinService))
      return withhold(withoutHook(step), wait.cause, wait.reason, wait.awaited);
    // An instance that the manifests depend on may need their ConfigMaps and accounts.
    return withholdParts(
      change,
      (each) => isNew(each) && !(each.role === 'add' && each.ref && !isCustom(each.ref.type)),
      wait,
    );
  });
}

function isNew({ restarts, writes }: Part): boolean {
  return Boolean(restarts) || writes.some(createsObject);
}

function bringsNewCode(change: Change): boolean {
  if (change.action === 'create' || change.action === 'new-code' || startsJob(change)) return true;
  return isOfManifests(change) && change.writes.some(createsObject);
}

function whyNotReady(id: string, planned: Step | undefined, context: InstanceContext): Wait | undefined {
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
  const isOnlyRemoving = changeIn(step)?.parts.every(({ role }) => role === 'remove');
  // Another shard deploys it, but nothing is sure to deploy what a run leaves out by name.
  if (step.type !== 'unchanged' && !isOnlyRemoving)
    return isInRun || selection.isEverything
      ? waiting('has a change pending', isInRun ? [id] : [])
      : waiting('has a change pending, and is not in this run');
  const awaited = isInRun ? [id] : [];
  if (bundle.primary) {
    const workload = snapshot.workload(refOf(bundle.primary));
    if (!workload || workload.isRolledOut) return undefined;
    return waiting(
      `has ${workload.count('availableReplicas')} of ${count(workload.replicas, 'pod')} available, and is not rolled out`,
      awaited,
    );
  }
  const verdicts = membersLike(bundle, isJudged, context).map(({ object, ref }) => {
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
