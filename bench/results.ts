import type { Sample } from './stand.js';

export function median(values: readonly number[]): number {
  return values.toSorted((left, right) => left - right)[values.length >> 1] ?? Number.NaN;
}

export async function repeat<T>(times: number, measure: (run: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let run = 0; run < times; run++) results.push(await measure(run));
  return results;
}

/** Measures several things in turns, so that a slow minute of the machine's slows them alike. Gives median seconds. */
export async function inTurns(times: number, contenders: Record<string, () => Promise<Sample>>): Promise<number[]> {
  const entries = Object.entries(contenders);
  const samples = entries.map((): Sample[] => []);
  for (let run = 0; run < times; run++)
    for (const [index, [, measure]] of entries.entries()) samples[index]?.push(await measure());
  return entries.map(([name], index) => row(name, samples[index] ?? []));
}

export function row(name: string, samples: readonly Sample[]): number {
  const seconds = median(samples.map((sample) => sample.seconds));
  const memory = median(samples.flatMap(({ mebibytes }) => mebibytes ?? []));
  const requests = median(samples.map((sample) => sample.requests.length));
  console.log(
    `| ${name} | ${seconds.toPrecision(3)} s | ${Number.isNaN(memory) ? '' : `${Math.round(memory)} MiB`} | ${requests} | ${samples.length} |`,
  );
  return seconds;
}

const figures: string[] = [];

export function figure(name: string, value: number | undefined, unit: string, target: string): void {
  figures.push(`| ${name} | ${value?.toPrecision(3)}${unit} | ${target} |`);
}

export function printFigures(): void {
  console.log(['', '| Figure | Measured | Target |', '|---|---|---|', ...figures].join('\n'));
}
