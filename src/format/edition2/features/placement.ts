import type { V1LabelSelector, V1PodSpec } from '@kubernetes/client-node';
import * as z from 'zod';
import type { Kit } from '../../../config/schema/kit.js';
import { placementKeys, spreadConstraints } from '../../../config/schema/placement-keys.js';
import * as t from '../../../config/schema/types.js';
import { byCodePoint, DNS_SUBDOMAIN, listAt, unlessEmpty } from '../../../values.js';
import { APP_LABEL } from '../../label-keys.js';
import type { NodeSelectors, PlacementStyle } from '../../placement.js';
import { affinityOf, nodeSelectorEntries, spreadOver } from '../../placement.js';
import type { Draft, KeysOf } from '../draft.js';
import type { KeyScope } from '../key-scope.js';
import { checkName } from '../types.js';
import { defaultSelector } from './identity.js';
import { kubernetesFields } from './kubernetes-fields.js';

const domain = t.oneOf('nodes', 'zones');

export const TOPOLOGY_KEYS = { nodes: 'kubernetes.io/hostname', zones: 'topology.kubernetes.io/zone' };

export const nodeKeys = (kit: Kit) => {
  const { pool: _, ...shared } = placementKeys(kit);
  return {
    ...shared,
    keep_apart: t
      .list(
        kit.struct({
          over: domain.optional().describe('What such pods must not share: `nodes` or `zones`. Default: `nodes`.'),
          weight: t.whole(1, 100).optional().describe('Makes it a preference, which counts this much, up to 100.'),
          labels: t
            .pairs(z.union([t.string, t.strings], 'text, or a list'))
            .optional()
            .describe("The pods' labels, each with a value or a list of values. Default: the instance's selector."),
        }),
      )
      .optional()
      .describe('Pods of the namespace to keep away from, by their labels. `anti_affinity` names them by instance.'),
    spread: z
      .union([domain.transform((one) => [one]), t.list(domain)], 'nodes, zones, or a list of both')
      .optional()
      .describe('Spread the replicas evenly over `nodes`, `zones` or both, as far as they can still be scheduled.'),
    tolerations: t
      .list(t.pairs(t.anything))
      .optional()
      .describe("The taints that the pods put up with, in Kubernetes' own spelling."),
    priority_class: t.string.optional().describe("The pods' PriorityClass."),
    topology_spread_constraints: spreadConstraints(kit)
      .optional()
      .describe("How to spread the instance's pods over zones or nodes."),
  };
};

const NODE_LABELS = new Map([
  ['instance_type', 'node.kubernetes.io/instance-type'],
  ['instance-type', 'node.kubernetes.io/instance-type'],
  ['hostname', 'kubernetes.io/hostname'],
]);

type Keys = KeysOf<typeof nodeKeys>;

export function renderPlacement(keys: Keys, { pod, selector, scope, config, selectorOf }: Draft): void {
  const style: PlacementStyle = {
    nodeLabel: (name) => NODE_LABELS.get(name) ?? name,
    inOrder: (pairs) => [...pairs].sort(([left], [right]) => byCodePoint(left, right)),
    podsOf: ({ service = config.service, instance }) => {
      if (instance === undefined) return { matchLabels: { [APP_LABEL.name]: service } };
      return service === config.service ? selectorOf(instance) : defaultSelector({ service, instance });
    },
  };
  checkPlacement(keys, scope);
  const labels = nodeSelectorEntries(keys, style);
  const written = keys.topology_spread_constraints ?? [];
  const evenly = [...new Set(keys.spread)]
    .map((over) => ({ topology_key: TOPOLOGY_KEYS[over], max_skew: 1, when_unsatisfiable: 'ScheduleAnyway' as const }))
    .filter(({ topology_key }) => !written.some((other) => other.topology_key === topology_key));
  const constraints = spreadOver([...written, ...evenly], selector);
  const tolerations = listAt(kubernetesFields(scope, ['tolerations'], 'V1Toleration[]'));
  if (tolerations.length > 0) Object.assign(pod, { tolerations });
  if (keys.priority_class !== undefined) {
    checkName(scope, ['priority_class'], keys.priority_class, 'a PriorityClass', DNS_SUBDOMAIN);
    pod.priorityClassName = keys.priority_class;
  }
  if (labels.length > 0) pod.nodeSelector = Object.fromEntries(labels);
  pod.affinity = affinityOf(keys, style);
  if (constraints.length > 0) pod.topologySpreadConstraints = constraints;

  // A term looks only in the pod's own namespace unless it says otherwise, and each service has its own.
  const {
    requiredDuringSchedulingIgnoredDuringExecution: required = [],
    preferredDuringSchedulingIgnoredDuringExecution: preferred = [],
  } = pod.affinity?.podAntiAffinity ?? {};
  const neighbours = [...(keys.anti_affinity ?? []), ...(keys.anti_affinity_preferred ?? [])];
  for (const [index, term] of [...required, ...preferred.map(({ podAffinityTerm }) => podAffinityTerm)].entries()) {
    if ((neighbours[index]?.service ?? config.service) !== config.service) term.namespaceSelector = {};
  }
  for (const rule of keys.keep_apart ?? []) keepApart(rule, pod, selector);
}

