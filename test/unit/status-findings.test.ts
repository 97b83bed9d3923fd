import { expect, it } from 'vitest';
import { parseLive } from '../../src/kube/live.js';
import { RESOURCES } from '../../src/kube/resources.js';
import { fleetOf } from '../../src/status/fleet.js';
import { plannedOf } from '../../src/status/planned.js';
import { selectInstances, wantedOf } from '../../src/status/select.js';
import { viewsOf } from '../../src/status/view.js';
import type { Json } from '../support/api.js';
import { LiveObjects, passFor } from '../support/plan.js';
import { TestTree } from '../support/tree.js';

const KEYS = { env: { A: 'b' } };
const mainOf = (workload: Json) => workload.spec.template.spec.containers[0];

/** Changes a field of the main container, and credits that to `manager` as the API server would. */
const set =
  (fields: object, manager = 'kubectl-set') =>
  (workload: Json) => {
    Object.assign(mainOf(workload), fields);
    const owned = Object.fromEntries(Object.keys(fields).map((field) => [`f:${field}`, {}]));
    const template = { 'f:spec': { 'f:containers': { 'k:{"name":"web"}': owned } } };
    workload.metadata.managedFields.push({ manager, fieldsV1: { 'f:spec': { 'f:template': template } } });
  };
const setA = (value: string | undefined) => (workload: Json) => {
  const env = mainOf(workload).env.flatMap((entry) => (entry.name !== 'A' ? entry : value ? { name: 'A', value } : []));
  set({ env })(workload);
};
const pause = (updatedReplicas: number) => (workload: Json) => {
  workload.spec.paused = true;
  workload.status.updatedReplicas = updatedReplicas;
};

/** The fleet's row for an instance that was deployed, then edited, and whose config is now `keys`. */
async function rowAfter(edit: (workload: Json) => unknown, keys: object = KEYS, deployed: object = KEYS) {
  const tree = new TestTree().service('app', { web: deployed });
  const live = await LiveObjects.of(tree);
  const workload = live.find('Deployment', 'app-web');
  workload.metadata.managedFields = [{ manager: 'aldente' }];
  edit(workload);
  const selected = await selectInstances(tree.service('app', { web: keys }).options);
  const pass = await passFor(tree, live);
  const plan: Json = { pass, views: viewsOf(pass), controls: pass.input.controls, knowsWorkloads: true };
  const seen = plannedOf(plan, wantedOf(selected.instances[0]), false);
  const instances = [{ ...seen, revisions: [parseLive(RESOURCES.ReplicaSet, workload)], pods: [] }];
  return fleetOf(selected, { instances, errors: [] }).instances[0];
}

const FINE = { attention: 'fine', state: 'Running', versions: ['1'], drift: undefined };
const PENDING = { ...FINE, attention: 'pending', remarks: ['next pass: config bounce (env A, env NEW)'] };
const NEWER = { env: { A: 'c', NEW: 'x' } };
const edited = (field: string, before: string | null) => ({ attention: 'problem', drift: [{ field, before }] });

it.each<[string, (workload: Json) => unknown, object, object?]>([
  ['nothing', () => {}, FINE],
  ['another tag', set({ image: 'app:2' }), { ...edited('image', 'app:2'), versions: ['app:2'] }],
  [
    'another image with the same tag',
    set({ image: 'other:1' }),
    { ...edited('image', 'other:1'), versions: ['other:1'] },
  ],
  ['a webhook that points at a mirror', set({ image: 'mirror.example/app:1' }, 'aldente'), FINE],
  ['a variable that was set', setA('hunter2'), edited('env A', '(hidden)')],
  ['a variable that was removed', setA(undefined), edited('env A', null)],
  ['a change of the config', () => {}, PENDING, NEWER],
  ['that, with no record of managers', (workload) => delete workload.metadata.managedFields, PENDING, NEWER],
  ['a change of the config, and another tag', set({ image: 'app:2' }), edited('image', 'app:2'), NEWER],
  ['a pause', pause(1), { attention: 'held', state: 'Running', rollout_control: { type: 'paused' } }],
  ['a pause that holds up a rollout', pause(0), { attention: 'problem', state: 'Paused' }],
])('the row of an instance after %s', async (_, edit, expected, keys) => {
  expect(await rowAfter(edit, keys)).toMatchObject(expected);
});

it.each([
  [{ instances: 2 }, { instances: 3 }, 'Running'],
  [{ instances: 2 }, { instances: 0 }, 'Running'],
  [{ instances: 2 }, { instances: 2, desired_state: 'stop' }, 'Running'],
  [{ instances: 0 }, { instances: 2 }, 'Stopped'],
])('a change from %j to %j that is only in the tree is pending', async (deployed, keys, state) => {
  expect(await rowAfter(() => {}, keys, deployed)).toMatchObject({ attention: 'pending', state });
});

it('a workload that lacks a pod of its own count is launching, whatever the tree says', async () => {
  const lose = ({ status }: Json) => Object.assign(status, { readyReplicas: 1, availableReplicas: 1 });
  const row = await rowAfter(lose, { instances: 3 }, { instances: 2 });
  expect(row).toMatchObject({ attention: 'rolling', state: 'Launching replicas' });
});
