import { describeFreeze } from '../../reconcile/plan/freeze.js';
import { type Attention, type FleetRow, type FleetStatus, idOf } from '../../status/fleet.js';
import { count } from '../../values.js';
import { aligned, errorLines, unknownPlanLines } from './table.js';
import { colorsFor, printable } from './terminal.js';

const LOOKS: Record<Attention, readonly [mark: string, color: 'red' | 'cyan' | 'yellow' | 'reset']> = {
  problem: ['✗', 'red'],
  rolling: ['↻', 'cyan'],
  held: ['‖', 'yellow'],
  pending: ['…', 'yellow'],
  fine: [' ', 'reset'],
};

export function fleetAsText({
  cluster,
  freezes = [],
  instances: configured,
  leaving = [],
  unreadable = [],
  plan_error,
  error_message,
}: FleetStatus): string[] {
  const instances = [...unreadable, ...configured, ...leaving];
  const colors = colorsFor(process.stdout);
  const heads = [' ', 'INSTANCE', 'STATE', 'READY', 'VERSION', 'REV', 'NOTES'];
  const [head = '', ...lines] = aligned([heads, ...instances.map(cellsOf)]);
  const tallies = [
    [instances.filter(({ attention }) => attention === 'problem').length, 'with problems'],
    [instances.filter(({ attention }) => attention === 'rolling').length, 'rolling out'],
    [instances.filter(({ hold, next }) => hold || next?.action === 'held').length, 'held'],
    [instances.filter(({ attention }) => attention === 'pending').length, 'pending'],
  ] as const;
  const tally = tallies.flatMap(([amount, what]) => (amount > 0 ? `${amount} ${what}` : []));
  return [
    ...errorLines(error_message, colors),
    ...unknownPlanLines(plan_error, colors),
    colors.bold(`${printable(cluster)}: ${[count(instances.length, 'instance'), ...tally].join(', ')}`),
    ...freezes.map((freeze) =>
      colors.yellow(printable(`${freeze.selector ?? cluster} is frozen ${describeFreeze(freeze, Date.now())}`)),
    ),
    ...(instances.length > 0 ? ['', colors.dim(head)] : []),
    ...instances.map(({ attention }, index) => colors[LOOKS[attention][1]](lines[index])),
  ];
}

function cellsOf(row: FleetRow): string[] {
  const { attention, state, running_instance_count: ready, desired_instances: desired, versions } = row;
  const notes = [...row.notes, ...(row.remarks ?? [])].flatMap((text) => text.split('\n', 1));
  const readiness = desired === null ? '-' : `${ready}/${desired}`;
  return [
    LOOKS[attention][0],
    idOf(row),
    state,
    readiness,
    versions.toReversed().join(' → ') || '-',
    String(row.revision?.revision ?? '-'),
    notes.join('; '),
  ];
}
