import { closest, distance } from 'fastest-levenshtein';
import * as z from 'zod';
import type { Problem } from '../../results.js';
import { child, describeNode, describePath, entryNamed, isNull, type Node, nearest, type Path } from '../node.js';
import { resolvePlain } from '../paasta/scalars.js';
import { problemAt } from '../problem.js';
import { unitFix } from './units.js';

export function didYouMean(word: string, known: readonly string[]): string | undefined {
  if (known.length === 0 || word.length > 100) return undefined;
  const swapped = known.find((other) => isSwapOf(word, other));
  const best = swapped ?? closest(word, [...known]);
  return distance(word.toLowerCase(), best.toLowerCase()) <= Math.max(2, Math.floor(word.length / 4))
    ? best
    : undefined;
}

/** Two swapped letters count as two edits, and yet they are the likelier slip. */
function isSwapOf(word: string, other: string): boolean {
  const letters = (text: string): string => [...text].sort().join('');
  return distance(word, other) <= 2 && letters(other) === letters(word);
}

/** Whether a word differs from another only by case and by one slip of the hand. */
export function isTypoOf(word: string, other: string): boolean {
  const [typed, meant] = [word.trim().toLowerCase(), other.toLowerCase()];
  return distance(typed, meant) <= 1 || isSwapOf(typed, meant);
}

/** What people who know Kubernetes or Compose write first. */
const SYNONYMS = new Map([
  ['replicas', 'instances'],
  ['memory', 'mem'],
  ['command', 'cmd'],
  ['environment', 'env'],
  ['port', 'container_port'],
  ['min_replicas', 'min_instances'],
  ['max_replicas', 'max_instances'],
  ['cpu', 'cpus'],
  ['volumes', 'mounts'],
  ['cron', 'schedule'],
  ['healthcheck', 'readiness'],
  ['readinessProbe', 'readiness'],
  ['livenessProbe', 'liveness'],
  ['initContainers', 'init'],
  ['configMap', 'config_map'],
  ['startupProbe', 'startup'],
  ['volumeMounts', 'mounts'],
  ['containers', 'sidecars'],
  ['init_containers', 'init'],
  ['nodeSelector', 'node_selectors'],
  ['serviceAccountName', 'service_account_name'],
  ['user', 'run_as'],
  ['terminationGracePeriodSeconds', 'grace_period'],
  ['automountServiceAccountToken', 'mount_token'],
  ['priorityClassName', 'priority_class'],
  ['revisionHistoryLimit', 'revision_history'],
  ['concurrencyPolicy', 'overlap'],
  ['entrypoint', 'cmd'],
  ['env_file', 'env_from'],
  ['imagePullSecrets', 'pull_secret'],
  ['image_pull_secrets', 'pull_secret'],
  ['preset', 'use'],
  ['presets', 'use'],
  ['extends', 'use'],
]);

export function suggestKey(key: string, known: readonly string[]): string | undefined {
  const synonym = SYNONYMS.get(key);
  return synonym !== undefined && known.includes(synonym) ? synonym : didYouMean(key, known);
}

/** Stricter than `suggestKey`, since a near miss blocks a deploy: `team` is two edits from `mem`, and no slip. */
export function isNearMiss(key: string, known: readonly string[]): boolean {
  if (key.length > 100) return false;
  const letters = (word: string): string => word.replace(/[-_]/g, '').toLowerCase();
  const isClose = (other: string): boolean =>
    isTypoOf(letters(key), letters(other)) || (key.length > 6 && distance(letters(key), letters(other)) <= 2);
  return known.some((other) => other === SYNONYMS.get(key) || isClose(other));
}

export function isUnknownKey({ message }: Problem): boolean {
  return message.startsWith('unknown key ');
}

export function unknownKey(
  severity: Problem['severity'],
  root: Node,
  path: Path,
  key: string,
  known: readonly string[],
): Problem {
  const parent = nearest(root, path);
  const place = (parent.kind === 'mapping' ? entryNamed(parent, key)?.key : undefined) ?? parent;
  const suggestion = suggestKey(key, known);
  const fix = suggestion ? `Did you mean ${suggestion}?` : 'Remove it, or check its indentation.';
  const name = describePath([...path, key]);
  return { ...problemAt(severity, place, `unknown key ${name}`, fix), key: name };
}

