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
  const paint = state === 'Applied' ? colors.green : colors.yellow;
  const rows = objects.map(({ kind, namespace, name, state }) => [
    kind,
    namespace === null ? name : `${namespace}/${name}`,
    state,
  ]);
  return [
    ...errorLines(error, colors),
    `${colors.bold(printable(`${service}.${instance} in ${cluster}`))}: ${paint(state)}`,
    ...indented(notes.flatMap(printableLines).map((line) => colors.yellow(line))),
    ...indented(unknownPlanLines(plan_error, colors)),
    ...indented(revision ? [printable(describeRevision(revision, Date.now()))] : []),
    ...(rows.length > 0 ? ['', ...indented(aligned(rows))] : []),
  ];
}
