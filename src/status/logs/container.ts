import { UserError } from '../../errors.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { ContainerStatus, LogQuery } from '../../kube/pods.js';
import { allContainers, timedLog } from '../../kube/pods.js';
import type { InstancePod } from '../read/pods.js';
import type { TimedLine } from './cursor.js';
import { LogCursor, parseLine } from './cursor.js';

export interface LogLine extends TimedLine {
  readonly source: LogSource;
}

export interface LogSource extends InstancePod {
  readonly container: string;
}

export interface LogReading {
  /** The time is in milliseconds since the epoch. */
  readonly since: number | undefined;
  readonly signal: AbortSignal;
  onError(message: string): void;
}

export function statusOf({ pod, container }: LogSource): ContainerStatus | undefined {
  return allContainers(pod).find(({ name }) => name === container);
}

/** A container that waits to be restarted still has the log of its last run. */
export function hasLog(source: LogSource): boolean {
  const status = statusOf(source);
  return Boolean(status?.state.running ?? status?.state.terminated ?? status?.lastState.terminated);
}

/** Reads one container's log, over as many connections and restarts as it takes. It gives each line once. */
export class ContainerLog {
  private cursor = new LogCursor(false);
  /** The restart count of the run that was last opened. */
  private run = 0;
  /** That run had ended before it was read to its end, so nothing more can come of it. */
  private isDrained = false;
  private failures = 0;

  constructor(
    private readonly client: KubeClient,
    private readonly reading: LogReading,
  ) {}

  /** What the container has written so far. */
  async *history(source: LogSource, { tail, previous }: Pick<LogQuery, 'tail' | 'previous'>): AsyncGenerator<LogLine> {
    this.cursor = new LogCursor(tail !== undefined);
    this.run = statusOf(source)?.restartCount ?? 0;
    // Even with no line wanted, the last one tells where the new ones start.
    for await (const line of this.read(source, { previous, tail: tail === 0 ? 1 : tail })) if (tail !== 0) yield line;
  }

  mayHaveMore(source: LogSource): boolean {
    const status = statusOf(source);
    return (
      hasLog(source) && (!this.isDrained || status?.restartCount !== this.run || status.state.running !== undefined)
    );
  }

  /** What it writes from where the last reading ended, until it stops or the connection does. */
  async *more(source: LogSource): AsyncGenerator<LogLine> {
    const { restartCount = 0, state, lastState } = statusOf(source) ?? {};
    const failures = this.failures;
    // The last words of the run before may have come while nothing was reading.
    if (restartCount > this.run && lastState?.terminated) yield* this.read(source, { previous: true });
    this.run = restartCount;
    yield* this.read(source, { follow: true });
    this.isDrained = state?.running === undefined && this.failures === failures;
  }

  private async *read(source: LogSource, query: LogQuery): AsyncGenerator<LogLine> {
    const { signal, onError } = this.reading;
    const { since = 0, isNew } = this.cursor.resume();
    const from = Math.max(since, this.reading.since ?? 0) || undefined;
    try {
      for await (const text of timedLog(this.client, source.pod, source.container, { ...query, since: from }, signal)) {
        const line = parseLine(text);
        if (!line) onError(`The kubelet says of ${source.pod.metadata.name}: ${text}`);
        else if (isNew(line)) yield { ...line, source };
      }
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      this.failures++;
      // The pod may have gone since it was listed.
      if (!signal.aborted && !(error instanceof ApiError && error.reason === 'NotFound')) onError(error.message);
    }
  }
}
