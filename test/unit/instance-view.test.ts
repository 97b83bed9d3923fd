import { expect, it } from 'vitest';
import { historyAsText } from '../../src/cli/print/history.js';
import { Selection } from '../../src/config/selector.js';
import { passFrom } from '../../src/reconcile/pass.js';
import { withhold } from '../../src/reconcile/plan/step.js';
import { listRevisions, withTags } from '../../src/status/history/revisions.js';
import { remarksOn } from '../../src/status/pending.js';
import { viewsOf } from '../../src/status/view.js';
import { judgePass } from '../../src/status/wait/judge.js';
import type { Json } from '../support/api.js';
import { LiveObjects, NOW, passFor, setAvailable } from '../support/plan.js';
import { configMap, type Files, settings, signed, version, web, writeFiles } from '../support/shop.js';
import { TestTree } from '../support/tree.js';

const SECRET = { env: { PW: 'SECRET(pw)' } };
const NEWER = web({ ...SECRET, ...version(2) });
const FAILED = { revision: 3, state: 'failed', reason: 'It crashes.' };

interface Scene {
  files?: Files;
  live?(live: LiveObjects): void;
  /** What a guard or the record makes of the instance's step. */
  cause?: Json;
  standing?: Json;
}

async function passIn({ files = {}, live: edit, cause, standing }: Scene) {
  const tree = writeFiles(new TestTree(), { ...settings(), ...web(SECRET), ...signed('pw', 'one') });
  const live = await LiveObjects.after(tree, {});
  edit?.(live);
  const { sources, input, planned } = await passFor(writeFiles(tree, files), live);
  const steps = planned.map((step) =>
    step.id === 'shop.web' ? { ...(cause ? withhold(step, cause, 'Why.') : step), standing } : step,
  );
  return passFrom(sources, input, steps);
}

const unready = (live: LiveObjects) => setAvailable(live.find('Deployment', 'shop-web'), 0);
const gone = (live: LiveObjects) => live.remove('Deployment', 'shop-web');

it.each<[string, Scene, health: string, wait: string, remarks: string[]]>([
  ['nothing to do', {}, 'healthy', 'done', []],
  ['a pod that is not ready', { live: unready }, 'progressing', 'waiting', []],
  ['no workload', { live: gone }, 'missing', 'waiting', ['pending next pass: create']],
  ['a new image', { files: NEWER }, 'healthy', 'waiting', ['pending next pass: new code (1 → 2)']],
  [
    'a rotation',
    { files: signed('pw', 'two') },
    'healthy',
    'waiting',
    ['pending next pass: config bounce (a rotated secret or a forced bounce)'],
  ],
  [
    'a deferred image',
    { files: NEWER, cause: 'budget' },
    'healthy',
    'waiting',
    ['pending new code (1 → 2) is deferred: Why.'],
  ],
  [
    'a blocked image',
    { files: NEWER, cause: 'immutable' },
    'healthy',
    'failed',
    ['problem new code (1 → 2) is blocked: Why.'],
  ],
  ['a hold on a change', { files: NEWER, cause: 'hold' }, 'healthy', 'failed', ['held waiting: new code (1 → 2)']],
  ['a hold on nothing', { cause: 'hold' }, 'healthy', 'done', []],
  [
    'a failed rollout',
    { standing: FAILED },
    'failed',
    'failed',
    ['problem The rollout of revision 3 has failed. It crashes.'],
  ],
  [
    'that, and a fix',
    { standing: FAILED, files: NEWER },
    'failed',
    'waiting',
    [expect.any(String), 'pending next pass: new code (1 → 2)'],
  ],
  ['a later commit', { files: NEWER, cause: 'older-commit' }, 'healthy', 'done', [expect.any(String)]],
  ['one that deleted it', { live: gone, cause: 'older-commit' }, 'missing', 'done', [expect.any(String)]],
  [
    'one that is rolling',
    { files: NEWER, cause: 'older-commit', live: unready },
    'progressing',
    'waiting',
    [expect.any(String)],
  ],
  [
    'one that failed',
    { files: NEWER, cause: 'older-commit', standing: FAILED },
    'failed',
    'failed',
    [expect.any(String), expect.any(String)],
  ],
  [
    'a bad config',
    { files: web({ cpus: 'lots' }) },
    'healthy',
    'failed',
    [expect.stringMatching(/^problem a pass fails/)],
  ],
])('an instance with %s', async (_, scene, health, wait, remarks) => {
  const pass = await passIn(scene);
  const view = viewsOf(pass).get('shop.web');
  expect(view?.health.state).toBe(health);
  expect(judgePass(pass).find(({ id }) => id === 'shop.web')?.state).toBe(wait);
  expect(remarksOn(view).map(({ attention, text }) => `${attention} ${text}`)).toEqual(remarks);
});

it('wants the replicas that the next pass would set, and has a view of manifests', async () => {
  const views = viewsOf(
    await passIn({ files: { ...web({ ...SECRET, instances: 3 }), 'shop/manifests/a.yaml': configMap('a') } }),
  );
  expect(views.get('shop.web')?.health).toMatchObject({ wanted: 3, ready: 1, updated: 1 });
  expect(views.get('shop.manifests')?.health).toMatchObject({ state: 'missing', wanted: 0 });
});

it('waits for a secret only while it is pending', async () => {
  const ids = async (scene: Scene) => judgePass(await passIn(scene)).map(({ id }) => id);
  expect(await ids({})).toEqual(['shop.web']);
  expect(await ids({ files: signed('pw', 'two') })).toEqual(['shop.pw@shop', 'shop.web']);
});

const historyOf = (service: string, ...changed: string[]): Json => ({
  service,
  revisions: changed.map((name, index) => ({
    revision: index + 1,
    kind: 'deploy',
    time: new Date(NOW - (changed.length - index) * 60_000).toISOString(),
    by: 'ada',
    outcome: 'healthy',
    changes: [{ id: `${service}.${name}`, action: 'new-code', fields: [] }],
    instances: {},
  })),
});

it.each<[string[], number | undefined, string]>([
  [[], undefined, 'blog 1, shop 3, shop 2, shop 1'],
  [[], NOW - 120_000, 'blog 1, shop 3, shop 2'],
  [['shop.web'], undefined, 'shop 3, shop 1'],
  [['b*'], undefined, 'blog 1'],
])('the revisions of %j since %s', (selectors, since, expected) => {
  const found = listRevisions(
    [historyOf('shop', 'web', 'db', 'web'), historyOf('blog', 'web')],
    new Selection(selectors),
    since,
  );
  expect(found.map(({ service, revision }) => `${service} ${revision}`).join(', ')).toBe(expected);
});

it('says how many revisions the text leaves out', () => {
  const report = {
    cluster: 'c',
    warnings: [],
    revisions: listRevisions([historyOf('shop', ...Array(45).fill('web'))], new Selection([])),
  };
  expect(historyAsText(report, { now: NOW, verbose: false }).at(-1)).toContain('5 older revisions');
  expect(historyAsText(report, { now: NOW, verbose: true })).toHaveLength(46);
});

it.each([
  ['image: r.example:5000/shop:1.4 → r.example:5000/shop:1.5', '1.4 → 1.5'],
  ['image: shop:1 → store:1', 'image: shop:1 → store:1'],
  ['env A', 'env A'],
])('%s is shown as %s', (field, shown) => expect(withTags(field)).toBe(shown));
