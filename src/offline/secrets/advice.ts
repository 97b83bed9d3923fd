import { groupOf } from '../../config/edition2/groups.js';
import { problemAt } from '../../config/problem.js';
import type { Selection } from '../../config/selector.js';
import type { Tree } from '../../config/tree.js';
import type { Bundle } from '../../format/bundle.js';
import type { Problem } from '../../results.js';
import { hasEnvironment, recipientsOf } from '../../secrets/environments.js';
import { fullName, relativePath, SHARED_SERVICE, secretPath } from '../../secrets/file.js';
import { recipientsOfEntry } from '../../secrets/recipients.js';
import { storedSecrets, usersOfWholeSecrets } from './stored.js';

/** What `validate` says of secrets that a pass would not complain of. */
export function adviseOnSecrets({ root, run }: Tree, bundles: readonly Bundle[], selection: Selection): Problem[] {
  if (!hasEnvironment(run)) return [];
  const stored = storedSecrets(root, run, []);
  const isSelected = ({ owner }: { owner: string }): boolean => owner === SHARED_SERVICE || selection.mayInclude(owner);
  const stale = stored.filter(isSelected).flatMap(({ entry, ...address }) => {
    if (!entry || recipientsOfEntry(entry, recipientsOf(run.settings, entry.environment)) !== 'changed') return [];
    const message = `the age recipients of ${entry.environment} have changed since this was encrypted`;
    return problemAt('warning', secretPath(root, address), message, 'Run "aldente secrets rekey".');
  });
  // Something else may make the Secret in this cluster, so that is no error.
  const settled = new Set(stored.filter(({ entry, isBroken }) => entry ?? isBroken).map(relativePath));
  const missing = usersOfWholeSecrets(stored, bundles)
    .filter((named) => isSelected(named) && !settled.has(relativePath(named)))
    .map((named) =>
      problemAt(
        'warning',
        secretPath(root, named),
        `${named.user} uses the Secret ${fullName(named)}, which the tree keeps for other clusters but not for ${run.cluster}`,
        `Import it with --secrets, or set each key with "aldente secrets set -c ${run.cluster} ${named.owner} ${fullName(named)} --key KEY".`,
      ),
    );
  return [...stale, ...missing];
}

export function hasSecretOfGroup({ root, run }: Tree): boolean {
  const group = groupOf(run);
  if (group === undefined || !hasEnvironment(run)) return false;
  return storedSecrets(root, run, []).some(({ file }) => file && Object.hasOwn(file.environments, group));
}
