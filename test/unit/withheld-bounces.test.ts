// What happens to replicas and members while a pod template waits, was rolled back, or meets a rollout control.
import { describe, expect, it } from 'vitest';
import { AUTOSCALED, DEBUG, table, tableInBothProfiles } from '../support/admit.js';
import type { Json } from '../support/api.js';
import { instanceIn } from '../support/cli.js';
import { deploy, idlePlanFor, LiveObjects, passFor } from '../support/plan.js';
import { signSecret } from '../support/secrets.js';
import { TestTree } from '../support/tree.js';

const DISK = { persistent_volumes: [{ container_path: '/data', size: 1, mode: 'RW' }] };
const HPA = 'HorizontalPodAutoscaler';
const spec = (live: LiveObjects, kind = 'Deployment') => live.find(kind, 'shop-a').spec;
const variables = (live: LiveObjects) => spec(live).template.spec.containers[0].env.map(({ name }) => name);
const scaledTo = (replicas: number) => (live: LiveObjects) => {
  spec(live).replicas = replicas;
};
const has = (replicas: number) => (live: LiveObjects) => expect(spec(live).replicas).toBe(replicas);
const override = (bounds: object) => (live: LiveObjects) =>
  live.setState('paasta-autoscaling-overrides', 'shop.a', { ...bounds, expire_after: 4e9 });

const meanwhile = (action: string, cause = 'budget') => ({ 'shop.a': cause, 'meanwhile shop.a': action });
tableInBothProfiles(
  'an instance whose bounce waits for the budget',
  {
    'is scaled, and keeps its pod template': {
      verdicts: meanwhile('scale'),
      leaves: (live) => expect([spec(live).replicas, variables(live).includes('LEVEL')]).toEqual([20, false]),
    },
    'is scaled once': { next: () => {}, verdicts: { 'shop.a': 'budget' } },
    'bounces when a slot is free': {
      next: () => {},
      nextOptions: { maxBouncing: 1 },
      verdicts: { 'shop.a': 'config-bounce' },
      leaves: (live) => expect(variables(live)).toContain('LEVEL'),
    },
    'gets the bounds of an override': {
      before: { a: AUTOSCALED },
      after: { a: { ...AUTOSCALED, ...DEBUG } },
      live: override({ min_instances: 10 }),
      verdicts: meanwhile('related'),
      leaves: (live) => expect(spec(live, HPA).minReplicas).toBe(10),
    },
    'gets a new HPA': {
      after: { a: { ...AUTOSCALED, ...DEBUG } },
      verdicts: meanwhile('related'),
      leaves: (live) => expect(spec(live, HPA).maxReplicas).toBe(10),
    },
    'is not scaled under a hold': { live: (live) => live.hold('shop.a'), verdicts: { 'shop.a': 'hold' } },
    'is not scaled by a run that only deletes': { options: { onlyDeletes: true }, verdicts: {} },
    'is scaled while it waits for a secret instead': {
      after: { a: { instances: 20, env: { DB: 'SECRET(db)' } } },
      options: { syncSecrets: true, maxBouncing: 1 },
      verdicts: { 'secret shop.db@paastasvc-shop': 'invalid', ...meanwhile('scale', 'dependency') },
      leaves: has(20),
    },
    'is scaled while an immutable field blocks it instead': {
      before: { a: DISK },
      after: { a: { ...DISK, instances: 20, pod_management_policy: 'Parallel' } },
      verdicts: meanwhile('scale', 'immutable'),
      leaves: (live) => expect(spec(live, 'StatefulSet').replicas).toBe(20),
    },
  },
  { before: { a: { instances: 2 } }, after: { a: { instances: 20, ...DEBUG } }, options: { maxBouncing: 0 } },
);

const ports = (port: number, targetPort: number) => (live: LiveObjects) =>
  expect(spec(live, 'Service').ports).toMatchObject([{ port, targetPort }]);
table(
  'the Service of an instance whose bounce waits',
  {
    'changes if it fits the old pods': {
      after: { a: { container_port: 8000, expose: { port: 81 }, ...DEBUG } },
      verdicts: meanwhile('related'),
      leaves: ports(81, 8000),
    },
    'waits if it needs the new pods': {
      after: { a: { container_port: 9000, expose: { port: 80 }, instances: 2 } },
      verdicts: meanwhile('scale'),
      leaves: ports(80, 8000),
    },
  },
  { before: { a: { container_port: 8000, expose: { port: 80 } } }, options: { maxBouncing: 0 } },
);

