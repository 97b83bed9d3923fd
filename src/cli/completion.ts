// The scripts for shell completion only pass the typed words back to aldente, which answers from its own commands.

import type { Command, Option } from 'commander';
import { Argument } from 'commander';
import { withExamples } from './define.js';

const SCRIPTS: Readonly<Record<string, string>> = {
  bash: `_aldente() {
  local word
  COMPREPLY=()
  while IFS=$'\\t' read -r word _; do
    COMPREPLY+=("$word")
  done < <("$1" __complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _aldente aldente
`,
  zsh: `#compdef aldente
_aldente() {
  local -a choices
  choices=(\${(f)"$("\${words[1]}" __complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  choices=("\${(@)choices/$'\\t'/:}")
  (( $#choices )) && _describe aldente choices || _files
}
if [[ $funcstack[1] == _aldente ]]; then _aldente; else compdef _aldente aldente; fi
`,
};

interface Choice {
  readonly word: string;
  readonly description: string;
}

export function addCompletion(program: Command): void {
  const completion = program
    .command('completion')
    .summary('Print the completion script for a shell')
    .addArgument(new Argument('<shell>', 'the shell').choices(Object.keys(SCRIPTS)))
    .action((shell: string) => void process.stdout.write(SCRIPTS[shell] ?? ''));
  withExamples(completion, ['source <(aldente completion bash)', 'source <(aldente completion zsh)']);
  program
    .command('__complete', { hidden: true })
    .argument('[words...]')
    .action((words: string[]) => {
      for (const { word, description } of choicesFor(program, words)) process.stdout.write(`${word}\t${description}\n`);
    });
}

/** What the last of these words may become. With no choice, the shell offers files. */
function choicesFor(program: Command, words: readonly string[]): Choice[] {
  // Bash makes three words of `--output=json`.
  const typed = (words.at(-1) ?? '').replace(/^=$/, '');
  const earlier = words.slice(0, -1).filter((word) => word !== '=');
  if (earlier.includes('--')) return [];
  let command = program;
  let awaitsValue: Option | undefined;
  for (const word of earlier) {
    if (!awaitsValue) command = command.commands.find((inner) => inner.name() === word) ?? command;
    awaitsValue = awaitsValue
      ? undefined
      : command.options.find(({ long, short, required }) => required && (word === long || word === short));
  }
  const choices = awaitsValue ? valuesOf(awaitsValue) : typed.startsWith('-') ? flagsOf(command) : operandsOf(command);
  return choices.filter(({ word }) => word.startsWith(typed));
}

function valuesOf({ argChoices = [], description }: Option | Argument): Choice[] {
  return argChoices.map((word) => ({ word, description }));
}

function flagsOf(command: Command): Choice[] {
  return command
    .createHelp()
    .visibleOptions(command)
    .flatMap(({ long, description }) => (long ? { word: long, description } : []));
}

function operandsOf(command: Command): Choice[] {
  const commands = command.createHelp().visibleCommands(command);
  return [
    ...commands.map((inner) => ({ word: inner.name(), description: inner.summary() || inner.description() })),
    ...command.registeredArguments.flatMap(valuesOf),
  ];
}
