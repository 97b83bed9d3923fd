import { DISRUPTION_BUDGET_SHAPE } from '../../diff/kind-shapes.js';
import { conventionOf } from '../../format/convention.js';
import type { Identity } from '../../format/identity.js';
import { identityOf } from '../../format/identity.js';
import type { LiveObject } from '../../kube/live.js';
import { stringsAt } from '../../values.js';
import { NO_UPDATE, specOf } from '../update.js';
import type { Patcher } from './patcher.js';
import { patchMember, patchOwnedFields } from './patcher.js';

export const DISRUPTION_BUDGET: Patcher = {
  update(wanted, live) {
    if (conventionOf(wanted).listsFields) return patchOwnedFields(DISRUPTION_BUDGET_SHAPE, live, wanted);
    // Someone has set the budget by hand, and a PDB can't have both fields.
    if (live.spec.minAvailable !== undefined) return NO_UPDATE;
    const { maxUnavailable, unhealthyPodEvictionPolicy } = specOf(wanted);
    return patchMember(DISRUPTION_BUDGET_SHAPE, live, wanted, { maxUnavailable, unhealthyPodEvictionPolicy });
  },
  pointsAt: (live, id) => selectedInstance(live)?.id === id,
  isAboutScaling: true,
  yieldsToStranger: true,
};

export function selectedInstance({ spec }: LiveObject): Identity | undefined {
  return identityOf(stringsAt(spec, 'selector', 'matchLabels'));
}
