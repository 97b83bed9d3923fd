// What `aldente install` prints is applied, and aldente then runs with the printed account, arguments and variables.

import { writeFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import type { Json } from '../support/api.js';
import { cli, startCli } from '../support/cli.js';
import { startDaemon } from '../support/daemon.js';
import { collectionPath } from '../support/deploy.js';
import { useShop } from '../support/edition2-world.js';
import { eventually } from '../support/eventually.js';
import { committed } from '../support/git.js';
import { IDENTITY, seal } from '../support/secrets.js';
import { account, definition, HOSTED, MIGRATED, service, settings, shop, version } from '../support/shop.js';

const world = useShop();
const { cluster } = world;
const RBAC = 'rbac.authorization.k8s.io';
const NAME = 'aldente-acme-test';

/** Applies all but the workload, which the API server only checks. */
async function install(flags: string[], as: string[] = []) {
  const source = [
    '--repo',
    'https://git.example.com/configs',
    '--path',
    'services',
    '--image',
    'example.com/aldente:1',
  ];
  const { stdout, stderr, status } = await cli(['install', ...world.tree.flags, ...source, ...flags]);
  expect(status, stderr).toBe(0);
  const [all, access] = [cluster.tempPath('all.yaml'), cluster.tempPath('access.yaml')];
  writeFileSync(all, stdout);
  writeFileSync(access, stdout.slice(0, stdout.lastIndexOf('---\n')));
  onTestFinished(async () => {
    const kinds = 'clusterroles,clusterrolebindings,roles,rolebindings';
    await cluster.kubectl('delete', kinds, '--all-namespaces', `--selector=app.kubernetes.io/instance=${NAME}`);
  });
  await eventually(() => cluster.kubectl(...as, 'apply', '--server-side', '--force-conflicts', '--filename', access));
  const strictly = ['--server-side', '--dry-run=server', '--validate=strict', '--warnings-as-errors', '--output=json'];
  const { metadata, spec } = JSON.parse(await cluster.kubectl(...as, 'apply', ...strictly, '-f', all)).items.at(-1);
  const [{ args, env: variables }] = (spec.jobTemplate?.spec ?? spec).template.spec.containers;

  const key = cluster.tempPath('age.key');
  writeFileSync(key, IDENTITY);
  const env = {
    ...Object.fromEntries(variables.flatMap(({ name, value }: Json) => (value ? [[name, value]] : []))),
    ALDENTE_DIR: world.tree.soaDir,
    ALDENTE_AGE_IDENTITY_FILE: key,
    ALDENTE_PROFILE: 'standalone',
    KUBECONFIG: cluster.kubeconfigFor({ token: await cluster.serviceAccountToken(metadata.namespace, NAME) }),
  };
  const may = async (verb: string, what: string, namespace?: string, name = NAME) => {
    const [resource, ...group] = what.split('.');
    const user = `system:serviceaccount:${metadata.namespace}:${name}`;
    const review = { user, resourceAttributes: { verb, resource, group: group.join('.'), namespace } };
    return (await cluster.api('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec: review })).status
      .allowed;
  };
  return { args, env, may };
}

const rbac = (kind: string, name: string, body: object) => ({
  apiVersion: `${RBAC}/v1`,
  kind,
  metadata: { name },
  ...body,
});
const binding = (name: string, kind: string) =>
  rbac('RoleBinding', name, {
    roleRef: { apiGroup: RBAC, kind, name },
    subjects: [{ kind: 'ServiceAccount', name: 'robot', namespace: 'shop' }],
  });

it('gives the daemon all that a varied tree and the page need, and no more', async () => {
  await world.install(definition('Topic', 'install.example.com'));
  const keys = { ...HOSTED, ...MIGRATED, instances: 2, env: { KEY: 'SECRET(key)' } };
  world.write({
    ...shop({ web: keys, nightly: { schedule: '@yearly' } }),
    'shop/manifests/all.yaml': [
      account('robot'),
      rbac('Role', 'pod-remover', { rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['delete'] }] }),
      binding('pod-remover', 'Role'),
      binding('system:aggregate-to-view', 'ClusterRole'),
      { apiVersion: 'install.example.com/v1', kind: 'Topic', metadata: { name: 'orders' } },
    ],
  });
  await seal(world.tree, 'shop', 'key', 'value');
  world.runPods();
  const { env, may } = await install(['--env', 'ALDENTE_KILL_THRESHOLD=1']);
  await expect.poll(() => may('create', `leases.coordination.k8s.io`, 'aldente')).toBe(true);

  const wait = async (kubeconfig = cluster.kubeconfig) => {
    const { status, stdout, stderr } = await cli(['wait', '--timeout=60s'], {
      env: { ...env, KUBECONFIG: kubeconfig },
    });
    expect(status, stdout + stderr).toBe(0);
  };
  const start = (args: string[]) => startCli(args, { env: { ...env, ALDENTE_UI_TOKEN: 'token' } });
  const { requests } = await cluster.audit(async () => {
    const daemon = await startDaemon({ start }, ['--ui=127.0.0.1:0', '--lease-namespace=aldente']);
    await wait();
    world.write({ ...shop({ web: { ...keys, ...version(2) } }), 'shop/manifests/all.yaml': [account('robot')] });
    await wait();
    const [address] = /(?<="ui":")[^"]+/.exec(daemon.output.stderr) ?? [];
    for (const route of ['', '/events', '/history'])
      expect((await fetch(`http://${address}/api/v1/services/shop${route}?token=token`)).status).toBe(200);
    daemon.child.kill();
    await daemon.done;
  });
  expect(requests.filter(({ code }) => code === 403)).toEqual([]);
  expect(requests.map(({ verb, resource }) => `${verb} ${resource}`)).toEqual(
    expect.arrayContaining(['create secrets', 'delete topics', 'delete rolebindings', 'delete cronjobs']),
  );

  await wait(cluster.kubeconfigFor({ token: await cluster.serviceAccountToken('aldente', `${NAME}-ci`) }));
  for (const [verb, what] of [
    ['create', 'statefulsets.apps'],
    ['list', 'networkpolicies.networking.k8s.io'],
    ['delete', 'namespaces'],
    ['escalate', `roles.${RBAC}`],
    ['bind', `clusterroles.${RBAC}`],
  ])
    expect(await may(verb, what, 'shop'), `${verb} ${what}`).toBe(false);
  expect(await may('list', 'secrets', 'shop', `${NAME}-ci`)).toBe(false);
});

it("confines the CronJob to the cluster's namespaces, whose admin can install it", async () => {
  const namespaces = ['shop', 'mailer'];
  world.write({
    ...settings({ clusters: { test: { namespaces } } }),
    ...shop({ web: { ...HOSTED, env: { KEY: 'SECRET(key)' } } }),
    ...service('mailer', { worker: {} }),
  });
  await seal(world.tree, 'shop', 'key', 'value');
  for (const namespace of namespaces) {
    await world.ensureNamespace(namespace);
    // No controller here gathers these into the role `admin`.
    for (const part of ['admin', 'edit', 'view']) {
      await cluster.api('POST', collectionPath('rolebindings', namespace), {
        metadata: { name: `installer-${part}`, labels: { 'app.kubernetes.io/instance': NAME } },
        roleRef: { kind: 'ClusterRole', name: `system:aggregate-to-${part}` },
        subjects: [{ kind: 'User', name: 'installer' }],
      });
    }
  }
  committed(world.tree);
  const { args, env, may } = await install(['--cronjob'], ['--as=installer']);
  await expect.poll(() => may('create', 'secrets', 'mailer')).toBe(true);

  const { result, requests } = await cluster.audit(() =>
    cli(args, { env: { ...env, KUBERNETES_SERVICE_HOST: '127.0.0.1' } }),
  );
  expect(result).toMatchObject({ status: 0, stdout: expect.stringContaining('test: 2 create') });
  expect(requests.filter(({ code }) => code === 403)).toEqual([]);
  expect((await cli(['history', 'shop', '-o', 'json'], { env })).json.revisions).toMatchObject([
    { by: 't', subject: 'base' },
  ]);
  expect(await may('list', 'deployments.apps', 'default')).toBe(false);
});
