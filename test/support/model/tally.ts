// Counts what the sequences really exercise, since a check proves nothing about a case that is never drawn.
import type { Json } from '../api.js';
import { idOf } from './live.js';
import type { Scene } from './scene.js';
import { successorOf } from './successors.js';
import { serviceOf, type Tree } from './tree.js';

/** Each guard, by the reason that it gives. */
export const GUARDS = {
  'the kill threshold': /live instances? would be deleted, over/,
  'a delete that was blocked before': /An earlier pass blocked/,
  "the daemon's recent deletes": /just were/,
  'a rename over claims': /would start on empty volumes/,
  'a successor': /until its successor is ready/,
  'a move that is not ready': /stays until (Deployment|StatefulSet)/,
  'a service with errors': /^Left running/,
  'a hold': /^Held by/,
  'the bounce budget': /^The bounce budget/,
  'scaling while a bounce waits': /Only the pod template waits/,
  'a secret that is not synced': /waits for the secret/,
  "a stranger's workload": /without our labels/,
  "the other tree's workload": /belongs to the tree/,
};

/** Adds what a run reports of one instance to the story, and counts the guard that spoke. */
export function noteOutcome(scene: Scene, tree: Tree, { id, action, reason = '', writes }: Json): void {
  if (action !== 'unchanged') scene.story.push(`    ${action} ${id} ${reason.replaceAll('\n', ' ')}`);
  for (const [guard, pattern] of Object.entries(GUARDS)) if (pattern.test(reason)) scene.count(`guard: ${guard}`);

  const live = scene.live.workloadsOf(tree, scene.now);
  const workloads = live.filter((workload) => idOf(workload) === id);
  if (action === 'delete' && workloads.length === 0 && writes.length > 0)
    scene.count('went ahead: the delete of members with no workload');
  if (action === 'config-bounce' && /rotated secret/.test(reason)) scene.count('went ahead: a bounce for a rotation');

  const successor = workloads.map((workload) => successorOf(workload, tree, live)).find(Boolean);
  if (!successor || !(GUARDS['a successor'].test(reason) || GUARDS['a service with errors'].test(reason))) return;
  scene.count(`awaited: a successor in ${serviceOf(successor.id) === serviceOf(id) ? 'the same' : 'another'} folder`);
  scene.count(`awaited: a successor that is ${successor.flaw ?? 'on its way'}`);
}

export class Tally {
  /** For each thing, the sequence of each time that it happened. */
  private readonly seen = new Map<string, number[]>();

  count(what: string, sequence: number): void {
    this.seen.set(what, [...(this.seen.get(what) ?? []), sequence]);
  }

  sequencesWith(what: string): number {
    return new Set(this.seen.get(what)).size;
  }

  toString(): string {
    const row = (times, sequences, what) => `${`${times}`.padStart(6)} ${`${sequences}`.padStart(9)}  ${what}`;
    const rows = [...this.seen.keys()]
      .sort()
      .map((what) => row(this.seen.get(what)?.length, this.sequencesWith(what), what));
    return [row('times', 'sequences', ''), ...rows].join('\n');
  }
}
