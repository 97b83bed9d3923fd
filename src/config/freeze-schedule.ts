import { Cron } from 'croner';
import { messageOf } from '../errors.js';
import * as t from './schema/types.js';

// The `freeze` setting: windows that open by a cron line, and stay open for a length of real time.

const UNIT_MS = new Map(Object.entries({ m: 60_000, h: 3_600_000, d: 86_400_000 }));
const LENGTH = /^([1-9]\d{0,3}[mhd])+$/;
/** Windows that always overlap have no end to find. */
const MOST_JOINED = 20;

export interface FreezeSchedule {
  readonly from: string;
  readonly for: string;
  readonly time_zone?: string | undefined;
  readonly reason?: string | undefined;
}

export const freezeKeys = () => ({
  from: t.string.describe('When it begins, as a cron line such as `"0 15 * * 5"`.'),
  for: t.string
    .refine((text) => LENGTH.test(text), 'a length with its unit, such as 90m, 65h or 2d')
    .describe('How long it lasts, such as `65h`. A change of daylight saving time makes it no longer or shorter.'),
  time_zone: t.string.optional().describe('The zone of `from`, such as `Europe/Paris`. Default: `UTC`.'),
  reason: t.string.optional().describe('Shown with each change that it defers.'),
});

/** What is wrong with a cron line, if anything. */
export function mistakeInStart(from: string): string | undefined {
  const fields = from.trim().split(/\s+/).length;
  if (fields !== 5) return `a cron line has 5 fields, and this has ${fields}`;
  try {
    return cronOf({ from }).nextRun() ? undefined : 'there is no such day, so it would never begin';
  } catch (error) {
    return `this is no cron line (${messageOf(error).replace(/^CronPattern: /, '')})`;
  }
}

function cronOf({ from, time_zone: timezone = 'UTC' }: Omit<FreezeSchedule, 'for'>): Cron {
  return new Cron(from.trim(), { timezone, mode: '5-part', sloppyRanges: true });
}

export interface Window {
  readonly start: number;
  readonly end: number;
}

const known = new WeakMap<FreezeSchedule, { readonly since: number; readonly window: Window }>();

/** The window that is open now, or else the next. Windows that touch count as one. */
export function windowAt(schedule: FreezeSchedule, now: number): Window {
  const last = known.get(schedule);
  if (last && last.since <= now && now < last.window.end) return last.window;
  const cron = cronOf(schedule);
  const length = lengthOf(schedule.for);
  const start = cron.nextRun(new Date(now - length))?.getTime() ?? Infinity;
  let end = start + length;
  for (let joined = 0; joined < MOST_JOINED && end < Infinity; joined++) {
    const later = endAfter(cron, end, length);
    if (later <= end) break;
    end = later;
  }
  known.set(schedule, { since: now, window: { start, end } });
  return { start, end };
}

/** Only a line that is the same every week can be told from a long freeze, such as one of all December. */
export function neverEnds({ from, for: length }: FreezeSchedule): boolean {
  if (!/^\S+\s+\S+\s+\*\s+\*\s/.test(from.trim())) return false;
  const cron = cronOf({ from });
  const ms = lengthOf(length);
  const week = 7 * 86_400_000;
  for (let end = (cron.nextRun(new Date(0))?.getTime() ?? 0) + ms; end < 2 * week; ) {
    const later = endAfter(cron, end, ms);
    if (later <= end) return false;
    end = later;
  }
  return true;
}

/** When the last window ends that has begun by then. */
function endAfter(cron: Cron, time: number, length: number): number {
  return (cron.previousRuns(1, new Date(time + 1000))[0]?.getTime() ?? 0) + length;
}

function lengthOf(text: string): number {
  const parts = Array.from(
    text.matchAll(/(\d+)(\w)/g),
    ([, amount, unit = '']) => Number(amount) * (UNIT_MS.get(unit) ?? 0),
  );
  return parts.reduce((sum, part) => sum + part, 0);
}
