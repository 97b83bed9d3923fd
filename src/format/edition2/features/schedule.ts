// An instance with a schedule is a CronJob.

import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import { isTimeZone } from '../../../config/time-zone.js';
import type { Draft, KeysOf } from '../draft.js';
import { decimalInteger, seconds, textButNoFlag } from '../types.js';

export const scheduleKeys = (kit: Kit) => ({
  schedule: textButNoFlag.optional().describe('A cron line, such as `"0 3 * * *"`. The instance is then a CronJob.'),
  time_zone: t.string
    .optional()
    .describe("The schedule's time zone, such as `Europe/Paris`. Default: that of the cluster's controller manager."),
  overlap: t
    .oneOf('Forbid', 'Allow', 'Replace')
    .optional()
    .describe('What becomes of a run that is due while the last goes on. Default: `Forbid`, which skips it.'),
  restart_policy: t
    .oneOf('Never', 'OnFailure')
    .optional()
    .describe('With `OnFailure`, a run that fails is tried again in the same pod. Default: `Never`, for a new pod.'),
  runs: kit
    .struct({
      retries: decimalInteger(0).optional().describe('How often a run that fails is tried again. Default: 6.'),
      timeout: seconds(1).optional().describe('A run fails if it takes longer than this.'),
      start_within: seconds(0).optional().describe("A run that can't start this soon after its time is skipped."),
      keep_successful: decimalInteger(0).optional().describe('How many successful runs are kept. Default: 3.'),
      keep_failed: decimalInteger(0).optional().describe('How many failed runs are kept. Default: 1.'),
      keep_for: seconds(0).optional().describe('A run that has ended is removed after this long.'),
    })
    .optional()
    .describe("The limits of a CronJob's runs."),
});

const NO_WORDS: string[] = [];
const FIELDS = [
  { name: 'minute', least: 0, most: 59, words: NO_WORDS },
  { name: 'hour', least: 0, most: 23, words: NO_WORDS },
  { name: 'day of the month', least: 1, most: 31, words: NO_WORDS },
  { name: 'month', least: 1, most: 12, words: 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ') },
  { name: 'day of the week', least: 0, most: 6, words: 'sun mon tue wed thu fri sat'.split(' ') },
];

export function renderSchedule(
  {
    schedule,
    time_zone: timeZone,
    overlap = 'Forbid',
    restart_policy: restartPolicy = 'Never',
    runs,
  }: KeysOf<typeof scheduleKeys>,
  { scope, spec, pod, config, kind }: Draft,
): void {
  if (schedule === undefined) {
    if (kind === 'CronJob') scope.error(['kind'], 'a CronJob needs a schedule', 'Add one.');
    for (const key of ['time_zone', 'overlap', 'restart_policy', 'runs']) scope.noEffect([key], 'there is no schedule');
    return;
  }
  const mistake = mistakeIn(schedule);
  if (mistake)
    scope.error(['schedule'], mistake, 'Write it like "0 3 * * *" or @daily, and put the zone in time_zone.');
  if (timeZone !== undefined && !isTimeZone(timeZone))
    scope.error(['time_zone'], `there is no time zone ${timeZone}`, 'Write it like Europe/Paris or UTC.');
  Object.assign(spec, {
    schedule,
    timeZone,
    concurrencyPolicy: overlap,
    suspend: config.release.desiredState !== 'start' || undefined,
  });
  if (runs)
    Object.assign(spec, {
      startingDeadlineSeconds: runs.start_within,
      successfulJobsHistoryLimit: runs.keep_successful,
      failedJobsHistoryLimit: runs.keep_failed,
      jobTemplate: {
        spec: {
          backoffLimit: runs.retries,
          activeDeadlineSeconds: runs.timeout,
          ttlSecondsAfterFinished: runs.keep_for,
        },
      },
    });
  pod.restartPolicy = restartPolicy;
}

function mistakeIn(schedule: string): string | undefined {
  if (
    /^@(yearly|annually|monthly|weekly|daily|midnight|hourly|every ((\d+\.?\d*|\.\d+)(h|m|[mnuµ]?s))+)$/.test(schedule)
  )
    return undefined;
  const parts = schedule.trim().split(/\s+/);
  if (parts.length !== FIELDS.length) return `a cron line has 5 fields, and this has ${parts.length}`;
  const wrong = FIELDS.findIndex(
    (field, index) =>
      !parts[index]
        ?.split(',')
        .filter(Boolean)
        .every((item) => isItemOf(field, item)),
  );
  const field = FIELDS[wrong];
  return field && `${parts[wrong]} is no ${field.name}, which goes from ${field.least} to ${field.most}`;
}

/** An item is `*`, a value or a range, with a step if it likes. */
function isItemOf({ least, most, words }: (typeof FIELDS)[number], item: string): boolean {
  const range = item.replace(/\/0*[1-9]\d*$/, '');
  if (range === '*' || range === '?') return true;
  const [from = NaN, to = from, ...more] = range
    .split('-')
    .map((value) => (/^\d+$/.test(value) ? Number(value) : words.indexOf(value.toLowerCase()) + least));
  return more.length === 0 && least <= from && from <= to && to <= most;
}
