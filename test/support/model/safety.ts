// What must hold of every run, even of one that fails half way. Each rule compares the cluster before and after.

import { expect } from 'vitest';
import type { Json } from '../api.js';
import { clearlySucceeds, leftBehind } from './claims.js';
import type { HastyClock } from './clock.js';
import {
  containerOf,
  idOf,
  isReady,
  isRolledOut,
  keyOf,
  plaintextOf,
  type Snapshot,
  shaOf,
  variableOf,
} from './live.js';
import { isRecord } from './revisions.js';
import type { Scene } from './scene.js';
import { successorOf } from './successors.js';
import { placeOf, serviceOf, type Tree } from './tree.js';

export interface Flags {
  readonly force?: boolean;
  readonly hasKey?: boolean;
  readonly maxBouncing?: number;
  readonly clock?: HastyClock;
}

/** What one run of one tree did. */
export class Effect {
  /** The tree's workloads. */
  readonly old: Json[];
  readonly current: Json[];

  constructor(
    readonly scene: Scene,
    readonly tree: Tree,
    readonly flags: Flags,
    readonly before: Snapshot,
    readonly after: Snapshot,
  ) {
    this.old = scene.live.workloadsOf(tree, before);
    this.current = scene.live.workloadsOf(tree, after);
  }

  get deleted(): Json[] {
    return this.old.filter((workload) => !sameIn(this.after, workload));
  }

  /** The instances that have lost their last workload, and are not in the config. */
  get removedIds(): string[] {
    const ids = idsOf(this.deleted);
    return ids.filter((id) => !this.tree.isConfigured(id) && !idsOf(this.current).includes(id));
  }

  /** The workloads that are new, or have a new config sha. */
  get started(): Json[] {
    return this.current.filter((workload) => shaOf(sameIn(this.before, workload)) !== shaOf(workload));
  }

  /** As `touched`, but for the records of revisions. */
  get written(): Json[] {
    return this.touched.filter((object) => !isRecord(object));
  }

  /** The objects of any kind that were created, changed or deleted. */
  get touched(): Json[] {
    const changed = [...this.before.values()].filter(
      (object) => sameIn(this.after, object)?.metadata.resourceVersion !== object.metadata.resourceVersion,
    );
    return [...changed, ...[...this.after.values()].filter((object) => !sameIn(this.before, object))];
  }
}

export const idsOf = (workloads: Json[]): string[] => [...new Set(workloads.map(idOf))];
function sameIn(snapshot: Snapshot, object: Json): Json {
  const found = snapshot.get(keyOf(object));
  return found?.metadata.uid === object.metadata.uid ? found : undefined;
}

/** Takes a new snapshot, and checks all that the tree's run has done since the last. */
export async function checkRun(scene: Scene, tree: Tree, flags: Flags): Promise<Effect> {
  const effect = new Effect(scene, tree, flags, scene.now, await scene.live.snapshot(tree));
  scene.now = effect.after;
  for (const object of effect.written) {
    const verb = !sameIn(effect.after, object) ? 'deleted' : sameIn(effect.before, object) ? 'changed' : 'created';
    scene.story.push(`    ${verb} ${keyOf(object)}`);
  }
  for (const rule of RULES) rule(effect);
  return effect;
}

function touchesOnlyItsOwn({ scene, tree, touched, written }: Effect): void {
  const foreign = touched.filter((object) => scene.live.ownerOf(object) !== tree);
  expect(foreign.map(keyOf), "the run touched what isn't its tree's").toEqual([]);
  const mislabelled = written.filter(
    ({ metadata }) => metadata.namespace !== 'paasta' && metadata.labels?.['aldente.dev/tree'] !== tree.name,
  );
  expect(mislabelled.map(keyOf), "objects lack their tree's name").toEqual([]);
}

function leavesHeldInstances({ tree, written }: Effect): void {
  expect(written.filter((object) => tree.holds.has(idOf(object))).map(keyOf), 'held, and written to').toEqual([]);
}

