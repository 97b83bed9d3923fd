import type { NotifySetting } from '../../config/edition2/notify.js';
import type { Run } from '../../config/target.js';
import { messageOf } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import type { Clock } from '../../timing.js';
import { SYSTEM_CLOCK } from '../../timing.js';
import type { Listener } from '../engine/events.js';
import type { Dispatcher } from './dispatcher.js';

export interface NotifierOptions {
  readonly clock?: Clock | undefined;
  readonly env?: NodeJS.ProcessEnv | undefined;
  readonly by?: string | undefined;
}

/** A cluster's own list takes the place of the tree's. */
export function notifySettingsOf({ settings: { edition2 }, cluster }: Run): readonly NotifySetting[] {
  return edition2?.clusters.get(cluster)?.notify ?? edition2?.notify ?? [];
}

/** Tells webhooks of the engine's events. Until the settings have `notify`, it loads nothing and does nothing. */
export class Notifier {
  private dispatcher: Promise<Dispatcher> | undefined;

  /** `output` gets the warnings. `run` is for events that come before any plan. */
  constructor(
    private readonly client: KubeClient,
    private readonly options: NotifierOptions,
    private readonly output: Listener,
    private run?: Run,
  ) {}

  readonly listener: Listener = (event) => {
    if (event.type === 'planned') this.run = event.pass.sources.run;
    const { run, client, onWarning } = this;
    const settings = run ? notifySettingsOf(run) : [];
    if (!run || (settings.length === 0 && !this.dispatcher)) return;
    const { clock = SYSTEM_CLOCK, env = process.env, by } = this.options;
    this.dispatcher ??= import('./dispatcher.js').then(
      ({ Dispatcher }) => new Dispatcher(client, { clock, env, by, onWarning }),
    );
    this.dispatcher.then((dispatcher) => dispatcher.take(event, run, settings)).catch(this.warnOf);
  };

  /** Sends what has gathered. Never rejects, and takes a few seconds at most. */
  async close(): Promise<void> {
    const { dispatcher } = this;
    this.dispatcher = undefined;
    await dispatcher?.then((loaded) => loaded.close()).catch(this.warnOf);
  }

  private readonly onWarning = (message: string): void => this.output({ type: 'warning', message });

  private readonly warnOf = (error: unknown): void =>
    this.onWarning(`A notification was not sent. ${messageOf(error)}`);
}
