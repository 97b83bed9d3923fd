import { withClient } from '../../kube/session.js';
import { readClustersHistory } from '../../status/clusters/history.js';
import { readHistory } from '../../status/history/history.js';
import type { Handler } from '../define.js';
import { log } from '../log.js';
import {
  duration,
  outputOf,
  parseFlags,
  sessionOptions,
  treeOptions,
  wantsAllClusters,
  wholeNumber,
} from '../options.js';
import { columnNotes } from '../print/clusters.js';
import { historyAsText } from '../print/history.js';
import { json, print } from '../print/terminal.js';

export const history: Handler = async (invocation) => {
  const { since, revision } = parseFlags(invocation, {
    since: duration.optional(),
    revision: wholeNumber(1).optional(),
  });
  const { output, verbose } = outputOf(invocation);
  const options = { ...treeOptions(invocation), selectors: invocation.args, sinceMs: since, revision };
  const style = { now: Date.now(), sinceMs: since, verbose: verbose > 0 };
  if (wantsAllClusters(invocation)) {
    const all = await readClustersHistory({ ...options, ...sessionOptions(invocation) });
    for (const { cluster, warnings } of all.clusters)
      for (const warning of warnings) log.warn({ cluster }, `${cluster}: ${warning}`);
    const cluster = all.clusters.flatMap((each) => (each.error === undefined ? each.cluster : [])).join(', ');
    const table = cluster === '' ? [] : historyAsText({ cluster, revisions: all.revisions }, style);
    print(output === 'json' ? json(all) : [...table, ...columnNotes(all.clusters)]);
    return all.ok ? 0 : 1;
  }
  const report = await withClient(sessionOptions(invocation), (client) => readHistory(client, options));
  for (const warning of report.warnings) log.warn({}, warning);
  print(output === 'json' ? json(report) : historyAsText(report, style));
  return 0;
};
