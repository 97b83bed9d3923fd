// The library. Each function does what the command of its name does, and returns what `-o json` prints. A call that
// cannot run at all rejects with a `UserError`; the failure of an instance is part of the result.

import { withClient } from './kube/session.js';
import { compareAllClusters, reportClusters } from './offline/compare-clusters.js';
import { compareTrees } from './offline/compare-trees.js';
import { explainInstance } from './offline/explain/explain.js';
import { listWithResources, renderInstances } from './offline/render.js';
import { changeImages } from './offline/set-image/set-image.js';
import { validateTree } from './offline/validate.js';
import { runApprove } from './ops/approve.js';
import { runRestart, runScale } from './ops/by-hand.js';
import { runPromote } from './ops/promote/promote.js';
import { runRollback } from './ops/rollback.js';
import type {
  ApproveOptions,
  CheckOptions,
  CompareOptions,
  DiffOptions,
  ExplainOptions,
  HistoryOptions,
  PromoteOptions,
  ReconcileOptions,
  RenderOptions,
  RestartOptions,
  RollbackOptions,
  ScaleOptions,
  SelectOptions,
  SetImageOptions,
  StatusOptions,
  ValidateOptions,
  WaitOptions,
} from './options.js';
import { runDiff } from './reconcile/diff.js';
import { clusterScopeOf } from './reconcile/read/scope.js';
import { runReconcile } from './reconcile/reconcile.js';
import type {
  ApprovalReport,
  ChecksReport,
  ClustersHistoryReport,
  ClustersReport,
  ClustersStatusReport,
  Explanation,
  HistoryReport,
  ImageReport,
  Listing,
  PromotionReport,
  Rendering,
  Report,
  RestartReport,
  RollbackReport,
  ScaleReport,
  StatusReport,
  Validation,
  WaitReport,
} from './results.js';
import { runChecks } from './status/check.js';
import { readClustersHistory } from './status/clusters/history.js';
import { readClustersStatus } from './status/clusters/status.js';
import { readHistory } from './status/history/history.js';
import { readFleet } from './status/status.js';
import { runWait } from './status/wait/wait.js';

export { UserError } from './errors.js';
export type * from './options.js';
export type * from './results.js';

/** The ids of the configured instances. Needs no cluster. */
export async function list(options: SelectOptions = {}): Promise<Listing<string>> {
  const { instances, problems } = await listWithResources(options);
  return { instances: instances.map(({ id }) => id), problems };
}

/** Renders each instance's objects. It needs no cluster. */
export function render(options: RenderOptions = {}): Promise<Listing<Rendering>> {
  return renderInstances(options);
}

/** Each effective value of an instance, with the file and line that set it. Needs no cluster. */
export function explain(options: ExplainOptions): Promise<Explanation> {
  return explainInstance(options);
}

/** What `reconcile` would do. Writes nothing. */
export function diff(options: DiffOptions = {}): Promise<Report> {
  return withClient(
    { ...options, scope: clusterScopeOf(options) },
    async (client) => (await runDiff(client, options)).report,
  );
}

/** What a pass would do to a cluster that matches an earlier version of the tree. Needs no cluster. */
export async function compare(options: CompareOptions): Promise<Report> {
  return (await compareTrees(options)).report;
}

/** The same for every cluster that either version of the tree has, as `diff --all-clusters` does. */
export async function compareClusters(options: CompareOptions): Promise<ClustersReport> {
  return reportClusters(await compareAllClusters(options));
}

/** Writes an image into the tree's files. Needs no cluster. */
export async function setImage(options: SetImageOptions): Promise<ImageReport> {
  return changeImages(options);
}

/** Writes the images that run in one cluster into the tree, for others. A refusal is part of the result. */
export function promote(options: PromoteOptions): Promise<PromotionReport> {
  return runPromote(options);
}

/** Finds every problem in the tree. It needs no cluster. */
export function validate(options: ValidateOptions = {}): Promise<Validation> {
  return validateTree(options);
}

/** Takes a service back to an earlier revision, and keeps it there. */
export function rollback(options: RollbackOptions): Promise<RollbackReport> {
  return runRollback({ ...options, scope: clusterScopeOf(options) });
}

/** Ends the present step of a canary, or the watch after a rollout. The next pass goes on. */
export function approve(options: ApproveOptions): Promise<ApprovalReport> {
  return withClient({ ...options, scope: clusterScopeOf(options) }, (client) => runApprove(client, options));
}

/** Runs the checks now, against the running pods. Writes nothing. */
export function check(options: CheckOptions = {}): Promise<ChecksReport> {
  return withClient({ ...options, scope: clusterScopeOf(options) }, (client) => runChecks(client, options));
}

/** Begins a rolling restart of the version that runs. */
export function restart(options: RestartOptions): Promise<RestartReport> {
  return withClient({ ...options, scope: clusterScopeOf(options) }, (client) => runRestart(client, options, () => {}));
}

/** Sets an instance's replicas for a while. Passes keep that number. */
export function scale(options: ScaleOptions): Promise<ScaleReport> {
  return withClient({ ...options, scope: clusterScopeOf(options) }, (client) => runScale(client, options, () => {}));
}

/** Runs one pass. */
export function reconcile(options: ReconcileOptions = {}): Promise<Report> {
  return runReconcile({ ...options, scope: clusterScopeOf(options) });
}

/** Lists revisions, newest first. Needs only the tree's settings. */
export function history(options: HistoryOptions = {}): Promise<HistoryReport> {
  return withClient({ ...options, scope: clusterScopeOf(options) }, (client) => readHistory(client, options));
}

/** As `history --all-clusters`. `timeoutMs` is for each cluster, and is 15 seconds by default. */
export function historyOfClusters(
  options: Omit<HistoryOptions, 'cluster' | 'revision'> = {},
): Promise<ClustersHistoryReport> {
  return readClustersHistory(options);
}

/** As `status --all-clusters`. `timeoutMs` is for each cluster, and is 15 seconds by default. */
export function statusOfClusters(options: Omit<StatusOptions, 'cluster'> = {}): Promise<ClustersStatusReport> {
  return readClustersStatus(options);
}

/** Waits until the cluster runs this checkout, or a later commit, and is healthy. Writes nothing. */
export function wait(options: WaitOptions = {}): Promise<WaitReport> {
  return runWait({ ...options, scope: clusterScopeOf(options) });
}

/** The table of `status`, also where the selectors name one instance. */
export function status(options: StatusOptions = {}): Promise<StatusReport> {
  return withClient({ ...options, scope: clusterScopeOf(options) }, async (client) => {
    const { fleet, parts } = await readFleet(client, options);
    return { ...fleet, ...parts };
  });
}
