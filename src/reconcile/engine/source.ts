import type { ObjectRef } from '../../kube/resources.js';
import type { Write } from '../../kube/write.js';
import type { Outcome } from '../apply/outcome.js';
import type { Pass } from '../pass.js';
import type { Answer, Question } from '../plan/evidence.js';
import type { Change } from '../plan/step.js';
import type { History } from '../revisions/history.js';

/** A plan before the guards. A pass has been through them once, with nothing attempted. */
export type Plan = Omit<Pass, 'admission'> & Partial<Pick<Pass, 'admission'>>;

/** What one turn of the engine has left. */
export interface Tick {
  readonly pass: Pass;
  /** Of every step. At a continuous pace, changes that are still to be made count as planned. */
  readonly outcomes: readonly Outcome[];
  /** The histories that the plan had or the turn has written, by service. */
  readonly histories: ReadonlyMap<string, History>;
}

/** Where the engine's input comes from, where its writes go, and when it stops. */
export interface Source {
  /** `undefined` if nothing may be written now. */
  plan(): Promise<Plan | undefined>;
  /** Waits until there may be more to do, and says whether to go on. */
  more(tick: Tick | undefined): Promise<boolean>;
  /** Whether the change may start at this moment. */
  mayStart(change: Change): boolean;
  /** The change will not be made, since the run is ending. No revision is begun for it. */
  isStopping(change: Change): boolean;
  /** Whether what the change was planned from still holds. */
  isCurrent(change: Change, plan: Plan): Promise<boolean>;
  apply(change: Change, plan: Plan, hooks: ApplyHooks): Promise<Outcome>;
  /** Single requests about the records of revisions. What they give or store counts in the plan's snapshot at once. */
  get(ref: ObjectRef, plan: Plan): Promise<unknown>;
  perform(write: Write, plan: Plan): Promise<unknown>;
  /** Adds to the evidence what the engine has found out by itself. */
  learn(question: Question, answer: Answer): void;
  /** A change has ended while the engine was not waiting for it. */
  onEnd?(): void;
}

export interface ApplyHooks {
  /** The change has nothing to do but wait. */
  onWait(): void;
  onWrite(change: Change, write: Write, stored: unknown): void;
}
