// The stand-in kubelet, which the other tests rely on.

import { beforeEach, expect, it } from 'vitest';
import { CRASH_LOOP, MISSING_IMAGE, SUCCESS } from '../../tools/cluster/fate.js';
import { Kubelet } from '../../tools/cluster/kubelet.js';
import { eventually, useCluster } from '../support/cluster.js';
import { runKubelet } from '../support/kubelet.js';

const cluster = useCluster();
const PODS = '/api/v1/namespaces/default/pods';
beforeEach(() => cluster.reset());

// A pod is refused until the controllers have made its ServiceAccount.
const create = (name: string) =>
  eventually(() =>
    cluster.api('POST', PODS, {
      metadata: { name },
      spec: { restartPolicy: 'Never', containers: [{ name: 'app', image: 'app:1' }] },
    }),
  );
const statusOf = async (name: string) => (await cluster.get(`${PODS}/${name}`)).status;
const isReady = async (name: string) => (await statusOf(name)).containerStatuses?.[0].ready;

it.each([
  ['ready', 'Running', { ready: true, state: { running: {} } }],
  ['unready', 'Running', { ready: false, state: { running: {} } }],
  [CRASH_LOOP, 'Running', { restartCount: 3, lastState: { terminated: { exitCode: 1 } } }],
  [MISSING_IMAGE, 'Pending', { state: { waiting: MISSING_IMAGE } }],
  [SUCCESS, 'Succeeded', { state: { terminated: { reason: 'Completed' } } }],
  [{ exitCode: 3 }, 'Failed', { state: { terminated: { exitCode: 3 } } }],
])('reports the fate %j in one step', async (fate, phase, container) => {
  await create('a');
  await new Kubelet(cluster, { fate: () => fate }).step();
  expect(await statusOf('a')).toMatchObject({ phase, containerStatuses: [container] });
});

it('starts no pending pod, counts a delay from the start, and gives a pod one IP', async () => {
  let [nowMs, hosts, fate] = [0, 0, 'pending'];
  const kubelet = new Kubelet(cluster, { fate: () => fate, podIP: async () => `127.0.1.${++hosts}`, now: () => nowMs });
  const readyAt = async (ms: number) => {
    nowMs = ms;
    await kubelet.step();
    return isReady('a');
  };
  await create('a');
  expect(await readyAt(0)).toBeUndefined();
  fate = { readyAfterMs: 5000 };
  expect([await readyAt(9000), await readyAt(13_999), await readyAt(14_000)]).toEqual([false, false, true]);
  expect((await statusOf('a')).podIP).toBe('127.0.1.1');
});

it('on a node, serves a ready pod, and keeps a deleted one until it has drained', async () => {
  let [nowMs, serving] = [0, false];
  const node = {
    name: 'one',
    hasDrained: (_pod, deletedForMs) => deletedForMs >= 5000,
    setServing: async (_pod, value) => {
      serving = value;
    },
  };
  const kubelet = new Kubelet(cluster, { fate: () => 'ready', node, now: () => nowMs });
  const stateAt = async (ms: number) => {
    nowMs = ms;
    await kubelet.step();
    return [serving, (await cluster.get(PODS)).items.map((pod) => pod.spec.nodeName)];
  };
  await create('a');
  expect(await stateAt(0)).toEqual([true, ['one']]);
  await cluster.api('DELETE', `${PODS}/a`);
  expect(await stateAt(9000)).toEqual([true, ['one']]);
  expect(await stateAt(14_000)).toEqual([false, []]);
});

it('fails a step whose status is refused', async () => {
  await create('a');
  await expect(new Kubelet(cluster, { fate: () => 'ready', podIP: () => 'nowhere' }).step()).rejects.toThrow(/podIP/);
});

it('in the background, sees old pods, new pods and a change of fate', async () => {
  let fate = 'ready';
  await create('old');
  runKubelet(cluster, { fate: () => fate });
  await expect.poll(() => isReady('old')).toBe(true);
  await create('new');
  await expect.poll(() => isReady('new')).toBe(true);
  fate = 'unready';
  await expect.poll(() => isReady('old')).toBe(false);
});
