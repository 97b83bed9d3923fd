import { count, groupBy } from '../../src/values.js';
import type { Choice } from './choice.js';
import type { Reply } from './rig/requests.js';
import type { Result } from './round.js';
import type { Write } from './writes.js';

export function isFault({ tool, failures, isUnfinished, case: { edit } }: Result): boolean {
  return tool === 'aldente' && (isUnfinished || (failures.length > 0 && edit.unavoidable === undefined));
}

/** The writes and the failed requests of one case, in the order of time. */
export function describeFault({ case: { edit, route }, pods, failures, writes, isUnfinished }: Result): string {
  return [
    `ONLY=${edit.name} ROUTE=${route} PODS=${pods}${isUnfinished ? ' did not finish' : ''}`,
    ...timeline(writes, failures),
  ].join('\n');
}

export function timeline(writes: readonly Pick<Write, 'atMs' | 'text'>[], failures: readonly Reply[]): string[] {
  const startMs = writes[0]?.atMs ?? failures[0]?.sentAtMs ?? 0;
  const seconds = (atMs: number): string => `${((atMs - startMs) / 1000).toFixed(2)}s`;
  const spells = [...groupBy(failures, ({ status }) => status)].map(([status, replies]) => {
    const times = replies.map(({ sentAtMs }) => sentAtMs);
    const text = `✗ ${count(times.length, 'request')} got ${status}, until ${seconds(Math.max(...times))}`;
    return { atMs: Math.min(...times), text };
  });
  const events = [...writes, ...spells].sort((left, right) => left.atMs - right.atMs);
  return events.map(({ atMs, text }) => `${seconds(atMs).padStart(9)}  ${text}`);
}

export function describeResults({ edits, tools, pods, routes }: Choice, results: readonly Result[]): string {
  const columns = tools.flatMap((tool) => pods.map((fate) => ({ tool, fate })));
  const rows = edits.map((edit) => [
    edit.name,
    ...columns.map(({ tool, fate }) =>
      results
        .filter((result) => result.case.edit === edit && result.tool === tool && result.pods === fate)
        .map(({ failures, isUnfinished }) => `${failures.length}${isUnfinished ? '*' : ''}`)
        .join(' / '),
    ),
  ]);
  const totals = tools.map((tool) => {
    const own = results.filter((result) => result.tool === tool);
    const editsWith = (has: (result: Result) => boolean): string =>
      `${new Set(own.filter(has).map((result) => result.case.edit)).size} of ${edits.length}`;
    const sum = (amount: (result: Result) => number): number => own.reduce((total, each) => total + amount(each), 0);
    return [
      tool,
      editsWith(({ failures }) => failures.length > 0),
      `${sum(({ failures }) => failures.length)} of ${sum(({ requests }) => requests)}`,
      editsWith(({ isUnfinished }) => isUnfinished),
    ];
  });
  return [
    `Failed requests, by ${routes.join(' / ')}. With *, the new config was not fully in place at the end.`,
    table(['Edit', ...columns.map(({ tool, fate }) => `${tool}, ${fate}`)], rows),
    ...edits.flatMap(({ name, unavoidable }) => (unavoidable ? `No order can help ${name}: ${unavoidable}` : [])),
    table(['Tool', 'Edits with failed requests', 'Failed requests', 'Edits not finished'], totals),
  ].join('\n\n');
}

export function table(heading: readonly string[], rows: readonly (readonly string[])[]): string {
  const widths = heading.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)));
  return [heading, widths.map((width) => '-'.repeat(width)), ...rows]
    .map((row) => `| ${widths.map((width, column) => (row[column] ?? '').padEnd(width)).join(' | ')} |`)
    .join('\n');
}
