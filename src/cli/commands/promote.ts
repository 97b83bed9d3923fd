import * as z from 'zod';
import { runPromote } from '../../ops/promote/promote.js';
import type { PromotionReport } from '../../results.js';
import { ageOf } from '../../status/time.js';
import { groupBy } from '../../values.js';
import type { Handler } from '../define.js';
import { log } from '../log.js';
import { duration, outputOf, parseFlags, sessionOptions, toggle, treeOptions } from '../options.js';
import { imagesAsText } from '../print/images.js';
import { json, print, printable } from '../print/terminal.js';

export const promote: Handler = async (invocation) => {
  const [selector = ''] = invocation.args;
  const { soak, ...flags } = parseFlags(invocation, {
    from: z.string(),
    to: z.array(z.string()),
    soak: duration.optional(),
    dryRun: toggle,
  });
  const options = { ...treeOptions(invocation), ...sessionOptions(invocation), ...flags, selector, soakMs: soak };
  const report = await runPromote(options);
  for (const warning of report.warnings) log.warn({}, warning);
  for (const [reason, alike] of groupBy(report.refusals, (refusal) => refusal.reason))
    log.error({}, `Not promoted from ${report.from}: ${alike.map(({ id }) => id).join(', ')}: ${reason}`);
  if (outputOf(invocation).output === 'json') print(json(report));
  else print(report.ok ? [...sourceAsText(report, Date.now()), ...imagesAsText(report)] : ['Nothing was written.']);
  return report.ok ? 0 : 1;
};

function sourceAsText({ from, running }: PromotionReport, now: number): string[] {
  const alike = groupBy(
    running,
    ({ image, revision, healthySince }) =>
      `${from} runs ${image}, healthy for ${ageOf(healthySince, now)} (revision ${revision})`,
  );
  return Array.from(alike, ([text, same]) => printable(`${text}: ${same.map(({ id }) => id).join(', ')}`));
}
