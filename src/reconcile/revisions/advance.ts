import type { Bundle } from '../../format/bundle.js';
import { NO_ROLLOUT } from '../../format/bundle.js';
import { describeSpan, without } from '../../values.js';
import type { AppliedRef, Verdict } from '../plan/evidence.js';
import { jointVerdict } from '../plan/evidence.js';
import type { Standing } from '../plan/step.js';
import type { Content } from './content.js';
import { contentOf, isSameImage } from './content.js';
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
import { causeOf, goBack, isOver, restored } from './pins.js';
import type { ServiceRecord } from './record.js';
import type { Situation } from './situation.js';

// One tick of a service's deploy. All of its state is in the record, so any run can take it from here.

/** A run that has opened a revision makes its writes well within this time, or has been killed. */
export const ABANDONED_MS = 30_000;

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
  readonly mayRecover?: boolean;
}

function judge(before: History, record: ServiceRecord, situation: Situation): Judged {
  const { now } = situation;
  const head = headOf(before);
  const standings = new Map<string, Standing>();
  if (!head) return { history: before, standings, lookAgainAt: Infinity };
  let history = before;
  const dueTimes: number[] = [];
  const failures: Failure[] = [];

  for (const [name, rollout] of Object.entries(before.rollouts)) {
    const sha = head.instances[name]?.sha ?? '';
    const workload = situation.workloadWith(name, sha);
    const since = Date.parse(rollout.since);
    const { objects } = rollout;
    const isWanted = objects !== undefined || name in before.pins || situation.bundles.get(name)?.configSha === sha;
    const dueAt = since + (workload || isWanted ? rollout.timeoutMs : ABANDONED_MS);
    if (!workload && !objects && now >= dueAt) {
      history = abandon(history, name, situation);
      continue;
    }
    const isLate = now >= dueAt || (situation.isOutOfTime && !objects && rollsBack(name, rollout, situation));
    const limit = isLate && rollout.failure === undefined ? 'timeout' : 'none';
    const ofObject = (object: AppliedRef): Verdict =>
      situation.verdictOn({ about: 'health', object, limit }) ?? { state: 'rolling', why: undefined };
    const verdict = objects
      ? jointVerdict(objects.map(ofObject))
      : workload && situation.verdictOn({ about: 'rollout', workload, since, limit });
    if (verdict?.state === 'complete') continue;

    if (verdict?.state === 'failed') {
      const lines = [
        ...(limit === 'timeout' ? [`It did not roll out in ${describeSpan(Math.min(now, dueAt) - since)}.`] : []),
        ...verdict.cause,
      ];
      // The other lines may quote the pod's log, which is not ours to store.
      const exit = lines.find((line) => /^Container \S+ exited with /.test(line));
      const summary = lines.slice(0, limit === 'timeout' ? 2 : 1).join(' ');
      const failure = rollout.failure ?? (exit ? `${summary.replace(/\.?$/, '.')} ${exit}` : summary);
      failures.push({
        name,
        rollout: { ...rollout, failure, isSteered: !verdict.mayRollBack || undefined },
        cause: lines.join('\n'),
      });
    } else if (verdict && rollout.failure !== undefined) {
      failures.push({ name, rollout, cause: rollout.failure, mayRecover: true });
    } else if (before.pins[name]?.isByHand === false && !workload) {
      // The daemon goes back in the tick after it has decided to, and so does the successor of a run that was killed.
      standings.set(name, {
        revision: head.revision,
        state: 'rolled-back',
        reason: causeOf(before.pins[name], `${before.service}.${name}`),
      });
    } else {
      standings.set(name, { revision: head.revision, state: 'rolling', reason: verdict?.why, dueAt });
      if (dueAt > now) dueTimes.push(dueAt);
    }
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

function rollsBack(name: string, rollout: Rollout, { rollsBack: always, bundles }: Situation): boolean {
  return always || rollout.rollsBack || bundles.get(name)?.rollout.onFailure === 'rollback';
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
  const hasRecovered = head.outcome !== 'rolling-out' && Object.values(history.rollouts).some(({ failure }) => failure);
  if (!hasRecovered) return end(settled, 'healthy', now);
  const { by, commit, instances, revision } = head;
  const reason = `Revision ${revision} got healthy after all.`;
  return end(begin(settled, { kind: 'recovery', by, commit, reason, changes: [], instances }, now), 'healthy', now);
}

function afterFailures(
  before: History,
  failures: readonly Failure[],
  standings: Map<string, Standing>,
  record: ServiceRecord,
  situation: Situation,
): History {
  const { service, latest: revision } = before;
  const rollouts = { ...before.rollouts, ...Object.fromEntries(failures.map(({ name, rollout }) => [name, rollout])) };
  const history = JSON.stringify(rollouts) === JSON.stringify(before.rollouts) ? before : { ...before, rollouts };
  const targets = new Map<string, Revision>();
  const undone: Failure[] = [];

  for (const failure of failures) {
    const { name, rollout, cause, mayRecover } = failure;
    const mayGoBack =
      rollsBack(name, rollout, situation) &&
      !rollout.objects &&
      !rollout.isSteered &&
      !(name in history.pins) &&
      !situation.isHeld(name);
    const target = mayGoBack ? wayBackOf(name, history, record) : undefined;
    standings.set(name, { revision, state: 'failed', reason: cause, mayRecover, hasNoWayBack: mayGoBack && !target });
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
    standings.set(name, { revision, state: 'rolled-back', reason });
  }
  return goBack(
    history,
    record,
    { targets, by: 'aldente', reason: describe(undone), failed: undone.map(({ name }) => name) },
    situation,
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
    aims.set(name, {
      pin,
      bundle: restored(`${history.service}.${name}`, pin, earlier, today, situation),
      isOver: isOver(name, history.pins, situation) && isNewer(),
    });
  }
  return aims;
}

function lastDeployed(name: string, { revisions }: History, record: ServiceRecord): Content | undefined {
  return record.content(revisions.findLast(({ kind }) => kind !== 'rollback')?.instances[name]);
}
