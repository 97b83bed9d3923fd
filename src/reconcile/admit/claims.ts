import type { Target } from '../../config/target.js';
import { builtInKind } from '../../format/built-in-kinds.js';
import type { PrimaryBundle } from '../../format/bundle.js';
import { hasClaimTemplates, hasPrimary, templateIn } from '../../format/bundle.js';
import { conventionFor } from '../../format/convention.js';
import { identityOf } from '../../format/identity.js';
import { parseImage } from '../../format/image.js';
import { bundlesIn } from '../../format/render.js';
import type { LiveObject } from '../../kube/live.js';
import { describeRef } from '../../kube/resources.js';
import { at } from '../../values.js';
import { wasCreatedHere } from '../../wrappers/annotations.js';
import { refOf, rowOf } from '../../wrappers/kinds.js';
import { mainImageOf } from '../../wrappers/pod-template.js';
import { claimsIn } from '../../wrappers/references.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import type { Question } from '../plan/evidence.js';
import { selectorLine } from '../plan/obstacles.js';
import type { Change } from '../plan/step.js';
import { isChange, withhold } from '../plan/step.js';
import type { AdmitContext, Guard } from './attempts.js';

// Data outlives a mistake in the tree: no pass trades an instance's volumes for empty ones, or has a claim deleted.

/** Blocks both halves of what looks like the rename of an instance with claims, which are named after its workload. */
export const blockRenamesOverClaims: Guard = (steps, context) => {
  const { services = [], snapshot, target } = context;
  const mayBeRename = steps.some((step) => isChange(step) && (step.orphan || step.action === 'create'));
  if (!mayBeRename || conventionFor(target).mayStrandClaims) return steps;
  const formers = snapshot
    .managedWorkloads()
    .filter((old) => (hasClaimTemplates(old.live) || claimsIn(old.template).length > 0) && isLeftBehind(old, context));
  if (formers.length === 0) return steps;

  const newcomers = bundlesIn(services)
    .filter(hasPrimary)
    .filter(
      (bundle) =>
        !snapshot.workload(refOf(bundle.primary)) &&
        !snapshot.copiesOf(bundle.id).some((copy) => copy.isDeletableBy(target)),
    );
  const reasons = new Map<string, string>();
  for (const old of formers) {
    for (const bundle of newcomers.filter((each) => takesPlaceOf(each, old, context))) {
      const reason = describeRename(bundle, old, target);
      reasons.set(bundle.id, reason).set(old.id, reason);
    }
  }
  return steps.map((step) => {
    const reason = isChange(step) && step.subject === 'instance' ? reasons.get(step.id) : undefined;
    return reason ? withhold(step, 'strands-data', reason) : step;
  });
};

function isLeftBehind(old: WorkloadWrapper, { services = [], target, tree }: AdmitContext): boolean {
  if (old.isTerminating || old.cluster !== target.cluster || wasCreatedHere(old.live, target) === false) return false;
  const configured = services.find(({ name }) => name === old.service)?.instances.some(({ id }) => id === old.id);
  // A tree may have been given its name and edition 2 at once, which also changes the default namespace.
  const isOurs = configured
    ? conventionFor(target).hasFreeNames && old.identity?.tree === undefined
    : old.isDeletableBy(target);
  return isOurs && tree.wantedBy(old.ref) === undefined;
}

function takesPlaceOf(bundle: PrimaryBundle, old: WorkloadWrapper, { services = [], snapshot }: AdmitContext): boolean {
  // A claim that is mounted by its name is the same one within a namespace.
  if (!hasClaimTemplates(old.live))
    return (
      bundle.namespace !== old.ref.namespace &&
      claimsIn(templateIn(bundle.primary)).some((name) => claimsIn(old.template).includes(name)) &&
      (bundle.instance === old.instance || isSameRepository(bundle, old))
    );
  const hasItsService = bundle.members.some(
    (member) => member.kind === 'Service' && identityOf(snapshot.get(refOf(member))?.labels ?? {})?.id === old.id,
  );
  if (bundle.id === old.id || hasItsService) return true;
  if (bundle.service === old.service) return hasClaimTemplates(bundle.primary) || isSameRepository(bundle, old);
  const hasFolderGone = !services.some(({ name, instances }) => name === old.service && instances.length > 0);
  return (
    hasClaimTemplates(bundle.primary) &&
    (isSameRepository(bundle, old) || (hasFolderGone && bundle.instance === old.instance))
  );
}

