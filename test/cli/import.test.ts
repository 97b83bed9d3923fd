// `aldente import` as a command: its inputs, its output and its exit status.

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { run } from '../../tools/cluster/programs.js';
import { findHelm } from '../../tools/helm.js';
import { cli } from '../support/cli.js';
import { deployment, manifest, stream } from '../support/import.js';
import { TestTree, tempDir } from '../support/tree.js';

const WEB = stream([deployment()]);

it('reads folders, files and standard input, and says what it wrote', async () => {
  const tree = new TestTree()
    .write('../in/deep/web.yml', WEB)
    .write('../in/.git/config.yaml', 'not an object')
    .write(
      '../in/test.yaml',
      manifest('v1', 'ConfigMap', 'test', { metadata: { annotations: { 'helm.sh/hook': 'test' } } }),
    )
    .write('../in/README.md', 'not an object')
    .write('../settings.json', manifest('v1', 'ConfigMap', 'settings'));
  const input = stream([manifest('v1', 'Secret', 'keys', { stringData: { password: 'correct-horse' } })]);
  const outcome = await cli(['import', 'in', 'settings.json', '-', '-n', 'shop', '-vv'], { cwd: tree.dir, input });
  expect(outcome).toMatchObject({ status: 0, stderr: '' });
  expect(outcome.stdout).toBe(`Instances:
  shop.web  Deployment

In manifests/, as they are:
  ConfigMap shop/settings

These Secrets stay where they are. The tree refers to them by name, and has none of their values:
  shop/keys

Warnings:
  ConfigMap shop/test: It is kept in shop/hooks/, which is never applied.

Wrote 4 files in services. They render the objects that were given.
Next: aldente diff --adopt -c prod, then aldente reconcile --adopt -c prod
`);
  expect(await cli(['validate', '--strict'], { cwd: tree.dir })).toMatchObject({ status: 0 });
});

it("makes one instance of helm create's chart, and a few lines of another cluster's tag", async () => {
  const clusters = (...names: string[]) => ({
    edition: 2,
    tree: 'acme',
    clusters: Object.fromEntries(names.map((name) => [name, {}])),
  });
  const tree = new TestTree().write('aldente.yaml', clusters('prod'));
  const [program, chart] = [await findHelm(), tree.path('../shop')];
  const helm = (...args: string[]) => run(program, args, { HOME: tree.dir });
  const aldente = (args: string, input?: string) => cli(args.split(' '), { cwd: tree.dir, input });
  const importAs = async (cluster: string, tag: string) => {
    const values = `autoscaling.enabled=true,ingress.enabled=true,image.tag=${tag}`;
    const input = await helm('template', 'shop', chart, '--set', values);
    expect(await aldente(`import - -n shop -c ${cluster}`, input)).toMatchObject({ status: 0 });
  };
  await helm('create', chart);

  await importAs('prod', '1.16.0');
  const common = readFileSync(tree.path('shop/kubernetes.yaml'), 'utf8');
  for (const key of ['max_instances', 'host', 'service_account']) expect(common).toContain(`${key}:`);
  expect(common).not.toMatch(/\b(container|pod|workload):/);

  tree.write('aldente.yaml', clusters('prod', 'staging'));
  await importAs('staging', '1.17.0');
  expect(readdirSync(tree.path('shop')).sort()).toEqual(['hooks', 'kubernetes-staging.yaml', 'kubernetes.yaml']);
  expect(readFileSync(tree.path('shop/kubernetes.yaml'), 'utf8')).toBe(common);
  const own = readFileSync(tree.path('shop/kubernetes-staging.yaml'), 'utf8');
  expect(own).toContain('image: nginx:1.17.0');
  expect(own.trim().split('\n').length).toBeLessThanOrEqual(8);
});

it('reports the errors of every file, and writes nothing', async () => {
  const tree = new TestTree()
    .write('../a.yaml', WEB)
    .write('../b.yaml', WEB)
    .write('../values.yaml', 'replicaCount: 1\n')
    .write('../template.yaml', WEB.replace('shop-web', '{{ .Release.Name }}'))
    .write('../chart/Chart.yaml', 'name: shop\n');
  const files = ['a.yaml', 'b.yaml', 'values.yaml', 'template.yaml', 'chart', 'missing.yaml'];
  const { status, stderr } = await cli(['import', ...files, '-n', 'shop', '-d', 'new'], { cwd: tree.dir });
  expect(status).toBe(1);
  for (const message of [
    /b\.yaml:1:1: Deployment shop\/shop-web is given twice, here and at a\.yaml:1/,
    /values\.yaml:1:1: this is not a Kubernetes object/,
    /template\.yaml:\d+:\d+: this is a template/,
    /chart\/Chart\.yaml: this is a Helm chart/,
    /missing\.yaml: there is no such file/,
  ])
    expect(stderr).toMatch(message);
  expect(existsSync(tree.path('../new'))).toBe(false);
});

it.each([
  [[], 'either files or --live'],
  [['--live'], 'Name it with --namespace'],
  [['-', '--tree', 'Not a name'], '--tree: found'],
  [['-'], 'The input has no objects'],
])('could not run with %j', async (args, message) => {
  expect(await cli(['import', ...args], { cwd: tempDir() })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
});
