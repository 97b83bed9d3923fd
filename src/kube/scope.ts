import { SETTINGS_FILE } from '../config/settings.js';
import type { ListQuery } from './list.js';
import type { ObjectRef, ResourceType } from './resources.js';
import { describeRef } from './resources.js';

/** The kubeconfig context and the namespaces that a tree's settings give for a cluster. */
export interface ClusterScope {
  readonly context: string | undefined;
  /** With these, no request is sent for any other namespace, or for an object that has none. */
  readonly namespaces: readonly string[] | undefined;
}

export const NO_SCOPE: ClusterScope = { context: undefined, namespaces: undefined };

export function isInScope({ namespaces }: ClusterScope, { namespace }: Pick<ObjectRef, 'namespace'>): boolean {
  return namespaces === undefined || (namespace !== undefined && namespaces.includes(namespace));
}

/** The queries that together give all that a query asks for within the scope. */
export function queriesInScope(scope: ClusterScope, type: ResourceType, query: ListQuery): ListQuery[] {
  if (isInScope(scope, query)) return [query];
  if (type.clusterScoped || query.namespace !== undefined) return [];
  return [...new Set(scope.namespaces)].map((namespace) => ({ ...query, namespace }));
}

/** Why an object is out of reach, and what to do about it. */
export function describeOutside({ namespaces = [] }: ClusterScope, ref: ObjectRef): string {
  const limit = `${SETTINGS_FILE} limits this cluster to ${namespaces.length === 1 ? 'the namespace' : 'the namespaces'} ${namespaces.join(', ')}`;
  return ref.namespace === undefined
    ? `${describeRef(ref)} belongs to no namespace, and ${limit}. Have the cluster's administrator make it, and remove it here.`
    : `${describeRef(ref)} is out of reach: ${limit}. Add ${ref.namespace} to its namespaces, or use one of those.`;
}
