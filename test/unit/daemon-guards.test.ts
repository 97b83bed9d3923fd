// The daemon's two guards that go by the clock: the grace of a vanished file, and its count of recent deletes.
import { cpSync, rmSync } from 'node:fs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { Fleet } from '../../src/daemon/fleet.js';
import { TreeCache } from '../../src/daemon/tree-cache.js';
import { Continuous } from '../../src/reconcile/engine/pace.js';
import { SYSTEM_CLOCK } from '../../src/timing.js';
import { AUTOSCALED, DEBUG, flinks } from '../support/admit.js';
import { deploy, evidenceOf, LiveObjects, NOW, passFor, snapshotOf, verdicts } from '../support/plan.js';
import { signSecret } from '../support/secrets.js';
import { TestTree, tempDir } from '../support/tree.js';

beforeEach(() => {
  vi.useFakeTimers({ toFake: ['performance'] });
  return () => vi.useRealTimers();
});

describe.each(['standalone', 'paasta'] as const)('a file that goes for a moment, in %s', (profile) => {
  const SETTINGS = profile === 'paasta' ? '../system/paasta.json' : 'aldente.yaml';
  const WEB = { ...AUTOSCALED, env: { DB: 'SECRET(db)', KEY: 'SHARED_SECRET(key)' } };

  async function watched() {
    const tree = flinks('x')(new TestTree(profile)).service('shop', { web: WEB }).service('blog', { web: {} });
    tree
      .write('shop/service.yaml', { mem: 300 })
      .write('shop/autotuned_defaults/kubernetes-test.yaml', { web: { cpus: 2 } });
    if (profile === 'paasta') tree.deploy('shop', ['web', 'x']);
    signSecret(signSecret(tree, 'shop', 'db', 'one'), '_shared', 'key', 'one');
    const options = { ...tree.options, syncSecrets: true, syncResources: true };
    const snapshot = snapshotOf(await LiveObjects.after(tree, options));
    const cache = new TreeCache(options, { beforeReading() {}, readAgainIn() {} });
    const backup = tempDir();
    cpSync(tree.dir, backup, { recursive: true });

    /** The steps that are not `unchanged`, after this long. */
    const planAfter = async (ms: number) => {
      vi.advanceTimersByTime(ms);
      const { planned } = new Fleet((await cache.refresh('all')).sources, snapshot, options, evidenceOf()).plan(NOW);
      return verdicts(planned.filter(({ type }) => type !== 'unchanged'));
    };
    expect(await planAfter(0)).toEqual({});
    return { tree, planAfter, putBack: () => cpSync(backup, tree.dir, { recursive: true }) };
  }

  const FILES = [
    SETTINGS,
    'shop/service.yaml',
    'shop/flink-test.yaml',
    'shop/secrets/db.json',
    '_shared/secrets/key.json',
  ];
  const OF_PAASTA = ['shop/deployments.json', 'shop/autotuned_defaults/kubernetes-test.yaml'];
  it.each([...FILES, ...(profile === 'paasta' ? OF_PAASTA : [])])(
    'changes no plan if it is %s, however often',
    async (file) => {
      const { tree, planAfter, putBack } = await watched();
      for (const pause of [1500, 10_000, 0]) {
        tree.remove(file);
        expect(await planAfter(0)).toEqual({});
        tree.write(file, '');
        expect(await planAfter(400)).toEqual({});
        putBack();
        expect(await planAfter(0)).toEqual({});
        expect(await planAfter(pause)).toEqual({});
      }
    },
  );

  it('is not read while a generator is half way through it', async () => {
    const { tree, planAfter } = await watched();
    tree.write('shop/service.yaml', '');
    await planAfter(0);
    tree.write('shop/service.yaml', 'mem: 4');
    expect(await planAfter(100)).toEqual({});
    tree.write('shop/service.yaml', 'mem: 400');
    expect(await planAfter(1900)).toEqual({ 'shop.web': 'config-bounce' });
  });

  it('is believed gone after 2 s, and holds up no other service meanwhile', async () => {
    const { tree, planAfter } = await watched();
    tree.remove('shop/service.yaml').service('blog', { web: DEBUG });
    expect(await planAfter(0)).toEqual({ 'blog.web': 'config-bounce' });
    expect(await planAfter(1999)).toEqual({ 'blog.web': 'config-bounce' });
    expect(await planAfter(1)).toMatchObject({ 'shop.web': 'config-bounce' });
  });

  it('has its instances back as soon as its folder is', async () => {
    const { tree, planAfter, putBack } = await watched();
    tree.remove('blog');
    expect(await planAfter(0)).toEqual({ 'blog.web': 'delete' });
    putBack();
    expect(await planAfter(200)).toEqual({});
  });

  it('stays an error once the grace of the settings is over', async () => {
    const { tree, planAfter, putBack } = await watched();
    tree.write(SETTINGS, '');
    await planAfter(0);
    for (const ms of [2000, 1000, 1000]) await expect(planAfter(ms)).rejects.toThrow(SETTINGS.split('/').at(-1));
    putBack();
    expect(await planAfter(0)).toEqual({});
  });

  it('is no reason for an ordinary save to wait', async () => {
    const { tree, planAfter } = await watched();
    tree.write('shop/service.yaml', { mem: 400 });
    expect(await planAfter(0)).toMatchObject({ 'shop.web': 'config-bounce' });
  });

  it.each(['', ' \n'])('is an error for a pass if the settings are %j', async (content) => {
    const tree = new TestTree(profile).service('shop', { web: {} }).write(SETTINGS, content);
    await expect(passFor(tree, new LiveObjects())).rejects.toThrow(SETTINGS.split('/').at(-1));
  });
});

