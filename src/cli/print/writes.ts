import type { InstanceReport, Report } from '../../results.js';
import type { Invocation } from '../define.js';
import { outputOf } from '../options.js';
import { tally } from './blocks.js';
import { logOutcome, logWarnings, omittedFromLog } from './log-lines.js';
import { json, print, printable } from './terminal.js';
import { blocksAsText } from './text.js';

/**
 * Prints a report on objects that aren't workloads, where we can't say which pods restart. It gives the exit status.
 */
export function printWrites(
  invocation: Invocation,
  report: Report,
  asShown = (entry: InstanceReport): InstanceReport => entry,
): number {
  const { output, verbose } = outputOf(invocation);
  logWarnings(report);
  if (!report.dryRun) for (const instance of report.instances) logOutcome(instance, omittedFromLog(invocation));
  const totals = printable(`${report.cluster}: ${tally(report)}${report.dryRun ? ' (dry run)' : ''}`);
  const stopped = report.stopped ? [printable(`${report.stopped}.`)] : [];
  print(
    output === 'json'
      ? json(report)
      : [
          ...blocksAsText({ instances: report.instances.map(asShown) }, { fields: true, verbose: verbose > 0 }),
          ...stopped,
          totals,
        ],
  );
  return report.ok ? 0 : 1;
}
