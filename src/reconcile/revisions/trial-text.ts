import type { CheckReport, TrialReport } from '../../results.js';
import { count, describeSpan } from '../../values.js';
import { briefly } from './checks.js';

// A canary and its checks, in the words that every output uses.

/** Such as `Canary step 1 of 2 (10%): 1 pod with 9% of the traffic, 4m left. errors: 0.002 (max 0.01).` */
export function describeTrial(trial: TrialReport, now?: number): string {
  const { stage, steps = [], step = 0, pods = 0, share = 0, endsAt, needsApproval, checks, afterDeploy } = trial;
  if (stage === 'rollout') return 'The new pods are rolling out, and are checked afterwards.';
  const leftMs = Date.parse(endsAt ?? '') - (now ?? Infinity);
  const left = leftMs >= 1000 ? `, ${describeSpan(leftMs)} left` : needsApproval ? ', until it is approved' : '';
  const head =
    stage === 'canary'
      ? `Canary step ${step} of ${steps.length} (${describeStep(steps[step - 1] ?? '')}): ${count(pods, 'pod')} with ${Math.round(share * 100)}% of the traffic`
      : 'Rolled out, and under watch';
  const job = afterDeploy && `after_deploy ${afterDeploy === 'running' ? 'is' : 'has'} ${afterDeploy}.`;
  return [`${head}${left}.`, ...checks.map(describeCheck), job].filter(Boolean).join(' ');
}

export function describeStep(step: number | string): string {
  return typeof step === 'number' ? count(step, 'pod') : step;
}

/** Such as `errors: 0.2, above the max of 0.01.` */
export function describeCheck({ name, verdict, value, min, max, reason }: CheckReport): string {
  if (value === undefined) return `${name}: ${verdict === 'old-fails' ? 'fail' : verdict}. ${reason}`;
  const bounds = Object.entries({ min, max }).flatMap(([key, bound]) => (bound === undefined ? [] : `${key} ${bound}`));
  if (verdict === 'pass') return `${name}: ${briefly(value)} (${bounds.join(', ')}).`;
  const breach = value > (max ?? Infinity) ? `above the max of ${max}` : `below the min of ${min}`;
  return [`${name}: ${briefly(value)}, ${breach}.`, reason].filter(Boolean).join(' ');
}
