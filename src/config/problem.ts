import { UserError } from '../errors.js';
import type { Problem } from '../results.js';

/** `python` reads scalars as PaaSTA does. `as-typed` keeps their spelling, and makes `1.0` equal `1`. `kubectl` is for Kubernetes objects. */
export type Dialect = 'python' | 'as-typed' | 'kubectl';

export interface SourceFile {
  /** As the user would write it: under the folder they named, with no links resolved. */
  readonly path: string;
  readonly text: string;
  readonly dialect: Dialect;
  /** Spaces that the reader put in front of a line, by line number. */
  readonly padding?: ReadonlyMap<number, number>;
}

export interface Origin {
  readonly file: SourceFile;
  readonly offset: number;
}

/** A spot in a file, or the path of a whole file. */
export type Place = Origin | string;

const lineStartsByFile = new WeakMap<SourceFile, number[]>();

export function locate({ file, offset }: Origin): { file: string; line: number; column: number } {
  const starts = lineStartsByFile.get(file) ?? [0, ...Array.from(file.text.matchAll(/\n/g), ({ index }) => index + 1)];
  lineStartsByFile.set(file, starts);
  let [line, end] = [1, starts.length];
  while (line < end) {
    const middle = Math.ceil((line + end) / 2);
    if ((starts[middle - 1] ?? 0) <= offset) line = middle;
    else end = middle - 1;
  }
  const column = offset - (starts[line - 1] ?? 0) - (file.padding?.get(line) ?? 0) + 1;
  return { file: file.path, line, column: Math.max(column, 1) };
}

export function problemAt(severity: Problem['severity'], place: Place, message: string, fix: string): Problem {
  return { severity, ...(typeof place === 'string' ? { file: place } : locate(place)), message, fix };
}

export function describePlace({ file, line, column }: Problem): string {
  return line === undefined ? file : `${file}:${line}:${column}`;
}

export function describeProblem(problem: Problem): string {
  return `${describePlace(problem)}: ${problem.message}. ${problem.fix}`;
}

export class ConfigError extends UserError {
  constructor(readonly problems: readonly Problem[]) {
    super(problems.map(describeProblem).join('\n'));
  }

  static at(place: Place, message: string, fix: string): ConfigError {
    return new ConfigError([problemAt('error', place, message, fix)]);
  }
}

/** Runs `read`; what it finds wrong with the config goes into `problems`, and there is then no result. */
export function collectProblems<T>(problems: Problem[], read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    for (const problem of error.problems) if (!problems.includes(problem)) problems.push(problem);
    return undefined;
  }
}

export function isError(problem: Problem): boolean {
  return problem.severity === 'error';
}

export function asError(problem: Problem): Problem {
  return { ...problem, severity: 'error' };
}

/** A value that PaaSTA would use is first warned of, and may then turn out to be an error: each thing is said once. */
export function dedupe(problems: readonly Problem[]): Problem[] {
  const errors = new Set(problems.filter(isError).map(describePlace));
  const kept = problems.filter((problem) => problem.severity !== 'warning' || !errors.has(describePlace(problem)));
  return [...new Map(kept.map((problem) => [describePlace(problem) + problem.message, problem])).values()];
}
