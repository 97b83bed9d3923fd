import { MANIFESTS } from '../../../config/loaded.js';
import type { PrimaryBundle } from '../../../format/bundle.js';
import { templateIn } from '../../../format/bundle.js';
import { describeRef, keyOf } from '../../../kube/resources.js';
import { isApplied } from '../../../wrappers/members/applied.js';
import type { InstanceContext } from '../context.js';
import { membersLike } from '../family.js';
import { labelledMembers } from '../members.js';
import type { Step } from '../step.js';
import { isChange, withhold } from '../step.js';
import { bridgesFor } from '../traffic/services.js';
import { isCustom, usedByPods } from './order.js';

/** New pods start only once the manifests that they use are as the tree has them. */
export function afterManifests(step: Step, bundle: PrimaryBundle, context: InstanceContext): Step {
  if (!isChange(step) || step.action === 'scale' || step.action === 'delete') return step;
  const id = `${bundle.service}.${MANIFESTS}`;
  const manifests = context.family.find(({ primary }) => !primary);
  const isBroken = !manifests && context.service?.instances.some((each) => each.id === id && each.status === 'failed');
  if (!manifests && !isBroken) return step;
  const used =
    step.action === 'related' ? [] : usedByPods(templateIn(bundle.primary), bundle.namespace, manifests?.members ?? []);
  if (!manifests) {
    const live = labelledMembers(id, context).find((each) => used.includes(keyOf(each)));
    return live && step.action !== 'create' && !bundle.restores
      ? withhold(step, 'dependency', `It uses ${describeRef(live)}, and waits until the errors in ${id} are mended.`, [
          id,
        ])
      : step;
  }
  const pending = membersLike(manifests, (member) => !isCustom(member), context).flatMap(({ object, ref, live }) =>
    used.includes(keyOf(ref)) && (!live || live.deletionTimestamp || !isApplied(object, live)) ? keyOf(ref) : [],
  );
  const writesWorkload = step.parts.some(({ role }) => role === 'template');
  const keys = [...pending, ...(writesWorkload ? bridgesFor(bundle.primary, context) : [])];
  return keys.length > 0 ? { ...step, needs: { keys, id } } : step;
}
