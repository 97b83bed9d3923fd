import type { Command, Option } from 'commander';
import type { Handler } from './handler.js';
import { tuneForShortRuns } from './v8.js';

export type { Handler, Invocation } from './handler.js';

export interface CommandSpec {
  readonly summary: string;
  readonly details?: string;
  /** This maps each name, as commander writes it, to its description. */
  readonly args?: Readonly<Record<string, string>>;
  readonly flags: readonly Option[];
  readonly examples: readonly string[];
  readonly exit?: string;
  /** Follows an error in the command line, in place of the usual hint. */
  readonly afterError?: string;
  /** A command's code is loaded only when it runs. */
  load(): Promise<Handler>;
}

export function withExamples(command: Command, examples: readonly string[]): Command {
  return command.addHelpText('after', `\nExamples:\n${examples.map((line) => `  $ ${line}`).join('\n')}`);
}

export function define(command: Command, spec: CommandSpec): Command {
  command.summary(spec.summary).description([spec.summary, spec.details].filter(Boolean).join('\n\n'));
  for (const [name, description] of Object.entries(spec.args ?? {})) command.argument(name, description);
  for (const option of spec.flags) command.addOption(option);
  if (spec.afterError) command.showHelpAfterError(spec.afterError);
  if (spec.exit) command.addHelpText('after', `\nExit status: ${spec.exit}`);
  return withExamples(command, spec.examples).action(async () => {
    tuneForShortRuns();
    const [handler, { execute }] = await Promise.all([spec.load(), import('./execute.js')]);
    await execute(handler, { args: command.args, flags: command.opts() });
  });
}

export function defineAll(parent: Command, specs: Readonly<Record<string, () => CommandSpec>>): void {
  for (const [name, spec] of Object.entries(specs)) define(parent.command(name), spec());
}

/** This gives a command that only holds others, and shows an example of each. */
export function defineGroup(
  program: Command,
  name: string,
  summary: string,
  specs: Readonly<Record<string, () => CommandSpec>>,
): void {
  const group = program.command(name).description(summary);
  defineAll(group, specs);
  withExamples(
    group,
    Object.values(specs).flatMap((spec) => spec().examples.slice(0, 1)),
  );
}
