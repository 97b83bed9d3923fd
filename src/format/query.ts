// The variables in the query of a check.

export const QUERY_VARIABLES = ['pods', 'namespace', 'service', 'window'] as const;

export type QueryValues = Readonly<Record<(typeof QUERY_VARIABLES)[number], string>>;

/** The `$` that ends a regular expression, and the `$1` of `label_replace`, are PromQL's own. */
const VARIABLE = /\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})/g;

export function variablesIn(query: string): string[] {
  return Array.from(query.matchAll(VARIABLE), ([, bare, braced]) => bare ?? braced ?? '');
}

export function fillQuery(query: string, values: QueryValues): string {
  const known = new Map(Object.entries(values));
  return query.replace(VARIABLE, (text, bare?: string, braced?: string) => known.get(bare ?? braced ?? '') ?? text);
}

/** A regular expression for just this name. It has no backslash, so it means the same in each kind of PromQL string. */
export function literally(name: string): string {
  return name.replace(/[^a-z0-9-]/g, (character) => (character === '.' ? '[.]' : '.'));
}
