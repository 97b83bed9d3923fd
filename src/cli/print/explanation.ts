import type { ExplainedValue, Explanation, WrittenValue } from '../../results.js';
import { aligned } from './table.js';

/** The value comes last, since it may be long. `inFull` adds what each was made from, and what it has replaced. */
export function explanationLines({ values, removed }: Explanation, inFull: boolean): string[] {
  const rowsOf = (row: ExplainedValue, value: string): string[][] => [
    [row.key, placeOf(row), value],
    ...(inFull ? detailsOf(row) : []),
  ];
  const rows = [
    ...values.flatMap((row) => rowsOf(row, textOf(row.value))),
    ...removed.flatMap((row) => rowsOf(row, '(removed)')),
  ];
  return rows.length > 0 ? aligned([['KEY', 'SET IN', 'VALUE'], ...rows]) : [];
}

function detailsOf(row: ExplainedValue): string[][] {
  const { template, variables = [], replaces } = row;
  return [
    ...(template === undefined ? [] : [['  written as', placeOf(row), textOf(template)]]),
    ...variables.map((variable) => [`  with {${variable.name}}`, placeOf(variable), textOf(variable.value)]),
    ...replaces.map((earlier) => ['  replaces', placeOf(earlier), textOf(earlier.value)]),
  ];
}

function placeOf({ file, line, preset }: WrittenValue): string {
  if (file === undefined) return 'default';
  return `${file}:${line}${preset === undefined ? '' : ` (${preset})`}`;
}

/** Text is quoted only where its spaces or line ends would not show. */
function textOf(value: unknown): string {
  return typeof value === 'string' && /^\S(.*\S)?$/.test(value) ? value : JSON.stringify(value);
}
