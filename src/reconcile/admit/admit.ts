import { serviceOf } from '../../config/selector.js';
import type { BudgetReport } from '../../results.js';
import type { PlanInput } from '../plan/context.js';
import { asOnePart } from '../plan/parts.js';
import type { Change, Step } from '../plan/step.js';
import { changeIn, inOrder, isChange, marksBlockedDelete, partAhead, unlessAllWait } from '../plan/step.js';
import { CAUSES } from '../plan/waits.js';
import type { Attempts, Guard } from './attempts.js';
import { limitBounces } from './budget.js';
import { blockRenamesOverClaims, keepClaims } from './claims.js';
import {
  deleteInstancesFirst,
  keepIfInDoubt,
  keepIfOtherProfile,
  keepManifestsInUse,
  keepWhatOthersName,
} from './deletes.js';
import { startableIn, withholdDependents } from './dependencies.js';
import { respectFreezes } from './freeze.js';
import { respectHolds } from './holds.js';
import { enforceKillThreshold } from './kill-threshold.js';
import { blockIfNamespaceIsDropped, blockIfSettingsAreLost, blockIfStateIsMisplaced } from './lost-settings.js';
import { blockOlderCommits } from './older-commit.js';
import { keepOperators } from './operators.js';
import { limitRate } from './rate-limit.js';
import { sizeSuccessors } from './successor-size.js';
import { awaitSuccessors } from './successors.js';

// Runs the guards. A pass, `--wait` and the daemon all ask `admit` which of the planned changes may be made.

export interface Admission {
  /** Every step, in the order in which changes are made. */
  readonly steps: readonly Step[];
  /** The changes that have not been attempted, and wait for no other. */
  readonly startable: readonly Change[];
  readonly budget: BudgetReport | undefined;
}

/** They judge the whole fleet, whichever shard this is. */
const FLEET_GUARDS: readonly Guard[] = [
  blockIfSettingsAreLost,
  blockIfStateIsMisplaced,
  blockIfNamespaceIsDropped,
  keepWhatOthersName,
  keepIfInDoubt,
  keepIfOtherProfile,
  respectHolds,
  blockRenamesOverClaims,
  enforceKillThreshold,
  keepClaims,
  blockOlderCommits,
  respectFreezes,
  sizeSuccessors,
  awaitSuccessors,
  keepManifestsInUse,
  keepOperators,
  deleteInstancesFirst,
];

/** Decides which changes go ahead. It is pure, and is asked again whenever an attempt has ended. */
export function admit(
  planned: readonly Step[],
  input: PlanInput,
  attempts: Attempts = new Map(),
  recentDeletes: readonly Change[] = [],
): Admission {
  const context = { ...input, attempts, recentDeletes };
  const guarded = FLEET_GUARDS.reduce((steps, guard) => guard(steps, context), planned)
    .filter((step) => !isOrphanStep(step) || input.selection.mayInclude(serviceOf(step.id)))
    .map(unlessAllWait);
  const inScope = input.options.onlyDeletes ? guarded.flatMap(deletingPart) : guarded;
  // A change that can't be made takes no place under a limit. One that a limit defers may then hold up others.
  const { steps: budgeted, budget } = limitBounces(inOrder(withholdDependents(inScope, context)), context);
  const steps = withholdDependents(limitRate(withPartsAhead(budgeted), context), context);
  return { steps, budget, startable: startableIn(steps, context) };
}

function withPartsAhead(steps: readonly Step[]): readonly Step[] {
  const ahead = steps.flatMap(
    (step) =>
      (step.type === 'withheld' && CAUSES[step.cause].letsPartsPass && step.change && partAhead(step.change)) || [],
  );
  return ahead.length > 0 ? inOrder([...steps, ...ahead]) : steps;
}

function isOrphanStep(step: Step): boolean {
  return changeIn(step)?.orphan !== undefined || (step.type === 'withheld' && step.isOrphan === true);
}

/** `cleanup_kubernetes_jobs` only deletes. It begins a `downthenup` move, and `setup_kubernetes_job` ends it. */
function deletingPart(step: Step): Step[] {
  if (!isChange(step)) return step.bundle ? [] : [step];
  if (step.action === 'delete' || marksBlockedDelete(step)) return [step];
  const clearing = step.move?.clearing;
  if (!clearing?.writes.length) return [];
  return [
    { ...step, ...asOnePart('remove', clearing), action: 'delete', bundle: undefined, prerequisites: [], after: [] },
  ];
}
