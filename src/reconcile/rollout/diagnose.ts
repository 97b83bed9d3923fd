// Why a pod isn't ready, in its own words: reason, events and the end of its log.
import { messageOf, UserError } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import { type KubeEvent, listEvents } from '../../kube/events.js';
import { statusWord } from '../../kube/pod-status.js';
import { allContainers, type ContainerStatus, logTail, type Pod } from '../../kube/pods.js';

/** Waiting for these does no good. */
const HOPELESS = new Set([
  'CrashLoopBackOff',
  'ErrImagePull',
  'ImagePullBackOff',
  'ErrImageNeverPull',
  'InvalidImageName',
  'CreateContainerConfigError',
  'CreateContainerError',
  'RunContainerError',
]);
/** Between back-offs a crashing container shows as terminated, so repeated failures count as a loop too. */
const CRASHES = 2;
const EVENTS_SHOWN = 5;
const LOG_LINES = 20;

function failingContainer(pod: Pod): ContainerStatus | undefined {
  return allContainers(pod).find(
    ({ state, restartCount }) =>
      HOPELESS.has(state.waiting?.reason ?? '') || (restartCount >= CRASHES && Boolean(state.terminated?.exitCode)),
  );
}

async function warningsOf(client: KubeClient, { metadata }: Pod): Promise<KubeEvent[]> {
  const events = await listEvents(client, { kind: 'Pod', ...metadata }).catch((error: unknown) => {
    if (error instanceof UserError) return [];
    throw error;
  });
  return events.filter(({ type }) => type === 'Warning');
}

/** Whether the pod will never become ready as it is. */
export async function isHopeless(client: KubeClient, pod: Pod): Promise<boolean> {
  if (failingContainer(pod)) return true;
  const creating = allContainers(pod).some(({ state }) =>
    /^(ContainerCreating|PodInitializing)$/.test(state.waiting?.reason ?? ''),
  );
  if (!creating || allContainers(pod).some(({ state }) => state.running)) return false;
  // A Secret that is missing from a volume shows nowhere but in an event.
  return (await warningsOf(client, pod)).some(
    ({ reason, message }) => reason === 'FailedMount' && /secret .*not found|non-existent secret/.test(message),
  );
}

export async function explainPod(client: KubeClient, pod: Pod): Promise<string[]> {
  const container = failingContainer(pod) ?? allContainers(pod).find(({ ready }) => !ready);
  const exit = container?.state.terminated ?? container?.lastState.terminated;
  const unscheduled = pod.status.conditions.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  const message = container?.state.waiting?.message ?? pod.status.message ?? unscheduled?.message;
  const word = statusWord(pod);
  const lines = [
    `Pod ${pod.metadata.name}: ${word === 'Running' ? 'running, but not ready' : word}${message ? `: ${message}` : ''}`,
  ];
  if (container && exit) {
    lines.push(
      `Container ${container.name} exited with ${exit.exitCode} (${exit.reason ?? 'no reason given'}); restarts: ${container.restartCount}`,
    );
  }
  const warnings = (await warningsOf(client, pod)).slice(-EVENTS_SHOWN);
  if (warnings.length > 0) lines.push('Events:', ...warnings.map((event) => `  ${event.reason}: ${event.message}`));
  if (container && (exit || container.state.running)) lines.push(...(await logOf(client, pod, container)));
  return lines;
}

async function logOf(client: KubeClient, pod: Pod, { name, state }: ContainerStatus): Promise<string[]> {
  try {
    const tail = await logTail(client, pod, name, { lines: LOG_LINES, previous: state.waiting !== undefined });
    return tail.length > 0 ? [`Log of ${name}:`, ...tail.map((line) => `  ${line}`)] : [`The log of ${name} is empty.`];
  } catch (error) {
    return [`No log of ${name}: ${messageOf(error)}`];
  }
}
