import { templateIn } from '../../format/bundle.js';
import { parseImage } from '../../format/image.js';
import { ALDENTE_LABEL } from '../../format/label-keys.js';
import type { RenderedInstance } from '../../format/render.js';
import { hasBeforeDeploy } from '../../format/render.js';
import type { LiveObject } from '../../kube/live.js';
import type { ObjectRef } from '../../kube/resources.js';
import { describeRef } from '../../kube/resources.js';
import { imageOf } from '../../wrappers/pod-template.js';
import { imagesOf } from '../../wrappers/references.js';
import { isSameImage } from '../revisions/content.js';
import { findJobs, hasPassed } from './before-deploy.js';
import type { InstanceContext } from './context.js';
import { liveTemplate } from './family.js';
import type { Step, Withheld } from './step.js';
import { changeIn, isChange, withhold, withholdParts } from './step.js';
import type { Wait } from './waits.js';

// The instances of a service often share an image, and its migration is for all of them.

/** No workload of the service starts on an image before its `before_deploy` has passed, whichever instance has that. */
export function awaitMigrations(steps: readonly Step[], context: InstanceContext): Step[] {
  const owners = context.service?.instances.filter((each) =>
    each.status === 'ok' ? each.bundle.beforeDeploy : each.status === 'failed' && hasBeforeDeploy(each),
  );
  if (!owners?.length) return [...steps];

  const waitFor = (id: string, workload: unknown, running: readonly LiveObject[]): Wait | undefined => {
    const known = running.flatMap((live) => imagesOf(liveTemplate(live)));
    const images = imagesOf(templateIn(workload)).filter((image) => !known.some((old) => isSameImage(old, image)));
    const owner = owners.find(
      (each) =>
        each.id !== id &&
        images.some((image) => isUnmigrated(image, each, context)) &&
        // A dry run shows what happens once each Job has succeeded.
        !(context.options.dryRun && steps.some((step) => step.id === each.id && isChange(step))),
    );
    if (!owner) return undefined;
    const reason = `It has the image of ${owner.id}, whose before_deploy must succeed first.`;
    return context.selection.includes(owner)
      ? { cause: 'dependency', reason, awaited: [owner.id] }
      : { cause: 'unselected', reason: `${reason} Name that instance too, or the whole service.` };
  };

  return oneJobAtATime(steps).map((step) => {
    if (!isChange(step) || !step.bundle || step.bundle.restores || step.action === 'scale') return step;
    const { id, bundle, target } = step;
    const liveAt = (ref: ObjectRef | undefined): LiveObject[] => [(ref && context.snapshot.get(ref)) ?? []].flat();
    if (bundle.primary) {
      const copies = context.snapshot.copiesOf(id).map(({ live }) => live);
      const wait = step.action === 'related' ? undefined : waitFor(id, bundle.primary, [...liveAt(target), ...copies]);
      return wait ? withhold(step, wait.cause, wait.reason, wait.awaited) : step;
    }
    return step.parts.reduce((change, { ref, role, edits }) => {
      const wait = role === 'template' && ref && waitFor(id, edits[0]?.after, liveAt(ref));
      return wait
        ? withholdParts(change, (each) => each.ref === ref, { ...wait, reason: `${describeRef(ref)}: ${wait.reason}` })
        : change;
    }, step);
  });
}

function isUnmigrated(image: string, owner: RenderedInstance, context: InstanceContext): boolean {
  const workloads = context.snapshot.copiesOf(owner.id);
  const running = workloads.map(({ template }) => imageOf(template));
  if (owner.status === 'skipped' || running.some((old) => isSameImage(old, image))) return false;
  if (owner.status === 'failed')
    return owner.image === undefined
      ? running.some((old) => parseImage(old ?? '').name === parseImage(image).name)
      : isSameImage(owner.image, image);
  const { primary, beforeDeploy } = owner.bundle;
  return (
    beforeDeploy !== undefined &&
    isSameImage(imageOf(templateIn(primary)), image) &&
    !hasPassed(beforeDeploy, findJobs(owner.bundle, workloads, context))
  );
}

/** Instances that have the same `before_deploy` take turns at it. A Job that exists comes first. */
function oneJobAtATime(steps: readonly Step[]): Step[] {
  const inTurn = steps
    .filter(isWaitingForJob)
    .toSorted((left, right) => Number(startsJob(left)) - Number(startsJob(right)));
  const versionIn = ({ bundle }: Step): string | undefined =>
    bundle?.beforeDeploy?.metadata.labels?.[ALDENTE_LABEL.version];
  return steps.map((step) => {
    const first =
      isWaitingForJob(step) && startsJob(step) && inTurn.find((other) => versionIn(other) === versionIn(step));
    if (!first || first === step) return step;
    return withhold(
      withoutHook(step),
      'dependency',
      `${first.id} has the same before_deploy, which must succeed first.`,
      [first.id],
    );
  });
}

function isWaitingForJob(step: Step): step is Withheld {
  return step.type === 'withheld' && (step.cause === 'before-deploy' || step.cause === 'before-deploy-failed');
}

export function startsJob(step: Step): boolean {
  return changeIn(step)?.parts.some(({ role }) => role === 'hook') ?? false;
}

export function withoutHook(step: Step): Step {
  if (step.type !== 'withheld' || !step.change) return step;
  return { ...step, change: { ...step.change, parts: step.change.parts.filter(({ role }) => role !== 'hook') } };
}
