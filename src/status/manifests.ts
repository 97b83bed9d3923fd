import type { Bundle } from '../format/bundle.js';
import { changeIn } from '../reconcile/plan/step.js';
import type { Hold } from '../reconcile/read/controls.js';
import type { InstanceSummary } from '../results.js';
import { count } from '../values.js';
import { describeHold } from './glance.js';
import type { Plan } from './read/plan.js';
import { summaryOf } from './view.js';

// A service's manifests have no workload. Their status is what a pass would do about them.

export type ManifestsState = 'Applied' | 'Out of date' | 'Blocked' | 'Unknown';

export interface ManifestStatus {
  readonly kind: string;
  readonly namespace: string | null;
  readonly name: string;
  readonly state: 'applied' | 'missing' | 'differs' | 'unknown';
}

export interface ManifestsStatus extends Partial<InstanceSummary> {
  readonly plan_error?: string | undefined;
  readonly service: string;
  readonly instance: string;
  readonly state: ManifestsState;
  readonly notes: readonly string[];
  readonly hold?: Hold | undefined;
  readonly objects: readonly ManifestStatus[];
}

export function manifestsStatus(bundle: Bundle, { views, controls, error }: Plan): ManifestsStatus {
  const view = error === undefined ? views.get(bundle.id) : undefined;
  const step = view?.step;
  const change = step && changeIn(step);
  const isHeld = step?.type === 'withheld' && view?.next.action === 'held';
  const isKnown = change !== undefined || step?.type === 'unchanged';
  const objects = bundle.members.map(({ kind, metadata: { namespace, name } }): ManifestStatus => {
    const edit = change?.edits.find(
      ({ ref }) => ref.type.kind === kind && ref.namespace === namespace && ref.name === name,
    );
    const state = edit ? (edit.before === undefined ? 'missing' : 'differs') : isKnown ? 'applied' : 'unknown';
    return { kind, namespace: namespace ?? null, name, state };
  });
  const hold = controls.hold(bundle.id);
  const obstacle = step?.type === 'invalid' || (step?.type === 'withheld' && !isHeld) ? step.reason : undefined;
  const pending = objects.filter(({ state }) => state === 'missing' || state === 'differs').length;
  const edited =
    step?.drift?.map(({ kind }) => `A ${kind} was edited. "aldente reconcile --repair-drift" puts it back.`) ?? [];
  const notes = [
    obstacle,
    pending > 0 &&
      `${pending} of ${count(objects.length, 'object')} not applied: "aldente diff ${bundle.id}" shows how`,
    ...edited,
    view?.next.cause === 'rolled-back' && view.next.reason,
    view?.next.refusal,
    view?.health.cause,
    hold && describeHold(hold, controls.now),
  ].filter((line) => typeof line === 'string');
  const isCurrent = change === undefined && edited.length === 0;
  const state = obstacle ? 'Blocked' : !isKnown ? 'Unknown' : isCurrent ? 'Applied' : 'Out of date';
  return {
    service: bundle.service,
    instance: bundle.instance,
    state,
    notes,
    hold,
    objects,
    ...summaryOf(view),
    plan_error: error,
  };
}
