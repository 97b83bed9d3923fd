import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { LiveObject } from '../../kube/live.js';
import { hasEnded, listPods } from '../../kube/pods.js';
import { labelSelector } from '../../kube/selector.js';
import { numberAt } from '../../values.js';
import { JobWrapper } from '../../wrappers/job.js';
import type { JobFinding } from '../plan/evidence.js';
import { diagnosePod, eventsOf, explainPod } from './diagnose.js';

/** Reads what the pod of a `before_deploy` Job says about it. */
export async function examineJob(client: KubeClient, job: LiveObject): Promise<JobFinding> {
  const { namespace = '', name, uid } = job;
  try {
    const pods = await listPods(client, { namespace, labelSelector: labelSelector({ 'job-name': name }) });
    const pod = pods.find(({ metadata }) => metadata.ownerReferences[0]?.uid === uid);
    const hasFailed = new JobWrapper(job).state === 'Failed';
    if (!pod) {
      // A pod that has gone may have run. The controller counts it.
      const hasStarted = ['active', 'succeeded', 'failed'].some((field) => numberAt(job.status, field));
      const refusal = hasStarted
        ? undefined
        : (await eventsOf(client, { kind: 'Job', namespace, name, uid })).findLast(
            ({ reason }) => reason === 'FailedCreate',
          );
      return {
        hasStarted,
        isStuck: /PodSecurity|is invalid/.test(refusal?.message ?? ''),
        lines: refusal ? [refusal.message] : hasFailed ? ['Its pod is gone, and so is its log.'] : [],
      };
    }
    const hasStarted =
      pod.status.containerStatuses.some(({ state }) => state.running ?? state.terminated) || hasEnded(pod);
    const trouble = hasStarted ? undefined : await diagnosePod(client, pod, Date.now());
    const isStuck = trouble?.isFatal ?? false;
    return {
      hasStarted,
      isStuck,
      lines: hasFailed || isStuck ? await explainPod(client, pod, trouble?.container) : [],
    };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { hasStarted: true, isStuck: false, lines: [error.message] };
  }
}
