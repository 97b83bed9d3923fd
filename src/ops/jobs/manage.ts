import { Selection } from '../../config/selector.js';
import type { Run } from '../../config/target.js';
import { openRoot, readRun } from '../../config/tree.js';
import { ALDENTE_LABEL, JOB_TYPE_LABEL, PAASTA_LABEL } from '../../format/label-keys.js';
import type { KubeClient } from '../../kube/client.js';
import { parseLive } from '../../kube/live.js';
import { RESOURCES } from '../../kube/resources.js';
import { labelSelector } from '../../kube/selector.js';
import type { SelectOptions, TreeOptions } from '../../options.js';
import { asOnePart } from '../../reconcile/plan/parts.js';
import type { Step } from '../../reconcile/plan/step.js';
import type { Report } from '../../results.js';
import { OneOffJob, OWN_JOB_TYPE_LABEL } from '../../status/jobs.js';
import type { JobWrapper } from '../../wrappers/job.js';
import type { ApplyStepsOptions } from '../apply-steps.js';
import { applySteps } from '../apply-steps.js';

export async function listJobs(client: KubeClient, options: SelectOptions): Promise<{ run: Run; jobs: OneOffJob[] }> {
  const { run } = readRun(openRoot(options), { ...options, isLenient: true });
  const selection = new Selection(options.selectors ?? []);
  const listWith = async (cluster: string, jobType: string): Promise<OneOffJob[]> => {
    const query = { labelSelector: `${labelSelector({ [cluster]: run.cluster })},${jobType}` };
    return (await client.list(RESOURCES.Job, query, (item) => new OneOffJob(parseLive(RESOURCES.Job, item)))).items;
  };
  // A tree of edition 2 may still have Jobs from before it changed its edition.
  const lists = [
    listWith(PAASTA_LABEL.cluster, JOB_TYPE_LABEL),
    ...(run.edition === 2 ? [listWith(ALDENTE_LABEL.cluster, OWN_JOB_TYPE_LABEL)] : []),
  ];
  const items = (await Promise.all(lists)).flat();
  const jobs = items.filter((job) => job.isDeletableBy(run) && selection.includes(job));
  return {
    run,
    jobs: jobs.sort((left, right) =>
      (left.live.creationTimestamp ?? '').localeCompare(right.live.creationTimestamp ?? ''),
    ),
  };
}

/** Each name is a Job's, or `service.instance` for all of that instance's. Their pods go with them. */
export async function deleteJobs(
  client: KubeClient,
  names: readonly string[],
  options: TreeOptions & ApplyStepsOptions,
): Promise<Report> {
  const { run, jobs } = await listJobs(client, { ...options, selectors: [] });
  const isNamed = (job: JobWrapper, name: string): boolean => job.ref.name === name || job.id === name;
  const steps = [
    ...jobs
      .filter((job) => names.some((name) => isNamed(job, name)))
      .map(
        (job): Step => ({
          type: 'change',
          subject: 'resource',
          id: job.id,
          target: job.ref,
          action: 'delete',
          reason: job.ref.name,
          ...asOnePart('remove', job.deepDelete([])),
          prerequisites: [],
          restarts: 0,
        }),
      ),
    ...names
      .filter((name) => !jobs.some((job) => isNamed(job, name)))
      .map(
        (id): Step => ({
          type: 'invalid',
          subject: 'resource',
          id,
          reason: 'There is no such Job. "aldente job list" shows them.',
        }),
      ),
  ];
  return applySteps(client, run, steps, options);
}
