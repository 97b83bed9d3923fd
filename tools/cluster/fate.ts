// What becomes of a pod, and the status that a kubelet would report for it.
import type { Pod } from './pods.js';

/** Containers that don't run, and why. */
export interface Waiting {
  readonly reason: string;
  readonly message?: string | undefined;
  readonly restarts?: number;
  /** How long ago the pod started. */
  readonly secondsAgo?: number;
}

/** How a Job's pod ends. */
export interface Exit {
  readonly exitCode: number;
}

/** An `unready` pod runs, and fails its readiness probe. */
export type State = 'ready' | 'unready' | Waiting | Exit;

/** A `pending` pod is left as it is. The delay counts from when the pod starts, and it is `unready` meanwhile. */
export type Fate = State | 'pending' | { readonly readyAfterMs: number };

export const SUCCESS: Exit = { exitCode: 0 };
export const CRASH_LOOP: Waiting = { reason: 'CrashLoopBackOff' };
export const MISSING_IMAGE: Waiting = {
  reason: 'ImagePullBackOff',
  message: 'Back-off pulling image "app": ErrImagePull: manifest unknown',
};

export function podStatus(pod: Pod, state: State, nowMs: number): object {
  const secondsAgo = typeof state === 'object' && 'reason' in state ? (state.secondsAgo ?? 0) : 0;
  const since = new Date(nowMs - secondsAgo * 1000).toISOString();
  const ready = state === 'ready';
  const { phase, container } = phaseAndContainer(state, since);
  return {
    phase,
    startTime: since,
    conditions: [
      { type: 'PodScheduled', status: 'True' },
      { type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: since },
    ],
    containerStatuses: pod.spec.containers.map(({ name, image }) => ({
      name,
      image,
      imageID: '',
      ready,
      restartCount: 0,
      ...container,
    })),
  };
}

function phaseAndContainer(state: State, since: string): { phase: string; container: object } {
  const terminated = (exitCode: number): object => ({
    terminated: { exitCode, reason: exitCode === 0 ? 'Completed' : 'Error', startedAt: since, finishedAt: since },
  });
  if (typeof state === 'string') return { phase: 'Running', container: { state: { running: { startedAt: since } } } };
  if ('exitCode' in state) {
    return { phase: state.exitCode === 0 ? 'Succeeded' : 'Failed', container: { state: terminated(state.exitCode) } };
  }
  const { reason, message, restarts } = state;
  const waiting = { waiting: { reason, message } };
  return reason === CRASH_LOOP.reason
    ? { phase: 'Running', container: { state: waiting, restartCount: restarts ?? 3, lastState: terminated(1) } }
    : { phase: 'Pending', container: { state: waiting, restartCount: restarts ?? 0 } };
}
