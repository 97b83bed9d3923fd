// `{NAME}` in a `host` or a `format`. As in Python and Rust, `{{` and `}}` stand for the braces themselves.

import type { Edition2Config } from '../../config/edition2/service.js';
import type { Path } from '../../config/node.js';
import { didYouMean } from '../../config/schema/explain.js';
import type { KeyScope } from './key-scope.js';

type Owner = Pick<Edition2Config, 'service' | 'instance' | 'cluster' | 'settings'>;

const TOKEN = /\{\{|\}\}|\{([\w. -]+)\}|[{}]/g;

/** Our own names may have capitals and `_`, which a host's may not. */
export function variablesOf(
  { service, instance, cluster, settings }: Owner,
  use: 'host' | 'text',
): Map<string, string> {
  const spelt = (name: string): string => (use === 'host' ? name.toLowerCase().replaceAll('_', '-') : name);
  return new Map([
    ...Object.entries({ service, instance, cluster }).map(([key, name]) => [key, spelt(name)] as const),
    ...(settings.edition2?.vars ?? []),
    ...(settings.edition2?.clusters.get(cluster)?.vars ?? []),
  ]);
}

export function placeholdersIn(template: string): string[] {
  return [...new Set(Array.from(template.matchAll(TOKEN)).flatMap(([, name]) => name ?? []))];
}

/** Gives `undefined` after an error, which is reported at `path`. */
export function fillIn(
  template: string,
  use: 'host' | 'text',
  owner: Owner,
  scope: KeyScope,
  path: Path,
): string | undefined {
  if (!/[{}]/.test(template)) return template;
  const variables = variablesOf(owner, use);
  if (Array.from(template.matchAll(TOKEN)).some(([token]) => token.length === 1))
    return scope.error(path, 'a brace here is not part of a {NAME}', 'For a brace itself, write {{ or }}.');
  const unknown = placeholdersIn(template).filter((name) => !variables.has(name));
  for (const name of unknown)
    scope.error(path, `there is no variable {${name}}`, fixFor(name, [...variables.keys()], owner));
  if (unknown.length > 0) return undefined;
  return template.replace(TOKEN, (token, name: string = '') => variables.get(name) ?? token.charAt(0));
}

function fixFor(name: string, known: readonly string[], { settings, cluster }: Owner): string {
  const isOfOthers = [...(settings.edition2?.clusters.values() ?? [])].some(({ vars }) => vars?.has(name));
  const suggestion = didYouMean(name.trim().replace(/^vars\./, ''), known);
  const hint = suggestion ? `Did you mean {${suggestion}}?` : undefined;
  if (isOfOthers)
    return [hint ?? [], `Other clusters have it: add it to the vars of ${cluster} in aldente.yaml.`].flat().join(' ');
  return (
    hint ??
    `Add it to "vars" in aldente.yaml, or use one of ${known.join(', ')}. For the text itself, write {{${name}}}.`
  );
}
