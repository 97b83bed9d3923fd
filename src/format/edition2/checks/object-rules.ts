import { didYouMean } from '../../../config/schema/explain.js';
import { at, listAt, numberAt, recordAt, textAt } from '../../../values.js';
import { parseQuantity } from '../../quantity.js';
import { matchesSelector } from '../label-selector.js';
import { portOrName } from './container-rules.js';
import { eachContainer } from './pod-rules.js';
import type { Rule, Rules } from './rule.js';
import {
  between,
  choice,
  exactlyOne,
  isGiven,
  labelKey,
  labels,
  objectName,
  onlyWarn,
  refuse,
  required,
  shortName,
  unique,
} from './rule.js';

// What the API server refuses in a workload, a Service or an HPA, outside the pod.

const MAX_ANNOTATION_BYTES = 256 * 1024;

const annotationSize = refuse(
  'annotations',
  (all) => Buffer.byteLength(Object.entries(recordAt(all)).flat().join('')) > MAX_ANNOTATION_BYTES,
  'the annotations are over the 256 KiB that an object may have',
  'Mount large values as files.',
);

/** Checks the pod of a workload's `spec`. It may restart in the ways that `policies` lists. */
function podOfWorkload(...policies: string[]): Rule {
  return (spec) => {
    const pod = recordAt(spec, 'template', 'spec');
    const volumes = [
      ...listAt(pod, 'volumes'),
      ...listAt(spec, 'volumeClaimTemplates').map((claim) => at(claim, 'metadata')),
    ];
    const names = volumes.flatMap((volume) => textAt(volume, 'name') ?? []);
    const mountsExist: Rule = (container) =>
      listAt(container, 'volumeMounts').flatMap((mount, index) => {
        const name = textAt(mount, 'name');
        if (!name || names.includes(name)) return [];
        const suggestion = didYouMean(name, names);
        return {
          path: ['volumeMounts', index, 'name'],
          message: `the pod has no volume ${name}`,
          fix: suggestion ? `Did you mean ${suggestion}?` : 'Add it.',
        };
      });
    const restarts: Rule = ({ restartPolicy }) =>
      policies.includes(String(restartPolicy ?? 'Always'))
        ? []
        : [
            {
              path: ['restartPolicy'],
              message: `the restartPolicy of this workload must be ${policies.join(' or ')}`,
              fix: 'Change it.',
            },
          ];
    const deadline = refuse(
      'activeDeadlineSeconds',
      () => policies.includes('Always'),
      'only the pod of a Job has a deadline',
      'Remove it.',
    );
    return [restarts, deadline, eachContainer('containers', mountsExist), eachContainer('initContainers', mountsExist)]
      .flatMap((rule) => rule(pod))
      .map((found) => ({ ...found, path: ['template', 'spec', ...found.path] }));
  };
}

const longRunning = [
  required('selector', 'template'),
  podOfWorkload('Always'),
  refuse(
    'selector',
    (selector, spec) => !matchesSelector(selector, recordAt(spec, 'template', 'metadata', 'labels')),
    "the selector doesn't match the workload's own pods",
    'Give the pods those labels.',
  ),
  ...['replicas', 'minReadySeconds', 'revisionHistoryLimit'].map((field) => between(field, 0)),
];

const countOrPercent = (field: string): Rule =>
  refuse(
    field,
    (given) => (typeof given === 'string' ? !/^\d+%$/.test(given) : Number(given) < 0),
    'this takes a number or a percentage',
    'Write it like 1 or 25%, and a number without quotes.',
  );

const hasPorts: Rule = (spec) =>
  isGiven(spec.ports) ||
  spec.clusterIP === 'None' ||
  listAt(spec, 'clusterIPs')[0] === 'None' ||
  spec.type === 'ExternalName'
    ? []
    : [{ path: ['ports'], message: 'this Service has no port', fix: 'Give it a port, or give the instance ports.' }];

const portsFitService: Rule = (spec) =>
  listAt(spec, 'ports').flatMap((port, index, all) => {
    const nodePort = refuse(
      'nodePort',
      (number) => number && (spec.type ?? 'ClusterIP') === 'ClusterIP',
      'a node port needs the type NodePort or LoadBalancer',
      'Set the type.',
    );
    const rules = all.length > 1 ? [nodePort, required('name')] : [nodePort];
    return rules
      .flatMap((rule) => rule(recordAt(port)))
      .map((found) => ({ ...found, path: ['ports', index, ...found.path] }));
  });

/** Only a resource's target is refused for having both. */
const averageOf: Rule = (target) => {
  const rule = exactlyOne('averageUtilization', 'averageValue');
  return (isGiven(target.averageValue) ? onlyWarn(rule) : rule)(target);
};

const metricSource: Rule = (metric) => {
  const type = String(metric.type);
  return METRIC_TYPES.split(' ').includes(type) ? required(type.charAt(0).toLowerCase() + type.slice(1))(metric) : [];
};
const METRIC_TYPES = 'Resource ContainerResource Pods Object External';

