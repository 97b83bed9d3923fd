import { serviceOf } from '../../config/selector.js';
import { describeKey, describeRef } from '../../kube/resources.js';
import { groupBy } from '../../values.js';
import { recordStepId } from '../plan/deploy.js';
import type { Change, Step } from '../plan/step.js';
import { changeIn, goesBack, isChange, keysWritten, stepKey, withhold } from '../plan/step.js';
import type { AdmitContext, Guard } from './attempts.js';
import { stateOf } from './attempts.js';

// Some changes must follow others. Pods need their secrets, and a delete follows the other changes of its service,
// because the instance may have been renamed.

/** Withholds each change that must follow a step which has failed, or is itself withheld. */
export const withholdDependents: Guard = (steps, context) => {
  const awaited = awaitedSteps(steps);
  const writersOf = writersIn(steps);
  const failedServices = new Set(
    siblingChanges(steps)
      .filter((step) => hasFailed(step, context))
      .map(serviceKey),
  );
  return steps.map((step) => {
    if (!isChange(step) || stateOf(step, context) !== undefined) return step;
    if (step.action === 'delete' && failedServices.has(serviceKey(step))) {
      return withhold(step, 'sibling-failed', `Left running: another instance of ${serviceOf(step.id)} failed.`);
    }
    const missing = awaited(step).find((other) => !mayYetSucceed(other, context));
    if (missing) return withhold(step, 'dependency', describeWait(missing), [missing.id]);
    const { keys = [], id } = step.needs ?? {};
    const unwritten = goesBack(step)
      ? undefined
      : keys.find((key) => !writersOf(key).some((other) => mayYetWrite(other, key, context)));
    if (unwritten === undefined) return step;
    const isLeftOut = id !== undefined && !context.selection.includes({ id, service: serviceOf(id) });
    const end = isLeftOut ? `Name ${id} too, or the whole service.` : 'It goes on once that has been written.';
    return withhold(
      step,
      'dependency',
      `It needs ${describeKey(unwritten)} as the tree has it. ${end}`,
      id === undefined ? [] : [id],
    );
  });
};

/** The changes that have not been attempted, and that follow no change which is still to be made. */
export function startableIn(steps: readonly Step[], context: AdmitContext): Change[] {
  const awaited = awaitedSteps(steps);
  const writersOf = writersIn(steps);
  const isUnfinished = (step: Step): boolean =>
    isChange(step) &&
    (step.isOptional ? (stateOf(step, context) ?? 'running') === 'running' : stateOf(step, context) !== 'applied');
  const busyServices = new Set(
    siblingChanges(steps)
      .filter((step) => (stateOf(step, context) ?? 'running') === 'running')
      .map(serviceKey),
  );
  return steps
    .filter(isChange)
    .filter(
      (change) =>
        stateOf(change, context) === undefined &&
        !awaited(change).some(isUnfinished) &&
        !change.needs?.keys.flatMap(writersOf).some((other) => (stateOf(other, context) ?? 'running') === 'running') &&
        !(change.action === 'delete' && busyServices.has(serviceKey(change))),
    );
}

function awaitedSteps(steps: readonly Step[]): (change: Change) => Step[] {
  let byKey: Map<string, Step> | undefined;
  return ({ after = [] }) =>
    after.flatMap((key) => {
      byKey ??= new Map(steps.map((step) => [stepKey(step), step]));
      return byKey.get(key) ?? [];
    });
}

function writersIn(steps: readonly Step[]): (key: string) => Change[] {
  let byKey: Map<string, { key: string; change: Change }[]> | undefined;
  return (wanted) => {
    byKey ??= groupBy(
      steps
        .filter(isChange)
        .flatMap((change) => keysWritten([...change.prerequisites, ...change.writes]).map((key) => ({ key, change }))),
      ({ key }) => key,
    );
    return byKey.get(wanted)?.map(({ change }) => change) ?? [];
  };
}

function mayYetWrite(writer: Change, key: string, context: AdmitContext): boolean {
  return mayYetSucceed(writer, context) || context.attempts.get(stepKey(writer))?.written?.includes(key) === true;
}

function siblingChanges(steps: readonly Step[]): Change[] {
  return steps.filter(isChange).filter(({ action, part }) => action !== 'delete' && !part);
}

function serviceKey({ subject, id }: Step): string {
  return `${subject} ${serviceOf(id)}`;
}

function hasFailed(step: Step, context: AdmitContext): boolean {
  const state = stateOf(step, context);
  return state === 'failed' || state === 'refused';
}

function mayYetSucceed(step: Step, context: AdmitContext): boolean {
  if (step.type === 'unchanged' || changeIn(step)?.isOptional) return true;
  if (isChange(step)) return !hasFailed(step, context) && stateOf(step, context) !== 'postponed';
  // A secret that this run can't sync is still good enough for pods, if its Secret is in the cluster.
  return step.subject === 'secret' && step.target !== undefined && context.snapshot.get(step.target) !== undefined;
}

function describeWait(step: Step): string {
  const { subject, id, target, part } = step;
  const isFrozen = step.type === 'withheld' && step.cause === 'freeze';
  if (part)
    return `It waits until the blocked delete of ${id} has been noted on its workload. A later pass tries that again.`;
  if (id.startsWith(recordStepId('')))
    return 'It waits until the rollback is on record. A later pass tries that again.';
  if (subject === 'secret' && isFrozen) return `It waits for the secret ${id}, which is frozen.`;
  if (subject === 'secret')
    return `It waits for the secret ${id}, which could not be synced. It goes on once that is mended.`;
  return `It waits until ${target ? describeRef(target) : id} has been written.`;
}
