import { instanceOf } from '../../config/selector.js';
import type { TrialReport } from '../../results.js';
import { describeSpan, numberAt } from '../../values.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import type { Verdict } from '../plan/evidence.js';
import type { Cause } from '../plan/waits.js';
import { advanceWatch, havePassed, isBlocked, lastChanceOf, scheduleOf } from './checks.js';
import type { QuerySubject, Rollout, Watch } from './history.js';
import { ABANDONED_MS, failed, type Judgement } from './judgement.js';
import { anyPodOf, patternOf } from './pod-names.js';
import type { Situation } from './situation.js';
import { runOf, stepMark } from './trial.js';
import { describeCheck, describeTrial } from './trial-text.js';

// One tick of a canary's step, or of the watch that follows a rollout.

interface Tried {
  readonly id: string;
  readonly sha: string;
  readonly rollout: Rollout;
}

type Steps = NonNullable<Rollout['canary']>;

export function needsApproval({ canary, watch }: Rollout): boolean {
  return watch !== undefined && canary?.steps[canary.step] === 'manual' && canary.passed <= canary.step;
}

export function judgeCanary({ id, sha, rollout }: Tried, canary: Steps, situation: Situation): Judgement {
  const { now, bundles } = situation;
  const { steps, step, passed } = canary;
  const since = Date.parse(rollout.since);
  const found = situation.canaryOf(instanceOf(id));
  const live = found?.sha === sha ? found : undefined;
  if (!live && bundles.get(instanceOf(id))?.configSha !== sha && now >= since + ABANDONED_MS)
    return { state: 'abandoned', rollout };
  const pods = live?.workload.count('availableReplicas') ?? 0;
  const about = { stage: 'canary', steps, step: step + 1, pods, share: live?.share ?? 0 } as const;
  if (rollout.failure !== undefined) return withReport(failed(rollout, [rollout.failure]), about);
  if (!live) return waiting({ id, sha, rollout }, about, 'Its pods are still to be started.', now);

  const { workload } = live;
  const isLate = now >= (rollout.watch ? unreadySince(workload, situation) : since) + rollout.timeoutMs;
  const verdict = situation.verdictOn({ about: 'rollout', workload, since, limit: isLate ? 'deadline' : 'none' });
  if (verdict?.state === 'failed') {
    const opening = isLate
      ? `Its canary was not ready within ${describeSpan(rollout.timeoutMs)}.`
      : 'Its canary has failed.';
    return withReport(failed(rollout, [opening, ...verdict.cause], 2), about);
  }
  const isReady = verdict?.state === 'complete';
  const begun =
    rollout.watch ??
    (isReady && live.step === stepMark(steps, step)
      ? beginWatch(rollout, workload, live.services, anyPodOf(live.main), situation)
      : undefined);
  if (!begun) return waiting({ id, sha, rollout }, about, whyNotReady(verdict), now);

  const mayEnd = isReady && passed <= step && steps[step] !== 'manual';
  const watched = { ...rollout, watch: advanceWatch(rollout, begun, mayEnd, situation) };
  const failure = failedChecks(watched, `at step ${step + 1} of its canary`);
  if (failure) return withReport(failure, about);
  const hasPassed = mayEnd && havePassed(watched, watched.watch, now);
  const next = hasPassed ? { ...watched, canary: { ...canary, passed: step + 1 } } : watched;
  return waiting({ id, sha, rollout: next }, about, whyNotReady(verdict), now);
}

