import { templateIn } from '../../format/bundle.js';
import type { LiveObject } from '../../kube/live.js';
import { describeRef, type ObjectRef } from '../../kube/resources.js';
import { imagesOf } from '../../wrappers/references.js';
import { isSameImage } from '../revisions/content.js';
import type { InstanceContext, PlanContext } from './context.js';
import { liveTemplate } from './family.js';
import { isChange, type Step, withhold, withholdParts } from './step.js';
import type { Wait } from './waits.js';

/** Withholds each workload, of an instance or among the manifests, whose new images must wait for a sibling. */
export function holdNewImages(
  steps: readonly Step[],
  waitFor: (id: string, images: readonly string[]) => Wait | undefined,
  { snapshot }: PlanContext,
): Step[] {
  const liveAt = (ref: ObjectRef | undefined): LiveObject[] => [(ref && snapshot.get(ref)) ?? []].flat();
  return steps.map((step) => {
    if (!isChange(step) || !step.bundle || step.bundle.restores || step.action === 'scale') return step;
    const { id, bundle, target } = step;
    const waitOf = (workload: unknown, running: readonly LiveObject[]): Wait | undefined => {
      const known = running.flatMap((live) => imagesOf(liveTemplate(live)));
      return waitFor(
        id,
        imagesOf(templateIn(workload)).filter((image) => !known.some((old) => isSameImage(old, image))),
      );
    };
    if (bundle.primary) {
      const copies = snapshot.copiesOf(id).map(({ live }) => live);
      const wait = step.action === 'related' ? undefined : waitOf(bundle.primary, [...liveAt(target), ...copies]);
      return wait ? withhold(step, wait.cause, wait.reason, wait.awaited) : step;
    }
    return step.parts.reduce((change, { ref, role, edits }) => {
      const wait = role === 'template' && ref && waitOf(edits[0]?.after, liveAt(ref));
      return wait
        ? withholdParts(change, (each) => each.ref === ref, { ...wait, reason: `${describeRef(ref)}: ${wait.reason}` })
        : change;
    }, step);
  });
}

/** A run that leaves the sibling out can't bring about what it waits for. */
export function waitForSibling(
  owner: { readonly id: string; readonly service: string },
  reason: string,
  { selection }: InstanceContext,
): Wait {
  return selection.includes(owner)
    ? { cause: 'dependency', reason, awaited: [owner.id] }
    : { cause: 'unselected', reason: `${reason} Name that instance too, or the whole service.` };
}
