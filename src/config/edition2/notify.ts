import type * as z from 'zod';
import type { Problem } from '../../results.js';
import { isUnknownKey } from '../schema/explain.js';
import type { Kit } from '../schema/kit.js';
import * as t from '../schema/types.js';

/** The most pressing first, which is their order in a message. */
export const NOTIFY_EVENTS = [
  'failed',
  'rolled-back',
  'blocked',
  'approval',
  'started',
  'healthy',
  'superseded',
] as const;
export type NotifyEvent = (typeof NOTIFY_EVENTS)[number];

export const DEFAULT_EVENTS: readonly NotifyEvent[] = ['healthy', 'failed', 'rolled-back', 'approval', 'blocked'];

const someOf = <T>(item: t.Type<T>): t.Type<T[]> =>
  t.list(item).refine((items) => items.length > 0, 'at least one item, or no such key');

export const notifyKeys = (kit: Kit) =>
  t.list(
    kit.struct({
      url_env: t.string.describe("The environment variable that has the webhook's URL."),
      format: t.oneOf('slack', 'teams', 'discord', 'json').describe('What the webhook takes.'),
      events: someOf(t.oneOf(...NOTIFY_EVENTS))
        .optional()
        .describe(`What it is told of. Default: ${DEFAULT_EVENTS.map((event) => `\`${event}\``).join(', ')}.`),
      services: someOf(t.string).optional().describe('Services, instances or globs. Default: all.'),
    }),
  );

export type NotifySetting = z.output<ReturnType<typeof notifyKeys>>[number];

/** Whatever is misplaced under `notify` may be the URL, so a problem there doesn't repeat it. */
export function withoutWebhookUrl(problem: Problem): Problem {
  const [, parent, rest = ''] =
    /^((?:clusters\b.*?\.)?notify(?:\[\d+\])?)(?![\w-])(.*)$/s.exec(problem.key ?? '') ?? [];
  if (parent === undefined) return problem;
  if (!isUnknownKey(problem))
    return { ...problem, message: problem.message.replace(/: found .*, wanted /s, ': wanted ') };
  if (/^\.\w+$/.test(rest) && rest !== '.url') return problem;
  const fix = 'The URL is a secret. Put it in an environment variable, and name that in url_env.';
  return { ...problem, key: parent, message: `unknown key in ${parent}`, fix };
}
