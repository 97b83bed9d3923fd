import * as z from 'zod';
import type { Problem } from '../../results.js';
import type { MappingNode, Node, Path } from '../node.js';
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
        ? issue.keys.map((key) =>
            unknownKey('error', node, asWritten(node, issue.path), key, keysAt(schema, issue.path)),
          )
        : wrongValue(node, issue),
    );
  return { keys: undefined, problems };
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
