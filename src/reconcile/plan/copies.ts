import { instanceOf, serviceOf } from '../../config/selector.js';
import type { PrimaryBundle } from '../../format/bundle.js';
import { conventionFor } from '../../format/convention.js';
import { identityOf } from '../../format/identity.js';
import { ALDENTE_LABEL, PAASTA_LABEL } from '../../format/label-keys.js';
import { appName } from '../../format/names.js';
import type { LiveObject } from '../../kube/live.js';
import { numberAt } from '../../values.js';
import { CREATED_IN, createdInValue, setAnnotations, wasCreatedHere } from '../../wrappers/annotations.js';
import { refOf } from '../../wrappers/kinds.js';
import { isHandMade } from '../../wrappers/members/ownership.js';
import type { Update } from '../../wrappers/update.js';
import { combine, NO_UPDATE } from '../../wrappers/update.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import { WORKLOAD_TYPES } from '../../wrappers/wrap.js';
import type { PlanContext } from './context.js';
import { isDeletable, sameNameMembers } from './members.js';

// An instance's labels prove little, because backup tools copy objects into other namespaces with all their labels.

export interface Copies {
  readonly predecessors: readonly WorkloadWrapper[];
  /** The members that are left in a former namespace, whose workload has gone. */
  readonly leftovers: readonly LiveObject[];
  /** A sentence for each workload that only looks like the instance's, and is kept. */
  readonly warnings: readonly string[];
}

/** Sorts the objects that have an instance's labels, and are not where its config puts it. */
export function findCopies(bundle: PrimaryBundle, current: WorkloadWrapper | undefined, context: PlanContext): Copies {
  const { snapshot, target } = context;
  const isFormer = (live: LiveObject): boolean =>
    live.namespace === bundle.namespace ||
    (wasCreatedHere(live, target) ?? isOlderThanInstance(live, bundle, current, context));
  const others = snapshot.copiesOf(bundle.id).filter((copy) => copy !== current && copy.isDeletableBy(target));
  const predecessors = others.filter((copy) => isFormer(copy.live) && !originalOf(copy, context));
  // A tree may have been given its name and edition 2 at once, which also changes the default namespace.
  const unnamed = conventionFor(target).hasFreeNames
    ? snapshot
        .copiesOf(bundle.id)
        .filter((copy) => copy !== current && copy.isDeletableBy({ ...target, tree: undefined }))
    : [];
  const isAway = snapshot.membersOf(bundle.id).some(({ namespace }) => namespace !== bundle.namespace);
  return {
    predecessors,
    leftovers: isAway
      ? leftoverMembers(bundle.id, context).filter((live) => live.namespace !== bundle.namespace && isFormer(live))
      : [],
    warnings: [
      ...others.filter((copy) => !predecessors.includes(copy) && !copy.isTerminating).map(describeLookalike),
      ...unnamed.map(describeUnnamed),
    ],
  };
}

/**
 * Workloads from before `created-in` lack that annotation. Of two such with one name, the newer is taken for a copy of
 * the older.
 */
export function originalOf(copy: WorkloadWrapper, { snapshot, target }: PlanContext): WorkloadWrapper | undefined {
  const isUnmarked = ({ live }: WorkloadWrapper): boolean => wasCreatedHere(live, target) === undefined;
  if (!isUnmarked(copy)) return undefined;
  return snapshot
    .copiesOf(copy.id)
    .find(
      (other) =>
        isUnmarked(other) &&
        other.isDeletableBy(target) &&
        other.ref.type === copy.ref.type &&
        (other.live.creationTimestamp ?? '') < (copy.live.creationTimestamp ?? ''),
    );
}

/** Notes on each such copy where its original is, since nothing would tell once that has been deleted. */
export function markLookalikes(id: string, context: PlanContext, except?: WorkloadWrapper): Update {
  const copies = context.snapshot.copiesOf(id).filter((copy) => copy !== except && copy.isDeletableBy(context.target));
  return combine(
    ...copies.map((copy) => {
      const original = originalOf(copy, context);
      return original
        ? setAnnotations(copy.live, { [CREATED_IN]: createdInValue(context.target, original.ref.namespace) })
        : NO_UPDATE;
    }),
  );
}

/** A copy is newer than its original. The members count too, in case the original workload has been made again. */
function isOlderThanInstance(
  copy: LiveObject,
  bundle: PrimaryBundle,
  current: WorkloadWrapper | undefined,
  context: PlanContext,
): boolean {
  const inPlace = [...(current ? [current.live] : []), ...sameNameMembers(refOf(bundle.primary), bundle.id, context)];
  const created = copy.creationTimestamp ?? '';
  // Times are in whole seconds. In a tie, an object without our mark is no copy of one that has it.
  return inPlace.every(
    ({ creationTimestamp = '', annotations }) =>
      created < creationTimestamp || (created === creationTimestamp && CREATED_IN in annotations),
  );
}

/** The HPAs, PDBs and Services of an instance whose workload is no longer there. */
export function leftoverMembers(id: string, context: PlanContext): LiveObject[] {
  const { snapshot, target } = context;
  const name = appName({ service: serviceOf(id), instance: instanceOf(id) });
  const namespaces = new Set(snapshot.membersOf(id).flatMap((live) => (live.name === name && live.namespace) || []));
  return [...namespaces]
    .filter((namespace) => !WORKLOAD_TYPES.some((type) => snapshot.get({ type, namespace, name })))
    .flatMap((namespace) => sameNameMembers({ namespace, name }, id, context))
    .filter(
      (live) =>
        isDeletable(live) &&
        live.labels[ALDENTE_LABEL.tree] === target.tree &&
        (wasCreatedHere(live, target) ?? looksDeployed(live)),
    );
}

/** With no workload and no mark, a member needs other proof. A PDB that still covers pods may be an operator's. */
function looksDeployed(live: LiveObject): boolean {
  if (identityOf(live.labels)) return live.labels[PAASTA_LABEL.managed] === 'true';
  return !isHandMade(live) && !numberAt(live.status, 'expectedPods');
}

export function describeLookalike(copy: WorkloadWrapper): string {
  return `${copy} has this instance's labels, but looks like a copy that something else made. It is kept: delete it, or remove its labels.`;
}

function describeUnnamed(copy: WorkloadWrapper): string {
  return `${copy} has this instance's labels, but no tree's name, so it is kept. If it is this instance's former workload, delete it.`;
}
