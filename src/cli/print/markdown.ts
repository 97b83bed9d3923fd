import type { ClustersReport, Report } from '../../results.js';
import { count, groupBy } from '../../values.js';
import {
  allBlocksOf,
  type Block,
  clusterTitle,
  namespaceNote,
  removalNote,
  restartTotal,
  someIds,
  tallies,
} from './blocks.js';
import { printable } from './terminal.js';

/** A GitHub comment holds 65,536. This leaves room for the totals, and for text of the poster's own. */
const MAX_BYTES = 60_000;
const WARNINGS_SHOWN = 3;
const CLUSTERS_SHOWN = 100;
const IDS_SHOWN = 20;
const LINES_SHOWN = 40;
const LONGEST_LINE = 1000;

/** Shows text as it is: no markup, no HTML and no @mention in it takes effect. */
function code(text: string): string {
  const plain = printable(text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE)}…` : text);
  if (!/[`<]/.test(plain)) return `\`${plain}\``;
  return `<code>${plain.replace(/[!-/:-@[-`{-~]/g, (character) => `&#${character.charCodeAt(0)};`)}</code>`;
}

function blockAsMarkdown({ title, ids, noun = 'instance', effect, reason, lines }: Block): string {
  const subject = ids.length === 1 ? code(ids.join()) : `${count(ids.length, noun)}: ${someIds(ids, IDS_SHOWN, code)}`;
  const details = [...(reason?.split('\n') ?? []), ...lines];
  const more = details.length > LINES_SHOWN ? [`- and ${details.length - LINES_SHOWN} more`] : [];
  const items = [...listItems(details.slice(0, LINES_SHOWN)), ...more];
  return [`**${title}** ${subject}${effect ? ` (${effect})` : ''}`, items.join('\n')].join('\n\n').trim();
}

const CHANGED_LINE = /^ {2}([-+\\] |line \d+:$)/;

/** The changed lines of a file go into a code block under its item, where they are coloured. */
function listItems(details: readonly string[]): string[] {
  // A code block can't escape anything, so text that could be taken for markup stays out of one.
  const isPlain = !details.some((line) => CHANGED_LINE.test(line) && /[`<]/.test(line));
  const isChanged = (index: number): boolean => isPlain && CHANGED_LINE.test(details[index] ?? '');
  return details.flatMap((line, index) =>
    isChanged(index)
      ? [
          ...(isChanged(index - 1) ? [] : ['  ```diff']),
          printable(line.slice(0, LONGEST_LINE)),
          ...(isChanged(index + 1) ? [] : ['  ```']),
        ]
      : `- ${code(line)}`,
  );
}

function isUrgent({ action }: Block): boolean {
  return action === 'failed' || action === 'blocked' || action === 'delete';
}

/**
 * The text of each block that fits into `room` bytes. If not everything does, what a reviewer must not miss comes
 * first.
 */
function fitting(blocks: readonly Block[], room: number): Map<Block, string> {
  const shown = new Map<Block, string>();
  let bytes = 0;
  for (const block of [...blocks.filter(isUrgent), ...blocks.filter((other) => !isUrgent(other))]) {
    const text = blockAsMarkdown(block);
    bytes += Buffer.byteLength(text) + 2;
    if (bytes > room) break;
    shown.set(block, text);
  }
  return shown;
}

function leftOutNote(left: number): string | false {
  return (
    left > 0 && `_${count(left, 'more entry does', 'more entries do')} not fit here. \`aldente diff\` shows them all._`
  );
}

function paragraphs(parts: readonly (string | false | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

export function reportAsMarkdown(report: Report): string {
  const blocks = allBlocksOf(report, true);
  const shown = fitting(blocks, MAX_BYTES);
  return paragraphs([
    `### aldente diff for ${code(report.cluster)}`,
    ...shown.values(),
    leftOutNote(blocks.length - shown.size),
    warningsAsMarkdown(report),
    namespaceNote(report),
    ...tallies(report),
    `**${restartTotal(report)}**`,
  ]);
}

/** The comment has a line for each cluster, and then their changes. Clusters that change alike share a section. */
export function clustersAsMarkdown(all: ClustersReport): string {
  const lines = all.clusters.map((cluster) => {
    const { report, leftRunning = [] } = cluster;
    const summary = report
      ? `${tallies(report).toReversed().join('. ')}. ${restartTotal(report)}.`
      : `**${removalNote(cluster)}:** ${someIds(leftRunning, 5, code)}`;
    return `- ${code(clusterTitle(cluster))}: ${summary}`;
  });
  const overview = [
    ...lines.slice(0, CLUSTERS_SHOWN),
    ...(lines.length > CLUSTERS_SHOWN ? [`- and ${lines.length - CLUSTERS_SHOWN} more`] : []),
  ].join('\n');

  const changed = all.clusters
    .map((cluster) => ({
      title: clusterTitle(cluster),
      blocks: cluster.report ? allBlocksOf(cluster.report, true) : [],
    }))
    .filter(({ blocks }) => blocks.length > 0);
  const sections = Array.from(groupBy(changed, ({ blocks }) => JSON.stringify(blocks)).values(), (alike) => ({
    heading: `#### ${someIds(
      alike.map(({ title }) => title),
      IDS_SHOWN,
      code,
    )}`,
    blocks: alike[0]?.blocks ?? [],
  }));
  const blocks = sections.flatMap((section) => section.blocks);
  const shown = fitting(
    blocks,
    MAX_BYTES - Buffer.byteLength(paragraphs([overview, ...sections.map(({ heading }) => heading)])),
  );
  const texts = [...shown];
  return paragraphs([
    `### aldente diff for ${count(all.clusters.length, 'cluster')}`,
    overview,
    ...sections.flatMap(({ heading, blocks: own }) => {
      const ownTexts = texts.filter(([block]) => own.includes(block)).map(([, text]) => text);
      return ownTexts.length > 0 ? [heading, ...ownTexts] : [];
    }),
    leftOutNote(blocks.length - shown.size),
    warningsAsMarkdown({ instances: all.clusters.flatMap(({ report }) => report?.instances ?? []) }),
    `**${restartTotal(all)}**`,
  ]);
}

function warningsAsMarkdown({ instances }: Pick<Report, 'instances'>): string {
  const all = [
    ...new Set(instances.flatMap(({ id, warnings = [] }) => warnings.map((warning) => `${id}: ${warning}`))),
  ];
  const more = all.length > WARNINGS_SHOWN ? [`- and ${all.length - WARNINGS_SHOWN} more`] : [];
  return all.length > 0
    ? [
        '**warnings**',
        '',
        ...all.slice(0, WARNINGS_SHOWN).map((line) => `- ${code(line.slice(0, 200))}`),
        ...more,
      ].join('\n')
    : '';
}
