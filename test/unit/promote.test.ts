import { expect, it } from 'vitest';
import { parseLive } from '../../src/kube/live.js';
import { parsePod } from '../../src/kube/pods.js';
import { RESOURCES } from '../../src/kube/resources.js';
import { standingOf } from '../../src/ops/promote/standing.js';
import { emptyHistory } from '../../src/reconcile/revisions/history.js';
import { ServiceRecord } from '../../src/reconcile/revisions/record.js';
import { wrapWorkload } from '../../src/wrappers/wrap.js';
import type { Json } from '../support/api.js';

const HOUR = 3_600_000;
const ago = (hours: number) => new Date(100 * HOUR - hours * HOUR).toISOString();

const revision = (tag: number | string, hours: number, more: Json = {}) => ({
  kind: 'deploy',
  by: 'ada',
  time: ago(hours + 1),
  ended: ago(hours),
  outcome: 'healthy',
  changes: [{ id: 'shop.web', action: 'new-code', fields: [] }],
  instances: { web: { content: 'c', sha: `sha${tag}`, image: `shop:${tag}` } },
  ...more,
});
const ofSibling = { changes: [{ id: 'shop.worker', action: 'new-code', fields: [] }] };
const rollout = (more = {}) => ({ web: { since: ago(0), timeoutMs: 1, rollsBack: false, ...more } });
const subject = { pods: '', namespace: '', service: '' };
const watch = { from: ago(0), subject, old: subject, judged: 0, latest: 0, readings: [] };

/** `shop.web` runs the tag 2, and two hours of soaking are asked for. */
function standing(revisions: Json[], given: Json = {}) {
  const { rollouts = {}, image = 'shop:2', replicas = 1, available = 1, crashed = 50, isWholeService = true } = given;
  const numbered = revisions.map((each, index) => ({ revision: index + 1, ...each }));
  const history = JSON.stringify({ ...emptyHistory('shop', numbered.length), revisions: numbered, rollouts });
  const stored = { metadata: { name: 'record' }, data: { version: '1', history, contents: '' } };
  const labels = { 'aldente.dev/service': 'shop', 'aldente.dev/instance': 'web', 'aldente.dev/config-sha': 'sha2' };
  const workload = wrapWorkload(RESOURCES.StatefulSet, {
    metadata: { name: 'shop-web', namespace: 'shop', labels },
    spec: { replicas, template: { spec: { containers: [{ name: 'web', image }] } } },
    status: { availableReplicas: available, updatedReplicas: replicas },
  });
  const pod = parsePod({
    metadata: { name: 'shop-web-0', namespace: 'shop', ownerReferences: [{ kind: 'StatefulSet', name: 'shop-web' }] },
    status: {
      containerStatuses: [{ name: 'web', lastState: { terminated: { exitCode: 1, finishedAt: ago(crashed) } } }],
    },
  });
  const record = ServiceRecord.of('shop', parseLive(RESOURCES.ConfigMap, stored));
  const seen = { id: 'shop.web', record, workloads: workload ? [workload] : [], pods: [pod] };
  return standingOf(seen, { isWholeService, soakMs: 2 * HOUR, now: 100 * HOUR });
}

it.each<[string, Json[], Json, number]>([
  ['that has soaked', [revision(1, 9), revision(2, 2)], {}, 2],
  ['after scaling', [revision(2, 3), revision(2, 0, { kind: 'scale' })], {}, 1],
  ['after a restart', [revision(2, 3), revision(2, 0, { kind: 'restart' })], {}, 1],
  ["after a sibling's deploy", [revision(2, 3), revision(2, 0, ofSibling)], {}, 1],
  [
    'alone, beside a failure',
    [revision(2, 3), revision(2, 0, { ...ofSibling, outcome: 'failed' })],
    { isWholeService: false },
    1,
  ],
  ['that a rollback has restored', [revision(2, 9), revision(3, 4, { outcome: 'rolled-back' }), revision(2, 3)], {}, 3],
  ['from a mirror', [revision(2, 3)], { image: 'mirror.example/shop:2' }, 1],
])('promotes a version %s', (_, revisions, given, first) => {
  expect(standing(revisions, given)).toMatchObject({ state: 'proven', image: 'shop:2', revision: first });
});

const OPEN = [revision(1, 9), revision(2, 3, { outcome: 'rolling-out' })];

it.each<[RegExp, Json[], Json]>([
  [/has no revision/, [], {}],
  [/healthy for 1h, .* again in 1h/, [revision(1, 9), revision(2, 1)], {}],
  [/healthy for 1h/, [revision(2, 9), revision(2, 1, { revision: 7 })], {}],
  [/healthy for 1h/, [revision(2, 9), revision(2, 3, { outcome: 'failed' }), revision(2, 1, { kind: 'recovery' })], {}],
  [/still rolling out/, OPEN, { rollouts: rollout() }],
  [/still in its canary/, OPEN, { rollouts: rollout({ canary: { steps: [10], step: 0, passed: 0 } }) }],
  [/still being watched/, OPEN, { rollouts: rollout({ watch }) }],
  [/has failed. It crashes/, [revision(2, 3, { outcome: 'failed', cause: 'It crashes.' })], {}],
  [/has failed/, [revision(2, 9), revision(2, 3, { ...ofSibling, outcome: 'failed' })], {}],
  [/not been healthy in any/, [revision(2, 3, { outcome: 'superseded' })], {}],
  [/No workload has the version/, [revision(1, 3)], {}],
  [/edited by hand to run shop:9/, [revision(2, 3)], { image: 'shop:9' }],
  [/not healthy now/, [revision(2, 3)], { available: 0 }],
  [/shop-web-0 crashed 1h ago/, [revision(2, 3)], { crashed: 1 }],
])('refuses with %s', (reason, revisions, given) => {
  expect(standing(revisions, given)).toEqual({ state: 'refused', reason: expect.stringMatching(reason) });
});

it('learns nothing from a stopped instance', () => {
  expect(standing([revision(2, 3)], { replicas: 0, available: 0 })).toEqual({ state: 'idle' });
});
