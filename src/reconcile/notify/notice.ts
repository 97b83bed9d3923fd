import type { NotifyEvent, NotifySetting } from '../../config/edition2/notify.js';
import { DEFAULT_EVENTS } from '../../config/edition2/notify.js';
import { instanceOf, Selection } from '../../config/selector.js';
import type { Commit, History, Revision } from '../revisions/history.js';

/** One thing that has happened. The format `json` sends it as it is, so it only ever gains fields. */
export interface Notice {
  readonly event: NotifyEvent;
  readonly service: string;
  /** The id of the instance that is blocked, or waits for approval. */
  readonly instance?: string | undefined;
  readonly revision?: number | undefined;
  readonly kind?: Revision['kind'] | undefined;
  readonly rollback?: Revision['rollback'];
  /** The images of each instance that changes. */
  readonly versions: readonly VersionChange[];
  readonly commit: Commit | undefined;
  readonly by: string;
  /** Such as `replicas: 2 → 5 for 2h`. */
  readonly scale?: string | undefined;
  readonly ignoredFreeze?: Revision['ignoredFreeze'];
  /** What a person gave as the reason. */
  readonly reason?: string | undefined;
  readonly cause?: string | undefined;
  /** The rollback is also the first news of the failure. */
  readonly failed?: true | undefined;
}

export interface VersionChange {
  readonly instance: string;
  readonly from: string | undefined;
  readonly to: string | undefined;
}

/** A rollback is told when its own revision begins, since the one that it undoes may have ended long ago. */
export function noticesOf(revision: Revision, history: History): Notice[] {
  const { outcome, rollback, ended, time } = revision;
  const about = aboutRevision(revision, history);
  const start = rollback ? rollbackNotice(about, revision, history) : ({ event: 'started', ...about } as const);
  if (outcome === 'rolling-out') return [start];
  // `kubectl rollout undo` may be noticed and judged in one write.
  const unseenStart = rollback && ended === time ? [start] : [];
  return outcome === 'rolled-back'
    ? unseenStart
    : [...unseenStart, { event: outcome, ...about, cause: revision.cause }];
}

export function approvalNotice(id: string, revision: Revision, history: History): Notice {
  const about = aboutRevision(revision, history);
  return {
    event: 'approval',
    ...about,
    instance: id,
    versions: about.versions.filter(({ instance }) => instance === id),
  };
}

function aboutRevision(revision: Revision, { service, revisions }: History): Omit<Notice, 'event'> {
  const { kind, rollback, commit, by, reason, changes, instances, ignoredFreeze } = revision;
  const previous = revisions.findLast((each) => each.revision < revision.revision);
  const ids =
    kind === 'recovery' ? Object.keys(instances).map((name) => `${service}.${name}`) : changes.map(({ id }) => id);
  const versions = [...new Set(ids)].map((id) => {
    // The revision before may have got no further than its canary, and this one may have been taken back.
    const fields = changes.find((change) => change.id === id)?.fields.join('\n') ?? '';
    const [, from, to] = /^image: (\S+) → (\S+)$/m.exec(fields) ?? [];
    const name = instanceOf(id);
    return { instance: id, from: from ?? previous?.instances[name]?.image, to: to ?? instances[name]?.image };
  });
  const scale = kind === 'scale' ? changes[0]?.fields[0] : undefined;
  return { service, revision: revision.revision, kind, rollback, versions, commit, by, reason, scale, ignoredFreeze };
}

/** Names the commit that is undone, and after a failure whoever deployed that. */
function rollbackNotice(about: Omit<Notice, 'event'>, { rollback, reason }: Revision, history: History): Notice {
  const undone = history.revisions.find(({ revision }) => revision === rollback?.from);
  const notice = { event: 'rolled-back', ...about, commit: undone?.commit } as const;
  const isAutomatic = Object.values(history.pins).some((pin) => !pin.isByHand && pin.reason === reason);
  if (!isAutomatic) return notice;
  const failed = undone?.outcome !== 'failed' || undefined;
  return { ...notice, by: undone?.by ?? about.by, reason: undefined, cause: reason, failed };
}

export function eventsOf({ events }: NotifySetting): readonly NotifyEvent[] {
  return events ?? DEFAULT_EVENTS;
}

export function isWanted(
  {
    event,
    failed,
    service,
    instance,
    versions,
  }: Pick<Notice, 'event' | 'failed' | 'service' | 'instance' | 'versions'>,
  setting: NotifySetting,
): boolean {
  const events = eventsOf(setting);
  const isAskedFor =
    events.includes(event) ||
    (failed && events.includes('failed')) ||
    (event === 'rolled-back' && events.includes('started'));
  if (!isAskedFor) return false;
  const selection = new Selection(setting.services ?? []);
  return [instance ?? service, ...versions.map((version) => version.instance)].some((id) =>
    selection.includes({ id, service }),
  );
}
