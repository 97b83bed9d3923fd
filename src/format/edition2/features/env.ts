// A container's environment. Variables keep the order in which they are written, so that `$(NAME)` works.

import type { V1EnvFromSource, V1EnvVar } from '@kubernetes/client-node';
import * as z from 'zod';
import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import type { ContainerDraft, KeysOf } from '../draft.js';
import { fillIn } from '../placeholders.js';
import { MENTIONS_SECRET } from '../types.js';
import { envFile, fileNameIn } from './config-files.js';
import { useSecret } from './secrets.js';

const optional = t.boolean.optional().describe('With `true`, the pod starts even if that is missing.');

const reference = (kit: Kit) =>
  kit.struct({
    value: t.string.optional().describe('Text that is used as it is, even if it looks like `SECRET(name)`.'),
    format: t.string
      .optional()
      .describe('Text in which `{service}`, `{instance}`, `{cluster}` and the `vars` are filled in. `{{` is a brace.'),
    secret: t.string.optional().describe('An existing Secret.'),
    config_map: t.string.optional().describe('An existing ConfigMap.'),
    key: t.string.optional().describe("The key in that Secret or ConfigMap. Default: the variable's name."),
    optional,
    field: t.string.optional().describe('A field of the pod, such as `status.podIP`.'),
    resource: t.string.optional().describe('An amount of the container, such as `limits.memory`.'),
    divisor: t.string.optional().describe('The unit in which to give that amount, such as `1Mi`.'),
  });

export const envKeys = (kit: Kit) => ({
  env: t
    .pairs(z.union([t.string, reference(kit)], 'text, or a mapping such as {secret: NAME, key: KEY}'))
    .optional()
    .describe(
      'Environment variables, in the order written. A value is text, `SECRET(name)`, `SHARED_SECRET(name)`, or a reference.',
    ),
  env_from: t
    .list(
      kit.struct({
        secret: t.string.optional().describe('Each key of this Secret becomes a variable.'),
        config_map: t.string.optional().describe('Each key of this ConfigMap becomes a variable.'),
        file: t.string
          .optional()
          .describe("A file of `NAME=value` lines in the service's folder. A change to a value restarts the pods."),
        shared_file: t.string.optional().describe('The same, in the folder `_shared` beside the services.'),
        prefix: t.string.optional().describe("This is put before each variable's name."),
        optional,
      }),
    )
    .optional()
    .describe('Files, and existing Secrets and ConfigMaps, whose keys all become variables.'),
});

type Keys = KeysOf<typeof envKeys>;
type Source = NonNullable<Keys['env_from']>[number];
type Reference = z.output<ReturnType<typeof reference>>;

export function renderEnv({ env, env_from: sources = [] }: Keys, parts: ContainerDraft): void {
  const { container, scope } = parts;
  const variables = Array.from(env ?? [], ([name, written]): V1EnvVar => {
    if (!/^[ -<>-~]+$/.test(name))
      scope.error(['env', name], 'this cannot name a variable', 'Use printable ASCII, without =.');
    return {
      name,
      ...(typeof written === 'string'
        ? fromText(name, written, parts)
        : fromReference(name, written, { ...parts, scope: scope.within('env', name) })),
    };
  });
  if (variables.length > 0) container.env = variables;

  const envFrom = sources.flatMap((source, index) =>
    fromSource(source, { ...parts, scope: scope.within('env_from', index) }),
  );
  if (envFrom.length > 0) container.envFrom = envFrom;
}

function fromSource(source: Source, { scope, draft }: ContainerDraft): V1EnvFromSource[] {
  const { secret, config_map, prefix, optional } = source;
  if ([secret, config_map, source.file, source.shared_file].filter((each) => each !== undefined).length !== 1)
    scope.error([], 'this needs exactly one of secret, config_map, file and shared_file', 'Write one.');
  if (secret !== undefined) return [{ prefix, secretRef: { name: secret, optional } }];
  const file = fileNameIn(source);
  if (!file) return [{ prefix, configMapRef: { name: config_map, optional } }];
  scope.noEffect(['optional'], 'this is neither a Secret nor a ConfigMap');
  const name = envFile(file, draft);
  return name === undefined ? [] : [{ prefix, configMapRef: { name } }];
}

function fromText(variable: string, text: string, { scope, draft }: ContainerDraft): Omit<V1EnvVar, 'name'> {
  const [, shared, name] = (text.includes('SECRET(') && /^\s*(SHARED_)?SECRET\(([^()]*)\)\s*$/.exec(text)) || [];
  if (name !== undefined)
    return {
      valueFrom: {
        secretKeyRef: { name: useSecret(draft, scope.within('env', variable), name, shared !== undefined), key: name },
      },
    };
  if (MENTIONS_SECRET.test(text)) {
    scope.warn(
      ['env', variable],
      'SECRET(…) works only as a whole value, so this is sent as plain text',
      'Put the secret in a variable of its own before this one, and write $(NAME) here.',
    );
  }
  return { value: text };
}

function fromReference(
  variable: string,
  written: Reference,
  { scope, draft }: ContainerDraft,
): Omit<V1EnvVar, 'name'> | undefined {
  const { value, format, secret, config_map, field, resource, divisor, key = variable, optional } = written;
  if ([value, format, secret, config_map, field, resource].filter((source) => source !== undefined).length !== 1) {
    return scope.error(
      [],
      'a reference needs exactly one of secret, config_map, field, resource, format and value',
      'Write one.',
    );
  }
  if (resource === undefined) scope.noEffect(['divisor'], 'this is not a resource');
  if (secret !== undefined) return { valueFrom: { secretKeyRef: { name: secret, key, optional } } };
  if (config_map !== undefined) return { valueFrom: { configMapKeyRef: { name: config_map, key, optional } } };
  for (const unused of ['key', 'optional']) scope.noEffect([unused], 'this is neither a Secret nor a ConfigMap');
  if (format !== undefined && MENTIONS_SECRET.test(format))
    scope.error(
      ['format'],
      'SECRET(…) does not work here',
      'Put the secret in a variable of its own before this one, and write $(NAME) here.',
    );
  if (format !== undefined) return { value: fillIn(format, 'text', draft.config, scope, ['format']) };
  if (field !== undefined) return { valueFrom: { fieldRef: { fieldPath: field } } };
  return resource === undefined ? { value } : { valueFrom: { resourceFieldRef: { resource, divisor } } };
}

/** Kubernetes expands `$(NAME)` only for the variables that come before it. */
export function adviseOnEnv({ container: { env = [] }, scope }: ContainerDraft): void {
  for (const [index, { name, value = '' }] of env.entries()) {
    const used = Array.from(value.matchAll(/\$\$|\$\(([^)]+)\)/g), ([, variable]) => variable);
    const later = env.slice(index + 1).find((other) => used.includes(other.name));
    if (later)
      scope.warn(
        ['env', name],
        `$(${later.name}) is not expanded, because ${later.name} comes later`,
        `Move ${later.name} above it.`,
      );
  }
}
