import { once } from 'node:events';
import net from 'node:net';
import { describe, expect, it } from 'vitest';
import { actions } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { binding, job, object, podSpec, role, workload } from '../support/manifest-objects.js';
import { objectActions, useManifestTrees } from '../support/manifest-trees.js';
import { portOf } from '../support/proxy.js';
import { account, claim, configMap, definition } from '../support/shop.js';
import { startWebhook } from '../support/webhook.js';

const { cluster, treeOf } = useManifestTrees();
const WAIT = { wait: true, timeoutMs: 60_000 };

const colour = (value: string, more = {}) => configMap('flags', { data: { colour: value, ...more } });
/** Only the API server knows that it is invalid. */
const REFUSED = configMap('flags', { data: { colour: 'blue' }, binaryData: { colour: 'AA==' } });
const READS_FLAGS = { envFrom: [{ configMapRef: { name: 'flags' } }] };
const pod = (spec: object) => object('v1', 'Pod', 'solo', { spec });
const deployment = (...rest: [object?, object?]) => workload('Deployment', 'api', ...rest);
const service = (name: string, spec = {}) =>
  object('v1', 'Service', name, { spec: { selector: { app: 'api' }, ports: [{ port: 80 }], ...spec } });

describe.concurrent('the order of writing', () => {
  it('puts a Role before its binding, and an account before its Pod', async () => {
    const tree = treeOf('sorted');
    tree.put(pod(podSpec(1, {}, { serviceAccountName: 'app' })), binding('b', 'r', 'app'), role('r'), account('app'));
    const made = await tree.converge();
    expect(made.objects.map(({ kind }) => kind)).toEqual(['ServiceAccount', 'Role', 'RoleBinding', 'Pod']);
  });

  it('lets a refusal stop only what needs the object', async () => {
    const tree = treeOf('refusal').put(deployment(podSpec(1, READS_FLAGS)), REFUSED, workload('Deployment', 'free'));
    const result = await tree.pass();
    expect(result.report.ok).toBe(false);
    expect(objectActions(result)).toEqual({
      'ConfigMap/flags': 'failed',
      'Deployment/api': 'failed',
      'Deployment/free': 'create',
    });
    expect(await tree.live(deployment())).toBeUndefined();
    await tree.put(deployment(podSpec(1, READS_FLAGS)), colour('red'), workload('Deployment', 'free')).converge();
  });

  it('keeps a new image back while a manifest that it uses fails', async () => {
    const instances = (image: string) => ({ web: { image, env_from: [{ config_map: 'flags' }] }, other: { image } });
    const tree = treeOf('uses').put(colour('red')).instances(instances('app:1'));
    await tree.converge();
    const { report } = await tree.put(REFUSED).instances(instances('app:2')).pass();
    expect(actions(report)).toMatchObject({ 'uses.manifests': 'failed', 'uses.other': 'new-code' });
    expect((await tree.live(workload('Deployment', 'uses-web'))).metadata.generation).toBe(1);
  });

  it('applies the ServiceAccount default, and leaves it when its file goes', async () => {
    const own = account('default', { imagePullSecrets: [{ name: 'registry' }] });
    const tree = treeOf('account').put(colour('red'));
    await tree.converge();
    await eventually(async () => expect(await tree.live(own)).toBeDefined());
    await tree.put(colour('red'), own).converge();
    const { metadata, imagePullSecrets } = await tree.live(own);
    expect(imagePullSecrets).toEqual(own.imagePullSecrets);
    await tree.put(colour('red')).converge();
    expect((await tree.live(own)).metadata.uid).toBe(metadata.uid);
  });

  it('makes a Pod in a namespace that has no account yet', async () => {
    await treeOf('bare').put(pod(podSpec())).converge();
  });
});

