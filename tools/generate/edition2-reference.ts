import { edition2InstanceKeys, edition2Settings } from './edition2-schemas.js';
import type { JsonSchema } from './json-schema.js';
import { asSchema, choices, descriptionOf, typeOf } from './reference.js';

type Field = readonly [name: string, schema: JsonSchema, isRequired: boolean];

/** The keys that may be written inside a value, whichever form it takes. `*` stands for a name that the user chooses. */
function fieldsIn(schema: JsonSchema): Field[] {
  const all = choices(schema).flatMap(({ properties = {}, required = [], items, additionalProperties }): Field[] => [
    ...Object.entries(properties).flatMap(([name, value]) =>
      asSchema(value).map((field): Field => [name, field, required.includes(name)]),
    ),
    ...(Array.isArray(items) ? [] : asSchema(items).flatMap(fieldsIn)),
    ...asSchema(additionalProperties)
      .flatMap(fieldsIn)
      .map(([name, field, isRequired]): Field => [`*.${name}`, field, isRequired]),
  ]);
  return all.filter(([name], index) => all.findIndex(([other]) => other === name) === index);
}

/** The description of each of these keys says what goes inside, or where that is listed. */
const NOT_EXPANDED = new Set([
  'init',
  'sidecars',
  'liveness',
  'startup',
  'readiness.tcp',
  'readiness.grpc',
  'selector',
  'expose.ports',
  'node_selectors',
  'node_selectors_preferred.preferences',
  'clusters.*.ingress',
  'clusters.*.prometheus',
  'clusters.*.freeze',
  'clusters.*.notify',
]);

function rows(fields: readonly Field[], prefix = ''): string[] {
  return fields.flatMap(([name, field, isRequired]) => {
    const path = `${prefix}${name}`;
    const type = typeOf(field);
    if (!type) return [];
    const fallback = [undefined, '[]', '{}'].includes(JSON.stringify(field.default))
      ? []
      : `Default: \`${field.default}\`.`;
    const meaning = [descriptionOf(field, path), fallback, isRequired ? 'It is required.' : []].flat().join(' ');
    return [
      `| \`${path}\` | ${type} | ${meaning} |`,
      ...(NOT_EXPANDED.has(path) ? [] : rows(fieldsIn(field), `${path}.`)),
    ];
  });
}

function table(fields: readonly Field[]): string {
  return ['| Key | Type | Meaning |', '|---|---|---|', ...rows(fields)].join('\n');
}

export function edition2Reference(): string {
  const keys = fieldsIn(edition2InstanceKeys());
  const ofSidecar = new Set(
    keys.flatMap(([name, field]) => (name === 'sidecars' ? fieldsIn(field) : [])).map(([name]) => name),
  );
  const isContainerKey = ([name]: Field): boolean => ofSidecar.has(`*.${name}`);
  return `# Edition 2 reference

<!-- Made by \`make generate\` from src/format/edition2 and src/config/edition2. Edit those, not this file. -->

These are the keys of a tree whose \`aldente.yaml\` says \`edition: 2\`. Edition 1 and the \`paasta\` profile have
[a reference of their own](paasta/edition-1-reference.md).

In a key's path, \`*\` stands for a name that you choose. Where a key takes a list, the keys under it are those of each item.

## Container keys

An instance takes these for its main container. So does each entry of its \`init\` and \`sidecars\`.

${table(keys.filter(isContainerKey))}

## Instance keys

These and the container keys go in \`kubernetes.yaml\`, \`kubernetes-<cluster>.yaml\`, \`service.yaml\`, \`service-<cluster>.yaml\`, a group's files,
\`defaults\` or a preset.

${table(keys.filter((key) => !isContainerKey(key)))}

## Settings

These go in \`aldente.yaml\`, at the root of the tree.

${table(fieldsIn(edition2Settings()))}
`;
}
