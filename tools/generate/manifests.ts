// The objects of deploy/manifests: those of `aldente install`, for any tree, and with their settings left to kustomize.

import packageJson from '../../package.json' with { type: 'json' };
import { APP_LABEL } from '../../src/format/label-keys.js';
import { ROLE_BINDING_NAME } from '../../src/format/namespace.js';
import { ciAccount, deployerAccount, HOME, HOME_NAMESPACE } from '../../src/install/accounts.js';
import type { Document } from '../../src/install/documents.js';
import { documentsAsYaml } from '../../src/install/documents.js';
import type { Role, RoleKind, Rule } from '../../src/install/roles.js';
import {
  bindingDocument,
  LEASE_ROLE,
  RBAC,
  reading,
  readRole,
  roleDocument,
  ruleFor,
  SECRETS_ROLE,
  WAIT_ROLE,
  writeRole,
  writing,
} from '../../src/install/roles.js';
import type { Deployer } from '../../src/install/workloads.js';
import { cronJob, daemonBudget, daemonDeployment, GIT_SYNC_IMAGE } from '../../src/install/workloads.js';
import { groupOf, RESOURCES, resource } from '../../src/kube/resources.js';
import { KINDS, type KindRow } from '../../src/wrappers/kinds.js';

const NAME = 'aldente';
const CI = 'aldente-ci';

const DEPLOYER: Deployer = {
  metadata: { name: NAME },
  aldente: {
    image: `registry.example.com/aldente:${packageJson.version}`,
    envFrom: [{ configMapRef: { name: NAME } }],
  },
  gitSync: {
    image: GIT_SYNC_IMAGE,
    envFrom: [{ configMapRef: { name: 'git-sync' } }, { secretRef: { name: 'git-credentials', optional: true } }],
  },
};

const OPERATE: Role = {
  suffix: 'operate',
  purpose: 'For people who change pods and run one-off Jobs by hand. Nothing here binds it.',
  rules: [
    ruleFor(RESOURCES.Pod, ['patch', 'delete']),
    ruleFor({ ...RESOURCES.Pod, plural: 'pods/eviction' }, ['create']),
    ruleFor(RESOURCES.Job, ['create', 'delete']),
  ],
};

/** The content of each file, by its path. */
export function manifestFiles(): Record<string, string> {
  const files = Object.entries({ ...clusterWideFiles(), ...namespacedFiles() }).map(([path, documents]) => [
    `deploy/manifests/${path}`,
    `# "make generate" writes this file from src/install and src/wrappers/kinds.ts.\n${documentsAsYaml(documents)}`,
  ]);
  return Object.fromEntries(files);
}

function clusterWideFiles(): Record<string, Document[]> {
  const read = readRole(toRead(KINDS.filter(({ rbac }) => rbac?.role !== 'none')));
  const paasta: Role = {
    suffix: 'paasta',
    purpose: 'Only for the paasta profile, which gives each namespace a LimitRange and a RoleBinding.',
    rules: [
      ...toWrite(writtenBy('paasta')),
      ruleFor(resource(`${RBAC}/v1`, 'ClusterRole'), ['bind'], ROLE_BINDING_NAME),
    ],
  };
  const roles = [read, writeRole(toWrite(writtenBy('write'))), paasta, WAIT_ROLE];
  const binding = (name: string, role: Role, account: string): Document =>
    bindingDocument('ClusterRole', { name }, [{ namespace: HOME, name: account }], nameOf(role));
  return {
    'base/namespace.yaml': [HOME_NAMESPACE],
    'base/roles.yaml': [...roles, OPERATE].map((role) => roleDocument('ClusterRole', { name: nameOf(role) }, role)),
    'base/deployer-account.yaml': [
      deployerAccount(DEPLOYER.metadata),
      ...roles.map((role) => binding(nameOf(role), role, NAME)),
    ],
    'base/ci-account.yaml': [ciAccount({ name: CI }), binding(CI, read, CI)],
    'secrets/role.yaml': bound('ClusterRole', SECRETS_ROLE, [NAME]),
    'daemon/lease-role.yaml': bound('Role', LEASE_ROLE, [NAME]),
    'daemon/deployment.yaml': [daemonDeployment(DEPLOYER)],
    'daemon/disruption-budget.yaml': [daemonBudget(DEPLOYER)],
    'cronjob/cronjob.yaml': [cronJob(DEPLOYER)],
  };
}

function namespacedFiles(): Record<string, Document[]> {
  // Nobody can grant a right that they lack, and a namespace's admin has none to the kinds of a CRD.
  const namespaced = writtenBy('write').filter(({ type }) => !type.clusterScoped);
  const gateway = namespaced.filter(({ type }) => groupOf(type.apiVersion) === 'gateway.networking.k8s.io');
  const builtIn = namespaced.filter((row) => !gateway.includes(row));
  const purpose = 'Only for a tree with HTTPRoutes.';
  return {
    'namespaced/roles/roles.yaml': [
      ...bound('Role', readRole(toRead(builtIn)), [NAME, CI]),
      ...bound('Role', writeRole(toWrite(builtIn)), [NAME]),
      ...bound('Role', WAIT_ROLE, [NAME]),
      roleDocument('Role', { name: nameOf(OPERATE) }, OPERATE),
    ],
    'namespaced/secrets/roles.yaml': bound('Role', SECRETS_ROLE, [NAME]),
    'namespaced/gateway/roles.yaml': [
      ...bound('Role', { suffix: 'gateway-read', purpose, rules: toRead(gateway) }, [NAME, CI]),
      ...bound('Role', { suffix: 'gateway-write', purpose, rules: toWrite(gateway) }, [NAME]),
    ],
  };
}

function writtenBy(role: 'write' | 'paasta'): KindRow[] {
  return KINDS.filter(({ rbac }) => (rbac?.role ?? 'write') === role);
}

function toRead(kinds: readonly KindRow[]): Rule[] {
  return kinds.map(({ type, rbac }) => reading(type, rbac?.name));
}

function toWrite(kinds: readonly KindRow[]): Rule[] {
  return kinds.map(({ type, rbac }) => (rbac?.verbs ? ruleFor(type, rbac.verbs) : writing(type)));
}

function nameOf({ suffix }: Role): string {
  return `${NAME}-${suffix}`;
}

/** A role and its binding. The component `namespaced/bind` finds a RoleBinding by its label. */
function bound(kind: RoleKind, role: Role, accounts: readonly string[]): Document[] {
  const name = nameOf(role);
  const labels = kind === 'Role' ? { [APP_LABEL.name]: NAME } : undefined;
  const subjects = accounts.map((account) => ({ namespace: HOME, name: account }));
  return [roleDocument(kind, { name }, role), bindingDocument(kind, { name, labels }, subjects)];
}
