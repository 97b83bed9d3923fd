import type { Profile } from '../../config/profile.js';
import { LIMIT_RANGE_NAME, ROLE_BINDING_NAME } from '../../format/namespace.js';
import type { KubeClient, ListQuery } from '../../kube/client.js';
import { type Kind, RESOURCES } from '../../kube/resources.js';
import { fieldSelector } from '../../kube/selector.js';
import type { PlanOptions } from '../../options.js';
import { entryOf, Snapshot } from './snapshot.js';

export type Source = readonly [Kind, ListQuery];

/**
 * The lists that make up a snapshot. None selects by label: a signature counts without labels, and a stranger that
 * has one of our names must be seen.
 */
export function sourcesFor(profile: Profile, options: PlanOptions): Source[] {
  const named = (name: string): ListQuery => ({
    metadataOnly: true,
    fieldSelector: fieldSelector({ 'metadata.name': name }),
  });
  const sources: Source[] = [
    // Kubernetes puts this ConfigMap and this ServiceAccount in every namespace.
    ['ConfigMap', { fieldSelector: 'metadata.name!=kube-root-ca.crt' }],
    ['Deployment', {}],
    ['StatefulSet', {}],
    ['HorizontalPodAutoscaler', {}],
    ['PodDisruptionBudget', {}],
    ['ServiceAccount', { metadataOnly: true, fieldSelector: 'metadata.name!=default' }],
    ['Namespace', { metadataOnly: true }],
  ];
  if (profile.yelp) sources.push(['RoleBinding', named(ROLE_BINDING_NAME)], ['LimitRange', named(LIMIT_RANGE_NAME)]);
  if (profile.plainCluster || options.switchProfile) sources.push(['Service', {}]);
  return sources;
}

export interface ClusterRead {
  readonly snapshot: Snapshot;
  /** Rendering needs only these, so it can go on while the rest arrives. */
  readonly configMaps: Promise<unknown>;
  /** Rejects unless every list was read in full. */
  readonly complete: Promise<unknown>;
}

/** Starts every list at once. */
export function readCluster(client: KubeClient, sources: readonly Source[]): ClusterRead {
  const snapshot = new Snapshot();
  const lists = sources.map(async ([kind, query]) => {
    const { items } = await client.list(RESOURCES[kind], query, (item) => entryOf(kind, item));
    for (const entry of items) snapshot.put(entry);
  });
  const complete = Promise.all(lists);
  const configMaps = Promise.race([complete, ...lists.filter((_, index) => sources[index]?.[0] === 'ConfigMap')]);
  // The caller may fail on the tree, and never get to wait for these.
  configMaps.catch(() => {});
  return { snapshot, configMaps, complete };
}
