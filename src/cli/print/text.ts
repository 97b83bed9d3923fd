import type { Action, ClustersReport, Report } from '../../results.js';
import { count } from '../../values.js';
import {
  type Block,
  blocksOf,
  clusterTitle,
  namespaceNote,
  removalNote,
  restartTotal,
  someIds,
  tally,
} from './blocks.js';
import { type Colors, colorsFor, printable, printableLines } from './terminal.js';

const IDS_SHOWN = 12;

type Color = 'green' | 'cyan' | 'yellow' | 'red' | 'dim';

const LOOKS: Record<Action, readonly [mark: string, color: Color]> = {
  create: ['+', 'green'],
  'new-code': ['↑', 'cyan'],
  scale: ['~', 'cyan'],
  'config-bounce': ['↻', 'yellow'],
  related: ['~', 'cyan'],
  delete: ['-', 'red'],
  drift: ['≠', 'yellow'],
  unchanged: ['=', 'dim'],
  skipped: ['·', 'dim'],
  held: ['‖', 'yellow'],
  deferred: ['…', 'yellow'],
  blocked: ['!', 'red'],
  failed: ['✗', 'red'],
};

export interface TextOptions {
  readonly fields: boolean;
  /** Lists every instance of a group. */
  readonly verbose: boolean;
  /** What the ids stand for. Default: instance. */
  readonly noun?: string;
}

function blockLines(
  { action, title, ids, effect, reason, lines }: Block,
  colors: Colors,
  options: TextOptions,
): string[] {
  const { verbose, noun = 'instance' } = options;
  const [mark, color] = LOOKS[action];
  const subject = ids.length === 1 ? printable(ids.join()) : count(ids.length, noun);
  const head = `${colors[color](`${mark} ${title}`)}  ${colors.bold(subject)}${effect ? colors.dim(`  ${effect}`) : ''}`;
  const body = [
    ...(ids.length > 1 ? [colors.dim(someIds(ids, verbose ? Infinity : IDS_SHOWN, printable))] : []),
    ...(reason ? printableLines(reason) : []),
    ...lines.map(printable),
  ];
  return [head, ...body.map((line) => `    ${line}`)];
}

export function blocksAsText(report: Pick<Report, 'instances'>, options: TextOptions): string[] {
  const colors = colorsFor(process.stdout);
  const lines = blocksOf(report, options.fields).flatMap((block) => blockLines(block, colors, options));
  return lines.length > 0 ? [...lines, ''] : [];
}

export function reportAsText(report: Report, options: TextOptions): string[] {
  const notes = [
    namespaceNote(report),
    report.stopped && `${printable(report.stopped)}. The next pass does what is left.`,
  ];
  return [
    ...partsAsText(report, options.verbose),
    ...blocksAsText(report, options),
    ...notes.flatMap((note) => note || []),
    `${printable(report.cluster)}: ${tally(report)}`,
    colorsFor(process.stdout).bold(restartTotal(report)),
  ];
}

/** The sections on secrets and custom resources, each followed by an empty line. */
export function partsAsText({ secrets, resources }: Pick<Report, 'secrets' | 'resources'>, verbose: boolean): string[] {
  const ofResources = (report: Report): string[] => [
    ...blocksAsText(report, { fields: true, verbose, noun: 'resource' }),
    `${printable(report.cluster)} resources: ${tally(report)}`,
  ];
  return [
    ...(secrets?.instances.length ? [...secretsAsText(secrets, verbose), ''] : []),
    ...(resources?.instances.length ? [...ofResources(resources), ''] : []),
  ];
}

export function secretsAsText(report: Report, verbose: boolean): string[] {
  return [
    ...blocksAsText(report, { fields: report.dryRun || verbose, verbose, noun: 'secret' }),
    ...(report.stopped ? [`${printable(report.stopped)}. The next sync does what is left.`] : []),
    `${printable(report.cluster)} secrets: ${report.instances.length > 0 ? tally(report) : 'none in use'}`,
  ];
}

export function clustersAsText(all: ClustersReport, options: TextOptions): string[] {
  const { bold } = colorsFor(process.stdout);
  const sections = all.clusters.flatMap((cluster) => {
    const { report, leftRunning = [] } = cluster;
    const left = `${removalNote(cluster)}: ${someIds(leftRunning, options.verbose ? Infinity : IDS_SHOWN, printable)}`;
    return [
      bold(`== ${printable(clusterTitle(cluster))} ==`),
      ...(report ? reportAsText(report, options) : [left]),
      '',
    ];
  });
  return [...sections, bold(`In ${count(all.clusters.length, 'cluster')}: ${restartTotal(all)}`)];
}
