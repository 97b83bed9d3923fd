import { type Colors, printable, printableLines } from './terminal.js';

/** Writes each row as one printable line, with the columns lined up. */
export function aligned(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

export function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

export function errorLines(message: string | undefined, { red }: Colors): string[] {
  return message === undefined ? [] : printableLines(message).map((line) => `${red('error:')} ${line}`);
}

export function unknownPlanLines(cause: string | undefined, { yellow }: Colors): string[] {
  return cause === undefined ? [] : printableLines(`What the next pass would do is not known. ${cause}`).map(yellow);
}
