// PaaSTA's programs take any unambiguous start of a long flag, such as `--rate=5`, and cron lines rely on that.
import type { Command } from 'commander';

/** They win over our own flags, so that what is unambiguous to PaaSTA stays so. */
const PAASTA_FLAGS = [
  '--cluster',
  '--eks',
  '--force',
  '--group-lines',
  '--help',
  '--instance-type',
  '--kill-threshold',
  '--rate-limit',
  '--sanitise',
  '--shuffle',
  '--soa-dir',
  '--verbose',
];

/** Writes abbreviated flags out. Values, and whatever follows `--`, stay as they are. */
export function expandAbbreviations(program: Command, args: readonly string[]): string[] {
  const words: string[] = [];
  for (const [index, word] of args.entries()) {
    const previous = words.at(-1) ?? '';
    const isValue = program.options.some(({ required, short, long }) => required && [short, long].includes(previous));
    if (word === '--' && !isValue) return [...words, ...args.slice(index)];
    words.push(isValue ? word : word.replace(/^--[^=]+/, (start) => flagStartingWith(program, start)));
  }
  return words;
}

function flagStartingWith(program: Command, start: string): string {
  const all = ['--help', ...program.options.flatMap(({ long }) => long ?? [])].filter((flag) => flag.startsWith(start));
  if (all.includes(start)) return start;
  const paastas = all.filter((flag) => PAASTA_FLAGS.includes(flag));
  const matches = paastas.length > 0 ? paastas : all;
  if (matches.length > 1) program.error(`error: option '${start}' could be ${matches.join(' or ')}`);
  return matches[0] ?? start;
}
