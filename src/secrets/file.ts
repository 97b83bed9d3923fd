// The files in `<service>/secrets/`. No message quotes one: someone may have put a plain value in it.

import { join } from 'node:path';
import * as z from 'zod';
import type { Folder } from '../config/folder.js';
import { MAX_FILE_BYTES } from '../config/parse/limits.js';
import type { Origin } from '../config/problem.js';
import { ConfigError } from '../config/problem.js';
import { parseValue } from '../config/schema/parse.js';
import * as t from '../config/schema/types.js';
import { UserError } from '../errors.js';
import { DNS_LABEL, DNS_SUBDOMAIN, jsonOf } from '../values.js';
import type { Owner } from './providers/provider.js';

const SECRETS_FOLDER = 'secrets';
const WHOLE_ENDING = '.secret.json';
const DEFAULT_TRANSIT_KEY = 'paasta';

/** The folder of the secrets that any service may use. */
export const SHARED_SERVICE = '_shared';

/** Which file has a secret. */
export interface SecretAddress {
  /** The service whose secret it is, or `_shared`. */
  readonly owner: string;
  readonly name: string;
  /** The namespace of a whole Secret: one that the tree keeps under its own name, with all of its keys. */
  readonly wholeIn?: string | undefined;
}

/** A Secret other than the plain one, which has the value under the secret's name. */
export type SecretForm = 'registry' | 'tls' | 'whole';

/** One secret of the tree, as one namespace needs it. */
export interface SecretUse {
  readonly owner: string;
  readonly name: string;
  readonly namespace: string;
  readonly form?: SecretForm | undefined;
  /** The instance that can't start without it, and where its config names it. */
  readonly neededBy?: { readonly id: string; readonly at: Origin } | undefined;
}

export function secretId({ owner, name, namespace, form }: SecretUse): string {
  return `${owner}.${name}${form ? `:${form}` : ''}@${namespace}`;
}

export function useWithId(id: string): SecretUse {
  const [, owner = '', name = '', written, namespace = ''] = /^([^.]*)\.(.*?)(?::(\w+))?@([^@]*)$/.exec(id) ?? [];
  const forms: readonly SecretForm[] = ['registry', 'tls', 'whole'];
  return { owner, name, namespace, form: forms.find((form) => form === written) };
}

export function addressOf({ owner, name, namespace, form }: SecretUse): SecretAddress {
  return { owner, name, wholeIn: form === 'whole' ? namespace : undefined };
}

/** The name that commands show and take. */
export function fullName({ name, wholeIn }: SecretAddress): string {
  return wholeIn === undefined ? name : `${wholeIn}/${name}`;
}

const SecretFile = z.looseObject({
  environments: z.record(z.string(), z.unknown()),
  extra_namespaces: z.array(z.string()).optional(),
});
export type SecretFile = z.infer<typeof SecretFile>;

/** An age file doesn't tell whom it is for, so the recipients are noted beside it. Earlier releases noted none. */
const Sealed = z.object({ ciphertext: z.string(), recipients: z.array(z.string()).optional() });
export type Sealed = z.infer<typeof Sealed>;

export const SECRET_KEY = /^(?!\.$|\.\.)[\w.-]{1,253}$/;

const signature = z.string().min(1);
const strings = z.record(z.string(), z.string()).optional();
const PlainEntry = Sealed.extend({ signature });
const WholeFields = z.object({
  type: z.string(),
  immutable: z.boolean().optional(),
  labels: strings,
  annotations: strings,
});
export type WholeFields = z.infer<typeof WholeFields>;
const WholeEntry = WholeFields.extend({ signature, data: z.record(z.string().regex(SECRET_KEY), Sealed) });

/** What a file has for one environment. */
export interface Entry {
  readonly environment: string;
  readonly signature: string;
  /** By key. A secret that is not a whole Secret has one, under its own name. */
  readonly values: Readonly<Record<string, Sealed>>;
  readonly whole?: WholeFields | undefined;
}

/** From the tree's root. */
export function relativePath({ owner, name, wholeIn }: SecretAddress): string {
  return `${owner}/${SECRETS_FOLDER}/${wholeIn === undefined ? `${name}.json` : `${wholeIn}/${name}${WHOLE_ENDING}`}`;
}

export function secretPath(root: Pick<Folder, 'path'>, address: SecretAddress): string {
  return join(root.path, relativePath(address));
}

function secretsFolder(root: Folder, service: string): Folder | undefined {
  return root.folder(service)?.folder(SECRETS_FOLDER);
}

