// `promote` reads one cluster and writes the tree's files. It never connects to a target.

import type { Folder } from '../../config/folder.js';
import { ConfigError, dedupe, isError } from '../../config/problem.js';
import { Selection } from '../../config/selector.js';
import { openRoot, readRun, serviceNames } from '../../config/tree.js';
import { UserError } from '../../errors.js';
import type { SessionOptions } from '../../kube/session.js';
import { withClient } from '../../kube/session.js';
import type { ClusterFiles } from '../../offline/clusters.js';
import { clustersIn } from '../../offline/clusters.js';
import { selectsAllOf } from '../../offline/set-image/cluster-image.js';
import { noSuchCluster, writeImages } from '../../offline/set-image/set-image.js';
import type { Deployed, ServiceReading } from '../../offline/set-image/survey.js';
import { deployedIn, readServices } from '../../offline/set-image/survey.js';
import { noInstance } from '../../offline/set-image/targets.js';
import type { PromoteOptions } from '../../options.js';
import { clusterScopeOf } from '../../reconcile/read/scope.js';
import type { PromotionRefusal, PromotionReport } from '../../results.js';
import { groupBy } from '../../values.js';
import { promotionOf } from './images.js';
import { readSource } from './source.js';
import type { Proven } from './standing.js';
import { standingOf } from './standing.js';

export async function runPromote(options: PromoteOptions & SessionOptions): Promise<PromotionReport> {
  const { selector, from, soakMs = 0, dryRun = false } = options;
  const to = [...new Set(options.to)];
  const root = openRoot(options);
  const clusters = clustersIn(root, { ...options, eks: false });
  assertClusters(root, clusters, options);
  if (!(soakMs >= 0)) throw new UserError(`${soakMs} is no time to soak`, 'Give 0 or more milliseconds.');
  const selection = new Selection([selector]);
  const readTree = (): { readings: ServiceReading[]; ofSource: Deployed[]; ofTargets: Deployed[] } => {
    const readings = readServices(openRoot(options), serviceNames(root), clusters, options);
    const of = (cluster: string): ServiceReading[] =>
      readings.filter(({ files }) => files.cluster === cluster && files.eks === (options.eks === true));
    const ofTargets = to.flatMap((cluster) => selectedIn(of(cluster), selection, selector));
    return { readings, ofTargets, ofSource: of(from).flatMap(deployedIn) };
  };

  const ids = [...new Set(readTree().ofTargets.map(({ config }) => config.id))];
  const atSource = { ...options, cluster: from };
  const { run } = readRun(root, atSource);
  const seen = await withClient({ ...options, scope: clusterScopeOf(atSource) }, (client) =>
    readSource(client, run, ids, soakMs > 0),
  );
  const proven = new Map<string, Proven>();
  const refusals: PromotionRefusal[] = [];
  for (const each of seen) {
    const isWholeService = selectsAllOf(selection, each.record.history.service);
    const standing = standingOf(each, { isWholeService, soakMs, now: Date.now() });
    if (standing.state === 'proven') proven.set(each.id, standing);
    if (standing.state === 'refused') refusals.push({ id: each.id, reason: standing.reason });
  }
  if (proven.size + refusals.length === 0) {
    const reason = `It doesn't run in ${from}. Check --from, and that cluster's context.`;
    refusals.push(...ids.map((id) => ({ id, reason })));
  }

  // The edits go by positions in the files, which may have changed while the cluster was read.
  const { readings, ofSource, ofTargets } = readTree();
  const byService = groupBy(ofTargets, ({ reading }) => reading);
  const promotions = Array.from(byService.values(), (instances) => promotionOf(instances, proven, from));
  refusals.push(...promotions.flatMap((promotion) => promotion.refusals));
  const running = Array.from(proven, ([id, { image, revision, healthySince }]) => ({
    id,
    image,
    revision,
    healthySince,
  }));
  const common = { from, to, running, refusals };
  if (refusals.length > 0) return { ok: false, ...common, dryRun, files: [], instances: [], warnings: [] };

  const targets = promotions.flatMap((promotion) => promotion.targets);
  const report = writeImages(root, readings, targets, { selection, isPerCluster: true }, options);
  const behind = ofSource.flatMap(({ config: { id, release } }) => {
    const image = proven.get(id)?.image ?? release.image;
    return image === release.image ? [] : `${id} runs ${image} in ${from}, and not the tree's ${release.image}.`;
  });
  const warnings = [...behind, ...promotions.flatMap((promotion) => promotion.warnings), ...report.warnings];
  return { ok: true, ...common, ...report, warnings };
}

function assertClusters(root: Folder, clusters: readonly ClusterFiles[], options: PromoteOptions): void {
  const { from, to, eks = false } = options;
  if (!from) throw new UserError('No source is named', 'Give --from CLUSTER.');
  if (to.length === 0 || to.includes('')) throw new UserError('No target is named', 'Give --to CLUSTER[,CLUSTER].');
  if (to.includes(from)) throw new UserError(`${from} is both the source and a target`, 'Leave it out of --to.');
  const unknown = [from, ...to].find((name) => !clusters.some((each) => each.cluster === name && each.eks === eks));
  if (unknown !== undefined) throw noSuchCluster(root, unknown, clusters, options);
}

/** `readings` are those of one cluster. */
function selectedIn(readings: readonly ServiceReading[], selection: Selection, selector: string): Deployed[] {
  const services = readings.filter(({ service }) => selection.mayInclude(service.name));
  const errors = services
    .flatMap(({ service }) => [service, ...service.instances])
    .flatMap(({ problems }) => problems.filter(isError));
  if (errors.length > 0) throw new ConfigError(dedupe(errors));
  const unreleased = services
    .flatMap(({ service }) => service.instances)
    .find((each) => each.status === 'skipped' && selection.includes(each));
  if (unreleased?.status === 'skipped')
    throw new UserError(
      `${unreleased.id} has no image to change in ${services[0]?.files.cluster}, since ${unreleased.reason}`,
      'Give it its first image by hand, or select the other instances.',
    );
  const selected = services.flatMap(deployedIn).filter(({ config }) => selection.includes(config));
  if (selected.length === 0) throw noInstance(selector, readings);
  return selected;
}
