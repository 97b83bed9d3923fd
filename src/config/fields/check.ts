// Checks values that are written in Kubernetes' own spelling, and copied into an object as they are.
import type { Problem } from '../../results.js';
import { isInstanceKey } from '../edition2/new-keys.js';
import { type Data, dataOf, describePath, type Entry, isNull, type Node, type Path, textOf } from '../node.js';
import { Float } from '../paasta/python.js';
import { MAX_PROBLEMS } from '../parse/limits.js';
import { problemAt } from '../problem.js';
import { didYouMean, isNearMiss, wrongType } from '../schema/explain.js';
import type { FieldType, Model, Primitive } from './field-type.js';
import { fieldSpeltAs, fieldsOf, isFieldOfAnyModel, isModel, splitType, typeOfField } from './field-type.js';
import { KUBERNETES_VERSION } from './models.js';

const UNKNOWN_FIELD = 'unknown field ';
const QUANTITY = /^[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/;

const isText = (value: Data): value is string => typeof value === 'string';
const numberIn = (value: Data): number => (typeof value === 'number' || value instanceof Float ? Number(value) : NaN);
const isInteger = (value: Data, bits: number): boolean =>
  Number.isInteger(numberIn(value)) && numberIn(value) >= -(2 ** (bits - 1)) && numberIn(value) < 2 ** (bits - 1);

const RULES: Record<Exclude<Primitive, 'any'>, { wanted: string; accepts(value: Data): boolean }> = {
  string: { wanted: 'text', accepts: isText },
  boolean: { wanted: 'true or false', accepts: (value) => typeof value === 'boolean' },
  int32: { wanted: 'a whole number of 32 bits', accepts: (value) => isInteger(value, 32) },
  int64: { wanted: 'a whole number', accepts: (value) => isInteger(value, 64) },
  IntOrString: { wanted: 'text or a whole number', accepts: (value) => isText(value) || isInteger(value, 32) },
  quantity: {
    wanted: 'a quantity such as 64Mi, 250m or 2',
    accepts: (value) => (isText(value) ? QUANTITY.test(value.trim()) : Number.isFinite(numberIn(value))),
  },
};

/**
 * Finds the values that the API server could not read, with the severity `wrong`, and the fields that it would drop.
 * Such a field is a `slip` if it looks misspelt or misplaced. Where slips are errors, any other is a warning, since a
 * later Kubernetes may have it.
 * `path` is the name that messages give to `node`. A missing field or a null is no problem here.
 */
export function checkFields(
  node: Node,
  type: FieldType,
  path: Path,
  wrong: 'error' | 'warning' = 'error',
  slip: 'error' | 'unknown-key' = wrong === 'error' ? 'error' : 'unknown-key',
): Problem[] {
  const problems: Problem[] = [];
  for (const problem of problemsIn(node, type, path)) {
    const severity = problem.message.startsWith(UNKNOWN_FIELD) ? slip : wrong;
    const ofNewField = slip === 'error' ? 'warning' : slip;
    problems.push({ ...problem, severity: problem.severity === 'error' ? severity : ofNewField });
    if (problems.length === MAX_PROBLEMS) break;
  }
  return problems;
}

function* problemsIn(node: Node, type: FieldType, path: Path): Generator<Problem> {
  if (isNull(node)) return;
  const { single, collection } = splitType(type);
  if (collection === 'list') {
    if (node.kind !== 'list') yield wrongType(node, path, 'a list');
    else for (const [index, item] of node.items.entries()) yield* problemsIn(item, single, [...path, index]);
  } else if (collection === 'mapping') {
    if (node.kind !== 'mapping') yield wrongType(node, path, 'a mapping');
    else for (const { key, value } of node.entries.values()) yield* problemsIn(value, single, [...path, textOf(key)]);
  } else if (isModel(single)) {
    if (node.kind !== 'mapping') yield wrongType(node, path, 'a mapping');
    else for (const entry of node.entries.values()) yield* problemsInField(entry, single, path);
  } else if (single !== 'any' && !RULES[single].accepts(dataOf(node))) {
    yield wrongType(node, path, RULES[single].wanted);
  }
}

function problemsInField({ key, value }: Entry, model: Model, parent: Path): Iterable<Problem> {
  const field = textOf(key);
  const path = [...parent, field];
  // A directive of a strategic merge.
  if (field === '$patch')
    return /^(delete|replace)$/.test(textOf(value)) ? [] : [wrongType(value, path, 'delete or replace')];
  const type = typeOfField(model, field);
  if (type) return problemsIn(value, type, path);

  const suggestion = fieldSpeltAs(model, field) ?? didYouMean(field, fieldsOf(model));
  const fix = suggestion
    ? `Did you mean ${suggestion}?`
    : `Kubernetes ${KUBERNETES_VERSION} has no such field there. Remove it, or check its indentation.`;
  const name = describePath(path);
  return [{ ...problemAt(isSlip(field, model) ? 'error' : 'warning', key, `${UNKNOWN_FIELD}${name}`, fix), key: name }];
}

/** A field that a later Kubernetes adds is in camelCase, and is not in an object's metadata. */
function isSlip(field: string, model: Model): boolean {
  const mayBeNew = /^[a-z][A-Za-z0-9]*$|^\$/.test(field) && model !== 'V1ObjectMeta';
  const isMisplaced = isFieldOfAnyModel(field) || isInstanceKey(field) || /^(cpu|memory|storage)$/.test(field);
  return !mayBeNew || isMisplaced || isNearMiss(field, fieldsOf(model));
}
