import { literally } from '../../format/query.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import type { PodState } from '../plan/traffic/routing.js';

// Regular expressions for the names of pods, which is what `$pods` stands for in a check.

/** Kubernetes cuts the stem of a pod's name to this, and adds five characters. */
const LONGEST_STEM = 58;

/** Matches these pods, and those that the same template gets later. */
export function patternOf(workload: WorkloadWrapper, pods: readonly PodState[]): string {
  const { name, type } = workload.ref;
  if (type.kind !== 'Deployment' || pods.length === 0) return anyPodOf(workload);
  const patterns = pods.map((pod) => {
    const stem = `${name}-${pod.labels['pod-template-hash']}-`;
    // A stem that has lost its hash would match the other version too.
    return stem.length <= LONGEST_STEM ? `${literally(stem)}[a-z0-9]+` : literally(pod.name);
  });
  const distinct = [...new Set(patterns)].sort();
  return distinct.length > 1 ? `(${distinct.join('|')})` : distinct.join('');
}

/** Matches the workload's pods of any version, and not those of its canary. */
export function anyPodOf({ ref: { name, type } }: Pick<WorkloadWrapper, 'ref'>): string {
  if (type.kind !== 'Deployment') return `${literally(name)}-[0-9]+`;
  const isWhole = `${name}-0123456789-`.length <= LONGEST_STEM;
  return isWhole ? `${literally(name)}-[a-z0-9]+-[a-z0-9]+` : `${literally(name.slice(0, LONGEST_STEM))}-?[a-z0-9]+`;
}
