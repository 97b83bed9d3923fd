import { describe, expect, it } from 'vitest';
import { actions, instanceIn, jsonLines } from '../support/cli.js';
import { CONFIG_SHA, collectionPath, DISK, useDeployer } from '../support/deploy.js';

const world = useDeployer('paasta', { serviceAccount: true });
const { cluster } = world;
const AUTOSCALED = { min_instances: 2, max_instances: 4 };
const described = ({ writes }) =>
  writes
    .filter(({ resource }) => resource !== 'events')
    .map(({ verb, resource, name }) => `${verb} ${resource} ${name}`);

describe('a pass', () => {
  it('creates an instance with all that goes with it, and then writes nothing', async () => {
    world.tree.service('first', {
      web: { ...AUTOSCALED, iam_role: 'arn:aws:iam::1:role/web', cpus: 0.1, cpu_burst_add: 0.2 },
      db: DISK,
    });
    const { status, stdout, stderr } = await world.cli(['reconcile']);

    expect(status).toBe(0);
    expect(stdout).toContain('test: 2 create');
    expect(jsonLines(stderr)).toContainEqual(
      expect.objectContaining({ level: 30, instance: 'first.web', action: 'create' }),
    );
    expect((await world.deployment('first.web')).spec.replicas).toBe(4);
    expect(await world.names('statefulsets')).toEqual(['first-db']);
    expect(await world.names('horizontalpodautoscalers')).toEqual(['first-web']);
    expect(await world.names('poddisruptionbudgets')).toEqual(['first-db', 'first-web']);
    expect(await world.names('serviceaccounts')).toContain('paasta--arn-aws-iam-1-role-web');
    expect(await world.names('limitranges')).toContain('limit-mem-cpu-disk-per-container');
    expect(await world.names('rolebindings')).toContain('paasta-api-server-per-namespace');
    expect(actions(await world.expectIdle())).toEqual({ 'first.db': 'unchanged', 'first.web': 'unchanged' });
  });

  it('sends new code before config under a rate limit', async () => {
    const write = (level, version) => {
      for (const name of ['a', 'b']) world.tree.service(name, { web: { env: { LEVEL: level } } });
      world.tree.service('m', { web: { instances: Number(version) } }).service('z', { web: {} }, version);
    };
    write('info', '1');
    await world.deploy();
    write('debug', '2');

    const first = await cluster.audit(() => world.cli(['reconcile', '--rate-limit', '3', '-o', 'json']));
    expect(described(first)).toEqual(['patch deployments z-web', 'patch deployments m-web', 'patch deployments a-web']);
    expect(first.result.status).toBe(0);
    expect(actions(first.result.json)).toEqual({
      'z.web': 'new-code',
      'm.web': 'scale',
      'a.web': 'config-bounce',
      'b.web': 'deferred',
    });
    expect(described(await cluster.audit(() => world.reconcile({ rateLimit: 3 })))).toEqual([
      'patch deployments b-web',
    ]);
  });

  it('removes what left the config, and keeps what others added', async () => {
    world.tree.service('shop', { web: { env: { OLD: 'x' }, prometheus_shard: 'a' } });
    await world.deploy();
    const theirs = { labels: { team: 'x' }, annotations: { 'example.com/note': 'y' } };
    await world.patch('deployments', 'shop.web', { metadata: theirs, spec: { template: { metadata: theirs } } });
    world.tree.service('shop', { web: {} });
    await world.deploy();

    const { metadata, spec } = await world.deployment('shop.web');
    expect([metadata, spec.template.metadata]).toMatchObject([theirs, theirs]);
    expect(JSON.stringify([metadata.labels, spec])).not.toMatch(/OLD|prometheus_shard/);
    await world.expectIdle();
  });

  it('bounces an instance when the signature of its secret changes, labelled or not', async () => {
    world.tree.service('shop', { web: { env: { KEY: 'SECRET(key)' } }, worker: {} });
    await world.deploy();
    const metadata = { name: 'paastasvc-shop-secret-shop-key-signature' };
    await cluster.api('POST', collectionPath('configmaps', 'paastasvc-shop'), { metadata, data: { signature: 'v2' } });

    const report = await world.deploy();
    expect(actions(report)).toEqual({ 'shop.web': 'config-bounce', 'shop.worker': 'unchanged' });
    expect(instanceIn(report, 'shop.web').reason).toMatch(/secret or a forced bounce/);
    await world.expectIdle({ selectors: ['shop.web'] });
  });

  it('follows changes to the rules of the HPA and the PDB', async () => {
    const autoscaling = { scaledown_policies: { stabilizationWindowSeconds: 0, selectPolicy: 'Min' } };
    world.tree.service('shop', { web: { ...AUTOSCALED, autoscaling } });
    await world.deploy();
    world.tree.system({ pdb_max_unavailable: '20%' }).service('shop', { web: AUTOSCALED });

    expect(actions(await world.deploy())).toEqual({ 'shop.web': 'related' });
    const { behavior } = (await world.get('horizontalpodautoscalers', 'shop.web')).spec;
    expect(behavior.scaleDown).toMatchObject({ stabilizationWindowSeconds: 300, selectPolicy: 'Max' });
    expect((await world.get('poddisruptionbudgets', 'shop.web')).spec.maxUnavailable).toBe('20%');
    await world.expectIdle();
  });

  it('goes on past bad input, deletes nothing because of it, and says where it is', async () => {
    world.tree.service('bad', { web: {}, worker: {} }).service('good', { web: {} }).service('other', { web: {} });
    await world.deploy();
    world.tree.write('bad/kubernetes-test.yaml', 'web:\n  bounce_method: crosover\n').service('good', { web: {} }, '2');

    const { status, stdout, stderr } = await world.cli(['reconcile']);
    expect(status).toBe(1);
    expect(stdout).toMatch(/bad\/kubernetes-test.yaml:2:18: bounce_method: found "crosover".*Did you mean crossover\?/);
    expect(jsonLines(stderr)).toContainEqual(expect.objectContaining({ level: 50, msg: 'bad.web: failed' }));
    expect(stderr).not.toContain('crosover');
    expect((await world.cli(['reconcile', '-o', 'json'])).stderr).toContain('crosover');
    expect(stdout + stderr).not.toMatch(/\bat .*\.js:\d+/);
    expect(await world.names('deployments')).toEqual(['bad-web', 'bad-worker', 'good-web', 'other-web']);
    expect((await world.deployment('good.web')).metadata.labels['paasta.yelp.com/git_sha']).toBe('2');
  });
});

