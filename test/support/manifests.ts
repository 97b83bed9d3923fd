import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { loadAll } from 'js-yaml';
import type { Json } from './api.js';
import { ROOT } from './cli.js';
import type { TestCluster } from './cluster.js';
import { eventually } from './eventually.js';

export const MANIFESTS = path.join(ROOT, 'deploy/manifests');

const built = new Map<string, Json[]>();

export async function kustomize(cluster: TestCluster, folder: string): Promise<Json[]> {
  const objects = built.get(folder) ?? loadAll(await cluster.kubectl('kustomize', path.resolve(MANIFESTS, folder)));
  built.set(folder, objects);
  return objects;
}

/** Whether RBAC lets a ServiceAccount of the namespace `aldente` do this. */
export async function may(cluster: TestCluster, account: string, resourceAttributes: object): Promise<boolean> {
  const spec = { user: `system:serviceaccount:aldente:${account}`, resourceAttributes };
  return (await cluster.api('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec })).status.allowed;
}

/** Applies the accounts and roles of a kustomization, and none of its workloads. Gives the account's token. */
export async function installAccount(cluster: TestCluster, account = 'aldente', folder = 'daemon'): Promise<string> {
  const items = (await kustomize(cluster, folder)).filter(({ kind }) => /Namespace|ServiceAccount|Role/.test(kind));
  const file = cluster.tempPath('access.json');
  writeFileSync(file, JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  await cluster.kubectl('apply', '--server-side', '--validate=false', '--filename', file);

  // The authorizer learns of roles and bindings a moment after they are stored.
  for (const { roleRef, metadata, subjects } of items) {
    if (subjects?.[0].name !== account) continue;
    const [rule] = items.find((item) => item.kind === roleRef.kind && item.metadata.name === roleRef.name).rules;
    const right = { group: rule.apiGroups[0], resource: rule.resources[0], verb: rule.verbs[0] };
    await eventually(async () => {
      if (!(await may(cluster, account, { ...right, namespace: metadata.namespace })))
        throw new Error(`The role ${roleRef.name} is not in force`);
    });
  }
  return cluster.serviceAccountToken('aldente', account);
}
