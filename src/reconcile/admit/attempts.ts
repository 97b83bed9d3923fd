import type { PlanInput } from '../plan/context.js';
import type { Change, Step } from '../plan/step.js';
import { stepKey } from '../plan/step.js';

export interface Attempt {
  readonly change: Change;
  /**
   * `refused` is a failure that wrote nothing, so the change gives up its place under the limits.
   * `postponed` is a change that neither succeeded nor failed, and is not to be started again yet.
   */
  readonly state: 'running' | 'applied' | 'failed' | 'refused' | 'postponed';
  /** The keys of the objects that a failed change did write. */
  readonly written?: readonly string[] | undefined;
}

export type Attempts = ReadonlyMap<string, Attempt>;

export interface AdmitContext extends PlanInput {
  readonly attempts: Attempts;
  /** The orphans that the daemon has deleted lately. They count towards the kill threshold. */
  readonly recentDeletes: readonly Change[];
}

/** A guard gives the steps back in the same order, with some of them withheld. */
export type Guard = (steps: readonly Step[], context: AdmitContext) => readonly Step[];

export function stateOf(step: Step, { attempts }: AdmitContext): Attempt['state'] | undefined {
  return attempts.size === 0 ? undefined : attempts.get(stepKey(step))?.state;
}
