import type { Target } from '../config/target.js';
import type { Difference } from '../diff/compare.js';
import type { KubeObject } from '../format/bundle.js';
import { templateIn, templatePath } from '../format/bundle.js';
import { conventionOf } from '../format/convention.js';
import { INSTANCE_TYPE, MAIN_CONTAINER } from '../format/label-keys.js';
import type { LiveObject } from '../kube/live.js';
import { at, listAt, recordAt, stringsAt, textAt } from '../values.js';
import type { AnnotationChanges } from './annotations.js';
import { INSTANCE_TYPE_ANNOTATION } from './annotations.js';
import { keepingOthers } from './metadata.js';
import { ownedFieldsOf, setAt } from './owned-fields.js';
import { specOf } from './update.js';

/** A webhook may have put its own container first. */
function mainContainer(template: unknown, name?: string): unknown {
  const containers = listAt(template, 'spec', 'containers');
  const isMain = (container: unknown): boolean =>
    listAt(container, 'env').some((entry) => at(entry, 'name') === INSTANCE_TYPE);
  return containers.find(isMain) ?? containers.find((container) => at(container, 'name') === name) ?? containers[0];
}

export function variableOf(template: unknown, name: string): string | undefined {
  const variable = listAt(mainContainer(template), 'env').find((entry) => at(entry, 'name') === name);
  return textAt(variable, 'value');
}

/** The image of the main container, which is the one of that name if there is one. */
export function imageOf(template: unknown, name?: string): string | undefined {
  return textAt(mainContainer(template, name), 'image');
}

export function mainImageOf(workload: unknown): string | undefined {
  return imageOf(templateIn(workload), textAt(workload, 'metadata', 'annotations', MAIN_CONTAINER));
}

/** A config may override the variable that tells the instance type. The workload then needs a mark to be deleted later. */
export function instanceTypeAnnotation(workload: KubeObject, { type }: Target): AnnotationChanges {
  if (!conventionOf(workload).hasInstanceTypes) return {};
  return {
    [INSTANCE_TYPE_ANNOTATION]: variableOf(specOf(workload).template, INSTANCE_TYPE) === type ? undefined : type,
  };
}

/** A difference within a pod template, under the path that it has in the workload. */
export function inTemplate(difference: Difference): Difference {
  return { ...difference, path: ['spec', 'template', ...difference.path] };
}

/** The rendered pod template, with the labels and annotations that others have put on the live one. */
export function nextTemplate(live: LiveObject, desired: KubeObject): object {
  const [current, template] = [at(live, ...templatePath(desired.kind)), templateIn(desired)];
  const owned = conventionOf(desired).listsFields ? ownedFieldsOf(live) : undefined;
  const merged = (part: string, ours: readonly string[] | undefined): object => {
    const [found, wanted] = [stringsAt(current, 'metadata', part), stringsAt(template, 'metadata', part)];
    return ours
      ? { ...Object.fromEntries(Object.entries(found).filter(([key]) => !ours.includes(key))), ...wanted }
      : keepingOthers(found, wanted);
  };
  return {
    metadata: {
      ...(owned && recordAt(template, 'metadata')),
      labels: merged('labels', owned?.podLabels),
      annotations: merged('annotations', owned?.podAnnotations),
    },
    spec: at(template, 'spec'),
  };
}

export function withPodAnnotation(workload: KubeObject, key: string, value: string): KubeObject {
  const copy = structuredClone({ ...workload });
  setAt(recordAt(templateIn(copy)), ['metadata', 'annotations', key], value);
  return copy;
}
