import { expect, test } from 'vitest';
import { parseLive } from '../../src/kube/live.js';
import { resource } from '../../src/kube/resources.js';
import { hasHealth, healthOf } from '../../src/wrappers/health.js';

const typeOf = (name: string) => resource(name.split(' ')[0] ?? '', name.split(' ')[1] ?? '');
const [DEPLOYMENT, SET, DAEMONS] = ['apps/v1 Deployment', 'apps/v1 StatefulSet', 'apps/v1 DaemonSet'];
const [JOB, POD, CUSTOM] = ['batch/v1 Job', 'v1 Pod', 'example.com/v1 Database'];
const [CRD, API] = ['apiextensions.k8s.io/v1 CustomResourceDefinition', 'apiregistration.k8s.io/v1 APIService'];
const UNSEEN = 'progressing: its controller has not seen the change yet';

const pods = (status = {}, spec = {}) => ({
  spec: { replicas: 3, ...spec },
  status: { observedGeneration: 2, replicas: 3, updatedReplicas: 3, readyReplicas: 3, availableReplicas: 3, ...status },
});
const nodes = { desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2 };
const has = (type: string, status: string, more = {}) => ({ status: { conditions: [{ type, status, ...more }] } });
const readyWhen = { metadata: { annotations: { 'aldente.dev/ready-when': 'Synced' } } };
const crashing = { name: 'app', state: { waiting: { reason: 'CrashLoopBackOff' } } };

test.each<[string, { metadata?: object; spec?: object; status?: object }, string]>([
  [DEPLOYMENT, pods(), 'healthy'],
  [DEPLOYMENT, { spec: { replicas: 0 } }, UNSEEN],
  [DEPLOYMENT, pods({ observedGeneration: 1 }), UNSEEN],
  [DEPLOYMENT, pods({ updatedReplicas: 1 }), 'progressing: 1 of 3 pods are updated'],
  [DEPLOYMENT, pods({ availableReplicas: 2 }), 'progressing: 2 of 3 pods are available'],
  [DEPLOYMENT, pods({ replicas: 4 }), 'progressing: 1 old pod has yet to go'],
  [
    DEPLOYMENT,
    pods(has('Progressing', 'False', { reason: 'ProgressDeadlineExceeded' }).status),
    'failed: its progress deadline has passed',
  ],
  [SET, pods({ readyReplicas: 2 }), 'progressing: 2 of 3 pods are ready'],
  [SET, pods({ updatedReplicas: 1 }), 'progressing: 1 of 3 pods are updated'],
  [SET, pods({ updatedReplicas: 1 }, { updateStrategy: { rollingUpdate: { partition: 2 } } }), 'healthy'],
  [SET, pods({ updatedReplicas: 0 }, { updateStrategy: { type: 'OnDelete' } }), 'healthy'],
  [DAEMONS, { status: { desiredNumberScheduled: 0 } }, UNSEEN],
  [DAEMONS, pods(nodes), 'healthy'],
  [DAEMONS, pods({ ...nodes, numberAvailable: 1 }), 'progressing: 1 of 2 pods are available'],
  [JOB, { status: { active: 1 } }, 'progressing: it has not completed yet'],
  [JOB, has('Complete', 'True'), 'healthy'],
  [JOB, has('Failed', 'True', { reason: 'DeadlineExceeded' }), 'failed: it has failed (DeadlineExceeded)'],
  [POD, has('Ready', 'True'), 'healthy'],
  [POD, { status: { phase: 'Succeeded' } }, 'healthy'],
  [POD, { status: { containerStatuses: [crashing] } }, 'failed: its container app keeps crashing'],
  [POD, has('PodScheduled', 'False', { message: 'no\nnodes' }), 'progressing: it is not scheduled (no nodes)'],
  [CRD, has('Established', 'True'), 'healthy'],
  [CRD, has('NamesAccepted', 'False'), 'failed: its names were not accepted'],
  [API, {}, 'progressing: it has no condition Available yet'],
  [API, has('Available', 'True'), 'healthy'],
  [CUSTOM, {}, 'healthy'],
  [CUSTOM, has('Ready', 'False'), 'progressing: its condition Ready is False'],
  [CUSTOM, has('Reconciling', 'True'), 'progressing: it is being reconciled'],
  [CUSTOM, has('Stalled', 'True'), 'failed: it is stalled'],
  [CUSTOM, readyWhen, 'progressing: it has no condition Synced yet'],
  [CUSTOM, { ...readyWhen, ...has('Synced', 'True', { observedGeneration: 1 }) }, UNSEEN],
  [CUSTOM, { ...readyWhen, ...has('Synced', 'True', { observedGeneration: 2 }) }, 'healthy'],
  ['v1 Service', readyWhen, 'progressing: it has no condition Synced yet'],
  ['policy/v1 PodDisruptionBudget', { status: { observedGeneration: 1 } }, 'healthy'],
  ['v1 ConfigMap', { metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } }, 'terminating: it is being deleted'],
])('%s with %j is %s', (kind, object, expected) => {
  const live = parseLive(typeOf(kind), { ...object, metadata: { name: 'a', generation: 2, ...object.metadata } });
  const { state, reason } = healthOf(live);
  expect(reason ? `${state}: ${reason}` : state).toBe(expected);
});

test('only some kinds have anything to wait for', () => {
  const waited = [DEPLOYMENT, SET, DAEMONS, JOB, POD, CRD, API, CUSTOM];
  const others = [
    'v1 Service',
    'v1 PersistentVolumeClaim',
    'batch/v1 CronJob',
    'gateway.networking.k8s.io/v1 HTTPRoute',
  ];
  expect([...waited, ...others].filter((kind) => hasHealth(typeOf(kind)))).toEqual(waited);
});
