import * as z from 'zod';
import type { Problem } from '../../results.js';
import type { MappingNode, Node, Path } from '../node.js';
import { entryNamed, nearest } from '../node.js';
import { MAX_PROBLEMS } from '../parse/limits.js';
import { asWritten, keysAt, unknownKey, wrongValue } from './explain.js';
import type { Keys } from './kit.js';
import { parseClean } from './parse.js';
import type { Strictness } from './types.js';

export interface StrictResult<T> {
  /** The keys are `undefined` if there is any problem. */
  readonly keys: T | undefined;
  readonly problems: readonly Problem[];
}

/** Values that come from `defaults` or `service.yaml` are shared by many instances, so each is parsed once. */
const parsedValues = new WeakMap<Node, Map<z.core.$ZodType, z.ZodSafeParseResult<unknown>>>();

/** Parses keys for which a wrong value and an unknown key are both errors. */
export function parseStrictly<Shape extends z.ZodRawShape>(
  define: (strictness: Strictness) => Keys<Shape>,
  node: MappingNode,
): StrictResult<z.output<Keys<Shape>['schema']>> {
  const { schema } = define('strict');
  const clean = parseClean(define('strict'), node, parseOnce);
  if (clean) return { keys: clean, problems: [] };
  const strict = schema.safeParse(node);
  if (strict.success) return { keys: strict.data, problems: [] };

  const problems = strict.error.issues
    .flatMap((issue) => innermost(issue, []))
    .slice(0, MAX_PROBLEMS)
    .flatMap((issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((key) => {
            const path = asWritten(node, issue.path);
            const known = keysAt(schema, issue.path);
            const problem = unknownKey('error', node, path, key, known);
            const owner = keyAbove(nearest(node, path), key, known);
            const belongs = owner !== undefined && keysAt(schema, [...issue.path, owner]).includes(key);
            return belongs ? { ...problem, fix: `It belongs under ${owner}. Indent it there.` } : problem;
          })
        : wrongValue(node, issue),
    );
  return { keys: undefined, problems };
}

/** The nearest known key above this one in its file, if that has keys of its own. */
function keyAbove(parent: Node, key: string, known: readonly string[]): string | undefined {
  if (parent.kind !== 'mapping') return undefined;
  const own = entryNamed(parent, key)?.key;
  const above = known
    .flatMap((name) => parent.entries.get(name) ?? [])
    .filter((entry) => entry.key.file === own?.file && entry.key.offset < own.offset)
    .sort((left, right) => left.key.offset - right.key.offset)
    .at(-1);
  return above?.value.kind === 'mapping' ? above.key.source : undefined;
}

function parseOnce(field: z.core.$ZodType, value: Node): z.ZodSafeParseResult<unknown> {
  const known = parsedValues.get(value) ?? new Map<z.core.$ZodType, z.ZodSafeParseResult<unknown>>();
  const result = known.get(field) ?? z.safeParse(field, value);
  if (value.kind !== 'scalar') parsedValues.set(value, known.set(field, result));
  return result;
}

/**
 * A value may have several forms. The user most likely meant the one whose complaints are all about its inner parts.
 */
function innermost(issue: z.core.$ZodIssue, parent: Path): z.core.$ZodIssue[] {
  const path = [...parent, ...issue.path];
  const isInside = (inner: z.core.$ZodIssue): boolean =>
    inner.path.length > 0 ||
    inner.code === 'unrecognized_keys' ||
    (inner.code === 'invalid_union' && inner.errors.flat().some(isInside));
  const meant = issue.code === 'invalid_union' ? issue.errors.find((issues) => issues.every(isInside)) : undefined;
  return meant ? meant.flatMap((inner) => innermost(inner, path)) : [{ ...issue, path }];
}
