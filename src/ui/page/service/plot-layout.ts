import type { CheckReport } from '../../../results.js';

/** A watch has this many, so the line grows from the left as it goes. */
const CHECKPOINTS = 20;

/** In percent of the plot, from its top left. */
export interface Point {
  readonly x: number;
  readonly y: number;
  readonly isOutside: boolean;
}

export interface PlotLayout {
  /** A checkpoint with no value ends a run. */
  readonly runs: readonly (readonly Point[])[];
  readonly minY: number | undefined;
  readonly maxY: number | undefined;
}

export function layOut({ values, value, min, max }: Pick<CheckReport, 'values' | 'value' | 'min' | 'max'>): PlotLayout {
  const series = values?.length ? values : [value ?? null];
  const numbers = [...series, min, max].filter((each) => typeof each === 'number');
  // A ceiling is best seen from zero. A floor such as 0.99 is not.
  const low = Math.min(...numbers, min === undefined ? 0 : min);
  const high = Math.max(...numbers, low);
  const yOf = (number: number): number => (high === low ? 50 : 84 - (62 * (number - low)) / (high - low));

  const runs: Point[][] = [[]];
  for (const [index, each] of series.entries()) {
    if (each === null) runs.push([]);
    else
      runs.at(-1)?.push({
        x: 3 + (94 * index) / (Math.max(series.length, CHECKPOINTS) - 1),
        y: yOf(each),
        isOutside: each > (max ?? each) || each < (min ?? each),
      });
  }
  return {
    runs: runs.filter((run) => run.length > 0),
    minY: min === undefined ? undefined : yOf(min),
    maxY: max === undefined ? undefined : yOf(max),
  };
}
