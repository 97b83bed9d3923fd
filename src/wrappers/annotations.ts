import { hash } from 'node:crypto';
import stableStringify from 'fast-json-stable-stringify';
import type { Target } from '../config/target.js';
import type { Difference } from '../diff/compare.js';
import type { KubeObject } from '../format/bundle.js';
import type { LiveObject } from '../kube/live.js';
import type { PatchOperation } from '../kube/patch.js';
import { extend } from '../values.js';
import { keyOperations, sameObject } from './metadata.js';
import type { Update } from './update.js';
import { NO_UPDATE, refToLive } from './update.js';

// Annotations in which a pass leaves a note for later passes. None of them is ever on a pod template.

/**
 * The cluster and the namespace that we created the object in. A copy that a backup tool made elsewhere names the
 * original's.
 */
export const CREATED_IN = 'aldente.dev/created-in';

/** The kill threshold has blocked the object's delete. */
export const DELETE_BLOCKED = 'aldente.dev/delete-blocked';

/** The instance type of a workload whose config overrides the variable that would tell it. */
export const INSTANCE_TYPE_ANNOTATION = 'aldente.dev/instance-type';

/**
 * A workload that was rolled back has these annotations: the config sha that failed, and a digest of the instance's own
 * config then.
 */
export const REJECTED_SHA = 'aldente.dev/rejected-config-sha';
export const REJECTED_CONFIG = 'aldente.dev/rejected-own-config';
export const NOT_REJECTED = { [REJECTED_SHA]: undefined, [REJECTED_CONFIG]: undefined };

/** A digest of each difference from the config that admission has made to the object. */
export const REWRITTEN = 'aldente.dev/rewritten-by-admission';

/** Annotations to set. `undefined` removes one. */
export type AnnotationChanges = Readonly<Record<string, string | undefined>>;

export function createdInValue({ cluster }: Target, namespace: string | undefined): string {
  return `${cluster}/${namespace}`;
}

/** Whether we created the object where it is. `undefined` if it is older than this annotation, or is PaaSTA's. */
export function wasCreatedHere(live: LiveObject, target: Target): boolean | undefined {
  const mark = live.annotations[CREATED_IN];
  return mark === undefined ? undefined : mark === createdInValue(target, live.namespace);
}

/** The annotations of an object that the config asks for. Only an annotation that is now wrong is changed. */
export function annotationsOfConfigured(live: LiveObject, target: Target): AnnotationChanges {
  const isRestored = wasCreatedHere(live, target) === false;
  return { [DELETE_BLOCKED]: undefined, ...(isRestored && { [CREATED_IN]: createdInValue(target, live.namespace) }) };
}

export function withAnnotations(object: KubeObject, annotationChanges: AnnotationChanges): KubeObject {
  const annotations = extend(object.metadata.annotations ?? {}, {});
  for (const [key, value] of Object.entries(annotationChanges)) if (value !== undefined) annotations[key] = value;
  return { ...object, metadata: extend(object.metadata, { annotations }) };
}

export function annotationOperations(live: LiveObject, annotationChanges: AnnotationChanges): PatchOperation[] {
  return keyOperations(['metadata', 'annotations'], live.annotations, annotationChanges);
}

export function setAnnotations(live: LiveObject, annotationChanges: AnnotationChanges): Update {
  const operations = annotationOperations(live, annotationChanges);
  if (operations.length === 0) return NO_UPDATE;
  return {
    writes: [{ verb: 'patch', ref: refToLive(live), operations: [sameObject(live.uid), ...operations] }],
    edits: [],
  };
}

export function digestOf({ path, before, after }: Difference): string {
  return hash('sha256', stableStringify([path, before, after])).slice(0, 8);
}

export function isKnownRewrite(live: LiveObject, difference: Difference): boolean {
  return live.annotations[REWRITTEN]?.includes(digestOf(difference)) ?? false;
}

/** The value of `REWRITTEN` that also has these differences. */
export function withRewrites(live: LiveObject, found: readonly Difference[]): string {
  return [live.annotations[REWRITTEN] ?? [], ...found.map(digestOf)].flat().join(' ');
}
