import { TOPOLOGY_KEYS } from '../../../format/edition2/features/placement.js';
import type { Fields } from '../../../values.js';
import { at, listAt, recordAt, unlessEmpty } from '../../../values.js';
import { defined } from '../../objects.js';
import { isSame } from '../meaning.js';
import type { Proposal } from './proposal.js';
import { each, only } from './proposal.js';

/** `pod` is the pod's `spec`. */
export function proposePlacement(pod: unknown, instance: string, selector: unknown): Proposal[] {
  const constraints = listAt(pod, 'topologySpreadConstraints').map((constraint) =>
    defined({
      topology_key: at(constraint, 'topologyKey'),
      max_skew: unless(1, at(constraint, 'maxSkew')),
      when_unsatisfiable: unless('ScheduleAnyway', at(constraint, 'whenUnsatisfiable')),
      match_label_keys: at(constraint, 'matchLabelKeys'),
    }),
  );
  const domains = constraints.flatMap((constraint) =>
    Object.entries(TOPOLOGY_KEYS).flatMap(([name, key]) => (isSame(constraint, { topology_key: key }) ? name : [])),
  );
  const labels = recordAt(pod, 'nodeSelector');
  const nodes = at(pod, 'affinity', 'nodeAffinity');
  const [required] = listAt(nodes, 'requiredDuringSchedulingIgnoredDuringExecution', 'nodeSelectorTerms');
  const preferred = listAt(nodes, 'preferredDuringSchedulingIgnoredDuringExecution').map((term) => ({
    weight: at(term, 'weight'),
    preferences: requirementsIn(at(term, 'preference')),
  }));
  return [
    [{ ...labels, ...requirementsIn(required) }, labels].flatMap((all) => only({ node_selectors: unlessEmpty(all) })),
    only({ node_selectors_preferred: unlessEmpty(preferred) }),
    [
      ...only({ spread: domains.length > 1 ? domains : domains[0] }),
      ...only({ topology_spread_constraints: unlessEmpty(constraints) }),
    ].slice(domains.length > 0 && domains.length < constraints.length ? 1 : 0),
    ...each({ tolerations: at(pod, 'tolerations'), priority_class: at(pod, 'priorityClassName') }),
    proposeAvoidance(at(pod, 'affinity', 'podAntiAffinity'), instance, selector),
  ];
}

function proposeAvoidance(avoided: unknown, instance: string, selector: unknown): Proposal {
  const ruleOf = (term: unknown, weight?: unknown): Fields => {
    const pods = at(term, 'labelSelector');
    return defined({
      over: at(term, 'topologyKey') === TOPOLOGY_KEYS.zones ? 'zones' : undefined,
      weight,
      labels: isSame(pods, selector) ? undefined : { ...recordAt(pods, 'matchLabels'), ...requirementsIn(pods) },
    });
  };
  const rules = [
    ...listAt(avoided, 'requiredDuringSchedulingIgnoredDuringExecution').map((term) => ruleOf(term)),
    ...listAt(avoided, 'preferredDuringSchedulingIgnoredDuringExecution').map((preference) =>
      ruleOf(at(preference, 'podAffinityTerm'), at(preference, 'weight')),
    ),
  ];
  const [rule, another] = rules;
  if (!rule || another || rule.over || rule.labels) return only({ keep_apart: unlessEmpty(rules) });
  if (rule.weight === undefined) return only({ anti_affinity: { instance } });
  return only({ anti_affinity_preferred: defined({ instance, weight: unless(100, rule.weight) }) });
}

function requirementsIn(term: unknown): Fields {
  const entries = listAt(term, 'matchExpressions').map((requirement) => {
    const { key, operator, values } = recordAt(requirement);
    return [key, operator === 'In' ? values : [defined({ operator, values })]];
  });
  return Object.fromEntries(entries);
}

function unless(byDefault: unknown, value: unknown): unknown {
  return value === byDefault ? undefined : value;
}
