import { instanceOf, serviceOf } from '../../config/selector.js';
import type { Bundle } from '../../format/bundle.js';
import { identityOf } from '../../format/identity.js';
import { changesCluster, createsObject } from '../../kube/write.js';
import type { Freeze } from '../../results.js';
import { refsOf, WRITTEN_SIGNATURE } from '../../wrappers/secret.js';
import { recordIn } from '../plan/deploy.js';
import type { Question } from '../plan/evidence.js';
import { describeFreeze, freezeOn } from '../plan/freeze.js';
import { planInstance } from '../plan/instance.js';
import { locateMembers } from '../plan/members.js';
import type { Part } from '../plan/parts.js';
import { allOrNothing, inParts } from '../plan/parts.js';
import type { Change, Step, Withheld } from '../plan/step.js';
import { aboutOf, changeIn, goesBack, isChange, marksBlockedDelete, stepKey, withhold } from '../plan/step.js';
import { CAUSES } from '../plan/waits.js';
import { fieldChangesOf } from '../report/report.js';
import type { Content } from '../revisions/content.js';
import { bundleFrom, contentOf, versionOf, withScalingOf } from '../revisions/content.js';
import { headOf } from '../revisions/history.js';
import type { AdmitContext, Guard } from './attempts.js';

// A freeze keeps each instance at the version that its record has. What only keeps that version serving goes on.

export const respectFreezes: Guard = (steps, context) => {
  if (context.options.ignoreFreeze || context.controls.freezes.length === 0) return steps;
  const judged = steps.flatMap((step) => (step.subject === 'secret' ? step : underFreeze(step, context)));
  const needed = new Set(judged.filter(isChange).flatMap(({ after = [] }) => after));
  return judged.map((step) => {
    const freeze = step.subject === 'secret' && freezeOn(step, context.controls);
    if (!freeze || !isChange(step)) return step;
    return putsSecretBack(step, context) || (step.action === 'create' && needed.has(stepKey(step)))
      ? step
      : defer(step, freeze, context);
  });
};

function underFreeze(step: Step, context: AdmitContext): Step[] {
  const change = changeIn(step);
  const mayWrite = isChange(step) || (step.type === 'withheld' && CAUSES[step.cause].letsPartsPass);
  const freeze = step.subject !== 'cluster' && freezeOn(step, context.controls);
  if (!change || !mayWrite || !freeze || goesBack(step) || marksBlockedDelete(change)) return [step];
  if (step.part) return [change.restarts > 0 ? defer(step, freeze, context) : step];
  const recorded = recordedContent(step.id, context);
  if (isOnlyScaling(change) || endsCanary(change) || bringsNothingNew(change, recorded, context)) return [step];

  const lessened = { ...change, parts: change.parts.map(unlessPaced) };
  // What takes a person is still theirs to see to.
  const waitsForPerson = step.type === 'withheld' && CAUSES[step.cause].endedBy === 'person';
  const withheld = waitsForPerson
    ? { ...step, change: lessened }
    : defer({ ...lessened, ...aboutOf(step) }, freeze, context);
  if (!change.bundle || step.subject !== 'instance') return [withheld];
  const asked: Question[] = [];
  const back = putBack(change.bundle, recorded, { ...context, evidence: context.evidence.noting(asked) });
  return [{ ...withheld, questions: [...(step.questions ?? []), ...asked] }, ...(back ? [back] : [])];
}

function defer(step: Step, freeze: Freeze, { controls }: AdmitContext): Withheld {
  return { ...withhold(step, 'freeze', `Frozen ${describeFreeze(freeze, controls.now)}`), until: freeze.until };
}

/** Scaling goes ahead alone, and so does taking a canary away. */
function unlessPaced(each: Part): Part {
  return each.role === 'scale' || each.role === 'try' ? each : { ...each, alone: undefined };
}

function isOnlyScaling(change: Change): boolean {
  return (
    change.subject === 'instance' &&
    change.bundle?.primary !== undefined &&
    (change.action === 'scale' || change.action === 'related') &&
    change.parts.every(({ role }) => role === 'scale' || role === 'template') &&
    fieldChangesOf(change).every(({ kind, field }) => kind !== change.target?.type.kind || field === 'replicas')
  );
}

/** The tree is back at the version that the workload has. */
function endsCanary(change: Change): boolean {
  const roles = change.parts.map(({ role }) => role);
  return (
    change.action === 'related' &&
    roles.includes('try') &&
    !change.unexposes?.length &&
    roles.every((role) => role === 'try' || role === 'scale' || role === 'remove')
  );
}

function recordedContent(id: string, context: AdmitContext): Content | undefined {
  const record = recordIn(context, serviceOf(id));
  return record.content(headOf(record.history)?.instances[instanceOf(id)]);
}

/** Whether the change only ends what has been begun, or makes again what someone has deleted. */
function bringsNothingNew(change: Change, recorded: Content | undefined, context: AdmitContext): boolean {
  const { id, subject, action, bundle, move, orphan } = change;
  if (subject === 'resource') {
    const changes = recordIn(context, serviceOf(id)).history.revisions.flatMap((each) => each.changes);
    return action === 'create' && (changes.findLast((each) => each.id === id)?.action ?? 'delete') !== 'delete';
  }
  if (!bundle || !recorded || move || orphan) return false;
  const unscaled = (content: Content): string => versionOf(withScalingOf(recorded, content)).content;
  if (unscaled(contentOf(bundle)) !== unscaled(recorded)) return false;
  if (bundle.trial?.stage === 'canary') return bundle.trial.isNoted;
  return action === 'create' || action === 'scale' || action === 'related';
}

/** Makes what is missing of the recorded version. With no record, only a workload whose members are left counts as missing. */
function putBack(today: Bundle, recorded: Content | undefined, context: AdmitContext): Change | undefined {
  const { id, service } = today;
  const hasWorkload = context.snapshot.copiesOf(id).length > 0;
  const hasLostWorkload = ({ primary }: Pick<Bundle, 'primary'>): boolean => primary !== undefined && !hasWorkload;
  const left = locateMembers(today, context).some(({ live }) => live && identityOf(live.labels)?.id === id);
  if (!recorded && !(hasLostWorkload(today) && left)) return undefined;
  const content = withScalingOf(contentOf(today), recorded ?? contentOf(today));
  const bundle = bundleFrom(id, content, today.rollout);
  if (!hasLostWorkload(bundle) && locateMembers(bundle, context).every(({ live }) => live)) return undefined;

  const step = planInstance(bundle, { ...context, service: context.tree.service(service), family: [bundle] });
  if (!isChange(step) || step.move) return undefined;
  const creates = ({ writes, wait }: Part): boolean => !wait && writes.filter(changesCluster).every(createsObject);
  const parts = inParts(...allOrNothing(step.parts.filter(creates)));
  if (parts.writes.length === 0) return undefined;
  return {
    ...step,
    ...parts,
    part: { role: 'restore' },
    action: 'related',
    restarts: 0,
    orphan: undefined,
    unexposes: undefined,
    reason: 'What was deleted is put back.',
    drift: [],
    warnings: [],
  };
}

/** A Secret that has gone gets today's value, since no other is known. */
function putsSecretBack({ secret }: Change, { snapshot }: AdmitContext): boolean {
  if (!secret) return false;
  const refs = refsOf(secret);
  const [live, signed] = [snapshot.get(refs.secret), snapshot.get(refs.signature)?.data.signature];
  return live ? (signed ?? live.annotations[WRITTEN_SIGNATURE]) === secret.signature : signed !== undefined;
}
