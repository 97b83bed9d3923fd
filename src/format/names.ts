import { hash } from 'node:crypto';

const BASE32 = 'abcdefghijklmnopqrstuvwxyz234567';

export function sanitizeName(name: string): string {
  return name.replaceAll('_', '--').replace(/^--/, 'underscore-').toLowerCase();
}

/** Shortens to `limit`, ending in 20 bits of the whole name's MD5. */
export function truncateWithHash(name: string, limit: number): string {
  if (name.length <= limit) return name;
  const bits = Number.parseInt(hash('md5', name).slice(0, 5), 16);
  return `${name.slice(0, limit - 5)}-${[15, 10, 5, 0].map((shift) => BASE32[(bits >> shift) & 31]).join('')}`;
}

/** Names the workload, and its PDB, HPA and Service. */
export function appName({ service, instance }: { readonly service: string; readonly instance: string }): string {
  return `${sanitizeName(service)}-${sanitizeName(instance)}`;
}

export function serviceAccountName(role: string): string {
  return `paasta--${role.toLowerCase().replace(/[^a-z0-9]+/g, '-')}`;
}

/** A Secret, and the ConfigMap beside it whose `signature` changes with it. */
export interface SecretNames {
  readonly secret: string;
  readonly signature: string;
}

type SecretKind = 'secret' | 'ssm-secret' | 'crypto-key' | 'datastore-credentials';

export function secretNames(namespace: string, kind: SecretKind, owner: string, name: string): SecretNames {
  const stem = `${namespace}-${kind}-${sanitizeName(owner)}-${sanitizeName(name)}`;
  return { secret: truncateWithHash(stem, 253), signature: truncateWithHash(`${stem}-signature`, 253) };
}

/** The nearest valid label value. */
export function labelValue(text: string): string {
  return truncateWithHash(text.replace(/[^\w.-]/g, '-').replace(/^[_.-]+|(?<![_.-])[_.-]+$/g, ''), 63);
}
