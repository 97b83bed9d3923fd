import { Command, CommanderError } from 'commander';
import packageJson from '../../package.json' with { type: 'json' };
import { HELP } from './help.js';
import { log } from './log.js';
import { guardOutput, outputFailure } from './print/terminal.js';
import { dropUnsetVariables } from './specs/flags.js';

export const COULD_NOT_RUN = 2;

/** Runs one of the package's programs. `rewrite` may change the arguments before they are parsed. */
export async function start(name: string, build: (program: Command) => void, rewrite = commandFirst): Promise<void> {
  const program = new Command(name)
    .version(packageJson.version)
    .configureHelp(HELP)
    .exitOverride()
    .showHelpAfterError('(--help shows the flags, and examples)');
  build(program);
  dropUnsetVariables(program);
  guardOutput();
  try {
    await program.parseAsync(rewrite(program, process.argv.slice(2)), { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    const failure = outputFailure();
    if (failure) log.error({}, failure.message);
    process.exitCode = error.exitCode === 0 && !failure ? 0 : COULD_NOT_RUN;
  }
}

/** As with kubectl, flags may also come before the command. */
function commandFirst(program: Command, args: readonly string[]): readonly string[] {
  const takesValue = (word: string | undefined): boolean =>
    program.commands.some(({ options }) =>
      options.some(({ required, short, long }) => required && word && (word === short || word === long)),
    );
  const at = args.findIndex((word, index) => !takesValue(args[index - 1]) && !word.startsWith('-'));
  if (at <= 0 || !program.commands.some((command) => command.name() === args[at])) return args;
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  return [...args.slice(at, end), ...args.slice(0, at), ...args.slice(end)];
}
