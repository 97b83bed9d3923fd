import type { Bundle } from '../../format/bundle.js';
import { NO_ROLLOUT } from '../../format/bundle.js';
import type { TrialReport } from '../../results.js';
import { without } from '../../values.js';
import type { Standing } from '../plan/step.js';
import type { Content } from './content.js';
import { contentOf, isSameImage, shortDigest } from './content.js';
import type { Pin, Rollout } from './history.js';
import {
  begin,
  differInPods,
  end,
  type History,
  headOf,
  lastHealthyBefore,
  type Revision,
  versionWith,
  wasLeft,
  withHead,
} from './history.js';
import { judgeRollout, rollsBack } from './judge.js';
import type { Judgement } from './judgement.js';
import { ABANDONED_MS } from './judgement.js';
import { causeOf, goBack, isOver, restored } from './pins.js';
import type { ServiceRecord } from './record.js';
import type { Situation } from './situation.js';

// One tick of a service's deploy. All of its state is in the record, so any run can take it from here.

/** What a pinned instance is to have in place of the tree's bundle. */
export interface Aim {
  readonly pin: Pin;
  readonly bundle: Bundle;
  /** The tree has moved on, and its bundle goes out as soon as it may. */
  readonly isOver: boolean;
}

export interface Advance {
  /** The very object that was given, if nothing has happened. */
  readonly history: History;
  readonly aims: ReadonlyMap<string, Aim>;
  readonly standings: ReadonlyMap<string, Standing>;
  /** When something will have happened by time alone. */
  readonly lookAgainAt: number;
}

export function advance(record: ServiceRecord, situation: Situation): Advance {
  const judged = judge(noticeUndo(record, situation), record, situation);
  const history = dropSpentPins(judged.history, situation);
  return { ...judged, history, aims: aimsOf(history, record, situation) };
}

/** `kubectl rollout undo` leaves our labels on the template of an earlier revision. It counts as a rollback by hand. */
function noticeUndo(record: ServiceRecord, situation: Situation): History {
  const { history } = record;
  const targets = new Map<string, Revision>();
  for (const [name, version] of Object.entries(headOf(history)?.instances ?? {})) {
    const workload = situation.workloadWith(name, version.sha);
    const latest = workload?.wasEditedByOthers ? record.content(version)?.primary : undefined;
    if (!workload || !latest || workload.drift(latest).length === 0) continue;
    const target = history.revisions.findLast(({ instances }) => {
      const earlier = instances[name]?.sha === version.sha ? undefined : record.content(instances[name])?.primary;
      return earlier !== undefined && workload.runsTemplateOf(earlier);
    });
    if (target) targets.set(name, target);
  }
  return goBack(history, record, { targets, by: 'kubectl', reason: 'kubectl rollout undo', failed: [] }, situation);
}

type Judged = Omit<Advance, 'aims'>;

interface Failure {
  readonly name: string;
  readonly rollout: Rollout;
  readonly cause: string;
  readonly mayRecover?: boolean | undefined;
  readonly trial: TrialReport | undefined;
}

function judge(before: History, record: ServiceRecord, situation: Situation): Judged {
  const { now } = situation;
  const head = headOf(before);
  const standings = new Map<string, Standing>();
  if (!head) return { history: before, standings, lookAgainAt: Infinity };
  const { revision } = head;
  let history = before;
  const dueTimes: number[] = [];
  const failures: Failure[] = [];

  for (const [name, stored] of Object.entries(before.rollouts)) {
    const judged = judgeRollout(name, stored, before, situation);
    const { rollout, trial } = judged;
    history = judged.state === 'abandoned' ? abandon(history, name, situation) : noting(history, name, judged);
    if (judged.state === 'failed')
      failures.push({ name, rollout, trial, cause: judged.reason, mayRecover: judged.mayRecover });
    const pin = before.pins[name];
    if (judged.state === 'going-back' && pin)
      standings.set(name, { revision, state: 'rolled-back', reason: causeOf(pin, `${before.service}.${name}`) });
    if (judged.state !== 'rolling') continue;
    const { reason, cause, dueAt, lookAgainAt = dueAt } = judged;
    standings.set(name, { revision, state: 'rolling', reason, cause, dueAt, trial });
    if (lookAgainAt > now) dueTimes.push(lookAgainAt);
  }

  if (failures.length > 0) history = afterFailures(history, failures, standings, record, situation);
  else if (standings.size === 0) {
    // With no pods to judge, the run that makes the writes ends the revision.
    const waitsForWrites = head.outcome === 'rolling-out' && Object.keys(before.rollouts).length === 0;
    const dueAt = Date.parse(head.time) + ABANDONED_MS;
    if (waitsForWrites && now < dueAt) dueTimes.push(dueAt);
    else history = afterSuccess(history, now);
  }
  return { history, standings, lookAgainAt: Math.min(...dueTimes) };
}

