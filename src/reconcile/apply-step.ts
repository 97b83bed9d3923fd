import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../errors.js';
import { ConnectionError } from '../kube/api-error.js';
import type { KubeClient } from '../kube/client.js';
import { describeRef, refTo } from '../kube/resources.js';
import { Conflict, perform, type Write } from '../kube/write.js';
import { keyOf } from './snapshot.js';
import { type Change, instead, isChange, type NoChange, type Step } from './step.js';

/** Two passes that create one instance at once can collide on each of its objects. */
const MAX_ATTEMPTS = 8;

export interface ApplierOptions {
  /** Reads the instance again, and plans it anew. Gives `undefined` if that can't be done. */
  replan(change: Change): Promise<Step | undefined>;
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

  /** Gives `change` itself if it was made. `onWait` is told when only waiting is left for now. */
  async apply(change: Change, onWait?: () => void): Promise<Step> {
    let next = change;
    try {
      for (let attempt = 1; ; attempt++) {
        try {
          const unfinished = await this.attempt(next, onWait);
          return unfinished ? { ...unfinished, wanted: change } : change;
        } catch (error) {
          if (!(error instanceof Conflict)) throw error;
          if (attempt === MAX_ATTEMPTS)
            return instead(
              change,
              'failed',
              `${error.message}. It changes as fast as it is read: find what else writes to it.`,
            );
        }
        const step = next.action === 'delete' ? undefined : await this.options.replan(next);
        if (!step)
          return instead(change, 'skipped', 'It changed after the plan was made, and is left to the next pass.');
        if (!isChange(step)) return step.action === 'blocked' || step.action === 'held' ? step : change;
        // Only what the plan admitted may restart pods or delete.
        if (step.action === 'delete') return change;
        if (step.restarts > 0 && change.restarts === 0 && step.action !== change.action) {
          return instead(step, 'deferred', 'It changed after the plan was made, and is left to the next pass.');
        }
        next = step;
      }
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      if (error instanceof ConnectionError) await this.checkServer();
      return instead(change, 'failed', error.message);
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

  private async attempt(change: Change, onWait: (() => void) | undefined): Promise<NoChange | undefined> {
    const interrupted = (): NoChange => ({ ...instead(change, 'deferred', `${this.stopped}.`), deferredBy: 'stop' });
    for (const write of change.prerequisites) {
      if (this.stopped) return interrupted();
      await this.provide(write);
    }
    for (const write of change.writes) {
      for (let waited = 0; ; ) {
        if (this.stopped) return interrupted();
        if (await perform(this.client, write)) break;
        if (write.verb !== 'await-gone' || waited >= write.patienceMs) {
          return instead(change, 'deferred', `${describeRef(write.ref)} is still being deleted. A later pass goes on.`);
        }
        onWait?.();
        const pause = Math.min(50 + waited / 4, 2000);
        waited += pause;
        await sleep(pause);
      }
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
