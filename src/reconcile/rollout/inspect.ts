import { JOB_TYPE_LABEL } from '../../format/label-keys.js';
import { ignoreForbidden } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import { type LiveObject, parseLive } from '../../kube/live.js';
import { hasCondition, hasEnded, listPods, type Pod } from '../../kube/pods.js';
import { RESOURCES } from '../../kube/resources.js';
import { textAt } from '../../values.js';
import { StatefulSetWrapper } from '../../wrappers/stateful-set.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import type { RolloutQuestion, Verdict } from '../plan/evidence.js';
import { diagnosePod, eventsOf, explainPod } from './diagnose.js';
import { troubleOf } from './pod-trouble.js';
import { type Creation, creatorOf, refusalOf } from './refusal.js';
import { type RefusalVerdict, RefusalWatch } from './refusal-watch.js';
import { hasTemplateSha } from './replica-sets.js';
import { isComplete, isKept, judgeRollout, type UnreadyPod } from './verdict.js';

/** One look reads the events of at most this many of a workload's pods. */
const MOST_UNREADY_PODS = 5;

/** Looks at rollouts, and remembers between looks how long a controller has been refused. */
export class Inspector {
  private readonly refusals = new Map<string, RefusalWatch>();

  /** How a rollout stands. An account that may not read pods goes by the workload's status alone. */
  async inspect(client: KubeClient, question: RolloutQuestion, now: number): Promise<Verdict> {
    const { workload, limit } = question;
    const look = async (final: boolean): Promise<Verdict> => {
      // No pod of the new template exists before the controller has seen that.
      const verdict =
        workload.isObserved || final ? await this.look(client, question, now, final).catch(ignoreForbidden) : undefined;
      return verdict ?? judgeByStatus(workload, now, final);
    };
    // A cron line may first look long after the rollout, when the HPA is adding a pod or a node is being drained.
    if (limit !== 'timeout' || !workload.hasCompletedRollout) return look(limit !== 'none');
    const verdict = await look(false);
    return verdict.state === 'rolling' ? { state: 'complete' } : verdict;
  }

  /** With `final`, a rollout that isn't complete has failed, and the cause is looked for. */
  private async look(
    client: KubeClient,
    { workload, since }: RolloutQuestion,
    now: number,
    final: boolean,
  ): Promise<Verdict> {
    const pods = await podsOf(client, workload);
    if (isComplete(workload, pods, now, final)) return { state: 'complete' };
    const creation = { workload, pods, replicaSets: await replicaSetsOf(client, workload) };
    const unreadyPods = await unreadyPodsAmong(client, workload, pods, now);
    const refusal = await this.judgeRefusal(client, creation, since, now);
    const judgement = judgeRollout({ ...creation, unreadyPods, refusal, now }, final);
    if (judgement.state === 'rolling') return judgement;
    const { opening, unreadyPod, closing, mayRollBack } = judgement;
    const account = unreadyPod ? await explainPod(client, unreadyPod.pod, unreadyPod.trouble?.container) : [];
    return { state: 'failed', cause: [...opening, ...account, ...closing], mayRollBack };
  }

  private async judgeRefusal(
    client: KubeClient,
    creation: Creation,
    since: number | undefined,
    now: number,
  ): Promise<RefusalVerdict | undefined> {
    const { workload } = creation;
    const creator = creatorOf(creation);
    const refusal = creator && refusalOf(creation, await eventsOf(client, creator));
    // A pass from cron looks only once. A refusal that followed our write has stood since then.
    const stoodSince =
      since !== undefined && refusal?.time !== undefined && refusal.time >= since ? refusal.time : undefined;
    const watch = this.refusals.get(workload.live.uid) ?? new RefusalWatch(stoodSince);
    if (refusal) this.refusals.set(workload.live.uid, watch);
    else this.refusals.delete(workload.live.uid);
    // An old pod is stopped once a new one has been ready for `minReadySeconds`.
    const isRolling =
      workload.count('updatedReplicas') < workload.count('replicas') &&
      workload.count('availableReplicas') < workload.count('readyReplicas');
    return watch.look(client, workload.ref.namespace, refusal, now, isRolling);
  }
}

/** Those of a predecessor of another kind, of a Job, and the evicted are not its replicas. */
async function podsOf(client: KubeClient, workload: WorkloadWrapper): Promise<Pod[]> {
  const selector = `${workload.podSelector},!${JOB_TYPE_LABEL}`;
  const pods = await listPods(client, { namespace: workload.ref.namespace, labelSelector: selector });
  return pods.filter((pod) => workload.owns(pod) && !hasEnded(pod));
}

/** They are read only when the Deployment is paused or reports a failure. */
async function replicaSetsOf(client: KubeClient, workload: WorkloadWrapper): Promise<LiveObject[]> {
  const isInDoubt =
    workload.rolloutControl?.type === 'paused' ||
    workload.condition('ReplicaFailure') !== undefined ||
    textAt(workload.condition('Progressing'), 'status') === 'False';
  if (!isInDoubt) return [];
  const query = { namespace: workload.ref.namespace, labelSelector: workload.podSelector };
  return (await client.list(RESOURCES.ReplicaSet, query, (item) => parseLive(RESOURCES.ReplicaSet, item))).items;
}

async function unreadyPodsAmong(
  client: KubeClient,
  workload: WorkloadWrapper,
  pods: readonly Pod[],
  now: number,
): Promise<UnreadyPod[]> {
  const unready = pods.filter((pod) => !pod.metadata.deletionTimestamp && !hasCondition(pod, 'Ready'));
  const revision = unready.length > 0 ? await workload.currentRevision(client) : undefined;
  if (!revision) return [];
  const isNew = ({ metadata: { labels } }: Pod): boolean =>
    labels[revision[0]] === revision[1] && hasTemplateSha(workload, labels);
  // An old pod's crashes may be just what this rollout mends, unless the rollout leaves that pod or waits for it.
  const waitsForEach = workload instanceof StatefulSetWrapper && workload.waitsForEachPod;
  const urgencyOf = (pod: Pod): number => {
    const trouble = troubleOf(pod, [], now);
    return trouble ? 1 + Number(trouble.isFatal) : 0;
  };
  const worst = unready
    .filter((pod) => waitsForEach || isNew(pod) || isKept(workload, pod))
    .sort((left, right) => urgencyOf(right) - urgencyOf(left))
    .slice(0, MOST_UNREADY_PODS);
  return Promise.all(
    worst.map(async (pod) => ({ pod, isNew: isNew(pod), trouble: await diagnosePod(client, pod, now) })),
  );
}

function judgeByStatus(workload: WorkloadWrapper, now: number, final: boolean): Verdict {
  if (workload.isRolledOut) return { state: 'complete' };
  if (!final) return { state: 'rolling', why: undefined };
  const judgement = judgeRollout(
    { workload, pods: [], replicaSets: [], unreadyPods: [], refusal: undefined, now },
    true,
  );
  return judgement.state === 'rolling'
    ? judgement
    : { state: 'failed', cause: [...judgement.opening, ...judgement.closing], mayRollBack: judgement.mayRollBack };
}
