import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../errors.js';
import { ApiError, ConnectionError } from '../../kube/api-error.js';
import type { KubeClient, WriteOptions } from '../../kube/client.js';
import type { ObjectRef } from '../../kube/resources.js';
import { describeKey, describeRef, keyOf } from '../../kube/resources.js';
import type { Write } from '../../kube/write.js';
import { Conflict, changesCluster, NOT_YET, perform, unlessRefused } from '../../kube/write.js';
import type { Clock } from '../../timing.js';
import { backoffMs, SYSTEM_CLOCK } from '../../timing.js';
import type { Part } from '../plan/parts.js';
import { waitsIn } from '../plan/parts.js';
import type { Change, Step } from '../plan/step.js';
import { changeIn, isChange, isOfManifests, partAhead, unlessAllWait, withhold, withholdParts } from '../plan/step.js';
import { untilWebhookAgrees, wayFor } from './make-way.js';
import type { Outcome } from './outcome.js';
import { leftAlone, undoneByAdmission } from './outcome.js';
import { pauseAfter } from './pause.js';
import { findRewrites } from './rewrites.js';
import type { SecretWriter } from './secret-writer.js';

/** Two passes that create one instance at once can collide on each of its objects. */
const MAX_ATTEMPTS = 8;
const POLLING = { firstMs: 50, longestMs: 1000 };
export const OVERTAKEN = 'It changed after the plan was made, and is left to the next pass.';

export const STALE_TREE =
  'Its files have changed since this pass read them. The next pass deploys them as they are now.';

interface Progress {
  /** The change as it was admitted. What is carried out may have been planned again. */
  readonly change: Change;
  readonly onWait: (() => void) | undefined;
  readonly warnings: Set<string>;
  readonly written: Write[];
  /** Why each object of the manifests was not written, by its key. */
  readonly failures: Map<string, string>;
  /** A conflict may come from an earlier try of our own write, whose answer was lost. */
  hadConflict: boolean;
  /** Admission has let some write through as it was. */
  tookEffect: boolean;
}

export interface ApplierOptions {
  /** Reads the objects again and plans the step again. It gives `undefined` if that can't be done. */
  replan(change: Change): Promise<Step | undefined>;
  /** Whether the files that the change was planned from have changed since. */
  isStale?(change: Change): boolean;
  /** `stored` is the server's answer. */
  onWrite?(change: Change, write: Write, stored: unknown): void;
  /** Once this is aborted, no write is started. */
  readonly signal?: AbortSignal | undefined;
  readonly secrets?: SecretWriter | undefined;
  readonly clock?: Clock | undefined;
}

/** Carries out single changes. Whatever goes wrong is that change's outcome, and never stops another. */
export class Applier {
  private readonly prerequisites = new Map<string, Promise<unknown>>();
  private lostServer: string | undefined;
  private check: Promise<void> | undefined;

  constructor(
    private readonly client: KubeClient,
    private readonly options: ApplierOptions,
  ) {}

  get stopped(): string | undefined {
    const reason: unknown = this.options.signal?.reason;
    if (!this.options.signal?.aborted) return this.lostServer;
    return reason instanceof UserError ? reason.problem : 'The pass was interrupted';
  }

  /** Why the applier stopped, if that has left something undone. */
  whyCutShort(outcomes: readonly Outcome[]): string | undefined {
    return outcomes.some(({ step }) => step.type === 'withheld' && step.cause === 'stopped') ? this.stopped : undefined;
  }

  /** `onWait` is called when the change has nothing to do but wait. */
  async apply(change: Change, onWait?: () => void): Promise<Outcome> {
    const progress: Progress = {
      change,
      onWait,
      warnings: new Set(),
      written: [],
      failures: new Map(),
      hadConflict: false,
      tookEffect: false,
    };
    const outcome = await this.settle(progress);
    return progress.warnings.size > 0 ? { ...outcome, warnings: [...progress.warnings] } : outcome;
  }

