import { describeProblem } from '../../../config/problem.js';
import type { Bundle } from '../../../format/bundle.js';
import { templateIn } from '../../../format/bundle.js';
import type { LiveObject } from '../../../kube/live.js';
import type { ObjectRef } from '../../../kube/resources.js';
import { describeRef, keyOf, refTo, resource } from '../../../kube/resources.js';
import type { Write } from '../../../kube/write.js';
import { createsObject } from '../../../kube/write.js';
import type { ChangeAction, Problem } from '../../../results.js';
import { unlessEmpty } from '../../../values.js';
import { describeKept } from '../../../wrappers/keep.js';
import { keepsPods, leadsTraffic, refOf } from '../../../wrappers/kinds.js';
import { serverSideApply, withAppliedHash } from '../../../wrappers/members/applied.js';
import { imagesOf } from '../../../wrappers/references.js';
import type { Edit } from '../../../wrappers/update.js';
import { combine, NO_UPDATE, pauseFor } from '../../../wrappers/update.js';
import { isSameImage } from '../../revisions/content.js';
import type { InstanceContext, PlanContext } from '../context.js';
import { prunes } from '../context.js';
import { handSuspension } from '../cron-runs.js';
import { wantedWorkloads } from '../family.js';
import { RECORD_KINDS } from '../inventory.js';
import type { MembersPlan, PlannedMember } from '../members.js';
import { labelledMembers, listingOf, locateMembers, memberObstacle, planMembers } from '../members.js';
import { outsideNamespaces } from '../obstacles.js';
import type { Part } from '../parts.js';
import { inParts, part, restartsIn } from '../parts.js';
import { missingFromNamespace } from '../prerequisites.js';
import type { Step } from '../step.js';
import { bridgesFor } from '../traffic/services.js';
import { planTraffic } from '../traffic/traffic.js';
import type { Wait } from '../waits.js';
import { planObject } from './object.js';
import { admits, definitionRef, isCustom, neededBy, phaseOf, roleIn } from './order.js';
import { isUsedByPods, planRemovals, stillNamed } from './removal.js';

// A service's manifests are members with no primary. Each object is a part of their change.

export function planManifests(bundle: Bundle, context: InstanceContext): Step {
  const about = { subject: 'instance', id: bundle.id, bundle } as const;
  const outside =
    context.target.namespaces &&
    outsideNamespaces(
      locateMembers(bundle, context).map(({ ref }) => ref),
      context.target,
    );
  if (outside) return { type: 'withheld', ...about, ...outside };
  const obstacle = memberObstacle(about, bundle, context);
  if (obstacle) return obstacle;

  const planned = planMembers(bundle, context, {
    cleared: [],
    isInUse: (live) => servesOldPods(live, bundle, context),
    keeps: (live) => isUsedByPods(live, bundle.service, context),
  });
  const deletes = prunes(context) && !bundle.restores;
  const unwanted = deletes ? planned.unwanted : [];
  const { members, drift } = repairingSuspensions(planned, context);
  const unusable = unusableKinds(bundle, context);
  const written = inWriteOrder(members, unwanted, bundle, context);
  const prerequisites = prerequisitesOf(combine(...written.filter(({ wait }) => !wait)).writes, context);
  const isProvided = (write: Write): boolean => prerequisites.some(({ ref }) => keyOf(ref) === keyOf(write.ref));
  const own = written
    .filter(({ role }) => role !== 'remove')
    .map((each) => ({ ...each, writes: each.writes.filter((write) => !isProvided(write)) }));
  const removals = deletes ? planRemovals(bundle, unwanted, written, context) : [];
  // A file that is missing may be a mistake, so the deletes go through the guards of an instance that is missing.
  const parts = inParts(...own.map((each) => ({ ...each, alone: each })), ...unusable.parts, ...removals);
  const notes = {
    drift,
    warnings: [...planned.kept.map(describeKept), ...stillNamed(bundle, planned.members, context)],
    problems: unlessEmpty(unusable.problems),
  };
  if (parts.parts.length + prerequisites.length === 0) return { type: 'unchanged', ...about, ...notes };

  const due = parts.parts.filter(({ wait }) => !wait);
  const shown = due.length > 0 ? due : parts.parts;
  return {
    type: 'change',
    action:
      parts.parts.length > 0 && parts.parts.every(({ role }) => role === 'remove')
        ? 'delete'
        : actionOf(shown, bundle, context),
    ...about,
    ...notes,
    ...parts,
    prerequisites,
    restarts: restartsIn(shown),
    reason: due.flatMap(({ note }) => note ?? []).join('\n') || undefined,
    after: planned.applies ? [RECORD_KINDS] : [],
    orphan: unwanted.length > 0 ? { copies: [], objects: unwanted, service: context.service } : undefined,
  };
}

