import type { Run } from '../../config/target.js';
import { JOB_TYPE_LABEL } from '../../format/label-keys.js';
import type { KubeClient } from '../../kube/client.js';
import { getLive, type LiveObject, parseLive } from '../../kube/live.js';
import { listPods, type Pod } from '../../kube/pods.js';
import type { ObjectRef } from '../../kube/resources.js';
import { RESOURCES } from '../../kube/resources.js';
import { Controls, controlsRef, overridesRef } from '../../reconcile/read/controls.js';
import { readZooKeeperPause } from '../../reconcile/read/zookeeper.js';
import { at, listAt } from '../../values.js';
import { PART_TIMEOUT_MS, type Parts, within } from './parts.js';

export interface ReadScope {
  /** By default all namespaces are searched. */
  readonly namespace?: string | undefined;
  readonly labelSelector: string;
}

export type RevisionKind = 'ReplicaSet' | 'ControllerRevision';

export function revisionKind({ type }: ObjectRef): RevisionKind {
  return type.kind === 'Deployment' ? 'ReplicaSet' : 'ControllerRevision';
}

/**
 * Of their pod templates, which are most of their size, only the images are kept. A ControllerRevision's is read only
 * in edition 2, where no label names the version.
 */
export async function listRevisions(
  client: KubeClient,
  kind: RevisionKind,
  scope: ReadScope,
  edition: 1 | 2 = 1,
): Promise<LiveObject[]> {
  const type = RESOURCES[kind];
  const { items } = await client.list(
    type,
    { ...scope, metadataOnly: kind === 'ControllerRevision' && edition === 1 },
    (item) => {
      const live = parseLive(
        type,
        kind === 'ReplicaSet' ? item : { metadata: at(item, 'metadata'), spec: at(item, 'data', 'spec') },
      );
      const containers = listAt(live.spec, 'template', 'spec', 'containers').map((container) => ({
        name: at(container, 'name'),
        image: at(container, 'image'),
      }));
      return { ...live, spec: { replicas: live.spec.replicas, template: { spec: { containers } } } };
    },
  );
  return items;
}

export function listReplicas(client: KubeClient, scope: ReadScope): Promise<Pod[]> {
  return listPods(client, { ...scope, labelSelector: `${scope.labelSelector},!${JOB_TYPE_LABEL}` });
}

export interface ControlsRequest {
  readonly target: Run;
  readonly now: number;
  readonly holds: boolean;
  /** The pause and the overrides. */
  readonly autoscaling: boolean;
}

/** If they can't be read, none is taken to be in force. */
export async function readControls(client: KubeClient, parts: Parts, request: ControlsRequest): Promise<Controls> {
  const { target, now, holds, autoscaling } = request;
  const refs = [...(holds || autoscaling ? [controlsRef(target)] : []), ...(autoscaling ? [overridesRef(target)] : [])];
  const reading = Promise.all(refs.map((ref) => getLive(client, ref)));
  const zooKeeper = autoscaling ? readZooKeeperPause(target.settings) : undefined;
  const found = (await parts.attempt('controls', within(PART_TIMEOUT_MS.others, 'holds', reading))) ?? [];
  return new Controls({ get: ({ name }) => found.find((live) => live?.name === name) }, target, now, await zooKeeper);
}

/** A team may have rights in its own namespace only, so a list names the namespace if there is just one. */
export function commonOf(namespaces: readonly (string | undefined)[]): string | undefined {
  return new Set(namespaces).size === 1 ? namespaces[0] : undefined;
}

/** Up to this many namespaces are listed one by one. That spares a shared cluster, and needs no rights elsewhere. */
export const FEW_NAMESPACES = 10;