export const OBJECT_RULES: Rules = {
  V1ObjectMeta: [labels('labels'), labels('annotations', true), annotationSize],
  V1DeploymentSpec: [
    ...longRunning,
    (spec) =>
      (numberAt(spec, 'minReadySeconds') ?? 0) < (numberAt(spec, 'progressDeadlineSeconds') ?? 600)
        ? []
        : [
            {
              path: ['minReadySeconds'],
              message: 'a rollout would give up before any pod counts as available',
              fix: "Set the workload's progressDeadlineSeconds, which is 600 by default, above this.",
            },
          ],
  ],
  V1DeploymentStrategy: [
    choice('type', 'RollingUpdate Recreate'),
    refuse(
      'rollingUpdate',
      (_, { type }) => type === 'Recreate',
      'this cannot go with the type Recreate',
      'Remove one of the two.',
    ),
  ],
  V1RollingUpdateDeployment: [
    countOrPercent('maxSurge'),
    countOrPercent('maxUnavailable'),
    refuse(
      'maxUnavailable',
      (most, { maxSurge }) => [most, maxSurge].every((each) => /^0%?$/.test(String(each))),
      'with no surge either, no pod could be replaced',
      'Raise one of the two.',
    ),
    refuse(
      'maxUnavailable',
      (most) => typeof most === 'string' && Number.parseInt(most, 10) > 100,
      'this is over 100%',
      'Lower it.',
    ),
  ],
  V1DaemonSetSpec: longRunning,
  V1StatefulSetSpec: [...longRunning, shortName('serviceName'), choice('podManagementPolicy', 'OrderedReady Parallel')],
  V1StatefulSetUpdateStrategy: [
    choice('type', 'RollingUpdate OnDelete'),
    refuse(
      'rollingUpdate',
      (_, { type }) => type === 'OnDelete',
      'this cannot go with the type OnDelete',
      'Remove one of the two.',
    ),
  ],
  V1StatefulSetPersistentVolumeClaimRetentionPolicy: ['whenDeleted', 'whenScaled'].map((field) =>
    choice(field, 'Retain Delete'),
  ),
  V1PersistentVolumeClaimSpec: [
    required('accessModes', 'resources'),
    choice('accessModes', 'ReadWriteOnce ReadWriteOncePod ReadWriteMany ReadOnlyMany'),
    objectName('storageClassName'),
    refuse(
      'resources',
      (resources) => !parseQuantity(at(resources, 'requests', 'storage'), 3),
      'a claim needs a size above 0',
      'Give it one.',
    ),
  ],
  V1CronJobSpec: [
    required('schedule', 'jobTemplate'),
    choice('concurrencyPolicy', 'Allow Forbid Replace'),
    ...['startingDeadlineSeconds', 'successfulJobsHistoryLimit', 'failedJobsHistoryLimit'].map((field) =>
      between(field, 0, Infinity),
    ),
  ],
  V1JobSpec: [
    required('template'),
    podOfWorkload('Never', 'OnFailure'),
    ...['backoffLimit', 'activeDeadlineSeconds', 'ttlSecondsAfterFinished', 'parallelism', 'completions'].map((field) =>
      between(field, 0, Infinity),
    ),
  ],
  V1ServiceSpec: [
    hasPorts,
    portsFitService,
    unique('ports', 'name'),
    unique('ports', 'port', (port) => `${at(port, 'port')}/${at(port, 'protocol') ?? 'TCP'}`),
    labels('selector'),
    choice('type', 'ClusterIP NodePort LoadBalancer ExternalName'),
    choice('sessionAffinity', 'None ClientIP'),
    ...['externalTrafficPolicy', 'internalTrafficPolicy'].map((field) => choice(field, 'Cluster Local')),
    refuse(
      'externalTrafficPolicy',
      (_, spec) => (spec.type ?? 'ClusterIP') === 'ClusterIP' && !isGiven(spec.externalIPs),
      'this needs the type NodePort or LoadBalancer',
      'Set the type.',
    ),
    ...['loadBalancerSourceRanges', 'loadBalancerClass'].map((field) =>
      refuse(field, (_, { type }) => type !== 'LoadBalancer', 'this needs the type LoadBalancer', 'Set the type.'),
    ),
  ],
  V1ServicePort: [
    required('port'),
    between('port', 1, 65535),
    shortName('name'),
    (port) => (port.targetPort === 0 ? [] : portOrName('targetPort')(port)),
    choice('protocol', 'TCP UDP SCTP'),
    labelKey('appProtocol'),
  ],
  V1PodDisruptionBudgetSpec: [
    countOrPercent('minAvailable'),
    countOrPercent('maxUnavailable'),
    refuse(
      'minAvailable',
      (_, { maxUnavailable }) => isGiven(maxUnavailable),
      'a PDB takes only one of this and maxUnavailable',
      'Remove one of the two.',
    ),
  ],
  V1HTTPIngressPath: [required('pathType', 'backend'), choice('pathType', 'Prefix Exact ImplementationSpecific')],
  V2MetricSpec: [required('type'), choice('type', METRIC_TYPES), metricSource],
  V2ResourceMetricSource: [required('name', 'target')],
  V2ContainerResourceMetricSource: [required('name', 'container', 'target')],
  V2PodsMetricSource: [required('metric', 'target')],
  V2ExternalMetricSource: [required('metric', 'target')],
  V2ObjectMetricSource: [required('describedObject', 'metric', 'target')],
  V2MetricIdentifier: [required('name')],
  V2MetricTarget: [
    required('type'),
    choice('type', 'Utilization Value AverageValue'),
    (target) => (isGiven(target.value) ? [] : averageOf(target)),
  ],
  V2HPAScalingRules: [between('stabilizationWindowSeconds', 0, 3600), choice('selectPolicy', 'Max Min Disabled')],
  V2HPAScalingPolicy: [
    required('type', 'value', 'periodSeconds'),
    choice('type', 'Pods Percent'),
    between('value', 1),
    between('periodSeconds', 1, 1800),
  ],
};
