// The kinds of pass. All but the one that is killed run in this process.
import { expect } from 'vitest';
import { UserError } from '../../../src/errors.js';
import { runReconcile } from '../../../src/reconcile/reconcile.js';
import type { Json } from '../api.js';
import { startCli } from '../cli.js';
import { isWrite, killAfterWrite } from '../kill.js';
import type { Rule } from '../proxy.js';
import { WITH_KEY } from '../secrets.js';
import { picked } from './draws.js';
import { writeFiles } from './files.js';
import { idOf, keyOf } from './live.js';
import { checkProgress } from './progress.js';
import { isActive } from './revisions.js';
import { checkRun, type Effect, type Flags, idsOf } from './safety.js';
import type { Scene } from './scene.js';
import { noteOutcome } from './tally.js';
import { placeOf, serviceOf, type Tree } from './tree.js';

export function optionsFor({ cluster }: Scene, tree: Tree, { force, hasKey, maxBouncing, clock }: Flags) {
  const env = hasKey ? WITH_KEY.env : {};
  return {
    ...tree.files.options,
    kubeconfig: cluster.kubeconfig,
    syncSecrets: true,
    cacheDir: tree.cacheDir,
    force,
    maxBouncing,
    env,
    clock,
  };
}

export const isBusy = ({ action }: Json) => action !== 'unchanged' && action !== 'drift';

/** A pass that nothing disturbs. */
export async function pass(scene: Scene, tree: Tree, flags: Flags): Promise<Json> {
  const methods = new Set<string>();
  // A pass that changes nothing may still be the first to see the end of a revision.
  const mayEndRevision = [...scene.now.values()].some(isActive);
  const onRequest = ({ method, resource }) => (resource === 'configmaps' && mayEndRevision) || methods.add(method);
  const report: Json = await runReconcile({ ...optionsFor(scene, tree, flags), onRequest });
  for (const outcome of report.instances) noteOutcome(scene, tree, outcome);
  const effect = await checkPass(scene, tree, flags);
  checkProgress(effect);
  if (![...report.instances, ...report.secrets.instances].some(isBusy)) {
    expect(effect.written.map(keyOf), 'a pass with nothing to do wrote').toEqual([]);
    expect([...methods], 'a pass with nothing to do tried to write').toEqual(['GET']);
  }
  const foreign = report.budget?.holders.filter((id) => !idsOf([...effect.old, ...effect.current]).includes(id));
  expect(
    foreign?.filter((id) => !tree.isConfigured(id)) ?? [],
    "the other tree's instances took up the budget",
  ).toEqual([]);
  for (const { id, reason } of report.instances)
    if (reason?.includes('over the kill threshold') && !tree.isConfigured(id) && idsOf(effect.current).includes(id))
      tree.blockedDeletes.add(id);
  return report;
}

/** A pass through the proxy. It has no report if it could not read the cluster. */
async function proxiedPass(scene: Scene, tree: Tree, flags: Flags, rule: Rule, options = {}): Promise<void> {
  const { proxy } = scene;
  proxy.rule = rule;
  proxy.requests.length = 0;
  await runReconcile({ ...optionsFor(scene, tree, flags), kubeconfig: proxy.kubeconfig, ...options }).catch((error) =>
    expect(error.message).toMatch(/^Could not /),
  );
  await checkPass(scene, tree, flags);
}

/** The daemon has its own version of this rule for the kill threshold. */
async function checkPass(scene: Scene, tree: Tree, flags: Flags): Promise<Effect> {
  const effect = await checkRun(scene, tree, flags);
  const { removedIds } = effect;
  const live = idsOf(effect.old);
  const isLoneRename =
    removedIds.length === 1 && tree.deployable.some(({ id }) => serviceOf(id) === serviceOf(removedIds[0]));
  if (!flags.force && !isLoneRename)
    expect(removedIds.length, `${removedIds} went, of ${live}`).toBeLessThanOrEqual(live.length / 2);
  return effect;
}

/** Each gives whether what it is named for really took place. */
export const PASSES: Record<string, (scene: Scene, tree: Tree, draw: Json) => Promise<boolean>> = {
  pass: (scene, tree, draw) => pass(scene, tree, draw).then(() => true),

  async 'faulty pass'(scene, tree, draw) {
    const faults = [...draw.faults];
    await proxiedPass(scene, tree, draw, (request) =>
      draw.sparesReads && !isWrite(request) ? undefined : (faults.shift() ?? undefined),
    );
    return draw.faults.slice(0, draw.faults.length - faults.length).some(Boolean);
  },

  /** The cluster sees the same as after a kill, and it costs no process. */
  async 'pass that is cut off'(scene, tree, draw) {
    let writes = 0;
    const cutOff: Rule = (request) => {
      if (isWrite(request)) writes++;
      return writes > draw.nth ? { type: 'status', status: 403 } : undefined;
    };
    await proxiedPass(scene, tree, draw, cutOff, { concurrency: 1 });
    return writes > draw.nth;
  },

  async 'killed pass'(scene, tree, draw) {
    const { force, maxBouncing, hasKey, nth } = draw;
    const flags = ['--sync-secrets', ...tree.files.flags];
    if (force) flags.push('--force');
    if (maxBouncing !== undefined) flags.push('--max-bouncing', `${maxBouncing}`);
    const start = (args, { kubeconfig }) => startCli([...args, '--kubeconfig', kubeconfig], hasKey ? WITH_KEY : {});
    const wasKilled = await killAfterWrite({ start }, scene.proxy, nth, flags);
    await checkPass(scene, tree, draw);
    return wasKilled;
  },

  async 'pass without settings'(scene, tree, draw) {
    // Missing settings can be told from none only in a named tree that still has most of its live instances.
    const live = scene.live.workloadsOf(tree, scene.now);
    const isKnown = tree.name && live.filter((each) => tree.isConfigured(idOf(each))).length * 2 > live.length;
    tree.settingsDamage = isKnown ? draw.how : 'settings empty';
    scene.story.push(`    ${tree.settingsDamage}`);
    await writeFiles(tree);
    const report = await runReconcile(optionsFor(scene, tree, draw)).catch((error) => {
      expect(error).toBeInstanceOf(UserError);
    });
    expect(report?.ok, 'a pass without its settings succeeded').not.toBe(true);
    expect((await checkPass(scene, tree, draw)).touched, 'a pass without its settings wrote').toEqual([]);
    scene.count(`guard: ${tree.settingsDamage}`);
    tree.settingsDamage = undefined;
    await writeFiles(tree);
    return true;
  },

  /** An unnamed tree's objects are there for the taking, so only a named tree's instance is copied. */
  async "pass with the other tree's instance"(scene, tree, draw) {
    const other = scene.trees.find((each) => each !== tree && each.name);
    const isLive = (instance) => scene.live.ownerOf(scene.now.get(placeOf(instance)) ?? { metadata: {} }) === other;
    const theirs = other?.deployable.filter((each) => isLive(each) && !tree.damage.has(serviceOf(each.id))) ?? [];
    const copy = picked(theirs, draw.pick);
    if (copy) tree.set({ ...copy, level: 9, usesSecret: false, flaw: undefined });
    await writeFiles(tree);
    await pass(scene, tree, draw);
    if (copy) tree.instances.delete(copy.id);
    await writeFiles(tree);
    return copy !== undefined;
  },
};
