// An environment names one value in a secret's file. It stands for a cluster, or for several.

import { groupOf } from '../config/edition2/groups.js';
import type { Settings } from '../config/settings.js';
import type { Run } from '../config/target.js';
import { UserError } from '../errors.js';

type InCluster = Pick<Run, 'cluster' | 'settings'>;

function ownEnvironment({ cluster, settings }: InCluster): string | undefined {
  const map = settings.keys.vault_cluster_map;
  return (map ? map.get(cluster) : cluster) || undefined;
}

function clustersOf(settings: Settings): InCluster[] {
  return Array.from(settings.edition2?.clusters.keys() ?? [], (cluster) => ({ cluster, settings }));
}

export function hasEnvironment(run: InCluster): boolean {
  return ownEnvironment(run) !== undefined;
}

export function environmentOf(run: InCluster): string {
  const environment = ownEnvironment(run);
  if (environment) return environment;
  throw new UserError(`The setting vault_cluster_map has no cluster ${run.cluster}`, 'Add it, with its environment.');
}

/** The environments whose value a cluster takes, best first: its own, and its group's. */
export function environmentsOf(run: InCluster): string[] {
  const group = groupOf(run);
  return group === undefined ? [environmentOf(run)] : [environmentOf(run), group];
}

/** The clusters of a group that don't take its value, since they have one of their own among `present`. */
export function clustersWithOwnValue(settings: Settings, group: string, present: readonly string[]): string[] {
  const hasOwn = (each: InCluster): boolean => present.some((name) => name !== group && name === ownEnvironment(each));
  return clustersOf(settings).flatMap((each) => (groupOf(each) === group && hasOwn(each) ? each.cluster : []));
}

/** A cluster with no recipients of its own has its group's. Each cluster of a group must open the group's values. */
export function recipientsOf(settings: Settings, environment: string): readonly string[] | undefined {
  const listedFor = (name: string | undefined): readonly string[] | undefined =>
    name === undefined ? undefined : settings.keys.age_recipients?.get(name);
  const own = listedFor(environment);
  const related = clustersOf(settings).flatMap((each) => {
    if (groupOf(each) === environment) return listedFor(ownEnvironment(each)) ?? [];
    return !own && ownEnvironment(each) === environment ? (listedFor(groupOf(each)) ?? []) : [];
  });
  return related.length > 0 ? [...new Set([...(own ?? []), ...related])] : own;
}
