// Canaries and checks with a real Prometheus, and the queries of docs/recipes.md. The rules are in unit/canary.test.ts.

import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { checksInRecipe, OWN_METRICS } from '../../tools/recipes.js';
import { ROUTE_SPEC, versionsWith } from '../../tools/traffic/rig/gateway-api.js';
import { instanceIn } from '../support/cli.js';
import { startDaemon } from '../support/daemon.js';
import { isOfJob, useShop, WAIT } from '../support/edition2-world.js';
import { startTokenProxy, usePrometheus } from '../support/prometheus.js';
import { EXPOSED, HOSTED, settings, tagOf, version, web } from '../support/shop.js';

const prometheus = usePrometheus();
const world = useShop();
const { cluster } = world;
// With the defaults that the real definition gives a backend.
beforeAll(async () => {
  const path = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions/httproutes.gateway.networking.k8s.io';
  await cluster.api('PATCH', path, { spec: { versions: versionsWith(ROUTE_SPEC) } });
});

const CHECKED = { ...EXPOSED, instances: 2, canary: [1], observe: '2s', checks: checksInRecipe(OWN_METRICS) };
const at = (tag, keys = {}) => web({ ...CHECKED, ...version(tag), ...keys });
const withPrometheus = (setting: object) => settings({ clusters: { test: { prometheus: setting } } });
const names = async (plural: string) => (await world.ours(plural)).map(({ metadata }) => metadata.name).sort();
const revisions = async () => (await world.cli(['history', 'shop', '-o', 'json'])).json.revisions.toReversed();
const outcomes = async () => (await revisions()).map(({ outcome }) => outcome);

/** Deploys version 1. Each pod gets ready, and answers a request at each tick of the kubelet, unless it is `quiet`. */
async function start(keys = {}, statusOf = (tag: string): number => (tag === 'bad' ? 500 : 200)) {
  const jobPods = world.runPods((pod) => {
    if (!isOfJob(pod) && tagOf(pod) !== 'quiet') prometheus.pods.count(pod, statusOf(tagOf(pod)));
    return 'fine';
  });
  world.write({ ...withPrometheus({ url: await prometheus.url() }), ...at(1, keys) });
  await world.deploy(WAIT);
  return jobPods;
}

/** Stands in for a Gateway's controller. With none, each write to the route would wait three seconds more. */
function acceptRoutes() {
  const accept = async () => {
    const { metadata } = await world.read('httproutes');
    const conditions = [{ type: 'Accepted', status: 'True', observedGeneration: metadata.generation }];
    await world.edit('httproutes', { status: { parents: [{ conditions }] } }, 'shop-web/status');
  };
  const timer = setInterval(() => accept().catch(() => {}), 200);
  onTestFinished(() => clearInterval(timer));
}

it('reconcile --wait takes a good version through its canary, the rollout, its checks and after_deploy', async () => {
  const jobPods = await start();
  world.write(at(2, { after_deploy: 'smoke' }));
  const { result, writes } = await cluster.audit(() => world.cli(['reconcile', '--wait', '-o', 'json']));
  expect([result.status, instanceIn(result.json, 'shop.web').rollout]).toEqual([0, 'complete']);
  expect(result.stderr).toContain('Canary step 1 of 1 (1 pod): 1 pod with 33% of the traffic');
  const order = writes.filter(({ resource }) => resource === 'deployments').map(({ verb, name }) => `${verb} ${name}`);
  expect([...new Set(order)]).toEqual(['patch shop-web-canary', 'patch shop-web', 'delete shop-web-canary']);
  expect([...jobPods.values()].map(tagOf)).toEqual(['2']);
  expect((await revisions())[1]).toMatchObject({
    outcome: 'healthy',
    trials: { 'shop.web': { afterDeploy: 'passed', checks: [{ verdict: 'pass', value: 0 }, { verdict: 'pass' }] } },
  });
  await world.expectIdle();
});

