import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import { DNS_SUBDOMAIN } from '../../../values.js';
import type { Draft, KeysOf } from '../draft.js';
import { addMember } from '../draft.js';
import { checkName, countOrPercent } from '../types.js';
import type { bounceKeys } from './bounce.js';
import { unavailable } from './bounce.js';

export const disruptionBudgetKeys = (kit: Kit) => ({
  disruption_budget: t
    .nullable(
      kit.struct({
        max_unavailable: countOrPercent.optional().describe('How many pods may be evicted at a time. Default: 1.'),
        min_available: countOrPercent.optional().describe('How many pods must stay available.'),
        name: t.string.optional().describe("The PDB's name. Default: the workload's."),
      }),
    )
    .optional()
    .describe('The PodDisruptionBudget, or `null` for none.'),
  unhealthy_pod_eviction_policy: t
    .oneOf('IfHealthyBudget', 'AlwaysAllow')
    .optional()
    .describe(
      'With `AlwaysAllow`, the PDB never protects a pod that is not ready. That is the default, unless `disruption_budget` gives a number.',
    ),
});

type Keys = KeysOf<typeof disruptionBudgetKeys> & KeysOf<typeof bounceKeys>;

/** `findRival` names another PDB for the same pods. */
export function renderDisruptionBudget(keys: Keys, draft: Draft, findRival: () => string | undefined): void {
  const { disruption_budget: budget = {}, unhealthy_pod_eviction_policy: unhealthyPodEvictionPolicy } = keys;
  const { selector, kind } = draft;
  const scope = draft.scope.within('disruption_budget');
  if (budget === null || kind === 'CronJob') {
    if (budget) scope.noEffect([], 'a CronJob has no PDB');
    draft.scope.noEffect(['unhealthy_pod_eviction_policy'], 'there is no PDB');
    return;
  }
  const { name = draft.name, min_available: minAvailable, max_unavailable: written } = budget;
  if (minAvailable !== undefined && written !== undefined)
    scope.error(['min_available'], 'a PDB takes only one of this and max_unavailable', 'Remove one of the two.');
  if (budget.name !== undefined) checkName(scope, ['name'], name, 'a PDB', DNS_SUBDOMAIN);
  const isDefault = (minAvailable ?? written) === undefined;
  const rival = findRival();
  if (rival && isDefault) {
    for (const key of ['disruption_budget', 'unhealthy_pod_eviction_policy'])
      draft.scope.noEffect([key], `${rival} takes the place of the default one`);
    return;
  }
  if (rival)
    scope.warn([], `${rival} selects the same pods, and a pod with two PDBs can't be evicted`, 'Keep one of the two.');

  const maxUnavailable = isDefault ? (unavailable(keys.bounce_margin_factor) ?? 1) : written;
  const spec = { selector, maxUnavailable, minAvailable, unhealthyPodEvictionPolicy };
  // Kubernetes rounds a percentage up, so only 0% lets no pod go.
  const drainable = {
    ...spec,
    maxUnavailable: maxUnavailable === '0%' ? 1 : maxUnavailable,
    unhealthyPodEvictionPolicy: unhealthyPodEvictionPolicy ?? 'AlwaysAllow',
  };
  addMember(draft, 'policy/v1', 'PodDisruptionBudget', { name }, { spec }, isDefault ? { spec: drainable } : {});
}
