// The roles that one tree needs, and no more.

import * as z from 'zod';
import type { KubeObject } from '../format/bundle.js';
import type { ResourceType } from '../kube/resources.js';
import { groupKind, groupOf, RESOURCES, resource } from '../kube/resources.js';
import { isCustom } from '../reconcile/plan/manifests/order.js';
import { baseKinds } from '../reconcile/read/lists.js';
import { at, listAt, textAt } from '../values.js';
import type { Role, Rule } from './roles.js';
import { RBAC, reading, readRole, ruleFor, SECRETS_ROLE, WAIT_ROLE, writeRole, writing } from './roles.js';
import type { Survey } from './survey.js';

export interface Rights {
  /** CI gets this one too. */
  readonly read: Role;
  readonly others: readonly Role[];
}

export function rightsFor(survey: Survey, kinds: readonly ResourceType[]): Rights {
  const { run, providers, resourceTypes, objects } = survey;
  const isInReach = ({ clusterScoped }: ResourceType): boolean => !clusterScoped || !run.namespaces;
  // A Secret among the manifests must not let CI read all others.
  const secret = kinds.filter((type) => groupKind(type) === 'Secret');
  const own = kinds.filter((type) => !secret.includes(type));

  const read = [
    // Every pass lists these, to find what has left the tree and whatever else has one of its names.
    ...baseKinds(run, {}).map(({ type }) => type),
    RESOURCES.Job,
    ...own,
    // Before a custom resource is deleted, its volume claims are looked for.
    ...(own.some(isCustom) ? [RESOURCES.PersistentVolumeClaim] : []),
  ];
  const definitions = run.edition === 1 && !run.namespaces ? resourceTypes : [];
  const readRules = [
    ...read.filter(isInReach).map((type) => reading(type)),
    ...definitions.map(({ plural, apiVersion }) =>
      ruleFor(RESOURCES.CustomResourceDefinition, ['get'], `${plural}.${groupOf(apiVersion)}`),
    ),
  ];
  const writeRules = [
    // Revisions, holds and the inventory are ConfigMaps.
    ...[RESOURCES.ConfigMap, ...own].filter(isInReach).map(writing),
    ...(run.namespaces ? [] : [ruleFor(RESOURCES.Namespace, ['create'])]),
  ];
  const secretRules = [
    ...(providers.size > 0 ? SECRETS_ROLE.rules : []),
    ...secret.flatMap((type) => [reading(type), writing(type)]),
  ];
  const rbac = objects.filter(({ apiVersion, metadata }) => {
    return groupOf(apiVersion) === RBAC && (metadata.namespace !== undefined || !run.namespaces);
  });
  const others = [writeRole(writeRules), WAIT_ROLE, { ...SECRETS_ROLE, rules: secretRules }, grantRole(rbac)];
  return { read: readRole(readRules), others: others.filter(({ rules }) => rules.length > 0) };
}

const words = z.array(z.string()).optional().catch(undefined);
const PolicyRule = z.object({
  apiGroups: words,
  resources: words,
  resourceNames: words,
  nonResourceURLs: words,
  verbs: z.array(z.string()),
});

/**
 * Kubernetes lets an account write or bind a role only if it has that role's rights. With `escalate` in their place, any
 * commit could widen the role.
 */
function grantRole(rbac: readonly KubeObject[]): Role {
  const typeOf = (kind: string): ResourceType => resource(`${RBAC}/v1`, kind);
  const rulesFor = (object: KubeObject): Rule[] => {
    const { kind, metadata } = object;
    // Its rules come from other roles, so nobody but an administrator has them all.
    if (at(object, 'aggregationRule')) return [ruleFor(typeOf(kind), ['escalate', 'bind'], metadata.name)];
    const [boundKind, bound] = ['kind', 'name'].map((field) => textAt(object, 'roleRef', field));
    if (!boundKind || !bound) return listAt(object, 'rules').flatMap((rule) => PolicyRule.safeParse(rule).data ?? []);
    const isInTree = rbac.some(
      (role) =>
        role.kind === boundKind &&
        role.metadata.name === bound &&
        (boundKind === 'ClusterRole' || role.metadata.namespace === metadata.namespace),
    );
    return isInTree ? [] : [ruleFor(typeOf(boundKind), ['bind'], bound)];
  };
  return {
    suffix: 'grant',
    purpose: "Has the rights that the tree's own roles and bindings give, since nobody can give what they lack.",
    rules: rbac.flatMap(rulesFor),
  };
}