  private async settle(progress: Progress): Promise<Outcome> {
    const { change } = progress;
    try {
      return await this.untilSettled(progress);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      if (error instanceof ConnectionError) await this.checkServer();
      return {
        type: 'failed',
        step: change,
        reason: error.message,
        written: progress.written,
        refused:
          error instanceof ApiError &&
          !error.mayHaveTakenEffect &&
          progress.written.length === 0 &&
          !progress.hadConflict,
      };
    }
  }

  private async untilSettled(progress: Progress): Promise<Outcome> {
    const { change } = progress;
    const applied = { type: 'applied', step: change } as const;
    for (let next = change, attempt = 1; ; attempt++) {
      try {
        if (progress.written.length === 0 && this.options.isStale?.(change))
          return leftAlone(change, 'stale-tree', STALE_TREE);
        return (
          (await this.attempt(next, progress)) ??
          (progress.written.length > 0 && !progress.tookEffect ? undoneByAdmission(change) : applied)
        );
      } catch (error) {
        if (!(error instanceof Conflict)) throw error;
        progress.hadConflict = true;
        if (attempt === MAX_ATTEMPTS) throw new UserError(error.message, 'Find what else keeps writing to it.');
      }
      const fresh = next.action === 'delete' ? undefined : await this.options.replan(next);
      const step = fresh && unlessAllWait(admittedPart(fresh, change));
      if (!step) return leftAlone(change, 'overtaken', OVERTAKEN);
      if (step.type === 'invalid') throw new UserError(step.reason);
      // If all that is left is to delete a predecessor, then this change has been made.
      if (step.type === 'unchanged' || changeIn(step)?.action === 'delete') return applied;
      if (step.type === 'withheld' && step.change && waitsIn(step.change).length > 0 && step.change.writes.length === 0)
        return applied;
      if (step.type === 'withheld')
        return change.part ? leftAlone(change, 'overtaken', OVERTAKEN) : { type: 'left', step };
      // Only a change that the guards have admitted may restart pods.
      if (step.restarts > 0 && change.restarts === 0 && step.action !== change.action)
        return leftAlone(step, 'not-admitted', OVERTAKEN);
      next = step;
    }
  }

