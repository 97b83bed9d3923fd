// The editor schemas of edition 2. They refer to each other by file name, so they are kept in one folder.

import { edition2SettingKeys } from '../../src/config/edition2/settings.js';
import type { FieldType, Model, Primitive } from '../../src/config/fields/field-type.js';
import { isModel, splitType } from '../../src/config/fields/field-type.js';
import { MODELS } from '../../src/config/fields/models.js';
import { edition2Keys } from '../../src/format/edition2/keys.js';
import { groupBy } from '../../src/values.js';
import { convert, DRAFT, type JsonSchema } from './json-schema.js';

const INSTANCE = { $ref: 'instances.json#/definitions/instance' };

export function edition2InstanceKeys(): JsonSchema {
  return convert(edition2Keys('strict').schema);
}

export function edition2Settings(): JsonSchema {
  return convert(edition2SettingKeys('strict').schema);
}

/** `change` of the schema, after doing the same to every schema within it. `key` is the key that holds each. */
function rewrite(
  schema: JsonSchema,
  change: (schema: JsonSchema, key?: string) => JsonSchema,
  key?: string,
): JsonSchema {
  const { anyOf, items, properties, additionalProperties } = schema;
  const inner = (value: JsonSchema | boolean, name?: string): JsonSchema | boolean =>
    typeof value === 'boolean' ? value : rewrite(value, change, name);
  return change(
    {
      ...schema,
      anyOf: anyOf?.map((choice) => rewrite(choice, change)),
      items: items === undefined || Array.isArray(items) ? items : inner(items),
      properties:
        properties && Object.fromEntries(Object.entries(properties).map(([name, value]) => [name, inner(value, name)])),
      additionalProperties: additionalProperties === undefined ? undefined : inner(additionalProperties),
    },
    key,
  );
}

/** An editor takes `1.10` for a number and `true` for a boolean, where aldente takes them as they are spelt. */
function withSpeltText(schema: JsonSchema): JsonSchema {
  const types = [schema.type ?? []].flat();
  return types.includes('string') && !schema.enum && types.length === 1
    ? Object.assign({}, schema, { type: ['string', 'number', 'boolean'] })
    : schema;
}

/** One file holds only a part of an instance, so no key is required in it, and null removes any key. */
function asLayer(schema: JsonSchema): JsonSchema {
  const { type, enum: words } = schema;
  const nullable = type && { type: [...new Set([type, 'null'].flat())], enum: words && [...words, null] };
  return Object.assign({}, schema, nullable, { required: undefined });
}

const PRIMITIVE_TYPES: Readonly<Record<Primitive, readonly string[] | undefined>> = {
  string: ['string', 'null'],
  boolean: ['boolean', 'null'],
  int32: ['integer', 'null'],
  int64: ['integer', 'null'],
  IntOrString: ['integer', 'string', 'null'],
  quantity: ['number', 'string', 'null'],
  any: undefined,
};

/** Turns Kubernetes' models into schemas, and collects the definitions that those refer to. */
class KubernetesFields {
  private readonly reached = new Set<Model>();

  /** A mapping with the fields of all these models. */
  of(...models: Model[]): object {
    const fields = models.flatMap((model) => Object.entries<FieldType>(MODELS[model]));
    const properties = Object.fromEntries(
      [...groupBy(fields, ([name]) => name)].map(([name, same]) => {
        const [only, ...others] = [...new Set(same.map(([, type]) => type))].map((type) => this.ofType(type));
        return [name, others.length > 0 ? { anyOf: [only, ...others] } : only];
      }),
    );
    return {
      type: ['object', 'null'],
      properties,
      patternProperties: { '^\\$patch$': {} },
      additionalProperties: false,
    };
  }

  definitions(): Record<string, object> {
    const found: Record<string, object> = {};
    // The set grows while it is read.
    for (const model of this.reached) found[model] = this.of(model);
    return found;
  }

  private ofType(type: FieldType): object {
    const { single, collection } = splitType(type);
    if (collection === 'list') return { type: ['array', 'null'], items: this.ofType(single) };
    if (collection === 'mapping') return { type: ['object', 'null'], additionalProperties: this.ofType(single) };
    if (!isModel(single)) return { type: PRIMITIVE_TYPES[single] };
    this.reached.add(single);
    return { $ref: `#/definitions/${single}` };
  }
}

/** The keys that take Kubernetes' own fields. The fields of a `spec` may stand beside it. */
const KUBERNETES_FIELDS = new Map<string | undefined, Model[]>([
  ['container', ['V1Container']],
  ['pod', ['V1PodSpec', 'V1PodTemplateSpec']],
  [
    'workload',
    ['V1Deployment', 'V1DeploymentSpec', 'V1StatefulSet', 'V1StatefulSetSpec', 'V1CronJob', 'V1CronJobSpec'],
  ],
]);

function instancesFile(): object {
  const kubernetes = new KubernetesFields();
  const instance = rewrite(edition2InstanceKeys(), (schema, key) => {
    const models = KUBERNETES_FIELDS.get(key);
    return models ? { description: schema.description, ...kubernetes.of(...models) } : asLayer(withSpeltText(schema));
  });
  return {
    $schema: DRAFT,
    title: 'aldente instances, edition 2',
    description:
      'kubernetes.yaml and kubernetes-<cluster>.yaml: instance name → its keys. Names that start with _ only hold anchors.',
    type: 'object',
    patternProperties: { '^_': {} },
    additionalProperties: { $ref: '#/definitions/instance' },
    definitions: { instance, ...kubernetes.definitions() },
  };
}

function settingsFile(): object {
  const settings = rewrite(edition2Settings(), (schema, key) => {
    if (key === 'defaults') return { description: schema.description, allOf: [INSTANCE] };
    if (key === 'presets') return { ...schema, additionalProperties: INSTANCE };
    const cluster = schema.additionalProperties;
    // A cluster that needs no keys may be written with no value.
    return key === 'clusters' && typeof cluster === 'object'
      ? { ...schema, additionalProperties: asLayer(cluster) }
      : withSpeltText(schema);
  });
  return { $schema: DRAFT, title: 'aldente settings, edition 2', ...settings };
}

/** File name → schema. */
export function edition2Schemas(): Record<string, object> {
  return {
    'instances.json': instancesFile(),
    'service.json': {
      $schema: DRAFT,
      title: 'aldente service.yaml and service-<cluster>.yaml, edition 2',
      allOf: [INSTANCE],
    },
    'settings.json': settingsFile(),
  };
}
