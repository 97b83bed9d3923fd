// What the objects of a cluster say about a canary. None of it shares code with `src`.
import type { Json } from '../../api.js';
import { type Snapshot, shaOf } from '../live.js';
import { allOf, isReady, ownerOf, podsIn } from '../order/objects.js';
import { historiesIn } from '../revisions.js';

export const MAIN = 'Deployment shop/shop-web';
export const CANARY = `${MAIN}-canary`;

export const isTemporary = ({ metadata }: Json): boolean => 'aldente.dev/canary' in (metadata.labels ?? {});

/** The config sha of the main Deployment or of its canary. */
export const versionOf = (workload: Json): string =>
  shaOf(workload) ?? JSON.parse(workload.metadata.annotations['aldente.dev/canary-state']).sha;

export const healthyVersions = (cluster: Snapshot): string[] =>
  historiesIn(cluster)
    .flatMap(({ revisions }) => revisions)
    .flatMap(({ outcome, instances }) => (outcome === 'healthy' && instances.web?.sha) || []);

export const readyPodsOf = (workload: Json, cluster: Snapshot): number =>
  podsIn(cluster).filter((pod) => isReady(pod) && ownerOf(pod, cluster) === workload).length;

export const backendsOf = (route: Json): Json[] => route?.spec.rules[0].backendRefs ?? [];
export const routeIn = (cluster: Snapshot): Json => allOf(cluster, 'HTTPRoute')[0];
export const isSplit = (route: Json): boolean => backendsOf(route).some(({ name }) => name.endsWith('-stable'));

/** The canary's percentage of the route's requests. */
export function weightIn(route: Json): number {
  const backends = backendsOf(route);
  const own = backends.find(({ name }) => name.endsWith('-canary'));
  return own ? (100 * own.weight) / backends.reduce((sum, { weight }) => sum + weight, 0) : 0;
}
