import type { Model } from '../../../config/fields/field-type.js';
import type { Path } from '../../../config/node.js';
import { didYouMean } from '../../../config/schema/explain.js';
import type { Problem } from '../../../results.js';
import { at, DNS_LABEL, DNS_SUBDOMAIN, LABEL_NAME, listAt, recordAt } from '../../../values.js';

// A rule says what the API server refuses in a value of one type. These make the common sorts of rule.

export interface Violation {
  /** The path starts at the checked value. */
  readonly path: Path;
  readonly message: string;
  readonly fix: string;
  /** Default: `error`. A value that a later Kubernetes may take is an `unknown-key`, and one that some take a `warning`. */
  readonly severity?: Problem['severity'];
}

export type Rule = (value: Readonly<Record<string, unknown>>) => readonly Violation[];
export type Rules = Partial<Readonly<Record<Model, readonly Rule[]>>>;

const NONE: readonly Violation[] = [];

export function isGiven(value: unknown): boolean {
  return value !== undefined && value !== null && value !== '' && !(Array.isArray(value) && value.length === 0);
}

/** Most fields are absent from most objects. */
function ifGiven(field: string, rule: Rule): Rule {
  return (value) => (isGiven(value[field]) ? rule(value) : NONE);
}

export function required(...fields: string[]): Rule {
  return (value) =>
    fields
      .filter((field) => !isGiven(value[field]))
      .map((field) => ({ path: [field], message: `${field} is missing or empty`, fix: 'Add it.' }));
}

/** Refuses the field, if it is given and `isWrong` says so. */
export function refuse(
  field: string,
  isWrong: (given: unknown, value: Readonly<Record<string, unknown>>) => unknown,
  message: string,
  fix: string,
): Rule {
  return (value) => (isGiven(value[field]) && isWrong(value[field], value) ? [{ path: [field], message, fix }] : NONE);
}

/** For what a supported API server accepts, although others refuse it or it can't work. */
export function onlyWarn(rule: Rule): Rule {
  return (value) => rule(value).map((violation) => ({ ...violation, severity: 'warning' }));
}

export function matches(field: string, pattern: Pick<RegExp, 'test'>, wanted: string, fix = 'Change it.'): Rule {
  return ({ [field]: given }) =>
    isGiven(given) && !pattern.test(String(given))
      ? [{ path: [field], message: `found ${JSON.stringify(given)}, wanted ${wanted}`, fix }]
      : NONE;
}

/** Applies a rule for one value to each item of a list. An empty item is wrong too. */
export function eachItem(list: string, ruleFor: (field: string) => Rule): Rule {
  const rules = [required(list), ruleFor(list)];
  return ifGiven(list, (value) =>
    listAt(value, list).flatMap((item, index) =>
      rules.flatMap((rule) => rule({ [list]: item })).map((violation) => ({ ...violation, path: [list, index] })),
    ),
  );
}

/** For most fields empty text is the same as none. For these it is not. */
export function notEmpty(...fields: string[]): Rule {
  const rules = fields.map((field) => ({ field, rule: required(field) }));
  return (value) => rules.flatMap(({ field, rule }) => (value[field] === '' ? rule(value) : NONE));
}

export function objectName(field: string): Rule {
  return matches(field, DNS_SUBDOMAIN, 'the name of an object', 'Use lower-case letters, digits, - and dots.');
}

export function shortName(field: string): Rule {
  return matches(field, DNS_LABEL, 'a name', 'Use at most 63 lower-case letters, digits and -.');
}

export function between(field: string, least: number, most = 2 ** 31 - 1): Rule {
  const test = (text: string): boolean => Number(text) >= least && Number(text) <= most;
  return matches(field, { test }, most < 2 ** 31 - 1 ? `a number from ${least} to ${most}` : `${least} or more`);
}

/** `words` is separated by spaces. If the field is a list, each item is checked. */
export function choice(field: string, words: string): Rule {
  const known = words.split(' ');
  return ifGiven(field, ({ [field]: given }) =>
    (Array.isArray(given) ? given : [given]).flatMap((word) => {
      if (!isGiven(word) || known.includes(String(word))) return [];
      const suggestion =
        known.find((each) => each.toLowerCase() === String(word).toLowerCase()) ?? didYouMean(String(word), known);
      const message = `found ${JSON.stringify(word)}, wanted one of ${known.join(', ')}`;
      return {
        path: [field],
        message,
        fix: suggestion ? `Did you mean ${suggestion}?` : 'Use one of those.',
        severity: 'unknown-key',
      };
    }),
  );
}

export function exactlyOne(...fields: string[]): Rule {
  const violation = { path: [], message: `this needs exactly one of ${fields.join(', ')}`, fix: 'Write one.' };
  return (value) => (fields.filter((field) => isGiven(value[field])).length === 1 ? NONE : [violation]);
}

/** No two items of the list may have the same `what`. The later one is refused. */
export function unique(list: string, what: string, keyOf = (item: unknown): unknown => at(item, what)): Rule {
  return ifGiven(list, (value) => {
    const keys = listAt(value, list).map(keyOf);
    return keys.flatMap((key, index) =>
      isGiven(key) && keys.indexOf(key) < index
        ? { path: [list, index], message: `two of the ${list} have the ${what} ${key}`, fix: 'Change or remove one.' }
        : [],
    );
  });
}

export function mistakeInLabel(key: string, value: string): Omit<Violation, 'path'> | undefined {
  const slash = key.indexOf('/');
  if (!LABEL_NAME.test(key.slice(slash + 1)) || (slash >= 0 && !DNS_SUBDOMAIN.test(key.slice(0, slash))))
    return {
      message: `${JSON.stringify(key)} is not a valid key`,
      fix: 'Use at most 63 letters, digits, -, _ and ., after any "domain/".',
    };
  if (value === '' || LABEL_NAME.test(value)) return undefined;
  const fix = 'Use at most 63 letters, digits, -, _ and ., beginning and ending with a letter or a digit.';
  return { message: `${JSON.stringify(value)} is not a valid label value`, fix };
}

/** The field is a mapping of labels, or with `areAnnotations` one whose values are free. */
export function labels(field: string, areAnnotations = false): Rule {
  return ifGiven(field, (value) =>
    Object.entries(recordAt(value, field)).flatMap(([key, text]) => {
      const mistake = areAnnotations ? mistakeInLabel(key.toLowerCase(), '') : mistakeInLabel(key, String(text ?? ''));
      return mistake ? { path: [field, key], ...mistake } : [];
    }),
  );
}

/** The field is the key of a label, and `valueField` has a value or a list of them. */
export function labelKey(field: string, valueField = ''): Rule {
  return ifGiven(field, (value) => {
    const mistakes = ['', value[valueField] ?? '']
      .flat()
      .flatMap((text) => mistakeInLabel(String(value[field]), String(text)) ?? []);
    return mistakes.slice(0, 1).map((mistake) => ({ path: [field], ...mistake }));
  });
}
