import { describeWayBack } from '../reconcile/revisions/pins.js';
import type { RevisionSummary, StatusRow } from '../results.js';
import { shortCommit } from './history/revisions.js';
import { ageOf } from './time.js';
import type { InstanceView } from './view.js';
import { describeChangeIn, describeNext } from './view.js';

// What a view adds to the state of the pods: a failed rollout, an edited member, a rollback's hold, or a change to come.

export interface Remark {
  readonly attention: Exclude<StatusRow['attention'], 'fine' | 'rolling'>;
  /** Its first line stands by itself. */
  readonly text: string;
}

export function remarksOn(view: InstanceView | undefined): Remark[] {
  if (!view) return [];
  const failure = view.health.state === 'failed' ? view.health.cause : undefined;
  const { drift = [], target } = view.step;
  // The workload's own edits are told field by field.
  const edited = drift
    .filter(({ kind }) => kind !== target?.type.kind)
    .map(({ kind }) => `Its ${kind} was edited. "aldente reconcile --repair-drift" puts it back.`);
  const problems = [...(failure ? [failure] : []), ...edited];
  return [...problems.map((text) => ({ attention: 'problem', text }) as const), ...aboutNext(view)];
}

function aboutNext({ next, pin, step, workload }: InstanceView): Remark[] {
  const { action, cause, refusal } = next;
  const change = describeChangeIn(next);
  if (pin && step.type === 'change' && step.bundle?.restores)
    return [{ attention: 'problem', text: `next pass: back ${describeWayBack(pin)}` }];
  // Status has its own words for these, so only the change is news.
  const isToldElsewhere =
    cause === 'hold' || cause?.startsWith('before-deploy') || (cause === 'rejected' && !pin && workload?.rejectedSha);
  const text = isToldElsewhere
    ? change && `waiting: ${change}`
    : pin && cause
      ? `${action}: ${next.reason}`
      : describeNext(next);
  if (!text) return [];
  const isProblem = action === 'blocked' || action === 'failed' || refusal !== undefined;
  return [{ attention: isProblem ? 'problem' : action === 'held' ? 'held' : 'pending', text }];
}

export function describeRevision(summary: RevisionSummary, now: number): string {
  const { revision, outcome, time, by, subject, dirty } = summary;
  const commit = shortCommit(summary);
  const source = commit ? `, from ${commit} "${subject}"${dirty ? ' with uncommitted changes' : ''}` : '';
  return `Revision ${revision} (${outcome}), ${ageOf(time, now)} ago by ${by}${source}`;
}
