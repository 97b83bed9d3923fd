// A secret's two objects, and the writes that make them. None of these holds a value until `withData` adds it.

import type { KubeObject, Labels, Metadata } from '../format/bundle.js';
import { conventionFor } from '../format/convention.js';
import { withTree } from '../format/identity.js';
import { ALDENTE_LABEL, PAASTA_LABEL } from '../format/label-keys.js';
import { sanitizeName, truncateWithHash } from '../format/names.js';
import { namesOfSecret } from '../format/secret-names.js';
import type { LiveObject } from '../kube/live.js';
import { type PatchOperation, pointer } from '../kube/patch.js';
import { type ObjectRef, refTo } from '../kube/resources.js';
import type { Write } from '../kube/write.js';
import type { SecretUse } from '../secrets/file.js';
import { useWithId } from '../secrets/file.js';
import type { SecretData } from '../secrets/forms.js';
import { TYPED_FORMS } from '../secrets/forms.js';
import type { WantedSecret } from '../secrets/wanted.js';
import { recordAt, unlessEmpty } from '../values.js';
import { keyOperations, sameObject, sameVersion } from '../wrappers/metadata.js';
import { NO_UPDATE, type Update } from '../wrappers/update.js';
import { creation } from './update.js';

/**
 * A Secret's value is ahead of its ConfigMap's for a moment. This annotation shows a rotation that was cut short there.
 */
export const WRITTEN_SIGNATURE = 'aldente.dev/signature';

export function refsOf(use: SecretUse): { secret: ObjectRef; signature: ObjectRef } {
  const { namespace } = use;
  const names = namesOfSecret(use);
  return {
    secret: refTo('Secret', namespace, names.secret),
    signature: refTo('ConfigMap', namespace, names.signature),
  };
}

export function serviceLabel({ owner }: SecretUse): string {
  return truncateWithHash(sanitizeName(owner), 63);
}

function metadataOf(secret: WantedSecret, { namespace, name }: ObjectRef): Metadata {
  const labels = conventionFor(secret).secretLabels(secret.cluster, serviceLabel(secret));
  return withTree({ metadata: { name, namespace, labels } }, secret).metadata;
}

export function emptySecret(use: WantedSecret, annotations?: Readonly<Record<string, string>>): object {
  const { form, whole } = use;
  const ours = metadataOf(use, refsOf(use).secret);
  const metadata = {
    ...ours,
    labels: { ...whole?.labels, ...ours.labels },
    annotations: unlessEmpty({ ...whole?.annotations, ...annotations }),
  };
  const type = form && form !== 'whole' ? TYPED_FORMS[form].type : (whole?.type ?? 'Opaque');
  return { apiVersion: 'v1', kind: 'Secret', metadata, type, ...(whole?.immutable && { immutable: true }) };
}

export function writeSecret(wanted: WantedSecret, live: LiveObject | undefined, signed: string | undefined): Update {
  const ref = refsOf(wanted).secret;
  const mark = { [WRITTEN_SIGNATURE]: wanted.signature };
  const isRotation = signed !== undefined && signed !== wanted.signature;
  if (!live) return creation(ref, emptySecret(wanted, isRotation ? mark : undefined));
  const { whole } = wanted;
  const labels = whole ? { ...whole.labels, ...metadataOf(wanted, ref).labels } : { [ALDENTE_LABEL.tree]: wanted.tree };
  const operations: PatchOperation[] = [
    sameObject(live.uid),
    sameVersion(live.resourceVersion),
    ...keyOperations(['metadata', 'labels'], live.labels, labels),
    ...keyOperations(['metadata', 'annotations'], live.annotations, { ...whole?.annotations, ...mark }),
  ];
  return { writes: [{ verb: 'patch', ref, operations }], edits: [] };
}

export function signatureOf(wanted: WantedSecret): KubeObject & { readonly data: Labels } {
  const metadata = metadataOf(wanted, refsOf(wanted).signature);
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { signature: wanted.signature } };
}

export function writeSignature(wanted: WantedSecret, live: LiveObject | undefined): Update {
  const ref = refsOf(wanted).signature;
  const data = { signature: wanted.signature };
  if (!live) return creation(ref, signatureOf(wanted));
  const changes = keyOperations(['data'], live.data, data);
  if (changes.length === 0) return NO_UPDATE;
  return {
    writes: [{ verb: 'patch', ref, operations: [sameObject(live.uid), sameVersion(live.resourceVersion), ...changes] }],
    edits: [{ ref, before: { signature: live.data.signature }, after: data }],
  };
}

/**
 * How a patch treats the live data. A whole Secret is merged, since an application may keep keys of its own there.
 * `fill` is for one with no data, to which no key can be added.
 */
export type DataMode = 'replace' | 'merge' | 'fill' | 'test';

export function withData(write: Write, values: SecretData, mode: DataMode): Write {
  const encoded = Object.entries(values).map(([key, value]) => [key, value.toString('base64')] as const);
  const data = Object.fromEntries(encoded);
  if (write.verb === 'create' || write.verb === 'dry-run-create') return { ...write, body: { ...write.body, data } };
  if (write.verb !== 'patch') return write;
  const eachKey = (op: 'add' | 'test'): PatchOperation[] =>
    encoded.map(([key, value]) => ({ op, path: pointer('data', key), value }));
  const operations: Record<DataMode, PatchOperation[]> = {
    replace: [{ op: 'add', path: pointer('data'), value: data }],
    merge: eachKey('add'),
    fill: keyOperations(['data'], {}, data),
    test: eachKey('test'),
  };
  return { ...write, operations: [...write.operations, ...operations[mode]] };
}

/** Whether this is a whole Secret that another tool has made. */
export function isAdoption({ whole }: WantedSecret, live: LiveObject | undefined): boolean {
  return whole !== undefined && live !== undefined && serviceLabelOf(live) === undefined;
}

/** The service that a live Secret or signature is labelled for, in either edition. */
export function serviceLabelOf(live: LiveObject | undefined): string | undefined {
  return live?.labels[ALDENTE_LABEL.service] ?? live?.labels[PAASTA_LABEL.service];
}

/** The signature of the secret with this id. */
export function signatureRefOf(id: string): ObjectRef {
  return refsOf(useWithId(id)).signature;
}

/** The commit that wrote a signature, and its time. An older checkout leaves that secret alone. */
const COMMIT = 'aldente.dev/commit';

export function commitOfSignature(live: LiveObject | undefined): { sha: string; time: string } | undefined {
  const [, sha, time] = /^([0-9a-f]{40,64}) (\S+)$/.exec(live?.annotations[COMMIT] ?? '') ?? [];
  return sha && time ? { sha, time } : undefined;
}

/** Adds the commit to the write of a signature. With no commit, an earlier one is taken away. */
export function withCommit(
  write: Write,
  live: LiveObject | undefined,
  commit: { sha: string; time: string } | undefined,
): Write {
  const annotations = { [COMMIT]: commit && `${commit.sha} ${commit.time}` };
  if (write.verb === 'patch')
    return {
      ...write,
      operations: [
        ...write.operations,
        ...keyOperations(['metadata', 'annotations'], live?.annotations ?? {}, annotations),
      ],
    };
  if (write.verb !== 'create' || !commit) return write;
  return { ...write, body: { ...write.body, metadata: { ...recordAt(write.body, 'metadata'), annotations } } };
}
