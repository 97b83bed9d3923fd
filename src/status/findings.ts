// What stands between a workload and its config. Each field is absent unless it applies.

import { type Creation, refusalOf } from '../reconcile/rollout/refusal.js';
import { currentReplicaSet, isPastDeadline } from '../reconcile/rollout/replica-sets.js';
import { isStuckOnPause } from '../reconcile/rollout/verdict.js';
import type { FieldChange, InstanceSummary } from '../results.js';
import { textAt } from '../values.js';
import type { RolloutControl } from '../wrappers/workload.js';
import type { BeforeDeployStatus } from './jobs.js';
import { beforeDeployStatus } from './jobs.js';
import type { Observation } from './observation.js';
import type { Schedule } from './schedule.js';
import { scheduleOf } from './schedule.js';
import { summaryOf } from './view.js';

export interface StatusFindings extends Partial<InstanceSummary> {
  /** Why `next`, `health` and `revision` are not known. */
  readonly plan_error?: string | undefined;
  readonly rejected_config_sha?: string | undefined;
  readonly rollout_control?: Pick<RolloutControl, 'type' | 'description'> | undefined;
  /** Why the controller can't create a pod, in the API server's words. */
  readonly pod_refusal?: string | undefined;
  readonly past_progress_deadline?: true | undefined;
  readonly drift?: readonly FieldChange[] | undefined;
  readonly scaled_to_zero?: true | undefined;
  readonly before_deploy?: BeforeDeployStatus | undefined;
  readonly schedule?: Schedule | undefined;
}

export function findingsOf(seen: Observation): StatusFindings {
  const { workload, revisions = [], drift } = seen;
  const before_deploy = beforeDeployStatus(seen);
  const planned = { ...summaryOf(seen.view), plan_error: seen.planError };
  if (!workload) return { ...planned, before_deploy };
  const control = workload.rolloutControl;
  return {
    ...planned,
    rejected_config_sha: seen.rejectedSha,
    rollout_control: control && { type: control.type, description: control.description },
    pod_refusal: refusalIn(seen),
    past_progress_deadline: isPastDeadline(workload, revisions) || undefined,
    drift: drift?.length ? drift : undefined,
    scaled_to_zero: seen.isScaledToZero || undefined,
    before_deploy,
    schedule: scheduleOf(seen),
  };
}

export function isPausedMidway({ workload, revisions }: Observation): boolean {
  return Boolean(workload && revisions && isStuckOnPause(workload, revisions));
}

/** A StatefulSet's missing pods are known only if the pods were read. */
export function creationOf({ workload, revisions = [], pods }: Observation): Creation | undefined {
  if (!workload || (pods === undefined && workload.ref.type.kind === 'StatefulSet')) return undefined;
  return { workload, replicaSets: revisions, pods: pods ?? [] };
}

function refusalIn(seen: Observation): string | undefined {
  const creation = creationOf(seen);
  if (!creation) return undefined;
  const { workload, replicaSets } = creation;
  const refusal = refusalOf(creation, seen.creatorEvents ?? []);
  if (refusal || currentReplicaSet(workload, replicaSets)) return refusal?.message;
  // With no current ReplicaSet to ask, the Deployment's copy of some ReplicaSet's condition has to do.
  const failure = workload.condition('ReplicaFailure');
  return textAt(failure, 'status') === 'True' ? (textAt(failure, 'message') ?? textAt(failure, 'reason')) : undefined;
}
