import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { run } from '../../tools/cluster/programs.js';
import { findProvider } from '../../tools/cluster/provider.js';
import { eventually, useCluster } from '../support/cluster.js';

const cluster = useCluster();

describe('the test cluster', () => {
  it('runs controllers, and a reset removes what they made, finalizers or not', async () => {
    await cluster.kubectl('create', 'deployment', 'web', '--image=web', '--replicas=2');
    const deployment = '/apis/apps/v1/namespaces/default/deployments/web';
    await cluster.api('PATCH', deployment, { metadata: { finalizers: ['example.com/hold'] } });
    const pods = async () => (await cluster.get('/api/v1/namespaces/default/pods')).items;
    await eventually(async () => expect(await pods()).toHaveLength(2));

    await cluster.reset();

    expect(await cluster.get(deployment)).toBeUndefined();
    expect(await pods()).toEqual([]);
    expect(await cluster.get('/api/v1/namespaces/default/services/kubernetes')).toBeDefined();
  });

  it("leaves the test's own requests out of an audit", async () => {
    const audited = await cluster.audit(() => cluster.serviceAccountToken('default', 'someone'));
    expect(audited).toEqual({ result: expect.stringMatching(/^ey/), requests: [], writes: [], recordWrites: [] });
  });
});

describe('the launcher', () => {
  it('says what to install when it has nothing to work with', async () => {
    const env = { PATH: '', XDG_CACHE_HOME: cluster.tempPath('cache') };
    await expect(findProvider(env)).rejects.toThrow(/Install micromamba.*kind.*KUBEBUILDER_ASSETS/);
  });

  it('never starts another version than the one that is asked for', async () => {
    const env = { PATH: '', XDG_CACHE_HOME: cluster.tempPath('cache'), KUBEBUILDER_ASSETS: '/nonexistent' };
    await expect(findProvider({ ...env, ALDENTE_TEST_KUBERNETES: '1.29' })).rejects.toThrow('needs micromamba');
    await expect(findProvider({ ...env, ALDENTE_TEST_KUBERNETES: 'old' })).rejects.toThrow('a version such as');
  });

  it("says that envtest's folder lacks the controller manager", async () => {
    const folder = cluster.tempPath('assets');
    mkdirSync(folder);
    for (const name of ['etcd', 'kube-apiserver', 'kubectl'])
      writeFileSync(path.join(folder, name), '', { mode: 0o755 });
    await expect(findProvider({ KUBEBUILDER_ASSETS: folder })).rejects.toThrow(/no kube-controller-manager. envtest/);
  });

  it('spares a process that has since been given one of its pids', async () => {
    const bystander = spawn('cat');
    onTestFinished(() => void bystander.kill());
    const project = cluster.tempPath('project');
    mkdirSync(path.join(project, '.cluster'), { recursive: true });
    writeFileSync(path.join(project, '.cluster/state.json'), JSON.stringify({ pids: [bystander.pid] }));

    const down = [path.resolve('node_modules/.bin/tsx'), path.resolve('tools/cluster/main.ts'), 'down'];
    await run('sh', ['-c', 'cd "$0" && exec "$@"', project, ...down]);

    expect(existsSync(path.join(project, '.cluster'))).toBe(false);
    const exitCode = new Promise((resolve) => bystander.on('exit', resolve));
    bystander.stdin.end();
    expect(await exitCode).toBe(0);
  });
});
