import { APPLIED_HASH } from '../../../format/label-keys.js';
import { pointer } from '../../../kube/patch.js';
import { groupKind } from '../../../kube/resources.js';
import { numberAt } from '../../../values.js';
import type { Update } from '../../../wrappers/update.js';
import { NO_UPDATE } from '../../../wrappers/update.js';
import { inventoryRef } from '../../read/controls.js';
import type { PlanContext } from '../context.js';
import { runKey } from '../inventory-entries.js';
import type { WantedMember } from '../members.js';

// A Job with `ttlSecondsAfterFinished` removes itself, so the inventory notes which content it has had.

/** The write that notes the Job's run, unless this content has run and gone. */
export function noteRun({ object, ref, live }: WantedMember, { snapshot, target }: PlanContext): Update | 'has-run' {
  if (groupKind(object) !== 'Job.batch' || numberAt(object, 'spec', 'ttlSecondsAfterFinished') === undefined)
    return NO_UPDATE;
  const inventory = inventoryRef(target);
  const value = object.metadata.annotations?.[APPLIED_HASH] ?? '';
  if (snapshot.get(inventory)?.data[runKey(ref)] === value)
    return !live || live.deletionTimestamp ? 'has-run' : NO_UPDATE;
  const operations = [{ op: 'add', path: pointer('data', runKey(ref)), value } as const];
  return { writes: [{ verb: 'patch', ref: inventory, operations }], edits: [] };
}