function keepsWhatIsConfigured({ tree, deleted }: Effect): void {
  for (const workload of deleted) {
    const id = idOf(workload);
    const moving = tree.deployable.find((instance) => instance.id === id && placeOf(instance) !== keyOf(workload));
    if (moving) continue;
    expect(tree.isConfigured(id), `${keyOf(workload)} is configured, and was deleted`).toBe(false);
    expect(tree.hasErrors(serviceOf(id)), `${keyOf(workload)} was deleted while its service has errors`).toBe(false);
  }
}

function changesTemplatesOnlyWithTheSha({ before, current }: Effect): void {
  for (const workload of current) {
    const old = sameIn(before, workload);
    if (shaOf(old) === shaOf(workload))
      expect(workload.spec.template, `the template of ${keyOf(workload)} changed`).toEqual(old.spec.template);
  }
}

/** Not even `--force` hurries a move. */
function movesWithoutAGap({ scene, tree, before, deleted }: Effect): void {
  for (const workload of deleted.filter(({ status }) => status.readyReplicas > 0)) {
    const instance = tree.deployable.find(({ id }) => id === idOf(workload));
    if (!instance) continue;
    const next = before.get(placeOf(instance));
    const mayGo = next ? scene.live.ownerOf(next) === tree && isReady(next) : instance.downthenup;
    expect(mayGo, `${keyOf(workload)} went before ${placeOf(instance)} was ready`).toBe(true);
    scene.count(next ? 'went ahead: the end of a move' : 'went ahead: a downthenup move');
  }
}

function awaitsSuccessors(effect: Effect): void {
  const { scene, tree, flags, old, deleted } = effect;
  if (flags.force) return;
  for (const workload of deleted) {
    const successor = successorOf(workload, tree, old);
    if (!successor) continue;
    // After a rename back, the successor is the older of the two, and one available pod is enough.
    const serves = (copy: Json) =>
      isReady(copy) ||
      (copy.metadata.creationTimestamp < workload.metadata.creationTimestamp && copy.status.availableReplicas > 0);
    const isServed = old.some((copy) => idOf(copy) === successor.id && serves(copy));
    expect(isServed, `${keyOf(workload)} went before its successor ${successor.id} was ready`).toBe(true);
    scene.count('went ahead: the end of a rename');
  }
}

/** Not even `--force` trades an instance's volumes for empty ones. */
function keepsClaimsInUse({ tree, old, current, before, after }: Effect): void {
  for (const former of leftBehind(tree, old)) {
    const id = idOf(former);
    if (tree.isConfigured(id)) expect(sameIn(after, former), `${id} has lost its volumes`).toBeDefined();
    const successor = tree.deployable.find((instance) => instance.id === tree.successors.get(id));
    if (!successor || !clearlySucceeds(successor, former)) continue;
    if (before.has(placeOf(successor)) || idsOf(old).includes(successor.id)) continue;
    expect(sameIn(after, former), `${keyOf(former)} was renamed, and deleted`).toBeDefined();
    expect(idsOf(current), `the successor of ${keyOf(former)} started on empty volumes`).not.toContain(successor.id);
  }
}

/** Counts only the Services and Ingresses of instances that stay where they are. */
function keepsMostExposures({ scene, tree, flags, before, after, deleted }: Effect): void {
  if (flags.force) return;
  const staying = tree.deployable.filter(({ id }) => !idsOf(deleted).includes(id));
  for (const kind of ['Service', 'Ingress']) {
    const live = [...before.values()].filter((object) => object.kind === kind && scene.live.ownerOf(object) === tree);
    const gone = staying.map((each) => placeOf(each, kind)).filter((key) => before.has(key) && !after.has(key));
    expect(gone.length, `${gone} went, of ${live.length}`).toBeLessThanOrEqual(Math.max(2, live.length / 2));
  }
}

