import type { ObjectRef } from '../../kube/resources.js';
import { keyOf } from '../../kube/resources.js';
import { changesCluster } from '../../kube/write.js';
import type { ObjectName, ObjectReport, StepReport } from '../../results.js';
import type { Outcome } from '../apply/outcome.js';
import type { Part, Role } from '../plan/parts.js';
import type { Change } from '../plan/step.js';
import { keysWritten } from '../plan/step.js';
import { CAUSES } from '../plan/waits.js';

// The order of a change, as a report shows it.

export function objectNameOf({ type, namespace, name }: ObjectRef): ObjectName {
  return { kind: type.kind, namespace, name };
}

const NAMES: Readonly<Record<Role, StepReport['step']>> = {
  mark: 'add',
  add: 'add',
  hook: 'migrate',
  bridge: 'switch',
  try: 'try',
  template: 'roll',
  check: 'check',
  scale: 'scale',
  switch: 'switch',
  remove: 'remove',
  restore: 'add',
};

/** `undefined` if the change is made in one go. */
export function stepsOf(change: Change): StepReport[] | undefined {
  const hook = change.parts.find(({ role }) => role === 'hook');
  const isMove = change.move !== undefined && !change.deletesPredecessor && change.restarts > 0;
  if (
    !hook &&
    !isMove &&
    !change.parts.some(({ role, wait, writes }) => wait || (role === 'bridge' && writes.length > 0))
  )
    return undefined;
  const place = ({ role, wait }: Part): number => (wait ? 3 : hook && role === 'add' ? 0 : role === 'hook' ? 1 : 2);
  const steps: StepReport[] = [];
  for (const { role, ref, wait, writes, alone } of change.parts.toSorted((left, right) => place(left) - place(right))) {
    const all = (role === 'hook' ? [...writes, ...(alone?.writes ?? [])].slice(-1) : writes).filter(changesCluster);
    const refs = ref && (wait || all.length > 0) ? [ref] : all.map((write) => write.ref);
    if (refs.length === 0) continue;
    const last = steps.at(-1);
    const joins = last?.step === NAMES[role] && last.waitsFor === wait?.cause;
    const objects = [...(joins ? (steps.pop()?.objects ?? []) : []), ...refs.map(objectNameOf)];
    steps.push({
      step: NAMES[role],
      objects: [...new Map(objects.map((each) => [JSON.stringify(each), each])).values()],
      waitsFor: wait?.cause,
    });
  }
  if (isMove && change.move)
    steps.push({ step: 'remove', objects: [objectNameOf(change.move.from)], waitsFor: 'new-pods' });
  return steps.length > 1 ? steps : undefined;
}

/** What becomes of each object of the manifests that the change is about. */
export function objectsIn({ parts }: Change, outcome: Outcome): ObjectReport[] {
  const written =
    outcome.type === 'failed' && outcome.written && !outcome.rollout ? keysWritten(outcome.written) : undefined;
  const reports = parts.flatMap(({ ref, role, wait, writes, edits, note }): [string, ObjectReport][] => {
    if (!ref) return [];
    const failure = outcome.type === 'failed' ? outcome.failures?.get(keyOf(ref)) : undefined;
    const held = wait ?? (outcome.step.type === 'withheld' ? outcome.step : undefined);
    const isReplaced = writes.some((write) => write.verb === 'delete' && keyOf(write.ref) === keyOf(ref));
    const made =
      role === 'remove'
        ? 'delete'
        : isReplaced
          ? 'replace'
          : edits.some(({ before }) => before === undefined)
            ? 'create'
            : 'update';
    const isMissed = failure !== undefined || (!held && written !== undefined && !written.includes(keyOf(ref)));
    const action = isMissed ? 'failed' : held ? CAUSES[held.cause].action : made;
    return [[keyOf(ref), { ...objectNameOf(ref), action, reason: failure ?? wait?.reason ?? note }]];
  });
  return [...new Map(reports).values()];
}
