import { withClient } from '../../kube/session.js';
import { readHistory } from '../../status/history/history.js';
import type { Handler } from '../define.js';
import { log } from '../log.js';
import { duration, outputOf, parseFlags, sessionOptions, treeOptions, wholeNumber } from '../options.js';
import { historyAsText } from '../print/history.js';
import { json, print } from '../print/terminal.js';

export const history: Handler = async (invocation) => {
  const { since, revision } = parseFlags(invocation, {
    since: duration.optional(),
    revision: wholeNumber(1).optional(),
  });
  const { output, verbose } = outputOf(invocation);
  const options = { ...treeOptions(invocation), selectors: invocation.args, sinceMs: since, revision };
  const report = await withClient(sessionOptions(invocation), (client) => readHistory(client, options));
  for (const warning of report.warnings) log.warn({}, warning);
  print(
    output === 'json' ? json(report) : historyAsText(report, { now: Date.now(), sinceMs: since, verbose: verbose > 0 }),
  );
  return 0;
};
