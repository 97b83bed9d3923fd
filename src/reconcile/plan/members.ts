import type { Difference } from '../../diff/compare.js';
import { differences } from '../../diff/compare.js';
import type { Bundle, KubeObject } from '../../format/bundle.js';
import { conventionFor, conventionOf } from '../../format/convention.js';
import { identityLabels, identityOf, otherTreeOf } from '../../format/identity.js';
import {
  AFTER_DEPLOY,
  ALDENTE_LABEL,
  APPLIED_DATA,
  APPLIED_FIRST,
  APPLIED_HASH,
  APPLIED_TO,
  CANARY,
} from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import type { KindName, ObjectRef } from '../../kube/resources.js';
import { describeRef, keyOf, RESOURCES } from '../../kube/resources.js';
import type { Fields } from '../../values.js';
import { at, textAt } from '../../values.js';
import {
  annotationsOfConfigured,
  CREATED_IN,
  createdInValue,
  setAnnotations,
  withAnnotations,
} from '../../wrappers/annotations.js';
import { keepMarkOf } from '../../wrappers/keep.js';
import { isRoute, KINDS, refOf, rowOf, shapeOf } from '../../wrappers/kinds.js';
import { isApplied, serverSideApply, withAppliedHash } from '../../wrappers/members/applied.js';
import { claimFields, handEdits } from '../../wrappers/members/field-ownership.js';
import { isHandMade, isSameNameMember, isShared, labelledOwner } from '../../wrappers/members/ownership.js';
import type { Patcher } from '../../wrappers/members/patcher.js';
import { withFieldList } from '../../wrappers/owned-fields.js';
import { repeatsRewrites } from '../../wrappers/rewrites.js';
import { leadsToSplit } from '../../wrappers/route.js';
import type { Edit, Update } from '../../wrappers/update.js';
import { combine, creation, deletion, NO_UPDATE } from '../../wrappers/update.js';
import type { KindListing } from '../read/snapshot.js';
import type { InstanceContext, PlanContext } from './context.js';
import { itemOf, withOwnedFields } from './evidence.js';
import { dataDigests, firstDataOf } from './first-data.js';
import { recordedKinds } from './inventory-entries.js';
import type { Ownership } from './ownership.js';
import { ownershipOf } from './ownership.js';
import type { About, Drift, Step } from './step.js';

// Plans an instance's members: the objects that are created and deleted with its primary.

/** A member as it is sent, and the object that now has its name. */
export interface WantedMember {
  readonly object: KubeObject;
  readonly ref: ObjectRef;
  /** Without a patcher, the member is written by server-side apply. */
  readonly patcher: Patcher | undefined;
  readonly live: LiveObject | undefined;
}

export interface PlannedMember extends WantedMember {
  /** The object as the bundle has it. */
  readonly rendered: KubeObject;
  readonly update: Update;
}

export interface MembersPlan extends Update {
  readonly members: readonly PlannedMember[];
  readonly drift: readonly Drift[];
  /** Whether it writes a member by server-side apply, whose kind must be in the inventory first. */
  readonly applies: boolean;
  /** The members that the config no longer asks for. Their deletes are not among the writes. */
  readonly unwanted: readonly LiveObject[];
  /** The members that the config no longer asks for, and that are marked to be kept. */
  readonly kept: readonly LiveObject[];
}

/** How the instance's earlier pods and revisions bear on its members. */
export interface MemberUse {
  /** Something still uses these members, so they are neither changed nor deleted. */
  isInUse(live: LiveObject): boolean;
  /** Something still uses these members, so they are not deleted. */
  keeps?(live: LiveObject): boolean;
  /** Deleted with a predecessor, earlier in the same change. */
  readonly cleared: readonly LiveObject[];
  /** The workload is there already. */
  readonly isRunning?: boolean;
  /** The pods of a predecessor still serve, so no member is deleted. */
  readonly isPending?: boolean;
  /** Whether the member is written only once those pods have gone. */
  postpones?(member: WantedMember): boolean;
}

export const NOT_IN_USE: MemberUse = { isInUse: () => false, cleared: [] };

const PATCHED_TYPES = KINDS.filter(({ patcher }) => patcher).map(({ type }) => type);

