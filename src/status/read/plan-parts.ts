import { openRoot, readRun } from '../../config/tree.js';
import type { KubeClient } from '../../kube/client.js';
import type { PassOptions } from '../../options.js';
import { runDiff } from '../../reconcile/diff.js';
import { partsOf } from '../../reconcile/read/sources.js';
import type { Report } from '../../results.js';

/**
 * This gives what a pass would do about the secrets and the custom resources, for the parts that the options include.
 */
export async function readParts(
  client: KubeClient,
  options: PassOptions,
): Promise<Pick<Report, 'secrets' | 'resources'>> {
  const read = async (only: 'secrets' | 'resources'): Promise<Report> =>
    (await runDiff(client, { ...options, only, tolerateUnmatched: true, isLenient: true, sharedCluster: true })).report;
  const parts = partsOf(options, readRun(openRoot(options), options).run);
  const [secrets, resources] = await Promise.all([
    parts.secrets ? read('secrets') : undefined,
    parts.resources ? read('resources') : undefined,
  ]);
  return { secrets, resources };
}
