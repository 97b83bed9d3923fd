import { serviceOf } from '../../config/selector.js';
import { UserError } from '../../errors.js';
import { JOB_INSTANCE_LABEL } from '../../format/frozen/job.js';
import { JOB_TYPE_LABEL, PAASTA_LABEL, paastaSelectorLabels } from '../../format/label-keys.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { Pod } from '../../kube/pods.js';
import { listPods } from '../../kube/pods.js';
import { labelSelector } from '../../kube/selector.js';
import { groupBy } from '../../values.js';
import { CronJobWrapper } from '../../wrappers/cron-job.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import { podsOfJob } from '../jobs.js';
import { commonOf } from './objects.js';
import type { SearchScope } from './own.js';
import { listOwnJobs, listOwnWorkloads, selectorFor } from './own.js';

// Reads the pods of instances, for the commands that need no more than that.

export interface InstancePod {
  readonly id: string;
  readonly pod: Pod;
  /** It belongs to a one-off Job, to `before_deploy` or to a run of a CronJob, and so is no replica. */
  readonly isOfJob: boolean;
}

export function assertIsId(id: string): void {
  const [service, instance, ...rest] = id.split('.');
  // Making the selector checks both names.
  if (service && instance && rest.length === 0) return void labelSelector(paastaSelectorLabels({ service, instance }));
  throw new UserError(`${JSON.stringify(id)} does not name an instance`, 'Write it as service.instance.');
}

/** With no target to tell the edition, it looks for PaaSTA's labels first. */
export async function podsOfInstances(
  client: KubeClient,
  place: SearchScope,
  ids: readonly string[],
): Promise<InstancePod[]> {
  if (place.target?.edition === 2) return ownedPods(client, place, ids);
  const labelled = await labelledPods(client, place, ids);
  if (labelled.length > 0 || place.target) return labelled;
  return ownedPods(client, place, ids).catch((error: unknown) => {
    // An account of edition 1 may have rights to pods alone.
    if (error instanceof ApiError && error.isForbiddenByRbac) return [];
    throw error;
  });
}

/**
 * Whose a pod is by PaaSTA's labels. That of a one-off Job has a label of its own, unless an earlier release made it.
 */
export function asLabelled(pod: Pod): InstancePod {
  const { labels } = pod.metadata;
  const id = `${labels[PAASTA_LABEL.service]}.${labels[PAASTA_LABEL.instance] ?? labels[JOB_INSTANCE_LABEL]}`;
  return { id, pod, isOfJob: JOB_TYPE_LABEL in labels };
}

async function labelledPods(
  client: KubeClient,
  { namespace }: SearchScope,
  ids: readonly string[],
): Promise<InstancePod[]> {
  const services = [...new Set(ids.map(serviceOf))];
  const selector =
    services.length === 1 ? labelSelector({ [PAASTA_LABEL.service]: services[0] ?? '' }) : PAASTA_LABEL.service;
  const pods = (await listPods(client, { namespace, labelSelector: selector }))
    .map(asLabelled)
    .filter(({ id }) => ids.includes(id));
  const hasJobLabel = ({ pod }: InstancePod): number => Number(!(PAASTA_LABEL.instance in pod.metadata.labels));
  return pods.sort((left, right) => hasJobLabel(left) - hasJobLabel(right));
}

async function ownedPods(client: KubeClient, place: SearchScope, ids: readonly string[]): Promise<InstancePod[]> {
  const workloads = await listOwnWorkloads(client, place, ids);
  const cronJobs = workloads.filter((workload) => workload instanceof CronJobWrapper);
  const scaled = groupBy(
    workloads.filter((workload) => !(workload instanceof CronJobWrapper)),
    ({ ref }) => ref.namespace,
  );
  const replicas = Array.from(scaled, async ([namespace, owners]) => {
    const pods = await listPods(client, { namespace, labelSelector: selectorFor(owners, namespace) });
    return pods.flatMap((pod) => {
      const owner = owners.find((workload) => workload.owns(pod));
      return owner ? { id: owner.id, pod, isOfJob: false } : [];
    });
  });
  return (await Promise.all([...replicas, podsOfJobs(client, place, ids, cronJobs)])).flat();
}

async function podsOfJobs(
  client: KubeClient,
  place: SearchScope,
  ids: readonly string[],
  cronJobs: readonly WorkloadWrapper[],
): Promise<InstancePod[]> {
  const jobs = await listOwnJobs(client, place, ids, cronJobs);
  if (jobs.length === 0) return [];
  const namespace = commonOf(jobs.map(({ job }) => job.ref.namespace));
  const pods = await listPods(client, { namespace, labelSelector: 'job-name' });
  return jobs.flatMap(({ id, job }) => podsOfJob(job.live, pods).map((pod) => ({ id, pod, isOfJob: true })));
}
