// Prints the tables of docs/performance.md. Arguments name the parts to run; with none, all do.

import { idleBeside, shortRunsBeside } from './baseline.js';
import { daemonAtScale, failover } from './daemon.js';
import { applyOne, create, dashboards, help, idle, newCodeFirst, oneChanged, otherTools, shard } from './passes.js';
import { printFigures, printHeading, row } from './results.js';
import { createWithRevisions, fullHistories } from './revisions.js';
import { scaling } from './scaling.js';
import { BASELINE, Stand } from './stand.js';
import { page } from './ui.js';

function deployed<T>(size: number, edition: 1 | 2, use: (stand: Stand) => Promise<T>): Promise<T> {
  const deploy = async (stand: Stand): Promise<T> => {
    const creation = await stand.aldente('reconcile');
    if (size > 1000) row(`Create ${stand.name}: \`reconcile\``, [creation]);
    return use(stand);
  };
  return Stand.with(size, deploy, edition);
}

async function besideBaseline(size: number, ...measures: (typeof idleBeside)[]): Promise<void> {
  const baseline = BASELINE;
  if (!baseline) return console.error('To compare with another build, set BASELINE to its aldente.js.');
  const compare = async (own: Stand, other: Stand): Promise<void> => {
    await other.node(...other.aldenteArgs(['reconcile'], baseline));
    for (const measure of measures) await measure(own, other, baseline);
  };
  await deployed(size, 2, (own) => Stand.with(size, (other) => compare(own, other), 2));
}

const PARTS: Record<string, () => Promise<void>> = {
  help,
  create,
  idle: () =>
    deployed(1000, 1, async (stand) => {
      await idle(stand);
      await newCodeFirst(stand);
    }),
  edition2: () => deployed(1000, 2, idle),
  tools: () =>
    deployed(1000, 2, (own) => Stand.with(0, (helm) => Stand.with(0, (kubectl) => otherTools(own, helm, kubectl)))),
  dashboards: () => deployed(10, 1, (plain) => deployed(10, 1, (crowded) => dashboards(plain, crowded))),
  failover: () => deployed(10, 1, failover),
  large: () =>
    deployed(10_000, 1, async (stand) => {
      await idle(stand);
      await oneChanged(stand);
      await shard(stand);
      await deployed(10, 1, (small) => applyOne(small, stand));
      await daemonAtScale(stand);
    }),
  'large-edition2': () => deployed(10_000, 2, idle),
  baseline: () => besideBaseline(1000, idleBeside, shortRunsBeside),
  'large-baseline': () => besideBaseline(10_000, idleBeside),
  revisions: () => Stand.with(10_000, fullHistories),
  'create-revisions': createWithRevisions,
  scaling: () => deployed(5, 1, scaling),
  ui: () => deployed(100, 2, (small) => deployed(Number(process.env.SIZE || 10_000), 2, (large) => page(small, large))),
};

const named = process.argv.slice(2);
if (named.some((part) => !Object.hasOwn(PARTS, part)))
  throw new Error(`The parts are: ${Object.keys(PARTS).join(', ')}`);

printHeading();
try {
  for (const [name, run] of Object.entries(PARTS)) if (named.length === 0 || named.includes(name)) await run();
} finally {
  printFigures();
}
