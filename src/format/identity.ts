import type { Target } from '../config/target.js';
import type { Labels, Metadata } from './bundle.js';
import { ALDENTE_LABEL, PAASTA_LABEL } from './label-keys.js';

export interface Identity {
  readonly id: string;
  readonly service: string;
  readonly instance: string;
  readonly cluster: string | undefined;
  readonly tree: string | undefined;
  readonly configSha: string | undefined;
  /** The label keys that say so: our own, or PaaSTA's. */
  readonly keys: typeof ALDENTE_LABEL | typeof PAASTA_LABEL;
}

export function identityOf(labels: Readonly<Record<string, string | undefined>>): Identity | undefined {
  const keys = labels[ALDENTE_LABEL.service] === undefined ? PAASTA_LABEL : ALDENTE_LABEL;
  const service = labels[keys.service];
  const instance = labels[keys.instance];
  if (!service || !instance) return undefined;
  return {
    id: `${service}.${instance}`,
    service,
    instance,
    cluster: labels[keys.cluster],
    tree: labels[ALDENTE_LABEL.tree],
    configSha: labels[keys.configSha],
    keys,
  };
}

export function identityLabels(target: Target, { service, instance }: Pick<Identity, 'service' | 'instance'>): Labels {
  const labels: Labels = {};
  if (target.tree !== undefined) labels[ALDENTE_LABEL.tree] = target.tree;
  labels[ALDENTE_LABEL.cluster] = target.cluster;
  labels[ALDENTE_LABEL.service] = service;
  labels[ALDENTE_LABEL.instance] = instance;
  return labels;
}

/** Labels the object itself with the name of the tree, if that has one. A pod template never gets this label. */
export function withTree<T extends { readonly metadata: Metadata }>(object: T, { tree }: Pick<Target, 'tree'>): T {
  if (tree === undefined) return object;
  return {
    ...object,
    metadata: { ...object.metadata, labels: { ...object.metadata.labels, [ALDENTE_LABEL.tree]: tree } },
  };
}

/** An object with no tree's name may be taken over by any tree. One with a name belongs to that tree alone. */
export function otherTreeOf(
  { labels }: { readonly labels: Readonly<Labels> },
  { tree }: Pick<Target, 'tree'>,
): string | undefined {
  return labels[ALDENTE_LABEL.tree] === tree ? undefined : labels[ALDENTE_LABEL.tree];
}
