// Why a pod isn't ready, in its own words: reason, events and the end of its log.
import { messageOf, UserError } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import { type EventSubject, type KubeEvent, listEvents } from '../../kube/events.js';
import { statusWord } from '../../kube/pod-status.js';
import { allContainers, type ContainerStatus, logTail, type Pod } from '../../kube/pods.js';
import { type PodTrouble, troubleOf } from './pod-trouble.js';

const EVENTS_SHOWN = 5;
const LOG_LINES = 20;

/** Events only add to what objects say, so a failure to read them is no error. */
export function eventsOf(client: KubeClient, subject: EventSubject): Promise<KubeEvent[]> {
  return listEvents(client, subject).catch((error: unknown) => {
    if (error instanceof UserError) return [];
    throw error;
  });
}

/** Judges a pod, and reads its events only if they can bear on that. */
export async function diagnosePod(client: KubeClient, pod: Pod, now: number): Promise<PodTrouble | undefined> {
  const isWaiting = allContainers(pod).some(({ state }) => state.waiting);
  return troubleOf(pod, isWaiting ? await eventsOf(client, { kind: 'Pod', ...pod.metadata }) : [], now);
}

/** `culprit` names the container to tell of. By default that is the first that isn't ready. */
export async function explainPod(client: KubeClient, pod: Pod, culprit?: string): Promise<string[]> {
  const container = allContainers(pod).find(({ name, ready }) => (culprit === undefined ? !ready : name === culprit));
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
  const events = await eventsOf(client, { kind: 'Pod', ...pod.metadata });
  const warnings = events.filter(({ type }) => type === 'Warning').slice(-EVENTS_SHOWN);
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