describe.concurrent('a field that cannot be changed', () => {
  const storage = (more: object) =>
    object('storage.k8s.io/v1', 'StorageClass', 'fast', { provisioner: 'a.io/b', ...more });
  const secret = (type: string) => object('v1', 'Secret', 'empty', { type });

  it.each([
    ['job-image', job('seed', 1), job('seed', 2)],
    ['role-ref', binding('b', 'one'), binding('b', 'two')],
    ['sealed', { ...colour('red'), immutable: true }, { ...colour('blue'), immutable: true }],
    ['class', storage({ parameters: { a: '1', b: '2' } }), storage({ parameters: { a: '1' } })],
    ['headless', service('api'), service('api', { clusterIP: 'None' })],
    ['pod-env', pod(podSpec()), pod(podSpec(1, { env: [{ name: 'A', value: '1' }] }))],
  ])('makes the object again: %s', async (name, before, after) => {
    const tree = treeOf(name).put(before);
    await tree.converge();
    const { uid } = (await tree.live(before)).metadata;
    expect((await tree.put(after).diff()).objects).toMatchObject([
      { action: 'replace', reason: expect.stringContaining('made again') },
    ]);
    await tree.converge();
    expect((await tree.live(after)).metadata.uid).not.toBe(uid);
  });

  const relabelled = {
    selector: { matchLabels: { a: 'b' } },
    template: { metadata: { labels: { a: 'b' } }, spec: podSpec() },
  };
  const sized = (storage: string) => ({ spec: { ...claim('data').spec, resources: { requests: { storage } } } });
  const stateful = (...claims: object[]) =>
    workload('StatefulSet', 'db', podSpec(), { serviceName: 'db', replicas: 0, volumeClaimTemplates: claims });
  const template = (name: string, size = '1Gi') => ({ metadata: { name }, ...sized(size) });

  it.each([
    ['selector', deployment(), deployment(podSpec(), relabelled), 'spec.selector'],
    ['claim-size', stateful(template('a')), stateful(template('a', '2Gi')), 'spec.volumeClaimTemplates'],
    ['claim-less', stateful(template('a'), template('b')), stateful(template('a')), 'spec.volumeClaimTemplates'],
    ['secret-type', secret('Opaque'), secret('example.com/own'), 'type'],
    [
      'claim-class',
      claim('data'),
      claim('data', { spec: { ...claim('data').spec, accessModes: ['ReadWriteMany'] } }),
      'spec.accessModes',
    ],
  ])('is blocked, and the rest goes on: %s', async (name, before, after, field) => {
    const tree = treeOf(name).put(before);
    await tree.converge();
    const result = await tree.put(after, colour('red')).pass();
    expect(result).toMatchObject({ action: 'blocked', reason: expect.stringContaining(`(${field}). Undo that`) });
    expect(await tree.live(colour('red'))).toBeDefined();
  });

  it.each([
    ['recreate', deployment(), deployment(podSpec(), { strategy: { type: 'Recreate' } })],
    ['job-deadline', job('seed'), job('seed', 1, { activeDeadlineSeconds: 600 })],
    [
      'stateful',
      stateful(template('a')),
      { ...stateful(template('a', '1024Mi')), metadata: { name: 'db', labels: { a: 'b' } } },
    ],
    ['cluster-ip', service('api', { type: 'NodePort' }), service('api')],
  ])('is changed in place where it can be: %s', async (name, before, after) => {
    const tree = treeOf(name).put(before);
    await tree.converge();
    const { uid } = (await tree.live(before)).metadata;
    expect(await tree.put(after).converge()).toMatchObject({ pods: 0 });
    expect((await tree.live(after)).metadata.uid).toBe(uid);
  });
});

describe.concurrent('pods', () => {
  it('runs a Job that removes itself once for each content', async () => {
    const seed = (tag: number) => job('seed', tag, { ttlSecondsAfterFinished: 0 });
    const tree = treeOf('once');
    for (const tag of [1, 2]) {
      expect(objectActions(await tree.put(seed(tag)).converge())).toEqual({ 'Job/seed': 'create' });
      await eventually(async () => expect(await tree.live(seed(tag))).toBeUndefined());
      expect(await tree.pass()).toMatchObject({ action: 'unchanged' });
    }
  });

  it('restarts those that read a changed ConfigMap only at their start', async () => {
    const image = 'app:1';
    const mounts = { '/etc/flags': { config_map: 'flags' } };
    const tree = treeOf('restarts').instances({
      whole: { image, env_from: [{ config_map: 'flags' }] },
      file: { image, mounts: { '/etc/colour': { config_map: 'flags', sub_path: 'colour' } } },
      asks: { image, mounts, restart_with: ['flags'] },
      mounted: { image, mounts },
    });
    const api = deployment(podSpec(1, READS_FLAGS));
    await tree.put(colour('red'), api).converge();
    expect(actions((await tree.put(colour('blue'), api).converge()).report)).toEqual({
      'restarts.manifests': 'config-bounce',
      'restarts.whole': 'config-bounce',
      'restarts.file': 'config-bounce',
      'restarts.asks': 'config-bounce',
      'restarts.mounted': 'unchanged',
    });
    expect(actions((await tree.put(colour('blue', { size: 'big' }), api).diff()).report)).toMatchObject({
      'restarts.whole': 'config-bounce',
      'restarts.file': 'unchanged',
    });
    expect(await tree.put(colour('red'), api).diff()).toMatchObject({ action: 'config-bounce' });
  });

  it('counts the pods of a DaemonSet, and waits for them', async () => {
    const agent = (tag: number) => workload('DaemonSet', 'agent', podSpec(tag, {}, { nodeSelector: { no: 'node' } }));
    const tree = treeOf('daemons').put(agent(1));
    const report = (observedGeneration: number, updatedNumberScheduled: number) => {
      const status = { desiredNumberScheduled: 3, numberAvailable: 3, observedGeneration, updatedNumberScheduled };
      return tree.edit(agent(1), { status }, '/status');
    };
    await tree.pass();
    await report(1, 3);
    expect(await tree.put(agent(2)).pass()).toMatchObject({ action: 'new-code', pods: 3 });
    await report(2, 2);
    expect((await tree.pass()).report.rollouts).toMatchObject({ open: 1 });
    await report(2, 3);
    expect((await tree.converge()).report.rollouts?.open ?? 0).toBe(0);
  });

  it('fails a wait for an image that is missing', async () => {
    const result = await treeOf('no-image')
      .put(deployment(podSpec('missing')))
      .pass(WAIT);
    expect(result).toMatchObject({ rollout: 'failed', reason: expect.stringContaining('ImagePullBackOff') });
    expect(result.report.ok).toBe(false);
  });
});

