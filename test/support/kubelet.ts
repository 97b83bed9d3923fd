import { onTestFinished } from 'vitest';
import { MISSING_IMAGE, type Fate as PodFate, type Waiting } from '../../tools/cluster/fate.js';
import { Kubelet, type KubeletOptions } from '../../tools/cluster/kubelet.js';
import type { Json } from './api.js';
import type { TestCluster } from './cluster.js';

export type { Waiting };

/** A fate, or a bare reason for waiting, such as `CrashLoopBackOff`, which is one that lasts. */
export type Fate = (pod: Json) => string | PodFate;

const LASTING_MESSAGES = {
  ImagePullBackOff: MISSING_IMAGE.message,
  CreateContainerConfigError: 'secret "db" not found',
};

export function variableOf(pod: Json, name: string): string | undefined {
  return pod.spec.containers[0].env.find((entry) => entry.name === name)?.value;
}

function spelledOut(fate: string | PodFate): PodFate {
  if (fate === 'ready' || fate === 'unready' || fate === 'pending') return fate;
  const full = typeof fate === 'string' ? { reason: fate, message: LASTING_MESSAGES[fate] } : fate;
  return 'reason' in full ? { ...full, message: full.message ?? `${full.reason}, says the test` } : full;
}

/** Runs the stand-in kubelet until it is stopped or the test ends. */
export function runKubelet(cluster: TestCluster, options: KubeletOptions): Kubelet {
  const kubelet = new Kubelet(cluster, options).start();
  onTestFinished(() => kubelet.stop());
  return kubelet;
}

/** As `runKubelet`, for the pods of `paasta` and edition 1, which are all on loopback. */
export function startKubelet(cluster: TestCluster, fate: Fate = () => 'ready'): Kubelet {
  return runKubelet(cluster, {
    fate: (pod) => spelledOut(fate(pod)),
    podIP: () => '127.0.0.1',
    labelSelector: 'paasta.yelp.com/service',
  });
}
