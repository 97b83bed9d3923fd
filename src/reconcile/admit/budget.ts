import type { BudgetReport } from '../../results.js';
import { keepsPods } from '../../wrappers/kinds.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import { activeRecordsIn } from '../plan/deploy.js';
import { holdOn } from '../plan/hold.js';
import type { Change, Step } from '../plan/step.js';
import { goesBack, isChange, isOfManifests, unlessAllWait, withhold, withholdParts } from '../plan/step.js';
import type { AdmitContext } from './attempts.js';
import { stateOf } from './attempts.js';

// The bounce budget limits how many instances restart at once for a change of config.

const HOLDERS_NAMED = 10;

/** A restart that config causes, and not new code. One shared default can cause it everywhere. */
function isBounce(change: Change): boolean {
  return change.restarts > 0 && change.action !== 'new-code' && change.action !== 'delete' && !goesBack(change);
}

/** Lets a config bounce start only while the fleet has fewer rollouts than the budget. The steps come in order. */
export function limitBounces(
  steps: readonly Step[],
  context: AdmitContext,
): { steps: readonly Step[]; budget?: BudgetReport } {
  const { target, snapshot, controls, options, attempts } = context;
  if (options.maxBouncing === undefined) return { steps };
  const fleet = snapshot
    .managedWorkloads()
    .filter((workload) => workload.isDeletableBy(target) && !workload.isTerminating);
  const limit = slotsFor(options.maxBouncing, new Set(fleet.map(({ id }) => id)).size);
  // An instance that was rolled back keeps its slot, or a bad change would work through the whole fleet.
  const pinned = new Set(
    activeRecordsIn(context).flatMap(({ history: { service, pins } }) =>
      Object.entries(pins).flatMap(([name, { isByHand }]) => (isByHand ? [] : `${service}.${name}`)),
    ),
  );
  const wasRolledBack = ({ id, rejectedSha }: WorkloadWrapper): boolean => pinned.has(id) || rejectedSha !== undefined;
  const rolling = fleet.filter((workload) => workload.isRollingOut(controls.now) || wasRolledBack(workload));
  const changes = steps
    .filter(isChange)
    .filter(
      (step) =>
        step.subject === 'instance' &&
        (step.restarts > 0 || !isOfManifests(step)) &&
        stateOf(step, context) !== 'refused',
    );
  // The snapshot doesn't show these rollouts yet.
  const starting = [
    ...[...attempts.values()].flatMap(({ change, state }) => (state === 'running' ? change : [])),
    ...changes.filter(
      (change) => change.action === 'new-code' || goesBack(change) || stateOf(change, context) !== undefined,
    ),
  ].filter(({ restarts }) => restarts > 0);
  // No workload's own status tells of manifests, of a canary or of checks.
  const onRecord = activeRecordsIn(context).flatMap(({ history: { service, rollouts } }) =>
    Object.entries(rollouts).flatMap(([name, { objects, criteria }]) =>
      criteria || objects?.some(({ type }) => keepsPods(type)) ? { id: `${service}.${name}` } : [],
    ),
  );
  const holders = new Set(
    [...rolling, ...onRecord, ...starting].map(({ id }) => id).filter((id) => !holdOn(id, context)),
  );

  // A bounce may replace a rollout that is under way, since it may be the fix. One that only scales up has no such claim.
  const scaling = new Set(
    rolling.filter((workload) => workload.isServingOneRevision && !wasRolledBack(workload)).map(({ id }) => id),
  );
  for (const { id } of [...starting, ...onRecord]) scaling.delete(id);
  const hasSlot = (id: string): boolean =>
    holders.has(id) ? !scaling.has(id) || holders.size <= limit : holders.size < limit;

  const deferred = new Set<Step>();
  for (const change of changes) {
    if (isBounce(change) && !hasSlot(change.id)) deferred.add(change);
    else if (isBounce(change) || change.action === 'create') holders.add(change.id);
  }
  const budget = { limit, holders: [...holders].sort() };
  const wait = { cause: 'budget', reason: describeFullBudget(budget), awaited: budget.holders } as const;
  const defer = (change: Change): Step =>
    isOfManifests(change)
      ? unlessAllWait(withholdParts(change, ({ restarts, role }) => Boolean(restarts) || role === 'remove', wait))
      : withhold(change, wait.cause, wait.reason, wait.awaited);
  return { budget, steps: steps.map((step) => (isChange(step) && deferred.has(step) ? defer(step) : step)) };
}

function describeFullBudget({ limit, holders }: BudgetReport): string {
  if (holders.length === 0) return `The bounce budget of ${limit} allows none.`;
  const more = holders.length > HOLDERS_NAMED ? ` and ${holders.length - HOLDERS_NAMED} more` : '';
  return `The bounce budget of ${limit} is taken by ${holders.slice(0, HOLDERS_NAMED).join(', ')}${more}.`;
}

/** A share of a small fleet is still one slot. */
function slotsFor(budget: number | `${number}%`, fleetSize: number): number {
  if (typeof budget === 'number') return budget;
  const share = Number.parseFloat(budget);
  return share > 0 ? Math.max(1, Math.floor((share * fleetSize) / 100)) : 0;
}
