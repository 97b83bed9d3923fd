import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../errors.js';
import { ApiError, ConnectionError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import { describeRef, refTo } from '../../kube/resources.js';
import { Conflict, changesCluster, NOT_YET, perform, type Write } from '../../kube/write.js';
import { type Change, instead, isChange, type NoChange, type Step } from '../plan/step.js';
import { keyOf } from '../read/snapshot.js';

/** Two passes that create one instance at once can collide on each of its objects. */
const MAX_ATTEMPTS = 8;

const OVERTAKEN = 'It changed after the plan was made, and is left to the next pass.';

interface Progress {
  /** As it was planned. What is carried out may have been planned anew. */
  readonly change: Change;
  readonly onWait: (() => void) | undefined;
  wrote: boolean;
}

export interface ApplierOptions {
  /** Reads the instance again, and plans it anew. Gives `undefined` if that can't be done. */
  replan(change: Change): Promise<Step | undefined>;
  /** `stored` is the server's answer. */
  onWrite?(change: Change, write: Write, stored: unknown): void;
  /** Once aborted, no write is started. */
  readonly signal?: AbortSignal | undefined;
}

/** Carries out single steps. Whatever goes wrong is the step's outcome, and never stops another. */
export class Applier {
  private readonly prerequisites = new Map<string, Promise<unknown>>();
  private lostServer: string | undefined;
  private check: Promise<void> | undefined;

  constructor(
    private readonly client: KubeClient,
    private readonly options: ApplierOptions,
  ) {}

  /** Why nothing new is being started. */
  get stopped(): string | undefined {
    const reason: unknown = this.options.signal?.reason;
    if (!this.options.signal?.aborted) return this.lostServer;
    return reason instanceof UserError ? reason.problem : 'The pass was interrupted';
  }

  /** The same, but only if that has left something undone. */
  whyCutShort(outcomes: readonly Step[]): string | undefined {
    return outcomes.some((step) => !isChange(step) && step.deferredBy === 'stop') ? this.stopped : undefined;
  }

  /** Gives `change` itself if it was made. `onWait` is told when only waiting is left for now. */
  async apply(change: Change, onWait?: () => void): Promise<Step> {
    const progress: Progress = { change, wrote: false, onWait };
    try {
      return await this.untilSettled(progress);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      if (error instanceof ConnectionError) await this.checkServer();
      const refused = error instanceof ApiError && !progress.wrote;
      return { ...instead(change, 'failed', error.message), refused };
    }
  }

  private async untilSettled(progress: Progress): Promise<Step> {
    const { change } = progress;
    for (let next = change, attempt = 1; ; attempt++) {
      try {
        return (await this.attempt(next, progress)) ?? change;
      } catch (error) {
        if (!(error instanceof Conflict)) throw error;
        if (attempt === MAX_ATTEMPTS) throw new UserError(error.message, 'Find what else keeps writing to it.');
      }
      const step = next.action === 'delete' ? undefined : await this.options.replan(next);
      if (!step) return instead(change, 'skipped', OVERTAKEN);
      if (!isChange(step)) return step.action === 'blocked' ? step : change;
      // Only what the plan admitted may restart pods or delete.
      if (step.action === 'delete') return change;
      if (step.restarts > 0 && change.restarts === 0 && step.action !== change.action)
        return instead(step, 'deferred', OVERTAKEN);
      next = step;
    }
  }

  /** One request may hang on a webhook. Only a server that answers nothing is a reason to stop. */
  private checkServer(): Promise<void> {
    this.check ??= this.client
      .get(refTo('Namespace', undefined, 'default'))
      .then(
        () => undefined,
        (error: unknown) =>
          error instanceof ConnectionError ? error.problem.replace(/^Could not read .*?: /, '') : undefined,
      )
      .then((lost) => {
        this.lostServer ??= lost;
        this.check = undefined;
      });
    return this.check;
  }

  private async attempt({ prerequisites, writes }: Change, progress: Progress): Promise<NoChange | undefined> {
    const { change } = progress;
    const interrupted = (): NoChange => ({ ...instead(change, 'deferred', `${this.stopped}.`), deferredBy: 'stop' });
    for (const write of prerequisites) {
      if (this.stopped) return interrupted();
      await this.provide(write);
    }
    for (const write of writes) {
      let stored: unknown = NOT_YET;
      for (let waited = 0; stored === NOT_YET; ) {
        if (this.stopped) return interrupted();
        stored = await perform(this.client, write);
        if (stored !== NOT_YET) break;
        if (write.verb !== 'await-gone' || waited >= write.patienceMs) {
          return instead(change, 'deferred', `${describeRef(write.ref)} is still being deleted. A later pass goes on.`);
        }
        progress.onWait?.();
        const pause = Math.min(50 + waited / 4, 2000);
        waited += pause;
        await sleep(pause);
      }
      progress.wrote ||= changesCluster(write);
      if (changesCluster(write)) this.options.onWrite?.(change, write, stored);
    }
    return undefined;
  }

  /** Once for all who need it. That someone else has just made it is as good. */
  private provide(write: Write): Promise<unknown> {
    const key = keyOf(write.ref);
    const started =
      this.prerequisites.get(key) ??
      perform(this.client, write).catch((error: unknown) => {
        if (!(error instanceof Conflict)) throw error;
        if (write.verb === 'create') return;
        this.prerequisites.delete(key);
        throw error;
      });
    this.prerequisites.set(key, started);
    return started;
  }
}
