import type { Argument, Command, HelpConfiguration, Option } from 'commander';

/** The groups that many commands share come after a command's own, in this order. */
export const SHARED_GROUPS = {
  tree: 'Config tree',
  connection: 'Connection',
  output: 'Output',
  paasta: 'For PaaSTA and edition 1',
} as const;

export function inHelpOrder(options: readonly Option[]): Option[] {
  const last = Object.values(SHARED_GROUPS).map((heading) => `${heading}:`);
  const rank = ({ helpGroupHeading = '' }: Option): number => last.indexOf(helpGroupHeading);
  return options.toSorted((left, right) => rank(left) - rank(right));
}

export const VARIABLES_NOTE = 'A flag with * is also a variable: --log-format is ALDENTE_LOG_FORMAT.';

function describe({ description, argChoices, defaultValue }: Option | Argument): string {
  const choices = argChoices?.map((choice) => (choice === defaultValue ? `${choice} (default)` : choice)).join(', ');
  if (choices) return description.includes(',') ? `${description}. One of ${choices}` : `${description}: ${choices}`;
  return typeof defaultValue === 'string' ? `${description} (default: ${defaultValue})` : description;
}

/** Terser than commander's own, so that most entries fit on a line. */
export const HELP: HelpConfiguration = {
  optionTerm: ({ flags, envVar }: Option): string => (envVar ? `${flags} *` : flags),
  optionDescription: describe,
  argumentDescription: describe,
  subcommandTerm: (command: Command): string => command.name(),
};
