// An environment names one value in a secret's file. It stands for a cluster, or for several.

import { groupOf } from '../config/edition2/groups.js';
import type { Settings } from '../config/settings.js';
import type { Run } from '../config/target.js';
import { UserError } from '../errors.js';
import { unlessEmpty } from '../values.js';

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

/** With no recipients of its own, a cluster has its group's, and a group has those of its clusters. */
export function recipientsOf(settings: Settings, environment: string): readonly string[] | undefined {
  const listedFor = (name: string | undefined): readonly string[] | undefined =>
    name === undefined ? undefined : settings.keys.age_recipients?.get(name);
  const inherited = (each: InCluster): readonly string[] | undefined => {
    if (ownEnvironment(each) === environment) return listedFor(groupOf(each));
    return groupOf(each) === environment ? listedFor(ownEnvironment(each)) : undefined;
  };
  return listedFor(environment) ?? unlessEmpty(clustersOf(settings).flatMap((each) => inherited(each) ?? []));
}
