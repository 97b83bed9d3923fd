// Reads the given Secrets. No message quotes any part of one, since a slip may have put a value anywhere in it.

import * as z from 'zod';
import { ConfigError } from '../../config/problem.js';
import type { KubeObject, Labels } from '../../format/bundle.js';
import type { WholeFields } from '../../secrets/file.js';
import { SECRET_KEY } from '../../secrets/file.js';
import type { SecretData } from '../../secrets/forms.js';
import { DNS_LABEL, DNS_SUBDOMAIN, stringsAt, unlessEmpty } from '../../values.js';
import type { Source } from '../objects.js';
import { describeObject } from '../objects.js';
import { tidy } from './tidy.js';

export interface GivenSecret {
  readonly name: string;
  readonly namespace: string;
  readonly fields: WholeFields;
  readonly data: SecretData;
}

/** Kubernetes' limit for a Secret. */
const MAX_BYTES = 2 ** 20;

const text = z
  .string()
  .nullable()
  .transform((value) => value ?? '');
const base64 = text.transform((value) => value.replace(/[\r\n]/g, '')).pipe(z.base64());
const key = z.string().regex(SECRET_KEY);

const Secret = z.strictObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({ name: z.string().regex(DNS_SUBDOMAIN), namespace: z.string().regex(DNS_LABEL) }),
  type: z.string().nullish(),
  immutable: z.boolean().nullish(),
  data: z.record(key, base64).nullish(),
  stringData: z.record(key, text).nullish(),
});

const MISTAKES = new Map([
  ['metadata', 'a name or a namespace that Kubernetes refuses'],
  ['data', 'a key that Kubernetes refuses, or a value that is not base64, in data'],
  ['stringData', 'a key that Kubernetes refuses, or a value that is not text, in stringData'],
]);

export function parseSecret({ object, node }: Source): GivenSecret {
  const refusal = (what: string): ConfigError =>
    ConfigError.at(
      node ?? describeObject(object),
      `this Secret has ${what}`,
      'Correct it, or leave it out of the input.',
    );
  const { data: secret, error } = Secret.safeParse(object);
  if (!secret) throw refusal(MISTAKES.get(String(error.issues[0]?.path[0])) ?? 'a field that is unknown or wrong');
  const data = Object.fromEntries([
    ...Object.entries(secret.data ?? {}).map(([name, value]) => [name, Buffer.from(value, 'base64')] as const),
    ...Object.entries(secret.stringData ?? {}).map(([name, value]) => [name, Buffer.from(value)] as const),
  ]);
  if (Object.values(data).reduce((sum, { length }) => sum + length, 0) > MAX_BYTES) throw refusal('over 1 MiB of data');
  const fields = {
    type: secret.type || 'Opaque',
    immutable: secret.immutable || undefined,
    ...metadataOf(object, data),
  };
  return { ...secret.metadata, fields, data };
}

/** Labels and annotations are stored as plain text, and some tools copy a value into an annotation. */
function metadataOf(object: KubeObject, data: SecretData): { labels?: Labels; annotations?: Labels } {
  const { metadata } = tidy(object);
  const values = Object.values(data).flatMap((value) => [value.toString(), value.toString('base64')]);
  const holds = (outer: string, inner: string, least: number): boolean =>
    inner.length >= least && outer.includes(inner);
  const annotations = Object.entries(stringsAt(metadata, 'annotations')).filter(
    ([, annotation]) => !values.some((value) => holds(annotation, value, 6) || holds(value, annotation, 32)),
  );
  return { labels: metadata.labels, annotations: unlessEmpty(Object.fromEntries(annotations)) };
}
