import { UserError } from '../../errors.js';
import type { SessionOptions } from '../../kube/session.js';
import { withClient } from '../../kube/session.js';
import type { CompareOptions, DiffOptions } from '../../options.js';
import { type Diff, runDiff } from '../../reconcile/diff.js';
import type { Report } from '../../results.js';
import type { Handler, Invocation } from '../define.js';
import { outputOf, parseFlags, passOptions, text, toggle, wantsAllClusters } from '../options.js';
import { logWarnings } from '../print/log-lines.js';
import { clustersAsMarkdown, reportAsMarkdown } from '../print/markdown.js';
import { json, print } from '../print/terminal.js';
import { clustersAsText, reportAsText } from '../print/text.js';
import { readSignaturesFile } from '../signatures.js';

export const diff: Handler = async (invocation) => {
  if (wantsAllClusters(invocation)) return diffAllClusters(invocation);
  const { output, verbose } = outputOf(invocation);
  const { steps, report } = await compare(invocation);
  logWarnings(report);
  if (output === 'json') print(json(report));
  else if (output === 'markdown') print(reportAsMarkdown(report));
  else if (output === 'unified') print((await import('../print/unified.js')).diffAsUnified({ steps, report }));
  else print(reportAsText(report, { fields: true, verbose: verbose > 0 }));
  return exitStatus(report);
};

function compareOptions(invocation: Invocation): CompareOptions & DiffOptions & SessionOptions {
  const flags = parseFlags(invocation, { serverDryRun: toggle, base: text, baseRef: text, baseSystemConfig: text });
  return { ...passOptions(invocation), ...flags };
}

function hasBase({ base, baseRef }: CompareOptions): boolean {
  return base !== undefined || baseRef !== undefined;
}

async function compare(invocation: Invocation): Promise<Diff> {
  const options = compareOptions(invocation);
  if (!hasBase(options)) return withClient(options, (client) => runDiff(client, options));
  const { compareTrees } = await import('../../offline/compare-trees.js');
  return compareTrees({ ...options, signatures: readSignaturesFile(invocation) });
}

async function diffAllClusters(invocation: Invocation): Promise<number> {
  const { output, verbose } = outputOf(invocation);
  const options = compareOptions(invocation);
  if (!hasBase(options))
    throw new UserError(
      '--all-clusters compares two versions of the tree',
      'Give --base-ref or --base, or name one cluster to compare with.',
    );
  const { compareAllClusters, reportClusters } = await import('../../offline/compare-clusters.js');
  const diffs = await compareAllClusters({ ...options, signatures: readSignaturesFile(invocation) });
  const all = reportClusters(diffs);
  const reports = diffs.flatMap(({ report }) => report ?? []);
  const parts = reports.flatMap((report) => (report.resources ? [report, report.resources] : report));
  logWarnings({
    problems: parts.flatMap(({ problems }) => problems),
    instances: parts.flatMap(({ instances }) => instances),
  });

  if (output === 'json') print(json(all));
  else if (output === 'markdown') print(clustersAsMarkdown(all));
  else if (output === 'unified') print((await import('../print/unified.js')).clustersAsUnified(diffs));
  else print(clustersAsText(all, { fields: true, verbose: verbose > 0 }));
  return Math.max(...reports.map(exitStatus), diffs.some(({ presence }) => presence !== 'kept') ? 1 : 0);
}

function exitStatus({ ok, instances, secrets, resources }: Report): number {
  if (!ok) return 2;
  if ([secrets, resources].some((part) => part && exitStatus(part) === 1)) return 1;
  return instances.some(({ writes, planned, drift }) => writes.length > 0 || planned || drift.length > 0) ? 1 : 0;
}
