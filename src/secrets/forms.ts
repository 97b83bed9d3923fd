// What a Secret of each form holds. No message quotes a value, or passes on a parser's error, which might.

import { createPrivateKey, X509Certificate } from 'node:crypto';
import { UserError } from '../errors.js';
import { jsonOf, recordAt, textAt } from '../values.js';
import type { SecretForm } from './file.js';

export type SecretData = Readonly<Record<string, Buffer>>;

export const TYPED_FORMS = {
  registry: { type: 'kubernetes.io/dockerconfigjson', keys: ['.dockerconfigjson'] },
  tls: { type: 'kubernetes.io/tls', keys: ['tls.crt', 'tls.key'] },
} as const;

/** Turns a secret's values into its Secret's data. Throws if they are not what the form needs. */
export function dataOf(form: SecretForm | undefined, values: SecretData, path: string): SecretData {
  const [value = Buffer.alloc(0)] = Object.values(values);
  if (form === 'registry') return registryData(value, path);
  return form === 'tls' ? certificateData(value, path) : values;
}

function registryData(value: Buffer, path: string): SecretData {
  // The API server refuses a byte-order mark, and TextDecoder drops it.
  const text = new TextDecoder().decode(value);
  // With a credential helper, `docker login` lists the registry and keeps its password elsewhere.
  const hasLogin = Object.values(recordAt(jsonOf(text), 'auths')).some((login) =>
    ['auth', 'password', 'identitytoken'].some((field) => textAt(login, field)),
  );
  if (hasLogin) return { '.dockerconfigjson': Buffer.from(text) };
  throw new UserError(
    `The value for ${path} has no login for a registry, which pull_secret needs`,
    'Set it to JSON of the form {"auths": {"REGISTRY": {"username": "NAME", "password": "TOKEN"}}}.',
  );
}

const PEM_BLOCK = /-----BEGIN ([A-Z\d ]+)-----[^-]*-----END \1-----/g;

function certificateData(value: Buffer, path: string): SecretData {
  const blocks = [...value.toString().matchAll(PEM_BLOCK)];
  const labelled = (label: RegExp): string[] =>
    blocks.flatMap(([block, name = '']) => (label.test(name) ? `${block}\n` : []));
  const [chain, keys] = [labelled(/^CERTIFICATE$/).join(''), labelled(/^((RSA|EC) )?PRIVATE KEY$/)];
  const mistake = mistakeInPair(chain, keys);
  if (!mistake) return { 'tls.crt': Buffer.from(chain), 'tls.key': Buffer.from(keys.join('')) };
  throw new UserError(
    `The value for ${path} ${mistake}, so it can't serve tls`,
    'Set it to the certificate, its chain and its key in PEM, as "cat tls.crt tls.key" prints them.',
  );
}

function mistakeInPair(chain: string, [key, ...others]: readonly string[]): string | undefined {
  if (chain === '') return 'has no certificate';
  if (key === undefined) return 'has no private key without a passphrase';
  if (others.length > 0) return 'has several private keys';
  try {
    const isPair = new X509Certificate(chain).checkPrivateKey(createPrivateKey(key));
    return isPair ? undefined : 'has a key that does not belong to its first certificate';
  } catch {
    return 'has a damaged certificate or key';
  }
}
