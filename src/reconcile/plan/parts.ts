import type { ObjectRef } from '../../kube/resources.js';
import type { Update } from '../../wrappers/update.js';
import { combine } from '../../wrappers/update.js';
import type { Wait } from './waits.js';
import { CAUSES } from './waits.js';

/**
 * What a part of a change is for.
 *
 * - `mark` notes a blocked delete on its objects.
 * - `add` writes what is harmless by itself, and what pods need before they start.
 * - `hook` starts the Job of `before_deploy`.
 * - `bridge` writes a Service or a route that must be in place before the pods change.
 * - `try` writes or deletes a canary, and the weights that lead to it.
 * - `template` writes a workload.
 * - `scale` writes the replicas, the HPA and the PDB.
 * - `switch` writes what leads to the pods, such as a Service or a route.
 * - `check` starts the Job of `after_deploy`.
 * - `remove` deletes.
 * - `restore` makes again what someone has deleted, while a freeze keeps the tree's version out.
 */
export type Role =
  'mark' | 'add' | 'hook' | 'bridge' | 'try' | 'template' | 'scale' | 'switch' | 'check' | 'remove' | 'restore';

export interface Part extends Update {
  readonly role: Role;
  /** What it writes while the rest of the change waits. Without this, it waits too. */
  readonly alone?: Update | undefined;
  /** It is left to a later plan, while the other parts go ahead. */
  readonly wait?: Wait | undefined;
  /** The object that it is about. Among manifests, a refusal stops only the parts that need that object. */
  readonly ref?: ObjectRef | undefined;
  /** The keys of the objects that must be written first. */
  readonly needs?: readonly string[] | undefined;
  /** What a reader should know of it. */
  readonly note?: string | undefined;
  /** How many pods of a workload among the manifests it replaces. */
  readonly restarts?: number | undefined;
}

/** The parts of a change in their order. `writes` are those that are due, and `edits` show where all of them lead. */
export interface Parts extends Update {
  readonly parts: readonly Part[];
}

export function part(role: Role, { writes, edits }: Update, alone?: Update): Part {
  return { role, writes, edits, alone };
}

export function inParts(...all: readonly Part[]): Parts {
  const parts = all.filter(
    ({ writes, edits, alone, wait }) => writes.length + edits.length > 0 || alone?.writes.length || wait,
  );
  return { parts, writes: combine(...parts.filter(({ wait }) => !wait)).writes, edits: combine(...parts).edits };
}

export function asOnePart(role: Role, update: Update): Parts {
  return inParts(part(role, update));
}

/** The same parts, none of which goes ahead alone. */
export function allOrNothing(parts: readonly Part[]): Part[] {
  return parts.map((each) => ({ ...each, alone: undefined }));
}

/** As much of an update as is about some objects. */
export function updateOf(update: Update, isWanted: (ref: ObjectRef) => boolean): Update {
  return {
    writes: update.writes.filter(({ ref }) => isWanted(ref)),
    edits: update.edits.filter(({ ref }) => isWanted(ref)),
  };
}

export function waitsIn({ parts }: Pick<Parts, 'parts'>): Wait[] {
  return parts.flatMap(({ wait }) => wait ?? []);
}

/** The waits as one. Its cause is the first that takes a person, if any does. */
export function jointWait(waits: readonly Wait[]): Wait | undefined {
  const chief = waits.find(({ cause }) => CAUSES[cause].action !== 'deferred') ?? waits[0];
  return (
    chief && {
      cause: chief.cause,
      reason: [...new Set(waits.map(({ reason }) => reason))].join('\n'),
      awaited: [...new Set(waits.flatMap(({ awaited = [] }) => awaited))],
    }
  );
}

export function restartsIn(parts: readonly Part[]): number {
  return parts.reduce((sum, { restarts = 0 }) => sum + restarts, 0);
}
