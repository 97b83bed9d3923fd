import type { ObjectRef } from '../../kube/resources.js';
import type { Update } from '../../wrappers/update.js';
import { combine } from '../../wrappers/update.js';

/**
 * What a part of a change is for.
 *
 * - `mark` notes a blocked delete on its objects.
 * - `add` writes what is harmless by itself, and what pods need before they start.
 * - `hook` starts the Job of `before_deploy`.
 * - `template` writes the primary.
 * - `scale` writes the replicas, the HPA and the PDB.
 * - `switch` writes what leads to the pods, such as a Service or a route.
 * - `remove` deletes.
 */
export type Role = 'mark' | 'add' | 'hook' | 'template' | 'scale' | 'switch' | 'remove';

export interface Part extends Update {
  readonly role: Role;
  /** What it writes while the rest of the change waits. Without this, it waits too. */
  readonly alone?: Update | undefined;
}

/** The parts of a change in their order, and all that they write. */
export interface Parts extends Update {
  readonly parts: readonly Part[];
}

export function part(role: Role, { writes, edits }: Update, alone?: Update): Part {
  return { role, writes, edits, alone };
}

/** A part that never waits for the others. */
export function independentPart(role: Role, update: Update): Part {
  return part(role, update, update);
}

export function inParts(...all: readonly Part[]): Parts {
  const parts = all.filter(({ writes, edits, alone }) => writes.length + edits.length > 0 || alone?.writes.length);
  return { parts, ...combine(...parts) };
}

export function asOnePart(role: Role, update: Update): Parts {
  return inParts(part(role, update));
}

/** The same parts, none of which goes ahead alone. */
export function allOrNothing(parts: readonly Part[]): Part[] {
  return parts.map((each) => part(each.role, each));
}

/** As much of an update as is about some objects. */
export function updateOf(update: Update, isWanted: (ref: ObjectRef) => boolean): Update {
  return {
    writes: update.writes.filter(({ ref }) => isWanted(ref)),
    edits: update.edits.filter(({ ref }) => isWanted(ref)),
  };
}
