import { withClient } from '../../kube/session.js';
import { runApprove } from '../../ops/approve.js';
import { describeCheck } from '../../reconcile/revisions/trial-text.js';
import { runChecks } from '../../status/check.js';
import type { Handler } from '../handler.js';
import { outputOf, parseFlags, sessionOptions, text, toggle, treeOptions } from '../options.js';
import { indented } from '../print/table.js';
import { colorsFor, json, print, printable, printableLines } from '../print/terminal.js';

export const approve: Handler = async (invocation) => {
  const flags = parseFlags(invocation, { all: toggle, by: text });
  const options = {
    ...treeOptions(invocation),
    ...sessionOptions(invocation),
    ...flags,
    selector: invocation.args[0] ?? '',
  };
  const report = await withClient(options, (client) => runApprove(client, options));
  const lines = report.approvals.map(({ id, what }) => printable(`${id}: approved ${what}. The next pass goes on.`));
  print(outputOf(invocation).output === 'json' ? json(report) : lines);
  return 0;
};

export const check: Handler = async (invocation) => {
  const options = { ...treeOptions(invocation), ...sessionOptions(invocation), selectors: invocation.args };
  const report = await withClient(options, (client) => runChecks(client, options));
  const { green, red, dim } = colorsFor(process.stdout);
  const lines = report.instances.flatMap(({ id, isCanary, checks, error }) => [
    printable(isCanary ? `${id}, its canary` : id),
    ...indented([
      ...printableLines(error ?? '')
        .filter(Boolean)
        .map(red),
      ...checks.flatMap((each) => [
        each.verdict === 'pass'
          ? green(`✓ ${printable(describeCheck(each))}`)
          : red(`✗ ${printable(describeCheck(each))}`),
        ...printableLines(each.query).map((line) => dim(`  ${line}`)),
      ]),
    ]),
  ]);
  print(outputOf(invocation).output === 'json' ? json(report) : lines);
  return report.ok ? 0 : 1;
};
