import type { Selection } from '../../config/selector.js';
import { tagIn } from '../../reconcile/revisions/content.js';
import type { History, Revision } from '../../reconcile/revisions/history.js';
import type { RevisionReport, RevisionSummary } from '../../results.js';
import { byCodePoint } from '../../values.js';

export function summarizeRevision({ revision, time, by, commit, outcome }: Revision): RevisionSummary {
  return { revision, time, by, commit: commit?.sha ?? null, subject: commit?.subject, dirty: commit?.dirty, outcome };
}

export function reportRevision(service: string, revision: Revision): RevisionReport {
  const { kind, reason, rollback, ended, cause, changes, instances } = revision;
  const images = Object.fromEntries(
    Object.entries(instances).flatMap(([name, { image }]) =>
      image === undefined ? [] : [[`${service}.${name}`, image]],
    ),
  );
  const trials =
    revision.trials &&
    Object.fromEntries(Object.entries(revision.trials).map(([name, trial]) => [`${service}.${name}`, trial]));
  return {
    service,
    ...summarizeRevision(revision),
    kind,
    reason,
    rollback,
    ended,
    cause,
    changes,
    images,
    trials,
    approvals: revision.approvals,
    ignoredFreeze: revision.ignoredFreeze,
    byHand: revision.byHand,
  };
}

/** The revisions that changed a selected instance at `since` or later, newest first. */
export function listRevisions(
  histories: readonly History[],
  selection: Selection,
  since = -Infinity,
): RevisionReport[] {
  return histories
    .flatMap(({ service, revisions }) =>
      revisions
        .filter(({ time, changes, instances }) => {
          const ids =
            changes.length > 0
              ? changes.map(({ id }) => id)
              : Object.keys(instances).map((name) => `${service}.${name}`);
          return Date.parse(time) >= since && [service, ...ids].some((id) => selection.includes({ id, service }));
        })
        .map((revision) => reportRevision(service, revision)),
    )
    .sort(
      (left, right) =>
        Date.parse(right.time) - Date.parse(left.time) ||
        byCodePoint(left.service, right.service) ||
        right.revision - left.revision,
    );
}

/** Shortens a changed image to its tags, unless those are the same. */
export function withTags(field: string): string {
  const [, before, after] = /^image: (\S+) → (\S+)$/.exec(field) ?? [];
  const [from, to] = [tagIn({ image: before }), tagIn({ image: after })];
  return from === to ? field : `${from} → ${to}`;
}

/** Such as `1a2b3c4+`, where the plus stands for changes that were not committed. */
export function shortCommit({ commit, dirty }: RevisionSummary): string | undefined {
  return commit === null ? undefined : `${commit.slice(0, 7)}${dirty ? '+' : ''}`;
}
