import { UserError } from '../../errors.js';
import type { WaitReport } from '../../results.js';
import type { WaitListener } from '../../status/wait/wait.js';
import { runWait } from '../../status/wait/wait.js';
import { count } from '../../values.js';
import type { Handler } from '../define.js';
import { log } from '../log.js';
import { outputOf, passOptions } from '../options.js';
import { indented } from '../print/table.js';
import { colorsFor, json, print, printable, printableLines } from '../print/terminal.js';
import { endOfWatch } from '../signals.js';

const NEWS_SHOWN = 10;

export const wait: Handler = async (invocation) => {
  const report = await runWait({ ...passOptions(invocation), signal: endOfWatch(undefined) }, newsLogger());
  print(outputOf(invocation).output === 'json' ? json(report) : waitAsText(report));
  return report.ok ? 0 : 1;
};

/** Logs what the last look did not already say. */
function newsLogger(): WaitListener {
  let said = new Set<string>();
  return (look) => {
    const lines =
      look instanceof UserError
        ? [`${look.message} The wait goes on.`]
        : look.instances.flatMap(({ id, state, reason }) =>
            state === 'waiting' ? `Waiting for ${id}. ${reason}` : [],
          );
    for (const line of lines.filter((each) => !said.has(each)).slice(0, NEWS_SHOWN)) log.info({}, line);
    said = new Set(lines);
  };
}

function waitAsText({ ok, cluster, stopped, instances }: WaitReport): string[] {
  const { red, yellow, green, bold } = colorsFor(process.stdout);
  if (ok) {
    const later = instances.some(({ next }) => next?.cause === 'older-commit') ? ' or a later commit' : '';
    return [
      green(`${printable(cluster)} runs this checkout${later}, and is healthy: ${count(instances.length, 'instance')}`),
    ];
  }
  const [failed = [], waiting = []] = ['failed', 'waiting'].map((wanted) =>
    instances.filter(({ state }) => state === wanted),
  );
  return [
    ...[...failed, ...waiting].flatMap(({ id, state, reason = '' }) => [
      `${state === 'failed' ? red('✗ failed') : yellow('… waiting')}  ${bold(printable(id))}`,
      ...indented(indented(printableLines(reason))),
    ]),
    '',
    ...(stopped ? printableLines(stopped) : []),
    `${printable(cluster)}: ${failed.length} failed, ${waiting.length} waiting, ${instances.length - failed.length - waiting.length} done`,
  ];
}
