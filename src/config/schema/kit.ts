import type * as z from 'zod';
import type { Strictness, Struct, Type } from './types.js';
import * as t from './types.js';

/** The types that depend on strictness. */
export interface Kit {
  readonly strictness: Strictness;
  /** What should be written, and what PaaSTA takes as well. */
  either<Lenient, Strict extends Lenient>(strict: Type<Strict>, lenient: Type<Lenient>): Type<Lenient>;
  struct<Shape extends z.ZodRawShape>(shape: Shape): Struct<Shape>;
  /** The value should be one of these words. PaaSTA takes any other too. */
  word(...words: [string, ...string[]]): Type<string>;
  readonly flag: Type<boolean | null>;
  /** A number that is only ever printed, such as `mem`. */
  readonly printed: Type<string>;
  /** A count or a time that is copied into a field, which null leaves out. */
  readonly count: Type<number | null>;
}

function kitFor(strictness: Strictness): Kit {
  const either: Kit['either'] = (strict, lenient) => (strictness === 'strict' ? strict : lenient);
  return {
    strictness,
    either,
    struct: (shape) => t.struct(strictness, shape),
    word: (...words) => either(t.oneOf(...words), t.anyText),
    flag: either<boolean | null, boolean | null>(t.nullable(t.boolean), t.truthy),
    printed: either(t.amount(0).transform(String), t.anyText),
    count: t.nullable(either(t.whole(0), t.integer)),
  };
}

export interface Keys<Shape extends z.ZodRawShape> {
  readonly shape: Shape;
  readonly schema: Struct<Shape>;
  /** What an empty mapping gives, unless some key is required. */
  readonly defaults: z.output<Struct<Shape>> | undefined;
}

/** Builds each variant of a set of keys when it is first needed. Most runs never need the lenient one. */
export function defineKeys<Shape extends z.ZodRawShape>(
  define: (kit: Kit) => Shape,
): (strictness: Strictness) => Keys<Shape> {
  const built: Partial<Record<Strictness, Keys<Shape>>> = {};
  return (strictness) => {
    if (built[strictness]) return built[strictness];
    const shape = define(kitFor(strictness));
    const schema = t.struct(strictness, shape);
    built[strictness] = { shape, schema, defaults: schema.safeParse({}, { jitless: true }).data };
    return built[strictness];
  };
}

export type Parsed<Define extends (strictness: Strictness) => Keys<z.ZodRawShape>> = z.output<
  ReturnType<Define>['schema']
>;
