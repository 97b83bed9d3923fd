import { UserError } from '../errors.js';
import type { TreeOptions } from '../options.js';
import type { FreezeSchedule } from './freeze-schedule.js';
import { nearest } from './node.js';
import { ConfigError } from './problem.js';
import type { Profile } from './profile.js';
import { didYouMean } from './schema/explain.js';
import type { Settings } from './settings.js';

export type InstanceType = 'kubernetes' | 'eks';

/** Where a run operates, and whose objects it may touch. It is resolved once, from the flags and the settings. */
export interface Target {
  readonly cluster: string;
  readonly type: InstanceType;
  readonly tree: string | undefined;
  /** Whether the tree has any settings. One that has lost its settings file has lost its name too. */
  readonly hasSettings: boolean;
  readonly profile: Profile;
  /** The config format. The `paasta` profile counts as edition 1. */
  readonly edition: 1 | 2;
  /** The kubeconfig context that the settings give for the cluster. */
  readonly context: string | undefined;
  /** The only namespaces that the run may read and write, if the settings limit it. */
  readonly namespaces: readonly string[] | undefined;
  /** The namespace of holds, autoscaling overrides and the inventory. */
  readonly stateNamespace: string;
  /** How many revisions of a service are kept. */
  readonly history: number;
  readonly prometheus?: PrometheusSetting | undefined;
  readonly freeze?: readonly FreezeSchedule[] | undefined;
}

export interface PrometheusSetting {
  readonly url: string;
  readonly token_env?: string | undefined;
}

/** What all instances of a run share. */
export interface Run extends Target {
  readonly settings: Settings;
  /** The commit of the tree, from `.metadata.json`. */
  readonly soaConfigsSha: string;
  /** The services that `authenticating.yaml` lists. */
  readonly authenticating: ReadonlySet<string>;
}

/** The target of a tree that has no settings. PaaSTA keeps its autoscaling overrides in the namespace `paasta`. */
export function defaultTarget(cluster: string, profile: Profile): Target {
  return {
    cluster,
    type: 'kubernetes',
    tree: undefined,
    hasSettings: false,
    profile,
    edition: 1,
    context: undefined,
    namespaces: undefined,
    stateNamespace: 'paasta',
    history: 10,
  };
}

/** The run alone, of something that extends one. */
export function runOf({
  cluster,
  type,
  tree,
  hasSettings,
  profile,
  edition,
  context,
  namespaces,
  stateNamespace,
  history,
  prometheus,
  freeze,
  settings,
  soaConfigsSha,
  authenticating,
}: Run): Run {
  return {
    cluster,
    type,
    tree,
    hasSettings,
    profile,
    edition,
    context,
    namespaces,
    stateNamespace,
    history,
    prometheus,
    freeze,
    settings,
    soaConfigsSha,
    authenticating,
  };
}

/** Resolves the target from the flags and the settings. It gives `undefined` if neither names a cluster. */
export function targetOf({ keys, edition2, profile, source }: Settings, options: TreeOptions): Target | undefined {
  // PaaSTA's system config has a `clusters` of its own, which is a list of names.
  const clusters = edition2?.clusters ?? (profile.plainCluster ? keys.clusters : undefined);
  const [only, another] = clusters?.keys() ?? [];
  const cluster = options.cluster ?? keys.cluster ?? (another === undefined ? only : undefined);
  if (cluster === undefined || cluster === '') return undefined;
  if (edition2 && !edition2.clusters.has(cluster)) {
    const names = [...edition2.clusters.keys()];
    const suggestion = didYouMean(cluster, names);
    const members = names.filter((name) => edition2.clusters.get(name)?.group === cluster);
    const otherwise = suggestion ? `Did you mean ${suggestion}?` : `Add it, or use one of ${names.join(', ')}.`;
    const fix = members.length > 0 ? `That is a group. Use one of ${members.join(', ')}.` : otherwise;
    throw ConfigError.at(nearest(source, ['clusters']), `there is no cluster ${cluster} here`, fix);
  }
  if (edition2 && options.eks) throw new UserError('Edition 2 has no eks files', 'Leave out --eks.');
  const { context, namespaces, state_namespace: ofCluster } = clusters?.get(cluster) ?? {};
  const fallback = defaultTarget(cluster, profile);
  const stateNamespace =
    ofCluster ?? keys.state_namespace ?? namespaces?.[0] ?? (edition2 ? 'aldente' : fallback.stateNamespace);
  if (namespaces && !namespaces.includes(stateNamespace)) {
    const message = `the state_namespace ${stateNamespace} is not one of the namespaces of ${cluster}`;
    throw ConfigError.at(
      nearest(source, ['clusters', cluster, 'namespaces']),
      message,
      'Add it here, or give this cluster a state_namespace of its own.',
    );
  }
  const type = options.eks ? 'eks' : 'kubernetes';
  return {
    ...fallback,
    type,
    tree: keys.tree,
    hasSettings: source.entries.size > 0,
    edition: edition2 ? 2 : 1,
    context,
    namespaces,
    stateNamespace,
    history: edition2?.history ?? fallback.history,
    prometheus: edition2?.clusters.get(cluster)?.prometheus ?? edition2?.prometheus,
    freeze: edition2?.clusters.get(cluster)?.freeze ?? edition2?.freeze,
  };
}