/** Gives the very same history unless there is news, so that a tick with none writes nothing. */
function noting(history: History, name: string, { rollout, trial }: Judgement): History {
  const isSame = (left: unknown, right: unknown): boolean =>
    left === right || shortDigest([left]) === shortDigest([right]);
  const head = headOf(history);
  const isOpen = head?.outcome === 'rolling-out';
  const next = isSame(history.rollouts[name], rollout)
    ? history
    : { ...history, rollouts: { ...history.rollouts, [name]: rollout } };
  if (!trial || !isOpen || isSame(head.trials?.[name], trial)) return next;
  return withHead(next, { trials: { ...head.trials, [name]: trial } });
}

/** The template never reached the cluster, or something else has replaced it. The revision then says what does run. */
function abandon(history: History, name: string, { now, liveShas }: Situation): History {
  const running = liveShas(name)
    .map((sha) => versionWith(history, name, sha))
    .find(Boolean);
  const instances = { ...without(headOf(history)?.instances ?? {}, name), ...(running && { [name]: running }) };
  const cause = `${history.service}.${name} never got this version, or something else has replaced it.`;
  return {
    ...end(withHead(history, { instances }), 'superseded', now, cause),
    rollouts: without(history.rollouts, name),
  };
}

function afterSuccess(history: History, now: number): History {
  const head = headOf(history);
  const hasRollouts = Object.keys(history.rollouts).length > 0;
  if (!head || (head.outcome !== 'rolling-out' && !hasRollouts)) return history;
  const settled = { ...history, rollouts: {} };
  const hasRecovered =
    head.outcome !== 'rolling-out' &&
    Object.values(history.rollouts).some(({ failure, hadFailed }) => failure ?? hadFailed);
  if (!hasRecovered) return end(settled, 'healthy', now);
  const { by, commit, instances, revision } = head;
  const reason = `Revision ${revision} got healthy after all.`;
  return end(begin(settled, { kind: 'recovery', by, commit, reason, changes: [], instances }, now), 'healthy', now);
}

function afterFailures(
  history: History,
  failures: readonly Failure[],
  standings: Map<string, Standing>,
  record: ServiceRecord,
  situation: Situation,
): History {
  const { service, latest: revision } = history;
  const targets = new Map<string, Revision>();
  const undone: Failure[] = [];

  for (const failure of failures) {
    const { name, rollout, cause, mayRecover, trial } = failure;
    const mayGoBack =
      rollsBack(name, rollout, situation) &&
      !rollout.objects &&
      !rollout.isSteered &&
      !(name in history.pins) &&
      !situation.isHeld(name);
    const target = mayGoBack
      ? (besideCanary(name, history, record, situation) ?? wayBackOf(name, history, record))
      : undefined;
    standings.set(name, {
      revision,
      state: 'failed',
      reason: cause,
      mayRecover,
      trial,
      hasNoWayBack: mayGoBack && !target,
    });
    if (!target || hasFix(name, target, history, record, situation)) continue;
    undone.push(failure);
    targets.set(name, target);
    for (const sibling of movedAlong(name, target, history, record))
      if (!situation.isHeld(sibling) && !targets.has(sibling)) targets.set(sibling, target);
  }

  const describe = (some: readonly Failure[]): string =>
    some.map(({ name, rollout }) => `${service}.${name}: ${rollout.failure}`).join('\n');
  if (undone.length === 0) return end(history, 'failed', situation.now, describe(failures));
  for (const name of targets.keys()) {
    const own = undone.find((failure) => failure.name === name);
    const reason = own?.cause ?? `It has the image of ${service}.${undone[0]?.name}, whose rollout failed.`;
    standings.set(name, { revision, state: 'rolled-back', reason, trial: own?.trial });
  }
  return goBack(
    history,
    record,
    { targets, by: 'aldente', reason: describe(undone), failed: undone.map(({ name }) => name) },
    situation,
  );
}

