import type { Folder } from '../config/folder.js';
import { child } from '../config/node.js';
import { collectProblems } from '../config/problem.js';
import { chooseProfile, SETTINGS_FILE, saysEdition2 } from '../config/settings.js';
import type { InstanceType } from '../config/target.js';
import { clustersOf, editionHint } from '../config/tree.js';
import { UserError } from '../errors.js';
import type { TreeOptions } from '../options.js';
import { LABEL_NAME } from '../values.js';

// Which clusters a tree has, for the commands that go over all of them.

export interface ClusterFiles {
  readonly cluster: string;
  readonly eks: boolean;
}

/** Edition 2 lists its clusters in the settings. Other trees have those that their files are named after. */
export function clustersIn(root: Folder, options: TreeOptions): ClusterFiles[] {
  const listed = listedClusters(root, options);
  if (listed) return listed.map((cluster) => ({ cluster, eks: options.eks === true }));
  const types: InstanceType[] = options.eks ? ['eks'] : ['kubernetes', 'eks'];
  return types.flatMap((type) => clustersOf(root, type).map((cluster) => ({ cluster, eks: type === 'eks' })));
}

/** The settings are not checked here, so a mistake elsewhere in them hides no cluster. */
function listedClusters(root: Folder, options: TreeOptions): string[] | undefined {
  if (chooseProfile(options).profile.name === 'paasta') return undefined;
  const settings = collectProblems([], () => root.mapping(SETTINGS_FILE, []));
  if (!saysEdition2(settings)) return undefined;
  const clusters = child(settings, 'clusters');
  return clusters?.kind === 'mapping' ? [...clusters.entries.keys()] : [];
}

export function noClusters(root: Folder): UserError {
  return new UserError(
    `No service in ${root.path} has a file like kubernetes-<cluster>.yaml`,
    editionHint(root) ?? 'Check --dir, or run "aldente init".',
  );
}

export function describeCluster({ cluster, eks }: ClusterFiles): string {
  return eks ? `${cluster} (eks)` : cluster;
}

/** Throws for a selector that matches nothing in any cluster. Each map has one cluster's unmatched selectors. */
export function assertMatchedSomewhere(strays: readonly ReadonlyMap<string, UserError>[]): void {
  for (const [selector, error] of strays[0] ?? []) if (strays.every((some) => some.has(selector))) throw error;
}

/** A cluster's name becomes a label value, and a part of file names. */
export function assertClusterName(cluster: string): void {
  if (!LABEL_NAME.test(cluster))
    throw new UserError(`${JSON.stringify(cluster)} cannot name a cluster`, 'Use letters, digits, - and _.');
}
