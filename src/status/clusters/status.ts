import { Selection } from '../../config/selector.js';
import { readTree } from '../../config/tree.js';
import { UserError } from '../../errors.js';
import type { SessionOptions } from '../../kube/session.js';
import { assertMatchedSomewhere } from '../../offline/clusters.js';
import type { StatusOptions } from '../../options.js';
import { unmatched } from '../../reconcile/read/tree.js';
import type { ClustersStatusReport, ServiceCell, StatusRow } from '../../results.js';
import { byCodePoint, groupBy } from '../../values.js';
import type { FleetStatus } from '../fleet.js';
import { readFleet } from '../status.js';
import { clusterNamesIn, readEachCluster } from './each-cluster.js';

/** The worst comes first. */
const HEALTH_BY_ATTENTION = [
  ['problem', 'problem'],
  ['rolling', 'rolling-out'],
  ['held', 'held'],
  ['pending', 'pending'],
] as const;

export async function readClustersStatus(options: StatusOptions & SessionOptions): Promise<ClustersStatusReport> {
  const { selectors = [] } = options;
  const misses = await missesByCluster(options);
  const readings = await readEachCluster(options, async (client, cluster): Promise<FleetStatus> => {
    const own = selectors.filter((selector) => !misses.get(cluster)?.has(selector));
    if (own.length === 0 && selectors.length > 0) return { cluster, instances: [] };
    const { fleet, parts } = await readFleet(client, { ...options, cluster, selectors: own });
    return { ...fleet, ...parts };
  });

  const clusters = readings.map(({ column, value }) => ({ ...column, status: value }));
  const rows = clusters.flatMap(({ cluster, status }) =>
    [status?.instances, status?.leaving, status?.unreadable]
      .flatMap((some) => some ?? [])
      .map((row) => ({ cluster, row })),
  );
  const services = Array.from(
    groupBy(rows, ({ row }) => row.service),
    ([service, own]) => {
      const byCluster = groupBy(own, ({ cluster }) => cluster);
      const cells = Array.from(byCluster, ([cluster, some]) => [cluster, cellOf(some.map(({ row }) => row))] as const);
      return { service, clusters: Object.fromEntries(cells) };
    },
  );
  return {
    ok: clusters.every(({ status }) => status !== undefined && status.error_message === undefined),
    clusters,
    services: services.sort((left, right) => byCodePoint(left.service, right.service)),
  };
}

/** A selector need only match in one cluster. */
async function missesByCluster(options: StatusOptions): Promise<Map<string, ReadonlyMap<string, UserError>>> {
  const selection = new Selection(options.selectors ?? []);
  const misses = new Map<string, ReadonlyMap<string, UserError>>();
  for (const cluster of selection.isEverything ? [] : clusterNamesIn(options)) {
    const lenient = { ...options, cluster, isLenient: true };
    try {
      misses.set(cluster, unmatched(await readTree(lenient, selection.services), selection));
    } catch (error) {
      // The cluster's own reading meets the same error, and shows it in its column.
      if (!(error instanceof UserError)) throw error;
    }
  }
  assertMatchedSomewhere([...misses.values()]);
  return misses;
}

/** `rows` are the instances of one service in one cluster. */
export function cellOf(rows: readonly StatusRow[]): ServiceCell {
  const sum = (amounts: readonly (number | null)[]): number =>
    amounts.reduce<number>((all, one) => all + (one ?? 0), 0);
  return {
    health: healthOf(rows),
    versions: [...new Set(rows.flatMap(({ versions }) => versions))],
    ready: sum(rows.map((row) => row.running_instance_count)),
    wanted: sum(rows.map((row) => row.desired_instances)),
  };
}

function healthOf(rows: readonly StatusRow[]): ServiceCell['health'] {
  const isAbsent = ({ state, health }: StatusRow): boolean => state === 'Never deployed' || health?.state === 'missing';
  if (rows.every(isAbsent)) return 'not-deployed';
  const [, worst] = HEALTH_BY_ATTENTION.find(([level]) => rows.some(({ attention }) => attention === level)) ?? [];
  return worst ?? (rows.every(({ health }) => health?.state === 'stopped') ? 'stopped' : 'healthy');
}
