import { MANIFESTS } from '../../config/instance.js';
import { instanceOf, serviceOf } from '../../config/selector.js';
import { hasNoErrors, isMisplacedInstances } from '../../config/service.js';
import type { RenderedService } from '../../format/render.js';
import type { ObjectRef } from '../../kube/resources.js';
import { keyOf } from '../../kube/resources.js';
import { groupBy } from '../../values.js';
import { isRoute } from '../../wrappers/kinds.js';
import { isNamedBy } from '../plan/config-files.js';
import { mayBeUsedByPods } from '../plan/manifests/removal.js';
import { whyOtherProfile } from '../plan/obstacles.js';
import type { Part } from '../plan/parts.js';
import { inParts, waitsIn } from '../plan/parts.js';
import type { Change, ServiceConfig, Step } from '../plan/step.js';
import {
  aboutOf,
  changeIn,
  isChange,
  isOfManifests,
  partAhead,
  stepKey,
  withhold,
  withholdParts,
} from '../plan/step.js';
import type { Wait } from '../plan/waits.js';
import type { Guard } from './attempts.js';

// An instance that is missing from the tree is deleted, unless a mistake could explain its absence.

/** Keeps an orphan whose service has a broken file, or whose config looks misplaced. */
export const keepIfInDoubt: Guard = (steps, { services = [], options }) => {
  const moved = doubtAboutMisplaced(services);
  return steps.map((step) => {
    const doubt =
      isChange(step) &&
      step.orphan &&
      (doubtAbout(step.id, step.orphan.service) ??
        doubtAboutManifests(step, services) ??
        moved ??
        (options.force ? undefined : doubtAboutGroup(step)));
    // Nobody knows that this delete is wanted, so it is not shown as a planned change.
    return doubt
      ? { ...withhold(step, doubt.cause, doubt.reason), change: partAhead(step) && step, isOrphan: true }
      : step;
  });
};

/** A service's folder may have been dragged into another's. */
function doubtAboutMisplaced(services: readonly RenderedService[]): Wait | undefined {
  const misplaced = services.flatMap(({ problems }) => problems).find(isMisplacedInstances);
  return (
    misplaced && {
      cause: 'config-errors',
      reason: `Left running: it may have moved to ${misplaced.file}, which is not read.`,
    }
  );
}

function doubtAbout(id: string, config: ServiceConfig | undefined): Wait | undefined {
  const service = serviceOf(id);
  const instance = id.slice(service.length + 1);
  if (config && !hasNoErrors(config))
    return { cause: 'config-errors', reason: `Left running: the config of ${service} has errors.` };
  if (config?.isFile) {
    return {
      cause: 'likely-mistake',
      reason: `${service} is a file in the tree. Make it a folder again, or remove it.`,
    };
  }
  if (!config?.strayKeys?.has(instance)) return undefined;
  const reason = `${instance} is no longer an instance, but a key of another one. Mend its indentation, or remove it.`;
  return { cause: 'likely-mistake', reason };
}

/** A cluster whose `group` was dropped or mistyped leaves no file unread, as long as the group has other clusters. */
function doubtAboutGroup(change: Change): Wait | undefined {
  const { objects = [], service } = change.orphan ?? {};
  const isOfObjects = isOfManifests(change);
  const names = isOfObjects ? objects.map(({ type, name }) => `${type.kind}/${name}`) : [instanceOf(change.id)];
  const name = names.find((each) => service?.ofOtherGroups?.has(each));
  if (name === undefined) return undefined;
  const cause = `${name} is in ${service?.ofOtherGroups?.get(name)}, but this cluster is not in that group.`;
  const confirm = isOfObjects ? 'give --force' : `write "${name}: null" in this cluster's file, or give --force`;
  return { cause: 'likely-mistake', reason: `${cause} Check its group. If the delete is meant, ${confirm}.` };
}

