import { setMaxListeners } from 'node:events';
import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../errors.js';
import { OperationFailed } from '../../status/failure.js';
import { Logs } from '../../status/logs/logs.js';
import type { InstancePod } from '../../status/read/pods.js';
import { untilAborted } from '../../timing.js';
import { byCodePoint } from '../../values.js';
import type { LogEntry } from '../api.js';
import type { Found } from './find.js';
import type { Asked } from './request.js';
import { HttpError } from './request.js';

const MOST = { pods: 10, tail: 1000, bytes: 10_000_000, ms: 30 * 60_000, lineLength: 16_384 };
/** A chatty pod gets no more of the thread than this. */
const BATCH = { lines: 100, restMs: 25 };

/** Checks the request, and gives the function that writes the stream. That ends when its reader goes, and never rejects. */
export function logsOf({ client, selected, service }: Found, asked: Asked): (out: Writable) => Promise<void> {
  const [instance, podName, container] = [asked.text('instance'), asked.text('pod'), asked.text('container')];
  const instances = selected.instances.filter((each) => each.instance === (instance ?? each.instance));
  if (instance !== undefined && instances.length === 0) {
    const known = selected.instances.map((each) => each.instance).join(', ') || 'none';
    throw new HttpError(404, `${service} has no instance ${JSON.stringify(instance)}`, `It has ${known}.`);
  }
  const previous = asked.toggle('previous', false);
  const follow = asked.toggle('follow', true) && !previous;
  const tail = asked.number('tail', 100, MOST.tail);

  return async (out) => {
    const stream = new LogStream(out);
    const notice = (text: string): void => void stream.send({ type: 'notice', text });
    const logs = new Logs(
      client,
      { ...selected, instances },
      {
        ...{ container, allContainers: false, previous, follow, tail, maxPods: MOST.pods, signal: stream.signal },
        pick: picker(podName, notice),
        onLine: ({ timestamp: time, text, source }) =>
          stream.send({
            type: 'line',
            time,
            pod: source.pod.metadata.name,
            container: source.container,
            text: text.slice(0, MOST.lineLength),
          }),
        onWarning: notice,
      },
    );
    try {
      await untilAborted(
        logs.showHistory().then(() => (follow ? logs.follow() : undefined)),
        stream.signal,
      );
    } catch (error) {
      // The fix of a failed operation names a flag of the command.
      notice(error instanceof OperationFailed ? `${error.problem}.` : messageOf(error));
    }
    stream.end('done');
  };
}

/** A pod that has been picked stays so, and the newest take the places that are free. */
function picker(
  name: string | undefined,
  notice: (text: string) => void,
): (pods: readonly InstancePod[]) => InstancePod[] {
  let picked: Set<string> | undefined;
  return (all) => {
    const pods = all.filter(({ pod }) => pod.metadata.name === (name ?? pod.metadata.name));
    // An address outlives its pod.
    if (!picked && pods.length === 0 && all.length > 0)
      throw new HttpError(404, `There is no pod ${JSON.stringify(name)} now`, 'Choose another.');
    if (!picked && pods.length > MOST.pods)
      notice(`Only ${MOST.pods} of ${pods.length} pods are shown. Choose one to see another.`);
    const rank = ({ pod: { metadata } }: InstancePod): string =>
      `${Number(picked?.has(metadata.uid) ?? 0)} ${metadata.creationTimestamp}`;
    const chosen = pods.sort((left, right) => byCodePoint(rank(right), rank(left))).slice(0, MOST.pods);
    picked = new Set(chosen.map(({ pod }) => pod.metadata.uid));
    return chosen;
  };
}

/** A slow reader slows only its own logs: nothing more is read until what was sent has left. */
class LogStream {
  private readonly stop = new AbortController();
  readonly signal = this.stop.signal;
  private readonly timer = setTimeout(() => this.end('limit'), MOST.ms);
  private bytes = 0;
  private lines = 0;
  private wait: Promise<unknown> = Promise.resolve();

  constructor(private readonly out: Writable) {
    setMaxListeners(0, this.signal);
    out.once('close', () => this.end('done'));
    if (out.destroyed) this.end('done');
  }

  async send(entry: LogEntry): Promise<void> {
    if (this.signal.aborted) return;
    const line = `${JSON.stringify(entry)}\n`;
    this.bytes += Buffer.byteLength(line);
    if (this.bytes > MOST.bytes) return this.end('limit');
    const written = new Promise((resolve) => this.out.write(line, resolve));
    if (++this.lines % BATCH.lines === 0) this.wait = Promise.all([written, sleep(BATCH.restMs)]);
    else if (this.out.writableNeedDrain) this.wait = written;
    await untilAborted(this.wait, this.signal).catch(() => {});
  }

  end(reason: 'done' | 'limit'): void {
    if (this.signal.aborted) return;
    clearTimeout(this.timer);
    this.stop.abort();
    this.out.end(`${JSON.stringify({ type: 'end', reason } satisfies LogEntry)}\n`);
  }
}
