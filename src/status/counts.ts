import { CronJobWrapper } from '../wrappers/cron-job.js';
import type { WorkloadWrapper } from '../wrappers/workload.js';
import type { Observation } from './observation.js';

export type DeployStatus = 'Stopped' | 'Waiting' | 'Deploying' | 'Running';

export function expectedCount({ wanted, workload, controls }: Observation): number {
  return controls.scale(wanted.config.id)?.replicas ?? wanted.expectedCount(workload, controls);
}

export function isStopped({ wanted, controls }: Observation): boolean {
  const scale = controls.scale(wanted.config.id);
  return scale ? scale.replicas === 0 : wanted.config.release.desiredState !== 'start';
}

export function desiredCount(seen: Observation): number {
  return isStopped(seen) ? 0 : expectedCount(seen);
}

export function deployStatus(workload: WorkloadWrapper, desired: number): DeployStatus {
  if (workload instanceof CronJobWrapper) return workload.isSuspended ? 'Stopped' : 'Running';
  const ready = workload.count('readyReplicas');
  if (ready === 0 && desired === 0) return 'Stopped';
  if (ready !== desired) return 'Waiting';
  // Old and new pods can add up to the desired count in a bounce that is stuck.
  const allUpdated = workload.count('updatedReplicas') >= Math.max(desired, workload.count('replicas'));
  return allUpdated && workload.isObserved ? 'Running' : 'Deploying';
}
