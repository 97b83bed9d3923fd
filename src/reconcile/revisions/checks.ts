import type { Check } from '../../format/bundle.js';
import { fillQuery } from '../../format/query.js';
import type { CheckReport } from '../../results.js';
import type { Measurement, MetricQuestion } from '../plan/evidence.js';
import type { QuerySubject, Rollout, Watch } from './history.js';
import type { Situation } from './situation.js';

// A watch is judged at fixed checkpoints, each over the time since it began. The daemon takes them as they come and a
// pass from cron catches up with them, so both reach the same verdict.

const MOST_CHECKPOINTS = 20;

export interface Schedule {
  /** The checkpoint at which the watch has lasted for its `observe`. More follow for as long as it goes on. */
  readonly last: number;
  timeOf(checkpoint: number): number;
  /** The latest checkpoint that is not after this time. */
  dueAt(time: number): number;
}

export function scheduleOf({ from }: Watch, observeMs = 0): Schedule {
  const last = Math.min(Math.ceil(observeMs / 1000), MOST_CHECKPOINTS);
  const intervalMs = Math.floor(observeMs / last) || 1000;
  const start = Date.parse(from);
  return {
    last,
    timeOf: (checkpoint) => start + checkpoint * intervalMs,
    dueAt: (time) => Math.floor((time - start) / intervalMs),
  };
}

export function questionOf({ query }: Check, subject: QuerySubject, time: number, windowMs: number): MetricQuestion {
  return { about: 'metric', query: fillQuery(query, { ...subject, window: `${Math.ceil(windowMs / 1000)}s` }), time };
}

export function readingOf({ name, min, max }: Check, { query }: MetricQuestion, answer: Measurement): CheckReport {
  const about = { name, min, max, query };
  if (answer.state !== 'measured')
    return { ...about, verdict: answer.state === 'refused' ? 'refused' : 'unknown', reason: answer.why };
  const { value } = answer;
  const verdict = value >= (min ?? -Infinity) && value <= (max ?? Infinity) ? 'pass' : 'fail';
  return Number.isFinite(value) ? { ...about, verdict, value } : { ...about, verdict, reason: `It is ${value}.` };
}

interface Result {
  readonly reading: CheckReport;
  /** Prometheus may answer the same question otherwise later. */
  readonly isProvisional: boolean;
}

/** Judges the checkpoints that are due. It stops at a failure, and with `mayEnd` at the first that ends the watch. */
export function advanceWatch(rollout: Rollout, watch: Watch, mayEnd: boolean, situation: Situation): Watch {
  const { checks = [], observeMs = 0 } = rollout.criteria ?? {};
  if (checks.length === 0 || watch.hasPassed || (mayEnd && havePassed(rollout, watch, situation.now))) return watch;
  const { last, timeOf, dueAt } = scheduleOf(watch, observeMs);
  const due = dueAt(situation.now);
  // After a long gap, the watch's own window and the most recent one are enough.
  const open = [
    ...range(watch.judged + 1, Math.min(due, last)),
    ...range(Math.max(watch.judged, last, due - last) + 1, due),
  ];

  const resultOf = (check: Check, checkpoint: number): Result | undefined => {
    const time = timeOf(checkpoint);
    const windowMs = Math.min(time - timeOf(0), observeMs);
    const question = questionOf(check, watch.subject, time, windowMs);
    const answer = situation.measure(question);
    if (!answer) return undefined;
    const reading = readingOf(check, question, answer);
    if (reading.verdict !== 'fail')
      return { reading, isProvisional: answer.state === 'refused' || answer.state === 'unreachable' };
    // The old version is judged beside a canary where the query can tell them apart, and otherwise as it was before.
    const beside = questionOf(check, watch.old, time, windowMs);
    const baseline =
      rollout.canary && beside.query !== question.query
        ? beside
        : questionOf(check, watch.old, Date.parse(rollout.since), observeMs);
    const ofOld = situation.measure(baseline);
    if (!ofOld) return undefined;
    const old = readingOf(check, baseline, ofOld);
    const reason = `The old version fails it too${old.value === undefined ? '' : `, with ${briefly(old.value)}`}.`;
    return {
      reading: old.verdict === 'fail' ? { ...reading, verdict: 'old-fails', reason } : reading,
      isProvisional: false,
    };
  };

  // All are asked for at once, so that catching up takes one round of reading.
  const results = open.map((checkpoint) => ({ checkpoint, all: checks.map((check) => resultOf(check, checkpoint)) }));
  let next = watch;
  let hasGap = false;
  for (const { checkpoint, all } of results) {
    const answered = all.filter((result) => result !== undefined);
    if (answered.length < all.length) break;
    hasGap ||= answered.some(({ isProvisional }) => isProvisional);
    const isNew = checkpoint > next.latest;
    const readings = answered.map(({ reading }, index) => {
      const earlier = next.readings[index]?.values ?? [];
      return { ...reading, values: isNew ? [...earlier, reading.value ?? null].slice(-MOST_CHECKPOINTS) : earlier };
    });
    next = { ...next, readings, judged: hasGap ? next.judged : checkpoint, latest: Math.max(checkpoint, next.latest) };
    if (readings.some(({ verdict }) => verdict === 'fail') || (mayEnd && havePassed(rollout, next, situation.now)))
      break;
  }
  return next;
}

function range(first: number, last: number): number[] {
  return Array.from({ length: Math.max(last - first + 1, 0) }, (_, index) => first + index);
}

/** Whether the watch has lasted long enough, and every check passes. Unknown is never a pass. */
export function havePassed({ criteria }: Rollout, watch: Watch, now: number): boolean {
  const { last, timeOf } = scheduleOf(watch, criteria?.observeMs);
  if (watch.hasPassed || !criteria?.checks.length) return now >= timeOf(last);
  return watch.judged >= last && watch.readings.every(({ verdict }) => verdict === 'pass');
}

/** The checkpoint from which a check that gives no verdict takes a person. */
export function lastChanceOf(rollout: Rollout, watch: Watch): number {
  const { canary, criteria, timeoutMs } = rollout;
  if (canary && (canary.steps[canary.step] === 'manual' || canary.passed > canary.step)) return Infinity;
  const { last, timeOf, dueAt } = scheduleOf(watch, criteria?.observeMs);
  return dueAt(timeOf(last) + timeoutMs - 1) + 1;
}

export function isBlocked(rollout: Rollout): boolean {
  const { watch } = rollout;
  if (!watch) return false;
  const isLate = watch.latest >= lastChanceOf(rollout, watch);
  return watch.readings.some(({ verdict }) => verdict === 'refused' || (isLate && verdict !== 'pass'));
}

export function briefly(value: number): string {
  return String(Number(value.toPrecision(3)));
}
