// Plays one sequence: two trees are deployed, go through the drawn rounds, are mended, and must then converge.

import { expect } from 'vitest';
import type { Json } from '../api.js';
import type { TestCluster } from '../cluster.js';
import { leftBehind } from './claims.js';
import { HastyClock } from './clock.js';
import { DAEMONS } from './daemon.js';
import { addInstance, applyEdit, mend, remove } from './edits.js';
import { writeFiles } from './files.js';
import { keyOf } from './live.js';
import { isBusy, PASSES, pass } from './passes.js';
import { checkConverged } from './progress.js';
import { checkCache, checkShard } from './reading.js';
import { endsEachRevisionOnce, openRevisions } from './revisions.js';
import { type Scene, setScene } from './scene.js';
import { SERVICES, Tree } from './tree.js';

const INSTANCE_NAMES = [
  ['a', 'b', 'c', 'd'],
  ['w', 'x', 'y', 'z'],
];
export const RUNS = { ...PASSES, ...DAEMONS };
/** A create or a bounce, the end of a move or a rename, and the members that waited for that, with one to spare. */
const PASSES_TO_CONVERGE = 5;

export async function playSequence(cluster: TestCluster, drawn: Json, count: Scene['count']): Promise<void> {
  const trees = drawn.trees.map(
    ({ name, profile }, index) =>
      new Tree(profile === 'edition 2' ? (name ?? 'red') : name, profile, INSTANCE_NAMES[index]),
  );
  const scene = await setScene(cluster, trees, count);
  try {
    for (const [index, tree] of trees.entries()) await deploy(scene, tree, drawn.trees[index].instances);
    await scene.controllers.report(scene.now, true);
    for (const round of drawn.rounds) await playRound(scene, trees[round.tree], round);
    for (const tree of trees) await converge(scene, tree);
    checkConverged(scene);
    await scene.journal.check([endsEachRevisionOnce]);
    expect(openRevisions(scene.now), 'revisions have never ended').toEqual([]);
  } catch (error) {
    console.error(scene.story.join('\n'));
    throw error;
  }
}

async function deploy(scene: Scene, tree: Tree, instances: Json[]): Promise<void> {
  scene.story.push(`${tree.label}: a tree in the ${tree.profile} profile`);
  scene.count(`tree: ${tree.name ? 'named' : 'unnamed'}, ${tree.profile}`);
  for (const [index, traits] of instances.entries()) {
    const id = `${SERVICES[index >> 1]}.${tree.instanceNames[index & 1]}`;
    addInstance(tree, id, traits);
    scene.story.push(`    ${id} ${JSON.stringify(traits)}`);
  }
  await writeFiles(tree);
  await pass(scene, tree, { hasKey: true });
}

async function playRound(scene: Scene, tree: Tree, { edits, run, podsGetReady }: Json): Promise<void> {
  for (const edit of edits) await applyEdit(scene, tree, edit);
  await checkCache(scene, tree, run);
  await checkShard(scene, tree, run);
  const { do: kind, meanwhile: _, ...details } = run;
  scene.story.push(`${tree.label}: ${kind} ${JSON.stringify(details)}`);
  if (await RUNS[kind](scene, tree, run)) scene.count(`run: ${kind}`);
  if (kind in PASSES) {
    scene.count(`flag: ${run.force ? 'with' : 'without'} --force`);
    scene.count(`flag: ${run.hasKey ? 'with' : 'without'} the key`);
  }
  scene.story.push(podsGetReady ? 'pods get ready' : 'pods are still starting');
  await scene.controllers.report(scene.now, podsGetReady);
  await checkCache(scene, tree, run);
}

/** A revision whose run was cut short ends only after a while. */
async function endRevisions(scene: Scene, tree: Tree): Promise<void> {
  const own = new Map([...scene.now].filter(([, object]) => scene.live.ownerOf(object) === tree));
  if (openRevisions(own).length === 0) return;
  scene.story.push(`${tree.label}: pass, much later`);
  await pass(scene, tree, { hasKey: true, clock: new HastyClock().skipAhead() });
}

/** Only what the kill threshold has blocked gets `--force`, and only a StatefulSet that a block names is deleted by hand. */
async function converge(scene: Scene, tree: Tree): Promise<void> {
  scene.story.push(`${tree.label}: mend everything`);
  await mend(scene, tree);
  let force = false;
  for (let passes = 1; ; passes++) {
    scene.story.push(`${tree.label}: pass${force ? ' with --force' : ''}, and pods get ready`);
    const { instances, secrets } = await pass(scene, tree, { hasKey: true, force });
    await scene.controllers.report(scene.now, true);
    const busy = [...instances, ...secrets.instances].filter(isBusy);
    if (busy.length === 0) return endRevisions(scene, tree).then(() => checkCache(scene, tree, {}));
    const inTheWay = leftBehind(tree, scene.live.workloadsOf(tree, scene.now)).filter((old) =>
      busy.some(({ reason = '' }) => /empty volumes|would stay behind/.test(reason) && reason.includes(keyOf(old))),
    );
    for (const old of inTheWay) {
      scene.story.push(`${tree.label}: delete ${keyOf(old)} by hand`);
      await remove(scene, old);
      passes = 0;
    }
    expect(passes, 'the tree does not converge').toBeLessThan(PASSES_TO_CONVERGE);
    force = busy.every(({ reason = '' }) => /kill threshold|An earlier pass blocked/.test(reason));
  }
}
