import { expect, it } from 'vitest';
import { layOut } from '../../src/ui/page/service/plot-layout.js';
import { shortField } from '../../src/ui/page/words.js';

it('plots a value beyond its ceiling above the bound, and breaks the line where a value is missing', () => {
  const { runs, maxY, minY } = layOut({ values: [0, 0.005, null, 0.02], max: 0.01 });
  expect(runs.map((run) => run.map(({ y, isOutside }) => [y < Number(maxY), isOutside]))).toEqual([
    [
      [false, false],
      [false, false],
    ],
    [[true, true]],
  ]);
  expect(minY).toBeUndefined();
});

it('spreads values near a floor over the plot', () => {
  const { runs, minY } = layOut({ values: [1, 0.98], min: 0.99 });
  expect([...runs.flat().map(({ y }) => Math.round(y)), Math.round(Number(minY))]).toEqual([22, 84, 53]);
});

it.each([
  { value: 0, max: 0 },
  { values: [-5, -2], max: -1 },
  { values: [], min: 1, max: 2 },
  { values: Array(30).fill(1e12), min: 0 },
])('keeps %j within the plot', (check) => {
  const { runs, minY = 0, maxY = 0 } = layOut(check);
  const all = [minY, maxY, ...runs.flat().flatMap(({ x, y }) => [x, y])];
  expect(all.filter((each) => !(each >= 0 && each <= 100))).toEqual([]);
});

it.each([
  ['image: host:5000/shop:1.4 → host:5000/shop:1.5', '1.4 → 1.5'],
  ['image: shop:1 → blog:2', 'image: shop:1 → blog:2'],
  ['env LOG_LEVEL', 'env LOG_LEVEL'],
])('shortens %s', (field, short) => {
  expect(shortField(field)).toBe(short);
});
