import type { Target } from '../../config/target.js';
import type { Identity } from '../../format/identity.js';
import { identityOf } from '../../format/identity.js';
import { ALDENTE_LABEL, APPLIED_TO, PAASTA_LABEL } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import type { ObjectRef } from '../../kube/resources.js';
import { groupKind, keyOf } from '../../kube/resources.js';
import { rowOf } from '../kinds.js';

/**
 * The instance that a member with our own labels belongs to. Controllers and backup tools copy labels onto other
 * objects, so the object must also name itself in an annotation.
 */
export function labelledOwner(live: LiveObject, target: Target): Identity | undefined {
  if (live.annotations[APPLIED_TO] !== keyOf(live) || live.ownerReferences.length > 0) return undefined;
  const identity = identityOf(live.labels);
  return identity?.cluster === target.cluster && identity.tree === target.tree ? identity : undefined;
}

/** Whether an object that is named like the instance's workload is its member, by PaaSTA's labels or lack of them. */
export function isSameNameMember(live: LiveObject, id: string): boolean {
  const patcher = rowOf(live.type)?.patcher;
  if (!patcher || live.ownerReferences.length > 0 || live.labels[ALDENTE_LABEL.service] !== undefined) return false;
  if (live.labels[PAASTA_LABEL.service] !== undefined) return identityOf(live.labels)?.id === id;
  return patcher.pointsAt?.(live, id) ?? false;
}

export function isHandMade(live: LiveObject): boolean {
  return identityOf(live.labels) === undefined && (rowOf(live.type)?.patcher?.isHandMade?.(live) ?? false);
}

/** Instances or Kubernetes itself create such an object too, so a manifest takes it over unasked, and never deletes it. */
export function isShared({ type, name }: ObjectRef): boolean {
  return groupKind(type) === 'Namespace' || (groupKind(type) === 'ServiceAccount' && name === 'default');
}
