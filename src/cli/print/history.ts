import { instanceOf } from '../../config/selector.js';
import { tagIn } from '../../reconcile/revisions/content.js';
import { describeTrial } from '../../reconcile/revisions/trial-text.js';
import type { HistoryReport, RevisionReport } from '../../results.js';
import { shortCommit, withTags } from '../../status/history/revisions.js';
import { ageOf } from '../../status/time.js';
import { count, describeSpan, groupBy } from '../../values.js';
import { aligned, indented } from './table.js';
import { colorsFor, printable, printableLines } from './terminal.js';
import { blocksAsText } from './text.js';

const ROWS_SHOWN = 40;
const ITEMS_SHOWN = 3;
const LONGEST_SUBJECT = 40;

interface HistoryText {
  readonly now: number;
  readonly sinceMs?: number | undefined;
  /** Lists every revision. */
  readonly verbose: boolean;
}

/** The revisions of several clusters each name theirs. */
interface Listed extends Pick<HistoryReport, 'cluster' | 'diff'> {
  readonly revisions: readonly (RevisionReport & { readonly cluster?: string })[];
}

export function historyAsText({ cluster, revisions, diff }: Listed, { now, sinceMs, verbose }: HistoryText): string[] {
  if (revisions.length === 0)
    return [
      `${printable(cluster)}: no revisions${sinceMs === undefined ? '' : ` in the last ${describeSpan(sinceMs)}`}`,
    ];
  const colors = colorsFor(process.stdout);
  const shown = verbose ? revisions : revisions.slice(0, ROWS_SHOWN);
  const heads = ['SERVICE', 'REV', 'WHEN', 'OUTCOME', 'BY', 'COMMIT', 'CHANGES'];
  const cells = shown.map((each) => [...(each.cluster === undefined ? [] : [each.cluster]), ...cellsOf(each, now)]);
  const [head = '', ...rows] = aligned([shown[0]?.cluster === undefined ? heads : ['CLUSTER', ...heads], ...cells]);
  const lines = shown.flatMap((revision, index) => [
    (revision.outcome === 'failed' || revision.outcome === 'rolled-back' ? colors.red : colors.reset)(rows[index]),
    ...indented(notesOf(revision, now, verbose || diff !== undefined).flatMap(printableLines)),
  ]);
  const notes = [
    shown.some(({ dirty }) => dirty) && '+ The tree had uncommitted changes.',
    shown.length < revisions.length &&
      `… and ${count(revisions.length - shown.length, 'older revision')}. Name a service, give --since, or list all with -v.`,
  ].filter((note) => note !== false);
  return [
    colors.dim(head),
    ...lines,
    ...(notes.length > 0 ? ['', ...notes] : []),
    ...(diff ? ['', ...diffLines(diff)] : []),
  ];
}

/** The last readings of a revision that has gone well are of little interest. */
function notesOf(
  { outcome, reason, cause, ignoredFreeze, trials = {}, approvals = [], byHand = [] }: RevisionReport,
  now: number,
  verbose: boolean,
): string[] {
  const isOpen = outcome === 'rolling-out';
  const tried = Object.entries(trials).filter(([, { stage }]) => isOpen || stage !== 'rollout');
  const shown = outcome === 'healthy' && !verbose ? [] : tried;
  return [
    ...[...new Set([ignoredFreeze ? `The freeze was ignored${reason ? `: ${reason}` : '.'}` : reason, cause])].flatMap(
      (text) => text || [],
    ),
    ...shown.map(
      ([id, trial]) =>
        `${id}${isOpen ? '' : ', at the end'}: ${describeTrial(isOpen ? trial : { ...trial, needsApproval: false }, isOpen ? now : undefined)}`,
    ),
    ...approvals.map(({ id, what, by }) => `${id}: ${by} approved ${what}.`),
    ...byHand.map(({ id, what, by }) => `${id}: ${by} ${what}.`),
  ];
}

function diffLines(diff: NonNullable<HistoryReport['diff']>): string[] {
  const blocks = blocksAsText(diff, { fields: true, verbose: true });
  if (diff.from === null) return ['No earlier revision is kept. It has:', ...blocks];
  return blocks.length > 0
    ? [`Since revision ${diff.from}:`, ...blocks]
    : [`Its objects are those of revision ${diff.from}.`];
}

function cellsOf(report: RevisionReport, now: number): string[] {
  const { service, revision, time, outcome, by, subject = '' } = report;
  const letters = [...subject];
  const brief = letters.length > LONGEST_SUBJECT ? `${letters.slice(0, LONGEST_SUBJECT - 1).join('')}…` : subject;
  return [
    service,
    String(revision),
    `${ageOf(time, now)} ago`,
    outcome,
    by,
    `${shortCommit(report) ?? '-'} ${brief}`,
    describeChanges(report),
  ];
}

/** Instances with the same change are named together. */
function describeChanges({ kind, rollback, changes, images }: RevisionReport): string {
  const tags = [...new Set(Object.values(images).map((image) => tagIn({ image })))];
  if (changes.length === 0)
    return [kind === 'found' ? 'found running' : kind, some(tags, ', ')].filter(Boolean).join(': ');
  const alike = groupBy(changes, ({ id, action, fields }) => {
    const image = images[id];
    if (action === 'create') return image ? `created at ${tagIn({ image })}` : 'created';
    if (action === 'delete') return 'deleted';
    return (
      some(fields.map(withTags), ', ') || (action === 'config-bounce' || action === 'restart' ? 'restarted' : 'changed')
    );
  });
  const parts = Array.from(
    alike,
    ([what, same]) =>
      `${some(
        same.map(({ id }) => instanceOf(id)),
        ', ',
      )}: ${what}`,
  );
  return `${rollback ? `back to revision ${rollback.to}; ` : ''}${some(parts, '; ')}`;
}

function some(items: readonly string[], separator: string): string {
  const more = items.length > ITEMS_SHOWN ? ` and ${items.length - ITEMS_SHOWN} more` : '';
  return `${items.slice(0, ITEMS_SHOWN).join(separator)}${more}`;
}
