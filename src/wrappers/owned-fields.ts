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
import { at, extend, jsonOf, listAt, recordAt, remembering } from '../values.js';
import type { AnnotationChanges } from './annotations.js';
import { withAnnotations } from './annotations.js';
import { keyOperations, ourPart } from './metadata.js';
import { pick, specOf } from './update.js';

export const FIELDS = 'aldente.dev/fields';

const names = z.array(z.string()).readonly().default([]);
const OwnedFields = z.object({
  labels: names,
  annotations: names,
  spec: names,
  podLabels: names,
  podAnnotations: names,
  ports: names,
});
export type OwnedFields = z.infer<typeof OwnedFields>;

const parseFieldList = remembering((list) => OwnedFields.safeParse(jsonOf(list)).data);

/** Updated by rules of their own. */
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

/** Adds the annotation that lists the object's fields, unless it has one, and `others`, which it doesn't list. */
export function withFieldList(object: KubeObject, others: AnnotationChanges = {}): KubeObject {
  return withAnnotations(object, extend(others, { [FIELDS]: fieldListOf(object) }));
}

function fieldListOf(object: KubeObject): string {
  const known = object.metadata.annotations?.[FIELDS];
  if (known !== undefined) return known;
  const listed: Record<string, readonly string[]> = {};
  for (const [part, keys] of Object.entries(fieldsOf(object))) if (keys.length > 0) listed[part] = keys;
  return JSON.stringify(listed);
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
  const paths: string[] = [];
  for (const key of definedKeys(spec)) {
    const path = `${prefix}${key}`;
    if (path === 'jobTemplate' || path === 'jobTemplate.spec')
      paths.push(...settingPaths(recordAt(spec, key), `${path}.`));
    else if (!NOT_SETTINGS.has(path)) paths.push(path);
  }
  return paths;
}

/**
 * What is ours on a live object. One that we take over has no list yet, and then the config decides all that it does.
 */
export function ownedFieldsOf(live: LiveObject): OwnedFields {
  const list = live.annotations[FIELDS];
  const listed = list === undefined ? undefined : parseFieldList(list);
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

export interface Changes {
  readonly operations: PatchOperation[];
  /** The parts of the object that the operations are about. Most objects have none, and are never asked. */
  sides(): { readonly before: Record<string, unknown>; readonly after: Record<string, unknown> };
}

/**
 * Makes our labels, annotations and settings match `object`. `spec` may give other values, and `skip` leaves some out.
 */
export function ownedFieldChanges(
  live: LiveObject,
  object: KubeObject,
  options: { shape: Shape; spec?: object; skip?: readonly string[] },
): Changes {
  const owned = ownedFieldsOf(live);
  const spec = options.spec ? extend(specOf(object), options.spec) : specOf(object);
  const wanted = {
    labels: withRemovals(object.metadata.labels, owned.labels),
    annotations: withRemovals(object.metadata.annotations, [...owned.annotations, FIELDS]),
  };
  wanted.annotations[FIELDS] = fieldListOf(object);
  const settings = [...new Set([...settingPaths(spec), ...owned.spec])]
    .filter((setting) => !options.skip?.includes(setting))
    .map(pathOf);

  const operations = [
    ...keyOperations(['metadata', 'labels'], live.labels, wanted.labels),
    ...keyOperations(['metadata', 'annotations'], live.annotations, wanted.annotations),
  ];
  for (const path of settings) {
    const [before, after] = [at(live.spec, ...path), at(spec, ...path)];
    if (before === after) continue;
    const [parent, field] = [shapeAt(options.shape, 'spec', ...path.slice(0, -1)), String(path.at(-1))];
    if (differences(parent, { [field]: before }, { [field]: after }).length === 0) continue;
    operations.push(
      after === undefined
        ? { op: 'remove', path: pointer('spec', ...path) }
        : { op: 'add', path: pointer('spec', ...path), value: after },
    );
  }
  const sideWith = (metadata: object, values: unknown): Record<string, unknown> => {
    const side = { metadata };
    for (const path of settings) setAt(side, ['spec', ...path], at(values, ...path));
    return side;
  };
  return {
    operations,
    sides: () => ({
      before: sideWith(
        { labels: pick(live.labels, wanted.labels), annotations: pick(live.annotations, wanted.annotations) },
        live.spec,
      ),
      after: sideWith(wanted, spec),
    }),
  };
}

const pathOf = remembering((setting): readonly string[] => setting.split('.'));

/** Each of the `owned` keys that isn't wanted is there too, as `undefined`. */
function withRemovals(
  wanted: Readonly<Labels> | undefined,
  owned: readonly string[],
): Record<string, string | undefined> {
  const changes: Record<string, string | undefined> = {};
  for (const key of owned) changes[key] = undefined;
  return Object.assign(changes, wanted);
}

/** The parts of a live object that we set, as an object that could be rendered. */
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
  for (const path of owned.spec.map(pathOf)) setAt(spec, path, at(live.spec, ...path));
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