function inWriteOrder(
  members: readonly PlannedMember[],
  unwanted: readonly LiveObject[],
  bundle: Bundle,
  context: InstanceContext,
): Part[] {
  const isOwnResource = ({ type }: ObjectRef): boolean =>
    isCustom(type) &&
    members.some(({ object, ref }) => admits(object, type) || keyOf(ref) === keyOf(definitionRef(type)));
  const phase = (ref: ObjectRef): number => phaseOf(ref.type, isOwnResource(ref));
  const objects = members.map((member) => ({
    member,
    own: planObject(member, roleIn(phase(member.ref)), bundle, context),
  }));
  if (unwanted.length === 0 && objects.every(({ own }) => own.writes.length === 0 && !own.wait)) return [];

  const isStaged = ({ member, own }: (typeof objects)[number]): boolean => leadsTraffic(member.ref) && !own.wait;
  const staged = objects.filter(isStaged);
  const traffic = planTraffic(
    bundle,
    staged.map(({ member, own }) => ({ ...member, update: own })),
    unwanted.filter(leadsTraffic),
    context,
  ).map((each) => ({ ...each, note: staged.find(({ own }) => own.ref === each.ref)?.own.note }));
  const others = objects
    .filter((each) => !isStaged(each))
    .map(({ member: { object, ref }, own }) => ({
      ...own,
      ref,
      needs: [
        ...neededBy(object, ref, bundle.members),
        ...(keepsPods(object) && own.writes.length > 0 ? bridgesFor(object, context) : []),
      ],
    }));
  const place = ({ role, ref }: Part): number =>
    role === 'bridge' ? phase(refTo('Pod', undefined, '')) - 0.5 : ref ? phase(ref) : 0;
  const ordered: Part[] = [];
  for (const each of [...others, ...traffic].sort((left, right) => place(left) - place(right))) {
    // What needs an object that waits, waits too. A Service that waits still serves.
    const stuck = ordered.find(
      ({ wait, ref }) => wait && ref && !leadsTraffic(ref) && each.needs?.includes(keyOf(ref)),
    );
    const follows = ordered.some(
      ({ ref, writes }) =>
        ref && writes.length > 0 && /WebhookConfiguration$/.test(ref.type.kind) && each.needs?.includes(keyOf(ref)),
    );
    if (each.writes.length === 0 || each.wait || !each.ref) ordered.push(each);
    else if (stuck?.wait && stuck.ref)
      ordered.push({
        ...each,
        wait: { ...stuck.wait, reason: `${describeRef(each.ref)} waits for ${describeRef(stuck.ref)}.` },
      });
    // The API server takes a moment to call a new webhook.
    else ordered.push(follows ? { ...each, writes: combine(pauseFor(each.ref), each).writes } : each);
  }
  return ordered;
}

function repairingSuspensions(
  { members, drift }: MembersPlan,
  context: PlanContext,
): Pick<MembersPlan, 'members' | 'drift'> {
  const found = members.map((member) => ({ member, ...handSuspension(member.live, member.object, context) }));
  return {
    members: found.map(({ member, repair }) => ({ ...member, update: combine(member.update, repair) })),
    drift: [...drift, ...found.flatMap((each) => each.drift)],
  };
}

