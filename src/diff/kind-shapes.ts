import { CLAIM_SPEC, POD_TEMPLATE } from './pod-shape.js';
import type { Shape } from './shape.js';
import { defaultsTo, LABEL_SELECTOR, listBy, METADATA, record, TEXT_MAP } from './shape.js';

// What the API server fills in, drops and rewrites in the kinds that we update with JSON Patch.

function object(spec: Readonly<Record<string, Shape>>): Shape {
  return record({ metadata: METADATA, spec: record(spec) });
}

const WORKLOAD = {
  selector: LABEL_SELECTOR,
  template: POD_TEMPLATE,
  minReadySeconds: defaultsTo(0),
  revisionHistoryLimit: defaultsTo(10),
};

export const DEPLOYMENT_SHAPE = object({
  ...WORKLOAD,
  paused: defaultsTo(false),
  progressDeadlineSeconds: defaultsTo(600),
  strategy: record({
    type: defaultsTo('RollingUpdate'),
    rollingUpdate: record({ maxSurge: defaultsTo('25%'), maxUnavailable: defaultsTo('25%') }),
  }),
});

export const STATEFUL_SET_SHAPE = object({
  ...WORKLOAD,
  podManagementPolicy: defaultsTo('OrderedReady'),
  updateStrategy: record({ type: defaultsTo('RollingUpdate'), rollingUpdate: record({ partition: defaultsTo(0) }) }),
  persistentVolumeClaimRetentionPolicy: record({ whenDeleted: defaultsTo('Retain'), whenScaled: defaultsTo('Retain') }),
  volumeClaimTemplates: listBy('metadata.name', {
    apiVersion: defaultsTo('v1'),
    kind: defaultsTo('PersistentVolumeClaim'),
    metadata: METADATA,
    spec: CLAIM_SPEC,
    status: { ignored: true },
  }),
});

export const CRON_JOB_SHAPE = object({
  concurrencyPolicy: defaultsTo('Allow'),
  suspend: defaultsTo(false),
  successfulJobsHistoryLimit: defaultsTo(3),
  failedJobsHistoryLimit: defaultsTo(1),
  jobTemplate: object({ template: POD_TEMPLATE }),
});

const METRIC_SOURCE = record({
  metric: record({ selector: LABEL_SELECTOR }),
  target: record({ value: { quantity: 9 }, averageValue: { quantity: 9 } }),
});
const SCALING_RULES = record({ selectPolicy: defaultsTo('Max'), tolerance: { quantity: 9 } });

export const AUTOSCALER_SHAPE = object({
  minReplicas: defaultsTo(1),
  metrics: record({
    resource: METRIC_SOURCE,
    containerResource: METRIC_SOURCE,
    pods: METRIC_SOURCE,
    object: METRIC_SOURCE,
    external: METRIC_SOURCE,
  }),
  behavior: record({ scaleUp: SCALING_RULES, scaleDown: SCALING_RULES }),
});

export const DISRUPTION_BUDGET_SHAPE = object({ selector: LABEL_SELECTOR });

export const SERVICE_SHAPE = object({
  selector: TEXT_MAP,
  type: defaultsTo('ClusterIP'),
  sessionAffinity: defaultsTo('None'),
  sessionAffinityConfig: record({ clientIP: record({ timeoutSeconds: defaultsTo(10800) }) }),
  internalTrafficPolicy: defaultsTo('Cluster'),
  externalTrafficPolicy: defaultsTo('Cluster'),
  allocateLoadBalancerNodePorts: defaultsTo(true),
  publishNotReadyAddresses: defaultsTo(false),
  ports: {
    ...listBy('port', { protocol: defaultsTo('TCP'), targetPort: { defaults: ({ port }) => port } }),
    pairsLoneItems: true,
  },
});