tableInBothProfiles(
  'an autoscaled instance',
  {
    'stays at 0, with a warning': {
      live: scaledTo(0),
      verdicts: {},
      warnings: { 'shop.a': /scaled to 0 by something else.*kubectl -n paastasvc-shop scale deployment\/shop-a/ },
    },
    'stays at 0 through a bounce and new bounds': {
      after: { a: { min_instances: 3, max_instances: 6, ...DEBUG } },
      live: scaledTo(0),
      verdicts: { 'shop.a': 'config-bounce' },
      leaves: has(0),
    },
    'stays above its maximum': { live: scaledTo(15), verdicts: {} },
    'stays below its minimum': { live: scaledTo(1), verdicts: {} },
    'stays above its maximum through a bounce': {
      after: { a: { ...AUTOSCALED, ...DEBUG } },
      live: scaledTo(15),
      verdicts: { 'shop.a': 'config-bounce' },
      leaves: has(15),
    },
    'is brought within new bounds': {
      after: { a: { min_instances: 2, max_instances: 6 } },
      live: scaledTo(15),
      verdicts: { 'shop.a': 'scale' },
      leaves: has(6),
    },
    'is not cut to its configured maximum when an override is raised': {
      live: override({ min_instances: 20, max_instances: 40 }),
      next: (_, live) => [scaledTo(20)(live), override({ min_instances: 30, max_instances: 40 })(live)],
      verdicts: { 'shop.a': 'related' },
      leaves: has(20),
    },
    'is started again once it is no longer autoscaled': {
      after: { a: { instances: 2 } },
      live: scaledTo(0),
      verdicts: { 'shop.a': 'config-bounce' },
      leaves: has(2),
    },
  },
  { before: { a: AUTOSCALED } },
);

