// An edition 2 tree as a map of files, for the tests of its planner.

import { existsSync, readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Json } from './api.js';
import { IMAGE, type TestTree } from './tree.js';

/** By path. `null` removes a file or a folder, and a list is a file of several documents. */
export type Files = Record<string, Json>;

export const SETTINGS = { edition: 2, tree: 'acme', clusters: { test: {} }, defaults: { cpus: '100m', mem: '64Mi' } };
export const settings = (more = {}): Files => ({ 'aldente.yaml': { ...SETTINGS, ...more } });

export function writeFiles(tree: TestTree, files: Files): TestTree {
  for (const [name, content] of Object.entries(files)) {
    if (content === null) tree.remove(name);
    else
      tree.write(name, Array.isArray(content) ? content.map((each) => JSON.stringify(each)).join('\n---\n') : content);
  }
  for (const name of Object.keys(files)) removeEmptyFolders(tree, dirname(name));
  return tree;
}

/** git leaves no folder behind when its last file goes. */
function removeEmptyFolders(tree: TestTree, folder: string): void {
  if (folder === '.' || !existsSync(tree.path(folder)) || readdirSync(tree.path(folder)).length > 0) return;
  removeEmptyFolders(tree.remove(folder), dirname(folder));
}

export const version = (tag: number | string) => ({ image: IMAGE.replace(/1$/, String(tag)) });

/** Gives the image's tag of a pod, or of a workload. */
export function tagOf({ spec }: Json): string {
  return (spec.template?.spec ?? spec).containers[0].image.split(':').at(-1);
}

export function service(name: string, instances: Record<string, object>): Files {
  const bodies = Object.entries(instances).map(([instance, keys]) => [instance, { image: IMAGE, ...keys }]);
  return { [`${name}/kubernetes.yaml`]: Object.fromEntries(bodies) };
}

export const shop = (instances: Record<string, object>) => service('shop', instances);
export const web = (keys: object = {}) => shop({ web: keys });

export const EXPOSED = { ports: { http: 8080 }, expose: { port: 80 } };
export const HOSTED = { ports: { http: 8080 }, expose: { port: 80, host: 'shop.example.com' } };
export const MOUNTED = { mounts: { '/etc/app.conf': { file: 'app.conf' } } };
export const MIGRATED = { before_deploy: 'migrate' };
export const conf = (text: string): Files => ({ 'shop/app.conf': text });

const manifest =
  (apiVersion: string, kind: string, body: object) =>
  (name: string, more: Json = {}) => ({ apiVersion, kind, ...body, ...more, metadata: { name, ...more.metadata } });

export const configMap = manifest('v1', 'ConfigMap', { data: { colour: 'red' } });
export const namespace = manifest('v1', 'Namespace', {});
export const account = manifest('v1', 'ServiceAccount', {});
export const policy = manifest('networking.k8s.io/v1', 'NetworkPolicy', { spec: { podSelector: {} } });
export const claim = manifest('v1', 'PersistentVolumeClaim', {
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
});

export const WEB_LABELS = { 'app.kubernetes.io/name': 'shop', 'app.kubernetes.io/instance': 'shop-web' };
export const plainService = manifest('v1', 'Service', {
  spec: { selector: WEB_LABELS, ports: [{ name: 'http', port: 80, targetPort: 'http' }] },
});
export const plainDeployment = manifest('apps/v1', 'Deployment', {
  spec: {
    replicas: 1,
    selector: { matchLabels: WEB_LABELS },
    template: { metadata: { labels: WEB_LABELS }, spec: { containers: [{ name: 'web', image: IMAGE }] } },
  },
});

export function definition(kind: string, group: string, scope = 'Namespaced', metadata = {}) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}`, ...metadata },
    spec: { group, scope, names: { kind, plural }, versions: [{ name: 'v1', served: true, storage: true, schema }] },
  };
}

/** The file of a secret that only plans can use, since nothing can decrypt it. */
export const signed = (name: string, signature: string, owner = 'shop'): Files => ({
  [`${owner}/secrets/${name}.json`]: { environments: { test: { ciphertext: 'vault:v1:AAAA', signature } } },
});
