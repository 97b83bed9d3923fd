import type { InstanceRow } from '../../api.js';

const TRIAL_CAUSES = ['canary', 'checks', 'approval'];

/** Its remarks, less the words for a trial that goes as it should, which the page draws instead. */
export function remarksOf({ remarks = [], next, trial }: InstanceRow): readonly string[] {
  const { cause = '', reason } = next ?? {};
  if (!reason) return remarks;
  if (trial && TRIAL_CAUSES.includes(cause)) return remarks.filter((remark) => !remark.endsWith(reason));
  // Of a sibling's rejected image, the remarks say only that it waits.
  return cause === 'rejected' && !remarks.some((remark) => remark.includes(reason)) ? [...remarks, reason] : remarks;
}

/** Such as `Canary step 1 of 3`. */
export function stageOf({ stage, step = 1, steps = [] }: NonNullable<InstanceRow['trial']>): string {
  if (stage === 'canary') return `Canary step ${step} of ${steps.length}`;
  return stage === 'rollout' ? 'Replacing the old pods' : 'Watching the new pods';
}