export function plainSecretsOf(root: Folder, owner: string): SecretAddress[] {
  const names = secretsFolder(root, owner)?.names.flatMap((file) => /^([^.].*)\.json$/.exec(file)?.[1] ?? []);
  return (names ?? []).map((name) => ({ owner, name }));
}

export function wholeSecretsOf(root: Folder, owner: string): (SecretAddress & { readonly wholeIn: string })[] {
  const folder = secretsFolder(root, owner);
  const namespaces = folder?.names.filter((name) => DNS_LABEL.test(name)) ?? [];
  return namespaces.flatMap((wholeIn) =>
    (folder?.folder(wholeIn)?.names ?? [])
      .filter((file) => file.endsWith(WHOLE_ENDING))
      .map((file) => ({ owner, name: file.slice(0, -WHOLE_ENDING.length), wholeIn }))
      .filter(({ name }) => DNS_SUBDOMAIN.test(name)),
  );
}

export function secretsOf(root: Folder, owner: string): SecretAddress[] {
  return [...plainSecretsOf(root, owner), ...wholeSecretsOf(root, owner)];
}

export function readSecretFile(root: Folder, { owner, name, wholeIn }: SecretAddress): SecretFile | undefined {
  const secrets = secretsFolder(root, owner);
  const [folder, file] =
    wholeIn === undefined ? [secrets, `${name}.json`] : [secrets?.folder(wholeIn), `${name}${WHOLE_ENDING}`];
  if (!folder?.has(file)) return undefined;
  const text = folder.text(file);
  const parsed = SecretFile.safeParse(jsonOf(text));
  if (parsed.success) return parsed.data;
  // A rekey changes every file, so it conflicts with any branch that sets a secret.
  if (/^<{7}/m.test(text)) {
    const fix = 'Keep the side with the newer value, signature and all, and then run "aldente secrets rekey".';
    throw ConfigError.at(folder.pathOf(file), 'this has a merge conflict', fix);
  }
  const message = 'wanted JSON with a mapping "environments", and optionally a list "extra_namespaces"';
  throw ConfigError.at(folder.pathOf(file), message, 'Repair it, or remove it and set the secret again.');
}

/** The entry of the first of `environments` that the file has. */
export function entryIn(
  file: SecretFile | undefined,
  environments: readonly string[],
  root: Pick<Folder, 'path'>,
  address: SecretAddress,
): Entry | undefined {
  const environment = environments.find((each) => file && Object.hasOwn(file.environments, each));
  if (environment === undefined) return undefined;
  const isWhole = address.wholeIn !== undefined;
  const { data: entry } = (isWhole ? WholeEntry : PlainEntry).safeParse(file?.environments[environment]);
  if (entry && 'data' in entry) {
    const { signature, data, ...whole } = entry;
    return { environment, signature, values: data, whole };
  }
  if (entry) {
    const { signature, ...sealed } = entry;
    return { environment, signature, values: { [address.name]: sealed } };
  }
  const [lacking, fix] = isWhole
    ? ['a type, a signature or a ciphertext for each key', 'Restore the file from version control.']
    : ['a ciphertext or a signature', 'Set it again with "aldente secrets set".'];
  throw ConfigError.at(secretPath(root, address), `the environment ${environment} lacks ${lacking}`, fix);
}

/** The text of the file with these entries in it. The rest of it stays. */
export function textWith(file: SecretFile | undefined, entries: readonly Entry[], path: string): string {
  const stored = entries.map(({ environment, signature, values, whole }) => {
    const [sealed] = Object.values(values);
    const plain = { ciphertext: sealed?.ciphertext, signature, recipients: sealed?.recipients };
    return [environment, whole ? { ...whole, signature, data: values } : plain];
  });
  const environments = { ...file?.environments, ...Object.fromEntries(stored) };
  const text = `${JSON.stringify({ ...file, environments }, null, 2)}\n`;
  if (Buffer.byteLength(text) <= MAX_FILE_BYTES) return text;
  throw new UserError(`${path} would be over ${MAX_FILE_BYTES / 2 ** 20} MiB`, 'Split the value into several secrets.');
}

export function ownerOf(root: Folder | undefined, service: string): Owner {
  const transitKey = (): string => {
    const file = root?.folder(service)?.mapping('service.yaml', []);
    return file?.entries.has('encryption_key') ? parseValue(t.string, file, 'encryption_key') : DEFAULT_TRANSIT_KEY;
  };
  return { service, transitKey };
}
