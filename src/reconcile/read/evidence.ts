import PQueue from 'p-queue';
import type { Target } from '../../config/target.js';
import { identityOf } from '../../format/identity.js';
import { ALDENTE_LABEL } from '../../format/label-keys.js';
import { ignoreForbidden } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { LiveObject } from '../../kube/live.js';
import { parseLive } from '../../kube/live.js';
import type { ResourceType } from '../../kube/resources.js';
import { RESOURCES } from '../../kube/resources.js';
import { labelSelector } from '../../kube/selector.js';
import { WORKLOAD_TYPES } from '../../wrappers/wrap.js';
import { DEFAULT_CONCURRENCY } from '../apply/queue.js';
import type { Evidence, JobFinding, Question } from '../plan/evidence.js';
import { questionKey } from '../plan/evidence.js';
import { examineJob } from '../rollout/examine-job.js';

/** Reads the answers to the planner's questions. */
export async function answer(
  client: KubeClient,
  questions: readonly Question[],
  target: Target,
): Promise<Pick<Evidence, 'jobs' | 'claims' | 'elsewhere'>> {
  const [jobs, claims] = [new Map<string, JobFinding>(), new Map<string, readonly string[]>()];
  let elsewhere: string[] | undefined;
  const ask = async (question: Question): Promise<void> => {
    if (question.about === 'job') jobs.set(question.job.uid, await examineJob(client, question.job));
    else if (question.about === 'claims') claims.set(question.owner.uid, await claimsOf(client, question.owner));
    else elsewhere = await namespacesBeyondScope(client, target);
  };
  const distinct = new Map(questions.map((question) => [questionKey(question), question]));
  await new PQueue({ concurrency: DEFAULT_CONCURRENCY }).addAll(
    Array.from(distinct.values(), (each) => () => ask(each)),
  );
  return { jobs, claims, elsewhere };
}

/** An operator's resource may own claims itself, or through a StatefulSet that it has made. */
async function claimsOf(client: KubeClient, { uid, namespace }: LiveObject): Promise<string[]> {
  const list = async (type: ResourceType): Promise<LiveObject[]> =>
    (await client.list(type, { namespace, metadataOnly: true }, (item) => parseLive(type, item))).items;
  const lists = Promise.all([list(RESOURCES.PersistentVolumeClaim), list(RESOURCES.StatefulSet)]);
  // An account that is only for custom resources may list neither.
  const [claims = [], statefulSets = []] = (await lists.catch(ignoreForbidden)) ?? [];
  const ownedBy = (owners: readonly string[], objects: readonly LiveObject[]): LiveObject[] =>
    objects.filter(({ ownerReferences }) => ownerReferences.some((owner) => owners.includes(owner.uid)));
  return ownedBy([uid, ...ownedBy([uid], statefulSets).map((set) => set.uid)], claims).map(({ name }) => name);
}

/**
 * Finds the workloads of a tree whose `namespaces` have all been replaced, which leaves no record within them. An
 * account that lives in one of the namespaces was made for them, so nothing is asked outside.
 */
async function namespacesBeyondScope(client: KubeClient, { tree, cluster, namespaces }: Target): Promise<string[]> {
  const home = await client.accountNamespace();
  if (tree === undefined || (home !== undefined && namespaces?.includes(home))) return [];
  const labels = { labelSelector: labelSelector({ [ALDENTE_LABEL.tree]: tree }), metadataOnly: true };
  const search = async (namespace: string | undefined): Promise<string[]> => {
    const found: LiveObject[] = [];
    for (const type of WORKLOAD_TYPES)
      found.push(
        ...(await client.unscoped.list(type, { ...labels, namespace }, (item) => parseLive(type, item))).items,
      );
    return found.flatMap((live) => (identityOf(live.labels)?.cluster === cluster && live.namespace) || []);
  };
  const everywhere = await search(undefined).catch(ignoreForbidden);
  return everywhere ?? (home === undefined ? undefined : await search(home).catch(ignoreForbidden)) ?? [];
}
