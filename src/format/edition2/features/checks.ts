import { didYouMean } from '../../../config/schema/explain.js';
import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import { SETTINGS_FILE } from '../../../config/settings.js';
import { unlessEmpty } from '../../../values.js';
import type { Check } from '../../bundle.js';
import { QUERY_VARIABLES, variablesIn } from '../../query.js';
import type { Draft, KeysOf } from '../draft.js';
import type { KeyScope } from '../key-scope.js';

// The Prometheus queries that judge a new version. They are not rendered, so writing them restarts no pod.

export const checkKeys = (kit: Kit) => ({
  checks: t
    .pairs(
      kit.struct({
        query: t.string.describe(
          'PromQL that gives one number. It may use `$pods`, `$namespace`, `$service` and `$window`.',
        ),
        max: t.number.optional().describe('The check fails above this.'),
        min: t.number.optional().describe('The check fails below this.'),
      }),
    )
    .optional()
    .describe("Queries, by name, that a new version must pass. They go to the cluster's `prometheus`."),
});

export function checksOf({ checks: written }: KeysOf<typeof checkKeys>, draft: Draft): Check[] | undefined {
  const { config, scope } = draft;
  if (written?.size && !config.prometheus)
    scope.error(
      ['checks'],
      `the cluster ${config.cluster} has no prometheus to ask`,
      `Give it "prometheus: {url: …}" in ${SETTINGS_FILE}, or write "checks: null" for that cluster.`,
    );
  const checks = Array.from(written ?? [], ([name, keys]): Check => {
    const [min, max] = [keys.min, keys.max].map((bound) => (bound === undefined ? undefined : Number(bound)));
    const within = scope.within('checks', name);
    if (min === undefined && max === undefined)
      within.error([], 'this check has no bound, so it could never fail', 'Give it a max, a min or both.');
    if ((min ?? -Infinity) > (max ?? Infinity))
      within.error(['min'], `${min} is above the max of ${max}, so it could never pass`, 'Swap the two.');
    checkQuery(keys.query, within, draft);
    return { name, query: keys.query.trim(), min, max };
  });
  return unlessEmpty(checks);
}

function checkQuery(query: string, scope: KeyScope, { members }: Draft): void {
  if (query.trim() === '') scope.error(['query'], 'the query is empty', 'Write one, or remove the check.');
  if (/=\s*["'`]\$\{?pods\b/.test(query))
    scope.error(['query'], '$pods is a regular expression, so = would match no pod', 'Write =~ before it.');
  for (const name of new Set(variablesIn(query))) {
    if (name === 'service' && !members.some(({ kind }) => kind === 'Service'))
      scope.error(['query'], 'the instance has no Service for $service', 'Give it an expose, or write the name out.');
    if (QUERY_VARIABLES.some((known) => known === name)) continue;
    const meant = name.endsWith('interval') ? 'window' : didYouMean(name, QUERY_VARIABLES);
    scope.error(
      ['query'],
      `there is no variable $${name}`,
      meant ? `Did you mean $${meant}?` : `Use ${QUERY_VARIABLES.map((known) => `$${known}`).join(', ')}.`,
    );
  }
}
