// What the objects of a cluster say about pods and traffic. None of it shares code with `src`.
import { brotliDecompressSync } from 'node:zlib';
import type { Json } from '../../api.js';
import { isWorkload, type Snapshot } from '../live.js';
import { historyIn, isRecord } from '../revisions.js';

export const allOf = (cluster: Snapshot, ...kinds: string[]): Json[] =>
  [...cluster.values()].filter(({ kind }) => kinds.includes(kind));
export const podSpecOf = ({ kind, spec }: Json): Json => (kind === 'Pod' ? spec : spec.template.spec);
export const roleOf = (object: Json): string =>
  podSpecOf(object).containers[0].env.find(({ name }) => name === 'ROLE').value;
export const isReady = ({ status }: Json): boolean =>
  status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
export const isHeadless = ({ spec }: Json) => spec.clusterIP === 'None';

export const workloadsIn = (cluster: Snapshot): Json[] =>
  [...cluster.values()].filter((object) => isWorkload(object) && !object.metadata.deletionTimestamp);
export const ownerOf = (pod: Json, cluster: Snapshot): Json =>
  workloadsIn(cluster).find(({ metadata }) => metadata.uid === pod.metadata.ownerReferences[0].uid);

/** A pod counts as gone from the moment that its workload is deleted. */
export const podsIn = (cluster: Snapshot): Json[] => allOf(cluster, 'Pod').filter((pod) => ownerOf(pod, cluster));

/** The ports of a Service that have a ready pod behind their target. A pod listens only on what it declares. */
export function servedPorts(service: Json, cluster: Snapshot): Json[] {
  const selector = Object.entries(service?.spec.selector ?? {});
  if (selector.length === 0) return [];
  const listening = podsIn(cluster)
    .filter((pod) => isReady(pod) && pod.metadata.namespace === service.metadata.namespace)
    .filter(({ metadata }) => selector.every(([key, value]) => metadata.labels[key] === value))
    .flatMap(({ spec }) => spec.containers.flatMap(({ ports = [] }) => ports));
  return service.spec.ports.filter(({ targetPort }) =>
    listening.some(({ name, containerPort }) => targetPort === name || targetPort === containerPort),
  );
}

/** The routes whose backend is a port of a Service that has a ready pod behind it. */
export function servedRoutes(cluster: Snapshot): Json[] {
  return allOf(cluster, 'Ingress', 'HTTPRoute').filter(({ kind, metadata, spec: { rules } }) => {
    const { name, port } = kind === 'Ingress' ? rules[0].http.paths[0].backend.service : rules[0].backendRefs[0];
    const id = port.number ?? port.name ?? port;
    const ports = servedPorts(cluster.get(`Service ${metadata.namespace}/${name}`), cluster);
    return ports.some((each) => each.port === id || each.name === id);
  });
}

/** The keys of the ConfigMaps, Secrets and account that a pod, or a workload's template, names. */
export function namedBy(object: Json): string[] {
  const { volumes = [], containers, serviceAccountName = 'default' } = podSpecOf(object);
  const sources = containers.flatMap(({ envFrom = [] }) => envFrom);
  const names = {
    ConfigMap: [...volumes.map(({ configMap }) => configMap?.name), ...sources.map((each) => each.configMapRef?.name)],
    Secret: sources.map(({ secretRef }) => secretRef?.name),
    ServiceAccount: serviceAccountName === 'default' ? [] : [serviceAccountName],
  };
  return Object.entries(names).flatMap(([kind, list]) =>
    list.filter(Boolean).map((name) => `${kind} ${object.metadata.namespace}/${name}`),
  );
}

/** By instance, the stored content that a rollback has put in the place of the service's config. */
export function pinnedIn(cluster: Snapshot, service: string): Record<string, Json> {
  const record = [...cluster.values()].find((object) => isRecord(object) && object.data.service === service);
  const pins = Object.entries<Json>(historyIn(record)?.pins ?? {});
  if (pins.length === 0) return {};
  const contents = JSON.parse(brotliDecompressSync(Buffer.from(record.data.contents, 'base64')).toString());
  return Object.fromEntries(pins.map(([name, { version }]) => [name, contents[version.content]]));
}
