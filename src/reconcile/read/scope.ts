import { isDeepStrictEqual } from 'node:util';
import { chooseProfile, readSettings, SETTINGS_FILE } from '../../config/settings.js';
import type { Target } from '../../config/target.js';
import { targetOf } from '../../config/target.js';
import { openRoot } from '../../config/tree.js';
import { UserError } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import type { ClusterScope } from '../../kube/scope.js';
import { NO_SCOPE } from '../../kube/scope.js';
import type { TreeOptions } from '../../options.js';

/** Where the settings say that the run's cluster is. The connection is made before the rest of the tree is read. */
export function clusterScopeOf(options: TreeOptions): ClusterScope {
  try {
    const isPlain = chooseProfile(options).profile.plainCluster;
    const target = isPlain ? targetOf(readSettings(openRoot(options), options), options) : undefined;
    return { context: target?.context, namespaces: target?.namespaces };
  } catch (error) {
    // A command that needs the settings reads them again, and reports what is wrong with them.
    if (error instanceof UserError) return NO_SCOPE;
    throw error;
  }
}

/** Settings that changed while the connection was being made may name another cluster. */
export function assertSameScope({ scope }: KubeClient, { context, namespaces }: Target): void {
  if (isDeepStrictEqual([scope.context, scope.namespaces], [context, namespaces])) return;
  throw new UserError(
    `The cluster's context or namespaces changed in ${SETTINGS_FILE} during this run`,
    'Run it again.',
  );
}
