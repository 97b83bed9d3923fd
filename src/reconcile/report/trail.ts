import type { Run } from '../../config/target.js';
import type { KubeClient } from '../../kube/client.js';
import type { Listener } from '../engine/events.js';
import { DeployLog } from './deploy-log.js';
import { EventRecorder } from './kube-events.js';

/** The traces that a deploy leaves for others: Kubernetes' Events, and PaaSTA's deploy log. */
export class Trail {
  private events: EventRecorder | undefined;
  private readonly logs = new WeakMap<Run, DeployLog>();

  constructor(
    private readonly client: KubeClient,
    private readonly onWarning: (message: string) => void,
  ) {}

  readonly listener: Listener = (event) => {
    if (event.type !== 'wrote') return;
    const { change, write, stored, run } = event;
    this.events ??= new EventRecorder(this.client, this.onWarning);
    this.events.onWrite(change, write, stored);
    const log = this.logs.get(run) ?? new DeployLog(run, this.onWarning);
    this.logs.set(run, log);
    log.onWrite(change, write);
  };

  /** Sends the Events that have gathered. */
  async flush(): Promise<void> {
    const { events } = this;
    this.events = undefined;
    await events?.flush();
  }
}
