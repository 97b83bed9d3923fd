import { symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { list, render } from '../../src/index.js';
import { TestTree } from '../support/tree.js';

const paasta = () => new TestTree('paasta');
const variable = ({ container }, name) => container.env.find((entry) => entry.name === name)?.value;

describe('what no recorded case shows', () => {
  it('renders anti_affinity_preferred as weighted terms', async () => {
    const { pod } = await paasta().renderOne({
      anti_affinity_preferred: [{ service: 'db', weight: 20 }, { instance: 'web' }],
    });
    const term = (matchLabels) => ({ topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels } });
    expect(pod.affinity.podAntiAffinity).toEqual({
      preferredDuringSchedulingIgnoredDuringExecution: [
        { weight: 20, podAffinityTerm: term({ 'paasta.yelp.com/service': 'db' }) },
        { weight: 100, podAffinityTerm: term({ 'paasta.yelp.com/instance': 'web' }) },
      ],
    });
  });

  it.each([
    ['a probe setting with no probe', { healthcheck_timeout_seconds: 2.5 }],
    [
      'a bounce method in a StatefulSet',
      { bounce_method: 'x', persistent_volumes: [{ container_path: '/d', size: 1 }] },
    ],
    ['sidecar resources outside the mesh', { sidecar_resource_requirements: 7 }],
  ])('only warns of a bad value that PaaSTA never reads: %s', async (_, keys) => {
    const { objects, problems } = await paasta().renderOne(keys);
    expect(objects).toBeDefined();
    expect(problems).toMatchObject([{ severity: 'warning', line: expect.any(Number) }]);
  });

  it('takes a quoted size as PaaSTA does', async () => {
    expect((await paasta().renderOne({ mem: '512' })).sha).toBe((await paasta().renderOne({ mem: 512 })).sha);
  });

  it('ignores the keys of the other profile', async () => {
    const extra = await paasta().renderOne({ image: 'other:1', expose: { port: 80 } });
    expect(extra.objects).toEqual((await paasta().renderOne({})).objects);
    expect(extra.problems.map(({ severity }) => severity)).toEqual(['unknown-key', 'unknown-key']);
  });

  it('treats 1, 1.0 and true as one key, and "1" as another of the same name', async () => {
    const rendered = await paasta().renderOne('web:\n  env: {1: a, 1.0: b, 2: c, "2": d}\n');
    expect([variable(rendered, '1'), variable(rendered, '2')]).toEqual(['b', 'd']);
  });

  it('sorts host volumes by their unknown keys too', async () => {
    const extra_volumes = [
      { containerPath: '/a', hostPath: '/a' },
      { containerPath: '/b', hostPath: '/b', comment: 'sorts before containerPath' },
    ];
    const { container } = await paasta().renderOne({ extra_volumes });
    expect(container.volumeMounts.map(({ mountPath }) => mountPath)).toEqual(['/b', '/a']);
  });

  it('reads an id of four parts as its first two', async () => {
    const tree = paasta().service('app', { web: { cpus: 2 }, 'web.old.form': {} });
    const [web, alias] = (await render(tree.options)).instances;
    expect(alias).toMatchObject({ id: 'app.web.old.form', objects: web.objects });
  });

  it.each([
    ['a bracket closed under its key', 'web:\n  args: [\n    a, b c\n  ]\n'],
    ['items under their key', 'web: {\nargs: [\na,\nb\nc]\n}\n'],
    ['a quoted string that goes on unindented', 'web:\n  args: [a, "b\n  c"]\n'],
  ])('reads YAML that only PyYAML takes: %s', async (_, text) => {
    expect((await paasta().renderOne(text)).container.args).toEqual(['a', 'b c']);
  });

  it('keeps columns true on a line that it had to indent', async () => {
    const { problems } = await paasta().renderOne('web:\n  args: [\n  a, 7]\n');
    expect(problems).toMatchObject([{ severity: 'error', line: 3, column: 6 }]);
  });
});

describe('the system config', () => {
  it('is read once when it is mounted from a ConfigMap', async () => {
    const tree = paasta().service('app', { web: {} });
    const mount = tree.path('../mount');
    tree.write(`${mount}/..2030/a.json`, {
      docker_registry: 'r.example.com',
      volumes: [],
      hacheck_sidecar_volumes: [],
    });
    symlinkSync('..2030', `${mount}/..data`);
    symlinkSync('..data/a.json', `${mount}/a.json`);
    expect((await render({ ...tree.options, systemConfig: mount })).instances).toMatchObject([
      { objects: expect.any(Array) },
    ]);
  });

  it('names both files that set one key', async () => {
    const tree = paasta().service('app', { web: {} }).write('../system/sub/more.json', { volumes: [] });
    await expect(list(tree.options)).rejects.toThrow(/more\.json:2:2: volumes is also set in .*paasta\.json/);
  });

  it('must be there if it is named, so that a lost mount changes no profile', async () => {
    const { soaDir } = new TestTree().service('app', { web: {} });
    await expect(list({ cluster: 'test', soaDir, systemConfig: `${soaDir}/lost` })).rejects.toThrow('does not exist');
  });

  it('gives the cluster when the command line has none', async () => {
    const tree = paasta().system({ cluster: 'test' }).service('app', { web: {} });
    expect((await list({ ...tree.options, cluster: undefined })).instances).toEqual(['app.web']);
  });
});
