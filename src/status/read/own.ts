import { instanceOf, serviceOf } from '../../config/selector.js';
import type { Target } from '../../config/target.js';
import { ALDENTE_LABEL } from '../../format/label-keys.js';
import type { KubeClient } from '../../kube/client.js';
import { parseLive } from '../../kube/live.js';
import { RESOURCES } from '../../kube/resources.js';
import { labelSelector } from '../../kube/selector.js';
import type { Application } from '../../wrappers/application.js';
import { JobWrapper } from '../../wrappers/job.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import { listWorkloads } from '../../wrappers/wrap.js';

// Reads the workloads and Jobs that have the labels of edition 2.

export interface SearchScope {
  /** By default all namespaces are read. */
  readonly namespace: string | undefined;
  /** Without one, the objects of any tree and cluster count. */
  readonly target: Target | undefined;
}

export interface OwnJob {
  readonly id: string;
  readonly job: JobWrapper;
}

export async function listOwnWorkloads(
  client: KubeClient,
  { namespace, target }: SearchScope,
  ids: readonly string[],
): Promise<WorkloadWrapper[]> {
  const workloads = await listWorkloads(client, { namespace, labelSelector: selectorOfIds(ids) }, { edition: 2 });
  return workloads.filter(isAmong(ids, target));
}

/** The runs of a CronJob have none of our labels, so for those every Job is listed. */
export async function listOwnJobs(
  client: KubeClient,
  { namespace, target }: SearchScope,
  ids: readonly string[],
  cronJobs: readonly WorkloadWrapper[],
): Promise<OwnJob[]> {
  const isOwn = isAmong(ids, target);
  const idsByUid = new Map(cronJobs.map(({ live, id }) => [live.uid, id]));
  const query = { namespace, labelSelector: cronJobs.length > 0 ? undefined : selectorOfIds(ids) };
  const { items } = await client.list(RESOURCES.Job, query, (item) => {
    const job = new JobWrapper({ ...parseLive(RESOURCES.Job, item), spec: {} });
    const id = isOwn(job) ? job.id : idsByUid.get(job.live.ownerReferences[0]?.uid ?? '');
    return id === undefined ? undefined : { id, job };
  });
  return items;
}

/** A selector for the pods of those workloads that are in the namespace. Several workloads have none in common. */
export function selectorFor(workloads: readonly WorkloadWrapper[], namespace: string | undefined): string {
  const [only, another] = workloads.filter(({ ref }) => namespace === undefined || ref.namespace === namespace);
  return only && !another ? only.podSelector || 'job-name' : '';
}

function selectorOfIds([id, another]: readonly string[]): string {
  if (id === undefined || another !== undefined) return `${ALDENTE_LABEL.service},${ALDENTE_LABEL.instance}`;
  return labelSelector({ [ALDENTE_LABEL.service]: serviceOf(id), [ALDENTE_LABEL.instance]: instanceOf(id) });
}

function isAmong(ids: readonly string[], target: Target | undefined): (found: Application) => boolean {
  const wanted = new Set(ids);
  return ({ id, convention, cluster, identity, live }) =>
    convention.hasFreeNames &&
    wanted.has(id) &&
    live.ownerReferences.length === 0 &&
    (!target || (cluster === target.cluster && identity?.tree === target.tree));
}
