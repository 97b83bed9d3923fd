import { describeSpan } from '../../values.js';
import { type AppliedRef, jointVerdict, type Verdict } from '../plan/evidence.js';
import { type History, headOf, type Rollout } from './history.js';
import { judgeCanary, judgeChecks } from './judge-trial.js';
import { ABANDONED_MS, failed, type Judgement } from './judgement.js';
import type { Situation } from './situation.js';
import { withTodaysCriteria } from './trial.js';

/** A rollout goes through its canary, then its own pods, and then its checks. Any of them may fail it. */
export function judgeRollout(name: string, stored: Rollout, history: History, situation: Situation): Judgement {
  const sha = headOf(history)?.instances[name]?.sha ?? '';
  const workload = situation.workloadWith(name, sha);
  const id = `${history.service}.${name}`;
  const rollout = withTodaysCriteria(stored, name, history, situation);
  if (rollout.canary && !workload) return judgeCanary({ id, sha, rollout }, rollout.canary, situation);
  if (workload && rollout.watch && !rollout.canary) return judgeChecks({ id, sha, rollout }, workload, situation);

  const own = rollout.canary ? { ...rollout, canary: undefined, watch: undefined } : rollout;
  const judged = judgePods(name, own, history, situation);
  if (judged.state !== 'complete')
    return rollout.criteria ? { ...judged, trial: { stage: 'rollout', checks: [] } } : judged;
  const rolledOut = { ...own, keepsCanary: undefined };
  if (!workload || !rollout.criteria) return { state: 'complete', rollout: rolledOut };
  return judgeChecks({ id, sha, rollout: withAnotherChance(rolledOut) }, workload, situation);
}

export function withAnotherChance(rollout: Rollout): Rollout {
  return rollout.failure === undefined ? rollout : { ...rollout, failure: undefined, hadFailed: true };
}

function judgePods(name: string, rollout: Rollout, history: History, situation: Situation): Judgement {
  const { now } = situation;
  const sha = headOf(history)?.instances[name]?.sha ?? '';
  const workload = situation.workloadWith(name, sha);
  const since = Date.parse(rollout.since);
  const { objects } = rollout;
  const isWanted = objects !== undefined || name in history.pins || situation.bundles.get(name)?.configSha === sha;
  const dueAt = since + (workload || isWanted ? rollout.timeoutMs : ABANDONED_MS);
  if (!workload && !objects && now >= dueAt) return { state: 'abandoned', rollout };

  // The old pods have been well all along, so an abort is over only once the canary has gone.
  const pin = history.pins[name];
  if (pin && !rollout.keepsCanary && now < dueAt && situation.canaryOf(name))
    return pin.isByHand
      ? { state: 'rolling', rollout, reason: 'Its canary is still to be taken away.', dueAt }
      : { state: 'going-back', rollout };
  const isLate = now >= dueAt || (situation.isOutOfTime && !objects && rollsBack(name, rollout, situation));
  const limit = isLate && rollout.failure === undefined ? 'timeout' : 'none';
  const ofObject = (object: AppliedRef): Verdict =>
    situation.verdictOn({ about: 'health', object, limit }) ?? { state: 'rolling', why: undefined };
  const verdict = objects
    ? jointVerdict(objects.map(ofObject))
    : workload && situation.verdictOn({ about: 'rollout', workload, since, limit });
  if (verdict?.state === 'complete') return { state: 'complete', rollout };
  if (verdict?.state === 'failed') {
    const late = limit === 'timeout' ? [`It did not roll out in ${describeSpan(Math.min(now, dueAt) - since)}.`] : [];
    return failed(
      { ...rollout, isSteered: !verdict.mayRollBack || undefined },
      [...late, ...verdict.cause],
      late.length + 1,
    );
  }
  if (verdict && rollout.failure !== undefined)
    return { state: 'failed', rollout, reason: rollout.failure, mayRecover: true };
  // The daemon goes back in the tick after it has decided to, and so does the successor of a run that was killed.
  if (pin?.isByHand === false && !workload) return { state: 'going-back', rollout };
  return { state: 'rolling', rollout, reason: verdict?.why, dueAt };
}

export function rollsBack(name: string, rollout: Rollout, { rollsBack: always, bundles }: Situation): boolean {
  return always || rollout.rollsBack || bundles.get(name)?.rollout.onFailure === 'rollback';
}
