import type { Profile } from '../config/profile.js';
import type { Target } from '../config/target.js';
import type { KubeObject, Labels } from './bundle.js';
import { withTree } from './identity.js';
import { ALDENTE_LABEL, APP_LABEL, PAASTA_LABEL, YELP_LABEL, YELP_OWNER } from './label-keys.js';

type NamespaceObject = KubeObject<'Namespace' | 'RoleBinding' | 'LimitRange'> & Record<string, unknown>;

export const ROLE_BINDING_NAME = 'paasta-api-server-per-namespace';
export const LIMIT_RANGE_NAME = 'limit-mem-cpu-disk-per-container';
const RBAC_GROUP = 'rbac.authorization.k8s.io';
const CONTAINER_LIMITS = { cpu: '1', memory: '1024Mi', 'ephemeral-storage': '1Gi' };

/** The namespace, then what goes in it. Each is created if it is missing, and never updated. */
export function namespaceObjects(
  name: string,
  target: Pick<Target, 'profile' | 'tree'> & Partial<Target>,
): NamespaceObject[] {
  // A run that is limited to some namespaces takes them to exist.
  if (target.namespaces) return [];
  if (target.edition === 2) {
    const labels = { [ALDENTE_LABEL.cluster]: target.cluster ?? '', [APP_LABEL.managedBy]: 'aldente' };
    return [withTree({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } }, target)];
  }
  return unlabelledObjects(name, target.profile).map((object) => withTree(object, target));
}

function unlabelledObjects(name: string, profile: Profile): NamespaceObject[] {
  const owner: Labels = profile.yelp ? { [YELP_LABEL.owner]: YELP_OWNER } : { [APP_LABEL.managedBy]: 'aldente' };
  const objects: NamespaceObject[] = [
    {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name, labels: { name, ...owner, [PAASTA_LABEL.managed]: 'true' } },
    },
  ];
  if (!profile.yelp) return objects;
  objects.push({
    apiVersion: `${RBAC_GROUP}/v1`,
    kind: 'RoleBinding',
    metadata: { name: ROLE_BINDING_NAME, namespace: name },
    roleRef: { apiGroup: RBAC_GROUP, kind: 'ClusterRole', name: ROLE_BINDING_NAME },
    subjects: [{ kind: 'User', name: 'yelp.com/paasta-api-server' }],
  });
  if (!name.startsWith('paastasvc-')) return objects;
  objects.push({
    apiVersion: 'v1',
    kind: 'LimitRange',
    metadata: { name: LIMIT_RANGE_NAME, namespace: name },
    spec: { limits: [{ type: 'Container', default: CONTAINER_LIMITS, defaultRequest: CONTAINER_LIMITS }] },
  });
  return objects;
}
