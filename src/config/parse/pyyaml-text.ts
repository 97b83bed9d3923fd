// The text of a scalar as PyYAML reads it. The parser follows YAML 1.2, which treats some line breaks differently.
import { CHOMPING_MODE, getScalarValue, SCALAR_STYLE, type ScalarEvent } from 'js-yaml';

/** YAML 1.1 also ends a line at U+0085, which it reads as a line feed, and at U+2028 and U+2029, which it keeps. */
export const RARE_BREAKS = /[\x85\u2028\u2029]/g;

const BREAK = /[\n\x85\u2028\u2029]/;
const LINE = /([^\n\u2028\u2029]*)([\n\u2028\u2029]|$)/g;
const BLANKS = /[ \t\n\u2028\u2029]+/g;
const ESCAPE_OR_BLANKS = /\\[\n\u2028\u2029][ \t\n\u2028\u2029]*|\\.|[ \t\n\u2028\u2029]+/g;

export function pyYamlText(text: string, event: ScalarEvent): string {
  const { style, valueStart, valueEnd } = event;
  if (event.fast || valueStart < 0) return getScalarValue(text, event);
  const written = text.slice(valueStart, valueEnd).replaceAll('\x85', '\n');
  if (style === SCALAR_STYLE.LITERAL_BLOCK || style === SCALAR_STYLE.FOLDED_BLOCK) return blockText(written, event);
  if (style === SCALAR_STYLE.PLAIN) return written.replace(BLANKS, folded);
  if (style === SCALAR_STYLE.SINGLE_QUOTED) return written.replace(BLANKS, folded).replaceAll("''", "'");
  // Once it is on one line, the parser reads its escapes.
  const line = written.replace(ESCAPE_OR_BLANKS, folded).replaceAll('\n', '\\n');
  return getScalarValue(line, { ...event, valueStart: 0, valueEnd: line.length });
}

/** What a run of white space becomes. A backslash removes only the break that follows it. */
function folded(run: string): string {
  if (!BREAK.test(run)) return run;
  const breaks = run.replace(/[ \t]/g, '');
  if (breaks.startsWith('\\')) return breaks.slice(2);
  return breaks.startsWith('\n') ? breaks.slice(1) || ' ' : breaks;
}

/** The last line keeps the break that it has, so at the end of a file it may have none. */
function blockText(written: string, { indent, chomping, style }: ScalarEvent): string {
  let text = '';
  let last = { end: '', mayFold: false };
  let emptyLines = '';
  for (const [, line = '', end = ''] of written.matchAll(LINE)) {
    const content = indent < 0 ? '' : line.slice(indent);
    if (content === '') {
      emptyLines += end;
      continue;
    }
    const mayFold = style === SCALAR_STYLE.FOLDED_BLOCK && !/^[ \t]/.test(content);
    text += (mayFold && last.mayFold && last.end === '\n' ? emptyLines || ' ' : last.end + emptyLines) + content;
    last = { end, mayFold };
    emptyLines = '';
  }
  if (chomping === CHOMPING_MODE.STRIP) return text;
  return text + last.end + (chomping === CHOMPING_MODE.KEEP ? emptyLines : '');
}
