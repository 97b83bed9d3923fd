// The daemon, in this process, while its tree and the cluster change.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, vi } from 'vitest';
import { Daemon } from '../../../src/daemon/daemon.js';
import { connect } from '../../../src/kube/connect.js';
import { Metrics } from '../../../src/metrics/metrics.js';
import { runDiff } from '../../../src/reconcile/diff.js';
import type { Json } from '../api.js';
import { picked } from './draws.js';
import { applyEdit } from './edits.js';
import { writeFiles } from './files.js';
import { keyOf } from './live.js';
import { optionsFor } from './passes.js';
import { checkProgress } from './progress.js';
import { checkRun, type Effect, idsOf } from './safety.js';
import type { Scene } from './scene.js';
import { noteOutcome } from './tally.js';
import type { Tree } from './tree.js';

/** Long enough for the daemon to read the tree. */
const FLICKER_MS = 150;

/** Waits until the daemon has nothing left to do, and checks what it did. */
type Settle = () => Promise<Effect>;

export const DAEMONS: Record<string, (scene: Scene, tree: Tree, draw: Json) => Promise<boolean>> = {
  daemon: (scene, tree, draw) =>
    withDaemon(scene, tree, draw, async (settle) => {
      for (const step of draw.meanwhile) {
        if (step.do === 'flicker') await flicker(scene, tree, step, settle);
        else if (step.do === 'pods get ready') await startPods(scene, settle);
        else await applyEdit(scene, tree, step).then(settle);
      }
    }),

  /** Each removal is within the kill threshold, and together they are not. */
  'daemon, as the tree drains': (scene, tree, draw) =>
    withDaemon(scene, tree, draw, async (settle) => {
      await applyEdit(scene, tree, { do: 'mend' }).then(settle);
      await startPods(scene, settle);
      for (let isGoing = true; isGoing && tree.instances.size > 1; ) {
        const ids = [...tree.instances.keys()].slice(0, tree.instances.size / 2);
        for (const id of ids) tree.remove(id);
        await writeFiles(tree);
        scene.story.push(`${tree.label}: remove ${ids}`);
        isGoing = (await settle()).removedIds.length > 0;
      }
    }),
};

async function startPods(scene: Scene, settle: Settle): Promise<void> {
  scene.story.push('pods get ready');
  await scene.controllers.report(scene.now, true);
  await settle();
}

/** A file is gone or empty for a moment, as during a checkout. */
async function flicker(scene: Scene, tree: Tree, { pick, how }: Json, settle: Settle): Promise<void> {
  const service = picked(
    tree.services.filter((name) => !tree.damage.has(name)),
    pick,
  );
  if (!service) return;
  scene.story.push(`${tree.label}: for a moment, ${service}: ${how}`);
  await scene.clock.standingStill(async () => {
    if (how.startsWith('settings')) tree.settingsDamage = how;
    else tree.damage.set(service, how);
    await writeFiles(tree);
    await sleep(FLICKER_MS);
    tree.settingsDamage = undefined;
    tree.damage.delete(service);
    await writeFiles(tree);
  });
  expect((await settle()).written.map(keyOf), 'the daemon wrote for a file that was gone for a moment').toEqual([]);
  scene.count('guard: the grace of a vanished file');
}

async function withDaemon(scene: Scene, tree: Tree, draw: Json, work: (settle: Settle) => Promise<void>) {
  const flags = { hasKey: true, maxBouncing: draw.maxBouncing, clock: scene.clock };
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const election = { leaderElection: false, leaseNamespace: undefined, leaseMs: 15_000 };
  const options = { ...optionsFor(scene, tree, flags), ...election, resyncMs: 600_000, signal: stop.signal };
  /** Only the daemon knows of its recent deletes, so a diff may show a delete that it has blocked. */
  const blocked = new Set<string>();
  const outcome = (reported: Json) => {
    noteOutcome(scene, tree, reported);
    if (reported.reason?.includes('just were')) blocked.add(reported.id);
  };
  const say = (message: string) => void scene.story.push(`    daemon: ${message}`);
  const ignore = () => {};
  const log = { outcome, warnings: ignore, problems: ignore, revision: ignore, info: ignore, warn: say, error: say };
  const client = await connect(options);
  const daemon = new Daemon(client, options, new Metrics(), log);
  const running = daemon.run();

  let netDeletes = 0;
  const settle: Settle = async () => {
    const expectNothingToDo = async () => {
      expect(daemon.ready()).toBe(true);
      const { steps } = await runDiff(client, options);
      const isBlocked = ({ id, orphan }: Json) => blocked.has(id) && orphan?.objects.length === 0;
      const left = steps.filter((step) => step.type === 'change' && !isBlocked(step));
      expect(
        left.map(({ id, action }: Json) => `${action} ${id}`),
        'the daemon has left undone what a pass would do',
      ).toEqual([]);
    };
    await vi.waitFor(expectNothingToDo, { timeout: 60_000, interval: 100 });
    const effect = await checkRun(scene, tree, flags);
    checkProgress(effect);

    const [before, after] = [idsOf(effect.old), idsOf(effect.current)];
    netDeletes += effect.removedIds.length - after.filter((id) => !before.includes(id)).length;
    if (effect.removedIds.length > 0)
      expect(netDeletes, `the daemon has deleted too many, and left ${after}`).toBeLessThanOrEqual(after.length);
    return effect;
  };
  try {
    await settle();
    await work(settle);
  } finally {
    stop.abort();
    await running.finally(() => client.close());
  }
  await checkRun(scene, tree, flags);
  return true;
}
