import { once } from 'node:events';
import http from 'node:http';
import { listAt, numberAt } from '../../../src/values.js';
import type { Node } from '../../cluster/kubelet.js';
import type { Pod } from '../../cluster/pods.js';
import { podAddress } from './network.js';

const PRE_STOP_MS = 5000;
const IDLE_MS = 3000;
const GRACE_PERIOD_MS = 30_000;

/** The status with which a pod answers a request. */
export type Answer = (pod: Pod, servers: PodServers) => number;

export function imageOf(pod: Pod): string {
  return pod.spec.containers[0]?.image ?? '';
}

/** A real HTTP server on each container port of each ready pod, at the pod's own address. It answers with its image. */
export class PodServers implements Node {
  readonly name = 'local';
  /** When a pod last started, got ready or stopped. */
  changedAtMs = Date.now();
  /** By uid. */
  private readonly addresses = new Map<string, string>();
  private readonly askedAtMs = new Map<string, number>();
  private readonly running = new Map<string, { pod: Pod; servers: http.Server[] }>();

  constructor(private readonly answer: Answer) {}

  get serving(): Pod[] {
    return [...this.running.values()].map(({ pod }) => pod);
  }

  addressOf({ metadata: { uid } }: Pod): string {
    const address = this.addresses.get(uid) ?? podAddress(this.addresses.size);
    this.addresses.set(uid, address);
    return address;
  }

  async setServing(pod: Pod, serving: boolean): Promise<void> {
    this.changedAtMs = Date.now();
    const { uid } = pod.metadata;
    if (!serving) return this.close(uid);
    if (this.running.has(uid)) return;
    const servers = pod.spec.containers
      .flatMap((container) => listAt(container, 'ports'))
      .map((port) => this.serverOf(pod).listen(numberAt(port, 'containerPort'), this.addressOf(pod)));
    this.running.set(uid, { pod, servers });
    await Promise.all(servers.map((server) => once(server, 'listening')));
  }

  /** A proxy learns of a deletion late, more so on a busy machine. So a server stays until requests stop coming. */
  hasDrained({ metadata: { uid } }: Pod, deletedForMs: number): boolean {
    const isIdle = Date.now() - (this.askedAtMs.get(uid) ?? 0) >= IDLE_MS;
    return deletedForMs >= (isIdle ? PRE_STOP_MS : GRACE_PERIOD_MS);
  }

  stop(): void {
    for (const uid of this.running.keys()) this.close(uid);
  }

  private serverOf(pod: Pod): http.Server {
    // Closing an idle connection could race with the proxy's next request on it.
    return http.createServer({ keepAliveTimeout: 0 }, (_request, response) => {
      this.askedAtMs.set(pod.metadata.uid, Date.now());
      response.writeHead(this.answer(pod, this)).end(imageOf(pod));
    });
  }

  private close(uid: string): void {
    for (const server of this.running.get(uid)?.servers ?? []) server.close().closeAllConnections();
    this.running.delete(uid);
  }
}
