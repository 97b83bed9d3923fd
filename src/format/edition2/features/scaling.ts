import { MANIFESTS } from '../../../config/instance.js';
import { child, plainDataOf } from '../../../config/node.js';
import type { Manifest } from '../../../config/parse/documents.js';
import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import { at, DNS_SUBDOMAIN, listAt, recordAt, textAt } from '../../../values.js';
import type { KubeObject, RolloutPolicy } from '../../bundle.js';
import { NO_ROLLOUT } from '../../bundle.js';
import { STOPPED } from '../../label-keys.js';
import { parseQuantity } from '../../quantity.js';
import type { KeySource } from '../checks/check-object.js';
import { checkObject } from '../checks/check-object.js';
import type { Draft, KeysOf } from '../draft.js';
import { addMember } from '../draft.js';
import type { KeyScope } from '../key-scope.js';
import { manifestsAround } from '../manifests-around.js';
import { checkName, decimalInteger, runningContainers } from '../types.js';
import { kubernetesFields } from './kubernetes-fields.js';

const share = t
  .amount(0)
  .refine((value) => Number(value) >= 0.01 && Number(value) <= 10, 'a share of the request, such as 0.8');
const bespoke = t
  .oneOf('bespoke')
  .optional()
  .describe('With `bespoke` there is no HPA, and the replicas are left to whatever else scales the workload.');

export const replicaKeys = (kit: Kit) => ({
  instances: decimalInteger(0).optional().describe('The number of replicas. Default: 1.'),
  min_instances: decimalInteger(1)
    .optional()
    .describe('The fewest replicas of an autoscaled instance, and the number that it starts with. Default: 1.'),
  max_instances: decimalInteger(1).optional().describe('The most replicas. Setting this turns autoscaling on.'),
  autoscaling: kit
    .struct({
      setpoint: share.optional().describe('The share of the CPU request to aim for. Default: 0.8.'),
      metrics_providers: t
        .list(
          kit.struct({
            type: t.string
              .refine(
                (type) => type === 'cpu' || type === 'memory',
                'cpu or memory; other metrics go under autoscaling.metrics',
              )
              .default('cpu')
              .describe('The resource to scale on, which is `cpu` or `memory`.'),
            setpoint: share.optional().describe('The share of the request to aim for. Default: 0.8.'),
            decision_policy: bespoke,
          }),
        )
        .optional()
        .describe('The resources to scale on. Default: the CPU.'),
      metrics: t.list(t.pairs(t.anything)).optional().describe("More metrics, in Kubernetes' own spelling."),
      scaledown_policies: t
        .pairs(t.anything)
        .optional()
        .describe("The HPA's `behavior.scaleDown`, in Kubernetes' own spelling."),
      scaleup_policies: t
        .pairs(t.anything)
        .optional()
        .describe("The HPA's `behavior.scaleUp`, in Kubernetes' own spelling."),
      decision_policy: bespoke,
      start: decimalInteger(1)
        .optional()
        .describe('The replicas of a new workload, until its HPA acts. Default: `min_instances`.'),
      name: t.string.optional().describe("The HPA's name. Default: the workload's."),
    })
    .optional()
    .describe('What the HPA scales on, and how.'),
});

type Keys = KeysOf<typeof replicaKeys>;
type Autoscaling = NonNullable<Keys['autoscaling']>;

const DEFAULT_SETPOINT = 0.8;

