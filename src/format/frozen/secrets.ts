import { nearest } from '../../config/node.js';
import type { InstanceConfig } from '../../config/paasta/instance.js';
import type { SecretUse } from '../../secrets/file.js';
import { namespaceOf } from './names.js';
import { OVERWRITTEN_VARIABLES, referenceIn } from './pod/env.js';

/** The tree's secrets that an instance's pods can't start without. */
export function secretsNamedBy(config: InstanceConfig): SecretUse[] {
  const { keys, service, id } = config;
  const variables = Array.from(keys.env ?? [], ([name, text]) => {
    const reference = OVERWRITTEN_VARIABLES.includes(name) ? undefined : referenceIn(config, name, text);
    return reference ? [{ owner: reference.owner, name: reference.name, path: ['env', name] }] : [];
  });
  const volumes = keys.secret_volumes.map(({ secret_name: name }, index) => ({
    owner: service,
    name,
    path: ['secret_volumes', index, 'secret_name'],
  }));
  return [...variables.flat(), ...volumes].map(({ owner, name, path }) => ({
    owner,
    name,
    namespace: namespaceOf(config),
    neededBy: { id, at: nearest(config.source, path) },
  }));
}
