import type { Bundle } from '../../../format/bundle.js';
import { mainImageOf } from '../../../wrappers/pod-template.js';
import { isSameImage } from '../../revisions/content.js';
import type { InstanceContext } from '../context.js';
import { holdNewImages, waitForSibling } from '../new-images.js';
import type { Step } from '../step.js';
import type { Wait } from '../waits.js';

/** No workload of the service gets an image that a sibling's canary is still trying. Two canaries run side by side. */
export function awaitCanaries(steps: readonly Step[], context: InstanceContext): readonly Step[] {
  const { family, snapshot } = context;
  const trying = family.filter(({ trial }) => trial?.stage === 'canary');
  if (trying.length === 0) return steps;
  const dependsOn = (bundle: Bundle, id: string): boolean => {
    const found = new Set(bundle.dependsOn);
    for (const each of found)
      for (const next of family.find((other) => other.id === each)?.dependsOn ?? []) found.add(next);
    return found.has(id);
  };
  const tries = ({ id, primary }: Bundle, image: string): boolean =>
    isSameImage(mainImageOf(primary), image) && !snapshot.copiesOf(id).some((copy) => isSameImage(copy.image, image));
  const waitFor = (id: string, images: readonly string[]): Wait | undefined => {
    if (trying.some((each) => each.id === id)) return undefined;
    // A canary that depends on the sibling can't come before it.
    const owner = trying.find((each) => images.some((image) => tries(each, image)) && !dependsOn(each, id));
    return owner && waitForSibling(owner, `It has the image of ${owner.id}, whose canary must pass first.`, context);
  };
  return holdNewImages(steps, waitFor, context);
}
