import { expect, it } from 'vitest';
import { actions } from '../support/cli.js';
import { useShop } from '../support/edition2-world.js';
import { configMap, service, shop } from '../support/shop.js';

const world = useShop();
const stored = async () => (await world.read('configmaps', 'aldente-test.acme', 'aldente'))?.data ?? {};
const hold = (time: string, ...args: string[]) =>
  world.cli(['hold', ...args, '--for', time, '--reason', 'sale', '--by', 'ann']);
const FLEET = { ...shop({ web: {}, worker: {} }), ...service('blog', { web: {} }) };

it('shortens a hold only with --force, and holds nothing else if it refuses', async () => {
  world.write(FLEET);
  await hold('14d', 'shop.worker');
  const before = await stored();
  for (const selector of ['shop.worker', 'shop.*'])
    expect(await hold('3d', selector)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/shop.worker is held by ann .*--force/s),
    });
  expect(await stored()).toEqual(before);

  const days = async () =>
    Math.round((Date.parse(JSON.parse((await stored())['hold.shop.worker']).until) - Date.now()) / 864e5);
  expect((await hold('20d', 'shop.worker')).status).toBe(0);
  expect(await days()).toBe(20);
  expect((await hold('3d', 'shop.worker', '--force')).status).toBe(0);
  expect(await days()).toBe(3);
});

it('shortens a pause only with --force', async () => {
  const pause = async (...args: string[]) => (await world.cli(['autoscaling', 'pause', '--for', ...args])).status;
  await pause('2h');
  const before = await stored();
  expect(await pause('1h')).toBe(2);
  expect(await stored()).toEqual(before);
  expect(await pause('1h', '--force')).toBe(0);
  expect(await stored()).not.toEqual(before);
});

it.each([
  [['shop.*'], ['shop.manifests', 'shop.new', 'shop.web', 'shop.worker']],
  [['shop'], ['shop.manifests', 'shop.new', 'shop.web', 'shop.worker']],
  [['*.web'], ['blog.web', 'shop.web']],
  [
    ['blog', 'shop.worker'],
    ['blog.web', 'shop.worker'],
  ],
])('holds and releases %j, in the tree or in the cluster', async (selectors, ids) => {
  await world.converge(FLEET);
  world.write({ ...shop({ web: {}, new: {} }), 'shop/manifests/a.yaml': configMap('a') });
  expect((await hold('1h', ...selectors, '-o', 'json')).json.instances.map(({ id }) => id)).toEqual(ids);
  expect(Object.keys(await stored())).toEqual(ids.map((id) => `hold.${id}`));
  expect(actions(await world.diff())).toMatchObject(Object.fromEntries(ids.map((id) => [id, 'held'])));

  await hold('1h', 'blog.web');
  expect((await world.cli(['release', ...selectors])).stdout).toBe(ids.map((id) => `${id} is released.\n`).join(''));
  expect(Object.keys(await stored())).toEqual(ids.includes('blog.web') ? [] : ['hold.blog.web']);
});

it('takes selectors in edition 1', async () => {
  world.tree.settings({}).service('shop', { web: {}, worker: {} });
  await world.deploy();
  world.tree.service('shop', { web: { instances: 2 } });
  await hold('1h', 'shop.*');
  expect(actions(await world.diff())).toEqual({ 'shop.web': 'held', 'shop.worker': 'held' });
  expect((await world.cli(['release', 'shop'])).stdout).toBe('shop.web is released.\nshop.worker is released.\n');
});

it.each(['shpo.*', 'shop.a,b', 'shop.web.x'])('changes nothing if %s matches nothing', async (selector) => {
  world.write(FLEET);
  await hold('1h', 'blog.web');
  const refused = { status: 2, stderr: expect.stringContaining('matches no instance') };
  expect(await hold('1h', 'shop.web', selector)).toMatchObject(refused);
  expect(await world.cli(['release', 'blog.web', selector])).toMatchObject(refused);
  expect(Object.keys(await stored())).toEqual(['hold.blog.web']);
});
