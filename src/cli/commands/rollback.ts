import * as z from 'zod';
import { UserError } from '../../errors.js';
import { runRollback } from '../../ops/rollback.js';
import type { RollbackNote } from '../../results.js';
import type { Handler } from '../define.js';
import { log } from '../log.js';
import { outputOf, parseFlags, sessionOptions, text, toggle, treeOptions, wholeNumber } from '../options.js';
import { logWarnings } from '../print/log-lines.js';
import { rolloutProgress } from '../print/progress.js';
import { json, print, printable, showStatus } from '../print/terminal.js';
import { reportAsText } from '../print/text.js';
import { stopSignal } from '../signals.js';

export const rollback: Handler = async (invocation) => {
  const flags = parseFlags(invocation, {
    reason: z.string().optional(),
    to: wholeNumber(1).optional(),
    by: text,
    dryRun: toggle,
    wait: toggle,
  });
  const reason = flags.reason ?? (flags.dryRun ? 'a dry run' : undefined);
  if (reason === undefined) throw new UserError('--reason is missing', 'Say why, for those who find the service held.');
  const { output, verbose } = outputOf(invocation);
  const onRollouts = rolloutProgress();
  const options = {
    ...treeOptions(invocation),
    ...sessionOptions(invocation),
    ...flags,
    reason,
    selector: invocation.args[0] ?? '',
  };
  const report = await runRollback({ ...options, signal: stopSignal() }, (event) => {
    if (event.type === 'rollouts') onRollouts(event.rollouts);
    if (event.type === 'warning') log.warn({}, event.message);
  }).finally(() => showStatus(''));

  logWarnings(report);
  const notes = report.rollbacks.flatMap((note) => describe(note, flags.dryRun === true)).map(printable);
  // A daemon sees the rollback in the record at once, and may be the quicker to make it.
  const wasOvertaken =
    !flags.dryRun && report.instances.length > 0 && report.instances.every(({ action }) => action === 'unchanged');
  const changes = wasOvertaken
    ? ['The cluster has all of that already, so nothing was written.']
    : reportAsText(report, { fields: true, verbose: verbose > 0 });
  print(output === 'json' ? json(report) : [...changes, '', ...notes]);
  return report.ok ? 0 : 1;
};

function describe({ service, from, to, revision, left }: RollbackNote, dryRun: boolean): string[] {
  const what = dryRun
    ? `${service} would go back from revision ${from} to ${to}.`
    : `${service} goes back from revision ${from} to ${to}, as revision ${revision}. "aldente release ${service}" lets the tree's version out again.`;
  return [what, ...left];
}
