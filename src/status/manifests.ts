import type { Bundle } from '../format/bundle.js';
import { changeIn } from '../reconcile/plan/step.js';
import type { Hold } from '../reconcile/read/controls.js';
import type { InstanceSummary } from '../results.js';
import { count } from '../values.js';
import { describeHold } from './glance.js';
import type { ManifestStatus } from './objects.js';
import { unknownObject } from './objects.js';
import type { Plan } from './read/plan.js';
import type { InstanceView } from './view.js';
import { summaryOf } from './view.js';

// The status of a service's manifests: what a pass would do about them, and how their objects are doing.

export type ManifestsState = 'Applied' | 'Progressing' | 'Failed' | 'Waiting' | 'Out of date' | 'Blocked' | 'Unknown';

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
  const objects = view?.objects ?? bundle.members.map(unknownObject);
  const hold = controls.hold(bundle.id);
  const pending = objects.filter(({ state }) => state !== 'applied' && state !== 'unknown').length;
  const edited =
    view?.step.drift?.map(({ kind }) => `A ${kind} was edited. "aldente reconcile --repair-drift" puts it back.`) ?? [];
  const next = view?.next;
  const notes = [
    view?.health.cause,
    (next?.action === 'failed' || (next?.cause !== undefined && next.cause !== 'hold')) && next.reason,
    pending > 0 &&
      `${pending} of ${count(objects.length, 'object')} not applied: "aldente diff ${bundle.id}" shows how`,
    ...edited,
    next?.refusal,
    hold && describeHold(hold, controls.now),
  ].filter((line) => typeof line === 'string');
  return {
    service: bundle.service,
    instance: bundle.instance,
    state: view ? stateOf(view) : 'Unknown',
    notes,
    hold,
    objects,
    ...summaryOf(view),
    plan_error: error,
  };
}

function stateOf({ step, next: { action }, health }: InstanceView): ManifestsState {
  const change = changeIn(step);
  if (action === 'failed' || action === 'blocked' || action === 'skipped') return 'Blocked';
  if (health.state === 'failed') return 'Failed';
  if (action === 'deferred') return 'Waiting';
  if (change || step.drift?.length) return 'Out of date';
  if (step.type !== 'unchanged') return 'Unknown';
  return health.state === 'progressing' ? 'Progressing' : 'Applied';
}