it('the daemon aborts a version that gets ready and answers errors, and restarts no old pod', async () => {
  const keys = { observe: '20s' };
  await start(keys);
  const pods = async () => (await cluster.get('/api/v1/namespaces/shop/pods')).items.map((pod) => pod.metadata.uid);
  const before = await pods();
  const daemon = await startDaemon(world, ['--no-leader-election']);
  world.write(at('bad', keys));
  await expect.poll(() => daemon.output.stderr).toContain('errors: 1, above the max of 0.01');
  await expect.poll(outcomes).toEqual(['healthy', 'rolled-back', 'healthy']);
  await expect.poll(pods).toEqual(before);
  expect(await names('deployments')).toEqual(['shop-web']);
});

it('a quiet service waits and says why, until it is approved', async () => {
  const keys = { observe: '1s' };
  await start(keys);
  world.write(at('quiet', keys));
  const WHY = 'errors: unknown. The query gives no series: there may be no traffic yet';
  await expect.poll(async () => instanceIn(await world.deploy(), 'shop.web').reason).toContain(WHY);
  for (const command of ['status', 'history'])
    expect((await world.cli([command, 'shop'])).stdout.replace(/\s+/g, ' ')).toContain(WHY);
  expect(tagOf(await world.read('deployments'))).toBe('1');

  expect((await world.cli(['approve', 'shop.web', '--by', 'ada'])).stdout).toContain('approved step 1');
  await world.deploy();
  expect(tagOf(await world.read('deployments'))).toBe('quiet');
  expect((await revisions())[1].approvals).toMatchObject([{ what: 'step 1', by: 'ada' }]);
});

it("check shows each value or Prometheus' answer, and sends the token but never prints it", async () => {
  await start();
  const url = await startTokenProxy(await prometheus.url(), 'right-token');
  world.write(withPrometheus({ url, token_env: 'TOKEN' }));
  const check = async (TOKEN: string) => {
    const { status, stdout, stderr } = await world.cli(['check', 'shop.web'], { env: { TOKEN } });
    expect(stdout + stderr).not.toContain(TOKEN);
    return `${status} ${stdout}`;
  };
  await expect.poll(() => check('right-token')).toMatch(/^0 .*✓ errors: 0 \(max 0.01\).*pod=~"shop-web-.*✓ latency/s);
  expect(await check('wrong-token')).toMatch(/^1 .*errors: refused.*401: Unknown: Bearer \[token\]/s);
  world.write(at(1, { checks: { typo: { query: 'sum(up', max: 1 } } }));
  expect(await check('right-token')).toMatch(/^1 .*typo: refused.*400.*parse error/s);
});

it('an abort behind an HTTPRoute leaves the route as it was, with no drift', async () => {
  const keys = { expose: { ...HOSTED.expose, ingress: { gateway: { name: 'public' } } }, canary: ['manual'] };
  let status = 200;
  await start(keys, (tag) => (tag === '1' ? 200 : status));
  acceptRoutes();
  const route = async () => (await world.read('httproutes')).spec;
  const before = await route();
  const afterPass = (read) => async () => {
    await world.reconcile();
    return read();
  };

  world.write(at('late', keys));
  await expect.poll(afterPass(async () => (await route()).rules[0].backendRefs)).toMatchObject([
    { name: 'shop-web-aldente-stable', kind: 'Service', weight: 67 },
    { name: 'shop-web-aldente-canary', kind: 'Service', weight: 33 },
  ]);
  status = 500;
  await expect.poll(afterPass(outcomes)).toEqual(['healthy', 'rolled-back', 'healthy']);
  await expect.poll(afterPass(() => names('deployments'))).toEqual(['shop-web']);
  expect([await route(), await names('services')]).toEqual([before, ['shop-web']]);
  expect(instanceIn(await world.expectIdle({ repairDrift: true }), 'shop.web').drift).toEqual([]);
  world.write(at(1, keys));
  expect(instanceIn(await world.expectIdle(), 'shop.web')).toMatchObject({ action: 'unchanged', drift: [] });
});