/** `template` is the finished pod template, since the amounts may have been set in Kubernetes' own spelling. */
export function renderScaling(keys: Keys, draft: Draft, template: unknown): Omit<RolloutPolicy, 'stopsFirst'> {
  const { config, scope, facts, kind } = draft;
  const { autoscaling = {}, instances = 1 } = keys;
  if (kind === 'CronJob') {
    for (const key of ['instances', 'min_instances', 'max_instances', 'autoscaling'])
      scope.noEffect([key], 'a CronJob has no replicas');
    return NO_ROLLOUT;
  }
  const isExternal =
    [autoscaling, ...(autoscaling.metrics_providers ?? [])].some(({ decision_policy }) => decision_policy) ||
    isScaledByManifest(draft);
  const hasHpa = keys.max_instances !== undefined && !isExternal;
  if (hasHpa) scope.noEffect(['instances'], 'the instance is autoscaled');
  if (keys.max_instances !== undefined && isScaledByManifest(draft))
    scope.error(['max_instances'], `an object in ${MANIFESTS}/ already scales ${draft.name}`, 'Remove one of the two.');
  else if (isExternal) scope.noEffect(['max_instances'], 'something else scales the workload');
  if (!hasHpa && !isExternal)
    for (const key of ['min_instances', 'autoscaling']) scope.noEffect([key], 'there is no max_instances');

  const override = hasHpa ? facts.override(config.id) : undefined;
  const min = override?.min || (hasHpa || isExternal ? (keys.min_instances ?? (hasHpa ? 1 : instances)) : instances);
  const max = hasHpa ? override?.max || (keys.max_instances ?? min) : isExternal ? Math.max(min, 1) : min;
  if (min > max)
    scope.error(
      ['min_instances'],
      `${min} is above the maximum of ${max}`,
      'Lower the minimum or raise the maximum, here or in its autoscaling override.',
    );
  const spec = hasHpa
    ? {
        minReplicas: min,
        maxReplicas: max,
        metrics: metricsOf(autoscaling, scope, template),
        behavior: behaviorOf(scope),
      }
    : undefined;

  if (config.release.desiredState !== 'start') {
    checkStop(draft);
    draft.spec.replicas = 0;
    draft.annotations[STOPPED] = 'true';
    return { replicas: { min: 0, max: 0 }, keepsReplicas: false };
  }
  draft.spec.replicas = (hasHpa && !override && autoscaling.start) || min;
  const isPaused = hasHpa && facts.isAutoscalingPaused();
  if (spec && !isPaused) {
    const { name = draft.name } = autoscaling;
    checkName(scope, ['autoscaling', 'name'], name, 'an HPA', DNS_SUBDOMAIN);
    const scaleTargetRef = { apiVersion: 'apps/v1', kind, name: draft.name };
    const hpa = addMember(
      draft,
      'autoscaling/v2',
      'HorizontalPodAutoscaler',
      { name },
      { spec: { scaleTargetRef, ...spec } },
    );
    checkAutoscaler(hpa, scope.within('autoscaling'), autoscaling.metrics?.length ?? 0);
  }
  // While a manifest can't be read, nobody knows whether it scales this workload.
  const mayBeExternal = !hasHpa && min > 0 && config.serviceManifests === undefined;
  return { replicas: { min, max }, keepsReplicas: isExternal || isPaused || mayBeExternal };
}

/** The metrics that are written in Kubernetes' own spelling are the last `ownMetrics` of the HPA's. */
function checkAutoscaler(hpa: KubeObject, scope: KeyScope, ownMetrics: number): void {
  const first = listAt(hpa, 'spec', 'metrics').length - ownMetrics;
  checkObject(hpa, scope, () => [
    [['spec', 'behavior', 'scaleDown'], scope.within('scaledown_policies')],
    [['spec', 'behavior', 'scaleUp'], scope.within('scaleup_policies')],
    ...Array.from(
      { length: ownMetrics },
      (_, index): KeySource => [['spec', 'metrics', first + index], scope.within('metrics', index)],
    ),
  ]);
}

/** An HPA or a KEDA ScaledObject in the service's `manifests/` may be what scales the workload. */
function isScaledByManifest(draft: Draft): boolean {
  return draft.config.serviceManifests?.some((manifest) => scales(manifest, draft)) ?? false;
}

function scales({ node }: Manifest, { name, kind }: Draft): boolean {
  const target = child(child(node, 'spec'), 'scaleTargetRef');
  const written = target && plainDataOf(target);
  return at(written, 'name') === name && (at(written, 'kind') ?? 'Deployment') === kind;
}

