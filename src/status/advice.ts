// Why a replica is as it is, and what to try.
import { allContainers, type ContainerStatus, conditionOf, type Pod } from '../kube/pods.js';
import { count } from '../values.js';
import { healthcheckOf, mainContainer } from './containers.js';
import type { Observation } from './observation.js';
import { failsLiveness, type Replica } from './replicas.js';
import { ageOf } from './time.js';

export function adviceFor(seen: Observation, { pod, state }: Replica): string[] {
  const { reason, message } = state === 'Unscheduled' ? (conditionOf(pod, 'PodScheduled') ?? pod.status) : pod.status;
  const lines = [
    [reason, message].filter(Boolean).join(': '),
    ...allContainers(pod).flatMap((container) => aboutContainer(pod, container, seen.now)),
    failsLiveness(seen, pod) ? aboutLiveness(pod) : '',
  ];
  return lines.filter((line) => line !== '');
}

function aboutContainer(pod: Pod, container: ContainerStatus, now: number): string[] {
  const { name, restartCount, state, lastState } = container;
  const subject = pod.status.initContainerStatuses.includes(container) ? `Init container ${name}` : name;
  const lines: string[] = [];
  if (state.waiting?.reason && state.waiting.reason !== 'PodInitializing') {
    lines.push(`${subject} is waiting: ${[state.waiting.reason, state.waiting.message].filter(Boolean).join(': ')}`);
  }
  if (state.terminated?.exitCode === 0 && state.terminated.reason !== 'OOMKilled') return lines;

  const ended = state.terminated ?? lastState.terminated;
  if (restartCount > 0) lines.push(`${subject} has restarted ${count(restartCount, 'time')}`);
  if (ended === undefined) return lines;
  const when = ended.finishedAt ? ` ${ageOf(ended.finishedAt, now)} ago` : '';
  lines.push(
    ended.reason === 'OOMKilled'
      ? `${subject} ran out of memory${when}. Raise mem, or look for a leak`
      : `${subject} exited with code ${ended.exitCode}${when}${ended.message ? `: ${ended.message}` : ''}`,
  );
  return lines;
}

function aboutLiveness(pod: Pod): string {
  const main = mainContainer(pod);
  const { http_url, tcp_port, cmd } = (main && healthcheckOf(pod, main.name)) ?? {};
  const check =
    (http_url && `fetch ${http_url}`) ??
    (tcp_port && `connect to port ${tcp_port} of ${pod.status.podIP ?? 'the pod'}`) ??
    (cmd && `run this in the container: ${cmd}`);
  return `The liveness probe is failing${check ? `. To check by hand, ${check}` : ''}`;
}
