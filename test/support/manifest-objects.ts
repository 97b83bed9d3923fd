import type { Json } from './api.js';

const RBAC = 'rbac.authorization.k8s.io';

export const object = (apiVersion: string, kind: string, name: string, more: Json = {}) => ({
  apiVersion,
  kind,
  ...more,
  metadata: { name, ...more.metadata },
});

export const podSpec = (tag: string | number = 1, container = {}, more = {}) => ({
  containers: [{ name: 'main', image: `app:${tag}`, ...container }],
  ...more,
});

export const workload = (kind: string, name: string, pod: object = podSpec(), more = {}) =>
  object('apps/v1', kind, name, {
    spec: {
      selector: { matchLabels: { app: name } },
      template: { metadata: { labels: { app: name } }, spec: pod },
      ...more,
    },
  });

export const job = (name: string, tag: string | number = 1, more = {}) =>
  object('batch/v1', 'Job', name, {
    spec: { template: { spec: podSpec(tag, {}, { restartPolicy: 'Never' }) }, ...more },
  });

export const role = (name: string) =>
  object(`${RBAC}/v1`, 'Role', name, { rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }] });

export const binding = (name: string, roleName: string, account = 'default') =>
  object(`${RBAC}/v1`, 'RoleBinding', name, {
    roleRef: { apiGroup: RBAC, kind: 'Role', name: roleName },
    subjects: [{ kind: 'ServiceAccount', name: account }],
  });
