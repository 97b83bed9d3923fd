// The program that runs the stand-in kubelet for the cluster of `make cluster-up`.
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { CRASH_LOOP, type Fate, SUCCESS } from './fate.js';
import { Kubelet } from './kubelet.js';
import { isOfJob, type Pod } from './pods.js';

const POLL_MS = 250;
const Cluster = z.object({ kubeconfig: z.string(), server: z.string(), ca: z.string(), token: z.string() });

function fate(pod: Pod): Fate {
  const missing = pod.spec.containers.find(({ image }) => image.includes('missing'));
  if (missing) return { reason: 'ErrImagePull', message: `${missing.image}: not found` };
  // By the tag alone, since real images have such words in their names.
  const hasTag = (word: string): boolean =>
    pod.spec.containers.some(({ image }) => image.split(':').at(-1)?.endsWith(word));
  if (hasTag('crash')) return isOfJob(pod) ? { exitCode: 1 } : CRASH_LOOP;
  if (hasTag('unready')) return 'unready';
  return isOfJob(pod) ? SUCCESS : 'ready';
}

const { kubeconfig, ...access } = Cluster.parse(JSON.parse(process.env.PRACTICE_CLUSTER ?? ''));
const birthOfKubeconfig = (): number | undefined => statSync(kubeconfig, { throwIfNoEntry: false })?.birthtimeMs;
const { birthtimeMs } = statSync(kubeconfig);
const kubelet = new Kubelet(access, { fate }).start();
// A cluster that is started anew has a new kubeconfig, and a kubelet of its own.
while (birthOfKubeconfig() === birthtimeMs) await sleep(POLL_MS);
await kubelet.stop();
