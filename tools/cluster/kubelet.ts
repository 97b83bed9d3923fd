// Our control planes have no nodes. A stand-in reports on their pods as a kubelet would, and runs nothing.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Access } from './control-plane.js';
import { type Fate, podStatus, type State } from './fate.js';
import { listPods, type Pod, patchStatus, watchPods } from './pods.js';

/** A fate may change with no event, so the watched pods are gone over this often. That costs no request. */
const TICK_MS = 100;

export interface KubeletOptions {
  /** Asked again at every step, until the pod has ended or is being deleted. */
  readonly fate: (pod: Pod) => Fate;
  /** Asked once for each pod, before its first status is written. Without it, pods have no IP. */
  readonly podIP?: (pod: Pod) => string | Promise<string>;
  readonly labelSelector?: string;
  readonly now?: () => number;
}

interface Started {
  readonly atMs: number;
  readonly podIP: string | Promise<string> | undefined;
  reported?: State;
}

/** Either `step` it by hand, or `start` it. The real controllers do the rest. */
export class Kubelet {
  /** By uid. */
  private readonly started = new Map<string, Started>();
  private readonly stopping = new AbortController();
  private background: Promise<unknown> | undefined;

  constructor(
    private readonly access: Access,
    private readonly options: KubeletOptions,
  ) {}

  /** Gives each pod that exists now the status of its fate. */
  async step(): Promise<void> {
    const pods = await listPods(this.access, this.options.labelSelector ?? '');
    await Promise.all(pods.map(async (pod) => (await this.dueWrite(pod))?.()));
  }

  /** Goes on in the background until `stop`, and outlasts a restart of the API server. */
  start(): this {
    const pods = new Map<string, Pod>();
    const { signal } = this.stopping;
    const watching = this.repeat(async () => {
      await watchPods(this.access, this.options.labelSelector ?? '', pods, signal);
      pods.clear();
    });
    const reporting = this.repeat(async () => {
      const writes = await Promise.all([...pods.values()].map((pod) => this.dueWrite(pod)));
      // A write that fails is due again at the next tick.
      await Promise.allSettled(writes.map((write) => write?.()));
    });
    this.background = Promise.all([watching, reporting]);
    return this;
  }

  /** Nothing is written once this has resolved. */
  async stop(): Promise<void> {
    this.stopping.abort();
    await this.background;
  }

  private async repeat(action: () => Promise<void>): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      await action();
      await sleep(TICK_MS, undefined, { signal }).catch(() => {});
    }
  }

  /** The write that would bring the pod in line with its fate, unless it is already. */
  private async dueWrite(pod: Pod): Promise<(() => Promise<void>) | undefined> {
    const { uid, deletionTimestamp } = pod.metadata;
    if (deletionTimestamp || ['Succeeded', 'Failed'].includes(pod.status.phase)) return undefined;
    const fate = this.options.fate(pod);
    if (fate === 'pending') return undefined;

    const nowMs = (this.options.now ?? Date.now)();
    const started = this.started.get(uid) ?? { atMs: nowMs, podIP: this.options.podIP?.(pod) };
    this.started.set(uid, started);
    const state = stateAfter(nowMs - started.atMs, fate);
    if (isDeepStrictEqual(state, started.reported)) return undefined;

    const status = { ...podStatus(pod, state, nowMs), podIP: await started.podIP };
    return async () => {
      await patchStatus(this.access, pod, status);
      started.reported = state;
    };
  }
}

function stateAfter(elapsedMs: number, fate: Exclude<Fate, 'pending'>): State {
  if (typeof fate === 'string' || !('readyAfterMs' in fate)) return fate;
  return elapsedMs >= fate.readyAfterMs ? 'ready' : 'unready';
}
