import { isFrozenConfig, isManifestsConfig } from '../../config/instance.js';
import { ConfigError, isError } from '../../config/problem.js';
import { Selection } from '../../config/selector.js';
import { UserError } from '../../errors.js';
import { namespaceFor } from '../../format/edition2/features/identity.js';
import { KeyScope } from '../../format/edition2/key-scope.js';
import { namespaceOf } from '../../format/frozen/names.js';
import { labelValue } from '../../format/names.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { ObjectRef } from '../../kube/resources.js';
import type { TreeOptions } from '../../options.js';
import { asOnePart } from '../../reconcile/plan/parts.js';
import { assertRightCluster } from '../../reconcile/plan/plan.js';
import { missingFromNamespace, rivalRole, roleOf, updateServiceAccount } from '../../reconcile/plan/prerequisites.js';
import type { Change, Step } from '../../reconcile/plan/step.js';
import { ClusterReader } from '../../reconcile/read/cluster.js';
import { Controls } from '../../reconcile/read/controls.js';
import { readSelected } from '../../reconcile/read/tree.js';
import type { Report } from '../../results.js';
import { assertInReach } from '../../status/reach.js';
import { refOf } from '../../wrappers/kinds.js';
import { creation } from '../../wrappers/update.js';
import type { ApplyStepsOptions } from '../apply-steps.js';
import { applySteps } from '../apply-steps.js';
import type { JobObject, JobRequest } from './draft.js';
import { draftFrozenJob } from './draft.js';
import { draftEdition2Job } from './edition2.js';

export interface JobOptions extends TreeOptions, JobRequest, ApplyStepsOptions {
  readonly sharedCluster?: boolean | undefined;
}

export interface JobStart {
  readonly job: JobObject;
  readonly report: Report;
  /** The create failed without a clear refusal, so the Job may be there all the same. */
  readonly isInDoubt: boolean;
}

export async function startJob(client: KubeClient, id: string, options: JobOptions): Promise<JobStart> {
  if (
    options.jobLabel !== undefined &&
    (labelValue(options.jobLabel) !== options.jobLabel || options.jobLabel === '')
  ) {
    throw new UserError(`${JSON.stringify(options.jobLabel)} cannot be a label value`, 'Use letters, digits, - and _.');
  }
  const { services, run } = await readSelected(options, new Selection([id]));
  const loaded = services.flatMap(({ instances }) => instances).find((instance) => instance.id === id);
  const errors = (loaded ?? services[0])?.problems.filter(isError) ?? [];
  if (errors.length > 0) throw new ConfigError(errors);
  if (loaded?.status !== 'ok') {
    throw loaded?.status === 'skipped'
      ? new UserError(`${id} has no image to run: ${loaded.reason}`, 'Deploy it first.')
      : new UserError(`${JSON.stringify(id)} is not one instance`, 'Write SERVICE.INSTANCE.');
  }

  const { config } = loaded;
  if (isManifestsConfig(config))
    throw new UserError(`${id} has no image to run`, 'Name an instance of kubernetes.yaml.');
  const namespace = isFrozenConfig(config) ? namespaceOf(config) : namespaceFor(config, new KeyScope(config, []));
  assertInReach(run, namespace, id);
  const reader = new ClusterReader(client, run);
  await Promise.all([reader.readSignatures([loaded]), reader.readSample()]);
  const { snapshot } = reader;
  if (!options.sharedCluster)
    assertRightCluster(
      run,
      snapshot.managedWorkloads().map(({ live }) => live),
    );

  const controls = new Controls(snapshot, run, Date.now());
  const {
    job: body,
    around,
    warnings,
  } = isFrozenConfig(config)
    ? draftFrozenJob(config, controls, options)
    : await draftEdition2Job(client, config, controls, options);
  await reader.readPrerequisites(around);
  const context = { target: run, snapshot, allRendered: false };
  const rival = rivalRole(around, context);
  if (rival)
    throw new UserError(`The ServiceAccount of ${roleOf(around)} has the role ${rival}`, 'Rename one of the roles.');

  const ref = refOf(body);
  const create: Change = {
    type: 'change',
    subject: 'resource',
    id,
    target: ref,
    action: 'create',
    ...asOnePart('template', creation(ref, body)),
    prerequisites: [...missingFromNamespace(namespace, context), ...updateServiceAccount(around, context).writes],
    restarts: 0,
    problems: [...loaded.problems, ...warnings],
  };
  // The name is ours alone, so a conflict means that an earlier try got through.
  const replan = async (): Promise<Step> =>
    (await client.get(ref)) ? { type: 'unchanged', subject: 'resource', id } : create;
  const report = await applySteps(client, run, [create], { ...options, replan });
  return { job: body, report, isInDoubt: !report.ok && (await mayExist(client, ref)) };
}

/** An account that may not read Jobs is taken to have been refused the create too. */
function mayExist(client: KubeClient, ref: ObjectRef): Promise<boolean> {
  return client.get(ref).then(
    (found) => found !== undefined,
    (error: unknown) => !(error instanceof ApiError && error.isForbiddenByRbac),
  );
}
