import { hasClaimTemplates, hasPrimary } from '../format/bundle.js';
import { identityOf } from '../format/identity.js';
import { createsObject } from '../kube/write.js';
import { SHARED_SERVICE } from '../secrets/file.js';
import { isRoute, refOf } from '../wrappers/kinds.js';
import type { PlanInput } from './plan/context.js';
import { sizedLike } from './plan/replicas.js';
import type { Step } from './plan/step.js';
import { changeIn } from './plan/step.js';

// Which steps a run can't judge from only a part of the fleet.

/**
 * The delete guards judge the whole fleet. An object that is someone else's, or that instances share, may be wanted by
 * two services at once. So may a new object, if the other service is in another shard.
 */
export function touchesOthers(step: Step, input: PlanInput): boolean {
  const { options } = input;
  if (needsWholeTree(step, input)) return true;
  if (step.type === 'withheld' && step.cause === 'stranger') return true;
  const change = changeIn(step);
  if (!change || change.subject === 'cluster') return false;
  if (change.orphan || change.move || change.action === 'delete' || change.secret?.owner === SHARED_SERVICE)
    return true;
  if (change.prerequisites.some(({ verb }) => verb === 'patch')) return true;
  return options.shard !== undefined && [...change.prerequisites, ...change.writes].some(createsObject);
}

/**
 * Whether a run that has read only some services can't judge the step. A Service or a route that goes may be one of many,
 * or have moved to another service. A new workload may be the renamed successor of one that has volumes, more pods or
 * its host. What it depends on may be in any service.
 */
export function needsWholeTree(step: Step, { snapshot }: PlanInput): boolean {
  const change = changeIn(step);
  if (change?.subject !== 'instance') return false;
  if (
    change.unexposes?.length ||
    (change.bundle?.dependsOn?.length && !change.bundle.restores && change.action !== 'scale')
  )
    return true;
  if (change.parts.some(({ ref }) => ref && isRoute(ref)) && !change.bundle?.restores) return true;
  if (change.action !== 'create' || change.move || !hasPrimary(change.bundle)) return false;
  const hasOthersService = change.bundle.members.some(
    (member) =>
      member.kind === 'Service' &&
      (identityOf(snapshot.get(refOf(member))?.labels ?? {})?.id ?? change.id) !== change.id,
  );
  const { primary } = change.bundle;
  const isElastic = sizedLike(Infinity, change.bundle) !== primary;
  return hasClaimTemplates(primary) || hasOthersService || isElastic;
}