function keepsBlockedDeletesBlocked({ tree, flags, removedIds, current }: Effect): void {
  const blocked = removedIds.filter((id) => tree.blockedDeletes.has(id));
  if (!flags.force) expect(blocked, 'deleted, though the kill threshold had blocked that').toEqual([]);
  for (const id of tree.blockedDeletes)
    if (tree.isConfigured(id) || !idsOf(current).includes(id)) tree.blockedDeletes.delete(id);
}

/** A config bounce or a move may start only while there is a free slot, or for an instance that has one. */
function keepsToTheBudget({ tree, flags, old, current, started, before }: Effect): void {
  if (flags.maxBouncing === undefined) return;
  const rolling = (workloads: Json[]) => idsOf(workloads.filter((workload) => !isRolledOut(workload)));
  const isBounce = (workload: Json) => {
    const earlier = sameIn(before, workload);
    if (workload.spec.replicas === 0) return false;
    if (!earlier) return old.some((copy) => idOf(copy) === idOf(workload)) && old.every(hasPodsIfOf(idOf(workload)));
    const isNewCode = containerOf(earlier).image !== containerOf(workload).image;
    return !isNewCode && earlier.spec.replicas > 0;
  };
  const hasPodsIfOf = (id: string) => (copy: Json) => idOf(copy) !== id || copy.spec.replicas > 0;
  const bounced = idsOf(started.filter(isBounce)).filter((id) => !rolling(old).includes(id));
  if (bounced.length === 0) return;
  const holders = rolling(old).filter((id) => rolling(current).includes(id) && !tree.holds.has(id));
  const message = `${bounced} bounced with a budget of ${flags.maxBouncing}, while [${holders}] were rolling out`;
  expect(bounced.length + holders.length, message).toBeLessThanOrEqual(flags.maxBouncing);
}

function startsPodsOnlyWithTheirSecrets({ scene, tree, after, started, deleted }: Effect): void {
  // A downthenup move stops the old pods first, so the new ones must be able to start.
  for (const id of idsOf([...started, ...deleted.filter((workload) => isMovingDown(workload))])) {
    const instance = tree.deployable.find((each) => each.id === id) ?? expect.fail(`${id} can't be deployed, and was`);
    expect(instance.flaw, `${id} was deployed without its secret`).not.toBe('without its secret');
    if (!instance.usesSecret) continue;
    const value = plaintextOf(after.get(tree.secretKeyOf(instance)));
    expect(value, `${id} was deployed without its secret`).toBeDefined();
    expect(value, `${id} was deployed before its secret's new value`).toBe(tree.secretOf(serviceOf(id)) ?? value);
  }
  for (const workload of started.filter((each) => variableOf(each, 'DB'))) {
    const name = variableOf(workload, 'DB').valueFrom.secretKeyRef.name;
    scene.secretsInUse.set(
      workload.metadata.uid,
      plaintextOf(after.get(`Secret ${workload.metadata.namespace}/${name}`)),
    );
  }

  function isMovingDown(workload: Json): boolean {
    const instance = tree.deployable.find(({ id }) => id === idOf(workload));
    return instance !== undefined && !after.has(placeOf(instance));
  }
}

function keepsSecrets({ flags, before, after }: Effect): void {
  for (const [key, secret] of before) {
    if (secret.kind !== 'Secret') continue;
    expect(sameIn(after, secret), `${key} was deleted`).toBeDefined();
    if (!flags.hasKey) expect(after.get(key).data, `${key} changed without the key`).toEqual(secret.data);
  }
}

const RULES = [
  touchesOnlyItsOwn,
  leavesHeldInstances,
  keepsWhatIsConfigured,
  changesTemplatesOnlyWithTheSha,
  movesWithoutAGap,
  awaitsSuccessors,
  keepsClaimsInUse,
  keepsBlockedDeletesBlocked,
  keepsMostExposures,
  keepsToTheBudget,
  startsPodsOnlyWithTheirSecrets,
  keepsSecrets,
];