function keepApart(
  { over = 'nodes', weight, labels }: NonNullable<Keys['keep_apart']>[number],
  pod: V1PodSpec,
  own: V1LabelSelector,
): void {
  const entries = [...(labels ?? [])];
  const labelSelector = {
    matchLabels: unlessEmpty(
      Object.fromEntries(entries.flatMap(([key, value]) => (typeof value === 'string' ? [[key, value]] : []))),
    ),
    matchExpressions: unlessEmpty(
      entries.flatMap(([key, values]) => (typeof values === 'string' ? [] : { key, operator: 'In', values })),
    ),
  };
  const term = { topologyKey: TOPOLOGY_KEYS[over], labelSelector: entries.length > 0 ? labelSelector : own };
  const avoided = { ...pod.affinity?.podAntiAffinity };
  const {
    requiredDuringSchedulingIgnoredDuringExecution: required = [],
    preferredDuringSchedulingIgnoredDuringExecution: preferred = [],
  } = avoided;
  if (weight === undefined) avoided.requiredDuringSchedulingIgnoredDuringExecution = [...required, term];
  else avoided.preferredDuringSchedulingIgnoredDuringExecution = [...preferred, { weight, podAffinityTerm: term }];
  pod.affinity = { ...pod.affinity, podAntiAffinity: avoided };
}

function checkPlacement(keys: Keys, scope: KeyScope): void {
  checkSelectors(keys.node_selectors, scope.within('node_selectors'));
  for (const [index, { preferences }] of keys.node_selectors_preferred.entries()) {
    const within = scope.within('node_selectors_preferred', index, 'preferences');
    checkSelectors(preferences, within);
    for (const [label, value] of preferences)
      if (typeof value === 'string') within.error([label], 'a preference takes a list', `Write [${value}].`);
  }
  for (const key of ['anti_affinity', 'anti_affinity_preferred'] as const) {
    if (keys[key] === null) scope.noEffect([key], 'it names no pods');
    for (const [index, { service, instance }] of (keys[key] ?? []).entries()) {
      if (service === undefined && instance === undefined)
        scope.error([key, index], 'this names no pods', 'Give it a service or an instance.');
    }
  }
}

function checkSelectors(selectors: NodeSelectors | undefined, scope: KeyScope): void {
  for (const [label, selector] of selectors ?? []) {
    if (typeof selector === 'string') continue;
    if (selector.length === 0) scope.error([label], 'this list has no values', 'List a value, or remove it.');
    for (const [index, item] of selector.entries()) {
      if (typeof item === 'string') continue;
      if (!item.operator.endsWith('In')) scope.noEffect([label, index, 'values'], `the operator is ${item.operator}`);
      if (!/^[GL]t$/.test(item.operator)) scope.noEffect([label, index, 'value'], `the operator is ${item.operator}`);
    }
  }
}
