import { serviceOf } from '../../config/selector.js';
import { identityOf } from '../../format/identity.js';
import { describeRef } from '../../kube/resources.js';
import { labelledOwner } from '../../wrappers/members/ownership.js';
import { definitionRef, isCustom } from '../plan/manifests/order.js';
import type { Part } from '../plan/parts.js';
import { isChange, withholdParts } from '../plan/step.js';
import type { Guard } from './attempts.js';

/**
 * A resource with a finalizer can only go while its operator runs. So the service that it belongs to, and the one that
 * has its CRD, lose nothing else until it has gone.
 */
export const keepOperators: Guard = (steps, { snapshot, target, options }) => {
  const removals = steps.filter(isChange).filter(({ subject, orphan }) => subject !== 'secret' && orphan);
  if (removals.length === 0 || options.force) return steps;
  const terminating = [...snapshot.eachLabelled()].filter(
    (live) => live.deletionTimestamp && labelledOwner(live, target),
  );
  const leaving = [...terminating, ...removals.flatMap(({ orphan }) => orphan?.objects ?? [])].filter(
    (live) => isCustom(live.type) && live.finalizers.length > 0,
  );
  const awaited = new Map(
    leaving.flatMap((live) =>
      [live, snapshot.get(definitionRef(live.type))].flatMap((each) => {
        const service = each && identityOf(each.labels)?.service;
        return service === undefined ? [] : [[service, live]];
      }),
    ),
  );
  return steps.map((step) => {
    const live = isChange(step) && step.subject === 'instance' && step.orphan && awaited.get(serviceOf(step.id));
    if (!live) return step;
    const reason = `The rest stays until ${describeRef(live)} has gone, since its finalizers (${live.finalizers.join(', ')}) may need it. If nothing is left to run them, remove them by hand.`;
    const isOther = ({ role, ref }: Part): boolean => role === 'remove' && !(ref && isCustom(ref.type));
    return withholdParts(step, isOther, { cause: 'terminating', reason });
  });
};
