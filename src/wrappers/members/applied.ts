import { hash } from 'node:crypto';
import stableStringify from 'fast-json-stable-stringify';
import type { KubeObject, Labels } from '../../format/bundle.js';
import { ALDENTE_LABEL, APPLIED_HASH, APPLIED_TO } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import { FIELD_MANAGER } from '../../kube/managed-fields.js';
import type { ObjectRef } from '../../kube/resources.js';
import { keyOf } from '../../kube/resources.js';
import { at, isRecord, recordAt } from '../../values.js';
import { sameObject } from '../metadata.js';
import type { Update } from '../update.js';
import { refToLive } from '../update.js';

// This file writes the members of the kinds that have no patcher. Server-side apply removes the fields that were
// dropped from the config.

/** This gives the object as it is sent: in its place, with the instance's labels, and with a hash of all that. */
export function withAppliedHash(object: KubeObject, ref: ObjectRef, labels: Labels): KubeObject {
  const metadata = {
    ...object.metadata,
    namespace: ref.namespace,
    labels: { ...object.metadata.labels, ...labels },
    annotations: { ...object.metadata.annotations, [APPLIED_TO]: keyOf(ref) },
  };
  const digest = hash('sha256', stableStringify({ ...object, metadata })).slice(0, 16);
  return { ...object, metadata: { ...metadata, annotations: { ...metadata.annotations, [APPLIED_HASH]: digest } } };
}

export function isApplied(stamped: KubeObject, live: LiveObject): boolean {
  return live.annotations[APPLIED_HASH] === stamped.metadata.annotations?.[APPLIED_HASH];
}

export function serverSideApply(stamped: KubeObject, ref: ObjectRef, live: LiveObject | undefined): Update {
  const { apiVersion, kind, metadata } = stamped;
  // Of an object that is being adopted, only the fields that we are about to set are shown.
  const owned =
    live?.owned && (APPLIED_HASH in live.annotations ? live.owned : recordAt(sameFields(live.owned, stamped)));
  const before = owned && {
    ...owned,
    apiVersion,
    kind,
    metadata: {
      ...metadata,
      labels: at(owned, 'metadata', 'labels'),
      annotations: at(owned, 'metadata', 'annotations'),
    },
  };
  return {
    writes: [{ verb: 'apply', ref, body: stamped, uid: live?.uid }],
    edits: [{ ref, before: live && (before ?? stamped), after: stamped }],
  };
}

function sameFields(live: unknown, like: unknown): unknown {
  if (Array.isArray(live) && Array.isArray(like))
    return live.map((item, index) => (index < like.length ? sameFields(item, like[index]) : item));
  if (!isRecord(live) || !isRecord(like)) return live;
  return Object.fromEntries(Object.keys(like).map((field) => [field, sameFields(at(live, field), like[field])]));
}

/**
 * Server-side apply removes a field only if no other manager owns it, so the earlier tool's ownership is dropped. Its
 * fields stay. With no entry at all, the server would give every field to a manager of its own making.
 */
export function takeOverFields(live: LiveObject): Update {
  const fieldsV1 = { 'f:metadata': { 'f:labels': { [`f:${ALDENTE_LABEL.service}`]: {} } } };
  const entry = {
    manager: FIELD_MANAGER,
    operation: 'Apply',
    apiVersion: live.type.apiVersion,
    fieldsType: 'FieldsV1',
    fieldsV1,
  };
  const operations = [sameObject(live.uid), { op: 'add', path: '/metadata/managedFields', value: [entry] } as const];
  return { writes: [{ verb: 'patch', ref: refToLive(live), operations }], edits: [] };
}
