// In edition 2 users choose labels, annotations and fields freely. Each object that we update with JSON Patch therefore
// lists the ones that we set, so that we can remove one that leaves the config, and leave everyone else's alone.

import * as z from 'zod';
import { differences, itemKey } from '../diff/compare.js';
import type { Shape } from '../diff/shape.js';
import { shapeAt } from '../diff/shape.js';
import type { KubeObject, Labels } from '../format/bundle.js';
import { templateIn } from '../format/bundle.js';
import { conventionOf } from '../format/convention.js';
import { ALDENTE_LABEL, APP_LABEL, APPLIED_HASH, APPLIED_TO } from '../format/label-keys.js';
import type { LiveObject } from '../kube/live.js';
import type { PatchOperation } from '../kube/patch.js';
import { pointer } from '../kube/patch.js';
import { at, jsonOf, listAt, recordAt } from '../values.js';
import { withAnnotations } from './annotations.js';
import { keyOperations, ourPart } from './metadata.js';
import { pick, specOf } from './update.js';

export const FIELDS = 'aldente.dev/fields';

const names = z.array(z.string()).default([]);
const OwnedFields = z.object({
  labels: names,
  annotations: names,
  spec: names,
  podLabels: names,
  podAnnotations: names,
  ports: names,
});
export type OwnedFields = z.infer<typeof OwnedFields>;

/** These parts of `spec` are updated by rules of their own. */
const NOT_SETTINGS = new Set(['replicas', 'template', 'jobTemplate.spec.template']);

/** The server allocates these, or an operator sets them to steer a rollout. They stay when an object is taken over. */
const LEFT_AS_FOUND = new Set([
  'clusterIP',
  'clusterIPs',
  'ipFamilies',
  'ipFamilyPolicy',
  'healthCheckNodePort',
  'paused',
  'suspend',
  'updateStrategy',
]);

/** Tools set these on a pod template to restart the pods. */
const RESTART_ANNOTATION = /^(kubectl\.kubernetes\.io\/restartedAt|reloader\.stakater\.com\/)/;

/** The object as it is created: with the list of its fields, if its convention has one. */
export function asCreated(object: KubeObject): KubeObject {
  return conventionOf(object).listsFields ? withFieldList(object) : object;
}

/** This adds the annotation that lists the object's fields, unless it has one. */
export function withFieldList(object: KubeObject): KubeObject {
  if (object.metadata.annotations?.[FIELDS] !== undefined) return object;
  const listed = Object.entries(fieldsOf(object)).filter(([, keys]) => keys.length > 0);
  return withAnnotations(object, { [FIELDS]: JSON.stringify(Object.fromEntries(listed)) });
}

function fieldsOf(object: unknown): OwnedFields {
  const keysAt = (value: unknown, ...path: string[]): string[] => definedKeys(recordAt(value, ...path)).sort();
  const template = templateIn(object);
  return {
    labels: keysAt(object, 'metadata', 'labels').filter(
      (key) => !key.startsWith('aldente.dev/') && key !== APP_LABEL.managedBy,
    ),
    annotations: keysAt(object, 'metadata', 'annotations').filter((key) => key !== APPLIED_TO),
    spec: settingPaths(recordAt(object, 'spec')).sort(),
    podLabels: keysAt(template, 'metadata', 'labels'),
    podAnnotations: keysAt(template, 'metadata', 'annotations'),
    ports: listAt(object, 'spec', 'ports').map(portKey),
  };
}

export function portKey(port: unknown): string {
  return itemKey({ key: ['port'] }, port);
}

function definedKeys(fields: Readonly<Record<string, unknown>>): string[] {
  return Object.keys(fields).filter((key) => fields[key] !== undefined);
}

/** A CronJob's pod template is inside its `jobTemplate`, so the fields around it go by longer paths. */
function settingPaths(spec: Readonly<Record<string, unknown>>, prefix = ''): string[] {
  return definedKeys(spec).flatMap((key) => {
    const path = `${prefix}${key}`;
    if (path === 'jobTemplate' || path === 'jobTemplate.spec') return settingPaths(recordAt(spec, key), `${path}.`);
    return NOT_SETTINGS.has(path) ? [] : path;
  });
}

