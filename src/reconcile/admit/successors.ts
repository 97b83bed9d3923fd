import { isDeepStrictEqual } from 'node:util';
import { MANIFESTS } from '../../config/instance.js';
import { instanceOf, serviceOf } from '../../config/selector.js';
import { hasNoErrors } from '../../config/service.js';
import type { Bundle } from '../../format/bundle.js';
import { hasPrimary } from '../../format/bundle.js';
import { identityOf } from '../../format/identity.js';
import { parseImage } from '../../format/image.js';
import { STOPPED } from '../../format/label-keys.js';
import { bundlesIn } from '../../format/render.js';
import type { LiveObject } from '../../kube/live.js';
import { describeRef } from '../../kube/resources.js';
import { count, numberAt } from '../../values.js';
import { healthOf } from '../../wrappers/health.js';
import { keepsPods, refOf, rowOf } from '../../wrappers/kinds.js';
import { imageOf, mainImageOf } from '../../wrappers/pod-template.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import { liveTemplate, readyPodsOf } from '../plan/family.js';
import { waitsIn } from '../plan/parts.js';
import { ownedResources } from '../plan/resources.js';
import type { Step } from '../plan/step.js';
import { changeIn, isChange, isOfManifests, withhold, withholdParts } from '../plan/step.js';
import type { AdmitContext, Guard } from './attempts.js';

// A rename looks like a delete and a create. The old instance stays until the new one is ready.

/** A configured instance that doesn't serve yet, or a service whose files can't be read. */
interface Candidate {
  readonly id: string;
  readonly image: string | undefined;
  readonly live: LiveObject | undefined;
  /** Why it is not ready. */
  readonly state: string;
}

const NAMED = 3;

/** Defers the delete of an instance with ready pods while a likely successor has yet to get ready. */
export const awaitSuccessors: Guard = (steps, context) => {
  if (context.options.force) return steps;
  let candidates: Candidate[] | undefined;
  return steps.map((step) => {
    if (!isChange(step) || !step.orphan) return step;
    // An instance that is in the middle of a move has two workloads, which may have different images.
    const serving = step.orphan.objects.filter((live) => readyPodsOf(live) > 0);
    if (serving.length > 0) candidates ??= candidatesIn(steps, context);
    const successors =
      serving.length > 0
        ? (candidates ?? []).filter((candidate) => serving.some((old) => isLikelySuccessor(candidate, old, context)))
        : missingResources(step, steps, context);
    if (successors.length === 0) return step;
    const named = successors.slice(0, NAMED).map(({ id, state }) => `${id} (${state})`);
    const more = successors.length > NAMED ? ` and ${successors.length - NAMED} more` : '';
    const reason = `It may have been renamed, so it stays until its successor is ready: ${named.join(', ')}${more}. If it is no rename, give --force.`;
    const awaited = successors.map(({ id }) => id);
    if (!isOfManifests(step)) return withhold(step, 'successor', reason, awaited);
    const wait = { cause: 'successor', reason: `${serving.map(describeRef).join(', ')}: ${reason}`, awaited } as const;
    return withholdParts(step, ({ role }) => role === 'remove', wait);
  });
};

function candidatesIn(steps: readonly Step[], context: AdmitContext): Candidate[] {
  const unready = [...unreadyInstances(context), ...starting(context)];
  const ids = new Set(unready.map(({ id }) => id));
  const others = new Map([...unrouted(steps, context), ...unswitched(steps)].map((each) => [each.id, each]));
  return [...unready, ...[...others.values()].filter(({ id }) => !ids.has(id))];
}

/** A stopped workload counts as available, also in the pass that starts it. */
function starting({ services = [], snapshot }: AdmitContext): Candidate[] {
  return bundlesIn(services).flatMap(({ id, primary }) => {
    const live = primary && snapshot.get(refOf(primary));
    if (!live || !(STOPPED in live.annotations) || STOPPED in (primary.metadata.annotations ?? {})) return [];
    return { id, image: mainImageOf(primary), live, state: 'not started yet' };
  });
}

/** Those whose pods may be ready, and whose Service or route has yet to lead to them. */
function unswitched(steps: readonly Step[]): Candidate[] {
  return steps.flatMap((step) => {
    const change = changeIn(step);
    const isDue = change?.parts.some(({ role, wait }) => role === 'switch' && wait?.cause === 'new-pods');
    const isUnknown = step.type === 'withheld' && step.cause === 'unanswered';
    if (!hasPrimary(step.bundle) || change?.action === 'create' || !(isDue || isUnknown)) return [];
    return {
      id: step.id,
      image: mainImageOf(step.bundle.primary),
      live: undefined,
      state: 'its Service or route has not switched',
    };
  });
}

/** Those whose route is not in the cluster yet, whatever the cause, and those in a new folder whose pods are replaced now. */
function unrouted(steps: readonly Step[], { services = [], snapshot }: AdmitContext): Candidate[] {
  const changes = steps.filter(isChange).filter(({ subject }) => subject === 'instance');
  const byId = new Map(changes.map((change) => [change.id, change]));
  // A delete follows the other changes of its own service, but not those of a new folder.
  const deleting = new Set(changes.flatMap(({ id, orphan }) => (orphan ? serviceOf(id) : [])));
  return bundlesIn(services).flatMap(({ id, service, primary, members }) => {
    const routes = members.filter((member) => rowOf(member)?.isRoute);
    const change = byId.get(id);
    const isWrittenFirst = deleting.has(service) && change !== undefined && waitsIn(change).length === 0;
    const isMissing = !isWrittenFirst && routes.some((route) => !snapshot.get(refOf(route)));
    const isReplaced = !deleting.has(service) && routes.length > 0 && (change?.restarts ?? 0) > 0;
    if (!isMissing && !isReplaced) return [];
    const image = mainImageOf(primary ?? members.find(keepsPods));
    return { id, image, live: undefined, state: isMissing ? 'its route has not been created' : 'it gets new pods' };
  });
}

