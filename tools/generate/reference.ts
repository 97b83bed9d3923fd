import { INERT_KEYS } from '../../src/config/paasta/keys/instance.js';
import { instanceSchema, type JsonSchema, settingsSchema } from './json-schema.js';

const WORDS: Record<string, string> = { string: 'text', integer: 'whole number', object: 'mapping' };

export function asSchema(value: unknown): JsonSchema[] {
  return [value].flat().filter((item): item is JsonSchema => typeof item === 'object' && item !== null);
}

/** The schema itself, and those that it offers a choice of. */
export function choices(schema: JsonSchema): JsonSchema[] {
  return schema.anyOf ? schema.anyOf.flatMap(choices) : [schema];
}

export function typeOf(schema: JsonSchema): string {
  const names = choices(schema).flatMap(({ type, enum: words, items }): string[] => {
    if (words) return words.map((word) => `\`${word}\``);
    if (type !== 'array') return [type ?? []].flat().map((name) => WORDS[name] ?? name);
    const inner = Array.isArray(items) ? [] : asSchema(items).map(typeOf);
    return [inner[0] === 'text' ? 'list of text' : 'list'];
  });
  return [...new Set(names)].filter((name) => name !== 'null').join(', ');
}

export function descriptionOf({ description }: JsonSchema, path: string): string {
  if (!description) throw new Error(`The key ${path} has no description. Give it one with .describe().`);
  return description;
}

function rows(schema: JsonSchema, prefix = ''): string[] {
  return choices(schema).flatMap(({ properties = {}, items, required = [] }) => [
    ...(Array.isArray(items) ? [] : asSchema(items).flatMap((item) => rows(item, `${prefix.slice(0, -1)}[].`))),
    ...Object.entries(properties).flatMap(([name, value]) =>
      asSchema(value).flatMap((field) => {
        if (!typeOf(field)) return [];
        const value = typeof field.default === 'string' ? field.default : JSON.stringify(field.default);
        const fallback = required.includes(name)
          ? 'required'
          : [undefined, '[]', '{}'].includes(value)
            ? ''
            : `\`${value}\``;
        return [
          `| \`${prefix}${name}\` | ${typeOf(field)} | ${fallback} | ${descriptionOf(field, `${prefix}${name}`)} |`,
          ...rows(field, `${prefix}${name}.`),
        ];
      }),
    ),
  ]);
}

/** About Yelp's own infrastructure, so they have a page of their own. */
const YELP_KEYS =
  /^\| `(auto_config|boto_keys|bounce_health_params\.check|cost_owner|cr_owners|crypto_keys|dashboard_links|datastore_cred|enable_(cost|envoy|nerve)|envoy_|hacheck_|kubernetes_(add|use)|mesh_|monitoring|nerve_|pool|prometheus_shard|readiness_check|regist|routable_ip|service_auth|sidecar_|ssm_secrets|synapse_|uses_bulkdata|weight)/;

function table(schema: JsonSchema, part: 'common' | 'yelp'): string {
  const all = rows(schema).filter((row) => YELP_KEYS.test(row) === (part === 'yelp'));
  // A key that takes one mapping or a list of them is shown in its list form.
  const isRepeat = (row: string): boolean =>
    all.includes(row.replace(/^(\| `\w+)\./, '$1[].')) && /^\| `\w+\./.test(row);
  return ['| Key | Type | Default | Meaning |', '|---|---|---|---|', ...all.filter((row) => !isRepeat(row))].join('\n');
}

const GENERATED = '<!-- Made by `make generate` from src/config. Edit the schema, not this file. -->';

export function edition1Reference(): string {
  return `# Edition 1 reference

${GENERATED}

These are the everyday keys of trees that don't say \`edition: 2\`, in both profiles. [Edition 1](edition-1.md) says where
they go and how they combine. The keys for Yelp's own infrastructure are in the [PaaSTA reference](paasta-reference.md).

## Instance keys

${table(instanceSchema(), 'common')}

## Settings

They go in \`aldente.yaml\` at the root of the tree (\`standalone\`), or in the system config directory (\`paasta\`).

${table(settingsSchema(), 'common')}
`;
}

export function paastaReference(): string {
  return `# PaaSTA reference

${GENERATED}

These keys are for the [mesh](mesh.md), the node pools and the credentials of a PaaSTA site. They come on top of those in
the [edition 1 reference](edition-1-reference.md), and edition 2 has none of them.

## Instance keys

${table(instanceSchema(), 'yelp')}

These keys are accepted because other PaaSTA tools read them, and have no effect here: ${INERT_KEYS.map((key) => `\`${key}\``).join(', ')}.

## Settings

${table(settingsSchema(), 'yelp')}
`;
}
