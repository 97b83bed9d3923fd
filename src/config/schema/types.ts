// The building blocks of the schemas. They take parsed nodes, so that a complaint can be traced to its line.
import * as z from 'zod';
import { type Data, dataOf, isNode, isNull, isSet, type Node, textOf } from '../node.js';
import { Float, type Numeric } from '../paasta/python.js';

export type Type<T> = z.ZodType<T>;
export type Quantity = Numeric | string;
export type Pairs<T> = ReadonlyMap<string, T>;

/**
 * PaaSTA checks nothing, so a wrong type often works. A `strict` schema says what should be written; a lenient one
 * takes whatever PaaSTA would, and gives the same result for a value that both accept.
 */
export type Strictness = 'strict' | 'lenient';

export function from<S extends z.ZodType>(read: (node: Node) => unknown, schema: S): Type<z.output<S>> {
  return z.preprocess((value) => (isNode(value) ? read(value) : value), schema);
}

function scalar(node: Node): unknown {
  return node.kind === 'scalar' ? node.value : node;
}

/** Where text is wanted, the `as-typed` dialect takes `1.10` or `no` as it is spelt. */
function spelling(node: Node): unknown {
  return node.kind === 'scalar' && node.value !== null && node.file.dialect === 'as-typed' ? node.source : scalar(node);
}

function isNumeric(value: unknown): value is Numeric {
  return typeof value === 'number' || (value instanceof Float && Number.isFinite(value.value));
}

export const string = from(spelling, z.string('text'));
export const boolean = from(scalar, z.boolean('true or false'));
export const integer = from(scalar, z.int32('a whole number'));
export const number = from(scalar, z.custom<Numeric>(isNumeric, 'a number').meta({ type: 'number' }));
export const anything: Type<Data> = from(dataOf, z.custom<Data>());
export const anyText = from(textOf, z.string());
export const truthy = from(isSet, z.boolean());

export const scalarText = from(
  (node) => (node.kind === 'scalar' ? textOf(node) : node),
  z
    .custom<string>((value) => typeof value === 'string', 'a single value')
    .meta({ type: ['string', 'number', 'boolean', 'null'] }),
);

export const quantity = from(
  scalar,
  z
    .custom<Quantity>((value) => typeof value === 'string' || isNumeric(value), 'a number or a quantity such as 64Mi')
    .meta({ type: ['number', 'string'] }),
);

export function whole(minimum: number, maximum = 2 ** 31 - 1): Type<number> {
  const range = maximum < 2 ** 31 - 1 ? `from ${minimum} to ${maximum}` : `of ${minimum} or more`;
  return from(scalar, z.int(`a whole number ${range}`).min(minimum).max(maximum));
}

export function amount(minimum: number, maximum?: number): Type<Numeric> {
  const wanted = maximum === undefined ? `a number of ${minimum} or more` : `a number from ${minimum} to ${maximum}`;
  const fits = (value: unknown): boolean =>
    isNumeric(value) && Number(value) >= minimum && Number(value) <= (maximum ?? Infinity);
  return from(scalar, z.custom<Numeric>(fits, wanted).meta({ type: 'number', minimum, maximum }));
}

export function oneOf<const Word extends string>(...words: [Word, ...Word[]]): Type<Word> {
  return from(spelling, z.enum(words, `one of ${words.join(', ')}`));
}

export function nullable<T>(schema: Type<T>): Type<T | null> {
  return from((node) => (isNull(node) ? null : node), schema.nullable());
}

/** Null, false, 0 and anything empty all mean "not set". */
export function whenSet<T>(schema: Type<T>): z.ZodOptional<Type<T | null>> {
  return from((node) => (isSet(node) ? node : null), schema.nullable()).optional();
}

export function items(node: Node): unknown {
  return node.kind === 'list' ? node.items : node;
}

export function list<T>(item: Type<T>): Type<T[]> {
  return from(items, z.array(item, 'a list'));
}

export function fields(node: Node): unknown {
  if (node.kind !== 'mapping') return null;
  return Object.fromEntries(Array.from(node.entries.values(), ({ key, value }) => [textOf(key), value]));
}

/** A mapping whose keys the user chooses. It stays a Map: order matters, and `__proto__` is a fine name. */
export function pairs<T>(value: Type<T>): Type<Pairs<T>> {
  const toMap = (node: Node): unknown =>
    node.kind === 'mapping' ? new Map(Array.from(node.entries.values(), (e) => [textOf(e.key), e.value])) : node;
  return from(toMap, z.map(z.string(), value, 'a mapping'));
}

export type Struct<Shape extends z.ZodRawShape> = Type<z.output<z.ZodObject<Shape>>>;

export function struct<Shape extends z.ZodRawShape>(strictness: Strictness, shape: Shape): Struct<Shape> {
  const object = z.object(shape, 'a mapping');
  return from(fields, strictness === 'strict' ? object.strict() : object);
}

export const strings = list(string);
export const ignored = z.unknown().optional();
