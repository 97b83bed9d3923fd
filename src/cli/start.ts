import { Command, CommanderError } from 'commander';
import packageJson from '../../package.json' with { type: 'json' };
import { dropUnsetVariables } from './flags.js';

export const COULD_NOT_RUN = 2;

/** Runs one of the package's programs. */
export async function start(name: string, build: (program: Command) => void): Promise<void> {
  const program = new Command(name)
    .version(packageJson.version)
    .exitOverride()
    .showHelpAfterError('(--help shows the flags, and examples)');
  build(program);
  dropUnsetVariables(program);
  // A reader that has gone, such as `head`, must not end a pass half way.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  try {
    await program.parseAsync();
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error.exitCode === 0 ? 0 : COULD_NOT_RUN;
  }
}