describe.each(['standalone', 'paasta'] as const)('in %s', (profile) => {
  async function deployed(keys: object, options: Json = {}) {
    const tree = signSecret(new TestTree(profile), '_shared', 'db', 'one').service('shop', { a: keys });
    const live = new LiveObjects();
    await deploy(tree, live, options);
    const pass = async (more: Json = {}) => {
      const { admission } = await passFor(tree, live, { ...options, ...more });
      live.carryOut(admission.steps);
      return admission.steps.find(({ id, part }) => id === 'shop.a' && !part) as Json;
    };
    return { tree, live, pass };
  }

  it('a stop deletes the HPA first, so that a kill never looks like a downscaler', async () => {
    const { tree, live, pass } = await deployed(AUTOSCALED);
    if (profile === 'paasta') tree.deploy('shop', ['a'], '1', { desired_state: 'stop' });
    else tree.service('shop', { a: { ...AUTOSCALED, desired_state: 'stop' } });
    const order = async () => (await pass()).writes.map(({ verb, ref }) => `${verb} ${ref.type.kind}`);
    expect(await order()).toEqual([`delete ${HPA}`, 'patch Deployment']);
    tree.service('shop', { a: AUTOSCALED });
    expect(await order()).toEqual(['patch Deployment', `create ${HPA}`]);
    has(2)(live);
  });

  describe('code that an earlier release has rolled back', () => {
    const USES_DB = { ...AUTOSCALED, env: { DB: 'SHARED_SECRET(db)' } };

    async function rolledBack() {
      const scene = await deployed(USES_DB, { syncSecrets: true });
      const { tree, live, pass } = scene;
      const before = structuredClone(live.find('Deployment', 'shop-a'));
      tree.service('shop', { a: USES_DB }, '2');
      const { bundle } = await pass();
      Object.assign(before.metadata.annotations, {
        'aldente.dev/rejected-config-sha': bundle.configSha,
        'aldente.dev/rejected-own-config': bundle.ownConfig(),
      });
      live.add(before);
      return scene;
    }
    const version = (live: LiveObjects) => spec(live).template.spec.containers[0].image.at(-1);

    it.each<[string, (tree: TestTree) => unknown]>([
      ['nothing changes', () => {}],
      ['a shared secret is rotated', (tree) => signSecret(tree, '_shared', 'db', 'two')],
      ['a setting changes', (tree) => tree.settings({ pod_defaults: { dns_config: { searches: ['x'] } } })],
      ['the tree is named', (tree) => tree.settings({ tree: 'a' })],
      ['a sibling is added', (tree) => tree.service('shop', { a: USES_DB, b: {} }, '2')],
    ])('stays out when %s', async (_, change) => {
      const { tree, live, pass } = await rolledBack();
      change(tree);
      expect(await pass()).toMatchObject({
        cause: 'rejected',
        reason: expect.stringContaining('aldente release shop.a'),
      });
      expect([(await pass()).cause, version(live)]).toEqual(['rejected', '1']);
    });

    it('stays out while the instance is scaled', async () => {
      const { tree, live, pass } = await rolledBack();
      signSecret(tree, '_shared', 'db', 'two').service(
        'shop',
        { a: { ...USES_DB, min_instances: 20, max_instances: 30 } },
        '2',
      );
      expect((await pass()).cause).toBe('rejected');
      expect([spec(live).replicas, spec(live, HPA).minReplicas, version(live)]).toEqual([20, 20, '1']);
    });

    it.each<[string, object, string]>([
      ['its image', USES_DB, '3'],
      ['its own config', { ...USES_DB, cpus: 2 }, '2'],
      ['nothing, as the tree is reverted', USES_DB, '1'],
    ])('is forgotten after a change of %s', async (_, keys, wanted) => {
      const { tree, live, pass } = await rolledBack();
      tree.service('shop', { a: keys }, wanted);
      await pass();
      expect(version(live)).toBe(wanted);
      expect(Object.keys(live.find('Deployment', 'shop-a').metadata.annotations)).toEqual(['aldente.dev/created-in']);
    });
  });

  describe('the plan of new code', () => {
    const PARTITION = { updateStrategy: { type: 'RollingUpdate', rollingUpdate: { partition: 2 } } };
    const ON_DELETE = { updateStrategy: { type: 'OnDelete' } };

    it.each([
      ['Deployment', { paused: true }, 0, /is paused.*rollout resume deployment\/shop-a/],
      ['StatefulSet', PARTITION, 1, /has a partition of 2/],
      ['StatefulSet', ON_DELETE, 0, /update strategy OnDelete/],
    ])('for a %s with %j says how many pods restart, and why', async (kind, control, pods, reason) => {
      const keys = { instances: 3, ...(kind === 'StatefulSet' && DISK) };
      const { tree, live } = await deployed(keys);
      Object.assign(spec(live, kind), control);
      await idlePlanFor(tree, live, { repairDrift: true });
      const report = await deploy(tree.service('shop', { a: keys }, '2'), live);
      expect(instanceIn(report, 'shop.a')).toMatchObject({
        action: 'new-code',
        pods,
        reason: expect.stringMatching(reason),
      });
      expect(spec(live, kind)).toMatchObject(control);
    });

    it('is followed by a warning for as long as the pause holds it up', async () => {
      const { tree, live } = await deployed({});
      spec(live).paused = true;
      expect(instanceIn(await idlePlanFor(tree, live), 'shop.a').warnings).toBeUndefined();
      await deploy(tree.service('shop', { a: {} }, '2'), live);
      live.find('Deployment', 'shop-a').status.updatedReplicas = 0;
      expect(instanceIn(await idlePlanFor(tree, live), 'shop.a').warnings).toEqual([
        expect.stringContaining('is paused'),
      ]);
    });

    it.each([
      [PARTITION, 1, /made again.*partition of 2/s],
      [ON_DELETE, 0, /made again.*OnDelete/s],
    ])('keeps %j through --recreate-statefulsets, and says so', async (control, pods, reason) => {
      const { tree, live } = await deployed({ ...DISK, instances: 3 });
      Object.assign(spec(live, 'StatefulSet'), control, { minReadySeconds: 7 });
      tree.service('shop', { a: { ...DISK, instances: 3, pod_management_policy: 'Parallel' } }, '2');
      const report = await deploy(tree, live, { recreateStatefulSets: true });
      expect(spec(live, 'StatefulSet')).toMatchObject({
        ...control,
        minReadySeconds: 7,
        podManagementPolicy: 'Parallel',
      });
      expect(instanceIn(report, 'shop.a')).toMatchObject({ pods, reason: expect.stringMatching(reason) });
    });
  });
});

it('in paasta, new code is written before an HPA whose minimum is above its maximum', async () => {
  const tree = new TestTree('paasta').service('shop', { a: AUTOSCALED });
  const live = await LiveObjects.of(tree);
  tree.service('shop', { a: { min_instances: 12, max_instances: 10 } }, '2');
  expect(instanceIn(await deploy(tree, live), 'shop.a')).toMatchObject({
    action: 'new-code',
    writes: [{ kind: 'Deployment' }, { kind: HPA }],
  });
});
