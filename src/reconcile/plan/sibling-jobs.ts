import { templateIn } from '../../format/bundle.js';
import { ALDENTE_LABEL } from '../../format/label-keys.js';
import type { RenderedService } from '../../format/render.js';
import { hasBeforeDeploy } from '../../format/render.js';
import { imageOf } from '../../wrappers/pod-template.js';
import type { Step, Withheld } from './step.js';
import { isChange, withhold } from './step.js';

/**
 * The instances of a service often share an image, and its migration is for all of them. So their new code waits for a
 * sibling's Job too, and one version's Job runs for only one of them at a time.
 */
export function awaitSiblingJobs(steps: readonly Step[], { instances }: RenderedService): Step[] {
  const waiting = steps.filter(isWaitingForJob);
  const broken = instances.flatMap((instance) =>
    instance.status === 'failed' && hasBeforeDeploy(instance) ? instance : [],
  );
  if (waiting.length + broken.length === 0) return [...steps];
  // A Job that exists comes before one that is still to be started.
  const inTurn = waiting.toSorted((left, right) => Number(startsJob(left)) - Number(startsJob(right)));
  const imageIn = ({ bundle }: Step): string | undefined => imageOf(templateIn(bundle?.primary));
  const versionIn = ({ bundle }: Step): string | undefined =>
    bundle?.beforeDeploy?.metadata.labels?.[ALDENTE_LABEL.version];
  return steps.map((step) => {
    if (isWaitingForJob(step)) {
      const first = inTurn.find((other) => versionIn(other) === versionIn(step));
      if (first === step || !startsJob(step) || !step.change) return step;
      const reason = `${first?.id} has the same before_deploy, which must succeed first.`;
      return withhold(
        { ...step.change, parts: step.change.parts.filter(({ role }) => role !== 'hook') },
        'dependency',
        reason,
        first && [first.id],
      );
    }
    if (!isChange(step) || step.action !== 'new-code') return step;
    const sibling =
      inTurn.find((other) => imageIn(other) === imageIn(step)) ?? broken.find(({ image }) => image === imageIn(step));
    return sibling
      ? withhold(step, 'dependency', `It has the image of ${sibling.id}, whose before_deploy must succeed first.`, [
          sibling.id,
        ])
      : step;
  });
}

function isWaitingForJob(step: Step): step is Withheld {
  return step.type === 'withheld' && (step.cause === 'before-deploy' || step.cause === 'before-deploy-failed');
}

function startsJob({ change }: Withheld): boolean {
  return change?.parts.some(({ role }) => role === 'hook') ?? false;
}
