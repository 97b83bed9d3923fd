import type { Folder } from '../config/folder.js';
import { didYouMean } from '../config/schema/explain.js';
import { Selection } from '../config/selector.js';
import { openRoot, readRun, serviceNames } from '../config/tree.js';
import { UserError } from '../errors.js';
import type { KubeClient } from '../kube/client.js';
import type { TreeOptions } from '../options.js';
import { applyPlan } from '../reconcile/apply/apply.js';
import { Snapshot } from '../reconcile/read/snapshot.js';
import { report } from '../reconcile/report/report.js';
import type { Report } from '../results.js';
import { untilAborted } from '../timing.js';
import { SecretApplier, type SecretApplierOptions } from './apply.js';
import { planSecrets } from './plan.js';
import { assertOwnCluster, readSecrets } from './read-cluster.js';
import { readWanted, type Scope } from './wanted.js';

export interface SyncOptions extends TreeOptions, Scope, SecretApplierOptions {
  readonly dryRun?: boolean | undefined;
  readonly concurrency?: number | undefined;
  readonly sharedCluster?: boolean | undefined;
  /** A selector that matches no service is no error. */
  readonly tolerateUnmatched?: boolean | undefined;
}

/** Makes the cluster's Secrets and signatures match the tree's. It never deletes one. */
export async function syncSecrets(client: KubeClient, options: SyncOptions): Promise<Report> {
  const root = openRoot(options);
  const { run, problems } = readRun(root, options);
  if (!options.tolerateUnmatched) assertMatched(root, options.selectors ?? []);
  const wanted = await readWanted(root, run, options);

  const isNeeded = wanted.secrets.length > 0;
  const reading = Promise.all([
    isNeeded ? readSecrets(client, run) : new Snapshot(),
    isNeeded && !options.sharedCluster && assertOwnCluster(client, run),
  ]);
  const [snapshot] = await untilAborted(reading, options.signal);
  const plan = planSecrets(wanted, { run, snapshot });
  const about = { cluster: run.cluster, profile: run.settings.profile.name, problems, namespaceWrites: [] };
  if (options.dryRun) return report({ ...about, dryRun: true }, plan.steps);

  const applier = new SecretApplier(client, { root, run, wanted: wanted.secrets }, options);
  const steps = await applyPlan(applier, plan, { concurrency: options.concurrency });
  return report({ ...about, dryRun: false, stopped: applier.whyCutShort(steps) }, steps);
}

function assertMatched(root: Folder, selectors: readonly string[]): void {
  const services = serviceNames(root);
  for (const selector of selectors) {
    const selection = new Selection([selector]);
    if (services.some((service) => selection.mayInclude(service))) continue;
    const suggestion = didYouMean(selector, services);
    const fix = suggestion ? `Did you mean ${suggestion}?` : 'Name one of its folders.';
    throw new UserError(`${JSON.stringify(selector)} matches no service in ${root.path}`, fix);
  }
}
