import { keyOf } from '../kube/resources.js';
import type { Step } from '../reconcile/plan/step.js';
import { changeIn } from '../reconcile/plan/step.js';
import type { Health } from '../results.js';
import { numberAt } from '../values.js';
import { CronJobWrapper } from '../wrappers/cron-job.js';
import type { WorkloadWrapper } from '../wrappers/workload.js';

/** How what is in the cluster is doing, whichever version that is. */
export function healthOf(step: Step, workload: WorkloadWrapper | undefined): Health {
  const pods = {
    wanted: wantedReplicas(step, workload),
    ready: workload?.count('readyReplicas') ?? 0,
    updated: workload?.isObserved ? workload.count('updatedReplicas') : 0,
  };
  const is = (state: Health['state'], cause?: string): Health => ({ state, ...pods, cause });
  const { standing, bundle } = step;
  if (standing && standing.state !== 'rolling')
    return is('failed', `The rollout of revision ${standing.revision} has failed. ${standing.reason}`);
  if (standing) return is('progressing', standing.reason ?? describeProgress(workload));
  if (bundle && !bundle.primary)
    return is(changeIn(step)?.edits.some(({ before }) => before === undefined) ? 'missing' : 'healthy');
  if (!workload) return is('missing');
  if (workload instanceof CronJobWrapper) return is(workload.isSuspended ? 'stopped' : 'healthy');
  if (!workload.isRolledOut) return is('progressing', describeProgress(workload));
  return is(workload.replicas === 0 ? 'stopped' : 'healthy');
}

/** As many as it has once the step is made. */
function wantedReplicas(step: Step, workload: WorkloadWrapper | undefined): number {
  if (!workload) return numberAt(step.bundle?.primary, 'spec', 'replicas') ?? step.bundle?.rollout.replicas?.min ?? 0;
  const edit = changeIn(step)?.edits.find(({ ref }) => keyOf(ref) === keyOf(workload.ref));
  return numberAt(edit?.after, 'spec', 'replicas') ?? workload.replicas;
}

function describeProgress(workload: WorkloadWrapper | undefined): string {
  if (!workload?.isObserved) return 'No controller has looked at it yet.';
  const counts = `${workload.count('updatedReplicas')} of ${workload.replicas} pods are updated, and ${workload.count('availableReplicas')} available.`;
  return [counts, workload.rolloutControl?.description].filter(Boolean).join(' ');
}
