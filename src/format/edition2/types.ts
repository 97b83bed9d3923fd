// The forms of value that several features take.

import * as z from 'zod';
import type { Node, Path } from '../../config/node.js';
import type { Pairs } from '../../config/schema/types.js';
import * as t from '../../config/schema/types.js';
import { at, DNS_LABEL, DNS_SUBDOMAIN, listAt } from '../../values.js';
import type { Labels } from '../bundle.js';
import { APP_LABEL, isReservedKey } from '../label-keys.js';
import { truncateWithHash } from '../names.js';
import { mistakeInLabel } from './checks/rule.js';
import type { KeyScope } from './key-scope.js';

/** YAML 1.1 reads `010` as eight. Only a file mode is meant that way. */
export function decimalInteger(least: number, most?: number): t.Type<number> {
  const inDecimal = (node: Node): Node =>
    node.kind === 'scalar' && typeof node.value === 'number' && /^0\d+$/.test(node.source)
      ? { ...node, value: Number(node.source) }
      : node;
  return t.from(inDecimal, t.whole(least, most));
}

export const portNumber = decimalInteger(1, 65535);

/** Text of a certain form, as one option of a union. The union's own message then says what is wanted. */
export function textLike(form: RegExp): t.Type<string> {
  return t.string.refine((text) => form.test(text), { abort: true });
}

/** Text, except that `false` is not taken for a command or a name. */
export const textButNoFlag = t.from(
  (node) => (node.kind === 'scalar' && node.value === false ? false : node),
  t.string,
);

export const command = z.union([textButNoFlag, t.strings], 'text or a list of text');

const SECONDS = new Map(Object.entries({ s: 1, m: 60, h: 3600 }));

/** A whole number of seconds, or a time such as `30s` or `2m`. */
export function seconds(least: number): t.Type<number> {
  const withUnit = textLike(/^[1-9]\d{0,5}[smh]$/).transform(
    (text) => Number.parseInt(text, 10) * (SECONDS.get(text.slice(-1)) ?? 1),
  );
  return z.union(
    [decimalInteger(least), withUnit],
    `a whole number of seconds, ${least} or more, or a time such as 2m`,
  );
}

/** Text is a line for the shell. A list is the program and its arguments. */
export function commandOf(written: string | string[]): string[] {
  return typeof written === 'string' ? ['sh', '-c', written] : written;
}

export const portReference = z.union([portNumber, textLike(/[a-z]/i)], 'a port number, or the name of a port');

export const countOrPercent = z.union(
  [decimalInteger(0), textLike(/^(\d\d?|100)%$/)],
  'a whole number, or a percentage up to 100%',
);

/** Checks the keys of labels or annotations, and with `areLabels` their values too. */
export function checkMetadata(scope: KeyScope, path: Path, pairs: Pairs<string> | undefined, areLabels: boolean): void {
  for (const [key, value] of pairs ?? []) {
    const mistake = isReservedKey(key)
      ? { message: 'keys under aldente.dev/ are set by aldente', fix: 'Use another key.' }
      : mistakeInLabel(key, areLabels ? value : '');
    if (mistake) scope.error([...path, key], mistake.message, mistake.fix);
  }
}

/** An object's own labels include `managed-by`, which a pod's don't. */
export function checkObjectLabels(scope: KeyScope, path: Path, labels: Pairs<string> | undefined): void {
  checkMetadata(scope, path, labels, true);
  if ((labels?.get(APP_LABEL.managedBy) ?? 'aldente') !== 'aldente')
    scope.error([...path, APP_LABEL.managedBy], 'this label is set by aldente', 'Remove it.');
}

export function checkName(scope: KeyScope, path: Path, name: string, what: string, rule: RegExp = DNS_LABEL): void {
  if (rule.test(name)) return;
  scope.error(
    path,
    `${JSON.stringify(name)} cannot name ${what}`,
    rule === DNS_SUBDOMAIN
      ? 'Use lower-case letters, digits, - and dots.'
      : 'Use at most 63 lower-case letters, digits and -, beginning with a letter.',
  );
}

/** The nearest name that Kubernetes takes for a container, a volume or an object. */
export function slug(text: string, limit = 63): string {
  return truncateWithHash(
    text
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .replace(/^-|-$/g, ''),
    limit,
  ).replace(/--+(?=.{4}$)/, '-');
}

export function selects(selector: Readonly<Labels>, labels: Readonly<Labels>): boolean {
  return Object.entries(selector).every(([key, value]) => labels[key] === value);
}

/** Kubernetes reads a mode with no leading 0 as decimal. Nobody means that by `400` or `440`, so those are refused. */
export const fileMode = t.from(
  (node) => (node.kind === 'scalar' && /^[45][045][045]$/.test(node.source) ? node.source : node),
  z.union(
    [t.whole(0, 0o777), textLike(/^0o?[0-7]{1,3}$/).transform((text) => Number.parseInt(text.replace('o', ''), 8))],
    'an octal mode with a leading 0, such as "0440"',
  ),
);

/** The main container, and then the sidecars of both sorts. */
export function runningContainers(pod: unknown): unknown[] {
  return [
    ...listAt(pod, 'containers'),
    ...listAt(pod, 'initContainers').filter((init) => at(init, 'restartPolicy') === 'Always'),
  ];
}

export function checkServiceName(scope: KeyScope, path: Path, name: string): void {
  checkName(scope, path, name, 'a Service');
  if (DNS_LABEL.test(name) && /^\d/.test(name))
    scope.warn(
      path,
      "a Service's name may begin with a digit only on Kubernetes 1.36 or later",
      'Begin it with a letter for an older cluster.',
    );
}

export const MENTIONS_SECRET = /\b(SHARED_)?SECRET\(/;
