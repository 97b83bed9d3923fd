// Compares with another build. Each has a cluster of its own, or they would undo what the other renders differently.

import { startAndStop } from './daemon.js';
import { inTurns, ratio, ratios } from './results.js';
import type { Sample, Stand } from './stand.js';

export async function idleBeside(own: Stand, other: Stand, baseline: string): Promise<void> {
  const { name, fleet } = own;
  const pass =
    (stand: Stand, program?: string, ...flags: string[]) =>
    (): Promise<Sample> =>
      stand.node(...stand.aldenteArgs(['reconcile', ...flags], program));
  await pass(own)();
  await pass(other, baseline)();
  const [bare, warm, warmBefore, cold, coldBefore] = await inTurns(fleet.size > 1000 ? 3 : 7, {
    [`List ${name}: bare client`]: () => own.bareClient({ list: fleet.lists }),
    [`Nothing to do, ${name}: warm cache`]: pass(own),
    'The baseline: warm cache': pass(other, baseline),
    [`Nothing to do, ${name}: \`--no-cache\``]: pass(own, undefined, '--no-cache'),
    'The baseline: `--no-cache`': pass(other, baseline, '--no-cache'),
  });
  ratio(`Nothing to do, ${name}, warm cache, over the bare client's listing`, [warm, bare]);
  ratio(`Nothing to do, ${name}, no cache, over the bare client's listing`, [cold, bare]);
  ratios(`Nothing to do, ${name}, warm cache, over the baseline's`, [warm, warmBefore]);
  ratios(`Nothing to do, ${name}, no cache, over the baseline's`, [cold, coldBefore]);

  const daemons = await inTurns(1, {
    [`The daemon, ${name}`]: () => startAndStop(own),
    "The baseline's daemon": () => startAndStop(other, baseline),
  });
  ratio(`The daemon, ${name}, over the baseline's: memory`, daemons, ({ mebibytes }) => mebibytes);
}

export async function shortRunsBeside(own: Stand, other: Stand, baseline: string): Promise<void> {
  let version = 0;
  const apply = (stand: Stand, program?: string) => (): Promise<Sample> => {
    stand.fleet.release('svc0001', `apply${version++}`);
    return stand.node(...stand.aldenteArgs(['apply', 'svc0001.main'], program));
  };
  const applies = await inTurns(15, {
    [`\`apply\` of one instance among ${own.name}`]: apply(own),
    "The baseline's `apply`": apply(other, baseline),
  });
  ratios("`apply`, over the baseline's", applies);
  const helps = await inTurns(21, {
    '`aldente --help`': () => own.node('dist/aldente.js', '--help'),
    "The baseline's `--help`": () => own.node(baseline, '--help'),
  });
  ratios("`--help`, over the baseline's", helps);
}