/** The workload has rolled out. It is healthy once it has been watched for long enough, and `after_deploy` has passed. */
export function judgeChecks({ id, sha, rollout }: Tried, workload: WorkloadWrapper, situation: Situation): Judgement {
  const { now } = situation;
  const job = rollout.criteria?.afterDeploy ? judgeJob({ id, sha, rollout }, situation) : undefined;
  const about = { stage: 'checks', afterDeploy: job?.state } as const;
  if (rollout.failure !== undefined) return withReport(failed(rollout, [rollout.failure]), about);
  if (job?.state === 'failed') return withReport(failed(rollout, job.lines), about);

  const since = Date.parse(rollout.since);
  const isLate = now >= unreadySince(workload, situation) + rollout.timeoutMs;
  const verdict = situation.verdictOn({ about: 'rollout', workload, since, limit: 'none' });
  const final = isLate ? situation.verdictOn({ about: 'rollout', workload, since, limit: 'timeout' }) : verdict;
  if (final?.state === 'failed') return withReport(failed(rollout, final.cause), about);
  const service = situation.serviceOf(instanceOf(id));
  const begun =
    rollout.watch ?? beginWatch(rollout, workload, { new: service, old: service }, anyPodOf(workload), situation);
  if (!begun) return waiting({ id, sha, rollout }, about, undefined, now);

  const isReady = final?.state === 'complete';
  const watch = advanceWatch(rollout, begun, isReady, situation);
  const failure = failedChecks({ ...rollout, watch }, 'after its rollout');
  if (failure) return withReport(failure, about);
  const hasPassed = isReady && havePassed(rollout, watch, now);
  if (!hasPassed || job?.state === 'running') {
    const next = { ...rollout, watch: hasPassed ? { ...watch, hasPassed } : watch };
    const judged = waiting({ id, sha, rollout: next }, about, whyNotReady(final) ?? job?.lines[0], now);
    if (job?.state !== 'running') return judged;
    return {
      ...judged,
      dueAt: Math.max(judged.dueAt, job.dueAt),
      lookAgainAt: Math.min(judged.lookAgainAt, job.dueAt),
    };
  }
  const trial = reportOf({ ...rollout, watch }, about);
  return { state: 'complete', rollout: { ...rollout, criteria: undefined, watch: undefined }, trial };
}

interface JobState {
  readonly state: 'running' | 'passed' | 'failed';
  readonly lines: readonly string[];
  readonly dueAt: number;
}

function judgeJob({ id, sha, rollout }: Tried, situation: Situation): JobState {
  const run = situation.afterDeployOf(instanceOf(id), runOf(sha, rollout));
  if (!run) return { state: 'running', lines: [], dueAt: situation.now + rollout.timeoutMs };
  const { job, state } = run;
  const limitMs = (numberAt(job.live.spec, 'activeDeadlineSeconds') ?? 0) * 1000 || rollout.timeoutMs;
  const dueAt = Math.max(Date.parse(job.live.creationTimestamp ?? '') || 0, Date.parse(rollout.since)) + limitMs;
  if (state === 'passed') return { state, lines: [], dueAt };
  const finding = run.finding();
  if (!finding || (state === 'unfinished' && !finding.isStuck && situation.now < dueAt))
    return { state: 'running', lines: finding?.lines ?? [], dueAt };
  const what =
    state === 'failed'
      ? `failed (${job.failure ?? `exit code ${finding.exitCode}`})`
      : finding.isStuck
        ? 'cannot start'
        : `did not end in ${describeSpan(limitMs)}`;
  return { state: 'failed', lines: [`Its after_deploy ${what}, as ${job}.`, ...finding.lines], dueAt };
}

/** The watch is dated from when the pods got ready, which a pass from cron sees only later. */
function beginWatch(
  { since }: Rollout,
  workload: WorkloadWrapper,
  services: { readonly new: string; readonly old: string },
  oldPods: string,
  { podsOf, now }: Situation,
): Watch | undefined {
  const pods = podsOf(workload)?.filter(({ isReady }) => isReady);
  if (!pods) return undefined;
  const times = pods.length > 0 ? pods.map(({ readyChanged }) => readyChanged ?? now) : [now];
  const from = new Date(Math.min(Math.max(Date.parse(since), ...times), now)).toISOString();
  const subject: QuerySubject = {
    pods: patternOf(workload, pods),
    namespace: workload.ref.namespace ?? '',
    service: services.new,
  };
  return {
    from,
    subject,
    old: { ...subject, pods: oldPods, service: services.old },
    judged: 0,
    latest: 0,
    readings: [],
  };
}

