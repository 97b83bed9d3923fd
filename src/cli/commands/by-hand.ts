import { UserError } from '../../errors.js';
import type { SessionOptions } from '../../kube/session.js';
import { withClient } from '../../kube/session.js';
import { runRestart, runScale } from '../../ops/by-hand.js';
import { ControlWriter } from '../../ops/controls.js';
import type { RestartOptions } from '../../options.js';
import type { Listener } from '../../reconcile/engine/events.js';
import { count } from '../../values.js';
import type { Handler, Invocation } from '../handler.js';
import { log } from '../log.js';
import {
  lifetimeWithUnit,
  outputOf,
  parseFlags,
  sessionOptions,
  text,
  toggle,
  treeOptions,
  wholeNumber,
} from '../options.js';
import { exitOneIfFailed } from '../print/status-output.js';
import { json, print, printable } from '../print/terminal.js';

const listener: Listener = (event) => {
  if (event.type === 'warning') log.warn({}, event.message);
};

function optionsOf(invocation: Invocation): Omit<RestartOptions, 'selector'> & SessionOptions {
  const flags = parseFlags(invocation, { by: text, reason: text, dryRun: toggle, ignoreFreeze: toggle });
  return { ...treeOptions(invocation), ...sessionOptions(invocation), ...flags };
}

function show(invocation: Invocation, report: { readonly dryRun: boolean }, lines: readonly string[]): number {
  const prefix = report.dryRun ? 'Dry run: ' : '';
  print(outputOf(invocation).output === 'json' ? json(report) : lines.map((line) => printable(`${prefix}${line}`)));
  return 0;
}

export const restart: Handler = exitOneIfFailed(async (invocation) => {
  const options = { ...optionsOf(invocation), selector: invocation.args[0] ?? '' };
  const report = await withClient(options, (client) => runRestart(client, options, listener));
  return show(invocation, report, [
    ...report.restarted.map(({ id, pods }) => `${id} restarts ${count(pods, 'pod')}.`),
    ...report.skipped.map(({ id, reason }) => `${id} is left as it is. ${reason}`),
  ]);
});

export const scale: Handler = exitOneIfFailed(async (invocation) => {
  const [id = '', typed] = invocation.args;
  const flags = parseFlags(invocation, { for: lifetimeWithUnit.optional(), clear: toggle });
  const common = optionsOf(invocation);
  if (flags.clear) {
    if (typed !== undefined) throw new UserError('--clear takes no number', 'Give one of the two.');
    const cleared = await withClient(common, async (client) =>
      (await ControlWriter.open(client, common, [id])).scale(id, undefined),
    );
    const report = { id, cleared, dryRun: common.dryRun === true };
    return show(invocation, report, [
      cleared ? `${id} gets its config's replicas at the next pass.` : `${id} was not scaled by hand.`,
    ]);
  }
  const replicas = wholeNumber(0).safeParse(typed).data;
  if (replicas === undefined)
    throw new UserError(
      `The replicas: found ${JSON.stringify(typed) ?? 'none'}, wanted a whole number`,
      'Write it like "aldente scale shop.web 5 --for 2h".',
    );
  if (flags.for === undefined)
    throw new UserError('--for is missing', 'Say how long. For good, set instances in the tree.');
  const options = { ...common, id, replicas, forMs: flags.for };
  const report = await withClient(options, (client) => runScale(client, options, listener));
  return show(invocation, report, [
    `${id} goes from ${report.before} to ${count(replicas, 'replica')}, until ${report.until}.`,
  ]);
});
