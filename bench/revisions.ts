// What revisions cost, beside a baseline that keeps none.

import { post } from './passes.js';
import { writeFullHistories } from './records.js';
import { inTurns, ratios } from './results.js';
import type { Sample } from './stand.js';
import { BASELINE, Stand } from './stand.js';

const RUNS = 3;
const CREATES = 5;
const QUICK_RUNS = 7;

export async function createWithRevisions(): Promise<void> {
  const create = (program?: string) => (): Promise<Sample> =>
    Stand.with(1000, (stand) => stand.node(...stand.aldenteArgs(['reconcile'], program)));
  const samples = await inTurns(CREATES, {
    'Create 1,000, with revisions': create(),
    ...(BASELINE && { 'Create 1,000: the baseline': create(BASELINE) }),
  });
  if (BASELINE) ratios("Create 1,000, over the baseline's", samples);
}

export async function fullHistories(stand: Stand): Promise<void> {
  await post(stand);
  // A build can't use the cache of another.
  const baseline = (...flags: string[]): Promise<Sample> =>
    stand.node(...stand.aldenteArgs(['reconcile', ...flags], BASELINE));
  const cache = ['--cache-dir', stand.path('baseline-cache')];
  if (BASELINE) {
    await baseline(...cache);
    await inTurns(RUNS, {
      [`The baseline before there are records, ${stand.name}: warm cache`]: () => baseline(...cache),
    });
  }
  await writeFullHistories(stand.cluster.kubeconfig, stand.fleet);
  await stand.aldente('reconcile');
  await compareIdle(
    stand,
    'warm cache',
    RUNS,
    () => stand.aldente('reconcile'),
    () => baseline(...cache),
  );
  await oneService(stand);
  await compareIdle(
    stand,
    'no cache',
    2,
    () => stand.aldente('reconcile', '--no-cache'),
    () => baseline('--no-cache'),
  );
}

async function compareIdle(
  { name }: Stand,
  how: string,
  runs: number,
  own: () => Promise<Sample>,
  baseline: () => Promise<Sample>,
): Promise<void> {
  const samples = await inTurns(runs, {
    [`Nothing to do, ${name} with full histories: ${how}`]: own,
    ...(BASELINE && { [`The same with the baseline: ${how}`]: baseline }),
  });
  if (samples.flat().some(({ requests }) => requests.some(({ verb }) => verb !== 'list' && verb !== 'get')))
    throw new Error('A pass that should have had nothing to do has written');
  if (BASELINE) ratios(`Nothing to do, ${name} with full histories, ${how}, over the baseline's`, samples);
}

/** Leaves the cluster as the tree has it, with no service held. */
async function oneService(stand: Stand): Promise<void> {
  const { name, fleet } = stand;
  let turn = 0;
  const [apply, history, rollback] = await inTurns(QUICK_RUNS, {
    [`\`apply\` of one instance among ${name} with full histories`]: () => {
      fleet.release('svc0001', `apply${++turn}`);
      return stand.aldente('apply', 'svc0001.main');
    },
    '`history --since 1h`': () => stand.aldente('history', '--since', '1h'),
    '`rollback` of one service': () => stand.aldente('rollback', fleet.services[1 + turn] ?? '', '--reason', 'bench'),
  });
  ratios(`\`history --since 1h\` among ${name}, over \`apply\``, [history, apply]);
  ratios(`\`rollback\` of one service among ${name}, over \`apply\``, [rollback, apply]);
  const rolledBack = fleet.services.slice(2, 2 + turn);
  for (const service of rolledBack) await stand.aldente('release', service);
  await stand.aldente('reconcile', 'svc0001', ...rolledBack);
}
