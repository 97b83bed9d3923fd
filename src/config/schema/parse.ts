import * as z from 'zod';
import type { Problem } from '../../results.js';
import { type MappingNode, type Node, nearest } from '../node.js';
import { MAX_PROBLEMS } from '../parse/limits.js';
import { ConfigError } from '../problem.js';
import { isNearMiss, keysAt, unknownKey, wrongValue } from './explain.js';
import type { Keys } from './kit.js';
import type { Strictness, Type } from './types.js';

export interface ParsedKeys<T> {
  /** Reading a key whose value is unusable throws its `ConfigError`. */
  readonly keys: T;
  readonly unknown: readonly Problem[];
  /** Values that are not as they should be written, whether usable or not. */
  readonly wrong: readonly Problem[];
}

/**
 * PaaSTA fails on a bad value only when it comes to use it: a StatefulSet may have any `bounce_method`. To accept
 * exactly what it accepts, a bad value here fails only the code that reads it.
 */
export function parseKeys<Shape extends z.ZodRawShape>(
  define: (strictness: Strictness) => Keys<Shape>,
  node: MappingNode,
  nearMiss: 'error' | 'unknown-key' = 'unknown-key',
): ParsedKeys<z.output<Keys<Shape>['schema']>> {
  const { schema } = define('strict');
  const clean = parseClean(define('strict'), node);
  if (clean) return { keys: clean, unknown: [], wrong: [] };
  const strict = schema.safeParse(node);
  if (strict.success) return { keys: strict.data, unknown: [], wrong: [] };

  const unknown: Problem[] = [];
  const wrong: Problem[] = [];
  for (const issue of strict.error.issues.slice(0, MAX_PROBLEMS)) {
    if (issue.code !== 'unrecognized_keys') wrong.push(wrongValue(node, issue));
    else {
      const known = keysAt(schema, issue.path);
      for (const key of issue.keys.slice(0, MAX_PROBLEMS))
        unknown.push(unknownKey(isNearMiss(key, known) ? nearMiss : 'unknown-key', node, issue.path, key, known));
    }
  }
  return { keys: parseUsable(define('lenient').schema, node), unknown, wrong };
}

/** An instance writes a handful of some eighty keys, so only those are parsed, and laid over the defaults. */
export function parseClean<Shape extends z.ZodRawShape>(
  { shape, defaults }: Keys<Shape>,
  node: MappingNode,
  parse: (field: z.core.$ZodType, value: Node) => z.ZodSafeParseResult<unknown> = z.safeParse,
): Keys<Shape>['defaults'] {
  if (!defaults) return undefined;
  const written: Record<string, unknown> = {};
  for (const [key, { value }] of node.entries) {
    const field = Object.hasOwn(shape, key) ? shape[key] : undefined;
    const result = field && parse(field, value);
    if (!result?.success) return undefined;
    written[key] = result.data;
  }
  return Object.assign({}, defaults, written);
}

function parseUsable<T extends object>(schema: Type<T>, node: MappingNode): T {
  const result = schema.safeParse(node);
  if (result.success) return result.data;
  const unusable = new Set(result.error.issues.map(({ path }) => String(path[0])));
  const problemsOf = (key: string): Problem[] =>
    result.error.issues
      .filter(({ path }) => path[0] === key)
      .slice(0, MAX_PROBLEMS)
      .map((issue) => wrongValue(node, issue));

  const rest = schema.safeParse({ ...node, entries: new Map([...node.entries].filter(([key]) => !unusable.has(key))) });
  if (!rest.success) throw new ConfigError([...unusable].flatMap(problemsOf));
  for (const key of unusable) {
    Object.defineProperty(rest.data, key, {
      get: (): never => {
        throw new ConfigError(problemsOf(key));
      },
    });
  }
  return rest.data;
}

/** Parses keys that belong mostly to other tools, so it doesn't report unknown ones. */
export function parseKnownKeys<Shape extends z.ZodRawShape>(
  define: (strictness: Strictness) => Keys<Shape>,
  node: Node,
): z.output<Keys<Shape>['schema']> {
  return (
    parseClean(define('lenient'), expectMapping(node)) ?? parseUsable(define('lenient').schema, expectMapping(node))
  );
}

export function parseValue<T>(schema: Type<T>, root: Node, key: string): T {
  const result = schema.safeParse(nearest(root, [key]));
  if (result.success) return result.data;
  throw new ConfigError(result.error.issues.map((issue) => wrongValue(root, issue, [key, ...issue.path])));
}

export function expectMapping(node: Node): MappingNode {
  if (node.kind === 'mapping') return node;
  throw new ConfigError([wrongValue(node, { code: 'custom', path: [], message: 'a mapping' })]);
}
