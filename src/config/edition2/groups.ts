// Files and folders are named after a cluster, or after a group of clusters.

import type { Run } from '../target.js';

type Where = Pick<Run, 'settings' | 'cluster'>;

export function groupOf({ settings, cluster }: Where): string | undefined {
  return settings.edition2?.clusters.get(cluster)?.group;
}

export function groupNames({ settings }: Pick<Run, 'settings'>): string[] {
  return [...new Set([...(settings.edition2?.clusters.values() ?? [])].flatMap(({ group }) => group ?? []))];
}

export function clustersInGroup({ settings }: Pick<Run, 'settings'>, group: string): string[] {
  return [...(settings.edition2?.clusters ?? [])].flatMap(([name, keys]) => (keys.group === group ? name : []));
}

/** What this cluster's files are named after, weakest first. */
export function ownSuffixes(run: Where): string[] {
  return [groupOf(run) ?? [], run.cluster].flat();
}

/** What any cluster's files are named after. */
export function everySuffix(run: Pick<Run, 'settings'>): string[] {
  return [...(run.settings.edition2?.clusters.keys() ?? []), ...groupNames(run)];
}
