import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import { listEvents } from '../../kube/events.js';
import type { LiveObject } from '../../kube/live.js';
import { conditionOf, hasCondition, hasEnded, listPods } from '../../kube/pods.js';
import { labelSelector } from '../../kube/selector.js';
import { listAt, numberAt, textAt } from '../../values.js';
import { JobWrapper } from '../../wrappers/job.js';
import type { JobFinding } from '../plan/evidence.js';
import { diagnosePod, eventsOf, explainPod } from './diagnose.js';

/** Reads what the pod of a Job says about it. */
export async function examineJob(client: KubeClient, job: LiveObject): Promise<JobFinding> {
  const { namespace = '', name, uid } = job;
  try {
    const pods = await listPods(client, { namespace, labelSelector: labelSelector({ 'job-name': name }) });
    const pod = pods.find(({ metadata }) => metadata.ownerReferences[0]?.uid === uid);
    const hasFailed = new JobWrapper(job).state === 'Failed';
    if (!pod) return await withoutPod(client, job);
    const { containerStatuses } = pod.status;
    // The kubelet reports a container that it never started as terminated, with no time.
    const hasStarted = containerStatuses.some(
      ({ state }) => state.running ?? (state.terminated && state.terminated.reason !== 'ContainerStatusUnknown'),
    );
    const wasEvicted =
      hasEnded(pod) && !hasStarted && (pod.status.reason !== undefined || hasCondition(pod, 'DisruptionTarget'));
    const main = textAt(listAt(job.spec, 'template', 'spec', 'containers')[0], 'name');
    const exitCode = hasStarted
      ? containerStatuses.find((each) => each.name === main)?.state.terminated?.exitCode
      : undefined;
    const trouble = hasStarted || hasEnded(pod) ? undefined : await diagnosePod(client, pod, Date.now());
    const isStuck = trouble?.isFatal ?? false;
    const unscheduled = hasCondition(pod, 'PodScheduled') ? undefined : conditionOf(pod, 'PodScheduled')?.message;
    const lines =
      hasFailed || isStuck || exitCode
        ? await explainPod(client, pod, trouble?.container)
        : unscheduled
          ? [`Its pod is not scheduled: ${unscheduled}`]
          : [];
    return { hasStarted: hasStarted || hasEnded(pod), isStuck, exitCode, wasEvicted, lines };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { hasStarted: true, isStuck: false, lines: [error.message] };
  }
}

async function withoutPod(client: KubeClient, job: LiveObject): Promise<JobFinding> {
  const { namespace = '', name, uid } = job;
  const events = await eventsOf(client, { kind: 'Job', namespace, name, uid });
  // A pod that has gone may have run. The controller counts it.
  if (!['active', 'succeeded', 'failed'].some((field) => numberAt(job.status, field))) {
    const refusal = events.findLast(({ reason }) => reason === 'FailedCreate')?.message;
    return {
      hasStarted: false,
      isStuck: /PodSecurity|is invalid/.test(refusal ?? ''),
      lines: refusal ? [refusal] : [],
    };
  }
  const { failure } = new JobWrapper(job);
  const created = events.findLast(({ reason }) => reason === 'SuccessfulCreate')?.message;
  const pod = failure === 'BackoffLimitExceeded' ? created?.split(' ').at(-1) : undefined;
  // The pod's events are younger than that of its creation, so none of them has expired.
  const ofPod = pod === undefined ? undefined : await listEvents(client, { kind: 'Pod', namespace, name: pod });
  const wasEvicted = ofPod !== undefined && !ofPod.some(({ reason }) => /^(Created|Started|Killing)$/.test(reason));
  return {
    hasStarted: true,
    isStuck: false,
    wasEvicted,
    lines: failure ? ['Its pod is gone, and so is its log.'] : [],
  };
}
