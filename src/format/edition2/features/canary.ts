import * as z from 'zod';
import * as t from '../../../config/schema/types.js';
import { numberAt, textAt, unlessEmpty } from '../../../values.js';
import type { CanaryStep, KubeObject } from '../../bundle.js';
import type { Draft, KeysOf } from '../draft.js';
import { decimalInteger, textLike } from '../types.js';

// The steps in which a new pod template is tried beside the old one.

const step = z.union(
  [decimalInteger(1), textLike(/^([1-9]\d?%|manual)$/)],
  'a share from 1% to 99%, a number of pods, or manual. The whole rollout follows the last step by itself',
);

export const canaryKeys = () => ({
  canary: t
    .list(step)
    .optional()
    .describe('Steps such as `[10%, 50%]`. Each is a share of the traffic, a number of pods, or `manual`.'),
});

/** `workload` is the finished one, since its strategy may be in Kubernetes' own spelling. */
export function canaryOf(
  { canary: steps = [] }: KeysOf<typeof canaryKeys>,
  { scope, kind }: Draft,
  workload: KubeObject,
): CanaryStep[] | undefined {
  if (steps.length === 0) return undefined;
  const fix = 'Remove it, or write "canary: []" if a default sets it.';
  if (kind !== 'Deployment') return scope.error(['canary'], `a ${kind} can't have a canary`, fix);
  if (textAt(workload, 'spec', 'strategy', 'type') === 'Recreate')
    return scope.error(['canary'], 'with downthenup or Recreate, old and new pods must never run side by side', fix);
  for (const [index, each] of steps.entries()) {
    const earlier = steps.slice(0, index).findLast((other) => other !== 'manual' && typeof other === typeof each);
    if (earlier !== undefined && Number.parseInt(String(each), 10) <= Number.parseInt(String(earlier), 10))
      scope.error(['canary', index], `${each} follows ${earlier}, and the steps must rise`, 'Put them in order.');
  }
  return unlessEmpty(steps);
}

export function adviseOnCanary(
  { canary = [] }: KeysOf<typeof canaryKeys>,
  { scope, members, config, spec }: Draft,
): void {
  const most = Math.max(
    numberAt(spec, 'replicas') ?? 0,
    ...members.map((each) => numberAt(each, 'spec', 'maxReplicas') ?? 0),
  );
  const large = canary.findIndex((each) => typeof each === 'number' && each > most);
  if (large >= 0 && most > 0)
    scope.warn(
      ['canary', large],
      `${canary[large]} pods are more than the instance has`,
      `Did you mean ${canary[large]}%?`,
    );
  const index = canary.findIndex((each) => typeof each === 'string' && Number.parseInt(each, 10) > 50);
  if (index < 0 || [...members, ...(config.serviceManifests ?? [])].some(({ kind }) => kind === 'HTTPRoute')) return;
  scope.warn(
    ['canary', index],
    'a canary has at most as many pods as the old version, so only an HTTPRoute can give it more than 50%',
    'Lower the share.',
  );
}
