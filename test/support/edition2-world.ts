// What the end-to-end tests of edition 2 share.

import { beforeAll, beforeEach, expect } from 'vitest';
import { CRASH_LOOP, MISSING_IMAGE, type Fate as PodFate, SUCCESS } from '../../tools/cluster/fate.js';
import { isOfJob } from '../../tools/cluster/pods.js';
import type { Json } from './api.js';
import { eventually } from './cluster.js';
import { useDeployer } from './deploy.js';
import { runKubelet } from './kubelet.js';
import { definition, type Files, settings, writeFiles } from './shop.js';

const GROUPS = {
  deployments: 'apis/apps/v1',
  statefulsets: 'apis/apps/v1',
  jobs: 'apis/batch/v1',
  cronjobs: 'apis/batch/v1',
  horizontalpodautoscalers: 'apis/autoscaling/v2',
  poddisruptionbudgets: 'apis/policy/v1',
  ingresses: 'apis/networking.k8s.io/v1',
  networkpolicies: 'apis/networking.k8s.io/v1',
  httproutes: 'apis/gateway.networking.k8s.io/v1',
};
export const WAIT = { wait: true, timeoutMs: 60_000 };
const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
/** A reset of the cluster leaves these. */
const ALSO_RESET = ['cronjobs', 'ingresses', 'networkpolicies', 'httproutes', 'secrets', 'serviceaccounts'];

const pathIn = (plural: string, namespace?: string) =>
  `/${GROUPS[plural] ?? 'api/v1'}${namespace ? `/namespaces/${namespace}` : ''}/${plural}`;

/** As `useDeployer`, with an edition 2 tree and a CRD for HTTPRoutes. aldente has only the rights of deploy/manifests. */
export function useShop() {
  const world = useDeployer('standalone', { serviceAccount: true });
  const { cluster } = world;
  const helpers = {
    write: (files: Files) => writeFiles(world.tree, files),
    path: (plural: string, name = 'shop-web', namespace = 'shop') => `${pathIn(plural, namespace)}/${name}`,
    read: (plural: string, name?: string, namespace?: string) => cluster.get(helpers.path(plural, name, namespace)),
    edit: (plural: string, body: unknown, name?: string) => cluster.api('PATCH', helpers.path(plural, name), body),

    /** The objects of the tree that aren't on their way out. */
    async ours(plural: string): Promise<Json[]> {
      const { items } = await cluster.api('GET', `${pathIn(plural)}?labelSelector=aldente.dev/tree`);
      return items.filter(({ metadata }) => !metadata.deletionTimestamp);
    },

    /** Writes the files, deploys them, and checks that a second pass writes nothing. */
    async converge(files: Files, options = {}): Promise<Json> {
      helpers.write(files);
      const report = await world.deploy(options);
      await world.expectIdle(options);
      return report;
    },

    async install(crd: Json): Promise<void> {
      await cluster.api('POST', CRDS, crd);
      const version = `/apis/${crd.spec.group}/v1`;
      await eventually(async () => {
        expect((await cluster.api('GET', version)).resources.map(({ name }) => name)).toContain(crd.spec.names.plural);
      });
    },

    async clear(): Promise<void> {
      for (const plural of ALSO_RESET)
        for (const { metadata } of await helpers.ours(plural))
          await cluster.api('DELETE', helpers.path(plural, metadata.name, metadata.namespace));
      await cluster.reset();
    },

    /** Stands in for the kubelet until the test ends. Gives the Jobs' pods that it has seen, by their names. */
    runPods(fate: (pod: Json) => Fate = () => 'fine'): Map<string, Json> {
      const jobPods = new Map<string, Json>();
      runKubelet(cluster, {
        fate(pod) {
          if (isOfJob(pod)) jobPods.set(pod.metadata.name, pod);
          return fateOf(pod, fate(pod));
        },
      });
      return jobPods;
    },
  };
  const approval = { annotations: { 'api-approved.kubernetes.io': 'unapproved, for tests' } };
  beforeAll(() => helpers.install(definition('HTTPRoute', 'gateway.networking.k8s.io', 'Namespaced', approval)));
  beforeEach(async () => {
    await helpers.clear();
    helpers.write(settings());
  });
  return Object.assign(world, helpers);
}

/** A `fine` pod gets ready or, if it is a Job's, succeeds. A `broken` one is in a crash loop, or fails. */
export type Fate = 'fine' | 'broken' | 'busy' | 'no-image';

export { isOfJob };

function fateOf(pod: Json, fate: Fate): PodFate {
  const fates: Record<Fate, PodFate> = {
    fine: isOfJob(pod) ? SUCCESS : 'ready',
    broken: isOfJob(pod) ? { exitCode: 3 } : CRASH_LOOP,
    busy: 'unready',
    'no-image': MISSING_IMAGE,
  };
  return fates[fate];
}
