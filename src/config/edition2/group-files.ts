import type { Problem } from '../../results.js';
import type { Folder } from '../folder.js';
import { keyProblem } from '../key-problem.js';
import { MANIFESTS } from '../loaded.js';
import { ConfigError, collectProblems } from '../problem.js';
import { didYouMean, isTypoOf } from '../schema/explain.js';
import type { Run } from '../target.js';
import { groupNames, groupOf } from './groups.js';
import { instanceFileOf, serviceFileOf } from './service-files.js';

/**
 * Refuses a group that is a slip for another cluster's. No file would be left unread to tell of it, and this cluster
 * would lose all that the real group gives it.
 */
export function assertGroupIsMeant(root: Folder, run: Run): void {
  const group = groupOf(run);
  if (group === undefined) return;
  const similar = groupNames(run).filter((other) => other !== group && resembles(group, other));
  const meant = similar.find((other) => hasFiles(root, other));
  if (meant === undefined || hasFiles(root, group)) return;
  const fix = `Did you mean ${meant}? If not, add a file such as ${serviceFileOf(group)} to a service.`;
  throw new ConfigError([withoutFiles('error', run, group, fix)]);
}

export function unusedGroup(root: Folder, run: Run): Problem[] {
  const group = groupOf(run);
  if (group === undefined || hasFiles(root, group)) return [];
  return [withoutFiles('warning', run, group, `Add one, such as ${instanceFileOf(group)}, or remove the key.`)];
}

function withoutFiles(severity: Problem['severity'], { settings, cluster }: Run, group: string, fix: string): Problem {
  const message = `no service has a file for the group ${group}`;
  return keyProblem(severity, settings, ['clusters', cluster, 'group'], message, fix);
}

/** Any two short names are within two edits, as `eu` and `us` are. */
function resembles(name: string, other: string): boolean {
  if (isTypoOf(name, other) || name.startsWith(other) || other.startsWith(name)) return true;
  return name.length > 4 && didYouMean(name, [other]) !== undefined;
}

function hasFiles(root: Folder, group: string): boolean {
  return root.names.some((name) =>
    collectProblems([], () => {
      const folder = name.startsWith('.') ? undefined : root.folder(name);
      const isNamed = folder?.has(instanceFileOf(group)) || folder?.has(serviceFileOf(group));
      return isNamed || folder?.folder(MANIFESTS)?.has(group);
    }),
  );
}