describe.concurrent('custom resources', () => {
  it('moves a resource to a new version of its CRD, with a new field', async () => {
    const version = (name: string, storage: boolean, ...fields: string[]) => {
      const spec = { type: 'object', properties: Object.fromEntries(fields.map((each) => [each, { type: 'string' }])) };
      return { name, served: true, storage, schema: { openAPIV3Schema: { type: 'object', properties: { spec } } } };
    };
    const crd = (...versions: object[]) => {
      const plain = definition('Cake', 'versions.example.com');
      return { ...plain, spec: { ...plain.spec, versions } };
    };
    const cake = (name: string, spec: object) => object(`versions.example.com/${name}`, 'Cake', 'one', { spec });
    const tree = treeOf('versions').put(cake('v1', { size: 'big' }), crd(version('v1', true, 'size')));
    await tree.converge();
    const moved = cake('v2', { size: 'big', icing: 'pink' });
    tree.put(moved, crd(version('v1', false, 'size'), version('v2', true, 'size', 'icing')));
    expect((await tree.diff({ serverDryRun: true })).action).toBe('related');
    await tree.converge();
    expect((await tree.live(moved)).spec).toEqual(moved.spec);

    const richer = cake('v2', { ...moved.spec, candles: '3' });
    tree.put(richer, crd(version('v1', false, 'size'), version('v2', true, 'size', 'icing', 'candles')));
    expect((await tree.diff({ serverDryRun: true })).action).toBe('related');
    await tree.converge();
    expect((await tree.live(moved)).spec).toEqual(richer.spec);
  });

  it('makes a terminating object again once it has gone', async () => {
    const held = configMap('flags', { metadata: { finalizers: ['example.com/hold'] } });
    const tree = treeOf('ending').put(held);
    await tree.converge();
    await cluster.api('DELETE', tree.path(held));
    expect(await tree.pass()).toMatchObject({
      action: 'deferred',
      reason: expect.stringContaining('example.com/hold'),
    });
    await tree.edit(held, { metadata: { finalizers: null } });
    await tree.converge();
  });

  it('fails only the users of a kind whose conversion webhook is dead', async ({ onTestFinished }) => {
    const dead = net.createServer((socket) => socket.destroy());
    await once(dead.listen(0, '127.0.0.1'), 'listening');
    const crd = definition('Pie', 'dead.example.com');
    const [v1] = crd.spec.versions;
    const pie = object('dead.example.com/v2', 'Pie', 'one');
    crd.spec.versions.push({ ...v1, name: 'v2', storage: false });
    const tree = treeOf('alive')
      .put(colour('red'))
      .instances({ web: { image: 'app:1' } });
    tree.write('pies/manifests/crd.yaml', crd).write('pies/manifests/pie.yaml', pie);
    await tree.converge();
    const clientConfig = { url: `https://127.0.0.1:${portOf(dead.address())}` };
    const conversion = { strategy: 'Webhook', webhook: { clientConfig, conversionReviewVersions: ['v1'] } };
    await tree.edit(crd, { spec: { conversion } });
    onTestFinished(async () => {
      await tree.edit(crd, { spec: { conversion: { strategy: 'None', webhook: null } } });
      dead.close();
    });
    await expect
      .poll(() => cluster.get('/apis/dead.example.com/v2/namespaces/pies/pies/one').catch(String))
      .toMatch(/conversion/);

    tree.put(colour('blue')).instances({ web: { image: 'app:2' } });
    expect((await tree.pass({ selectors: ['alive'] })).report.ok).toBe(true);
    const { report } = await tree.instances({ web: { image: 'app:3' } }).pass();
    expect(actions(report)).toEqual({
      'alive.web': 'new-code',
      'alive.manifests': 'unchanged',
      'pies.manifests': 'failed',
    });
  });
});

