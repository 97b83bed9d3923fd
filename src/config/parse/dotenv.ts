// Files of NAME=value lines. The usual libraries skip a line that they can't read, and tell no line numbers.
// A value may be a password, so no message repeats one.

import type { Problem } from '../../results.js';
import type { Origin, SourceFile } from '../problem.js';
import { ConfigError, locate, problemAt } from '../problem.js';
import { MAX_PROBLEMS } from './limits.js';

export interface Variable extends Origin {
  readonly name: string;
  readonly value: string;
}

/** One statement: a comment, an assignment, or else a line that is neither. Quotes may span lines. */
const STATEMENT =
  /#.*|(?:export[^\S\n]+)?(?<name>[A-Za-z_][\w.-]*)[^\S\n]*=(?<gap>[^\S\n]*)(?:'(?<single>[^']*)'|"(?<double>(?:[^"\\]|\\[\s\S])*)")?(?<rest>[^\n]*)|(?<other>\S[^\n]*)/g;

const ESCAPES: Readonly<Record<string, string>> = { n: '\n', r: '\r', t: '\t', '"': '"', '\\': '\\', $: '$', '\n': '' };

export function parseDotenv(file: SourceFile): Variable[] {
  const variables = new Map<string, Variable>();
  const problems: Problem[] = [];
  for (const { index: offset, groups = {} } of file.text.matchAll(STATEMENT)) {
    if (problems.length >= MAX_PROBLEMS) break;
    const refuse = (message: string, fix: string): void => {
      problems.push(problemAt('error', { file, offset }, message, fix));
    };
    const { name, gap = '', single, double, rest = '', other } = groups;
    if (other !== undefined)
      refuse('this line is not NAME=value', 'Write a name of letters, digits and _, then =. A comment starts with #.');
    if (name === undefined) continue;

    const quoted = single ?? double?.replace(/\\([\s\S])/g, (whole, letter: string) => ESCAPES[letter] ?? whole);
    const bare = withoutComment(`${gap}${rest}`);
    const earlier = variables.get(name);
    const reference = single === undefined ? referenceIn(double ?? bare, variables) : undefined;
    if (quoted !== undefined && !/^\s*(#|$)/.test(rest))
      refuse(`${name}: there is text after the closing quote`, 'Put the whole value in one pair of quotes.');
    else if (quoted === undefined && /^["']/.test(bare))
      refuse(`${name}: the quote is never closed`, 'Add the closing quote.');
    else if (quoted === undefined && /^[“”„‘’`].*[“”‘’`]$/.test(bare))
      refuse(`${name}: these are not plain quotes`, `Use " or ', in their place or around them.`);
    else if (reference !== undefined)
      refuse(
        `${name}: variables are not expanded in this file`,
        'Set it in env, where $(NAME) works. To keep the $ as text, put the value in single quotes.',
      );
    else if (single === undefined && /^(SHARED_)?SECRET\([^()]*\)$/.test(quoted ?? bare))
      refuse(`${name}: SECRET(…) does not work in this file`, 'Set it in env.');
    else if (earlier) refuse(`${name} is also set on line ${locate(earlier).line}`, 'Remove one of the two.');
    variables.set(name, { name, value: quoted ?? bare, file, offset });
  }
  if (problems.length > 0) throw new ConfigError(problems);
  return [...variables.values()];
}

/** A `#` within a word is text, as in a URL or a colour. */
function withoutComment(text: string): string {
  return text.replace(/\s#.*/s, '').trim();
}

/** Some tools expand these and some don't. A bare `$word` is far more often part of a password or a hash. */
function referenceIn(text: string, known: ReadonlyMap<string, unknown>): string | undefined {
  const all = Array.from(text.matchAll(/\\.|\$\{(\w+)|\$(\w+)/g));
  return all.find(([, braced, bare]) => braced !== undefined || (bare !== undefined && known.has(bare)))?.[0];
}
