import type { Pod } from '../kube/pods.js';
import { hasEnded } from '../kube/pods.js';
import { byCodePoint, listAt, textAt } from '../values.js';
import { CronJobWrapper } from '../wrappers/cron-job.js';
import type { JobState, JobWrapper } from '../wrappers/job.js';
import { isUnfinished } from '../wrappers/job.js';
import { isRunOf, MANUAL_RUN, podsOfJob } from './jobs.js';
import type { Observation } from './observation.js';
import { ageOf } from './time.js';

export interface ScheduledRun {
  readonly job: string;
  readonly state: JobState;
  /** The controller's word for it, such as `DeadlineExceeded`. */
  readonly failure?: string | undefined;
  /** `job run` or kubectl started it. */
  readonly manual: boolean;
  readonly start_time: string | null;
  readonly end_time: string | null;
}

export interface Schedule {
  readonly cron: string;
  readonly time_zone: string | null;
  readonly suspended: boolean;
  readonly last_schedule_time: string | null;
  readonly last_successful_time: string | null;
  /** The runs that Kubernetes still has, newest first. */
  readonly runs: readonly ScheduledRun[];
}

export function scheduleOf(seen: Observation): Schedule | undefined {
  if (!(seen.workload instanceof CronJobWrapper)) return undefined;
  const { live, isSuspended } = seen.workload;
  return {
    cron: textAt(live.spec, 'schedule') ?? '',
    time_zone: textAt(live.spec, 'timeZone') ?? null,
    suspended: isSuspended,
    last_schedule_time: textAt(live.status, 'lastScheduleTime') ?? null,
    last_successful_time: textAt(live.status, 'lastSuccessfulTime') ?? null,
    runs: runsOf(seen).map(runOf),
  };
}

/** The runs are given newest first. */
export function runsOf({ workload, jobs = [] }: Observation): JobWrapper[] {
  const orderOf = ({ live }: JobWrapper): string => `${live.creationTimestamp} ${live.name}`;
  const runs = jobs.filter((job) => workload && isRunOf(job, workload));
  return runs.sort((left, right) => byCodePoint(orderOf(right), orderOf(left)));
}

/** The pods of the runs that haven't ended. One that can't start keeps every later run from starting. */
export function activePods(seen: Observation): Pod[] {
  const pods = runsOf(seen).flatMap((job) => (isUnfinished(job) ? podsOfJob(job.live, seen.pods ?? []) : []));
  return pods.filter((pod) => !hasEnded(pod));
}

function runOf({ live, state, failure }: JobWrapper): ScheduledRun {
  const failed = listAt(live.status, 'conditions').find((condition) => textAt(condition, 'type') === 'Failed');
  return {
    job: live.name,
    state,
    failure,
    manual: MANUAL_RUN in live.annotations,
    start_time: textAt(live.status, 'startTime') ?? live.creationTimestamp ?? null,
    end_time: textAt(live.status, 'completionTime') ?? textAt(failed, 'lastTransitionTime') ?? null,
  };
}

export function describeSchedule({ cron, time_zone, runs, last_schedule_time }: Schedule, now: number): string {
  const last = runs[0]?.start_time ?? last_schedule_time;
  const zone = time_zone === null ? '' : ` in ${time_zone}`;
  return `runs at "${cron}"${zone}, ${last === null ? 'and has not run yet' : `last ${ageOf(last, now)} ago`}`;
}

/** A failure counts until a later run has succeeded. */
export function describeFailedRun({ runs }: Schedule, now: number): string | undefined {
  const last = runs.find(({ state }) => state === 'Complete' || state === 'Failed');
  return last?.failure && `the run of ${ageOf(last.start_time, now)} ago failed (${last.failure})`;
}
