import type { Difference } from '../../diff/compare.js';
import { differences } from '../../diff/compare.js';
import { driftOf } from '../../diff/drift.js';
import { sameQuantity } from '../../diff/normal-form.js';
import type { Bundle } from '../../format/bundle.js';
import { hasPrimary, templatePath } from '../../format/bundle.js';
import { pointer } from '../../kube/patch.js';
import { describeRef, keyOf } from '../../kube/resources.js';
import type { Write } from '../../kube/write.js';
import { at, numberAt } from '../../values.js';
import {
  CREATED_IN,
  DELETE_BLOCKED,
  digestOf,
  isKnownRewrite,
  REWRITTEN,
  setAnnotations,
} from '../../wrappers/annotations.js';
import { refOf, rowOf, shapeOf } from '../../wrappers/kinds.js';
import { inTemplate } from '../../wrappers/pod-template.js';
import { differencesIn } from '../../wrappers/rewrites.js';
import type { Edit } from '../../wrappers/update.js';
import { WorkloadWrapper } from '../../wrappers/workload.js';
import { asSent } from '../plan/members.js';
import type { Change } from '../plan/step.js';
import type { SnapshotEntry } from '../read/snapshot.js';
import { entryOf, liveOf } from '../read/snapshot.js';
import { describeDifferences } from '../report/changes.js';

// An admission webhook or policy may store something other than what we sent. Sending it again would change nothing.

export interface Rewrites {
  /** A sentence about the rewrites that no earlier pass has reported. */
  readonly warning: string | undefined;
  /** Notes the rewrites on the object, so that later passes leave them alone. */
  readonly note: Write | undefined;
  /** Admission undid all that the write asked for. */
  readonly isUndone: boolean;
}

const NONE: Rewrites = { warning: undefined, note: undefined, isUndone: false };

/** Compares the server's answer to a write with what the change asked for. */
export function findRewrites(change: Change, write: Write, stored: unknown): Rewrites {
  const edits = change.edits.filter(({ ref, after }) => after !== undefined && keyOf(ref) === keyOf(write.ref));
  if (stored === undefined || !change.bundle || edits.length === 0 || write.isInterim || isBookkeeping(write))
    return NONE;
  const entry = entryOf(write.ref.type, stored);
  const live = liveOf(entry);
  const { lasting, others } = compare(change.bundle, write, entry, edits, stored);
  const unreported = [...lasting, ...others].filter((difference) => !isKnownRewrite(live, difference));
  const digests = lasting.map(digestOf);
  const asked = lasting.length > 0 && write.verb === 'patch' ? differencesIn({ writes: [], edits }) : [];
  const described = describeDifferences(
    unreported.map(({ path, before, after }) => ({ path, before: after, after: before })),
  );
  return {
    warning:
      unreported.length > 0
        ? `Admission rewrote ${describeRef(write.ref)}, and it is left that way: ${described}.`
        : undefined,
    note: setAnnotations(live, { [REWRITTEN]: digests.join(' ') || undefined }).writes[0],
    isUndone: asked.length > 0 && asked.every((difference) => digests.includes(digestOf(difference))),
  };
}

/** `lasting` are the differences that the next plan would try to undo. */
function compare(
  bundle: Bundle,
  write: Write,
  entry: SnapshotEntry,
  edits: readonly Edit[],
  stored: unknown,
): { lasting: Difference[]; others: Difference[] } {
  const sent = edits.at(-1)?.after;
  if (entry instanceof WorkloadWrapper && hasPrimary(bundle)) {
    const template = at(sent, ...templatePath(write.ref.type.kind));
    // A change of replicas alone says nothing of what admission makes of the other fields.
    const replicas = numberAt(sent, 'spec', 'replicas');
    const update =
      entry.configSha === bundle.configSha
        ? entry.update(bundle.primary, { replicas, bounce: false })
        : entry.scale(replicas);
    const removed =
      entry.configSha === bundle.configSha
        ? entry
            .templateDifferences(bundle.primary)
            .filter((edit) => template !== undefined || isKnownRewrite(entry.live, inTemplate(edit)))
        : [];
    const changed =
      template === undefined
        ? []
        : driftOf(entry.template, template, undefined).filter(({ before }) => before !== undefined);
    return { lasting: [...differencesIn(update), ...removed.map(inTemplate)], others: changed.map(inTemplate) };
  }
  const patcher = bundle.primary && rowOf(write.ref.type)?.patcher;
  const member = patcher && bundle.members.find((object) => keyOf(refOf(object)) === keyOf(write.ref));
  if (member) return { lasting: differencesIn(patcher.update(asSent(member), liveOf(entry))), others: [] };
  // Other kinds are written again only when their hash changes. The server also rewrites their quantities.
  const changed = differences(shapeOf(write.ref.type), stored, sent, { removals: false }).filter(
    ({ before, after }) =>
      typeof before === typeof after && typeof after !== 'object' && !sameQuantity({ quantity: 9 }, before, after),
  );
  return { lasting: [], others: changed };
}

/** A patch of our annotations, or of who owns the fields, comes before the write that the edit is about. */
function isBookkeeping(write: Write): boolean {
  const isMark = (path: string): boolean =>
    [DELETE_BLOCKED, CREATED_IN].some((mark) => path === pointer('metadata', 'annotations', mark));
  return (
    write.verb === 'patch' &&
    write.operations.every(({ op, path }) => op === 'test' || path === '/metadata/managedFields' || isMark(path))
  );
}
