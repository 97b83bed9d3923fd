// Steps as plain JSON: what the library returns, and what every output is made from.
import type { ObjectRef } from '../../kube/resources.js';
import { changesCluster, type Write } from '../../kube/write.js';
import {
  ACTIONS,
  type Action,
  type InstanceReport,
  type ObjectName,
  type Report,
  type WriteReport,
} from '../../results.js';
import { isChange, type Step } from '../plan/step.js';
import { changesIn, fieldChanges } from './changes.js';

function nameOf({ type, namespace, name }: ObjectRef): ObjectName {
  return { kind: type.kind, namespace, name };
}

export function reportWrites(writes: readonly Write[]): WriteReport[] {
  return writes.filter(changesCluster).map(({ verb, ref }) => ({ verb, ...nameOf(ref) }));
}

const reports = new WeakMap<Step, InstanceReport>();

/** Each step is reported once, however many ask: the log, its event, and the result. */
export function reportStep(step: Step): InstanceReport {
  const known = reports.get(step) ?? describeStep(step);
  reports.set(step, known);
  return known;
}

function describeStep(step: Step): InstanceReport {
  const { id, action, reason, target } = step;
  const change = isChange(step) ? step : step.wanted;
  const instance = id.slice(id.indexOf('.') + 1);
  const changes = change?.edits.flatMap((edit) => changesIn(edit, instance)) ?? [];
  const restarts = change?.restarts ?? 0;
  const kind = target?.type.kind ?? '';
  const unexplained =
    change?.action === 'config-bounce' &&
    change.desired !== undefined &&
    !changes.some((field) => field.kind === kind && field.field !== 'replicas');
  const drift = step.drift?.map((found) => ({ ...found, path: ['spec', 'template', ...found.path] })) ?? [];
  return {
    id,
    action,
    planned: isChange(step) ? undefined : change?.action,
    reason: reason ?? (unexplained ? 'No field changed: the cause is a rotated secret or a forced bounce.' : undefined),
    object: target && nameOf(target),
    rollout: step.rollout,
    restartsPods: restarts > 0,
    pods: restarts,
    changes,
    drift: fieldChanges(kind, drift, instance),
    writes: isChange(step) ? reportWrites([...step.prerequisites, ...step.writes]) : [],
    problems: step.problems ?? [],
  };
}

export function report(
  about: Omit<Report, 'instances' | 'summary' | 'restarts' | 'ok'>,
  steps: readonly Step[],
): Report {
  const instances = steps.map(reportStep);
  const summary: Partial<Record<Action, number>> = {};
  for (const action of ACTIONS) summary[action] = instances.filter((instance) => instance.action === action).length;
  const restarting = instances.filter(({ restartsPods, planned, rollout }) => restartsPods && (!planned || rollout));
  return {
    ok: !summary.failed && !summary.blocked && !about.stopped,
    ...about,
    summary,
    restarts: { instances: restarting.length, pods: restarting.reduce((sum, { pods }) => sum + pods, 0) },
    instances,
  };
}
