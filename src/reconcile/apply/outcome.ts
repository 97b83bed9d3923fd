import type { InstanceReport } from '../../results.js';
import type { Attempt } from '../admit/attempts.js';
import type { Change, Step } from '../plan/step.js';
import { aboutOf, goesBack, isChange, withhold } from '../plan/step.js';
import type { Cause } from '../plan/waits.js';

interface Ending {
  /** These are the API server's warnings, and what admission has rewritten. */
  readonly warnings?: readonly string[];
  /** This says how the rollout ended, if it was waited for. */
  readonly rollout?: InstanceReport['rollout'];
  /** The revision that has the change. */
  readonly revision?: number | undefined;
  /** This describes the rollout control that a complete rollout ended under. */
  readonly control?: string | undefined;
}

/** This is what became of a step. */
export type Outcome = Ending &
  (
    | /** The run is a dry run, and a real one would make this change. */ {
        readonly type: 'planned';
        readonly step: Change;
      }
    | { readonly type: 'applied'; readonly step: Change }
    /** `refused` means that the server said no before anything was written. */
    | { readonly type: 'failed'; readonly step: Step; readonly reason: string; readonly refused?: boolean }
    | { readonly type: 'left'; readonly step: Exclude<Step, Change> }
  );

/** This gives the outcome of a step that nothing has been done about. */
export function asPlanned(step: Step): Outcome {
  return isChange(step) ? { type: 'planned', step } : { type: 'left', step };
}

export function leftAlone(change: Change, cause: Cause, reason: string): Outcome {
  return { type: 'left', step: withhold(change, cause, reason) };
}

export function attemptOf(change: Change, outcome: Outcome): Attempt {
  if (outcome.type === 'failed') return { change, state: outcome.refused ? 'refused' : 'failed' };
  return { change, state: outcome.type === 'applied' || outcome.step.type === 'unchanged' ? 'applied' : 'postponed' };
}

/** This gives the outcome of a change that admission has undone, or would undo, in full. */
export function undoneByAdmission(change: Change): Outcome {
  return { type: 'left', step: { type: 'unchanged', ...aboutOf(change) } };
}

/** A rollout that has failed fails its instance, unless the instance is getting another version. */
export function judged(outcome: Outcome): Outcome {
  const { step } = outcome;
  const { standing } = step;
  if (!standing || standing.state === 'rolling' || outcome.type === 'planned') return outcome;
  const { warnings, revision = standing.revision } = outcome;
  const fail = (rollout: 'failed' | 'rolled-back', last?: string): Outcome => ({
    type: 'failed',
    step,
    rollout,
    warnings,
    revision,
    reason: [standing.reason, last].filter(Boolean).join('\n'),
  });
  if (goesBack(step) && standing.state === 'rolled-back') {
    if (outcome.type === 'applied') return fail('rolled-back', outcome.step.reason);
    return fail(
      'failed',
      `It could not be rolled back. ${outcome.type === 'failed' ? outcome.reason : reasonIn(step)}`,
    );
  }
  const keepsPods =
    step.type === 'unchanged' ||
    (outcome.type === 'applied' && !outcome.step.restarts && outcome.step.action !== 'delete');
  return keepsPods
    ? fail('failed', standing.hasNoWayBack ? 'There is no earlier revision to go back to.' : undefined)
    : outcome;
}

function reasonIn(step: Step): string {
  return step.type === 'unchanged' ? '' : (step.reason ?? '');
}
