// Reads all of a tree's clusters at the same time. Whatever goes wrong with one costs only its own reading.

import { SETTINGS_FILE } from '../../config/settings.js';
import { openRoot, readRun } from '../../config/tree.js';
import { UserError } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import { targetFor } from '../../kube/connect.js';
import type { ClusterScope } from '../../kube/scope.js';
import type { SessionOptions } from '../../kube/session.js';
import { withClient } from '../../kube/session.js';
import { clustersIn, noClusters } from '../../offline/clusters.js';
import type { TreeOptions } from '../../options.js';
import { clusterScopeOf } from '../../reconcile/read/scope.js';
import type { ClusterColumn } from '../../results.js';

/** Everyone waits for the slowest cluster, so there is a limit even if none is asked for. */
const DEFAULT_TIMEOUT_MS = 15_000;

export interface ClusterReading<T> {
  readonly column: ClusterColumn;
  readonly value: T | undefined;
}

interface Place {
  readonly cluster: string;
  readonly scope: ClusterScope;
  /** The kubeconfig context that would be used. A pod's service account has none. */
  readonly context?: string | undefined;
  readonly error?: string | undefined;
}

/** Throws if the settings are broken, since that is no fault of any one cluster. */
export function clusterNamesIn(options: TreeOptions): string[] {
  const root = openRoot(options);
  const names = clustersIn(root, options).flatMap(({ cluster, eks }) =>
    eks === (options.eks === true) ? cluster : [],
  );
  readRun(root, { ...options, cluster: names[0], isLenient: true });
  if (names.length === 0) throw noClusters(root);
  return names;
}

/** Each of the tree's clusters, and where it is. One that must not be read has an error in its column. */
export function locateClusters(
  options: TreeOptions & SessionOptions,
): { column: ClusterColumn; scope: ClusterScope }[] {
  const names = clusterNamesIn(options);
  if (options.context && names.length > 1)
    throw new UserError(
      `--context would make one cluster of ${names.join(', ')}`,
      `Leave it out, and give each cluster its context in ${SETTINGS_FILE}.`,
    );
  const places = names.map((cluster) => placeOf(cluster, options));
  return places.map((place) => ({ column: columnOf(place, places), scope: place.scope }));
}

export async function readEachCluster<T>(
  options: TreeOptions & SessionOptions,
  read: (client: KubeClient, cluster: string) => Promise<T>,
): Promise<ClusterReading<T>[]> {
  const readings = locateClusters(options).map(async ({ column, scope }): Promise<ClusterReading<T>> => {
    if (column.error !== undefined) return { column, value: undefined };
    const session = { ...options, scope, timeoutMs: options.timeoutMs ?? DEFAULT_TIMEOUT_MS };
    try {
      return { column, value: await withClient(session, (client) => read(client, column.cluster)) };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return { column: { ...column, error: error.message }, value: undefined };
    }
  });
  return Promise.all(readings);
}

function placeOf(cluster: string, options: TreeOptions & SessionOptions): Place {
  const scope = clusterScopeOf({ ...options, cluster });
  try {
    return { cluster, scope, context: targetFor({ ...options, scope }).origin?.context };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { cluster, scope, error: error.message };
  }
}

/** Clusters may share a context if the settings say so. One that only falls back on another's is not read. */
function columnOf(place: Place, all: readonly Place[]): ClusterColumn {
  const { cluster, context, error } = place;
  const isNamed = (each: Place): boolean => each.context !== undefined && each.context === each.scope.context;
  const twins = all.filter((other) => other !== place && other.error === undefined && other.context === context);
  if (error !== undefined || twins.length === 0) return { cluster, context, error };
  const names = (some: readonly Place[]): string[] => some.map((each) => each.cluster);
  if (isNamed(place)) {
    const named = twins.filter(isNamed);
    return { cluster, context, sharesContextWith: named.length > 0 ? names(named) : undefined };
  }
  const [what, fix] =
    context === undefined
      ? ["pod's service account", 'Pass a --kubeconfig that has a context for each.']
      : [`context "${context}"`, `Set clusters.${cluster}.context in ${SETTINGS_FILE}.`];
  return { cluster, context, error: `It would be read through the same ${what} as ${names(twins).join(', ')}. ${fix}` };
}