/** Manifests are always applied as they are written, whatever their kind. */
function patcherOf(member: KubeObject, { primary }: Bundle): Patcher | undefined {
  return primary && rowOf(member)?.patcher;
}

export function appliedMembers(bundle: Bundle): KubeObject[] {
  const applied = bundle.members.filter((member) => !patcherOf(member, bundle));
  return [...applied, ...[bundle.beforeDeploy, bundle.afterDeploy].filter((job) => job !== undefined)];
}

/** The HPA, PDB and Service that have a workload's name, and belong to it by the rules of edition 1. */
export function sameNameMembers(
  { namespace, name }: Omit<ObjectRef, 'type'>,
  id: string,
  { snapshot, target }: PlanContext,
): LiveObject[] {
  // Where names are free, an HPA with no labels is someone else's.
  const hasProof = (live: LiveObject): boolean =>
    !conventionFor(target).hasFreeNames ||
    live.type.kind === 'PodDisruptionBudget' ||
    identityOf(live.labels) !== undefined;
  return PATCHED_TYPES.flatMap((type) => snapshot.get({ type, namespace, name }) ?? []).filter(
    (live) => isSameNameMember(live, id) && !otherTreeOf(live, target) && hasProof(live),
  );
}

export function labelledMembers(id: string, { snapshot, target }: PlanContext): LiveObject[] {
  return snapshot.membersOf(id).filter((live) => labelledOwner(live, target)?.id === id);
}

/** A hook's Job and a canary's objects come and go by rules of their own. */
export function isOfOneDeploy({ labels }: LiveObject): boolean {
  return ALDENTE_LABEL.version in labels || AFTER_DEPLOY in labels || CANARY in labels;
}

export function isDeletable(live: LiveObject): boolean {
  return isPrunable(live) && keepMarkOf(live) === undefined;
}

/** Whether only its mark keeps it from being deleted. */
export function isKept(live: LiveObject): boolean {
  return isPrunable(live) && keepMarkOf(live) !== undefined;
}

export function isPrunable(live: LiveObject): boolean {
  return live.deletionTimestamp === undefined && !rowOf(live.type)?.neverDeleted && !isShared(live);
}

/** How a kind is served. One whose CRD is in the tree and not yet in the cluster counts as served, with no objects. */
export function listingOf(
  kind: KindName,
  { snapshot, tree }: Pick<PlanContext, 'snapshot'> & Partial<PlanContext>,
): KindListing | undefined {
  const listed = snapshot.listing(kind);
  const crd = listed && 'error' in listed && listed.isUnserved ? tree?.definition(kind) : undefined;
  if (!crd) return listed;
  const plural = textAt(crd, 'spec', 'names', 'plural') ?? '';
  return {
    type: {
      apiVersion: kind.apiVersion,
      kind: kind.kind,
      plural,
      clusterScoped: at(crd, 'spec', 'scope') === 'Cluster',
    },
  };
}

/** A step if a member's kind or name keeps the instance from being deployed. */
export function memberObstacle(about: About, bundle: Bundle, context: InstanceContext): Step | undefined {
  const hasRoutes = ({ primary, members }: Bundle): boolean => !primary && members.some((each) => rowOf(each)?.isRoute);
  // A route among the manifests may lead to any instance's Service.
  if (context.family.some(hasRoutes) && areRoutesUnlisted(context))
    return { type: 'withheld', ...about, cause: 'not-listed', reason: 'The routes are still being listed.' };
  for (const member of appliedMembers(bundle)) {
    const listed = listingOf(member, context);
    if (!listed)
      return {
        type: 'withheld',
        ...about,
        cause: 'not-listed',
        reason: `The ${member.kind} objects are still being listed.`,
      };
    // Of the manifests, only the objects of that kind fail.
    if ('error' in listed && bundle.primary) return { type: 'invalid', ...about, reason: listed.error.message };
  }

  const reasons = locateMembers(bundle, context).flatMap(({ live, patcher }) => {
    const ownership = live && ownershipOfMember(live, bundle, context);
    return ownership?.type === 'stranger' && !(patcher?.yieldsToStranger && !conventionFor(context.target).hasFreeNames)
      ? ownership.reason
      : [];
  });
  return reasons.length > 0 ? { type: 'withheld', ...about, cause: 'stranger', reason: reasons.join('\n') } : undefined;
}

