import type { ListQuery } from '../../kube/list.js';

export type Terms = Readonly<Record<string, string | undefined>>;

export interface Matcher {
  /** Each `key=value` that every match has. */
  readonly required: readonly string[];
  matches(terms: Terms): boolean;
}

const REQUIREMENT = /^(!?)([^\s!=]+)(?:(=|!=)(.*)| (in|notin) \((.*)\))?$/;

/** Reads a query's selectors as we write them. Fields count as labels. */
export function matcherOf({ labelSelector = '', fieldSelector = '' }: ListQuery): Matcher {
  const requirements = `${labelSelector},${fieldSelector}`.split(/,(?![^(]*\))/).filter(Boolean);
  const tests = requirements.map((text) => {
    const [, not, key = '', sign, value, word, list] = REQUIREMENT.exec(text) ?? [];
    const values = list?.split(',') ?? (value === undefined ? undefined : [value]);
    const isNegated = not === '!' || sign === '!=' || word === 'notin';
    return (terms: Terms): boolean => {
      const found = Object.hasOwn(terms, key) ? terms[key] : undefined;
      return isNegated !== (found !== undefined && (values?.includes(found) ?? true));
    };
  });
  return {
    required: requirements.filter((text) => /^[^!=]+=/.test(text)),
    matches: (terms) => tests.every((test) => test(terms)),
  };
}
