import type { SecretUse } from '../secrets/file.js';
import { at, isRecord, textAt } from '../values.js';
import type { Bundle } from './bundle.js';
import { objectsOf } from './bundle.js';
import type { SecretNames } from './names.js';
import { secretNames, truncateWithHash } from './names.js';

/** A Secret's type can't change, so each form of a secret has a Secret of its own. */
export function namesOfSecret({ namespace, owner, name, form }: SecretUse): SecretNames {
  if (form === 'whole') return { secret: name, signature: wholeSignatureName(name) };
  return secretNames(namespace, 'secret', owner, form ? `${name}.${form}` : name);
}

/** Follows from the Secret's name alone, since that is all that a pod says of it. */
export function wholeSignatureName(secret: string): string {
  return truncateWithHash(`${secret}.aldente-signature`, 253);
}

/** The Secrets that a spec refers to, at any depth. */
export function secretsNamedIn(value: unknown, field = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => secretsNamedIn(item, field));
  if (!isRecord(value)) return field === 'secretName' && typeof value === 'string' ? [value] : [];
  const name = /^(secret(Key)?Ref|secret|imagePullSecrets)$/.test(field) ? textAt(value, 'name') : undefined;
  return name ? [name] : Object.entries(value).flatMap(([inner, each]) => secretsNamedIn(each, inner));
}

/** Each Secret that a bundle names, as the whole Secret of its service that it may be. */
export function wholeSecretsNamedBy(bundle: Bundle): SecretUse[] {
  return objectsOf(bundle).flatMap((object) =>
    secretsNamedIn(at(object, 'spec')).map((name) => ({
      owner: bundle.service,
      name,
      namespace: object.metadata.namespace ?? bundle.namespace,
      form: 'whole',
    })),
  );
}
