import type { Clock } from '../../timing.js';
import type { Admission } from '../admit/admit.js';
import { admit } from '../admit/admit.js';
import type { Attempt } from '../admit/attempts.js';
import { STALE_TREE } from '../apply/applier.js';
import type { Outcome } from '../apply/outcome.js';
import { attemptOf, leftAlone } from '../apply/outcome.js';
import { waitsIn } from '../plan/parts.js';
import type { Change } from '../plan/step.js';
import { changeIn, goesBack, isChange, marksBlockedDelete, partAhead, rankOf, stepKey } from '../plan/step.js';
import { Backoff, backoffKey, GRACE_MS } from './backoff.js';
import { RecentDeletes, removesInstance } from './recent-deletes.js';
import type { Plan } from './source.js';

/** When admitted changes start, and when one that has been tried is tried again. */
export interface Pace {
  /** A turn of the engine then ends without waiting for its changes. */
  readonly isContinuous: boolean;
  begin(plan: Plan): void;
  /** Nothing may be written for a while. */
  pause(): void;
  admit(plan: Plan, inFlight: readonly Change[]): Admission;
  /** The changes to start now. */
  choose(admission: Admission, startable: readonly Change[]): Change[];
  /** `outcome` is `undefined` if the change turned out to be out of date. */
  ended(change: Change, outcome: Outcome | undefined): void;
  outcomeOf(change: Change): Outcome | undefined;
}

function running(inFlight: readonly Change[]): [string, Attempt][] {
  return inFlight.map((change) => [stepKey(change), { change, state: 'running' }]);
}

/**
 * The pace of a pass: one rank at a time, so no config bounce starts before the new code is out, and a refused write
 * passes its place under a limit on to another. A change is tried once in a run, however many plans that makes.
 */
export class OnceEach implements Pace {
  readonly isContinuous = false;
  private tried = new Map<string, Attempt & { readonly outcome: Outcome }>();

  begin({ planned }: Plan): void {
    if (this.tried.size === 0) return;
    const wanted = planned
      .flatMap((step) => changeIn(step) ?? [])
      .flatMap((change) => [change, partAhead(change) ?? []].flat());
    const keys = new Map(wanted.map((change) => [stepKey(change), backoffKey(change)]));
    const stands = ([key, { change, state }]: [string, Attempt]): boolean =>
      state !== 'postponed' &&
      !(state === 'applied' && waitsIn(change).length > 0) &&
      keys.get(key) === backoffKey(change);
    this.tried = new Map([...this.tried].filter(stands));
  }

  pause(): void {}

  admit({ planned, input, admission }: Plan, inFlight: readonly Change[]): Admission {
    const attempts = new Map<string, Attempt>([...this.tried, ...running(inFlight)]);
    return (attempts.size === 0 && admission) || admit(planned, input, attempts);
  }

  choose(_: Admission, startable: readonly Change[]): Change[] {
    const [first] = startable;
    return startable.filter((change) => first && rankOf(change) === rankOf(first));
  }

  ended(change: Change, outcome: Outcome = leftAlone(change, 'stale-tree', STALE_TREE)): void {
    this.tried.set(stepKey(change), { ...attemptOf(change, outcome), outcome });
  }

  outcomeOf(change: Change): Outcome | undefined {
    return this.tried.get(stepKey(change))?.outcome;
  }
}

/** The pace of the daemon: each plan replaces what waits, a failed change backs off, and a delete has a grace. */
export class Continuous implements Pace {
  readonly isContinuous = true;
  /** When a change that is waiting for the clock may start. */
  wakeAt = Infinity;
  private readonly backoff = new Backoff();
  private readonly recentDeletes = new RecentDeletes();
  private graceEnds = new Map<string, number>();

  constructor(private readonly clock: Clock) {}

  begin(): void {
    this.wakeAt = Infinity;
  }

  pause(): void {
    this.graceEnds.clear();
  }

  admit({ planned, input }: Plan, inFlight: readonly Change[]): Admission {
    const recent = [
      ...this.recentDeletes.asOf(planned, input, this.clock.elapsed()),
      ...inFlight.filter(removesInstance),
    ];
    // A change that keeps failing must not keep its place in the bounce budget while it backs off.
    const resting = this.backoff
      .current(planned)
      .filter(({ notBefore }) => !this.hasPassed(notBefore))
      .map(({ change, hasFailed }): [string, Attempt] => [
        stepKey(change),
        { change, state: hasFailed ? 'refused' : 'postponed' },
      ]);
    const admission = admit(planned, input, new Map([...resting, ...running(inFlight)]), recent);
    this.backoff.keepOnly(new Set([...admission.steps.filter((step) => changeIn(step)), ...inFlight].map(stepKey)));
    return admission;
  }

  choose({ steps }: Admission, startable: readonly Change[]): Change[] {
    // The grace of a delete runs only while the guards let it through.
    const deletes = steps
      .filter(isChange)
      .filter(
        (change) =>
          change.action === 'delete' ||
          change.orphan ||
          (change.unexposes?.length && !goesBack(change)) ||
          marksBlockedDelete(change),
      )
      .map(stepKey);
    const end = this.clock.elapsed() + GRACE_MS;
    this.graceEnds = new Map(deletes.map((key) => [key, this.graceEnds.get(key) ?? end]));
    return startable.filter((change) => this.hasPassed(this.graceEnds.get(stepKey(change))));
  }

  ended(change: Change, outcome: Outcome | undefined): void {
    this.backoff.tried(change, outcome?.type === 'failed', this.clock.elapsed());
    if (outcome?.type === 'applied') this.recentDeletes.applied(change, this.clock.elapsed());
  }

  outcomeOf(): undefined {
    return undefined;
  }

  /** Also sets the alarm for a time that is still to come. */
  private hasPassed(time: number | undefined): boolean {
    if (time === undefined || time <= this.clock.elapsed()) return true;
    this.wakeAt = Math.min(this.wakeAt, time);
    return false;
  }
}
