interface Timed {
  readonly time: bigint;
}

interface Head<T> {
  readonly stream: AsyncIterator<T>;
  readonly rank: number;
  readonly item: T;
}

/** Merges streams that are each in the order of time. It holds one item of each, so long logs take no memory. */
export async function* mergeByTime<T extends Timed>(streams: readonly AsyncIterator<T>[]): AsyncGenerator<T> {
  // The earliest comes last. Of two with the same time, that is the one of the earlier stream.
  const heads: Head<T>[] = [];
  const add = (head: Head<T> | undefined): void => {
    if (head) heads.splice(placeOf(head, heads), 0, head);
  };
  for (const head of await Promise.all(streams.map(headOf))) add(head);
  for (let earliest = heads.pop(); earliest; earliest = heads.pop()) {
    yield earliest.item;
    add(await headOf(earliest.stream, earliest.rank));
  }
}

async function headOf<T>(stream: AsyncIterator<T>, rank: number): Promise<Head<T> | undefined> {
  const next = await stream.next();
  return next.done ? undefined : { stream, rank, item: next.value };
}

function placeOf({ item, rank }: Head<Timed>, heads: readonly Head<Timed>[]): number {
  let [low, high] = [0, heads.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    const other = heads[middle];
    if (other && (other.item.time === item.time ? other.rank > rank : other.item.time > item.time)) low = middle + 1;
    else high = middle;
  }
  return low;
}
