// This file has the ClusterRoles and Roles that we ship, made from the table of kinds.

import { dump } from 'js-yaml';
import { ROLE_BINDING_NAME } from '../../src/format/namespace.js';
import type { ResourceType } from '../../src/kube/resources.js';
import { groupOf, RESOURCES, resource } from '../../src/kube/resources.js';
import { groupBy } from '../../src/values.js';
import { KINDS, type KindRow } from '../../src/wrappers/kinds.js';

interface Rule {
  readonly apiGroups: readonly string[];
  readonly resources: readonly string[];
  readonly resourceNames?: readonly string[];
  readonly verbs: readonly string[];
}

interface Role {
  readonly name: string;
  readonly purpose: string;
  readonly rules: readonly Rule[];
}

const RBAC = 'rbac.authorization.k8s.io';
const READ = ['get', 'list', 'watch'];
const WRITE = ['create', 'patch', 'delete'];
const DEPLOYER = 'aldente';
const CI = 'aldente-ci';

const WAIT: Role = {
  name: 'wait',
  purpose:
    '--wait, before_deploy, status, logs, job run and the page need this role, to follow pods and say why one failed.',
  rules: [
    ...[RESOURCES.Pod, RESOURCES.Event, RESOURCES.ReplicaSet].map((type) => ruleFor(type, ['list', 'watch'])),
    ruleFor(resource('apps/v1', 'ControllerRevision'), ['list', 'watch']),
    ruleFor(RESOURCES.Pod, ['get']),
    ruleFor({ ...RESOURCES.Pod, plural: 'pods/log' }, ['get']),
  ],
};

const OPERATE: Role = {
  name: 'operate',
  purpose: 'This role is for people who change pods and run one-off Jobs by hand. Nothing here binds it.',
  rules: [
    ruleFor(RESOURCES.Pod, ['patch', 'delete']),
    ruleFor({ ...RESOURCES.Pod, plural: 'pods/eviction' }, ['create']),
    ruleFor(RESOURCES.Job, ['create', 'delete']),
  ],
};

const SECRETS: Role = {
  name: 'secrets',
  purpose: 'aldente lists only the metadata of Secrets, but RBAC has no verb for that: "list" reads them all.',
  rules: [
    ruleFor(RESOURCES.Secret, ['list', 'watch', 'create', 'patch']),
    ruleFor(RESOURCES.ConfigMap, ['create', 'patch']),
  ],
};

/** This gives the content of each file, by its path. */
export function roleFiles(): Record<string, string> {
  const paasta: Role = {
    name: 'paasta',
    purpose: 'Only the paasta profile needs this role. It gives each namespace a LimitRange and a RoleBinding.',
    rules: [
      ...writing(writtenBy('paasta')),
      ruleFor(resource(`${RBAC}/v1`, 'ClusterRole'), ['bind'], ROLE_BINDING_NAME),
    ],
  };
  const readable = KINDS.filter(({ rbac }) => rbac?.role !== 'none');
  const clusterRoles = [readRole(readable), writeRole(writtenBy('write')), paasta, WAIT, OPERATE];

  // Nobody can grant a right that they lack, and a namespace's admin has none to the kinds of a CRD.
  const namespaced = writtenBy('write').filter(({ type }) => !type.clusterScoped);
  const gateway = namespaced.filter(({ type }) => groupOf(type.apiVersion) === 'gateway.networking.k8s.io');
  const builtIn = namespaced.filter((row) => !gateway.includes(row));
  const purpose = 'Only a tree with HTTPRoutes needs this role.';

  return {
    'deploy/manifests/base/roles.yaml': file(clusterRoles.map((role) => roleText('ClusterRole', role))),
    'deploy/manifests/secrets/role.yaml': file(bound('ClusterRole', SECRETS, [DEPLOYER])),
    'deploy/manifests/namespaced/roles/roles.yaml': file([
      ...bound('Role', readRole(builtIn), [DEPLOYER, CI]),
      ...bound('Role', writeRole(builtIn), [DEPLOYER]),
      ...bound('Role', WAIT, [DEPLOYER]),
      roleText('Role', OPERATE),
    ]),
    'deploy/manifests/namespaced/secrets/roles.yaml': file(bound('Role', SECRETS, [DEPLOYER])),
    'deploy/manifests/namespaced/gateway/roles.yaml': file([
      ...bound('Role', { name: 'gateway-read', purpose, rules: reading(gateway) }, [DEPLOYER, CI]),
      ...bound('Role', { name: 'gateway-write', purpose, rules: writing(gateway) }, [DEPLOYER]),
    ]),
  };
}

function writtenBy(role: 'write' | 'paasta'): KindRow[] {
  return KINDS.filter(({ rbac }) => (rbac?.role ?? 'write') === role);
}

function readRole(kinds: readonly KindRow[]): Role {
  return { name: 'read', purpose: 'This role can read all that a plan needs.', rules: reading(kinds) };
}

function writeRole(kinds: readonly KindRow[]): Role {
  const rules = [...writing(kinds), ruleFor(RESOURCES.Event, ['create'])];
  return { name: 'write', purpose: 'This role can carry a plan out.', rules };
}

function reading(kinds: readonly KindRow[]): Rule[] {
  return kinds.map(({ type, rbac }) => ruleFor(type, READ, rbac?.name));
}

function writing(kinds: readonly KindRow[]): Rule[] {
  return kinds.map(({ type, rbac, neverDeleted }) =>
    ruleFor(type, rbac?.verbs ?? WRITE.filter((verb) => verb !== 'delete' || !neverDeleted)),
  );
}

function ruleFor({ apiVersion, plural }: ResourceType, verbs: readonly string[], name?: string): Rule {
  return { apiGroups: [groupOf(apiVersion)], resources: [plural], ...(name && { resourceNames: [name] }), verbs };
}

function file(documents: readonly string[]): string {
  return ['# "make generate" writes this file from src/wrappers/kinds.ts.\n', ...documents].join('---\n');
}

/** A role and its binding. The component `namespaced/bind` finds a RoleBinding by its label. */
function bound(kind: 'Role' | 'ClusterRole', role: Role, accounts: readonly string[]): string[] {
  const name = `aldente-${role.name}`;
  const binding = yamlOf({
    kind: `${kind}Binding`,
    metadata: { name, ...(kind === 'Role' && { labels: { 'app.kubernetes.io/name': 'aldente' } }) },
    roleRef: { apiGroup: RBAC, kind, name },
    subjects: accounts.map((account) => ({ kind: 'ServiceAccount', namespace: 'aldente', name: account })),
  });
  return [roleText(kind, role), binding];
}

function roleText(kind: 'Role' | 'ClusterRole', { name, purpose, rules }: Role): string {
  const alike = groupBy(
    rules.filter(({ verbs }) => verbs.length > 0),
    (rule) => JSON.stringify({ ...rule, resources: [] }),
  );
  const merged = Array.from(alike.values(), (same) => ({
    ...same[0],
    resources: [...new Set(same.flatMap(({ resources }) => resources))],
  }));
  return `# ${purpose}\n${yamlOf({ kind, metadata: { name: `aldente-${name}` }, rules: merged })}`;
}

function yamlOf(object: object): string {
  return dump({ apiVersion: `${RBAC}/v1`, ...object }, { flowLevel: 3, noRefs: true, quoteStyle: 'double' });
}
