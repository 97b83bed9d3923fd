import { keyOf } from '../kube/resources.js';
import type { Standing, Step } from '../reconcile/plan/step.js';
import { changeIn } from '../reconcile/plan/step.js';
import type { Health } from '../results.js';
import { numberAt } from '../values.js';
import { CronJobWrapper } from '../wrappers/cron-job.js';
import type { WorkloadWrapper } from '../wrappers/workload.js';
import type { ManifestStatus, PodCounts } from './objects.js';

/** How what is in the cluster is doing, whichever version that is. */
export function healthOf(step: Step, workload: WorkloadWrapper | undefined): Health {
  const pods = {
    wanted: wantedReplicas(step, workload),
    ready: workload?.count('readyReplicas') ?? 0,
    updated: workload?.isObserved ? workload.count('updatedReplicas') : 0,
  };
  const is = (state: Health['state'], cause?: string): Health => ({ state, ...pods, cause });
  const { standing } = step;
  if (standing && standing.state !== 'rolling') return is('failed', describeFailure(standing));
  if (standing) return is('progressing', standing.reason ?? describeProgress(workload));
  if (!workload) return is('missing');
  if (workload instanceof CronJobWrapper) return is(workload.isSuspended ? 'stopped' : 'healthy');
  if (!workload.isRolledOut) return is('progressing', describeProgress(workload));
  return is(workload.replicas === 0 ? 'stopped' : 'healthy');
}

/** Manifests are doing as well as the worst of their objects. */
export function healthOfManifests({ standing }: Step, objects: readonly ManifestStatus[]): Health {
  const sum = (field: keyof PodCounts): number => objects.reduce((total, { pods }) => total + (pods?.[field] ?? 0), 0);
  const pods = { wanted: sum('wanted'), ready: sum('ready'), updated: sum('updated') };
  if (standing && standing.state !== 'rolling') return { state: 'failed', ...pods, cause: describeFailure(standing) };
  for (const state of ['failed', 'progressing'] as const) {
    const causes = objects.filter(({ health }) => health === state).map(({ cause }) => cause);
    if (causes.length > 0) return { state, ...pods, cause: causes.join('\n') };
  }
  if (standing) return { state: 'progressing', ...pods, cause: standing.reason ?? 'Its objects are being written.' };
  return { state: objects.some(({ state }) => state === 'missing') ? 'missing' : 'healthy', ...pods };
}

function describeFailure({ revision, reason }: Standing): string {
  return `The rollout of revision ${revision} has failed. ${reason}`;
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
