import type { Model } from '../../../config/fields/field-type.js';
import { isModel, splitType, typeOfField } from '../../../config/fields/field-type.js';
import type { Node, Path } from '../../../config/node.js';
import { child, describePath, plainDataOf } from '../../../config/node.js';
import { isError } from '../../../config/problem.js';
import { at, groupBy, isRecord, recordAt } from '../../../values.js';
import { modelOf } from '../../built-in-kinds.js';
import type { KubeObject } from '../../bundle.js';
import type { KeyScope } from '../key-scope.js';
import { CONTAINER_RULES } from './container-rules.js';
import { OBJECT_RULES } from './object-rules.js';
import { POD_RULES } from './pod-rules.js';
import type { Rules, Violation } from './rule.js';
import { VOLUME_RULES } from './volume-rules.js';

// Finds what the API server would refuse in a finished object, and reports it at the key that it came from.

const RULES: Rules = { ...CONTAINER_RULES, ...POD_RULES, ...VOLUME_RULES, ...OBJECT_RULES };

/** A part of an object, and the key that it may have come from. */
export type KeySource = readonly [inObject: Path, inConfig: KeyScope];

/** After another error the object is incomplete, and is not checked. `scope` is blamed where none of the sources is. */
export function checkObject(
  object: Pick<KubeObject, 'apiVersion' | 'kind'>,
  scope: KeyScope,
  sources: () => readonly KeySource[],
): void {
  if (scope.problems.some(isError)) return;
  const model = modelOf(object);
  const found: Violation[] = [];
  if (model) collectViolations(object, model, [], found);
  else collectViolations(at(object, 'metadata'), 'V1ObjectMeta', ['metadata'], found);
  if (found.length === 0) return;
  // Two rules may refuse one value.
  for (const atPath of groupBy(found, ({ path }) => describePath(path)).values()) {
    const first = atPath.find(({ severity }) => severity !== 'warning') ?? atPath[0];
    if (!first) continue;
    const [blamed, path] = writtenAt(object, first.path, sources()) ?? [scope, []];
    blamed.report(first.severity ?? 'error', path, first.message, first.fix);
  }
}

function collectViolations(value: unknown, model: Model, path: PropertyKey[], found: Violation[]): void {
  if (!isRecord(value)) return;
  for (const rule of RULES[model] ?? []) {
    const violations = rule(value);
    if (violations.length > 0) found.push(...violations.map((each) => ({ ...each, path: [...path, ...each.path] })));
  }
  // A metric's selector is passed to its adapter unchecked.
  if (model === 'V2MetricIdentifier') return;
  for (const field in value) {
    const inner = value[field];
    const type = typeof inner === 'object' ? typeOfField(model, field) : undefined;
    const single = type && splitType(type).single;
    if (!single || !isModel(single)) continue;
    path.push(field);
    if (!Array.isArray(inner)) collectViolations(inner, single, path, found);
    else for (const [index, item] of inner.entries()) collectViolations(item ?? {}, single, [...path, index], found);
    path.pop();
  }
}

/** Finds the written source that leads furthest along `path`. */
function writtenAt(object: unknown, path: Path, sources: readonly KeySource[]): [KeyScope, Path] | undefined {
  const candidates = sources.flatMap(([start, scope]) => {
    const node = start.every((step, index) => step === path[index]) ? scope.node() : undefined;
    if (!node) return [];
    const rest = follow(node, start.reduce(stepInto, object), path.slice(start.length));
    return { scope, rest, depth: start.length + rest.length };
  });
  const [best] = candidates.sort((left, right) => right.depth - left.depth);
  return best && [best.scope, best.rest];
}

function stepInto(value: unknown, step: PropertyKey): unknown {
  return Array.isArray(value) ? value[Number(step)] : at(value, String(step));
}

/** Follows `path` in the config for as long as it is written there. A merge may have moved an item of a list. */
function follow(node: Node, value: unknown, [step, ...rest]: Path): Path {
  if (step === undefined) return [];
  const inner = stepInto(value, step);
  const written =
    node.kind === 'list'
      ? [Number(step), ...node.items.keys()].find((index) => isPartOf(node.items[index], inner))
      : step;
  const next = written === undefined ? undefined : child(node, written);
  return written !== undefined && next ? [written, ...follow(next, inner, rest)] : [];
}

function isPartOf(item: Node | undefined, merged: unknown): boolean {
  const fields = item?.kind === 'mapping' ? Object.entries(recordAt(plainDataOf(item))) : undefined;
  return fields?.every(([field, value]) => typeof value === 'object' || at(merged, field) === value) ?? false;
}