/** Our schemas give "what is wanted" as each issue's message. */
export function wrongValue(root: Node, issue: z.core.$ZodIssue, path: Path = issue.path): Problem {
  const nested = issue.code === 'invalid_union' ? deeperIssue(issue) : undefined;
  if (nested) return wrongValue(root, nested, [...path, ...nested.path]);

  const written = asWritten(root, path);
  const node = written.reduce<Node | undefined>(child, root);
  const name = describePath(written);
  if (!node) return { ...problemAt('error', nearest(root, written), `${name} is missing`, 'Add it.'), key: name };
  return wrongType(node, written, issue.message, issue.code === 'invalid_value' ? issue.values.map(String) : undefined);
}

/** Where one item may stand for a list of them, a path has an index that the file lacks. */
export function asWritten(root: Node, path: Path): Path {
  const written: PropertyKey[] = [];
  for (const key of path) if (key !== 0 || nearest(root, written).kind === 'list') written.push(key);
  return written;
}

/** The error for `node`, which is at `path` and is not what is `wanted`. `choices` has the words that it may be. */
export function wrongType(node: Node, path: Path, wanted: string, choices?: readonly string[]): Problem {
  const name = describePath(path);
  const message = `${name ? `${name}: ` : ''}found ${describeNode(node)}, wanted ${wanted}`;
  return { ...problemAt('error', node, message, remedy(node, path, wanted, choices)), key: name };
}

/** The complaint of the alternative that got furthest, which is the one the user meant. */
function deeperIssue({ errors }: z.core.$ZodIssueInvalidUnion): z.core.$ZodIssue | undefined {
  const issues = errors.flat().filter(({ path, code }) => path.length > 0 && code !== 'unrecognized_keys');
  return issues.toSorted((left, right) => right.path.length - left.path.length)[0];
}

function remedy(node: Node, path: Path, wanted: string, choices: readonly string[] | undefined): string {
  if (isNull(node)) return 'Give it a value, or remove the key.';
  if (wanted.startsWith('text') && isUnquotedPlaceholder(node, path)) return 'Put it in quotes.';
  if (node.kind !== 'scalar') return 'Check its form and indentation.';
  if (choices) {
    const suggestion = didYouMean(node.source, choices);
    return suggestion ? `Did you mean ${suggestion}?` : 'Use one of those.';
  }
  const isText = typeof node.value === 'string';
  if (wanted === 'a list') return 'Put it in [brackets].';
  if (wanted.startsWith('text') && !isText) return 'Put it in quotes.';
  const quoted = isText && typeof resolvePlain(node.source, 'python') !== 'string';
  if (quoted && /number|true/.test(wanted)) return 'Remove the quotes.';
  if (!isText || !/number/.test(wanted)) return 'Change the value.';
  if (/a time such as|a share from/.test(wanted)) return 'Write it in one of those forms.';
  const percent = wanted === 'a number' && /^([\d.]+) ?%$/.exec(node.source);
  const ofPercent = percent && `Write it as the query gives it, such as ${Number(percent[1]) / 100} for a ratio.`;
  return unitFix(path, node.source) ?? ((path.at(-3) === 'checks' && ofPercent) || 'Write digits alone, with no unit.');
}

export function keysAt(schema: z.core.$ZodType, path: Path): string[] {
  if (schema instanceof z.ZodPipe) return [...keysAt(schema.in, path), ...keysAt(schema.out, path)];
  if (schema instanceof z.ZodUnion) return schema.options.flatMap((option) => keysAt(option, path));
  if (schema instanceof z.ZodArray) return typeof path[0] === 'number' ? keysAt(schema.element, path.slice(1)) : [];
  if (schema instanceof z.ZodMap) return keysAt(schema.valueType, path.slice(1));
  if (schema instanceof z.ZodObject) {
    const [key, ...rest] = path;
    return typeof key === 'string' ? keysAt(schema.shape[key], rest) : Object.keys(schema.shape);
  }
  const wraps = [z.ZodOptional, z.ZodNullable, z.ZodDefault, z.ZodPrefault] as const;
  for (const Wrapper of wraps) if (schema instanceof Wrapper) return keysAt(schema.unwrap(), path);
  return [];
}

/** YAML reads `{service}` as a mapping, unless it is in quotes. A `host` and a `format` may name any variable. */
export function isUnquotedPlaceholder({ kind, file, offset }: Node, path: Path): boolean {
  const takesVariables = path.at(-1) === 'host' || path.at(-1) === 'format';
  const placeholder = takesVariables ? /^\{[\w-]+\}/ : /^\{(service|cluster|instance)\}/;
  return kind === 'mapping' && placeholder.test(file.text.slice(offset, offset + 100));
}
