import type { VNode } from 'preact';
import type { RevisionReport, RevisionSummary } from '../../../results.js';
import { asLabel, shortField } from '../words.js';
import { Status, type Tone } from './status.js';
import { Ago } from './time.js';

const TONES: Readonly<Record<RevisionSummary['outcome'], Tone>> = {
  'rolling-out': 'rolling',
  healthy: 'fine',
  failed: 'problem',
  'rolled-back': 'undone',
  superseded: 'idle',
};
const SHOWN = 4;

export function Byline({ of: { by, time, commit, dirty } }: { readonly of: RevisionSummary }): VNode {
  return (
    <span class="quiet">
      <Ago time={time} /> by <bdi>{by}</bdi>
      {commit && (
        <>
          {' '}
          · <code>{commit.slice(0, 7)}</code>
        </>
      )}
      {dirty && ' with uncommitted changes'}
    </span>
  );
}

function titleOf({ kind, rollback, subject }: RevisionReport): string {
  if (rollback) return `Back from revision ${rollback.from} to ${rollback.to}`;
  if (kind === 'found') return 'What ran before the first recorded deploy';
  return kind === 'deploy' && subject ? subject : asLabel(kind);
}

/** Instances with the same change share a line. */
function changesOf({ changes }: RevisionReport): string[] {
  const names = new Map<string, string[]>();
  for (const { id, action, fields } of changes) {
    const what = brief(fields.map(shortField)) || action.replace('-', ' ');
    names.set(what, [...(names.get(what) ?? []), id.slice(id.indexOf('.') + 1)]);
  }
  return Array.from(names, ([what, instances]) => `${brief(instances)}: ${what}`);
}

function brief(items: readonly string[], separator = ', '): string {
  return [...items.slice(0, SHOWN), ...(items.length > SHOWN ? [`${items.length - SHOWN} more`] : [])].join(separator);
}

/** `name` is the link that leads the row. */
export function Revision({ of: revision, name }: { readonly of: RevisionReport; readonly name: VNode }): VNode {
  const { outcome, cause, reason, ignoredFreeze, approvals = [], byHand = [] } = revision;
  const deeds = [
    ...approvals.map(({ by, what, id }) => `${by} approved ${what} of ${id}`),
    ...byHand.map(({ by, what, id }) => `${id}: ${by} ${what}`),
  ];
  return (
    <div class="revision">
      <Status tone={TONES[outcome]}>{asLabel(outcome)}</Status>
      <div class="story">
        <p>
          {name} <bdi>{titleOf(revision)}</bdi>
        </p>
        <p class="quiet">{brief(changesOf(revision), ' · ')}</p>
        {reason && reason !== cause && (
          <p class="quiet">
            {ignoredFreeze && 'Ignored a freeze: '}
            <bdi>{reason}</bdi>
          </p>
        )}
        {deeds.length > 0 && <p class="quiet">{deeds.join(' · ')}</p>}
        {cause && <p class="cause lines">{cause}</p>}
      </div>
      <Byline of={revision} />
    </div>
  );
}