/** A daemon that has just started plans before it has listed every kind. */
export function areRoutesUnlisted({ snapshot, target }: PlanContext): boolean {
  return recordedKinds(snapshot, target).some((kind) => rowOf(kind)?.isRoute && !snapshot.listing(kind));
}

export function planMembers(bundle: Bundle, context: PlanContext, use: MemberUse = NOT_IN_USE): MembersPlan {
  const drift: Drift[] = [];
  const updateOfMember = (member: WantedMember): Update => {
    if (use.postpones?.(member)) return NO_UPDATE;
    const live = member.live && use.cleared.includes(member.live) ? undefined : member.live;
    // A file that can't be read may have a PDB for the same pods, and pods that two select can't be evicted.
    if (!live && member.ref.type === RESOURCES.PodDisruptionBudget && use.isRunning && isInDoubt(bundle, context))
      return NO_UPDATE;
    if (!live) return createMember(member, context);
    if (live.deletionTimestamp || use.isInUse(live) || ownershipOfMember(live, bundle, context).type === 'stranger')
      return NO_UPDATE;
    return updateMember(member, live, drift, context);
  };
  const wanted = locateMembers(bundle, context).map((located): PlannedMember => {
    const member = stamped(located, bundle, context);
    return { rendered: located.object, update: updateOfMember(member), ...member };
  });

  const gone = liveMembers(bundle, context).filter(
    (live) =>
      !wanted.some((member) => member.live === live) &&
      isPrunable(live) &&
      !isHandMade(live) &&
      !use.isPending &&
      !use.isInUse(live) &&
      !use.keeps?.(live) &&
      !use.cleared.includes(live) &&
      !isWantedElsewhere(live, bundle.id, context) &&
      !mayHaveMoved(live, bundle, context),
  );
  const unwanted = gone
    .filter(isDeletable)
    .map((live) => (APPLIED_HASH in live.annotations ? withOwnedFields(live, context) : live));
  const { writes, edits } = combine(...wanted.map(({ update }) => update));
  const applies = writes.some(({ verb }) => verb === 'apply');
  return { members: wanted, writes, edits, drift, unwanted, kept: gone.filter(isKept), applies };
}

/** What it takes to give a member another form than the bundle has. */
export function planMember(object: KubeObject, bundle: Bundle, context: PlanContext): Update {
  const [member] = wantedMembers({ ...bundle, members: [object] }, context);
  if (!member) return NO_UPDATE;
  return member.live ? updateMember(member, member.live, [], context) : createMember(member, context);
}

/** A member that has left an instance may now be in a file of its service that can't be read. Scaling never waits for that. */
function mayHaveMoved(live: LiveObject, bundle: Bundle, context: PlanContext): boolean {
  return bundle.primary !== undefined && !rowOf(live.type)?.patcher?.isAboutScaling && isInDoubt(bundle, context);
}

function isInDoubt({ service }: Bundle, { tree, target }: PlanContext): boolean {
  return conventionFor(target).hasFreeNames && !tree.isKnown(service);
}

/** An object that passes to another instance is that one's to update, and is not deleted on the way. */
export function isWantedElsewhere(live: LiveObject, id: string, { tree, target }: PlanContext): boolean {
  return conventionFor(target).hasFreeNames && (tree.wantedBy(live) ?? id) !== id;
}

function createMember({ object, ref, patcher }: WantedMember, { target }: PlanContext): Update {
  if (patcher) return creation(ref, withAnnotations(object, { [CREATED_IN]: createdInValue(target, ref.namespace) }));
  return serverSideApply(object, ref, undefined);
}

