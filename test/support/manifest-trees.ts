// Trees of manifests that share one cluster, so that their tests can run at the same time.

import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect } from 'vitest';
import { diff, reconcile } from '../../src/index.js';
import { MISSING_IMAGE, SUCCESS } from '../../tools/cluster/fate.js';
import { Kubelet } from '../../tools/cluster/kubelet.js';
import { isOfJob } from '../../tools/cluster/pods.js';
import type { Json } from './api.js';
import { instanceIn } from './cli.js';
import { useCluster } from './cluster.js';

const CLUSTER_SCOPED = /^Cluster|Class$|Configuration$|^CustomResourceDefinition$|^Namespace$/;

/** The image's tag decides what becomes of a pod. */
function fateOf(pod: Json) {
  const tag = pod.spec.containers[0].image.split(':').at(-1);
  if (tag === 'missing') return MISSING_IMAGE;
  if (tag === 'busy') return 'unready';
  if (tag === 'slow') return { readyAfterMs: 1000 };
  return isOfJob(pod) ? SUCCESS : 'ready';
}

export function useManifestTrees() {
  const cluster = useCluster();
  let kubelet: Kubelet;
  beforeAll(() => {
    kubelet = new Kubelet(cluster, { fate: fateOf }).start();
  });
  afterAll(() => kubelet.stop());

  /** `name` is that of the tree, of its first service, and so of the namespace. */
  function treeOf(name: string) {
    const soaDir = cluster.tempPath(name);
    const options = { cluster: 'test', soaDir, kubeconfig: cluster.kubeconfig };
    const ofManifests = (report: Json) => ({ ...instanceIn(report, `${name}.manifests`), report });
    const tree = {
      options,
      flags: ['-c', 'test', '-d', soaDir, '--kubeconfig', cluster.kubeconfig],
      write(file: string, content: object) {
        mkdirSync(path.dirname(path.join(soaDir, file)), { recursive: true });
        writeFileSync(path.join(soaDir, file), JSON.stringify(content));
        return tree;
      },
      remove(file: string) {
        rmSync(path.join(soaDir, file), { recursive: true, force: true });
        return tree;
      },
      /** Replaces the manifests, with a file for each object, in this order. */
      put(...objects: object[]) {
        tree.remove(`${name}/manifests`);
        for (const [index, each] of objects.entries()) tree.write(`${name}/manifests/${100 + index}.yaml`, each);
        return tree;
      },
      instances: (instances: object) => tree.write(`${name}/kubernetes.yaml`, instances),

      /** Each gives the report of the manifests, with the whole one as `report`. */
      pass: async (more = {}) => ofManifests(await reconcile({ ...options, ...more })),
      diff: async (more = {}) => ofManifests(await diff({ ...options, ...more })),

      /** One `reconcile --wait` must succeed, and leave nothing to do. */
      async converge(more = {}): Promise<Json> {
        const result = await tree.pass({ wait: true, timeoutMs: 60_000, ...more });
        expect(result.report.ok, JSON.stringify(result.report.instances.map(({ reason }) => reason))).toBe(true);
        expect((await tree.diff()).report.instances.filter(({ action }) => action !== 'unchanged')).toEqual([]);
        return result;
      },

      path({ apiVersion, kind, metadata }: Json): string {
        const group = apiVersion === 'v1' ? 'api/v1' : `apis/${apiVersion}`;
        const scope = CLUSTER_SCOPED.test(kind) ? '' : `/namespaces/${metadata.namespace ?? name}`;
        return `/${group}${scope}/${kind.toLowerCase().replace(/s$/, 'se')}s/${metadata.name}`;
      },
      live: (like: Json) => cluster.get(tree.path(like)),
      edit: (like: Json, patch: unknown, subresource = '') =>
        cluster.api('PATCH', tree.path(like) + subresource, patch),
    };
    return tree.write('aldente.yaml', {
      edition: 2,
      tree: name,
      clusters: { test: {} },
      defaults: { cpus: '100m', mem: '64Mi' },
    });
  }
  return { cluster, treeOf };
}

/** A report's objects as `Kind/name` → action. */
export function objectActions({ objects }: Json): Record<string, string> {
  return Object.fromEntries(objects.map(({ kind, name, action }) => [`${kind}/${name}`, action]));
}
