import type { Target } from '../../config/target.js';
import type { KindName, ObjectRef } from '../../kube/resources.js';
import { inventoryRef } from '../read/controls.js';
import type { Snapshot } from '../read/snapshot.js';

// What the inventory's ConfigMap holds.

/** Each key is a kind with its group, such as `Ingress.networking.k8s.io`. Its value is the `apiVersion`. */
export function recordedKinds(snapshot: Snapshot, target: Target): KindName[] {
  const data = snapshot.get(inventoryRef(target))?.data ?? {};
  return Object.entries(data).flatMap(([key, apiVersion]) =>
    key.startsWith(RUN_PREFIX) ? [] : { apiVersion, kind: key.replace(/\..*/s, '') },
  );
}

/** A key with this prefix is a Job that removes itself, and its value the hash of the content that has run. */
export const RUN_PREFIX = 'ran_';

export function runKey({ namespace, name }: Pick<ObjectRef, 'namespace' | 'name'>): string {
  return `${RUN_PREFIX}${namespace}_${name}`;
}