/** A canary that fails leaves the workload as it is, if that is doing well, whatever has become of its revision. */
function besideCanary(
  name: string,
  history: History,
  record: ServiceRecord,
  situation: Situation,
): Revision | undefined {
  if (!history.rollouts[name]?.canary) return undefined;
  const runs = ({ instances }: Revision): boolean =>
    situation.workloadWith(name, instances[name]?.sha ?? '')?.hasCompletedRollout === true &&
    record.content(instances[name]) !== undefined;
  return (
    history.revisions.findLast((each) => each.outcome === 'healthy' && runs(each)) ?? history.revisions.findLast(runs)
  );
}

/** With no healthy revision, what ran before is still better than what has failed. */
function wayBackOf(name: string, history: History, record: ServiceRecord): Revision | undefined {
  const head = headOf(history);
  // The same template has been healthy before, so what has failed is not the version.
  const lastHealthy = history.revisions.findLast(({ outcome }) => outcome === 'healthy');
  if (head && lastHealthy?.instances[name] && !differInPods(lastHealthy, head, [name])) return undefined;
  const target =
    lastHealthyBefore(history, [name]) ??
    history.revisions.findLast(
      (each) =>
        head && each.outcome === 'superseded' && differInPods(each, head, [name]) && !wasLeft(history, each, [name]),
    );
  return record.content(target?.instances[name]) && target;
}

/** Going back would only restart the pods once more, if the tree already has another version that can go out now. */
function hasFix(
  name: string,
  target: Revision,
  history: History,
  record: ServiceRecord,
  situation: Situation,
): boolean {
  const { pins } = goBack(
    history,
    record,
    { targets: new Map([[name, target]]), by: '', reason: '', failed: [name] },
    situation,
  );
  if (!isOver(name, pins, situation) || situation.bundles.get(name)?.beforeDeploy) return false;
  return !history.commit || situation.isOlderThan(history.commit) !== true;
}

/** The other instances that have moved to the same image since that revision. */
function movedAlong(name: string, target: Revision, history: History, record: ServiceRecord): string[] {
  const instances = headOf(history)?.instances ?? {};
  const hasMoved = (each: string): boolean =>
    isSameImage(instances[each]?.image, instances[name]?.image) &&
    !isSameImage(instances[each]?.image, target.instances[each]?.image) &&
    record.content(target.instances[each]) !== undefined;
  return hasMoved(name) ? Object.keys(instances).filter(hasMoved) : [];
}

/** A pin has no more use once the tree asks for what it pins. An older checkout does that too, so it has no say. */
function dropSpentPins(history: History, situation: Situation): History {
  const spent = Object.entries(history.pins).flatMap(([name, { version }]) => {
    const isSame = situation.bundles.get(name)?.configSha === version.sha && isOver(name, history.pins, situation);
    return isSame || situation.hasLeftTree(name) ? name : [];
  });
  if (spent.length === 0 || (history.commit && situation.isOlderThan(history.commit) !== false)) return history;
  return { ...history, pins: without(history.pins, ...spent) };
}

export function aimsOf(
  history: History,
  record: ServiceRecord,
  situation: Pick<Situation, 'bundles' | 'hasLeftTree' | 'signatureOf' | 'isOlderThan'>,
): Map<string, Aim> {
  const aims = new Map<string, Aim>();
  for (const [name, pin] of Object.entries(history.pins)) {
    const [earlier, bundle] = [record.content(pin.version), situation.bundles.get(name)];
    if (!earlier || situation.hasLeftTree(name)) continue;
    // Without the tree, the replicas stay as they are, and the HPA and the PDB as they were last deployed.
    const today = bundle
      ? { ...contentOf(bundle), rollout: bundle.rollout }
      : { ...(lastDeployed(name, history, record) ?? earlier), rollout: NO_ROLLOUT };
    const isNewer = (): boolean => !history.commit || situation.isOlderThan(history.commit) === false;
    const hasEnded = isOver(name, history.pins, situation) && isNewer();
    aims.set(name, {
      pin,
      bundle: {
        ...restored(`${history.service}.${name}`, pin, earlier, today, situation),
        restores: { revision: pin.revision, isByHand: pin.isByHand, isOver: hasEnded },
        trial: history.rollouts[name]?.keepsCanary ? { stage: 'rollout', keepsCanary: true } : undefined,
      },
      isOver: hasEnded,
    });
  }
  return aims;
}

function lastDeployed(name: string, { revisions }: History, record: ServiceRecord): Content | undefined {
  return record.content(revisions.findLast(({ kind }) => kind !== 'rollback')?.instances[name]);
}