describe.concurrent('fields that others write', () => {
  const hooks = (timeoutSeconds: number) =>
    object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'filled', {
      webhooks: [
        {
          name: 'a.example.com',
          clientConfig: { url: 'https://127.0.0.1/', caBundle: '' },
          admissionReviewVersions: ['v1'],
          sideEffects: 'None',
          timeoutSeconds,
        },
      ],
    });
  const aggregated = (label: string) =>
    object('rbac.authorization.k8s.io/v1', 'ClusterRole', 'filled', {
      aggregationRule: { clusterRoleSelectors: [{ matchLabels: { [label]: 'true' } }] },
      rules: [],
    });

  it('keeps what a controller has filled in', async () => {
    const tree = treeOf('filled').put(hooks(1), aggregated('a'));
    await tree.converge();
    const { rules } = role('any');
    await tree.edit(hooks(1), [{ op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: btoa('ca') }]);
    await tree.edit(aggregated('a'), { rules });
    expect(await tree.diff({ serverDryRun: true })).toMatchObject({ action: 'unchanged' });
    await tree.put(hooks(2), aggregated('b')).converge();
    expect((await tree.live(hooks(2))).webhooks[0].clientConfig.caBundle).toBe(btoa('ca'));
    expect((await tree.live(aggregated('b'))).rules).toEqual(rules);
  });

  it('removes what an instance had set on a Service that passes to a manifest', async () => {
    const web = { image: 'app:1', ports: { http: 8080 } };
    const tree = treeOf('passes').instances({ web: { ...web, expose: { port: 80, type: 'LoadBalancer' } } });
    await tree.converge();
    const { metadata, spec } = await tree.live(service('passes-web'));
    const own = service('passes-web', { selector: spec.selector, ports: [{ port: 80, targetPort: 8080 }] });
    await tree.instances({ web }).put(own).converge();
    expect(await tree.live(own)).toMatchObject({ metadata: { uid: metadata.uid }, spec: { type: 'ClusterIP' } });
  });

  const cron = object('batch/v1', 'CronJob', 'report', {
    spec: { schedule: '0 3 * * *', jobTemplate: { spec: job('x').spec } },
  });
  const HOSTED = { web: { image: 'app:1', ports: { http: 8080 }, expose: { port: 80, host: 'a.example.com' } } };
  const setting = (path: string, value: unknown) => [{ op: 'add', path, value }];
  it.each([
    ['edit-data', [colour('red')], undefined, colour('red'), { data: { colour: 'blue' } }],
    ['drop-data', [colour('red')], undefined, colour('red'), { data: null }],
    [
      'edit-image',
      [deployment()],
      undefined,
      deployment(),
      setting('/spec/template/spec/containers/0/image', 'app:hot'),
    ],
    ['edit-rules', [role('r')], undefined, role('r'), setting('/rules/0/verbs/-', 'delete')],
    ['suspend', [cron], undefined, cron, { spec: { suspend: true } }],
    [
      'pause',
      [],
      { web: { image: 'app:1', schedule: '0 3 * * *' } },
      { ...cron, metadata: { name: 'pause-web' } },
      { spec: { suspend: true } },
    ],
    [
      'host',
      [],
      HOSTED,
      object('networking.k8s.io/v1', 'Ingress', 'host-web'),
      setting('/spec/rules/0/host', 'b.example.com'),
    ],
  ])('shows a hand edit as drift, and repairs it: %s', async (name, manifests, instances, edited, patch) => {
    const tree = treeOf(name).put(...manifests);
    if (instances) tree.instances(instances);
    await tree.converge();
    const { spec, data, rules } = await tree.live(edited);
    await tree.edit(edited, patch);
    expect((await tree.diff()).report.instances).toMatchObject([{ action: 'drift' }]);
    await tree.converge({ repairDrift: true });
    const repaired = await tree.live(edited);
    expect([repaired.spec, repaired.data, repaired.rules]).toEqual([spec, data, rules]);
  });
});

it('agrees with --repair-drift about a request that a webhook rewrites, after a restore', async () => {
  const tree = treeOf('restore').instances({ web: { image: 'app:1' } });
  const value = '250m';
  await startWebhook(
    cluster,
    () => [{ op: 'add', path: '/spec/template/spec/containers/0/resources/requests/cpu', value }],
    ['deployments'],
  );
  await tree.converge();
  const { metadata, ...saved } = await tree.live(workload('Deployment', 'restore-web'));
  const { name, labels, annotations } = metadata;
  await cluster.api('DELETE', tree.path({ ...saved, metadata }));
  await cluster.api('POST', '/apis/apps/v1/namespaces/restore/deployments', {
    ...saved,
    metadata: { name, labels, annotations },
  });
  await tree.converge({ repairDrift: true });
});
