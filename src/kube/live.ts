import type * as z from 'zod';
import { UserError } from '../errors.js';
import type { Fields } from '../values.js';
import { at, isRecord, isStrings, listAt } from '../values.js';
import type { KubeClient } from './client.js';
import type { ObjectRef, ResourceType } from './resources.js';

type Strings = Readonly<Record<string, string>>;

/** An object in the cluster, without its `managedFields`. */
export interface LiveObject extends ObjectRef {
  readonly namespace?: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly generation: number;
  readonly creationTimestamp: string | undefined;
  readonly deletionTimestamp: string | undefined;
  readonly finalizers: readonly unknown[];
  readonly labels: Strings;
  readonly annotations: Strings;
  readonly ownerReferences: readonly { readonly kind: string; readonly name: string; readonly uid: string }[];
  readonly spec: Fields;
  readonly status: Fields;
  readonly data: Strings;
  /** Only its metadata was read, so `spec`, `status` and `data` are empty. */
  readonly isMetadataOnly: boolean;
  /** The fields that we set, as a partial object. It is worked out only for the objects whose update needs it. */
  readonly owned?: Fields;
  /** Of an applied object: the fields that are still ours or an autoscaler's, as sets in the `FieldsV1` form. */
  readonly undisputed?: readonly unknown[];
}

const NOTHING = Object.freeze({});
const NONE = Object.freeze([]);

const fields = (value: unknown): Fields => (isRecord(value) ? value : NOTHING);
const strings = (value: unknown): Strings => (isStrings(value) ? value : NOTHING);
const text = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

/** Parses by hand and copies nothing, since a pass parses tens of thousands of objects. */
export function parseLive(type: ResourceType, item: unknown): LiveObject {
  const { kind, metadata: rawMetadata, spec, status, data } = fields(item);
  const metadata = fields(rawMetadata);
  const name = text(metadata.name);
  if (name === undefined) throw unexpected(type, item, 'metadata.name');
  return {
    type,
    name,
    namespace: text(metadata.namespace),
    uid: text(metadata.uid) ?? '',
    resourceVersion: text(metadata.resourceVersion) ?? '',
    generation: typeof metadata.generation === 'number' ? metadata.generation : 0,
    creationTimestamp: text(metadata.creationTimestamp),
    deletionTimestamp: text(metadata.deletionTimestamp),
    finalizers: Array.isArray(metadata.finalizers) ? metadata.finalizers : NONE,
    labels: strings(metadata.labels),
    annotations: strings(metadata.annotations),
    ownerReferences: listAt(metadata, 'ownerReferences').map(ownerOf),
    spec: fields(spec),
    status: fields(status),
    data: strings(data),
    isMetadataOnly: kind === 'PartialObjectMetadata',
  };
}

function ownerOf(reference: unknown): LiveObject['ownerReferences'][number] {
  const { kind, name, uid } = fields(reference);
  return { kind: text(kind) ?? '', name: text(name) ?? '', uid: text(uid) ?? '' };
}

export function parseAnswer<T>(schema: z.ZodType<T>, item: unknown, type: ResourceType): T {
  const parsed = schema.safeParse(item);
  if (parsed.success) return parsed.data;
  throw unexpected(type, item, parsed.error.issues[0]?.path.join('.'));
}

function unexpected({ kind }: ResourceType, item: unknown, where: string | undefined): UserError {
  const problem = `The API server sent a ${kind} (${String(at(item, 'metadata', 'name'))}) with an unexpected ${where}`;
  return new UserError(problem, 'Check that the kubeconfig leads to a Kubernetes API server.');
}

export async function getLive(client: KubeClient, ref: ObjectRef): Promise<LiveObject | undefined> {
  const item = await client.get(ref);
  return item === undefined ? undefined : parseLive(ref.type, item);
}
