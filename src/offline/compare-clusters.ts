import { Selection } from '../config/selector.js';
import { readSettings } from '../config/settings.js';
import { openRoot } from '../config/tree.js';
import type { UserError } from '../errors.js';
import type { CompareOptions } from '../options.js';
import type { Step } from '../reconcile/plan/step.js';
import type { Sources } from '../reconcile/read/sources.js';
import { unmatched } from '../reconcile/read/tree.js';
import type { ClusterReport, ClustersReport } from '../results.js';
import { readIfPresent, withBase } from './base-tree.js';
import type { ClusterFiles } from './clusters.js';
import { assertMatchedSomewhere, clustersIn, describeCluster, noClusters } from './clusters.js';
import { compareSources, ofBase, withSignatures } from './compare-trees.js';

// Compares two versions of a tree, for every cluster that either of them has.

export interface ClusterDiff extends ClusterReport {
  readonly steps: readonly Step[];
}

interface Versions {
  readonly files: ClusterFiles;
  readonly base: Sources | undefined;
  readonly current: Sources | undefined;
  /** The selectors that match nothing in this cluster. */
  readonly strays: ReadonlyMap<string, UserError>;
}

export async function compareAllClusters(options: CompareOptions): Promise<ClusterDiff[]> {
  const selectors = options.selectors ?? [];
  const selection = new Selection(selectors);
  const root = openRoot(options);
  // Broken settings must not look like a tree whose clusters were all removed.
  readSettings(root, options);

  const versions = await withBase(options, async (where) => {
    const listed = [...clustersIn(root, options), ...clustersIn(openRoot(where), { ...options, ...where })];
    const unique = [...new Map(listed.map((files) => [describeCluster(files), files])).values()];
    const found: Versions[] = [];
    for (const files of unique) {
      const base = await readIfPresent({ ...ofBase(options, where), ...files }, selection);
      const current = await readIfPresent({ ...withSignatures(options), ...files }, selection);
      const latest = current ?? base;
      if (latest) found.push({ files, base, current, strays: unmatched(latest, selection) });
    }
    return found;
  });
  if (!versions.some(({ current }) => current)) throw noClusters(root);
  assertMatchedSomewhere(versions.map(({ strays }) => strays));

  const diffs: ClusterDiff[] = [];
  for (const { files, base, current, strays } of versions) {
    const matched = selectors.filter((selector) => !strays.has(selector));
    if (selectors.length > 0 && matched.length === 0) continue;
    if (current) {
      const diff = await compareSources(base, current, new Selection(matched), options);
      diffs.push({ ...files, presence: base ? 'kept' : 'added', ...diff });
    } else {
      const instances = base?.services.flatMap((service) => service.instances) ?? [];
      const leftRunning = instances
        .filter((each) => each.status !== 'skipped' && selection.includes(each))
        .map(({ id }) => id);
      diffs.push({ ...files, presence: 'removed', leftRunning, steps: [] });
    }
  }
  return diffs;
}

export function reportClusters(diffs: readonly ClusterDiff[]): ClustersReport {
  const reports = diffs.flatMap(({ report }) => report ?? []);
  const total = (part: 'instances' | 'pods'): number => reports.reduce((sum, { restarts }) => sum + restarts[part], 0);
  return {
    ok: reports.every(({ ok }) => ok),
    restarts: { instances: total('instances'), pods: total('pods') },
    clusters: diffs.map(({ steps: _, ...cluster }) => cluster),
  };
}
