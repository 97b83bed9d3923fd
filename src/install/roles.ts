// The roles of `aldente install` and of deploy/manifests, which differ only in their kinds.

import type { Metadata } from '../format/bundle.js';
import type { ResourceType } from '../kube/resources.js';
import { groupOf, RESOURCES } from '../kube/resources.js';
import { groupBy } from '../values.js';
import { rowOf } from '../wrappers/kinds.js';
import type { Document } from './documents.js';

export const RBAC = 'rbac.authorization.k8s.io';

export interface Rule {
  readonly apiGroups?: readonly string[] | undefined;
  readonly resources?: readonly string[] | undefined;
  readonly resourceNames?: readonly string[] | undefined;
  readonly nonResourceURLs?: readonly string[] | undefined;
  readonly verbs: readonly string[];
}

export interface Role {
  /** Follows the installation's name, as in `aldente-read`. */
  readonly suffix: string;
  readonly purpose: string;
  readonly rules: readonly Rule[];
}

export type RoleKind = 'Role' | 'ClusterRole';

export function ruleFor({ apiVersion, plural }: ResourceType, verbs: readonly string[], name?: string): Rule {
  return { apiGroups: [groupOf(apiVersion)], resources: [plural], ...(name && { resourceNames: [name] }), verbs };
}

export function reading(type: ResourceType, name?: string): Rule {
  return ruleFor(type, ['get', 'list', 'watch'], name);
}

export function writing(type: ResourceType): Rule {
  return ruleFor(type, rowOf(type)?.neverDeleted ? ['create', 'patch'] : ['create', 'patch', 'delete']);
}

export function readRole(rules: readonly Rule[]): Role {
  return { suffix: 'read', purpose: 'Reads all that a plan needs.', rules };
}

export function writeRole(rules: readonly Rule[]): Role {
  return { suffix: 'write', purpose: 'Carries a plan out.', rules: [...rules, ruleFor(RESOURCES.Event, ['create'])] };
}

export const WAIT_ROLE: Role = {
  suffix: 'wait',
  purpose: 'Follows pods and says why one failed: for rollouts, before_deploy, status, logs, job run and the page.',
  rules: [
    ...[RESOURCES.Pod, RESOURCES.Event, RESOURCES.ReplicaSet, RESOURCES.ControllerRevision].map((type) =>
      ruleFor(type, ['list', 'watch']),
    ),
    ruleFor(RESOURCES.Pod, ['get']),
    ruleFor({ ...RESOURCES.Pod, plural: 'pods/log' }, ['get']),
  ],
};

export const SECRETS_ROLE: Role = {
  suffix: 'secrets',
  purpose: 'aldente lists only the metadata of Secrets, but RBAC has no verb for that: "list" reads them all.',
  rules: [
    ruleFor(RESOURCES.Secret, ['list', 'watch', 'create', 'patch']),
    ruleFor(RESOURCES.ConfigMap, ['create', 'patch']),
  ],
};

export const LEASE_ROLE: Role = {
  suffix: 'lease',
  purpose: 'Lets the daemons elect the one that writes.',
  rules: [ruleFor(RESOURCES.Lease, ['get', 'create', 'patch'])],
};

export function roleDocument(kind: RoleKind, metadata: Metadata, { purpose, rules }: Role): Document {
  const alike = groupBy(rules, (rule) => JSON.stringify({ ...rule, resources: [] }));
  const merged = Array.from(alike.values(), (same) => ({
    ...same[0],
    resources: same[0]?.resources && [...new Set(same.flatMap(({ resources = [] }) => resources))],
  }));
  return { comment: purpose, object: { apiVersion: `${RBAC}/v1`, kind, metadata, rules: merged } };
}

/** By default it binds the role of its own name. */
export function bindingDocument(
  kind: RoleKind,
  metadata: Metadata,
  accounts: readonly Metadata[],
  roleName = metadata.name,
): Document {
  return {
    object: {
      apiVersion: `${RBAC}/v1`,
      kind: `${kind}Binding`,
      metadata,
      roleRef: { apiGroup: RBAC, kind, name: roleName },
      subjects: accounts.map(({ namespace, name }) => ({ kind: 'ServiceAccount', namespace, name })),
    },
  };
}
