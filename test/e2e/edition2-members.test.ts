import { describe, expect, it } from 'vitest';
import { useShop } from '../support/edition2-world.js';
import { killAfterWrite } from '../support/kill.js';
import { startProxy } from '../support/proxy.js';
import { conf, configMap, HOSTED, MIGRATED, MOUNTED, policy, shop, version, web } from '../support/shop.js';

const world = useShop();
const { cluster } = world;
const MANIFEST = 'shop/manifests/a.yaml';

describe('kill -9', () => {
  const PLURALS = [
    'deployments',
    'horizontalpodautoscalers',
    'poddisruptionbudgets',
    'services',
    'ingresses',
    'httproutes',
    'configmaps',
    'serviceaccounts',
    'networkpolicies',
  ];
  const everything = (n: number) => ({
    ...web({
      ...MOUNTED,
      ports: { http: 8080 },
      expose: [
        { port: 80 + n, host: 'shop.example.com' },
        { name: 'edge', port: 80 + n, host: 'edge.example.com', ingress: { gateway: { name: 'edge' } } },
      ],
      max_instances: 2 + n,
      disruption_budget: { max_unavailable: n },
      service_account: { annotations: { role: `role-${n}` } },
    }),
    ...conf(`version ${n}`),
    [MANIFEST]: policy('rules', { spec: { podSelector: { matchLabels: { n: `${n}` } } } }),
  });
  const NOTHING = { ...shop({}), [MANIFEST]: '# Nothing is left.' };
  const BARE = { ...NOTHING, ...web({ disruption_budget: null }) };

  async function state() {
    const inventory = await world.read('configmaps', 'aldente-test.acme.inventory', 'aldente');
    const objects = (await Promise.all(PLURALS.map(world.ours))).flat();
    return [
      inventory?.data ?? {},
      objects.map(
        ({
          metadata: { name, labels, annotations },
          data,
          spec: { clusterIP: _, clusterIPs: __, ...spec } = {} as never,
        }) => ({
          name,
          labels,
          annotations: { ...annotations, 'deployment.kubernetes.io/revision': undefined },
          data,
          spec,
        }),
      ),
    ];
  }

  // Each pass makes one write before it is killed, so every state that a kill can leave is planned from.
  it.each([
    ['adding', NOTHING, everything(1)],
    ['changing', everything(1), everything(2)],
    ['removing', everything(1), BARE],
    ['deleting the instance with', everything(1), NOTHING],
  ])('after each write of %s every kind of member ends as an unbroken pass does', async (_, before, after) => {
    const arrange = async () => {
      world.write(before);
      await world.deploy();
      world.write(after);
    };
    await arrange();
    await world.converge({}, { force: true });
    const unbroken = await state();
    await world.clear();
    await arrange();

    const proxy = await startProxy(cluster);
    const kubeconfig = cluster.kubeconfigFor({ server: proxy.server, ca: proxy.ca, token: world.token });
    let kills = 0;
    while (await killAfterWrite(world, Object.assign(proxy, { kubeconfig }), 1, ['--force']))
      expect(++kills).toBeLessThan(20);
    expect(kills).toBeGreaterThan(7);
    expect(await state()).toEqual(unbroken);
  });
});

