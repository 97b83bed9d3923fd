import { type Command, Option } from 'commander';
import type { Handler } from './handler.js';
import { inHelpOrder, SHARED_GROUPS, VARIABLES_NOTE } from './help.js';
import { tuneForShortRuns } from './v8.js';

export type { Handler, Invocation } from './handler.js';

export interface CommandSpec {
  readonly summary: string;
  readonly details?: string;
  /** Maps each name, as commander writes it, to its description. */
  readonly args?: Readonly<Record<string, string>>;
  readonly flags: readonly Option[];
  readonly examples: readonly string[];
  readonly exit?: string;
  /** Follows an error in the command line, in place of the usual hint. */
  readonly afterError?: string;
  /** A command's code is loaded only when it runs. */
  load(): Promise<Handler>;
}

/** A command that only holds others. */
export interface Subcommands {
  readonly summary: string;
  readonly commands: Readonly<Record<string, () => CommandSpec>>;
}

export function withExamples(command: Command, examples: readonly string[]): Command {
  return command.addHelpText('after', `\nExamples:\n${examples.map((line) => `  $ ${line}`).join('\n')}`);
}

export function define(command: Command, spec: CommandSpec): Command {
  command.summary(spec.summary).description([spec.summary, spec.details].filter(Boolean).join('\n\n'));
  for (const [name, description] of Object.entries(spec.args ?? {})) command.argument(name, description);
  for (const option of inHelpOrder(spec.flags)) command.addOption(option);
  command.addHelpOption(new Option('-h, --help', 'show this').helpGroup(`${SHARED_GROUPS.output}:`));
  command.addHelpText('after', `\n${VARIABLES_NOTE}`);
  if (spec.afterError) command.showHelpAfterError(spec.afterError);
  if (spec.exit) command.addHelpText('after', `Exit status: ${spec.exit}`);
  return withExamples(command, spec.examples).action(async () => {
    tuneForShortRuns();
    const [handler, { execute }] = await Promise.all([spec.load(), import('./execute.js')]);
    await execute(handler, { args: command.args, flags: command.opts() });
  });
}

export function defineAll(parent: Command, specs: Readonly<Record<string, () => CommandSpec | Subcommands>>): void {
  for (const [name, specOf] of Object.entries(specs)) {
    const spec = specOf();
    if ('commands' in spec) defineSubcommands(parent.command(name), spec);
    else define(parent.command(name), spec);
  }
}

function defineSubcommands(command: Command, { summary, commands }: Subcommands): void {
  defineAll(command.description(summary), commands);
  withExamples(
    command,
    Object.values(commands).flatMap((spec) => spec().examples.slice(0, 1)),
  );
}