/** An object that has left one service's manifests may now be in another's. */
function doubtAboutManifests(change: Change, services: readonly RenderedService[]): Wait | undefined {
  const isUnread = (service: RenderedService): boolean =>
    service.instances.length === 0
      ? !hasNoErrors(service)
      : service.instances.some(({ instance, status }) => instance === MANIFESTS && status === 'failed');
  const unread = isOfManifests(change) ? services.find(isUnread) : undefined;
  return (
    unread && {
      cause: 'config-errors',
      reason: `Left as it is: it may have moved to ${unread.name}, whose config has errors.`,
    }
  );
}

/** Keeps a service's manifests for as long as one of its instances is kept, since that may still need them. */
export const keepManifestsInUse: Guard = (steps) => {
  const kept = new Map(
    steps.flatMap((step) =>
      step.subject === 'instance' &&
      (step.type === 'withheld'
        ? step.change?.orphan?.copies.length || (step.cause === 'kept' && step.target)
        : isChange(step) && step.orphan?.copies.length && waitsIn(step).length > 0)
        ? [[serviceOf(step.id), step.id]]
        : [],
    ),
  );
  if (kept.size === 0) return steps;
  return steps.map((step) => {
    const user = isChange(step) && step.orphan && isOfManifests(step) && kept.get(serviceOf(step.id));
    if (!user) return step;
    const reason = `${user} may still need these objects. They go once it has been deleted.`;
    return withholdParts(step, ({ role }) => role === 'remove', { cause: 'dependency', reason, awaited: [user] });
  });
};

/** The manifests outlast the instances that the same pass deletes, since their pods may name them. */
export const deleteInstancesFirst: Guard = (steps) => {
  const leaving = groupBy(
    steps.filter(
      (step) => isChange(step) && step.subject === 'instance' && step.orphan?.copies.length && !waitsIn(step).length,
    ),
    ({ id }) => serviceOf(id),
  );
  return steps.map((step) => {
    const users = leaving.get(serviceOf(step.id));
    if (!users || !isChange(step) || !step.orphan || !isOfManifests(step)) return step;
    // A delete follows the service's other changes, and a route must not outlast its pods.
    if (step.action === 'delete' && !step.orphan.objects.some(isRoute))
      return { ...step, after: [...(step.after ?? []), ...users.map(stepKey)] };
    const awaited = users.map(({ id }) => id);
    const reason = `${awaited.join(', ')} may still need these objects. They go once it has been deleted.`;
    const isForPods = ({ role, ref }: Part): boolean => role === 'remove' && ref !== undefined && mayBeUsedByPods(ref);
    return withholdParts(step, isForPods, { cause: 'dependency', reason, awaited });
  });
};

/** Keeps an orphan that the other profile made, since a lost system config changes the profile. */
export const keepIfOtherProfile: Guard = (steps, context) =>
  steps.map((step) => {
    const reason = isChange(step) && step.orphan && whyOtherProfile(step.orphan.copies, context);
    return reason ? withhold(step, 'other-profile', reason) : step;
  });

/** The pods of another service may name an object too, as they do when their workload has passed to a renamed folder. */
export const keepWhatOthersName: Guard = (steps, { snapshot }) =>
  steps.flatMap((step): Step | Step[] => {
    if (!isChange(step) || !step.orphan || !isOfManifests(step)) return step;
    const leaving = new Set(steps.flatMap((other) => (changeIn(other)?.orphan?.copies.length ? other.id : [])));
    const isNamed = (ref: ObjectRef): boolean =>
      mayBeUsedByPods(ref) &&
      snapshot
        .managedWorkloads()
        .some(
          ({ id, live, isTerminating }) =>
            serviceOf(id) !== serviceOf(step.id) && !leaving.has(id) && !isTerminating && isNamedBy(live, ref),
        );
    const kept = step.orphan.objects.filter(isNamed);
    if (kept.length === 0) return step;
    const parts = inParts(
      ...step.parts.filter(
        ({ role, ref }) => !(role === 'remove' && ref && kept.some((live) => keyOf(live) === keyOf(ref))),
      ),
    );
    const objects = step.orphan.objects.filter((live) => !kept.includes(live));
    if (parts.parts.length > 0) return { ...step, ...parts, orphan: { ...step.orphan, objects } };
    return step.bundle ? { type: 'unchanged', ...aboutOf(step) } : [];
  });