function isSameRepository({ primary }: PrimaryBundle, old: WorkloadWrapper): boolean {
  const [before, after] = [old.image, mainImageOf(primary)].map((image) => parseImage(image ?? '').name);
  return before === after;
}

function describeRename({ id }: PrimaryBundle, old: WorkloadWrapper, target: Target): string {
  const cause = `${id} looks like the successor of ${old}, and would start on empty volumes.`;
  const otherwise = `If the data is no longer needed, delete ${old} by hand.`;
  if (!hasClaimTemplates(old.live))
    return `${cause} To keep its claims, give its service "namespace: ${old.ref.namespace}". ${otherwise}`;
  if (!conventionFor(target).hasFreeNames) return `${cause} Give it the name ${old.id} again. ${otherwise}`;
  return [
    `${cause} To keep that workload and its claims, add these lines to ${id}:`,
    `  name: ${old.ref.name}`,
    `  namespace: ${old.ref.namespace}`,
    `  selector: ${selectorLine(old.live.spec.selector)}`,
    otherwise,
  ].join('\n');
}

/** Blocks a change after which the garbage collector would delete a volume claim. */
export const keepClaims: Guard = (steps, context) => {
  if (context.options.force) return steps;
  return steps.map((step) => {
    if (!isChange(step)) return step;
    const deleted = step.writes.flatMap((write) =>
      write.verb === 'delete' && write.propagation !== 'Orphan' ? (context.snapshot.get(write.ref) ?? []) : [],
    );
    // Only a kind that we know nothing of needs a look at the claims.
    const unknown = deleted.filter(({ type }) => !builtInKind(type) && !rowOf(type));
    const questions = unknown.map((owner): Question => ({ about: 'claims', owner }));
    const asking = unknown.length > 0 ? { ...step, questions: [...(step.questions ?? []), ...questions] } : step;
    const loss = deleted.map((live) => lossByDelete(live, context)).find(Boolean) ?? lossByStop(step, context);
    if (loss)
      return withhold(asking, 'destroys-data', `${loss} Put the config back, or give --force if the data may go.`);
    const unread = unknown.find((owner) => !context.evidence.answerTo({ about: 'claims', owner }));
    return unread
      ? withhold(asking, 'unanswered', `The claims of ${describeRef(unread)} are still to be read.`)
      : asking;
  });
};

function deletesClaims(live: LiveObject, when: 'whenDeleted' | 'whenScaled'): boolean {
  return hasClaimTemplates(live) && at(live.spec, 'persistentVolumeClaimRetentionPolicy', when) === 'Delete';
}

function lossByDelete(live: LiveObject, { evidence }: AdmitContext): string | undefined {
  if (deletesClaims(live, 'whenDeleted'))
    return `Deleting ${describeRef(live)} would delete its volume claims, since it has "whenDeleted: Delete".`;
  const { names: claims } = evidence.answerTo({ about: 'claims', owner: live }) ?? { names: [] };
  if (!claims)
    return `Deleting ${describeRef(live)} may delete volume claims, and this account may not list claims and StatefulSets to see.`;
  return claims.length > 0
    ? `Deleting ${describeRef(live)} would delete its volume claims: ${claims.join(', ')}.`
    : undefined;
}

function lossByStop({ edits }: Change, { snapshot }: AdmitContext): string | undefined {
  const stopped = edits
    .flatMap(({ ref, after }) => (at(after, 'spec', 'replicas') === 0 ? (snapshot.get(ref) ?? []) : []))
    .find((live) => live.spec.replicas !== 0 && deletesClaims(live, 'whenScaled'));
  return (
    stopped && `Stopping ${describeRef(stopped)} would delete its volume claims, since it has "whenScaled: Delete".`
  );
}
