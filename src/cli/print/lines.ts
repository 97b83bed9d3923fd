import { structuredPatch } from 'diff';
import type { FieldChange } from '../../results.js';
import { count } from '../../values.js';

const MOST_LINES = 60;

/** The changed lines of a text that has several, or `undefined` for a value of one line. */
export function changedLines({ field, before, after }: FieldChange): string[] | undefined {
  if (!before?.includes('\n') && !after?.includes('\n')) return undefined;
  // A file that was rewritten from end to end takes too long to compare line by line.
  const patch = structuredPatch('', '', before ?? '', after ?? '', undefined, undefined, {
    context: 0,
    maxEditLength: 2000,
  });
  if (!patch) return [`${field}: most of its lines change`];
  const lines = patch.hunks.flatMap(({ newStart, lines: changed }) => [
    `  line ${newStart}:`,
    ...changed.map((line) => `  ${line[0]} ${line.slice(1, 300)}`),
  ]);
  const more = lines.length > MOST_LINES ? [`  and ${count(lines.length - MOST_LINES, 'more line')}`] : [];
  return [`${field}:`, ...lines.slice(0, MOST_LINES), ...more];
}
