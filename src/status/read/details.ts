// Reads what takes a request for each pod: events, logs and hosts.
import PQueue from 'p-queue';
import { UserError } from '../../errors.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import { listEvents } from '../../kube/events.js';
import { getLive } from '../../kube/live.js';
import { allContainers, type ContainerStatus, logTail, type Pod } from '../../kube/pods.js';
import { refTo } from '../../kube/resources.js';
import { hasLogs, hasPreviousLogs } from '../containers.js';
import type { ContainerLogs, Missed, PodDetails } from '../observation.js';
import { PART_TIMEOUT_MS, type Parts, TimedOut, within } from './parts.js';

const HOSTNAME_LABEL = 'yelp.com/hostname';
const REQUESTS_AT_ONCE = 32;

export class DetailReader {
  // The queues are separate, so that a dead node's logs can't hold up the events.
  private readonly queues = {
    events: new PQueue({ concurrency: REQUESTS_AT_ONCE }),
    logs: new PQueue({ concurrency: REQUESTS_AT_ONCE }),
    nodes: new PQueue({ concurrency: REQUESTS_AT_ONCE }),
  };

  constructor(
    private readonly client: KubeClient,
    private readonly parts: Parts,
    private readonly now: number,
  ) {}

  async details(pods: readonly Pod[], logLines: number): Promise<Map<Pod, PodDetails>> {
    return new Map(await Promise.all(pods.map(async (pod) => [pod, await this.detailsOf(pod, logLines)] as const)));
  }

  async hostnames(pods: readonly Pod[]): Promise<Map<string, string>> {
    const hostnames = new Map<string, string>();
    const read = async (name: string): Promise<void> => {
      const node = await getLive(this.client, refTo('Node', undefined, name));
      hostnames.set(name, node?.labels[HOSTNAME_LABEL] ?? name);
    };
    const nodes = new Set(pods.flatMap(({ spec }) => spec.nodeName || []));
    await Promise.all(Array.from(nodes, (name) => this.attempt('nodes', () => read(name))));
    return hostnames;
  }

  private async detailsOf(pod: Pod, logLines: number): Promise<PodDetails> {
    const { namespace, name, uid } = pod.metadata;
    const containers = logLines > 0 ? allContainers(pod).filter(hasLogs) : [];
    const [events, logs] = await Promise.all([
      this.attempt('events', () => listEvents(this.client, { kind: 'Pod', namespace, name, uid })),
      Promise.all(containers.map(async (one) => [one.name, await this.logsOf(pod, one, logLines)] as const)),
    ]);
    return { events, logs: new Map(logs) };
  }

  private async logsOf(pod: Pod, container: ContainerStatus, lines: number): Promise<ContainerLogs> {
    const read = (previous: boolean): Promise<string[] | Missed> =>
      this.attempt('logs', () => logTail(this.client, pod, container.name, { lines, previous }));
    const [current, previous] = await Promise.all([
      read(false),
      hasPreviousLogs(container, this.now) ? read(true) : undefined,
    ]);
    return { current, previous };
  }

  /** The time in the queue counts, so that the wait doesn't grow with the number of pods. */
  private async attempt<T>(what: keyof typeof this.queues, read: () => Promise<T>): Promise<T | Missed> {
    const queue = this.queues[what];
    try {
      return await within(PART_TIMEOUT_MS.others, what, queue.add(read));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      if (error instanceof TimedOut) queue.clear();
      // A container that hasn't started has no log, and a pod may have gone since it was listed.
      const nothingThere = what === 'logs' && error instanceof ApiError && [400, 404].includes(error.status);
      if (!nothingThere) this.parts.note(what, error);
      return { error: error.message, timedOut: error instanceof TimedOut };
    }
  }
}
