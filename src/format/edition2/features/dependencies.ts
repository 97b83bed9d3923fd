// What an instance waits for, and what restarts it. Neither is rendered, so writing them restarts no pod.

import { basename } from 'node:path';
import type { Edition2Config } from '../../../config/edition2/service.js';
import { isServiceFile } from '../../../config/edition2/service-files.js';
import { MANIFESTS } from '../../../config/loaded.js';
import { didYouMean } from '../../../config/schema/explain.js';
import { defineKeys } from '../../../config/schema/kit.js';
import { parseStrictly } from '../../../config/schema/strict.js';
import * as t from '../../../config/schema/types.js';
import { SETTINGS_FILE } from '../../../config/settings.js';
import { unlessEmpty } from '../../../values.js';
import type { Draft, KeysOf } from '../draft.js';
import type { KeyScope } from '../key-scope.js';
import { manifestsAround } from '../manifests-around.js';

export const dependencyKeys = () => ({
  depends_on: t.strings
    .optional()
    .describe(
      'Ids such as `db.postgres` or `operators.manifests`. A create or new code waits until those are deployed and healthy.',
    ),
  restart_with: t.strings
    .optional()
    .describe("Mounted ConfigMaps of the service's `manifests/`, by name. The pods restart when one of them changes."),
});

type Keys = KeysOf<typeof dependencyKeys>;
type Dependent = Pick<Edition2Config, 'id' | 'service' | 'source'>;

export function dependenciesOf(
  { depends_on: written = [] }: Pick<Keys, 'depends_on'>,
  { id, service }: Dependent,
  scope: KeyScope,
): string[] | undefined {
  const file = scope.node('depends_on')?.file.path ?? '';
  const isForAll = isServiceFile(file) || basename(file) === SETTINGS_FILE;
  for (const [index, other] of written.entries()) {
    if (other === id && !isForAll) scope.error(['depends_on', index], `${id} would wait for itself`, 'Remove it.');
    if (/^[^.\s]+\.[^.\s]+$/.test(other)) continue;
    const example = /^[\w-]+$/.test(other) ? `, such as ${service}.${other} or ${other}.${MANIFESTS}` : '';
    scope.error(['depends_on', index], `${JSON.stringify(other)} is not an id`, `Write service.instance${example}.`);
  }
  return unlessEmpty([...new Set(written)].filter((other) => other !== id));
}

const manifestKeys = defineKeys(() => ({ depends_on: dependencyKeys().depends_on }));

/** The other keys of `service.yaml` are left alone, since they may be complete only with an instance's own. */
export function dependenciesOfManifests(config: Dependent, scope: KeyScope): string[] | undefined {
  const entries = new Map([...config.source.entries].filter(([key]) => key === 'depends_on'));
  const { keys, problems } = parseStrictly(manifestKeys, { ...config.source, entries });
  scope.problems.push(...problems);
  return keys && dependenciesOf(keys, config, scope);
}

export function restartTriggersOf(
  { restart_with: written }: Keys,
  { config, scope, kind, namespace }: Draft,
): string[] | undefined {
  if (!written) return undefined;
  if (kind === 'CronJob') {
    scope.noEffect(['restart_with'], 'each run of a CronJob reads its ConfigMaps anew');
    return undefined;
  }
  const known = manifestsAround(namespace, config)
    .filter((manifest) => manifest.apiVersion === 'v1' && manifest.kind === 'ConfigMap')
    .map(({ name }) => name);
  for (const [index, name] of written.entries()) {
    // While a manifest can't be read, nobody knows which ConfigMaps there are.
    if (!config.serviceManifests || known.includes(name)) continue;
    const suggestion = didYouMean(name, known);
    scope.error(
      ['restart_with', index],
      `${config.service}/${MANIFESTS}/ has no ConfigMap ${name} in the namespace ${namespace}`,
      suggestion ? `Did you mean ${suggestion}?` : 'Add it there, or remove the name.',
    );
  }
  return unlessEmpty([...new Set(written)]);
}
