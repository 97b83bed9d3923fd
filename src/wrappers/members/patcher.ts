import type { Shape } from '../../diff/shape.js';
import type { KubeObject } from '../../format/bundle.js';
import type { LiveObject } from '../../kube/live.js';
import type { Fields } from '../../values.js';
import { metadataOperations, ourPart, sameObject } from '../metadata.js';
import { ownedFieldChanges } from '../owned-fields.js';
import type { Update } from '../update.js';
import { NO_UPDATE, pick, refToLive, specOperations } from '../update.js';

/** How the members of one kind are recognised, and updated with JSON Patch. */
export interface Patcher {
  update(wanted: KubeObject, live: LiveObject): Update;
  /** PaaSTA leaves some members without labels. This says whether such an object points at the instance. */
  pointsAt?(live: LiveObject, id: string): boolean;
  /** Whether an object with no labels was made by hand, so that it stays although the config doesn't ask for it. */
  isHandMade?(live: LiveObject): boolean;
  /** Whether `update` must know which of the live object's fields we set. */
  needsOwnedFields?(live: LiveObject): boolean;
  /** Whether the member would work with pods of this template. Without this method, it works with any. */
  worksWith?(wanted: KubeObject, template: unknown): boolean;
  /** The kind is written even while the instance's pod template is withheld, or was rolled back. */
  readonly isAboutScaling?: boolean;
  /** Someone else's object of the same name does no harm, so it is left alone and blocks nothing. */
  readonly yieldsToStranger?: boolean;
}

/** Sets our labels, the annotations if `annotated`, and the given fields of `spec`. */
export function patchMember(
  shape: Shape,
  live: LiveObject,
  { metadata }: KubeObject,
  spec: Fields,
  annotated = false,
): Update {
  const operations = [
    ...(metadata.labels ? metadataOperations('labels', live.labels, metadata.labels) : []),
    ...(annotated ? metadataOperations('annotations', live.annotations, metadata.annotations) : []),
    ...specOperations(shape, live.spec, spec),
  ];
  if (operations.length === 0) return NO_UPDATE;
  const ref = refToLive(live);
  const labels = metadata.labels && ourPart(live.labels, metadata.labels);
  const before = {
    metadata: { labels, annotations: ourPart(live.annotations, metadata.annotations) },
    spec: pick(live.spec, spec),
  };
  const after = { metadata: { labels: metadata.labels, annotations: metadata.annotations }, spec };
  return {
    writes: [{ verb: 'patch', ref, operations: [sameObject(live.uid), ...operations] }],
    edits: [{ ref, before, after }],
  };
}

/** Updates a member of edition 2, which lists the fields that are ours. `spec` may give other values for some. */
export function patchOwnedFields(shape: Shape, live: LiveObject, wanted: KubeObject, spec?: object): Update {
  const { operations, sides } = ownedFieldChanges(live, wanted, { shape, spec });
  if (operations.length === 0) return NO_UPDATE;
  const ref = refToLive(live);
  return {
    writes: [{ verb: 'patch', ref, operations: [sameObject(live.uid), ...operations] }],
    edits: [{ ref, ...sides() }],
  };
}
