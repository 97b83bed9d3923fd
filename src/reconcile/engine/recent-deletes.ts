import { serviceOf } from '../../config/selector.js';
import type { PlanInput } from '../plan/context.js';
import { ownedInstances } from '../plan/orphans.js';
import type { Change, Step, Subject } from '../plan/step.js';
import { isChange } from '../plan/step.js';

/** A delete counts towards the kill threshold for this long. */
const RECENT_MS = 10 * 60_000;

/** The deletes that count towards the kill threshold: this daemon's own, and those that it sees other shards make. */
export class RecentDeletes {
  private deletes: { readonly change: Change; readonly at: number }[] = [];
  private otherShards: { readonly orphans: readonly Change[]; readonly live: ReadonlySet<string> } | undefined;

  applied(change: Change, now: number): void {
    if (removesInstance(change) || change.unexposes?.length) this.deletes.push({ change, at: now });
    if (change.action === 'create' && !change.move) this.makeUpFor(change.subject);
  }

  asOf(planned: readonly Step[], input: PlanInput, now: number): Change[] {
    if (input.options.shard) this.watchOtherShards(planned, input, now);
    this.deletes = this.deletes.filter(({ at }) => now - at < RECENT_MS);
    return this.deletes.map(({ change }) => change);
  }

  /** A create makes up for an earlier delete, so that a series of renames doesn't add up to the threshold. */
  private makeUpFor(subject: Subject): void {
    const index = this.deletes.findIndex(({ change }) => change.subject === subject && change.orphan);
    if (index >= 0) this.deletes.splice(index, 1);
  }

  private watchOtherShards(planned: readonly Step[], input: PlanInput, now: number): void {
    const isTheirs = (id: string): boolean => !input.selection.mayInclude(serviceOf(id));
    const orphans = planned
      .filter(isChange)
      .filter((change) => change.subject === 'instance' && removesInstance(change) && isTheirs(change.id));
    const before = this.otherShards;
    if (!before && orphans.length === 0) return;
    const live = new Set(ownedInstances(input));
    for (const change of before?.orphans ?? []) {
      if (before?.live.has(change.id) && !live.has(change.id)) this.deletes.push({ change, at: now });
    }
    for (const id of live) if (before && !before.live.has(id) && isTheirs(id)) this.makeUpFor('instance');
    this.otherShards = orphans.length + this.deletes.length > 0 ? { orphans, live } : undefined;
  }
}

export function removesInstance({ orphan }: Change): boolean {
  return (orphan?.objects.length ?? 0) > 0;
}
