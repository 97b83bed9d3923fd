// A cluster that carries real requests: client → Traefik → a pod's server. It must run under `runInOwnNetwork`.
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../../src/errors.js';
import { callApi } from '../../../test/support/api.js';
import { Kubelet, type KubeletOptions } from '../../cluster/kubelet.js';
import { findProvider } from '../../cluster/provider.js';
import { type Cluster, startCluster } from '../../cluster/start.js';
import { type Answer, PodServers } from './pod-servers.js';
import { findTraefik, startTraefik } from './traefik.js';

const PATIENCE_MS = 180_000;

export interface Rig {
  readonly cluster: Cluster;
  readonly servers: PodServers;
  /** Polls until `missing` names nothing. Throws if that takes minutes, or if Traefik has died. */
  waitFor(missing: () => readonly string[] | Promise<readonly string[]>): Promise<void>;
  stop(): Promise<void>;
}

/** Downloads what `startRig` needs. */
export async function installRig(): Promise<void> {
  await findTraefik();
  if ((await findProvider()).type === 'kind')
    throw new UserError("kind can't run in a network namespace of ours", 'Unset ALDENTE_TEST_CLUSTER.');
}

export async function startRig(fate: KubeletOptions['fate'], answer: Answer): Promise<Rig> {
  const cluster = await startCluster({ moreControllers: ['endpointslice'] });
  const servers = new PodServers(answer);
  await callApi(cluster, 'POST', '/api/v1/nodes', { metadata: { name: servers.name } });
  const traefik = await startTraefik(cluster);
  const kubelet = new Kubelet(cluster, { fate, node: servers, podIP: (pod) => servers.addressOf(pod) }).start();
  return {
    cluster,
    servers,
    async waitFor(missing) {
      const deadline = Date.now() + PATIENCE_MS;
      for (;;) {
        traefik.check();
        const names = await missing();
        if (names.length === 0) return;
        if (Date.now() > deadline) throw new Error(`Gave up waiting for ${names.join(', ')}`);
        await sleep(500);
      }
    },
    async stop() {
      await kubelet.stop();
      await traefik.kill();
      servers.stop();
      await cluster.stop();
    },
  };
}
