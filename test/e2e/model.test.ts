// Random sequences of config edits, hand edits, faults and kills, checked against a model of what should be running.
import fc from 'fast-check';
import { expect, it } from 'vitest';
import type { Json } from '../support/api.js';
import { CONFIG_SHA, collectionPath, DISK, useDeployer } from '../support/deploy.js';
import { killAfterWrite } from '../support/kill.js';
import { startKubelet } from '../support/kubelet.js';
import { type Fault, type FaultProxy, startProxy } from '../support/proxy.js';
import { TestTree } from '../support/tree.js';

const SEQUENCES = Number(process.env.SEQUENCES ?? 8);
const SEED = Number(process.env.SEED ?? 1);
const SERVICES = ['one', 'two'];
const world = useDeployer();
const { cluster } = world;

const service = fc.constantFrom(...SERVICES);
const instance = fc.constantFrom('a', 'b');
const traits = fc.record(
  {
    version: fc.nat(2),
    level: fc.nat(2),
    replicas: fc.integer({ min: 1, max: 2 }),
    autoscaled: fc.boolean(),
    exposed: fc.boolean(),
    stopped: fc.boolean(),
    moved: fc.boolean(),
    stateful: fc.boolean(),
    downthenup: fc.boolean(),
  },
  { requiredKeys: [] },
);
const FAULTS: Fault[] = [
  { type: 'status', status: 500 },
  { type: 'status', status: 403 },
  { type: 'status', status: 410 },
  { type: 'reset' },
  { type: 'drop-answer' },
  { type: 'cut-body' },
];
const operation = fc.oneof(
  { weight: 5, arbitrary: fc.record({ do: fc.constant('edit'), service, instance, traits }) },
  { weight: 1, arbitrary: fc.record({ do: fc.constant('remove'), service, instance }) },
  {
    weight: 1,
    arbitrary: fc.record({ do: fc.constant('break'), service, content: fc.constantFrom('', 'a: [', 'a: 1') }),
  },
  {
    weight: 2,
    arbitrary: fc.record({
      do: fc.constant('by hand'),
      service,
      instance,
      how: fc.constantFrom('scale', 'image', 'delete', 'pdb'),
    }),
  },
  { weight: 1, arbitrary: fc.record({ do: fc.constant('pass') }) },
  {
    weight: 2,
    arbitrary: fc.record({
      do: fc.constant('faulty pass'),
      faults: fc.array(fc.option(fc.constantFrom(...FAULTS), { freq: 2 }), { maxLength: 30, size: 'max' }),
    }),
  },
  { weight: 2, arbitrary: fc.record({ do: fc.constant('killed pass'), nth: fc.integer({ min: 1, max: 5 }) }) },
);

/** Instance id → its traits. */
type Model = Map<string, Json>;

// A StatefulSet can't change namespace, so in this model it stays in its first.
const namespaceOf = (id, { moved, stateful }) => (moved && !stateful ? 'moved' : `paastasvc-${id.split('.')[0]}`);
const pluralOf = ({ stateful }) => (stateful ? 'statefulsets' : 'deployments');
const placeOf = (id, wanted) => `${collectionPath(pluralOf(wanted), namespaceOf(id, wanted))}/${id.replace('.', '-')}`;

function writeService(model: Model, name: string) {
  const own = [...model].filter(([id]) => id.startsWith(name));
  const bodies = own.map(([id, wanted]) => [
    id.split('.')[1],
    {
      image: `app:${wanted.version}`,
      namespace: namespaceOf(id, wanted),
      env: { LEVEL: wanted.level },
      desired_state: wanted.stopped ? 'stop' : 'start',
      bounce_method: wanted.downthenup ? 'downthenup' : 'crossover',
      ...(wanted.autoscaled ? { max_instances: 2 } : { instances: wanted.replicas }),
      ...(wanted.exposed && { expose: { port: 80 } }),
      ...(wanted.stateful && DISK),
    },
  ]);
  world.tree.service(name, Object.fromEntries(bodies));
}

async function workloads(): Promise<Map<string, Json>> {
  const lists = await Promise.all(
    ['deployments', 'statefulsets'].map(async (plural) =>
      (await cluster.api('GET', collectionPath(plural))).items.map((item) => [
        `${collectionPath(plural, item.metadata.namespace)}/${item.metadata.name}`,
        item,
      ]),
    ),
  );
  return new Map(lists.flat().filter(([, { metadata }]) => !metadata.deletionTimestamp));
}

/** Runs a pass of any kind, and checks what must hold even of a broken one. */
async function guarded(model: Model, broken: Set<string>, pass: () => Promise<unknown>) {
  const before = await workloads();
  await pass();
  const after = await workloads();
  const wanted = new Set(Array.from(model, ([id, traits]) => placeOf(id, traits)));
  for (const [place, old] of before) {
    const now = after.get(place);
    if (wanted.has(place) || broken.has(old.metadata.labels['paasta.yelp.com/service']))
      expect(now?.metadata.uid, `${place} was deleted`).toBe(old.metadata.uid);
    if (now?.metadata.uid === old.metadata.uid && now.metadata.labels[CONFIG_SHA] === old.metadata.labels[CONFIG_SHA]) {
      expect(now.spec.template, `the template of ${place} changed`).toEqual(old.spec.template);
    }
  }
}

