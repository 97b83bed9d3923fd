// What people do between runs: to a tree, and by hand to the cluster.
import type { Json } from '../api.js';
import { picked } from './draws.js';
import { writeFiles } from './files.js';
import { idOf, keyOf, pathTo } from './live.js';
import type { Scene } from './scene.js';
import { type Instance, instanceOf, kindOf, namespaceOf, placeOf, SERVICES, serviceOf, type Tree } from './tree.js';

/** Gives the words for what it did, or nothing if there was nothing to do it to. */
type Edit = (scene: Scene, tree: Tree, draw: Json) => string | undefined | Promise<string | undefined>;

const pickInstance = (tree: Tree, { pick }: Json) => picked([...tree.instances.values()], pick);
const freeIds = (tree: Tree, service: string) =>
  tree.instanceNames.map((name) => `${service}.${name}`).filter((id) => !tree.instances.has(id));

export const EDITS: Record<string, Edit> = {
  edit(_, tree, draw) {
    const instance = pickInstance(tree, draw);
    if (instance) configure(tree, { ...instance, ...draw.traits });
    return instance && `${instance.id} ${JSON.stringify(draw.traits)}`;
  },
  move(_, tree, draw) {
    const instance = pickInstance(tree, draw);
    if (!instance) return undefined;
    const trait = draw.changesKind || instance.stateful ? 'stateful' : 'moved';
    const moved = { ...instance, [trait]: !instance[trait] };
    configure(tree, moved);
    return `${instance.id} to ${placeOf(moved)}`;
  },
  'scale and bounce'(_, tree, draw) {
    const instance = pickInstance(tree, draw);
    if (!instance) return undefined;
    const replicas = instance.replicas === 1 ? 2 : 1;
    configure(tree, { ...instance, level: instance.level + 1, autoscaled: false, replicas });
    return `${instance.id} to ${replicas}`;
  },
  add(_, tree, { pick, to, traits }) {
    const id = picked(freeIds(tree, SERVICES[pick % SERVICES.length]), to);
    if (id) addInstance(tree, id, traits);
    return id && `${id} ${JSON.stringify(traits)}`;
  },
  remove(_, tree, draw) {
    const id = pickInstance(tree, draw)?.id;
    if (id) tree.remove(id);
    return id;
  },
  'remove most'(_, tree, draw) {
    const kept = pickInstance(tree, draw)?.id;
    for (const id of [...tree.instances.keys()]) if (id !== kept) tree.remove(id);
    return kept && `all but ${kept}`;
  },
  'restore what was removed'(_, tree) {
    const removed = [...tree.removed.values()];
    for (const instance of removed) configure(tree, instance);
    return removed.map(({ id }) => id).join() || undefined;
  },
  async 'rename instance'(scene, tree, draw) {
    const old = pickInstance(tree, draw);
    const id = old && picked(freeIds(tree, serviceOf(old.id)), draw.to);
    return old && id && rename(scene, tree, old, id, draw);
  },
  async 'rename folder'(scene, tree, draw) {
    const from = picked(tree.services, draw.pick);
    const to = picked(
      SERVICES.filter((name) => !tree.services.includes(name)),
      draw.to,
    );
    if (!from || !to) return undefined;
    const renamed = [];
    for (const old of tree.instancesOf(from))
      renamed.push(await rename(scene, tree, old, `${to}.${instanceOf(old.id)}`, draw));
    return renamed.join('; ');
  },
  'change a shared default': (_, tree) => `to ${++tree.sharedDefault}`,
  'set secret'(_, tree, { pick }) {
    const user = picked(
      [...tree.instances.values()].filter(({ usesSecret }) => usesSecret),
      pick,
    );
    if (!user) return undefined;
    const service = serviceOf(user.id);
    tree.secrets.set(service, `${tree.secrets.get(service)}+`);
    tree.damage.delete(service);
    return `of ${service}`;
  },
  async hold(scene, tree, { pick }) {
    const workload = picked(scene.live.workloadsOf(tree, scene.now), pick);
    if (workload) await setHolds(scene, tree, [...tree.holds, idOf(workload)]);
    return workload && idOf(workload);
  },
  mend: (scene, tree) => mend(scene, tree).then(() => 'everything'),
  damage(scene, tree, { pick, how }) {
    const service = picked(tree.services, pick);
    if (!service) return undefined;
    tree.damage.set(service, how);
    scene.count(`damage: ${how}`);
    return `${service}: ${how}`;
  },
  async 'by hand'(scene, tree, { pick, how }) {
    const workload = picked(scene.live.workloadsOf(tree, scene.now), pick);
    if (!workload || !(await editByHand(scene, workload, how))) return undefined;
    scene.count(`by hand: ${how}`);
    return `${keyOf(workload)}: ${how}`;
  },
  async 'delete by hand, and remove'(scene, tree, { pick }) {
    const workload = picked(scene.live.workloadsOf(tree, scene.now), pick);
    if (!workload) return undefined;
    // The files go first, or a daemon would put the workload back.
    tree.remove(idOf(workload));
    await writeFiles(tree);
    await remove(scene, workload);
    return keyOf(workload);
  },
};

