import { MODELS } from './models.js';

const PRIMITIVES = ['string', 'boolean', 'int32', 'int64', 'IntOrString', 'quantity', 'any'] as const;

/** A type of Kubernetes' API, by its name in the generated clients. */
export type Model = keyof typeof MODELS;
export type Primitive = (typeof PRIMITIVES)[number];
type Single = Model | Primitive;

/** `T[]` is a list, and `T{}` is a mapping whose keys the user chooses. */
export type FieldType = Single | `${Single}[]` | `${Single}{}`;

const FIELDS: Readonly<Record<Model, Readonly<Record<string, FieldType>>>> = MODELS;

export function isModel(type: string): type is Model {
  return Object.hasOwn(FIELDS, type);
}

export function fieldsOf(model: Model): string[] {
  return Object.keys(FIELDS[model]);
}

export function isFieldOfAnyModel(name: string): boolean {
  return Object.values(FIELDS).some((fields) => Object.hasOwn(fields, name));
}

export function typeOfField(model: Model, field: string): FieldType | undefined {
  return Object.hasOwn(FIELDS[model], field) ? FIELDS[model][field] : undefined;
}

/** The field that `name` spells in another case, as `host_ipc` does `hostIPC`. */
export function fieldSpeltAs(model: Model, name: string): string | undefined {
  const letters = name.replace(/[-_]/g, '').toLowerCase();
  return fieldsOf(model).find((field) => field.toLowerCase() === letters);
}

/** Whether the way down from a value of `type` passes a field that its model lacks. List items are not on the way. */
export function isUnknownField(type: FieldType, fields: readonly string[]): boolean {
  const [field, ...rest] = fields;
  if (field === undefined) return false;
  const { single, collection } = splitType(type);
  if (collection === 'mapping') return isUnknownField(single, rest);
  if (!isModel(single)) return false;
  const inner = typeOfField(single, field);
  return inner === undefined || isUnknownField(inner, rest);
}

/** Takes `T[]` and `T{}` apart. */
export function splitType(type: FieldType): TypeParts {
  const parts = PARTS.get(type) ?? partsOf(type);
  PARTS.set(type, parts);
  return parts;
}

interface TypeParts {
  readonly single: Single;
  readonly collection?: 'list' | 'mapping';
}

/** Every rendered object is walked by its types, so each type is taken apart only once. */
const PARTS = new Map<FieldType, TypeParts>();

function partsOf(type: FieldType): TypeParts {
  const name = type.replace(/\W+$/, '');
  const single = isModel(name) ? name : (PRIMITIVES.find((primitive) => primitive === name) ?? 'any');
  if (name === type) return { single };
  return { single, collection: type.endsWith('[]') ? 'list' : 'mapping' };
}