/**
 * This gives what is ours on a live object. One that we take over has no list yet, and then the config decides all that
 * it does.
 */
export function ownedFieldsOf(live: LiveObject): OwnedFields {
  const listed =
    live.annotations[FIELDS] === undefined ? undefined : OwnedFields.safeParse(jsonOf(live.annotations[FIELDS])).data;
  if (listed) return listed;
  const all = fieldsOf({ kind: live.type.kind, spec: live.spec });
  return {
    ...all,
    labels: Object.keys(ourPart(live.labels)),
    annotations: [...Object.keys(ourPart(live.annotations)), APPLIED_HASH],
    spec: all.spec.filter((path) => !LEFT_AS_FOUND.has(path)),
    podAnnotations: all.podAnnotations.filter((key) => !RESTART_ANNOTATION.test(key)),
  };
}

/** These are patch operations, and the parts of the object that they are about. */
export interface Changes {
  readonly operations: PatchOperation[];
  readonly before: Record<string, unknown>;
  readonly after: Record<string, unknown>;
}

/**
 * This makes our labels, annotations and settings match `object`. `spec` may give other values, and `skip` leaves some
 * out.
 */
export function ownedFieldChanges(
  live: LiveObject,
  object: KubeObject,
  options: { shape: Shape; spec?: object; skip?: readonly string[] },
): Changes {
  const { metadata } = withFieldList(object);
  const owned = ownedFieldsOf(live);
  const spec = { ...specOf(object), ...options.spec };
  const changes: Changes = { operations: [], before: {}, after: {} };
  for (const part of ['labels', 'annotations'] as const) {
    const dropped = [...owned[part], ...(part === 'annotations' ? [FIELDS] : [])].map((key) => [key, undefined]);
    const wanted: Record<string, string | undefined> = { ...Object.fromEntries(dropped), ...metadata[part] };
    changes.operations.push(...keyOperations(['metadata', part], live[part], wanted));
    setAt(changes.before, ['metadata', part], pick(live[part], wanted));
    setAt(changes.after, ['metadata', part], wanted);
  }
  for (const setting of new Set([...settingPaths(spec), ...owned.spec])) {
    if (options.skip?.includes(setting)) continue;
    const path = setting.split('.');
    const [before, after] = [at(live.spec, ...path), at(spec, ...path)];
    setAt(changes.before, ['spec', ...path], before);
    setAt(changes.after, ['spec', ...path], after);
    const [parent, field] = [shapeAt(options.shape, 'spec', ...path.slice(0, -1)), String(path.at(-1))];
    if (differences(parent, { [field]: before }, { [field]: after }).length === 0) continue;
    changes.operations.push(
      after === undefined
        ? { op: 'remove', path: pointer('spec', ...path) }
        : { op: 'add', path: pointer('spec', ...path), value: after },
    );
  }
  return changes;
}

/** This gives the parts of a live object that we set, as an object that could be rendered. */
export function ownedPartOf(live: LiveObject): KubeObject {
  const owned = ownedFieldsOf(live);
  const only = (from: Readonly<Labels>, keys: readonly string[]): Labels =>
    Object.fromEntries(Object.entries(from).filter(([key]) => keys.includes(key)));
  const labels = only(live.labels, [...owned.labels, ...Object.values(ALDENTE_LABEL), APP_LABEL.managedBy]);
  const metadata = {
    name: live.name,
    namespace: live.namespace,
    labels,
    annotations: only(live.annotations, [...owned.annotations, FIELDS, APPLIED_TO]),
  };
  const spec = {};
  for (const path of owned.spec.map((setting) => setting.split('.'))) setAt(spec, path, at(live.spec, ...path));
  const object = { apiVersion: live.type.apiVersion, kind: live.type.kind, metadata, spec };
  return object;
}

export function setAt(target: Record<string, unknown>, [key = '', ...rest]: readonly string[], value: unknown): void {
  if (rest.length === 0) {
    target[key] = value;
    return;
  }
  const inner = recordAt(target, key);
  target[key] = inner;
  setAt(inner, rest, value);
}
