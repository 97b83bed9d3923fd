import type { KubeClient } from '../../kube/client.js';
import type { ListQuery } from '../../kube/list.js';
import type { LiveObject } from '../../kube/live.js';
import type { ResourceType } from '../../kube/resources.js';
import { RESOURCES } from '../../kube/resources.js';
import type { Snapshot } from '../../reconcile/read/snapshot.js';
import { rowOf } from '../../wrappers/kinds.js';
import type { PodCache } from './pod-cache.js';
import { matcherOf } from './selector.js';

export interface Caches {
  readonly pods: PodCache;
  /** Gets the keys of `pods` that the answers depend on. */
  readonly reads?: Set<string>;
  /** With it, the only workloads are this service's. */
  readonly of?: { readonly service: string; readonly snapshot: Snapshot };
}

/** A client that answers from the watches where it can, so that the code of `status` and `logs` serves the page as it is. */
export function cachedClient(client: KubeClient, { pods, reads, of }: Caches): KubeClient {
  const workloads = (type: ResourceType, query: ListQuery): unknown[] | undefined => {
    if (!of || !rowOf(type)?.wrap) return undefined;
    const { matches } = matcherOf(query);
    return objectsOf(of.snapshot, of.service)
      .filter((live) => live.type.kind === type.kind && live.namespace === (query.namespace ?? live.namespace))
      .filter(({ labels }) => matches(labels))
      .map(asItem);
  };
  return client.withReads({
    get: async (ref) => {
      const live = ref.type === RESOURCES.DaemonSet ? of?.snapshot.get(ref) : undefined;
      return live ? asItem(live) : client.get(ref);
    },
    list: async (type, query, parse) => {
      const items = workloads(type, query) ?? (await pods.find(type, query, reads));
      if (!items) return client.list(type, query, parse);
      const parsed = items.map((item) => parse(item)).filter((item) => item !== undefined);
      return { items: parsed.slice(0, query.first), resourceVersion: '' };
    },
  });
}

/** The workloads and members that are labelled as the service's. */
export function objectsOf(snapshot: Snapshot, service: string): LiveObject[] {
  return snapshot
    .instancesOf(service)
    .flatMap((id) => [...snapshot.copiesOf(id).map(({ live }) => live), ...snapshot.membersOf(id)]);
}

function asItem({ spec, status, ...metadata }: LiveObject): unknown {
  return { metadata, spec, status };
}