describe('what leaves the config leaves the cluster', () => {
  const MARKS = { labels: { team: 'a' }, annotations: { note: 'a' } };
  const THEIRS = { labels: { theirs: 'yes' }, annotations: { theirs: 'yes' } };
  const FIELDS = {
    ...MARKS,
    pod: { priorityClassName: 'low', hostAliases: [{ ip: '127.0.0.1', hostnames: ['db'] }] },
    container: { workingDir: '/srv', securityContext: { runAsUser: 5 } },
  };

  it.each([
    [
      'deployments',
      {},
      { minReadySeconds: 5, revisionHistoryLimit: 3, progressDeadlineSeconds: 99, strategy: { type: 'Recreate' } },
    ],
    [
      'statefulsets',
      { kind: 'StatefulSet' },
      { minReadySeconds: 5, updateStrategy: { type: 'OnDelete' }, ordinals: { start: 1 } },
    ],
    [
      'cronjobs',
      { schedule: '@yearly' },
      {
        startingDeadlineSeconds: 9,
        failedJobsHistoryLimit: 7,
        jobTemplate: { metadata: MARKS, spec: { backoffLimit: 1 } },
      },
    ],
  ])('in %s, and what others have added stays', async (plural, keys, spec) => {
    const inTemplate = (template) => (plural === 'cronjobs' ? { jobTemplate: { spec: { template } } } : { template });
    const addTheirs = () => world.edit(plural, { metadata: THEIRS, spec: inTemplate({ metadata: THEIRS }) });
    const content = async () => {
      const { metadata, spec } = await world.read(plural);
      return {
        labels: metadata.labels,
        annotations: { ...metadata.annotations, 'deployment.kubernetes.io/revision': undefined },
        spec,
      };
    };
    await world.converge(web(keys));
    await addTheirs();
    const plain = await content();

    await world.converge(web({ ...keys, ...FIELDS, workload: { metadata: MARKS, spec } }));
    expect(await world.read(plural)).toMatchObject({ metadata: MARKS, spec });
    expect((await content()).spec).toMatchObject(
      inTemplate({ metadata: MARKS, spec: { ...FIELDS.pod, containers: [FIELDS.container] } }),
    );

    await world.converge(web(keys));
    expect(await content()).toEqual(plain);
  });

  it('in members and manifests, and what others have added stays', async () => {
    const { annotations } = MARKS;
    const files = (isMarked: boolean) => ({
      ...web({
        ...HOSTED,
        expose: {
          host: HOSTED.expose.host,
          ...(isMarked && { annotations, ingress: { annotations }, tls: true, type: 'LoadBalancer' }),
        },
        service_account: isMarked ? { annotations } : {},
        disruption_budget: isMarked ? { min_available: 1 } : { max_unavailable: 1 },
      }),
      [MANIFEST]: configMap('shop-web', isMarked ? { metadata: MARKS, data: { colour: 'red', size: 'big' } } : {}),
    });
    const plurals = ['services', 'ingresses', 'serviceaccounts', 'poddisruptionbudgets', 'configmaps'];
    const contents = async () =>
      (await Promise.all(plurals.map((plural) => world.read(plural)))).map(
        ({ metadata: { uid, labels, annotations }, spec, data }) => ({
          uid,
          labels,
          annotations: {
            ...annotations,
            'aldente.dev/applied-first': undefined,
            'aldente.dev/applied-data': undefined,
          },
          spec,
          data,
        }),
      );
    await world.converge(files(false));
    for (const plural of plurals) await world.edit(plural, { metadata: THEIRS });
    await world.edit('services', [{ op: 'add', path: '/spec/ports/0', value: { name: 'theirs', port: 9090 } }]);
    await world.expectIdle();
    const plain = await contents();

    await world.converge(files(true));
    expect((await contents()).map((each) => each.annotations.note)).toEqual(['a', 'a', 'a', undefined, 'a']);
    await world.converge(files(false));
    expect(await contents()).toEqual(plain);
  });
});

it('shows hand edits of the workload, its members and manifests as drift, and repairs them when asked', async () => {
  await world.converge({ ...web(HOSTED), [MANIFEST]: configMap('shop-web') });
  await world.edit('deployments', [
    { op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'other:1' },
  ]);
  await world.edit('ingresses', [{ op: 'replace', path: '/spec/rules/0/host', value: 'other.example.com' }]);
  await world.edit('configmaps', { data: { colour: 'blue' } });
  const drifted = async () =>
    (await world.diff({ serverDryRun: true })).instances.flatMap(({ drift }) => drift.map(({ kind }) => kind)).sort();

  await world.expectIdle();
  expect(await drifted()).toEqual(['ConfigMap', 'Deployment', 'Ingress']);
  await world.converge({}, { repairDrift: true });
  expect(await drifted()).toEqual([]);
  expect((await world.read('configmaps')).data).toEqual({ colour: 'red' });
});

it('says in words what a change does', async () => {
  const diff = async (files) => {
    world.write(files);
    const { stdout } = await world.cli(['diff']);
    await world.deploy();
    return stdout;
  };
  const instances = (port: number, schedule: string) =>
    shop({ web: { ...HOSTED, ...MOUNTED, expose: { ...HOSTED.expose, port } }, report: { schedule } });
  expect(
    await diff({
      ...instances(80, '@yearly'),
      ...conf('a = 1\nb = 2\nc = 3\n'),
      [MANIFEST]: [configMap('a'), policy('p')],
    }),
  ).toMatch(
    /\+ create {2}shop.web.*namespace: shop.*size: 100m CPU, 64Mi of memory.*ports: http 8080.*host: shop.example.com/s,
  );
  const changed = await diff({
    ...instances(81, '@monthly'),
    ...conf('a = 1\nb = 5\nc = 3\n'),
    [MANIFEST]: configMap('a', { data: { colour: 'blue' } }),
  });
  expect(changed).toMatch(/config bounce {2}shop.web.*file app.conf:\s+line 2:\s+- b = 2\s+\+ b = 5\n/s);
  expect(changed).toContain('Service port: 80 → 81');
  expect(changed).toMatch(/update {2}shop.report\s+schedule: @yearly → @monthly/);
  expect(changed).toMatch(/deletes NetworkPolicy p\s+ConfigMap a data.colour: red → blue/);
  expect(await diff({ ...web({ ...MIGRATED, ...version(2) }), [MANIFEST]: null })).toMatch(
    /Its before_deploy runs first.*deletes ConfigMap a\n/s,
  );
});
