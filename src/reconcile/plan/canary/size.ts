import type { CanaryStep } from '../../../format/bundle.js';

export interface Size {
  readonly pods: number;
  /** Its percentage of a route's traffic. */
  readonly weight: number;
}

/**
 * How large a canary is beside this many old pods. A `manual` step is as large as the one before it. By replicas a
 * share is rounded down, as far as one pod. Behind weights it has at least its share of the old version's pods.
 */
export function sizeAt(steps: readonly CanaryStep[], step: number, replicas: number, isWeighted: boolean): Size {
  const size = steps.slice(0, step + 1).findLast((each) => each !== 'manual') ?? 1;
  if (typeof size === 'number')
    return { pods: size, weight: Math.min(Math.max(Math.floor((100 * size) / (size + replicas)), 1), 99) };
  const weight = Number.parseInt(size, 10);
  const pods = isWeighted ? Math.ceil((weight * replicas) / 100) : Math.floor((weight * replicas) / (100 - weight));
  return { pods: Math.max(Math.min(pods, replicas), 1), weight };
}
