import type { ManifestsStatus } from '../../status/manifests.js';
import { describeRevision } from '../../status/pending.js';
import { aligned, errorLines, indented, unknownPlanLines } from './table.js';
import { colorsFor, printable, printableLines } from './terminal.js';

export function manifestsAsText(
  { service, instance, state, notes, objects, revision, plan_error }: ManifestsStatus,
  cluster: string,
  error: string | undefined,
): string[] {
  const colors = colorsFor(process.stdout);
  const paint = state === 'Applied' ? colors.green : state === 'Failed' ? colors.red : colors.yellow;
  const rows = objects.map(({ kind, namespace, name, state, waits, health, pods }) => [
    kind,
    namespace === null ? name : `${namespace}/${name}`,
    waits === undefined ? state : `${state}, waits`,
    health ?? '',
    pods ? `${pods.ready} of ${pods.wanted} ready, ${pods.updated} updated` : '',
  ]);
  return [
    ...errorLines(error, colors),
    `${colors.bold(printable(`${service}.${instance} in ${cluster}`))}: ${paint(state)}`,
    ...indented([...new Set(notes.flatMap(printableLines))].map((line) => colors.yellow(line))),
    ...indented(unknownPlanLines(plan_error, colors)),
    ...indented(revision ? [printable(describeRevision(revision, Date.now()))] : []),
    ...(rows.length > 0 ? ['', ...indented(aligned(rows))] : []),
  ];
}
