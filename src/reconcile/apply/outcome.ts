import type { Write } from '../../kube/write.js';
import type { InstanceReport } from '../../results.js';
import { unlessEmpty } from '../../values.js';
import type { Attempt } from '../admit/attempts.js';
import { inParts, waitsIn } from '../plan/parts.js';
import type { Change, Step } from '../plan/step.js';
import {
  aboutOf,
  appliedForHealth,
  changeIn,
  goesBack,
  isChange,
  keysWritten,
  waitsForPods,
  withhold,
} from '../plan/step.js';
import type { Cause } from '../plan/waits.js';

interface Ending {
  /** The API server's warnings, and what admission has rewritten. */
  readonly warnings?: readonly string[];
  /** How the rollout ended, if it was waited for. */
  readonly rollout?: InstanceReport['rollout'];
  /** The revision that has the change. */
  readonly revision?: number | undefined;
  /** Describes the rollout control that a complete rollout ended under. */
  readonly control?: string | undefined;
}

export type Outcome = Ending &
  (
    | /** The run is a dry run, and a real one would make this change. */ {
        readonly type: 'planned';
        readonly step: Change;
      }
    | { readonly type: 'applied'; readonly step: Change }
    /** `refused` means that the server said no before anything was written. */
    | {
        readonly type: 'failed';
        readonly step: Step;
        readonly reason: string;
        readonly refused?: boolean;
        /** What was written before, or beside, the failure. */
        readonly written?: readonly Write[] | undefined;
        /** Why each object of the manifests was not written, by its key. */
        readonly failures?: ReadonlyMap<string, string> | undefined;
      }
    | { readonly type: 'left'; readonly step: Exclude<Step, Change> }
  );

/** The outcome of a step that nothing has been done about. */
export function asPlanned(step: Step): Outcome {
  return isChange(step) ? { type: 'planned', step } : { type: 'left', step };
}

export function leftAlone(change: Change, cause: Cause, reason: string): Outcome {
  return { type: 'left', step: withhold(change, cause, reason) };
}

export function attemptOf(change: Change, outcome: Outcome): Attempt {
  if (outcome.type === 'failed')
    return { change, state: outcome.refused ? 'refused' : 'failed', written: keysWritten(outcome.written ?? []) };
  return { change, state: outcome.type === 'applied' || outcome.step.type === 'unchanged' ? 'applied' : 'postponed' };
}

/** The outcome of a change that admission has undone, or would undo, in full. */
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
    (step.type === 'withheld' && waitsForPods(step)) ||
    (outcome.type === 'applied' &&
      !outcome.step.restarts &&
      outcome.step.action !== 'delete' &&
      appliedForHealth(outcome.step).length === 0);
  return keepsPods
    ? fail('failed', standing.hasNoWayBack ? 'There is no earlier revision to go back to.' : undefined)
    : outcome;
}

function reasonIn(step: Step): string {
  return step.type === 'unchanged' ? '' : (step.reason ?? '');
}

/** Whether the change has been made as far as it can be, and the rest of it waits. */
export function isHalfWay(outcome: Outcome): outcome is Extract<Outcome, { readonly type: 'applied' }> {
  return outcome.type === 'applied' && waitsIn(outcome.step).length > 0;
}

/** A change that has taken several plans, as one outcome. `later` is what a later plan has made of what waited. */
export function withSequel(first: Outcome, later: Outcome): Outcome {
  if (!isHalfWay(first) || later.type === 'planned' || later.step.type === 'invalid') return first;
  const { step } = first;
  const warnings = unlessEmpty([...(first.warnings ?? []), ...(later.warnings ?? [])]);
  if (later.type === 'failed')
    return {
      ...later,
      step,
      warnings,
      revision: first.revision,
      written: [...step.prerequisites, ...step.writes, ...(later.written ?? [])],
    };
  const { step: next } = later;
  const rest = (changeIn(next)?.parts ?? []).map((each) =>
    next.type === 'withheld' ? { ...each, wait: each.wait ?? next } : each,
  );
  const parts = inParts(...step.parts.filter(({ wait }) => !wait), ...rest);
  return { ...first, warnings, step: { ...step, ...parts, edits: step.edits } };
}
