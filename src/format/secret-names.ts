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

const SECRET_REFERENCES = new Set(['secretRef', 'secretKeyRef', 'secret', 'imagePullSecrets']);

/** The Secrets that a spec refers to, at any depth. */
export function secretsNamedIn(value: unknown, field = '', found: string[] = []): string[] {
  if (Array.isArray(value)) for (const item of value) secretsNamedIn(item, field, found);
  else if (isRecord(value)) {
    const name = SECRET_REFERENCES.has(field) ? textAt(value, 'name') : undefined;
    if (name) found.push(name);
    else for (const inner in value) secretsNamedIn(value[inner], inner, found);
  } else if (field === 'secretName' && typeof value === 'string') found.push(value);
  return found;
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
