import { SETTINGS_FILE } from '../../config/settings.js';
import { identityOf, otherTreeOf } from '../../format/identity.js';
import type { LiveObject } from '../../kube/live.js';
import { describeRef } from '../../kube/resources.js';
import { selectedInstance } from '../../wrappers/members/disruption-budget.js';
import { isShared } from '../../wrappers/members/ownership.js';
import type { PlanContext } from './context.js';

// Whether an instance may have the object that already has a name it wants.

export type Ownership =
  | { readonly type: 'own' }
  /** Another instance of this tree had it, and no longer wants it. */
  | { readonly type: 'handover'; readonly from: string }
  /** It has no owner, and is taken over. */
  | { readonly type: 'adoption' }
  | { readonly type: 'stranger'; readonly reason: string; readonly isAdoptable?: boolean };

const OWN: Ownership = { type: 'own' };

/** For edition 2. In edition 1 an object is the instance's own or a stranger, by PaaSTA's labels. */
export function ownershipOf(live: LiveObject, id: string, context: PlanContext): Ownership {
  const { target, options, tree } = context;
  const refuse = (what: string, fix = 'Delete it, or use another name.'): Ownership => ({
    type: 'stranger',
    reason: `${describeRef(live)} ${what}. ${fix}`,
  });
  const [controller] = live.ownerReferences;
  if (controller)
    return refuse(`is owned by ${controller.kind} ${controller.name}`, 'Use another name, or delete its owner.');
  const otherTree = otherTreeOf(live, target);
  if (otherTree) {
    const undo = `If that is this tree, put "tree: ${otherTree}" back in ${SETTINGS_FILE}.`;
    return refuse(`belongs to the tree ${otherTree}`, `Remove it there, or use another name. ${undo}`);
  }

  const identity = identityOf(live.labels);
  if (identity?.cluster !== undefined && identity.cluster !== target.cluster)
    return refuse(
      `is labelled for cluster ${identity.cluster}`,
      `Check the context. If you have renamed the cluster in ${SETTINGS_FILE}, call it ${identity.cluster} again.`,
    );
  if (
    identity?.id === id ||
    (!identity && live.type.kind === 'PodDisruptionBudget' && selectedInstance(live)?.id === id)
  )
    return OWN;
  if (identity) {
    const isReleased = identity.tree === target.tree && tree.isKnown(identity.service);
    return isReleased
      ? { type: 'handover', from: identity.id }
      : refuse(`belongs to ${identity.id}`, `If ${identity.id} no longer wants it, run a pass over the whole tree.`);
  }
  if (options.adopt || isShared(live)) return { type: 'adoption' };
  const reason = `${describeRef(live)} exists, and was not made by this tree. Give --adopt to take it over, or use another name.`;
  return { type: 'stranger', reason, isAdoptable: true };
}