  /** One request may hang on a webhook. Only a server that answers nothing is a reason to stop. */
  private checkServer(): Promise<void> {
    this.check ??= this.client
      .discover('/api')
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

  /** Gives an outcome only if the change was left unfinished. */
  private async attempt(next: Change, progress: Progress): Promise<Outcome | undefined> {
    const { change, onWait, failures } = progress;
    const options = { onWarning: (text: string): void => void progress.warnings.add(text) };
    if (this.stopped) return this.interrupted(change);
    const send =
      (next.secret && (await this.options.secrets?.open(next.secret, onWait))) ??
      ((write: Write) => perform(this.client, write, options));
    const isByObject = isOfManifests(next);
    const noting =
      (ref: ObjectRef | undefined) =>
      (error: unknown): undefined => {
        if (!isByObject || !ref || !(error instanceof ApiError)) throw error;
        failures.set(keyOf(ref), error.message);
      };

    failures.clear();
    for (const write of next.prerequisites) {
      if (this.stopped) return this.interrupted(change);
      await this.provide(write, change, options).catch(noting(write.ref));
      progress.tookEffect = true;
    }
    for (const { role, ref, needs = [], writes } of next.parts.filter(({ wait }) => !wait)) {
      const missing = role === 'remove' ? [...failures.keys()][0] : needs.find((key) => failures.has(key));
      if (ref && missing !== undefined && writes.length > 0) {
        failures.set(keyOf(ref), `${describeRef(ref)} was left as it is, because of ${describeKey(missing)}.`);
        continue;
      }
      const unfinished = await this.sendAll(writes, send, next, progress).catch(noting(ref));
      if (unfinished) return unfinished;
    }
    if (failures.size === 0) return undefined;
    const written = [...next.prerequisites.filter(({ ref }) => !failures.has(keyOf(ref))), ...progress.written];
    const reason = [...failures.values()].join('\n');
    return {
      type: 'failed',
      step: change,
      reason,
      written,
      failures,
      refused: written.length === 0 && !progress.hadConflict,
    };
  }

  private async sendAll(
    writes: readonly Write[],
    send: (write: Write) => Promise<unknown>,
    made: Change,
    progress: Progress,
  ): Promise<Outcome | undefined> {
    const { change, onWait } = progress;
    const clock = this.options.clock ?? SYSTEM_CLOCK;
    for (const write of writes) {
      if (write.verb === 'pause') {
        onWait?.();
        await pauseAfter(this.client, write.ref, clock, this.options.signal);
      }
      let stored: unknown = NOT_YET;
      for (let waited = 0, looks = 0; stored === NOT_YET; looks++) {
        if (this.stopped) return this.interrupted(change);
        stored = await send(write).catch(async (error: unknown) => {
          const deletion = await wayFor(this.client, write, error);
          await this.afterWrite(made, deletion, await send(deletion), progress);
          return untilWebhookAgrees(() => send(write));
        });
        if (stored !== NOT_YET) break;
        if (!('patienceMs' in write) || waited >= write.patienceMs) {
          const what =
            write.verb === 'await-gone'
              ? `${describeRef(write.ref)} is still being deleted`
              : `The kind ${write.ref.type.kind} is not served yet`;
          return leftAlone(change, 'terminating', `${what}. A later pass goes on.`);
        }
        onWait?.();
        const pause = backoffMs(POLLING, looks);
        waited += pause;
        await sleep(pause);
      }
      if (changesCluster(write)) await this.afterWrite(made, write, stored, progress);
    }
    return undefined;
  }

  private interrupted(change: Change): Outcome {
    return leftAlone(change, 'stopped', `${this.stopped}.`);
  }

  private async afterWrite(made: Change, write: Write, stored: unknown, progress: Progress): Promise<void> {
    progress.written.push(write);
    this.options.onWrite?.(progress.change, write, stored);
    const { warning, note, isUndone } = findRewrites(made, write, stored);
    progress.tookEffect ||= !isUndone;
    if (warning) progress.warnings.add(warning);
    if (!note) return;
    // Without the note, the next pass only makes the same write again.
    const noted = await unlessRefused(perform(this.client, note));
    if (noted !== undefined) this.options.onWrite?.({ ...made, action: 'related' }, note, noted);
  }

  /** Makes a prerequisite once, for all the changes that need it. It is as good if someone else has just created it. */
  private provide(write: Write, change: Change, options: WriteOptions): Promise<unknown> {
    const key = `${write.verb} ${keyOf(write.ref)}`;
    const started =
      this.prerequisites.get(key) ??
      perform(this.client, write, options).then(
        (stored) => this.options.onWrite?.(change, write, stored),
        (error: unknown) => {
          if (!(error instanceof Conflict)) throw error;
          if (write.verb !== 'patch') return;
          this.prerequisites.delete(key);
          throw error;
        },
      );
    this.prerequisites.set(key, started);
    return started;
  }
}

/** A step that has been planned again has not been through the guards, so it may do no more than the admitted one. */
function admittedPart(fresh: Step, admitted: Change): Step {
  const change = changeIn(fresh);
  if (!change || (fresh.type === 'withheld' && fresh.cause === 'other-deployer')) return fresh;
  const deletesMore =
    (change.orphan !== undefined && !admitted.orphan) ||
    (change.unexposes?.length ?? 0) > (admitted.unexposes?.length ?? 0);
  const isAsAdmitted = !admitted.part || (admitted.bundle?.restores !== undefined && change.restarts === 0);
  if (isAsAdmitted && !deletesMore)
    return isChange(fresh) && isOfManifests(fresh) ? withWaitsOf(admitted, fresh) : fresh;
  return partAhead(change) ?? withhold(admitted, 'overtaken', OVERTAKEN);
}

function withWaitsOf(admitted: Change, fresh: Change): Change {
  return admitted.parts.reduce((change, { wait, role, ref }) => {
    const isSame = (each: Part): boolean =>
      each.role === role && each.ref !== undefined && ref !== undefined && keyOf(each.ref) === keyOf(ref);
    return wait ? withholdParts(change, isSame, wait) : change;
  }, fresh);
}
