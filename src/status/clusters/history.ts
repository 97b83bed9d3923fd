import { UserError } from '../../errors.js';
import type { SessionOptions } from '../../kube/session.js';
import type { HistoryOptions } from '../../options.js';
import type { ClustersHistoryReport } from '../../results.js';
import { readHistory } from '../history/history.js';
import { readEachCluster } from './each-cluster.js';

export async function readClustersHistory(options: HistoryOptions & SessionOptions): Promise<ClustersHistoryReport> {
  if (options.revision !== undefined)
    throw new UserError('--revision is for one cluster, since each has its own numbers', 'Name one with --cluster.');
  const readings = await readEachCluster(options, async (client, cluster) => {
    const misses: string[] = [];
    const report = await readHistory(client, { ...options, cluster }, (selector) => misses.push(selector));
    return { ...report, misses };
  });
  // A cluster that could not be read may have it.
  const miss = readings[0]?.value?.misses.find((each) => readings.every(({ value }) => value?.misses.includes(each)));
  if (miss !== undefined)
    throw new UserError(
      `${JSON.stringify(miss)} matches nothing that has a revision in any cluster`,
      '"aldente history --all-clusters" shows them all.',
    );
  return {
    ok: readings.every(({ value }) => value !== undefined),
    clusters: readings.map(({ column, value }) => ({ ...column, warnings: value?.warnings ?? [] })),
    revisions: readings
      .flatMap(({ column: { cluster }, value }) => value?.revisions.map((revision) => ({ cluster, ...revision })) ?? [])
      .sort((left, right) => Date.parse(right.time) - Date.parse(left.time)),
  };
}
