// Our control planes have no nodes. A stand-in reports on their pods as a kubelet would, and runs nothing.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Access } from './control-plane.js';
import { type Fate, podStatus, type State } from './fate.js';
import { bind, finishDeletion, listPods, type Pod, patchStatus, watchPods } from './pods.js';

/** A fate may change with no event, so the watched pods are gone over this often. That costs no request. */
const TICK_MS = 100;

export interface KubeletOptions {
  /** Asked again at every step, until the pod has ended or is being deleted. */
  readonly fate: (pod: Pod) => Fate;
  /** Asked once for each pod, before its first status is written. Without it, pods have no IP. */
  readonly podIP?: (pod: Pod) => string | Promise<string>;
  readonly labelSelector?: string;
  readonly now?: () => number;
  /** Without it, pods are on no node, so they are in no EndpointSlice, and a deleted one goes at once. */
  readonly node?: Node;
}

/** What runs the pods. The caller creates the Node object. */
export interface Node {
  readonly name: string;
  /** A deleted pod runs on until then. */
  hasDrained(pod: Pod, deletedForMs: number): boolean;
  /** Called before a pod is reported ready, and with `false` before any other report and before it goes. */
  setServing(pod: Pod, serving: boolean): Promise<void>;
}

type Write = () => Promise<void>;

interface Started {
  readonly atMs: number;
  readonly podIP: string | Promise<string> | undefined;
  reported?: State;
  isBound?: boolean;
}

/** Either `step` it by hand, or `start` it. The real controllers do the rest. */
export class Kubelet {
  /** By uid. */
  private readonly started = new Map<string, Started>();
  /** When each pod was first seen to be deleted, by uid. */
  private readonly deletedAtMs = new Map<string, number>();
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
  private async dueWrite(pod: Pod): Promise<Write | undefined> {
    const { uid, deletionTimestamp } = pod.metadata;
    const nowMs = (this.options.now ?? Date.now)();
    if (deletionTimestamp) return this.dueDeletion(pod, nowMs);
    if (['Succeeded', 'Failed'].includes(pod.status.phase)) return undefined;
    const fate = this.options.fate(pod);
    if (fate === 'pending') return undefined;

    const started = this.started.get(uid) ?? { atMs: nowMs, podIP: this.options.podIP?.(pod) };
    this.started.set(uid, started);
    const state = stateAfter(nowMs - started.atMs, fate);
    if (isDeepStrictEqual(state, started.reported)) return undefined;

    const status = { ...podStatus(pod, state, nowMs), podIP: await started.podIP };
    const { node } = this.options;
    return async () => {
      if (node && !pod.spec.nodeName && !started.isBound) await bind(this.access, pod, node.name);
      started.isBound = true;
      await node?.setServing(pod, state === 'ready');
      await patchStatus(this.access, pod, status);
      started.reported = state;
    };
  }

  private dueDeletion(pod: Pod, nowMs: number): Write | undefined {
    const { node } = this.options;
    if (node === undefined) return undefined;
    const deletedAtMs = this.deletedAtMs.get(pod.metadata.uid) ?? nowMs;
    this.deletedAtMs.set(pod.metadata.uid, deletedAtMs);
    if (!node.hasDrained(pod, nowMs - deletedAtMs)) return undefined;
    return async () => {
      await node.setServing(pod, false);
      await finishDeletion(this.access, pod);
    };
  }
}

function stateAfter(elapsedMs: number, fate: Exclude<Fate, 'pending'>): State {
  if (typeof fate === 'string' || !('readyAfterMs' in fate)) return fate;
  return elapsedMs >= fate.readyAfterMs ? 'ready' : 'unready';
}