async function editByHand({ service, instance, how }, model: Model) {
  const id = `${service}.${instance}`;
  const place = placeOf(id, model.get(id) ?? {});
  const edits = {
    scale: () => cluster.api('PATCH', place, { spec: { replicas: 3 } }),
    image: () =>
      cluster.api('PATCH', place, [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'hand' }]),
    delete: () => cluster.api('DELETE', place),
    pdb: () =>
      cluster.api(
        'DELETE',
        `${collectionPath('poddisruptionbudgets', namespaceOf(id, model.get(id) ?? {}))}/${service}-${instance}`,
      ),
  };
  await edits[how]().catch((error) => expect(error.status).toBe(404));
}

async function expectModel(model: Model) {
  const live = await workloads();
  for (const [id, wanted] of model) {
    const { spec, metadata } = live.get(placeOf(id, wanted)) ?? expect.fail(`${id} is missing`);
    expect(metadata.labels['paasta.yelp.com/git_sha']).toBe(String(wanted.version));
    expect(spec.template.spec.containers[0].env).toContainEqual({ name: 'LEVEL', value: String(wanted.level) });
    expect(wanted.stopped ? [0] : wanted.autoscaled ? [1, 2] : [wanted.replicas]).toContain(spec.replicas);
    const has = async (plural) => (await world.get(plural, id, namespaceOf(id, wanted))) !== undefined;
    expect([await has('poddisruptionbudgets'), await has('horizontalpodautoscalers')]).toEqual([
      true,
      Boolean(wanted.autoscaled && !wanted.stopped),
    ]);
  }
  const idOf = ({ metadata: { labels } }) =>
    `${labels['paasta.yelp.com/service']}.${labels['paasta.yelp.com/instance']}`;
  expect(new Set(Array.from(live.values(), idOf))).toEqual(new Set(model.keys()));
  return live.size > model.size;
}

async function runSequence(operations: Json[], proxy: FaultProxy) {
  await cluster.reset();
  world.tree = new TestTree();
  const model: Model = new Map(SERVICES.map((name) => [`${name}.a`, { version: 0, level: 0, replicas: 1 }]));
  const broken = new Set<string>();
  const mend = (name) => [writeService(model, name), broken.delete(name)];
  const clean = () => guarded(model, broken, () => world.reconcile({ force: true }));
  SERVICES.forEach(mend);
  await clean();

  for (const step of operations) {
    const id = `${step.service}.${step.instance}`;
    if (step.do === 'edit') model.set(id, { version: 0, level: 0, replicas: 1, ...model.get(id), ...step.traits });
    if (step.do === 'remove') model.delete(id);
    if (step.do === 'edit' || step.do === 'remove') mend(step.service);
    if (step.do === 'break')
      broken.add(step.service) && world.tree.write(`${step.service}/kubernetes-test.yaml`, step.content);
    if (step.do === 'by hand') await editByHand(step, model);
    if (step.do === 'pass') await clean();
    if (step.do === 'killed pass')
      await guarded(model, broken, () => killAfterWrite(world, proxy, step.nth, ['--force']));
    if (step.do === 'faulty pass') {
      const faults = [...step.faults];
      proxy.rule = () => faults.shift() ?? undefined;
      const pass = () =>
        world
          .reconcile({ force: true, kubeconfig: proxy.kubeconfig })
          .catch((error) => expect(error.message).toMatch(/^Could not /));
      await guarded(model, broken, pass);
    }
  }

  SERVICES.forEach(mend);
  await guarded(model, broken, () => world.deploy({ force: true }));
  if (await expectModel(model)) {
    // A move ends on a later pass, once the new pods are ready.
    const kubelet = startKubelet(cluster);
    await expect.poll(async () => (await clean()) ?? (await expectModel(model))).toBe(false);
    await kubelet.stop();
  }
  await world.expectIdle();
  // Companions are found through their workload, so one that was deleted by hand may leave them behind.
  if (operations.some(({ how }) => how === 'delete')) return;
  expect(await world.names('poddisruptionbudgets')).toHaveLength(model.size);
  expect(await world.names('services')).toHaveLength(
    [...model.values()].filter(({ exposed, stateful }) => exposed || stateful).length,
  );
}

it(`converges after each of ${SEQUENCES} random sequences (seed ${SEED})`, {
  timeout: SEQUENCES * 60_000,
}, async () => {
  const proxy = await startProxy(cluster);
  const sequence = fc.array(operation, { minLength: 4, maxLength: 10 });
  await fc.assert(
    fc.asyncProperty(sequence, (operations) => runSequence(operations, proxy)),
    { seed: SEED, numRuns: SEQUENCES, endOnFailure: true },
  );
});
