// `container`, `pod` and `workload` take Kubernetes' own fields, so that no config reaches a dead end.

import stableStringify from 'fast-json-stable-stringify';
import { checkFields } from '../../../config/fields/check.js';
import type { FieldType } from '../../../config/fields/field-type.js';
import type { MappingNode, Node, Path } from '../../../config/node.js';
import { plainDataOf } from '../../../config/node.js';
import * as t from '../../../config/schema/types.js';
import { at, listAt, recordAt, stringsAt, textAt, unlessEmpty } from '../../../values.js';
import type { KubeObject } from '../../bundle.js';
import { templateIn, templatePath } from '../../bundle.js';
import { APP_LABEL, isReservedKey, suggestUserKey } from '../../label-keys.js';
import type { ContainerDraft, Draft } from '../draft.js';
import type { KeyScope } from '../key-scope.js';
import { strategicMerge } from '../strategic-merge.js';
import { selects } from '../types.js';

const fields = t.pairs(t.anything).optional();

export const containerPatchKeys = () => ({
  container: fields.describe(
    "Fields of the container, in Kubernetes' own spelling. They are merged last, as a strategic merge does.",
  ),
});

export const patchKeys = () => ({
  pod: fields.describe(
    "Fields of the pod's `spec`, in Kubernetes' own spelling. They are merged last, as a strategic merge does.",
  ),
  workload: fields.describe(
    "The workload's `metadata` and `spec`, in Kubernetes' own spelling. Fields of its `spec` may also stand alone.",
  ),
});

/** The value at `path` as JSON, after its field names and types have been checked. */
export function kubernetesFields(scope: KeyScope, path: Path, type: FieldType): unknown {
  const node = scope.node(...path);
  return node && checked(node, type, scope, path);
}

function checked(node: Node, type: FieldType, scope: KeyScope, path: Path): unknown {
  scope.problems.push(...checkFields(node, type, scope.pathTo(...path)));
  return plainDataOf(node);
}

/** A patch for a whole object, or for a pod template. Fields that are written beside `spec` are taken to be in it. */
function objectPatch(scope: KeyScope, key: string, whole: FieldType, spec: FieldType): unknown[] {
  const node = scope.node(key);
  if (node?.kind !== 'mapping') return [];
  const part = (isOuter: boolean): MappingNode => ({
    ...node,
    entries: new Map(
      [...node.entries].filter(([field]) => /^(apiVersion|kind|metadata|spec|status)$/.test(field) === isOuter),
    ),
  });
  return [{ spec: checked(part(false), spec, scope, [key]) }, checked(part(true), whole, scope, [key])];
}

export function patchContainer({ container, scope }: ContainerDraft): unknown {
  return strategicMerge(container, kubernetesFields(scope, ['container'], 'V1Container'));
}

export function patchPod(template: object, { scope }: Draft): unknown {
  return objectPatch(scope, 'pod', 'V1PodTemplateSpec', 'V1PodSpec').reduce(strategicMerge, template);
}

export function patchWorkload(
  workload: KubeObject,
  draft: Draft,
): KubeObject & { readonly spec: Record<string, unknown> } {
  const { scope, kind } = draft;
  const patched = objectPatch(scope, 'workload', `V1${kind}`, `V1${kind}Spec`).reduce(strategicMerge, workload);
  if (scope.node('workload') ?? scope.node('pod')) checkIdentity(workload, patched, draft);
  const [labels, annotations] = ['labels', 'annotations'].map((part) =>
    unlessEmpty(stringsAt(patched, 'metadata', part)),
  );
  return { ...workload, metadata: { ...workload.metadata, labels, annotations }, spec: recordAt(patched, 'spec') };
}

/** The fields that have a key of their own, and that a patch may not change. */
const FIXED: readonly (readonly [path: readonly string[], key: string])[] = [
  [['apiVersion'], 'kind'],
  [['kind'], 'kind'],
  [['metadata', 'name'], 'name'],
  [['metadata', 'namespace'], 'namespace'],
  [['spec', 'selector'], 'selector'],
  [['spec', 'replicas'], 'instances'],
];

function checkIdentity(rendered: KubeObject, patched: unknown, { scope, kind, selector }: Draft): void {
  const refuse = (path: readonly string[], message: string, fix: string): void => {
    const written = [
      ['workload', ...path],
      ['workload', ...path.slice(1)],
      ['pod', ...path.slice(templatePath(kind).length)],
      ['workload'],
    ].find((each) => scope.node(...each));
    scope.error(written ?? ['pod'], message, fix);
  };
  for (const [path, key] of FIXED) {
    if (stableStringify(at(rendered, ...path)) !== stableStringify(at(patched, ...path)))
      refuse(path, `${path.join('.')} can't be changed here`, `Use the key ${key}.`);
  }
  for (const field of Object.keys(recordAt(patched, 'metadata')).filter(
    (name) => !/^(name|namespace|labels|annotations)$/.test(name),
  )) {
    refuse(['metadata', field], `metadata.${field} can't be set`, 'Only labels and annotations can.');
  }
  if (at(patched, 'status') !== undefined) refuse(['status'], "the status is the cluster's to set", 'Remove it.');
  for (const part of ['labels', 'annotations']) {
    for (const [key, value] of Object.entries(stringsAt(patched, 'metadata', part))) {
      const isOurs = isReservedKey(key) || (part === 'labels' && key === APP_LABEL.managedBy);
      if (isOurs && value !== at(rendered, 'metadata', part, key))
        refuse(['metadata', part, key], `${key} is set by aldente`, suggestUserKey(key) ?? 'Remove it.');
    }
  }
  const template = templateIn(patched);
  for (const [part, value] of Object.entries(recordAt(template, 'metadata'))) {
    const path = [...templatePath(kind), 'metadata', part];
    for (const key of Object.keys(recordAt(value)).filter((name) => isReservedKey(name)))
      refuse([...path, key], 'keys under aldente.dev/ are set by aldente', 'Use another key.');
  }
  if (kind !== 'CronJob' && !selects(selector.matchLabels ?? {}, stringsAt(template, 'metadata', 'labels'))) {
    refuse(
      ['spec', 'template', 'metadata', 'labels'],
      "the pods must keep the selector's labels",
      'Leave those labels alone, or use the key selector.',
    );
  }
  const containers = [...listAt(template, 'spec', 'containers'), ...listAt(template, 'spec', 'initContainers')];
  const imageless = containers.find((container) => !at(container, 'image'));
  if (imageless !== undefined) {
    const names = containers.flatMap((container) => (container === imageless ? [] : (textAt(container, 'name') ?? [])));
    refuse(
      [...templatePath(kind), 'spec', 'containers'],
      `the container ${textAt(imageless, 'name') ?? ''} has no image`,
      `Give it one, or name one of ${names.join(', ')}.`,
    );
  }
}
