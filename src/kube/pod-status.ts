import { type ContainerStatus, conditionOf, hasCondition, type Pod } from './pods.js';

/** What kubectl shows under STATUS. */
export function statusWord(pod: Pod): string {
  const { phase, reason } = pod.status;
  if (pod.metadata.deletionTimestamp !== undefined) {
    if (reason === 'NodeLost') return 'Unknown';
    if (phase !== 'Succeeded' && phase !== 'Failed') return 'Terminating';
  }
  const blocker = blockingInitContainer(pod);
  const trouble = blocker === undefined || hasCondition(pod, 'Initialized') ? containersWord(pod) : undefined;
  if (trouble !== undefined) return trouble;
  if (blocker !== undefined) return `Init:${initWord(pod, blocker)}`;
  if (conditionOf(pod, 'PodScheduled')?.reason === 'SchedulingGated') return 'SchedulingGated';
  return reason || phase || 'Unknown';
}

/** The first init container that has neither exited 0 nor, being a sidecar, started. */
function blockingInitContainer({ spec, status }: Pod): ContainerStatus | undefined {
  const isSidecar = (name: string): boolean =>
    spec.initContainers.some((container) => container.name === name && container.restartPolicy === 'Always');
  return status.initContainerStatuses.find(
    ({ name, state, started }) => state.terminated?.exitCode !== 0 && !(started && isSidecar(name)),
  );
}

function containersWord(pod: Pod): string | undefined {
  const containers = pod.status.containerStatuses;
  const word = containers.map(stoppedWord).find((found) => found !== undefined);
  if (word !== 'Completed' || !containers.some(({ ready, state }) => ready && state.running)) return word;
  return hasCondition(pod, 'Ready') ? 'Running' : 'NotReady';
}

function initWord({ spec, status }: Pod, blocker: ContainerStatus): string {
  const word = stoppedWord(blocker);
  if (word !== undefined && word !== 'PodInitializing') return word;
  return `${status.initContainerStatuses.indexOf(blocker)}/${spec.initContainers.length}`;
}

function stoppedWord({ state: { waiting, terminated } }: ContainerStatus): string | undefined {
  if (terminated === undefined) return waiting?.reason || undefined;
  return terminated.reason || (terminated.signal ? `Signal:${terminated.signal}` : `ExitCode:${terminated.exitCode}`);
}

/** Whether this status word is one that every pod goes through on its way up. */
export function isStarting(word: string): boolean {
  return /^(Pending|ContainerCreating|PodInitializing|Init:\d+\/\d+)$/.test(word);
}
