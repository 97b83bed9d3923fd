import { instanceOf } from '../../config/selector.js';
import { CONFIG_DIGEST } from '../../format/label-keys.js';
import type { Write } from '../../kube/write.js';
import { changesCluster } from '../../kube/write.js';
import type { Action, FieldChange, InstanceReport, Report, WriteReport } from '../../results.js';
import { ACTIONS } from '../../results.js';
import { groupBy } from '../../values.js';
import { shortKind } from '../../wrappers/kinds.js';
import type { Edit } from '../../wrappers/update.js';
import type { Outcome } from '../apply/outcome.js';
import { jointWait, waitsIn } from '../plan/parts.js';
import type { Change, Step } from '../plan/step.js';
import { changeIn, isChange, isInCanary, isOfManifests, stepKey } from '../plan/step.js';
import { CAUSES } from '../plan/waits.js';
import { changesIn, describeChange, fieldChanges } from './changes.js';
import { objectNameOf, objectsIn, stepsOf } from './steps.js';

// Turns outcomes into plain JSON. The library returns this, and every output is made from it.

export function reportWrites(writes: readonly Write[]): WriteReport[] {
  return writes.filter(changesCluster).map((write) => ({ verb: reportedVerb(write), ...objectNameOf(write.ref) }));
}

function reportedVerb(write: Write): string {
  return write.verb !== 'apply' ? write.verb : write.uid === undefined ? 'create' : 'patch';
}

export function actionOf({ type, step }: Outcome): Action {
  if (type === 'failed' || step.type === 'invalid') return 'failed';
  if (step.type === 'unchanged') return step.drift?.length ? 'drift' : 'unchanged';
  if (step.type === 'withheld') return CAUSES[step.cause].action;
  const wait = jointWait(waitsIn(step));
  const action = wait && CAUSES[wait.cause].action;
  // A change that is under way counts as made, unless the rest of it takes a person or is the delete itself.
  const staysOut = action !== 'deferred' || (step.action === 'delete' && !step.deletesPredecessor);
  return action && staysOut ? action : step.action;
}

const changesByStep = new WeakMap<Change, FieldChange[]>();

/** Worked out once, however many ask: the log, the event and the report. */
export function fieldChangesOf(change: Change): FieldChange[] {
  const known =
    changesByStep.get(change) ?? withoutFileNames(change.edits.flatMap((edit) => namedChangesIn(edit, change)));
  changesByStep.set(change, known);
  return known;
}

/**
 * Names the fields that change. Only the image has its values, since more people may read events and logs than
 * workloads.
 */
export function changedFieldNames(change: Change): string[] {
  return fieldChangesOf(change)
    .filter(({ field }) => field !== '' || (change.bundle !== undefined && isOfManifests(change)))
    .map((each) => {
      if (each.field === '')
        return `${each.kind} ${each.after === null ? `${each.before} deleted` : `${each.after} created`}`;
      return each.field === 'image' ? describeChange(each) : each.field;
    });
}

/** Where several objects of one kind can be meant, a change names its object. */
function namedChangesIn(edit: Edit, { subject, id, target, bundle, edits }: Change): FieldChange[] {
  const { type, name } = edit.ref;
  const changes = changesIn(edit, instanceOf(id), subject === 'secret' || type.kind === target?.type.kind);
  const hasSeveral = (kinds: readonly string[]): boolean => kinds.filter((kind) => kind === type.kind).length > 1;
  const isAmbiguous =
    bundle !== undefined &&
    (!bundle.primary ||
      hasSeveral(bundle.members.map(({ kind }) => kind)) ||
      hasSeveral(edits.map(({ ref }) => ref.type.kind)));
  const prefix = `${shortKind(type.kind)} `;
  const named = (field: string): string =>
    field.startsWith(prefix) && edit.before !== undefined ? `${prefix}${name} ${field.slice(prefix.length)}` : field;
  return isAmbiguous ? changes.map((change) => ({ ...change, field: named(change.field) })) : changes;
}

/** A changed config file shows as its lines. The new name of its ConfigMap only repeats that. */
function withoutFileNames(changes: FieldChange[]): FieldChange[] {
  return changes.some(({ field }) => field.startsWith('file '))
    ? changes.filter(({ field }) => !/^volume .* configMap\.(name|items)/.test(field))
    : changes;
}

export function reportOutcome(outcome: Outcome): InstanceReport {
  const { step, rollout } = outcome;
  const { id, target, drift = [] } = step;
  const change = changeIn(step);
  const isMade = outcome.type === 'applied' || outcome.type === 'planned';
  const restarts = outcome.type === 'failed' && isInCanary(step) ? 0 : (change?.restarts ?? 0);
  const { standing } = step;
  const failure =
    standing && standing.state !== 'rolling' && !rollout
      ? [`Its rollout of revision ${standing.revision} has failed. ${standing.reason}`]
      : [];
  const warnings = [...(step.warnings ?? []), ...(outcome.warnings ?? []), ...failure];
  return {
    id,
    action: actionOf(outcome),
    planned: isMade && actionOf(outcome) === change?.action ? undefined : change?.action,
    reason: outcome.type === 'failed' ? outcome.reason : withControl(reasonOf(step), outcome.control),
    object: target && objectNameOf(target),
    rollout,
    revision: outcome.revision,
    trial: standing?.trial,
    restartsPods: restarts > 0,
    pods: restarts,
    changes: change ? fieldChangesOf(change) : [],
    drift: drift.flatMap(({ kind, differences }) =>
      fieldChanges(kind, differences, instanceOf(id), kind === target?.type.kind),
    ),
    writes: reportWrites(
      isMade && change
        ? [...change.prerequisites, ...change.writes]
        : outcome.type === 'failed'
          ? (outcome.written ?? [])
          : [],
    ),
    steps: change && stepsOf(change),
    objects: change && isOfManifests(change) ? objectsIn(change, outcome) : undefined,
    problems: step.problems ?? [],
    warnings: warnings.length > 0 ? warnings : undefined,
  };
}