function updateMember(
  { object, ref, patcher }: WantedMember,
  live: LiveObject,
  drift: Drift[],
  context: PlanContext,
): Update {
  const annotationChanges = setAnnotations(live, annotationsOfConfigured(live, context.target));
  if (!patcher && !isApplied(object, live)) {
    const claim = claimFields(live, itemOf(live, context), ref, isShared(live));
    return combine(annotationChanges, claim, serverSideApply(object, ref, withOwnedFields(live, context)));
  }
  const update = patcher ? patcher.update(object, live) : serverSideApply(object, ref, live);
  if (patcher && !repeatsRewrites(live, update)) return combine(annotationChanges, update);

  const { repairDrift, serverDryRun } = context.options;
  const edit = repairDrift || serverDryRun ? context.evidence.answerTo({ about: 'member', ref })?.edit : undefined;
  const item = !edit && !patcher && handEdits(object, live).length > 0 ? itemOf(live, context) : undefined;
  const found = edit
    ? differences(shapeOf(ref.type), edit.before, edit.after)
    : item
      ? handEdits(object, live, item)
      : [];
  if (found.length === 0 || (isRoute(ref) && leadsToSplit(item ?? itemOf(live, context)))) return annotationChanges;
  if (repairDrift) return combine(annotationChanges, { ...update, edits: [edit ?? editOf(ref, found)] });
  drift.push({ kind: ref.type.kind, differences: found });
  return annotationChanges;
}

function editOf(ref: ObjectRef, found: readonly Difference[]): Edit {
  const side = (value: (difference: Difference) => unknown): Fields =>
    Object.fromEntries(
      found.map((each) => [
        each.path.map((segment) => (typeof segment === 'string' ? segment : segment.item)).join('.'),
        value(each),
      ]),
    );
  return { ref, before: side(({ before }) => before), after: side(({ after }) => after) };
}

type MemberContext = Pick<PlanContext, 'snapshot' | 'target'> & Partial<PlanContext>;

export function wantedMembers(bundle: Bundle, context: MemberContext): WantedMember[] {
  return locateMembers(bundle, context).map((member) => stamped(member, bundle, context));
}

function stamped(member: WantedMember, bundle: Bundle, { target, evidence }: MemberContext): WantedMember {
  const { object, ref, patcher, live } = member;
  if (patcher) return { ...member, object: asSent(object) };
  const sent = withAppliedHash(object, ref, identityLabels(target, bundle));
  const first = !bundle.primary && evidence && firstDataOf(sent, live, evidence);
  return {
    ...member,
    object: first
      ? withAnnotations(sent, { [APPLIED_FIRST]: first, [APPLIED_DATA]: JSON.stringify(dataDigests(sent)) })
      : sent,
  };
}

/** Each member as it was rendered. It leaves out those whose kind the snapshot doesn't have. */
export function locateMembers(bundle: Bundle, context: MemberContext): WantedMember[] {
  const { snapshot } = context;
  return bundle.members.flatMap((member): WantedMember[] => {
    const patcher = patcherOf(member, bundle);
    if (patcher) {
      const ref = refOf(member);
      return [{ object: member, ref, patcher, live: snapshot.get(ref) }];
    }
    const listed = listingOf(member, context);
    if (!listed || 'error' in listed) return [];
    const type = { ...listed.type, apiVersion: member.apiVersion };
    const namespace = type.clusterScoped ? undefined : (member.metadata.namespace ?? bundle.namespace);
    const ref = { type, namespace, name: member.metadata.name };
    return [{ object: member, ref, patcher, live: snapshot.get(ref) }];
  });
}

function liveMembers({ id, primary }: Bundle, context: PlanContext): LiveObject[] {
  const labelled = labelledMembers(id, context).filter((live) => !isOfOneDeploy(live));
  return primary ? [...sameNameMembers(refOf(primary), id, context), ...labelled] : labelled;
}

function ownershipOfMember(live: LiveObject, { id }: Bundle, context: PlanContext): Ownership {
  const { target } = context;
  if (conventionFor(target).hasFreeNames) return ownershipOf(live, id, context);
  if ((isSameNameMember(live, id) && !otherTreeOf(live, target)) || labelledOwner(live, target)?.id === id)
    return { type: 'own' };
  return {
    type: 'stranger',
    reason: `${describeRef(live)} exists and is not this instance's. Delete it, or rename the instance.`,
  };
}

export function deletions(members: readonly LiveObject[]): Update {
  return combine(...members.map((member) => deletion(member)));
}

/** A patched member of edition 2 names itself, as an applied one does, and lists its fields. */
export function asSent(member: KubeObject): KubeObject {
  return conventionOf(member).listsFields ? withFieldList(member, { [APPLIED_TO]: keyOf(refOf(member)) }) : member;
}