/** An operator may install its own CRDs, or serve its own API, once it runs. */
function unusableKinds(bundle: Bundle, context: InstanceContext): { parts: Part[]; problems: Problem[] } {
  const found = bundle.members.flatMap((member, index) => {
    const listed = listingOf(member, context);
    if (!listed || !('error' in listed)) return [];
    const { namespace, name } = member.metadata;
    const ref = { type: resource(member.apiVersion, member.kind), namespace, name };
    const starting =
      listed.isUnserved && isCustom(member)
        ? wantedWorkloads(context).find(
            (each) => !each.isSettled && !each.live?.status.readyReplicas && each.id === bundle.id,
          )
        : undefined;
    const origin = bundle.origins?.[index];
    const problems: Problem[] =
      origin && !starting
        ? [{ severity: 'error', ...origin, message: listed.error.problem, fix: listed.error.fix ?? '' }]
        : [];
    const wait: Wait = starting
      ? {
          cause: 'new-pods',
          reason: `The cluster has no kind ${member.kind} yet. ${describeRef(ref)} is tried again once ${describeRef(starting.ref)} is ready, which may add it.`,
        }
      : { cause: 'unusable-kind', reason: problems.map(describeProblem).join() || listed.error.message };
    return { problems, part: { ...part('switch', NO_UPDATE), ref, wait } };
  });
  return { parts: found.map((each) => each.part), problems: found.flatMap(({ problems }) => problems) };
}

function actionOf(parts: readonly Part[], { id }: Bundle, context: PlanContext): ChangeAction {
  const restarting = parts.filter(({ restarts }) => restarts).flatMap(({ edits }) => edits);
  const hasNewImage = ({ before, after }: Edit): boolean =>
    imagesOf(templateIn(after)).some((image) => !imagesOf(templateIn(before)).some((old) => isSameImage(old, image)));
  if (restarting.length > 0) return restarting.some(hasNewImage) ? 'new-code' : 'config-bounce';
  const creates = parts.some(({ edits }) => edits.some(({ before }) => before === undefined));
  return creates && labelledMembers(id, context).length === 0 ? 'create' : 'related';
}

/** An object that follows its service to another namespace stays in the old one for as long as a workload does. */
function servesOldPods(live: LiveObject, { service, members }: Bundle, { snapshot }: PlanContext): boolean {
  const namespaces = members.flatMap(({ kind, metadata }) =>
    kind === live.type.kind && metadata.name === live.name ? metadata.namespace : [],
  );
  if (live.namespace === undefined || namespaces.length === 0 || namespaces.includes(live.namespace)) return false;
  return snapshot
    .instancesOf(service)
    .flatMap((id) => snapshot.copiesOf(id))
    .some(({ ref, isTerminating }) => ref.namespace === live.namespace && !isTerminating);
}

/**
 * The namespaces and the CRDs that these writes create or need. Other services may need the same ones at the same time.
 */
function prerequisitesOf(writes: readonly Write[], context: PlanContext): Write[] {
  const created = writes.filter(createsObject);
  const namespaces = new Set(
    created.flatMap(({ ref }) => (ref.type.kind === 'Namespace' ? ref.name : (ref.namespace ?? []))),
  );
  const awaited = writes.flatMap(
    ({ verb, ref }) => (verb === 'await-served' && context.tree.definition(ref.type)) || [],
  );
  const definitions = [
    ...created.filter(({ ref }) => ref.type.kind === 'CustomResourceDefinition'),
    ...awaited
      .filter((crd) => !context.snapshot.get(refOf(crd)))
      .flatMap((crd) => serverSideApply(withAppliedHash(crd, refOf(crd), {}), refOf(crd), undefined).writes),
  ];
  return [
    ...[...namespaces].flatMap((name) => missingFromNamespace(name, context)),
    ...new Map(definitions.map((write) => [keyOf(write.ref), write])).values(),
  ];
}
