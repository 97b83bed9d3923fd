// Prints the tables of docs/performance.md. Arguments name the parts to run; with none, all do.
import { availableParallelism, cpus } from 'node:os';
import { daemonAtScale, failover } from './daemon.js';
import { applyOne, create, help, idle, kubectl, newCodeFirst } from './passes.js';
import { figure, inTurns, printFigures, row } from './results.js';
import { Stand } from './stand.js';

const PARTS = ['help', 'create', 'idle', 'order', 'kubectl', 'failover', 'large'];
const named = process.argv.slice(2);
const wants = (...parts: string[]): boolean => named.length === 0 || parts.some((part) => named.includes(part));
if (named.some((part) => !PARTS.includes(part))) throw new Error(`The parts are: ${PARTS.join(', ')}`);

function deployed<T>(size: number, use: (stand: Stand) => Promise<T>): Promise<T> {
  return Stand.with(size, async (stand) => {
    const creation = await stand.aldente('reconcile');
    if (size > 1000) row(`Create ${size.toLocaleString('en')}: \`reconcile\``, [creation]);
    return use(stand);
  });
}

console.log(`Node ${process.versions.node} on ${availableParallelism()} cores of ${cpus()[0]?.model}\n`);
console.log('| Work | Wall time | Peak memory | Requests | Runs |\n|---|---|---|---|---|');
if (wants('help')) await help();
if (wants('create')) await create();

let idleSeconds = Number.NaN;
if (wants('idle', 'order', 'kubectl', 'large')) {
  await deployed(1000, async (stand) => {
    idleSeconds = await idle(stand);
    if (wants('order')) await newCodeFirst(stand);
    if (wants('kubectl')) await kubectl(stand, idleSeconds);
  });
}
if (wants('failover')) await deployed(10, failover);
if (wants('large')) {
  await deployed(10_000, async (stand) => {
    const [large = 0] = await inTurns(3, { 'Nothing to do, 10,000: `reconcile`': () => stand.aldente('reconcile') });
    figure('Nothing to do at 10,000, over 1,000', large / idleSeconds, ' times', 'At most 11');
    await deployed(10, (small) => applyOne(small, stand));
    await daemonAtScale(stand);
  });
}
printFigures();
