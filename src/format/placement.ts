// Node and pod affinity from the placement keys. Both renderers use this, so what it makes must never change.

import type {
  V1Affinity,
  V1LabelSelector,
  V1NodeAffinity,
  V1NodeSelectorRequirement,
  V1PodAffinityTerm,
  V1PodAntiAffinity,
  V1TopologySpreadConstraint,
} from '@kubernetes/client-node';
import type * as z from 'zod';
import type { placementKeys } from '../config/schema/placement-keys.js';
import type { Pairs } from '../config/schema/types.js';

export type PlacementKeys = Omit<z.output<z.ZodObject<ReturnType<typeof placementKeys>>>, 'pool'>;
export type NodeSelectors = NonNullable<PlacementKeys['node_selectors']>;

export interface PlacementStyle {
  /** The node label that a name stands for. */
  nodeLabel(name: string): string;
  inOrder<T>(pairs: Pairs<T>): [string, T][];
  /** Selects the pods of a service, or of an instance. At least one of the two is given. */
  podsOf(neighbour: { readonly service?: string | undefined; readonly instance?: string | undefined }): V1LabelSelector;
}

export function nodeSelectorEntries(
  { node_selectors: selectors }: PlacementKeys,
  style: PlacementStyle,
): [string, string][] {
  return style
    .inOrder(selectors ?? new Map())
    .flatMap(([name, value]): [string, string][] =>
      typeof value === 'string' ? [[style.nodeLabel(name), value]] : [],
    );
}

export function nodeRequirements(
  selectors: NodeSelectors | null | undefined,
  style: PlacementStyle,
): V1NodeSelectorRequirement[] {
  if (!selectors) return [];
  return style.inOrder(selectors).flatMap(([name, selector]): V1NodeSelectorRequirement[] => {
    const key = style.nodeLabel(name);
    if (typeof selector === 'string' || selector.length === 0) return [];
    if (selector.every((item) => typeof item === 'string')) return [{ key, operator: 'In', values: selector }];
    return selector.map(({ operator, values, value }) => {
      if (operator === 'In' || operator === 'NotIn') return { key, operator, values };
      return { key, operator, values: value !== undefined && (operator === 'Gt' || operator === 'Lt') ? [value] : [] };
    });
  });
}

/** `more` gives requirements that come after the instance's own. */
export function affinityOf(
  keys: PlacementKeys,
  style: PlacementStyle,
  more: () => V1NodeSelectorRequirement[] = () => [],
): V1Affinity | undefined {
  const parts = { nodeAffinity: nodeAffinity(keys, style, more), podAntiAffinity: podAntiAffinity(keys, style) };
  return parts.nodeAffinity || parts.podAntiAffinity ? parts : undefined;
}

function nodeAffinity(
  keys: PlacementKeys,
  style: PlacementStyle,
  more: () => V1NodeSelectorRequirement[],
): V1NodeAffinity | undefined {
  const allowed = keys.deploy_whitelist ? [keys.deploy_whitelist] : [];
  const required = [
    ...allowed.map(([name, values]) => ({ key: style.nodeLabel(name), operator: 'In', values })),
    ...keys.deploy_blacklist.map(([name, value]) => ({
      key: style.nodeLabel(name),
      operator: 'NotIn',
      values: [value],
    })),
    ...nodeRequirements(keys.node_selectors, style),
    ...more(),
  ];
  const preferred = keys.node_selectors_preferred.map(({ weight, preferences }) => ({
    weight,
    preference: { matchExpressions: nodeRequirements(preferences, style) },
  }));
  if (required.length === 0 && preferred.length === 0) return undefined;
  return {
    requiredDuringSchedulingIgnoredDuringExecution:
      required.length > 0 ? { nodeSelectorTerms: [{ matchExpressions: required }] } : undefined,
    preferredDuringSchedulingIgnoredDuringExecution: preferred.length > 0 ? preferred : undefined,
  };
}

function podAntiAffinity(keys: PlacementKeys, style: PlacementStyle): V1PodAntiAffinity | undefined {
  if (!keys.anti_affinity && !keys.anti_affinity_preferred) return undefined;
  const avoid = (neighbour: Parameters<PlacementStyle['podsOf']>[0]): V1PodAffinityTerm[] =>
    neighbour.service === undefined && neighbour.instance === undefined
      ? []
      : [{ topologyKey: 'kubernetes.io/hostname', labelSelector: style.podsOf(neighbour) }];
  return {
    requiredDuringSchedulingIgnoredDuringExecution: keys.anti_affinity?.flatMap(avoid),
    preferredDuringSchedulingIgnoredDuringExecution: keys.anti_affinity_preferred?.flatMap((neighbour) =>
      avoid(neighbour).map((podAffinityTerm) => ({ weight: neighbour.weight, podAffinityTerm })),
    ),
  };
}

export function spreadOver(
  constraints: PlacementKeys['topology_spread_constraints'],
  pods: V1LabelSelector,
): V1TopologySpreadConstraint[] {
  return (constraints ?? []).map((constraint) => ({
    labelSelector: pods,
    topologyKey: constraint.topology_key,
    maxSkew: constraint.max_skew,
    whenUnsatisfiable: constraint.when_unsatisfiable,
    matchLabelKeys: constraint.match_label_keys ?? undefined,
  }));
}
