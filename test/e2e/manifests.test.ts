import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import packageJson from '../../package.json' with { type: 'json' };
import { actions, cli, instanceIn, ROOT } from '../support/cli.js';
import { collectionPath, DISK, useDeployer } from '../support/deploy.js';
import { startKubelet } from '../support/kubelet.js';
import { installAccount, kustomize, MANIFESTS, may } from '../support/manifests.js';
import { byVariable, CRASHING } from '../support/rollouts.js';
import { TestTree, tempDir } from '../support/tree.js';

const world = useDeployer('standalone', { serviceAccount: true });
const { cluster } = world;
const RBAC = 'rbac.authorization.k8s.io';

async function podSpecIn(folder: string) {
  const { spec } = (await kustomize(cluster, folder)).find(({ kind }) => kind === 'Deployment' || kind === 'CronJob');
  return (spec.jobTemplate?.spec ?? spec).template.spec;
}

describe.each(['.', 'cronjob'])('the kustomization in %s', (folder) => {
  it('is accepted with no warning', async () => {
    const strictly = ['--server-side', '--dry-run=server', '--validate=strict', '--warnings-as-errors'];
    const output = await cluster.kubectl('apply', ...strictly, '--kustomize', `${MANIFESTS}/${folder}`);
    expect(output).toMatch(/(deployment.apps|cronjob.batch)\/aldente /);
  });

  it('has pods that the restricted level admits', async () => {
    const spec = await podSpecIn(folder);
    const admit = (changes: object) =>
      cluster.api('POST', `${collectionPath('pods', 'aldente')}?dryRun=All`, {
        metadata: { name: 'trial' },
        spec: { ...spec, ...changes },
      });
    expect((await admit({})).kind).toBe('Pod');
    await expect(admit({ securityContext: {} })).rejects.toThrow(/violates PodSecurity .*restricted/);
  });

  it('gives aldente arguments and variables that it takes, a bounce budget among them', async () => {
    const { data } = (await kustomize(cluster, folder)).find(({ data }) => data?.ALDENTE_CLUSTER);
    const [{ args }] = (await podSpecIn(folder)).containers;
    // With no kubeconfig it gets no further than its flags.
    const onLoopback = args.map((arg: string) => arg.replace(/^--listen=.*/, '--listen=127.0.0.1:0'));
    world.tree.service('shop', { web: {} });
    const env = { ...data, ALDENTE_CLUSTER: 'test', ALDENTE_SOA_DIR: world.tree.soaDir, ALDENTE_PROFILE: 'standalone' };
    expect((await cli(onLoopback, { env })).stderr).toMatch(/kubeconfig/i);
    expect((await world.cli(['diff', '-o', 'json'], { env })).json.budget.limit).toBe(1);
  });
});

/** Writes a page's overlay into `prod`, beside a copy of the manifests. */
function withOverlayOf(page: string): string {
  const dir = tempDir();
  cpSync(MANIFESTS, `${dir}/manifests`, { recursive: true });
  mkdirSync(`${dir}/prod`);
  const [, overlay] = /```yaml\n(# deploy\/prod.*?)```/s.exec(readFileSync(`${ROOT}/docs/${page}`, 'utf8')) ?? [];
  writeFileSync(`${dir}/prod/kustomization.yaml`, overlay);
  return dir;
}

it("takes the manual's overlay for secrets", async () => {
  const objects = await kustomize(cluster, `${withOverlayOf('secrets.md')}/prod`);
  expect(objects.flatMap(({ rules = [] }) => rules).flatMap(({ resources }) => resources)).toContain('secrets');
});

it("takes the manual's overlay", async () => {
  const dir = withOverlayOf('install.md');

  const [{ image, envFrom }] = (await podSpecIn(`${dir}/prod`)).containers;
  const settings = (await kustomize(cluster, `${dir}/prod`)).find(({ data }) => data?.ALDENTE_CLUSTER);
  expect(image).toBe(`ghcr.io/example/aldente:${packageJson.version}`);
  expect(settings).toMatchObject({
    metadata: envFrom[0].configMapRef,
    data: { ALDENTE_CLUSTER: 'west', ALDENTE_MAX_BOUNCING: '10%' },
  });
});

describe("the deployer's account", () => {
  it('is enough for Services, events, and a wait that fails and rolls back', async () => {
    startKubelet(cluster, byVariable);
    const wait = { wait: true, rollback: true, timeoutMs: 60_000 };
    const { requests } = await cluster.audit(async () => {
      world.tree.service('shop', { web: { expose: { port: 80 } }, db: DISK });
      await world.deploy();
      world.tree.service('shop', { web: { expose: { port: 81 } } });
      await world.deploy(wait);
      world.tree.service('shop', { web: { expose: { port: 81 }, ...CRASHING } });
      expect(instanceIn(await world.reconcile(wait), 'shop.web').rollout).toBe('rolled-back');
    });
    expect(requests.filter(({ code }) => code === 403)).toEqual([]);
    expect(requests.map(({ verb, resource, subresource }) => `${verb} ${subresource ?? resource}`)).toEqual(
      expect.arrayContaining(['patch services', 'delete services', 'create events', 'list events', 'get log']),
    );
  });

  it('has no right beyond its job', async () => {
    for (const right of [
      { verb: 'get', resource: 'secrets' },
      { verb: 'delete', resource: 'pods' },
      { verb: 'delete', resource: 'namespaces' },
      { verb: 'delete', resource: 'persistentvolumeclaims' },
      { verb: 'bind', group: RBAC, resource: 'clusterroles', name: 'admin' },
      { verb: 'patch', group: 'coordination.k8s.io', resource: 'leases', namespace: 'kube-system' },
    ]) {
      expect(await may(cluster, 'aldente', right), JSON.stringify(right)).toBe(false);
    }
  });
});

it.each(['standalone', 'paasta'] as const)("CI's account can diff a %s tree, and not deploy it", async (profile) => {
  const kubeconfig = cluster.kubeconfigFor({ token: await installAccount(cluster, 'aldente-ci') });
  world.tree = new TestTree(profile).service('shop', { web: {} });
  expect(actions(await world.diff({ kubeconfig }))).toEqual({ 'shop.web': 'create' });
  expect(actions(await world.diff({ kubeconfig, selectors: ['shop.web'] }))).toEqual({ 'shop.web': 'create' });
  const { writes } = await cluster.audit(() => world.reconcile({ kubeconfig }));
  expect(new Set(writes.map(({ code }) => code))).toEqual(new Set([403]));
});
