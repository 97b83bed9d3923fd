// What keeps a pod from starting, and how long to wait for it. The times come from the pod and its events.
import { type KubeEvent, millisOf } from '../../kube/events.js';
import { allContainers, type ContainerStatus, conditionOf, hasCondition, type Pod } from '../../kube/pods.js';
import { count, describeSpan } from '../../values.js';
import { isPullError, type Nature, natureOfKubeletError, PATIENCE_MS } from './error-nature.js';

export interface PodTrouble {
  readonly container: string | undefined;
  /** The error, in the kubelet's words. */
  readonly error: string;
  /** Whether waiting any longer is of no use. */
  readonly isFatal: boolean;
  /** Sentences that say why the wait goes on or has ended, and what ends the trouble. */
  readonly outlook: string;
}

/** A container that is down again after this many restarts is in a crash loop. */
const LOOP_RESTARTS = 3;
/** After a run this long, the kubelet too forgets a container's earlier crashes. */
const LONG_RUN_MS = 10 * 60_000;
/** A container that crashed sooner than this after its start must outlive that run, by a margin, to be trusted. */
const SHORT_RUN_MS = 60_000;
const MARGIN_MS = 5000;

const STARTING = /^(ContainerCreating|PodInitializing|)$/;
const SETUP_FAILURE = /^(FailedMount|FailedAttachVolume|FailedCreatePodSandBox|NetworkNotReady)$/;
const PAST_SETUP = /^(Pulling|Pulled|Created|Started)$/;
const PULL_FAILURE = /Failed to (pull|inspect) image/;
const START_FAILURE = /Error: (?!ErrImagePull|ImagePullBackOff)/;

/** `events` are the pod's, oldest first. Of several troubles, a fatal one is given. */
export function troubleOf(pod: Pod, events: readonly KubeEvent[], now: number): PodTrouble | undefined {
  const troubles = allContainers(pod).flatMap((status) => {
    const own = events.filter(({ container }) => container === undefined || container === status.name);
    return crashOf(status) ?? startErrorOf(pod, status, own, now) ?? [];
  });
  return troubles.find(({ isFatal }) => isFatal) ?? troubles[0] ?? setupErrorOf(pod, events);
}

/** A container with no readiness probe is ready between its crashes, so being ready proves nothing yet. */
export function mayCrashAgain(pod: Pod, now: number): boolean {
  return allContainers(pod).some(({ state, lastState }) => {
    const lastRun = lengthOf(lastState.terminated);
    const started = millisOf(state.running?.startedAt);
    return (
      lastRun !== undefined && started !== undefined && lastRun < SHORT_RUN_MS && now - started < lastRun + MARGIN_MS
    );
  });
}

function lengthOf(run: ContainerStatus['state']['terminated']): number | undefined {
  const [started, finished] = [millisOf(run?.startedAt), millisOf(run?.finishedAt)];
  // A container that never started is dated at the epoch.
  return started && finished ? finished - started : undefined;
}

function crashOf({ name, state, lastState, restartCount }: ContainerStatus): PodTrouble | undefined {
  if (state.waiting?.reason !== 'CrashLoopBackOff' && !state.terminated?.exitCode) return undefined;
  const lastRun = state.terminated ?? lastState.terminated;
  const isFatal = restartCount >= LOOP_RESTARTS && (lengthOf(lastRun) ?? 0) < LONG_RUN_MS;
  return {
    container: name,
    error: lastRun ? `${name} exited with ${lastRun.exitCode}` : `${name} crashed`,
    isFatal,
    outlook: isFatal
      ? `It is down again after ${count(restartCount, 'restart')}, which is a crash loop. Mend the code or its config, and run again.`
      : `The kubelet restarts it. The wait ends if it is down again after ${LOOP_RESTARTS} restarts.`,
  };
}

