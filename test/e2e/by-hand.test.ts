import { expect, it } from 'vitest';
import { history } from '../../src/index.js';
import { useShop, WAIT } from '../support/edition2-world.js';
import { shop, tagOf, version, web } from '../support/shop.js';

const world = useShop();
const deployment = () => world.read('deployments', 'shop-web');
const revisions = async () =>
  (await history({ ...world.tree.options, kubeconfig: world.cluster.kubeconfig })).revisions;

it('restarts and scales what runs, and leaves the rest of the tree to a pass', async () => {
  world.runPods(() => 'fine');
  const keys = { min_instances: 2, max_instances: 4 };
  await world.converge(shop({ web: keys, nightly: { schedule: '@daily' } }));
  await world.deploy(WAIT);
  world.write(shop({ web: { ...keys, ...version(2) }, nightly: { schedule: '@daily' } }));

  const restarted = await world.cli(['restart', 'shop', '--by', 'ana', '-o', 'json']);
  expect(restarted.json).toMatchObject({ restarted: [{ id: 'shop.web', pods: 2 }], skipped: [{ id: 'shop.nightly' }] });
  const { spec } = await deployment();
  expect([tagOf({ spec }), Object.keys(spec.template.metadata.annotations)]).toEqual([
    '1',
    ['kubectl.kubernetes.io/restartedAt'],
  ]);

  world.write(shop({ web: keys, nightly: { schedule: '@daily' } }));
  expect((await world.deploy(WAIT)).summary).toMatchObject({ unchanged: 2, drift: 0 });
  expect((await world.cli(['scale', 'shop.web', '6', '--for', '2h', '--by', 'bo'])).stdout).toMatch(
    /from 2 to 6 replicas/,
  );
  expect((await world.reconcile()).summary.unchanged).toBe(2);
  expect((await deployment()).spec.replicas).toBe(6);
  expect((await world.cli(['status', 'shop.web'])).stdout).toMatch(/of 6 ready.*scaled to 6 by bo/s);
  expect((await revisions()).slice(0, 2)).toMatchObject([
    { kind: 'scale', by: 'bo', outcome: 'healthy' },
    { kind: 'restart', by: 'ana', outcome: 'healthy' },
  ]);

  await world.cli(['scale', 'shop.web', '--clear']);
  await world.reconcile();
  expect((await deployment()).spec.replicas).toBe(4);
});

it('freezes by hand, and says what is left after unfreeze', async () => {
  await world.converge(web());
  const freeze = (...selectors: string[]) => world.cli(['freeze', ...selectors, '--for', '2h', '--reason', 'sale']);
  expect(await freeze('shpo')).toMatchObject({ status: 2, stderr: expect.stringContaining('matches no instance') });
  await freeze();
  await freeze('shop');
  world.write(web(version(2)));

  expect(await world.reconcile({ wait: true, timeoutMs: 60_000, selectors: ['shop.web'] })).toMatchObject({
    ok: false,
    stopped: expect.stringContaining('shop.web is frozen'),
  });
  expect(await world.cli(['restart', 'shop'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('is frozen'),
  });
  expect(await world.cli(['unfreeze', 'shop'])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('test stays frozen'),
  });
  expect((await world.cli(['apply', 'shop.web', '--ignore-freeze'])).status).toBe(2);
  expect(tagOf(await deployment())).toBe('1');
  await world.cli(['apply', 'shop.web', '--ignore-freeze', '--reason', 'hotfix']);
  expect((await world.cli(['history', 'shop'])).stdout).toContain('The freeze was ignored: hotfix');
  expect((await world.cli(['unfreeze'])).status).toBe(0);
  expect((await world.reconcile()).freezes).toBeUndefined();
});