/** A partial step is reported within the withheld step that it is a part of. */
export function reportOutcomes(outcomes: readonly Outcome[]): InstanceReport[] {
  const parts = groupBy(
    outcomes.filter(({ step }) => step.part),
    ({ step }) => stepKey({ ...step, part: undefined }),
  );
  const whole = outcomes
    .filter(({ step }) => !step.part)
    .map((outcome) => {
      const own = (parts.size > 0 && parts.get(stepKey(outcome.step))) || [];
      parts.delete(stepKey(outcome.step));
      return own.map(reportOutcome).reduce(withPart, reportOutcome(outcome));
    });
  // A shard also notes the blocked deletes of the other shards.
  return [
    ...whole,
    ...[...parts.values()]
      .flat()
      .filter(({ type }) => type === 'failed')
      .map(reportOutcome),
  ];
}

function withPart(whole: InstanceReport, part: InstanceReport): InstanceReport {
  const warnings = [...(whole.warnings ?? []), ...(part.warnings ?? [])];
  const merged = {
    ...whole,
    writes: [...part.writes, ...whole.writes],
    warnings: warnings.length > 0 ? warnings : undefined,
  };
  if (part.action === 'failed') return { ...merged, action: 'failed', reason: `${whole.reason}\n${part.reason}` };
  const isWithheldToo = part.planned !== undefined && part.reason !== undefined && !whole.reason?.includes(part.reason);
  if (isWithheldToo && whole.reason) return { ...merged, reason: `${whole.reason}\n${part.reason}` };
  if (part.restartsPods && !part.planned)
    return { ...merged, reason: `${whole.reason}\nThe earlier pods restart, for a rotated secret.` };
  if (part.writes.length === 0 || part.changes.length === 0) return merged;
  if (part.reason) return { ...merged, reason: [part.reason, whole.reason].filter(Boolean).join(' ') };
  if (!whole.planned) return merged;
  const passed = part.changes.map((change) =>
    change.field
      ? describeChange(change)
      : `${shortKind(change.kind)} ${change.after === null ? 'deleted' : 'created'}`,
  );
  return {
    ...merged,
    reason: `${whole.reason}\n${whole.object ? 'Only the pod template waits' : 'Only the deletes wait'}. This goes ahead: ${passed.join('; ')}.`,
  };
}

function withControl(reason: string | undefined, control: string | undefined): string | undefined {
  return control === undefined || reason?.includes(control) ? reason : [reason, control].filter(Boolean).join('\n');
}

export function reasonOf(step: Step): string | undefined {
  const wait = isChange(step) ? jointWait(waitsIn(step)) : undefined;
  return [ownReasonOf(step), wait?.reason].filter(Boolean).join('\n') || undefined;
}

function ownReasonOf(step: Step): string | undefined {
  if (step.type === 'unchanged') {
    const [edited] = step.drift ?? [];
    const isOfPods = edited?.kind === step.target?.type.kind && edited?.differences[0]?.path[1] !== 'suspend';
    const what = isOfPods ? 'pod template' : edited?.kind;
    return edited && `Its ${what} was edited. --repair-drift puts it back.`;
  }
  if (
    step.reason !== undefined ||
    !isChange(step) ||
    !step.bundle?.primary ||
    step.subject !== 'instance' ||
    step.action !== 'config-bounce'
  )
    return step.reason;
  if (fieldChangesOf(step).some(({ field }) => field.endsWith(CONFIG_DIGEST)))
    return 'A ConfigMap has changed that its pods read at their start, or that its restart_with names.';
  const isExplained = fieldChangesOf(step).some(
    ({ kind, field }) => (kind === step.target?.type.kind && field !== 'replicas') || field.startsWith('file '),
  );
  return isExplained ? undefined : 'No field changed: the cause is a rotated secret or a forced bounce.';
}

export function summarize(actions: readonly Action[]): Report['summary'] {
  return Object.fromEntries(ACTIONS.map((action) => [action, actions.filter((each) => each === action).length]));
}

export function report(
  about: Omit<Report, 'instances' | 'summary' | 'restarts' | 'ok'>,
  outcomes: readonly Outcome[],
): Report {
  const instances = reportOutcomes(outcomes);
  const summary = summarize(instances.map(({ action }) => action));
  const restarting = instances.filter(doesRestart);
  return {
    ok: !summary.failed && !summary.blocked && !about.stopped,
    ...about,
    summary,
    restarts: { instances: restarting.length, pods: restarting.reduce((sum, { pods }) => sum + pods, 0) },
    instances,
  };
}

/** A change that failed half way may have written its pod template all the same. */
export function doesRestart({ restartsPods, planned, rollout, action, writes, objects }: InstanceReport): boolean {
  const wroteWorkload = writes.some(({ kind }) => /^(Deployment|StatefulSet|DaemonSet)$/.test(kind));
  return (
    restartsPods &&
    (!planned || rollout !== undefined || ((action === 'failed' || objects !== undefined) && wroteWorkload))
  );
}
