import type { Bundle } from '../../format/bundle.js';
import type { KubeClient } from '../../kube/client.js';
import type { PassOptions } from '../../options.js';
import { runDiff } from '../../reconcile/diff.js';
import type { Step } from '../../reconcile/plan/step.js';
import type { ManifestsStatus } from '../manifests.js';
import { manifestsStatus } from '../manifests.js';
import type { Selected } from '../select.js';
import { manifestsOf, whyOutside } from '../select.js';
import { readControls } from './objects.js';
import { Parts } from './parts.js';

export async function observeManifests(
  client: KubeClient,
  { target, instances }: Selected,
  options: PassOptions,
): Promise<{ manifests: ManifestsStatus[]; errors: string[] }> {
  const bundles = instances.flatMap((loaded) => (whyOutside(target, loaded) ? [] : (manifestsOf(loaded) ?? [])));
  if (bundles.length === 0) return { manifests: [], errors: [] };
  const parts = new Parts();
  const selectors = bundles.map(({ id }) => id);
  const [plan, controls] = await Promise.all([
    parts.attempt('manifests', runDiff(client, { ...options, selectors, isLenient: true, sharedCluster: true })),
    readControls(client, parts, { target, now: Date.now(), holds: true, autoscaling: false }),
  ]);
  const stepOf = ({ id }: Bundle): Step | undefined =>
    plan?.steps.find((step) => step.subject === 'instance' && step.id === id && !step.part);
  return {
    manifests: bundles.map((bundle) => manifestsStatus(bundle, stepOf(bundle), controls)),
    errors: parts.errors,
  };
}