/** An HPA may add a pod at any time, so each pod has the time limit from when it was last ready or was made. */
function unreadySince(workload: WorkloadWrapper, { podsOf }: Situation): number {
  const unready = workload.isRolledOut ? [] : (podsOf(workload) ?? []).filter(({ isReady }) => !isReady);
  return Math.min(
    ...unready.map(({ readyChanged, created }) => readyChanged ?? (Date.parse(created ?? '') || Infinity)),
  );
}

function whyNotReady(verdict: Verdict | undefined): string | undefined {
  return verdict?.state === 'rolling' ? (verdict.why ?? 'Not all of its pods are ready yet.') : undefined;
}

function failedChecks(rollout: Rollout, when: string): Judgement | undefined {
  const failures = rollout.watch?.readings.filter(({ verdict }) => verdict === 'fail') ?? [];
  if (failures.length === 0) return undefined;
  const lines = failures.map(({ name, query }) => `The query of ${name} was: ${query}`);
  return failed(rollout, [`A check failed ${when}. ${failures.map(describeCheck).join(' ')}`, ...lines]);
}

type About = Omit<TrialReport, 'checks' | 'endsAt' | 'needsApproval'>;

function reportOf(rollout: Rollout, about: About): TrialReport {
  const { watch, criteria, canary } = rollout;
  const schedule =
    watch && canary?.steps[canary.step] !== 'manual' ? scheduleOf(watch, criteria?.observeMs) : undefined;
  return {
    ...about,
    endsAt: schedule && new Date(schedule.timeOf(schedule.last)).toISOString(),
    needsApproval: needsApproval(rollout) || undefined,
    checks: watch?.readings ?? [],
  };
}

function withReport(judgement: Judgement, about: About): Judgement {
  return { ...judgement, trial: reportOf(judgement.rollout, about) };
}

type Waiting = Extract<Judgement, { readonly state: 'rolling' }> & { readonly lookAgainAt: number };

function waiting({ id, rollout }: Tried, about: About, detail: string | undefined, now: number): Waiting {
  const { watch, criteria, canary, timeoutMs } = rollout;
  const trial = reportOf(rollout, about);
  const is = (cause: Cause, dueAt: number, lookAgainAt: number, ...more: string[]): Waiting => {
    const reason = [[describeTrial(trial, now), detail].filter(Boolean).join(' '), ...more].join('\n');
    return { state: 'rolling', rollout, trial, cause, reason, dueAt, lookAgainAt };
  };
  const cause = canary ? 'canary' : 'checks';
  if (!watch) {
    const dueAt = Date.parse(rollout.since) + timeoutMs;
    return is(cause, dueAt + (criteria?.observeMs ?? 0), dueAt);
  }
  const { last, timeOf, dueAt } = scheduleOf(watch, criteria?.observeMs);
  const isTimed = !criteria?.checks.length && dueAt(now) < last;
  const lookAgainAt = timeOf(isTimed ? last : dueAt(now) + 1);
  const approve = `"aldente approve ${id}"`;
  if (isBlocked(rollout)) {
    const unsettled = watch.readings.filter(({ verdict }) => verdict !== 'pass');
    const queries = unsettled.map(({ name, query }) => `The query of ${name} was: ${query}`);
    const fix = `It goes on once every check passes. Mend the query or its metrics, go on with ${approve}, or go back with "aldente rollback ${id}".`;
    return is('no-verdict', now, lookAgainAt, ...queries, fix);
  }
  if (trial.needsApproval)
    return is('approval', Infinity, lookAgainAt, `${approve} goes on, and "aldente rollback ${id}" goes back.`);
  // The step after one that has passed has a limit of its own, from when it is begun.
  const lastChance = canary && canary.passed > canary.step ? now + timeoutMs : timeOf(lastChanceOf(rollout, watch));
  return is(cause, lastChance, lookAgainAt);
}
