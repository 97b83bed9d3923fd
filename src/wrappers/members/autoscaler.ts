import { differences } from '../../diff/compare.js';
import { AUTOSCALER_SHAPE } from '../../diff/kind-shapes.js';
import { shapeAt } from '../../diff/shape.js';
import type { KubeObject } from '../../format/bundle.js';
import { conventionOf } from '../../format/convention.js';
import type { LiveObject } from '../../kube/live.js';
import { at, isRecord, listAt, recordAt, textAt } from '../../values.js';
import type { Update } from '../update.js';
import { pick, specOf } from '../update.js';
import type { Patcher } from './patcher.js';
import { patchMember, patchOwnedFields } from './patcher.js';

/** The server gives these to an HPA that has no metrics. */
const DEFAULT_METRICS = [
  { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 80 } } },
];

/** The server fills these into an HPA that has any `behavior`. */
const DEFAULT_RULES = {
  scaleUp: {
    stabilizationWindowSeconds: 0,
    policies: [
      { type: 'Pods', value: 4, periodSeconds: 15 },
      { type: 'Percent', value: 100, periodSeconds: 15 },
    ],
  },
  scaleDown: { policies: [{ type: 'Percent', value: 100, periodSeconds: 15 }] },
};

export const AUTOSCALER: Patcher = {
  update: updateAutoscaler,
  isAboutScaling: true,
  pointsAt: (live) => textAt(live.spec, 'scaleTargetRef', 'name') === live.name,
  // PaaSTA never gives a StatefulSet an HPA.
  isHandMade: (live) => textAt(live.spec, 'scaleTargetRef', 'kind') === 'StatefulSet',
};

function updateAutoscaler(wanted: KubeObject, live: LiveObject): Update {
  const { minReplicas, maxReplicas, scaleTargetRef, behavior } = specOf(wanted);
  if (conventionOf(wanted).listsFields)
    return patchOwnedFields(AUTOSCALER_SHAPE, live, wanted, { behavior: withDefaultRules(behavior) });
  const metrics = listAt(wanted, 'spec', 'metrics');
  const fields = { minReplicas, maxReplicas, scaleTargetRef, metrics: metrics.length > 0 ? metrics : DEFAULT_METRICS };
  const scaleUp = at(live.spec, 'behavior', 'scaleUp');
  const rules = hasBehavior(live, behavior)
    ? {}
    : { behavior: isRecord(behavior) ? { scaleUp, ...behavior } : undefined };
  return patchMember(AUTOSCALER_SHAPE, live, wanted, { ...fields, ...rules }, true);
}

/** Only the rules that we set count. The server fills in the rest, and drops those that it doesn't know. */
function hasBehavior(live: LiveObject, behavior: unknown): boolean {
  if (!isRecord(behavior)) return live.spec.behavior === undefined;
  return Object.entries(behavior).every(([direction, rules]) => {
    const liveRules = at(live.spec, 'behavior', direction);
    const kept = Object.entries(isRecord(rules) ? rules : {}).filter(
      ([rule, value]) => value !== null && at(liveRules, rule) !== undefined,
    );
    const shape = shapeAt(AUTOSCALER_SHAPE, 'spec', 'behavior', direction);
    const wanted = Object.fromEntries(kept);
    return kept.length > 0 && isRecord(liveRules) && differences(shape, pick(liveRules, wanted), wanted).length === 0;
  });
}

function withDefaultRules(behavior: unknown): object | undefined {
  if (!isRecord(behavior)) return undefined;
  return Object.fromEntries(
    Object.entries(DEFAULT_RULES).map(([direction, rules]) => [
      direction,
      { ...rules, ...recordAt(behavior, direction) },
    ]),
  );
}