/** A custom resource doesn't tell whether it serves, so its delete waits only until its successor can be created. */
function missingResources(old: Step, steps: readonly Step[], context: AdmitContext): Pick<Candidate, 'id' | 'state'>[] {
  if (old.subject !== 'resource' || !isChange(old) || !old.orphan) return [];
  const live = new Set(context.resources?.flatMap(({ kind }) => ownedResources(kind, context).map(({ id }) => id)));
  return steps
    .filter(({ subject, type, id }) => subject === 'resource' && type === 'withheld' && !live.has(id))
    .flatMap(({ id }) => (serviceOf(id) === serviceOf(old.id) ? { id, state: 'not created yet' } : []));
}

function unreadyInstances(context: AdmitContext): Candidate[] {
  const { services = [], snapshot } = context;
  return services.flatMap((service): Candidate[] => {
    if (service.instances.length === 0 && !hasNoErrors(service)) {
      const state = 'its files have errors';
      // Nobody knows which instances it has, so each that is live may be one.
      const running = snapshot.instancesOf(service.name).flatMap((id) => ifUnready(id, undefined, state, context));
      return [{ id: service.name, image: undefined, live: undefined, state }, ...running.filter(({ live }) => live)];
    }
    return service.instances.flatMap((instance): Candidate[] => {
      const { id, status } = instance;
      if (instance.instance === MANIFESTS) return status === 'ok' ? unreadyManifests(instance.bundle, context) : [];
      if (status === 'ok' && id !== instance.bundle.id) return [];
      const state = { ok: 'not created yet', skipped: 'nothing to deploy yet', failed: 'its config has errors' }[
        status
      ];
      const image =
        status === 'ok' ? mainImageOf(instance.bundle.primary) : status === 'failed' ? instance.image : undefined;
      return ifUnready(id, image, state, context);
    });
  });
}

function unreadyManifests({ id, members }: Bundle, { snapshot }: AdmitContext): Candidate[] {
  return members.filter(keepsPods).flatMap((member) => {
    const live = snapshot.get(refOf(member));
    const { state, reason } = live ? healthOf(live) : { state: 'missing', reason: 'not created yet' };
    return state === 'healthy'
      ? []
      : { id, image: mainImageOf(member), live, state: `${describeRef(refOf(member))}: ${reason}` };
  });
}

/** `whyAbsent` is the state of an instance that has no workload. */
function ifUnready(
  id: string,
  image: string | undefined,
  whyAbsent: string,
  { snapshot, target }: AdmitContext,
): Candidate[] {
  const copies = snapshot.copiesOf(id).filter((copy) => !copy.isTerminating && copy.whyNotOf(id, target) === undefined);
  if (copies.some((copy) => copy.isObserved && copy.isAvailable)) return [];
  const [live] = copies;
  const state = live ? `${live.count('availableReplicas')} of ${count(live.replicas, 'pod')} available` : whyAbsent;
  return [{ id, image, live: live?.live, state }];
}

export function isLikelySuccessor(
  { id, image, live }: Omit<Candidate, 'state'>,
  old: LiveObject,
  { services = [], snapshot, target }: AdmitContext,
): boolean {
  const { service, instance } = identityOf(old.labels) ?? {};
  // An instance that was there first, and still serves, has only lost some of its pods.
  const isOlder = live && (live.creationTimestamp ?? '') < (old.creationTimestamp ?? '');
  if (isOlder && (numberAt(live.status, 'availableReplicas') ?? numberAt(live.status, 'numberAvailable'))) return false;
  const [oldImage, newImage] = [
    parseImage(imageOf(liveTemplate(old)) ?? ''),
    image === undefined ? undefined : parseImage(image),
  ];
  const liveImage = live && parseImage(imageOf(liveTemplate(live)) ?? '');
  if (serviceOf(id) === service || isDeepStrictEqual(oldImage, newImage ?? liveImage)) return true;

  // The service's folder may have been renamed, and the new image may be another version or still unknown.
  if (services.some(({ name, instances }) => name === service && instances.length > 0)) return false;
  const hasSameName = id === serviceOf(id) || instanceOf(id) === instance;
  if (hasSameName && snapshot.workload(old)?.hasImageSetByHand) return true;
  if (newImage && newImage.name !== oldImage.name) return false;
  if (newImage && hasSameName) return true;
  if (hasSameName && liveImage?.name === oldImage.name) return true;
  // A service that ran before the old instance did is not its new folder. Only what this tree still deploys counts.
  const configured = services.find(({ name }) => name === serviceOf(id))?.instances ?? [];
  const deployed = configured.flatMap((other) => (other.status === 'ok' || other.id === id ? other.id : []));
  const siblings = configured.length > 0 ? deployed : snapshot.instancesOf(serviceOf(id));
  const isEstablished = (copy: WorkloadWrapper): boolean =>
    copy.isLabelledFor(target) && (copy.live.creationTimestamp ?? '') <= (old.creationTimestamp ?? '');
  return (
    (hasSameName || newImage !== undefined) &&
    !siblings.flatMap((other) => snapshot.copiesOf(other)).some(isEstablished)
  );
}
