import { instanceOf } from '../../config/selector.js';
import type { Content } from './content.js';
import { versionOf } from './content.js';
import type { Version } from './history.js';
import { begin, end, headOf, withHead } from './history.js';
import type { Deploy, Opened } from './open.js';
import { withWhatRuns } from './open.js';
import type { ServiceRecord } from './record.js';

// How `restart` and `scale` show in a history. Neither takes anything from the tree, so its commit stays what it was.

export interface Act {
  readonly id: string;
  /** Such as `scaled it to 5 for 2h`. */
  readonly what: string;
  readonly fields: readonly string[];
  /** What the instance has afterwards. */
  after?(before: Content): Content;
  /** Its new pods are judged, and have this long. */
  readonly timeoutMs?: number | undefined;
}

export function noteByHand(
  record: ServiceRecord,
  kind: 'restart' | 'scale',
  acts: readonly Act[],
  deploy: Deploy,
): Omit<Opened, 'before'> {
  const { now, by, reason, ignoredFreeze } = deploy;
  const time = new Date(now).toISOString();
  const added: Content[] = [];
  const keep = (content: Content): Version => {
    added.push(content);
    return versionOf(content);
  };
  const before = withWhatRuns(record.history, deploy, keep);
  const head = headOf(before);
  const isOpen = head?.outcome === 'rolling-out';
  const [instances, rollouts] = [{ ...head?.instances }, { ...before.rollouts }];
  for (const { id, after, timeoutMs } of acts) {
    const name = instanceOf(id);
    const content = record.content(instances[name]) ?? deploy.running.get(name)?.content;
    if (content && after) instances[name] = keep(after(content));
    // A version that has failed its checks is no better for a restart.
    if (timeoutMs && !rollouts[name]?.criteria && !(isOpen && rollouts[name]))
      rollouts[name] = { since: time, timeoutMs, rollsBack: false };
  }
  if (isOpen) {
    const noted = acts.map(({ id, what }) => ({ id, what: reason ? `${what} (${reason})` : what, by, time }));
    const fields = { instances, byHand: [...(head.byHand ?? []), ...noted], ...(ignoredFreeze && { ignoredFreeze }) };
    return { history: { ...withHead(before, fields), rollouts }, added };
  }
  const changes = acts.map(({ id, fields }) => ({ id, action: kind, fields: [...fields] }));
  const begun = begin(
    { ...before, rollouts },
    { kind, by, commit: head?.commit, reason, ignoredFreeze, changes, instances },
    now,
  );
  return { history: Object.keys(rollouts).length > 0 ? begun : end(begun, 'healthy', now), added };
}
