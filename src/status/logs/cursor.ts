import { groupBy } from '../../values.js';

// How far one container's log has been shown. A log can only be opened again at a whole second, so some lines come
// twice.

/** A line as the kubelet sends it when it is asked for timestamps. */
export interface TimedLine {
  /** The time is in nanoseconds since the epoch. */
  readonly time: bigint;
  readonly timestamp: string;
  readonly text: string;
}

const SECOND = 1_000_000_000n;
const TIMESTAMP = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d) /;

/** `undefined` for a line with no time, which is the kubelet's own and not the container's. */
export function parseLine(line: string): TimedLine | undefined {
  const [head = '', whole, fraction = '', zone] = TIMESTAMP.exec(line) ?? [];
  const ms = Date.parse(`${whole}${zone}`);
  if (head === '' || Number.isNaN(ms)) return undefined;
  const time = BigInt(ms) * 1_000_000n + BigInt(fraction.padEnd(9, '0'));
  return { time, timestamp: head.trimEnd(), text: line.slice(head.length) };
}

export interface Resumption {
  /** Where to open the log, in milliseconds. It is `undefined` if no line has been seen. */
  readonly since: number | undefined;
  /** Notes the line, and says whether it is seen for the first time. */
  isNew(line: TimedLine): boolean;
}

export class LogCursor {
  /**
   * The lines of the last two seconds, by second. Those of stdout and stderr are not always in the order of their
   * times.
   */
  private readonly recent = new Map<bigint, string[]>();
  private first: bigint | undefined;
  private latestSecond = 0n;

  /** With `isTail`, what came before the first line was left out on purpose, and stays out. */
  constructor(private readonly isTail: boolean) {}

  resume(): Resumption {
    const start = this.recent.size > 0 ? (this.latestSecond - 1n) * SECOND : undefined;
    const floor = this.isTail && this.first !== undefined && this.first > (start ?? 0n) ? this.first : (start ?? 0n);
    const expected = groupBy([...this.recent.values()].flat(), String);
    return {
      since: start === undefined ? undefined : Number(start / 1_000_000n),
      isNew: (line) => {
        const key = `${line.time} ${line.text}`;
        if (line.time < floor || expected.get(key)?.pop() !== undefined) return false;
        this.note(line.time, key);
        return true;
      },
    };
  }

  private note(time: bigint, key: string): void {
    this.first ??= time;
    const second = time / SECOND;
    const lines = this.recent.get(second) ?? [];
    lines.push(key);
    this.recent.set(second, lines);
    if (second <= this.latestSecond) return;
    this.latestSecond = second;
    for (const earlier of this.recent.keys()) if (earlier < second - 1n) this.recent.delete(earlier);
  }
}
