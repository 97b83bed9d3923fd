import { hasPrimary } from '../../format/bundle.js';
import { parseImage } from '../../format/image.js';
import { recordAt } from '../../values.js';
import { mainImageOf } from '../../wrappers/pod-template.js';
import { specOf } from '../../wrappers/update.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import { inParts } from '../plan/parts.js';
import { sizedLike } from '../plan/replicas.js';
import { isChange } from '../plan/step.js';
import type { Guard } from './attempts.js';
import { isLikelySuccessor } from './successors.js';

/** A renamed instance under an HPA starts with as many replicas as the old one has. */
export const sizeSuccessors: Guard = (steps, context) => {
  const { services = [], snapshot, target, tree } = context;
  let orphans: WorkloadWrapper[] | undefined;
  const hasLeft = ({ id, service }: WorkloadWrapper): boolean =>
    tree.isKnown(service) && !services.find(({ name }) => name === service)?.instances.some((each) => each.id === id);
  return steps.map((step) => {
    if (!isChange(step) || step.subject !== 'instance' || step.action !== 'create' || step.move) return step;
    const { id, bundle, target: ref } = step;
    if (!hasPrimary(bundle) || sizedLike(Infinity, bundle) === bundle.primary) return step;
    orphans ??= snapshot
      .managedWorkloads()
      .filter((old) => old.isDeletableBy(target) && !old.isTerminating && hasLeft(old));
    const image = mainImageOf(bundle.primary);
    const olds = orphans.filter(
      (old) =>
        parseImage(old.image ?? '').name === parseImage(image ?? '').name &&
        isLikelySuccessor({ id, image, live: undefined }, old.live, context),
    );
    const sized = sizedLike(Math.max(0, ...olds.map(({ replicas }) => replicas)), bundle);
    if (sized === bundle.primary || !ref) return step;
    const resize = (body: unknown): object => ({
      ...recordAt(body),
      spec: { ...recordAt(body, 'spec'), replicas: specOf(sized).replicas },
    });
    const parts = step.parts.map((each) =>
      each.role === 'template'
        ? {
            ...each,
            writes: each.writes.map((write) =>
              write.verb === 'create' ? { ...write, body: resize(write.body) } : write,
            ),
            edits: each.edits.map((edit) => ({ ...edit, after: resize(edit.after) })),
          }
        : each,
    );
    return { ...step, ...inParts(...parts) };
  });
};
