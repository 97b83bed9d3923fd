import { hash } from 'node:crypto';
import stableStringify from 'fast-json-stable-stringify';
import type { KubeObject, Labels } from '../../format/bundle.js';
import { APPLIED_HASH, APPLIED_TO } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import { parseLive } from '../../kube/live.js';
import { undisputedFields } from '../../kube/managed-fields.js';
import type { ObjectRef, ResourceType } from '../../kube/resources.js';
import { keyOf } from '../../kube/resources.js';
import { at, listAt, recordAt } from '../../values.js';
import type { Update } from '../update.js';
import { adoptedPart } from './inheritance.js';

// Writes the members of the kinds that have no patcher. Server-side apply removes the fields that were dropped from the
// config.

/** The object as it is sent: in its place, with the instance's labels, and with a hash of all that. */
export function withAppliedHash(object: KubeObject, ref: ObjectRef, labels: Labels): KubeObject {
  const metadata = {
    ...object.metadata,
    namespace: ref.namespace,
    labels: { ...object.metadata.labels, ...labels },
    annotations: { ...object.metadata.annotations, [APPLIED_TO]: keyOf(ref) },
  };
  const digest = hash('sha256', stableStringify({ ...object, metadata })).slice(0, 16);
  const annotations = { ...metadata.annotations, [APPLIED_HASH]: digest };
  return withoutPlaceholders({ ...object, metadata: { ...metadata, annotations } });
}

/** Charts leave some fields empty for a controller to fill in. Applying them would blank them again. */
function withoutPlaceholders(object: KubeObject): KubeObject {
  if (!/^(\w+WebhookConfiguration|APIService|CustomResourceDefinition|ClusterRole)$/.test(object.kind)) return object;
  const copy = structuredClone(object);
  if (at(copy, 'aggregationRule')) delete recordAt(copy).rules;
  const configs = [
    ...listAt(copy, 'webhooks').map((webhook) => recordAt(webhook, 'clientConfig')),
    recordAt(copy, 'spec', 'conversion', 'webhook', 'clientConfig'),
    recordAt(copy, 'spec'),
  ];
  // `Cg==` is a lone newline, which older charts use.
  for (const config of configs) if (!config.caBundle || config.caBundle === 'Cg==') delete config.caBundle;
  return copy;
}

export function isApplied(stamped: KubeObject, live: LiveObject): boolean {
  return live.annotations[APPLIED_HASH] === stamped.metadata.annotations?.[APPLIED_HASH];
}

export function serverSideApply(stamped: KubeObject, ref: ObjectRef, live: LiveObject | undefined): Update {
  const { apiVersion, kind, metadata } = stamped;
  const owned = live?.owned && (APPLIED_HASH in live.annotations ? live.owned : adoptedPart(live.owned, stamped, ref));
  const before = owned && {
    ...owned,
    apiVersion,
    kind,
    metadata: {
      ...metadata,
      labels: recordAt(owned, 'metadata', 'labels'),
      annotations: recordAt(owned, 'metadata', 'annotations'),
    },
  };
  return {
    writes: [{ verb: 'apply', ref, body: stamped, uid: live?.uid }],
    edits: [{ ref, before: live && (before ?? stamped), after: stamped }],
  };
}

/** Keeps of `managedFields` what tells whether an applied object was edited. */
export function parseApplied(type: ResourceType, item: unknown): LiveObject {
  const live = parseLive(type, item);
  return APPLIED_HASH in live.annotations ? { ...live, undisputed: undisputedFields(item) } : live;
}
