// Outside `paasta`, an instance is never given empty volumes in place of those that it had.
import type { Json } from '../api.js';
import { imageOf } from './files.js';
import { containerOf, idOf, keyOf } from './live.js';
import { type Instance, instanceOf, placeOf, serviceOf, type Tree } from './tree.js';

/** The StatefulSets among the tree's workloads that its files no longer ask for. */
export function leftBehind(tree: Tree, workloads: Json[]): Json[] {
  if (tree.profile === 'paasta') return [];
  const wanted = tree.deployable.map((instance) => placeOf(instance));
  return workloads.filter((workload) => workload.kind === 'StatefulSet' && !wanted.includes(keyOf(workload)));
}

/** Whether aldente must take a new instance for the successor of a StatefulSet. */
export function clearlySucceeds(instance: Instance, old: Json): boolean {
  const isSameProgram = imageOf(instance).split(':')[0] === containerOf(old).image.split(':')[0];
  const isSameService = serviceOf(instance.id) === serviceOf(idOf(old));
  return isSameService ? instance.stateful || isSameProgram : instance.stateful && isSameProgram;
}

/** Whether it is free to. */
export function maySucceed(instance: Instance, old: Json): boolean {
  const isNamesake = instance.stateful && instanceOf(instance.id) === instanceOf(idOf(old));
  return instance.id === idOf(old) || isNamesake || clearlySucceeds(instance, old);
}
