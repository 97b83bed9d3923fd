import { availableParallelism, cpus } from 'node:os';
import type { Sample } from './stand.js';

export function median(values: readonly number[]): number {
  return values.toSorted((left, right) => left - right)[values.length >> 1] ?? Number.NaN;
}

export async function repeat<T>(times: number, measure: (run: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let run = 0; run < times; run++) results.push(await measure(run));
  return results;
}

/** Measures several things in turns, so that a slow minute of the machine slows them alike. Gives each one's samples. */
export async function inTurns(times: number, contenders: Record<string, () => Promise<Sample>>): Promise<Sample[][]> {
  const entries = Object.entries(contenders);
  const samples = entries.map((): Sample[] => []);
  for (let run = 0; run < times; run++) {
    for (const [index, [, measure]] of entries.entries()) samples[index]?.push(await measure());
  }
  for (const [index, [name]] of entries.entries()) row(name, samples[index] ?? []);
  return samples;
}

export function row(name: string, samples: readonly Sample[]): void {
  const shown = (read: (sample: Sample) => number | undefined, write: (value: number) => string): string => {
    const value = median(samples.flatMap((sample) => read(sample) ?? []));
    return Number.isNaN(value) ? '' : write(value);
  };
  const inSeconds = (value: number): string => `${value.toPrecision(3)} s`;
  const cells = [
    shown(({ seconds }) => seconds, inSeconds),
    shown(({ cpuSeconds }) => cpuSeconds, inSeconds),
    shown(
      ({ mebibytes }) => mebibytes,
      (value) => `${Math.round(value)} MiB`,
    ),
    shown(({ requests }) => requests.length, String),
  ];
  console.log(`| ${[name, ...cells, samples.length].join(' | ')} |`);
}

export function printHeading(): void {
  console.log(`Node ${process.versions.node} on ${availableParallelism()} cores of ${cpus()[0]?.model}\n`);
  console.log('| Work | Wall time | CPU | Peak memory | Requests | Runs |\n|---|---|---|---|---|---|');
}

const figures: string[] = [];

export function figure(name: string, value: number | undefined, unit: string): void {
  figures.push(`| ${name} | ${value?.toPrecision(3)}${unit} |`);
}

/** The median of the ratios of the runs that were taken in one turn. By default it compares wall times. */
export function ratio(
  name: string,
  [over = [], under = []]: readonly (readonly Sample[] | undefined)[],
  read: (sample: Sample) => number | undefined = ({ seconds }) => seconds,
): void {
  const measureOf = (sample: Sample | undefined): number => (sample && read(sample)) ?? Number.NaN;
  figure(name, median(over.map((sample, index) => measureOf(sample) / measureOf(under[index]))), ' times');
}

/** Compares wall times, and CPU. */
export function ratios(name: string, sides: readonly (readonly Sample[] | undefined)[]): void {
  ratio(name, sides);
  ratio(`${name}: CPU`, sides, ({ cpuSeconds }) => cpuSeconds);
}

export function printFigures(): void {
  console.log(['', '| Figure | Measured |', '|---|---|', ...figures].join('\n'));
}
