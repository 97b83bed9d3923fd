import { type Event, parseEvents, YAMLException } from 'js-yaml';
import { ConfigError, locate, type SourceFile } from '../problem.js';
import { MAX_DEPTH, MAX_VALUES, TOO_DEEP, TOO_MANY_VALUES } from './limits.js';
import { RARE_BREAKS } from './pyyaml-text.js';

/** Each repair parses the file again; this bounds the characters parsed in all. */
const REPAIR_BUDGET = 8_000_000;
const MAX_REPAIRS = 2000;

/**
 * YAML 1.2 wants every line of a `[…]`, `{…}` or quoted string indented further than its key. PyYAML doesn't, and
 * people close a bracket under its key. Indentation means nothing there, so such lines are indented and read again.
 * PyYAML needs no space before a comment either, so in its dialect that space is put in too.
 */
export function readEvents(original: SourceFile): { file: SourceFile; events: Event[] } {
  // The parser holds an event for every value before any is counted, and `a,a,a` packs millions into a file.
  const overfull =
    original.text.length > MAX_VALUES && original.text.split(',', MAX_VALUES + 2).length > MAX_VALUES + 1;
  if (overfull) throw ConfigError.at({ file: original, offset: 0 }, ...TOO_MANY_VALUES);

  const padding = new Map<number, number>();
  let file = original;
  let firstError: ConfigError | undefined;
  const isPython = file.dialect === 'python';
  for (let repairs = 0; ; repairs++) {
    // Offsets in this are offsets in the file too.
    const text = isPython ? file.text.replace(RARE_BREAKS, '\n') : file.text;
    try {
      // The parser counts a level or two more than we do; the exact limit is kept while composing.
      return { file, events: parseEvents(text, { maxDepth: MAX_DEPTH + 2 }) };
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const offset = error.mark?.position ?? 0;
      const affordable = repairs < MAX_REPAIRS && repairs * text.length < REPAIR_BUDGET;
      if (isPython && affordable && offset > 0 && /^\S#/.test(text.slice(offset - 1, offset + 1))) {
        file = { ...file, text: `${file.text.slice(0, offset)} ${file.text.slice(offset)}` };
        continue;
      }
      // After an unclosed bracket or quote, the first complaint is the one nearest to the mistake.
      firstError ??= explain(error, file, offset);
      if (error.reason !== 'deficient indentation' || !affordable) throw firstError;

      const start = text.lastIndexOf('\n', offset - 1) + 1;
      const rest = file.text.slice(start);
      // An instance's name must never be swallowed by a quote left open above it.
      if (/^[\w.-]+: *(?:&\S+ *)?(?:#.*)?(?:\n|$)/.test(rest)) throw firstError;
      const { line } = locate({ file, offset });
      const spaces = padding.get(line) ?? 16;
      if (spaces > 1024) throw firstError;
      padding.set(line, (padding.get(line) ?? 0) + spaces);
      file = { ...original, text: file.text.slice(0, start) + ' '.repeat(spaces) + rest, padding };
    }
  }
}

/** What pasting and merging leave behind, some of it invisible. */
const LIKELY_CAUSES: readonly (readonly [RegExp, string])[] = [
  [/^ *\t/m, 'Indent with spaces, not tabs.'],
  [/\u00a0/, 'Replace the no-break space (U+00A0) here with a plain one.'],
  [/[\x85\u2028\u2029]/, 'Remove the invisible line separator (U+0085, U+2028 or U+2029) here.'],
  [/^```/m, 'Remove the Markdown fence.'],
  [/^(<{7}|={7}|>{7})/m, 'Resolve the merge conflict.'],
  // At the start of a value, or within one that is itself in braces.
  [/: \{[\w-]+\}[^\s,}\]]|\{[^"'\n]{1,200}: [\w./:-]{1,200}\{[\w-]+\}/, 'Put text that has a {NAME} in quotes.'],
];

function explain({ reason }: YAMLException, file: SourceFile, offset: number): ConfigError {
  if (reason.includes('maxDepth')) return ConfigError.at({ file, offset }, ...TOO_DEEP);
  const { line } = locate({ file, offset });
  const nearby = file.text.split('\n', line).slice(-2).join('\n');
  const fix =
    LIKELY_CAUSES.find(([pattern]) => pattern.test(nearby))?.[1] ??
    (reason === 'deficient indentation'
      ? 'Look for a bracket or a quote left open above this line.'
      : 'Check the indentation, quotes and brackets on this line and the one above.');
  return ConfigError.at({ file, offset }, `not valid YAML: ${reason}`, fix);
}