/** Refuses a stop that a scaler in `manifests/` would undo, after every pass. */
function checkStop(draft: Draft): void {
  for (const scaler of manifestsAround(draft.namespace, draft.config).filter((each) => scales(each, draft))) {
    const fix = howToPause(plainDataOf(scaler.node));
    const message = `the ${scaler.kind} ${scaler.name} in ${MANIFESTS}/ would start ${draft.name} again`;
    if (fix) draft.scope.error(['desired_state'], message, fix);
  }
}

const KEDA_PAUSED = 'autoscaling.keda.sh/paused';
const KEDA_PAUSED_REPLICAS = 'autoscaling.keda.sh/paused-replicas';

/** Gives `undefined` for a scaler that leaves a workload at 0, as an HPA does unless it scales to 0 itself. */
function howToPause(scaler: unknown): string | undefined {
  if (at(scaler, 'kind') === 'HorizontalPodAutoscaler')
    return at(scaler, 'spec', 'minReplicas') === 0
      ? 'Set its minReplicas to 1 while the instance is stopped.'
      : undefined;
  if (at(scaler, 'kind') !== 'ScaledObject') return undefined;
  const { [KEDA_PAUSED]: paused, [KEDA_PAUSED_REPLICAS]: replicas } = recordAt(scaler, 'metadata', 'annotations');
  const isPaused = replicas === undefined ? paused === 'true' : replicas === '0';
  return isPaused ? undefined : `Give it the annotation ${KEDA_PAUSED_REPLICAS}: "0" while the instance is stopped.`;
}

function metricsOf(
  { metrics_providers: providers, metrics, setpoint }: Autoscaling,
  scope: KeyScope,
  template: unknown,
): unknown[] {
  if (providers?.length) scope.noEffect(['autoscaling', 'setpoint'], 'there are metrics_providers');
  const resources = providers?.length
    ? providers
    : metrics?.length && setpoint === undefined
      ? []
      : [{ type: 'cpu', setpoint }];
  const ofResources = resources.map(({ type, setpoint: target = DEFAULT_SETPOINT }) => {
    checkRequests(type, at(template, 'spec'), scope);
    return {
      type: 'Resource',
      resource: { name: type, target: { type: 'Utilization', averageUtilization: Math.round(Number(target) * 100) } },
    };
  });
  return [...ofResources, ...listAt(kubernetesFields(scope, ['autoscaling', 'metrics'], 'V2MetricSpec[]'))];
}

/** The HPA aims for a share of what the pod requests, and does nothing while any container requests none. */
function checkRequests(resource: string, pod: unknown, scope: KeyScope): void {
  const amountOf = (owner: unknown): bigint | undefined =>
    parseQuantity(at(owner, 'resources', 'requests', resource) ?? at(owner, 'resources', 'limits', resource), 3);
  if (amountOf(pod)) return;
  const key = resource === 'cpu' ? 'cpus' : 'mem';
  const why = `the HPA aims for a share of the ${resource} request`;
  const [main, ...sidecars] = runningContainers(pod);
  if (!amountOf(main)) scope.error(['max_instances'], `${why}, and the instance has no ${key}`, `Set ${key}.`);
  for (const name of sidecars.filter((each) => amountOf(each) === undefined).map((each) => textAt(each, 'name')))
    scope.warn(['max_instances'], `${why}, and it won't scale while ${name} has none`, `Set ${key} for that sidecar.`);
}

function behaviorOf(scope: KeyScope): object | undefined {
  const [scaleDown, scaleUp] = ['scaledown_policies', 'scaleup_policies'].map((key) =>
    kubernetesFields(scope, ['autoscaling', key], 'V2HPAScalingRules'),
  );
  return scaleDown || scaleUp ? { scaleDown, scaleUp } : undefined;
}