describe('the deletes of a daemon', () => {
  const NAMES = [...'abcdefghij'];

  async function running() {
    const tree = new TestTree();
    const add = (name: string) => tree.service(name, { web: { image: `${name}:1` } });
    for (const name of NAMES) add(name);
    const live = new LiveObjects();
    await deploy(tree, live);
    const pace = new Continuous(SYSTEM_CLOCK);
    /** Plans and writes after this long, and gives the number of Deployments that are left. */
    const turnAfter = async (ms: number) => {
      vi.advanceTimersByTime(ms);
      const admission = pace.admit(await passFor(tree, live), []);
      for (const change of pace.choose(admission, admission.startable)) {
        live.carryOut([change]);
        pace.ended(change, { type: 'applied', step: change });
      }
      return live.names('Deployment').length;
    };
    const remove = async (name: string) => {
      rmSync(tree.path(name), { recursive: true });
      await turnAfter(0);
      return turnAfter(2000);
    };
    return { tree, add, remove, turnAfter };
  }

  it('wait 2 s', async () => {
    const { tree, turnAfter } = await running();
    tree.remove('a');
    expect([await turnAfter(0), await turnAfter(1999), await turnAfter(1)]).toEqual([10, 10, 9]);
  });

  it('stop at the threshold when the tree vanishes bit by bit, and stay stopped', async () => {
    const { remove, turnAfter } = await running();
    const left: number[] = [];
    for (const name of NAMES.slice(0, 7)) left.push(await remove(name));
    expect(left).toEqual([9, 8, 7, 6, 5, 5, 5]);
    expect([await turnAfter(3_600_000), await turnAfter(2000)]).toEqual([5, 5]);
  });

  it('count for ten minutes', async () => {
    const { remove, turnAfter } = await running();
    for (const name of NAMES.slice(0, 5)) await remove(name);
    await turnAfter(600_000);
    expect(await remove('f')).toBe(4);
  });

  it('are made up for by creates', async () => {
    const { add, remove, turnAfter } = await running();
    for (const name of [...NAMES, ...NAMES.map((old) => `${old}2`).slice(0, 2)]) {
      expect(await remove(name)).toBe(9);
      add(`${name}2`);
      await turnAfter(0);
    }
  });
});
