import { parseImage } from '../../format/image.js';
import { ALDENTE_LABEL } from '../../format/label-keys.js';
import type { RenderedInstance } from '../../format/render.js';
import { hasBeforeDeploy } from '../../format/render.js';
import { mainImageOf } from '../../wrappers/pod-template.js';
import { isSameImage } from '../revisions/content.js';
import { findJobs, hasPassed } from './before-deploy.js';
import type { InstanceContext } from './context.js';
import { holdNewImages, waitForSibling } from './new-images.js';
import type { Step, Withheld } from './step.js';
import { changeIn, isChange, withhold } from './step.js';
import type { Wait } from './waits.js';

// The instances of a service often share an image, and its migration is for all of them.

/** No workload of the service starts on an image before its `before_deploy` has passed, whichever instance has that. */
export function awaitMigrations(steps: readonly Step[], context: InstanceContext): Step[] {
  const owners = context.service?.instances.filter((each) =>
    each.status === 'ok' ? each.bundle.beforeDeploy : each.status === 'failed' && hasBeforeDeploy(each),
  );
  if (!owners?.length) return [...steps];

  const waitFor = (id: string, images: readonly string[]): Wait | undefined => {
    const owner = owners.find(
      (each) =>
        each.id !== id &&
        images.some((image) => isUnmigrated(image, each, context)) &&
        // A dry run shows what happens once each Job has succeeded.
        !(context.options.dryRun && steps.some((step) => step.id === each.id && isChange(step))),
    );
    return (
      owner &&
      waitForSibling(owner, `It has the image of ${owner.id}, whose before_deploy must succeed first.`, context)
    );
  };

  return holdNewImages(oneJobAtATime(steps), waitFor, context);
}

function isUnmigrated(image: string, owner: RenderedInstance, context: InstanceContext): boolean {
  const workloads = context.snapshot.copiesOf(owner.id);
  const running = workloads.map(({ image }) => image);
  if (owner.status === 'skipped' || running.some((old) => isSameImage(old, image))) return false;
  if (owner.status === 'failed')
    return owner.image === undefined
      ? running.some((old) => parseImage(old ?? '').name === parseImage(image).name)
      : isSameImage(owner.image, image);
  const { primary, beforeDeploy } = owner.bundle;
  return (
    beforeDeploy !== undefined &&
    isSameImage(mainImageOf(primary), image) &&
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