describe('named instances', () => {
  it('apply shows the diff, and touches and reads nothing else', async () => {
    world.tree.service('shop', { web: {}, worker: {}, old: {} }).service('blog', { web: {} });
    await world.deploy();
    world.tree
      .service('shop', { web: { env: { A: 'b' } }, worker: { env: { A: 'b' } } })
      .write('blog/kubernetes-test.yaml', '[');

    const audited = await cluster.audit(() => world.cli(['apply', 'shop.web']));
    expect(audited.result).toMatchObject({ status: 0, stdout: expect.stringContaining('env A: added b') });
    expect(described(audited)).toEqual(['patch deployments shop-web']);
    expect(audited.requests.filter(({ verb, uri }) => verb === 'list' && !uri.includes('labelSelector'))).toEqual([]);
  });

  it('setup_kubernetes_job goes on past an unknown id, and never deletes', async () => {
    world.tree.service('shop', { web: {}, worker: {}, old: {} });
    await world.deploy();
    world.tree.service('shop', { web: {}, worker: {} }, '2');

    const audited = await cluster.audit(() =>
      world.cli(['-l', '1', 'shop.gone', 'shop.web', 'shop.worker'], { program: 'setup_kubernetes_job' }),
    );
    expect(audited.result.status).toBe(1);
    expect(described(audited)).toEqual(['patch deployments shop-web']);
  });

  it('--dry-run is a diff', async () => {
    world.tree.service('shop', { web: {} });
    const { result, writes } = await cluster.audit(() => world.cli(['--dry-run'], { program: 'reconcile' }));
    expect(result).toMatchObject({ status: 1, stdout: expect.stringContaining('creates Deployment, PDB') });
    expect(writes).toEqual([]);
  });
});

describe('deleting', () => {
  it('takes the companions first and the workload last, and no claim or namespace', async () => {
    world.tree.service('shop', { web: AUTOSCALED, db: DISK }).service('blog', { a: {}, b: {} });
    await world.deploy();
    await expect.poll(() => world.names('persistentvolumeclaims')).toHaveLength(1);
    world.tree.remove('shop');

    expect(described(await cluster.audit(() => world.deploy({ concurrency: 1 })))).toEqual([
      'delete poddisruptionbudgets shop-db',
      'delete statefulsets shop-db',
      'delete horizontalpodautoscalers shop-web',
      'delete poddisruptionbudgets shop-web',
      'delete deployments shop-web',
    ]);
    await world.expectIdle();
    await expect.poll(() => world.deployment('shop.web')).toBeUndefined();
    expect(await world.names('persistentvolumeclaims')).toHaveLength(1);
    expect(await world.names('namespaces')).toContain('paastasvc-shop');
  });

  it('deletes none over the kill threshold, applies the rest, and gives way to --force', async () => {
    world.tree.service('shop', { a: {}, b: {}, c: {} });
    await world.deploy();
    const before = (await world.deployment('shop.a')).metadata.labels[CONFIG_SHA];
    world.tree.service('shop', { a: {} }, '2');

    expect(await world.cli(['reconcile'])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('2 of 3 live instances'),
    });
    expect(await world.names('deployments')).toHaveLength(3);
    expect((await world.deployment('shop.a')).metadata.labels[CONFIG_SHA]).not.toBe(before);
    await world.expectIdle({ prune: false, force: true });
    await world.expectIdle({ selectors: ['shop'], force: true });

    expect((await world.cli(['reconcile', '--force'])).status).toBe(0);
    expect(await world.names('deployments')).toEqual(['shop-a']);
  });

  it('is all that cleanup_kubernetes_jobs does', async () => {
    world.tree.service('shop', { a: {}, b: {}, c: {} });
    await world.deploy();
    world.tree.service('shop', { a: {}, d: {} }, '2');

    const audited = await cluster.audit(() => world.cli(['-t', '0.9'], { program: 'cleanup_kubernetes_jobs' }));
    expect(audited.result.status).toBe(0);
    expect(new Set(audited.writes.map(({ verb }) => verb))).toEqual(new Set(['delete']));
    expect(await world.names('deployments')).toEqual(['shop-a']);
  });
});
