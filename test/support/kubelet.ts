import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import type { Json } from './api.js';
import type { TestCluster } from './cluster.js';

/** `ready`, `pending`, or the reason that a container is waiting for, such as `CrashLoopBackOff`. */
export type Fate = (pod: Json) => string;

export function variableOf(pod: Json, name: string): string | undefined {
  return pod.spec.containers[0].env.find((entry) => entry.name === name)?.value;
}

function statusFor(pod: Json, fate: string): object {
  const ready = fate === 'ready';
  const now = new Date().toISOString();
  const crashed = fate === 'CrashLoopBackOff';
  return {
    phase: ready || crashed ? 'Running' : 'Pending',
    podIP: '127.0.0.1',
    conditions: [
      { type: 'PodScheduled', status: 'True' },
      { type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: now },
    ],
    containerStatuses: pod.spec.containers.map(({ name, image }) => ({
      name,
      image,
      imageID: '',
      ready,
      restartCount: crashed ? 3 : 0,
      state: ready ? { running: { startedAt: now } } : { waiting: { reason: fate, message: `${fate}, says the test` } },
      lastState: crashed ? { terminated: { exitCode: 1, reason: 'Error', startedAt: now, finishedAt: now } } : {},
    })),
  };
}

/** Sets pods' statuses as a kubelet would, until it is stopped or the test ends. The real controllers do the rest. */
export function startKubelet(cluster: TestCluster, fate: Fate = () => 'ready') {
  const reported = new Map<string, string>();
  let running = true;
  const loop = (async () => {
    while (running) {
      const { items } = await cluster
        .api('GET', '/api/v1/pods?labelSelector=paasta.yelp.com/service')
        .catch(() => ({ items: [] }));
      const updates = items.map(async (pod) => {
        const { uid, namespace, name, deletionTimestamp } = pod.metadata;
        const next = fate(pod);
        if (deletionTimestamp || next === 'pending' || reported.get(uid) === next) return;
        const body = { metadata: { uid }, status: statusFor(pod, next) };
        // The pod may have gone meanwhile.
        await cluster.api('PATCH', `/api/v1/namespaces/${namespace}/pods/${name}/status`, body).then(
          () => reported.set(uid, next),
          () => {},
        );
      });
      await Promise.all(updates);
      await sleep(50);
    }
  })();
  const stop = async () => {
    running = false;
    await loop;
  };
  onTestFinished(stop);
  return { stop };
}
