import { isDeepStrictEqual } from 'node:util';
import { MANIFESTS } from '../../config/instance.js';
import { instanceOf, serviceOf } from '../../config/selector.js';
import { hasNoErrors } from '../../config/service.js';
import { templateIn } from '../../format/bundle.js';
import { parseImage } from '../../format/image.js';
import { count } from '../../values.js';
import { imageOf } from '../../wrappers/pod-template.js';
import { WorkloadWrapper } from '../../wrappers/workload.js';
import { ownedResources } from '../plan/resources.js';
import type { Step } from '../plan/step.js';
import { isChange, withhold } from '../plan/step.js';
import type { AdmitContext, Guard } from './attempts.js';

// A rename looks like a delete and a create. The old instance stays until the new one is ready.

/** This is a configured instance that doesn't serve yet, or a service whose files can't be read. */
interface Candidate {
  readonly id: string;
  readonly image: string | undefined;
  readonly live: WorkloadWrapper | undefined;
  /** This says why it is not ready. */
  readonly state: string;
}

const NAMED = 3;

/** This defers the delete of an instance with ready pods while a likely successor has yet to get ready. */
export const awaitSuccessors: Guard = (steps, context) => {
  if (context.options.force) return steps;
  let candidates: Candidate[] | undefined;
  return steps.map((step) => {
    const copies = (isChange(step) && step.orphan?.copies) || [];
    // An instance that is in the middle of a move has two workloads, which may have different images.
    const serving = copies
      .filter((copy) => copy instanceof WorkloadWrapper)
      .filter((copy) => copy.count('readyReplicas') > 0);
    if (serving.length > 0) candidates ??= unreadyInstances(context);
    const successors =
      serving.length > 0
        ? (candidates ?? []).filter((candidate) => serving.some((old) => isLikelySuccessor(candidate, old, context)))
        : missingResources(step, steps, context);
    if (successors.length === 0) return step;
    const named = successors.slice(0, NAMED).map(({ id, state }) => `${id} (${state})`);
    const more = successors.length > NAMED ? ` and ${successors.length - NAMED} more` : '';
    const reason = `It may have been renamed, so it stays until its successor is ready: ${named.join(', ')}${more}. If not, give --force.`;
    return withhold(
      step,
      'successor',
      reason,
      successors.map(({ id }) => id),
    );
  });
};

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
      if (instance.instance === MANIFESTS || (status === 'ok' && id !== instance.bundle.id)) return [];
      const state = { ok: 'not created yet', skipped: 'nothing to deploy yet', failed: 'its config has errors' }[
        status
      ];
      const image =
        status === 'ok'
          ? imageOf(templateIn(instance.bundle.primary))
          : status === 'failed'
            ? instance.image
            : undefined;
      return ifUnready(id, image, state, context);
    });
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
  return [{ id, image, live, state }];
}

function isLikelySuccessor(
  { id, image, live }: Candidate,
  old: WorkloadWrapper,
  { services = [], snapshot, target }: AdmitContext,
): boolean {
  // An instance that was there first, and still serves, has only lost some of its pods.
  const isOlder = live && (live.live.creationTimestamp ?? '') < (old.live.creationTimestamp ?? '');
  if (isOlder && live.count('availableReplicas') > 0) return false;
  const [oldImage, newImage] = [
    parseImage(imageOf(old.template) ?? ''),
    image === undefined ? undefined : parseImage(image),
  ];
  const liveImage = live && parseImage(imageOf(live.template) ?? '');
  if (serviceOf(id) === old.service || isDeepStrictEqual(oldImage, newImage ?? liveImage)) return true;

  // The service's folder may have been renamed, and the new image may be another version or still unknown.
  if (services.some(({ name, instances }) => name === old.service && instances.length > 0)) return false;
  const hasSameName = id === serviceOf(id) || instanceOf(id) === old.instance;
  if (newImage) return hasSameName && newImage.name === oldImage.name;
  if (hasSameName && liveImage?.name === oldImage.name) return true;
  // A service that ran before the old instance did is not its new folder. Only what this tree still deploys counts.
  const configured = services.find(({ name }) => name === serviceOf(id))?.instances ?? [];
  const deployed = configured.flatMap((other) => (other.status === 'ok' || other.id === id ? other.id : []));
  const siblings = configured.length > 0 ? deployed : snapshot.instancesOf(serviceOf(id));
  const isEstablished = (copy: WorkloadWrapper): boolean =>
    copy.isLabelledFor(target) && (copy.live.creationTimestamp ?? '') <= (old.live.creationTimestamp ?? '');
  return hasSameName && !siblings.flatMap((other) => snapshot.copiesOf(other)).some(isEstablished);
}