export async function applyEdit(scene: Scene, tree: Tree, draw: Json): Promise<void> {
  const done = await EDITS[draw.do](scene, tree, draw);
  if (done === undefined) return;
  await writeFiles(tree);
  scene.count(`edit: ${draw.do}`);
  scene.story.push(`${tree.label}: ${draw.do} ${done}`);
}

export function addInstance(tree: Tree, id: string, traits: Json): void {
  configure(tree, { id, repository: `${tree.label}-${serviceOf(id)}`, ...traits });
}

/** Undoes every flaw, hold and damage. */
export async function mend(scene: Scene, tree: Tree): Promise<void> {
  for (const instance of tree.instances.values()) tree.set({ ...instance, flaw: undefined });
  tree.damage.clear();
  await writeFiles(tree);
  await setHolds(scene, tree, []);
  for (const object of scene.now.values())
    if (scene.live.ownerOf(object) === 'a stranger' && tree.instanceNames.includes(instanceOf(idOf(object))))
      await remove(scene, object);
}

/** A service's secret is set when the first of its instances needs it. */
function configure(tree: Tree, instance: Instance): void {
  const service = serviceOf(instance.id);
  tree.set(instance);
  if (instance.usesSecret && !tree.secrets.has(service)) tree.secrets.set(service, `${tree.label}-${service}`);
}

async function rename(scene: Scene, tree: Tree, old: Instance, id: string, { flaw, newCode }: Json): Promise<string> {
  const successor = { ...old, id, flaw, version: newCode ? old.version + 1 : old.version };
  if (flaw === 'held') await setHolds(scene, tree, [...tree.holds, id]);
  if (flaw === 'blocked' && !scene.now.has(placeOf(successor))) await occupyPlaceOf(scene, successor);
  tree.remove(old.id, id);
  configure(tree, successor);
  return `${old.id} to ${id}${flaw ? `, which is ${flaw}` : ''}${newCode ? ', with new code' : ''}`;
}

/** Someone else makes a workload with the instance's name. */
async function occupyPlaceOf(scene: Scene, instance: Instance): Promise<void> {
  const labels = { app: 'stranger' };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'main', image: 'stranger' }] } };
  const metadata = { name: instance.id.replace('.', '-'), namespace: namespaceOf(instance) };
  const workload = { kind: kindOf(instance), metadata, spec: { selector: { matchLabels: labels }, template } };
  scene.now.set(placeOf(instance), await scene.live.create(workload, 'a stranger'));
}

/** Writes the tree's ConfigMap as `aldente hold` does. That command would refuse an instance that doesn't exist yet. */
async function setHolds(scene: Scene, tree: Tree, ids: string[]): Promise<void> {
  if (ids.length + tree.holds.size === 0) return;
  const hold = JSON.stringify({ by: 'tester', reason: 'looking', until: new Date(Date.now() + 3_600_000) });
  const metadata = { name: tree.name ? `aldente-test.${tree.name}` : 'aldente-test', namespace: 'paasta' };
  const data = Object.fromEntries(ids.map((id) => [`hold.${id}`, hold]));
  const object = { kind: 'ConfigMap', metadata, data };
  const stored = scene.now.has(keyOf(object))
    ? await scene.live.api('PUT', pathTo(object), object)
    : await scene.live.create(object, tree);
  scene.now.set(keyOf(object), stored);
  tree.holds.clear();
  for (const id of ids) tree.holds.add(id);
}

async function editByHand(scene: Scene, workload: Json, how: string): Promise<boolean> {
  if (how.startsWith('delete')) {
    const pdb = scene.now.get(keyOf({ ...workload, kind: 'PodDisruptionBudget' }));
    const object = how === 'delete PDB' ? pdb : workload;
    if (object) await remove(scene, object);
    return object !== undefined;
  }
  const edit = how === 'set image' ? { image: 'by-hand' } : { replicas: Number(how.at(-1)) };
  const path = how === 'set image' ? '/spec/template/spec/containers/0/image' : '/spec/replicas';
  const patch = [{ op: 'replace', path, value: edit.image ?? edit.replicas }];
  scene.now.set(keyOf(workload), await scene.live.api('PATCH', pathTo(workload), patch));
  const { uid } = workload.metadata;
  scene.handEdits.set(uid, { ...scene.handEdits.get(uid), ...edit });
  return true;
}

export async function remove(scene: Scene, object: Json): Promise<void> {
  await scene.live.api('DELETE', pathTo(object));
  scene.now.delete(keyOf(object));
}
