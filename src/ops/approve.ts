import { Selection, serviceOf } from '../config/selector.js';
import { openRoot, readRun } from '../config/tree.js';
import type { KubeClient } from '../kube/client.js';
import type { ApproveOptions } from '../options.js';
import { whoDeploys } from '../reconcile/read/checkout.js';
import { approve } from '../reconcile/revisions/approve.js';
import type { ApprovalReport } from '../results.js';
import { OperationFailed } from '../status/failure.js';
import { editRecords } from './records.js';

/** Writes only the record, and takes only the settings from the tree. */
export async function runApprove(client: KubeClient, options: ApproveOptions): Promise<ApprovalReport> {
  const { run } = readRun(openRoot(options), { ...options, isLenient: true });
  const selection = new Selection([options.selector]);
  const request = {
    includes: (id: string): boolean => selection.includes({ id, service: serviceOf(id) }),
    all: options.all === true,
    by: whoDeploys(options.by),
    now: Date.now(),
  };
  const approvals = await editRecords(client, run, selection, (before) => {
    const { history, approvals: notes } = approve(before, request);
    return { history, notes };
  });
  if (approvals.length === 0)
    throw new OperationFailed(
      `${JSON.stringify(options.selector)} matches nothing in cluster ${run.cluster} that has a canary or is under watch`,
      '"aldente status" shows what is under way.',
    );
  return { cluster: run.cluster, approvals };
}
