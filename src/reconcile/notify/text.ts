import type { NotifyEvent } from '../../config/edition2/notify.js';
import { NOTIFY_EVENTS } from '../../config/edition2/notify.js';
import { count, groupBy } from '../../values.js';
import { tagIn } from '../revisions/content.js';
import type { Notice } from './notice.js';

// Notices in words, for any chat.

export interface Message {
  readonly cluster: string;
  readonly tree: string | undefined;
  /** `aldente notify test` has sent it. */
  readonly test?: true;
  readonly events: readonly Notice[];
}

const WORDS: Readonly<Record<NotifyEvent, { readonly heading: string; readonly ofOne: string }>> = {
  failed: { heading: 'Failed', ofOne: 'has failed' },
  'rolled-back': { heading: 'Rolled back', ofOne: 'was rolled back' },
  blocked: { heading: 'Blocked', ofOne: 'is blocked' },
  approval: { heading: 'Waiting for approval', ofOne: 'waits for approval' },
  started: { heading: 'Started', ofOne: 'is rolling out' },
  healthy: { heading: 'Healthy', ofOne: 'is healthy' },
  superseded: { heading: 'Superseded', ofOne: 'was superseded' },
};

const ZERO_WIDTH_SPACE = '\u200b';
const MOST_VERSIONS = 3;

export function titleOf({ cluster, events, test }: Message): string {
  if (test) return `A test of aldente's notifications for ${cluster}`;
  const [only, another] = events;
  if (only && !another) {
    const what = `${only.failed ? 'has failed and ' : ''}${WORDS[only.event].ofOne}`;
    return inert(`${only.instance ?? only.service} ${what} in ${cluster}`);
  }
  const counts = Array.from(
    groupBy(inOrder(events), ({ event }) => event),
    ([event, all]) => `${all.length} ${WORDS[event].heading.toLowerCase()}`,
  );
  const services = new Set(events.map(({ service }) => service));
  return inert(
    `${services.size === 1 ? only?.service : count(services.size, 'service')} in ${cluster}: ${counts.join(', ')}`,
  );
}

/** As many notices as fit into `room`, the most pressing first, and then how many are left. */
export function linesOf(message: Message, room: number, sizeOf: (line: string) => number): string[] {
  if (message.test) return ['This webhook works. Nothing was deployed.'];
  const entries = [...groupBy(inOrder(message.events), headingOf)].flatMap(([heading, notices]) =>
    notices.map((notice, index) =>
      [...(index === 0 ? [heading] : []), ...describe(notice, message.cluster)].map(inert),
    ),
  );
  const more = (left: number): string => `… and ${left} more`;
  const lines: string[] = [];
  let size = sizeOf(more(entries.length));
  for (const [index, entry] of entries.entries()) {
    size += entry.reduce((sum, line) => sum + sizeOf(line), 0);
    if (size > room) return [...lines, more(entries.length - index)];
    lines.push(...entry);
  }
  return lines;
}

function inOrder(notices: readonly Notice[]): Notice[] {
  return notices.toSorted(
    (left, right) =>
      NOTIFY_EVENTS.indexOf(left.event) - NOTIFY_EVENTS.indexOf(right.event) ||
      left.service.localeCompare(right.service),
  );
}

/** Such as `Healthy: commit 3fa9c1d "Ship 1.6", by ada`. */
function headingOf({ event, failed, commit, by }: Notice): string {
  const source = commit
    ? `commit ${commit.sha.slice(0, 7)}${commit.dirty ? ' with local changes' : ''} "${prose(commit.subject, 100)}", `
    : '';
  return `${failed ? 'Failed and rolled back' : WORDS[event].heading}: ${source}by ${prose(by, 60)}`;
}

/** Such as `• shop 1.5.0 → 1.6.0 (revision 12)`, and then why. */
function describe(notice: Notice, cluster: string): string[] {
  const { event, service, instance, revision, kind, rollback, reason, cause, scale, ignoredFreeze } = notice;
  const what = rollback ? `, back to ${rollback.to}` : kind === 'deploy' ? '' : `, ${kind}`;
  const head = ['•', instance ?? service, describeVersions(notice), revision && `(revision ${revision}${what})`];
  const details = [
    scale,
    ignoredFreeze && 'It overrides a freeze.',
    cause ? clipped(cause, 400) : reason && prose(reason, 200),
    event === 'approval' && `aldente approve -c ${cluster} ${instance}`,
  ];
  return [head.filter(Boolean).join(' '), ...details.flatMap((line) => (line ? `  ${line}` : []))];
}

function describeVersions({ versions }: Notice): string {
  const changes = versions.flatMap(({ from, to }) => {
    const [before, after] = [from, to].map((image) => image && clipped(tagIn({ image }), 48));
    if (!after) return before ? `${before} → none` : [];
    return before && from !== to ? `${before} → ${after}` : after;
  });
  const distinct = [...new Set(changes)];
  return [...distinct.slice(0, MOST_VERSIONS), ...(distinct.length > MOST_VERSIONS ? ['…'] : [])].join(', ');
}

/** One line, without characters that could reorder it. */
function clipped(text: string, most: number): string {
  const letters = [...text.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ').trim()];
  return letters.length > most ? `${letters.slice(0, most - 1).join('')}…` : letters.join('');
}

/** In a person's words even `example.com` is broken up. Elsewhere that may be an instance's id, which people copy. */
function prose(text: string, most: number): string {
  return clipped(text, most).replace(/(?<=[\p{L}\p{N}]\.)(?=\p{L}{2})/gu, ZERO_WIDTH_SPACE);
}

/** Looks the same, but no client finds a URL, a link or a mention in it, even in a preview that ignores our format. */
function inert(line: string): string {
  return line.replace(/(?<=:)(?=\/\/)|(?<=\])(?=\()|(?<=[@<])(?=\S)|(?<=#)(?=\p{L})/gu, ZERO_WIDTH_SPACE);
}