function startErrorOf(
  pod: Pod,
  status: ContainerStatus,
  events: readonly KubeEvent[],
  now: number,
): PodTrouble | undefined {
  const { reason = '', message = '' } = status.state.waiting ?? {};
  if (STARTING.test(reason)) return undefined;
  const failure = isPullError(reason) ? PULL_FAILURE : START_FAILURE;
  const failures = events.filter((event) => event.type === 'Warning' && failure.test(event.message));
  const natureOf = (text: string): Nature => natureOfKubeletError(reason, text);
  // An older kubelet's back-off doesn't repeat the error, which is then only in an event.
  const isBare = reason === 'ImagePullBackOff' && natureOf(message) === 'unknown';
  const cause = (isBare ? failures.at(-1)?.message : undefined) ?? message;
  const nature = natureOf(cause);

  const pulling = events.findLast((event) => event.reason === 'Pulling')?.time ?? 0;
  const firsts = failures.flatMap((event) => (natureOf(event.message) === nature ? (event.firstTime ?? []) : []));
  const reported = Math.max(kubeletStartOf(pod, status), firsts.length > 0 ? Math.min(...firsts) : pulling);
  const since = reported || (millisOf(pod.metadata.creationTimestamp) ?? now);
  // The status keeps the last error for as long as the next pull takes.
  const isPullingAgain = isPullError(reason) && pulling > (failures.at(-1)?.time ?? Infinity);
  const patience = PATIENCE_MS[nature === 'unknown' && isPullingAgain ? 'passing' : nature];
  const isFatal = nature === 'lasting' || now - since >= patience;
  return {
    container: status.name,
    error: [reason, cause].filter(Boolean).join(': '),
    isFatal,
    outlook: isFatal
      ? whyGivenUp(nature, now - since)
      : `The kubelet tries again. The wait ends if this lasts for ${describeSpan(patience)}.`,
  };
}

/** When the kubelet came to this container. Time spent before that, such as waiting for a node, doesn't count. */
function kubeletStartOf(pod: Pod, { lastState }: ContainerStatus): number {
  const stages = ['PodScheduled', 'PodReadyToStartContainers', 'Initialized'].filter((type) => hasCondition(pod, type));
  const times = [
    pod.status.startTime,
    ...stages.map((type) => conditionOf(pod, type)?.lastTransitionTime),
    ...pod.status.initContainerStatuses.map(({ state }) => state.terminated?.finishedAt),
    lastState.terminated?.finishedAt,
  ];
  return Math.max(...times.map((time) => millisOf(time) ?? 0));
}

/** Trouble with volumes or the network shows only in events, which don't say when it is over. */
function setupErrorOf(pod: Pod, events: readonly KubeEvent[]): PodTrouble | undefined {
  const containers = allContainers(pod);
  const isSettingUp = containers.length > 0 && containers.every(({ state }) => state.waiting);
  if (!isSettingUp || hasCondition(pod, 'PodReadyToStartContainers')) return undefined;
  if (events.some(({ reason }) => PAST_SETUP.test(reason))) return undefined;
  const failures = events.filter(({ reason }) => SETUP_FAILURE.test(reason));
  const lasting = failures.findLast(({ reason, message }) => natureOfKubeletError(reason, message) === 'lasting');
  const failure = lasting ?? failures.at(-1);
  if (!failure) return undefined;
  return {
    container: undefined,
    error: `${failure.reason}: ${failure.message}`,
    isFatal: lasting !== undefined,
    // A volume can take many minutes to leave a node that is down.
    outlook: lasting ? whyGivenUp('lasting', 0) : 'The kubelet tries again, until the time is up.',
  };
}

function whyGivenUp(nature: Nature, lastedMs: number): string {
  if (nature === 'lasting') return "Waiting doesn't mend this error. Mend its cause, and run again.";
  const kind = nature === 'passing' ? 'often passes by itself, but' : "isn't known to pass by itself, and";
  return `This error ${kind} it has lasted for ${describeSpan(lastedMs)}. Mend its cause, and run again.`;
}
