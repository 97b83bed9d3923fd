/** Each trial renders a whole instance, so a trial for each of its many keys would take quadratic time. */
const MOST_TRIALS = 32;

/** Groups what is to be tried. Each item is on its own, unless there are very many. */
export function inBatches<T>(items: readonly T[]): T[][] {
  const size = Math.ceil(items.length / MOST_TRIALS);
  return items.flatMap((_, index) => (index % size === 0 ? [items.slice(index, index + size)] : []));
}
