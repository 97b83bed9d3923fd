import { UserError } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import { isStarting, statusWord } from '../../kube/pod-status.js';
import type { LogQuery } from '../../kube/pods.js';
import { sleepUnlessAborted } from '../../timing.js';
import { count } from '../../values.js';
import { OperationFailed } from '../failure.js';
import type { InstancePod } from '../read/pods.js';
import type { Selected } from '../select.js';
import type { LogLine, LogSource } from './container.js';
import { ContainerLog, hasLog, statusOf } from './container.js';
import { mergeByTime } from './merge.js';
import type { ContainerChoice } from './sources.js';
import { containerNames, selectedPods, sourcesOf, whyNoLog } from './sources.js';

export interface LogsRequest extends ContainerChoice, Pick<LogQuery, 'since' | 'tail' | 'previous' | 'follow'> {
  readonly maxPods: number;
  readonly signal: AbortSignal;
  /** Chooses among the pods, each time that they are listed. */
  pick?(pods: readonly InstancePod[]): InstancePod[];
  /** The next line is read once this has settled, so a slow reader slows the logs. */
  onLine(line: LogLine): Promise<void>;
  /** Told each message once. */
  onWarning(message: string): void;
}

const POLL_MS = 2000;

export class Logs {
  /** Some log could not be read in full. */
  hasFailed = false;
  private readonly logs = new Map<string, ContainerLog>();
  /** The logs that are being followed. */
  private readonly open = new Map<string, Promise<void>>();
  private readonly warned = new Set<string>();

  constructor(
    private readonly client: KubeClient,
    private readonly selected: Selected,
    private readonly request: LogsRequest,
  ) {}

  /** Shows what has been written so far, in the order of time. */
  async showHistory(): Promise<void> {
    const { previous, tail, signal, onLine } = this.request;
    const sources = this.checked(await this.pods());
    const readable = previous
      ? sources.filter((source) => statusOf(source)?.lastState.terminated)
      : this.started(sources);
    if (previous && readable.length === 0)
      throw new OperationFailed('No container has been restarted', 'Leave out --previous.');
    for await (const line of mergeByTime(
      readable.map((source) => this.logOf(source).history(source, { previous, tail })),
    )) {
      if (signal.aborted) return;
      await onLine(line);
    }
  }

  /** Goes on from there until the signal, through new pods, restarts and outages. */
  async follow(): Promise<void> {
    const { signal } = this.request;
    while (!signal.aborted) {
      try {
        this.openNew(sourcesOf(await this.pods(), this.request));
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        this.warnOf(error.message);
      }
      await sleepUnlessAborted(POLL_MS, signal);
    }
  }

  private async pods(): Promise<InstancePod[]> {
    const pods = await selectedPods(this.client, this.selected);
    return this.request.pick?.(pods) ?? pods;
  }

  private openNew(sources: readonly LogSource[]): void {
    const listed = new Set(sources.map(keyOfSource));
    for (const key of this.logs.keys()) if (!listed.has(key) && !this.open.has(key)) this.logs.delete(key);
    for (const source of this.started(sources)) {
      const [key, log] = [keyOfSource(source), this.logOf(source)];
      if (this.open.has(key) || !log.mayHaveMore(source)) continue;
      this.open.set(
        key,
        this.show(log.more(source)).finally(() => this.open.delete(key)),
      );
    }
  }

  private async show(lines: AsyncIterable<LogLine>): Promise<void> {
    for await (const line of lines) await this.request.onLine(line);
  }

  private checked(pods: readonly InstancePod[]): LogSource[] {
    const { follow, maxPods, container } = this.request;
    const [only, another] = this.selected.instances;
    const none = `${only && !another ? only.id : 'The selection'} has no pods`;
    if (pods.length === 0 && !follow)
      throw new OperationFailed(none, '"aldente status" says why, and --follow waits for some.');
    if (pods.length === 0) this.warnOf(`${none} yet.`);
    if (pods.length > maxPods)
      throw new UserError(
        `There are ${count(pods.length, 'pod')}, and each log takes a connection`,
        'Select fewer, or raise --max-pods.',
      );
    const sources = sourcesOf(pods, this.request);
    if (sources.length > 0 || pods.length === 0) return sources;
    const names = new Set(pods.flatMap(({ pod }) => containerNames(pod)));
    throw new OperationFailed(`No pod has a container ${container}`, `Use one of ${[...names].join(', ')}.`);
  }

  private started(sources: readonly LogSource[]): LogSource[] {
    for (const source of sources) {
      // While following, only a pod that is in trouble is worth a word.
      const isOnItsWay = this.request.follow && isStarting(statusWord(source.pod));
      if (!hasLog(source) && !isOnItsWay && !source.pod.metadata.deletionTimestamp) this.warnOf(whyNoLog(source));
    }
    return sources.filter(hasLog);
  }

  private logOf(source: LogSource): ContainerLog {
    const { since, signal } = this.request;
    const onError = (message: string): void => {
      this.hasFailed = true;
      this.warnOf(message);
    };
    const log = this.logs.get(keyOfSource(source)) ?? new ContainerLog(this.client, { since, signal, onError });
    this.logs.set(keyOfSource(source), log);
    return log;
  }

  private warnOf(message: string): void {
    if (this.warned.has(message) || this.request.signal.aborted) return;
    this.warned.add(message);
    this.request.onWarning(message);
  }
}

/** A StatefulSet's new pod has the name of the old one, and another uid. */
function keyOfSource({ pod, container }: LogSource): string {
  return `${pod.metadata.uid}/${container}`;
}
