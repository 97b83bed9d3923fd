import type { Edition2Config } from '../../config/edition2/service.js';
import { ConfigError, isError } from '../../config/problem.js';
import { UserError } from '../../errors.js';
import type { Labels, PrimaryBundle } from '../../format/bundle.js';
import { withMainFirst } from '../../format/bundle.js';
import { jobTemplate } from '../../format/edition2/features/jobs.js';
import type { Edition2Rendering } from '../../format/edition2/render.js';
import { renderEdition2 } from '../../format/edition2/render.js';
import { selectorsIn } from '../../format/edition2/selectors.js';
import type { ClusterFacts } from '../../format/facts.js';
import { identityLabels } from '../../format/identity.js';
import { APP_LABEL } from '../../format/label-keys.js';
import { namesOfSecret } from '../../format/secret-names.js';
import type { KubeClient } from '../../kube/client.js';
import { RESOURCES } from '../../kube/resources.js';
import type { Problem } from '../../results.js';
import { MANUAL_RUN, OWN_JOB_TYPE_LABEL } from '../../status/jobs.js';
import { listOwnJobs } from '../../status/read/own.js';
import { listAt, numberAt, recordAt, stringsAt, textAt } from '../../values.js';
import { isUnfinished } from '../../wrappers/job.js';
import { refOf } from '../../wrappers/kinds.js';
import { getWorkload } from '../../wrappers/wrap.js';
import type { JobDraft, JobRequest } from './draft.js';
import { DEFAULT_DEADLINE_SECONDS, jobName, unmountedClaims } from './draft.js';

// Makes a one-off Job of edition 2. It has no config sha, no version and no `applied-to`, so no pass takes it for its
// own.

export async function draftEdition2Job(
  client: KubeClient,
  config: Edition2Config,
  facts: ClusterFacts,
  request: JobRequest,
): Promise<JobDraft> {
  if (request.keepRoutableIp) throw new UserError('--keep-routable-ip has no effect in edition 2', 'Leave it out.');
  const problems: Problem[] = [];
  const rendering = renderEdition2(config, facts, problems);
  if (!rendering || problems.some(isError)) throw new ConfigError(problems.filter(isError));
  const { bundle } = rendering;
  const { primary, namespace } = bundle;
  const { command, ttlSeconds, deadlineSeconds } = request;
  const isRun = primary.kind === 'CronJob' && command.length === 0;
  const own = isRun ? recordAt(primary, 'spec', 'jobTemplate') : {};
  if (request.wait && ['completions', 'parallelism'].some((field) => (numberAt(own, 'spec', field) ?? 1) > 1))
    throw new UserError(
      `A run of ${config.id} has several pods, and --wait follows one`,
      `Leave it out, and use "aldente logs ${config.id} -f".`,
    );

  const [liveSelectors] = await Promise.all([
    selectorsInUse(client, namespace),
    assertInputsDeployed(client, rendering, facts),
    isRun && assertNoOverlap(client, config, bundle),
  ]);
  const metadata = {
    name: jobName(primary.metadata.name.replaceAll('.', '-')),
    namespace,
    labels: {
      ...stringsAt(own, 'metadata', 'labels'),
      ...identityLabels(config, config),
      [APP_LABEL.managedBy]: 'aldente',
      [OWN_JOB_TYPE_LABEL]: request.jobLabel ?? 'one-off',
    },
    annotations: isRun ? { ...stringsAt(own, 'metadata', 'annotations'), [MANUAL_RUN]: 'manual' } : undefined,
  };
  const spec = {
    ...recordAt(own, 'spec'),
    activeDeadlineSeconds:
      deadlineSeconds ?? (isRun ? numberAt(own, 'spec', 'activeDeadlineSeconds') : DEFAULT_DEADLINE_SECONDS),
    backoffLimit: 0,
    ttlSecondsAfterFinished: ttlSeconds,
    template: jobTemplate(withMainFirst(primary), command.length > 0 ? command : undefined, [
      ...selectorsIn(config),
      ...liveSelectors,
    ]),
  };
  return {
    job: { apiVersion: 'batch/v1', kind: 'Job', metadata, spec },
    around: bundle,
    warnings: [...problems, ...unmountedClaims(config, listAt(primary, 'spec', 'volumeClaimTemplates'))],
  };
}

/** The namespace may also have the Services, PDBs and autoscaled workloads of other services and other tools. */
async function selectorsInUse(client: KubeClient, namespace: string): Promise<Labels[]> {
  const types = [RESOURCES.Service, RESOURCES.PodDisruptionBudget, RESOURCES.Deployment, RESOURCES.StatefulSet];
  const selectorIn = (item: unknown): Labels => ({
    ...stringsAt(item, 'spec', 'selector'),
    ...stringsAt(item, 'spec', 'selector', 'matchLabels'),
  });
  const lists = await Promise.all(types.map((type) => client.list(type, { namespace }, selectorIn)));
  return lists.flatMap(({ items }) => items);
}

/** Only a pass writes config files and secrets, and without them the pod would wait until its deadline. */
async function assertInputsDeployed(
  client: KubeClient,
  { bundle, secrets }: Edition2Rendering,
  facts: ClusterFacts,
): Promise<void> {
  const fix = `Run "aldente apply ${bundle.id}" first.`;
  const unsynced = secrets.find(
    (use) => use.form !== 'tls' && facts.signature(use.namespace, namesOfSecret(use).signature) === undefined,
  );
  if (unsynced) throw new UserError(`The secret ${unsynced.name} of ${bundle.id} is not in the cluster`, fix);
  const files = bundle.members.filter(({ kind }) => kind === 'ConfigMap').map(refOf);
  const found = await Promise.all(files.map((ref) => client.get(ref)));
  if (found.includes(undefined))
    throw new UserError(`A config file of ${bundle.id} is new or has changed, and is not in the cluster`, fix);
}

async function assertNoOverlap(
  client: KubeClient,
  target: Edition2Config,
  { id, namespace, primary }: PrimaryBundle,
): Promise<void> {
  if (textAt(primary, 'spec', 'concurrencyPolicy') === 'Allow') return;
  const cronJob = await getWorkload(client, refOf(primary));
  const jobs = await listOwnJobs(client, { namespace, target }, [id], cronJob?.id === id ? [cronJob] : []);
  const running = jobs.find(
    ({ job }) => isUnfinished(job) && (job.live.ownerReferences.length > 0 || MANUAL_RUN in job.live.annotations),
  );
  if (running)
    throw new UserError(
      `The runs of ${id} must not overlap, and ${running.job} has not ended`,
      'Wait for it, or delete it.',
    );
}
