import { CANARY } from '../../format/label-keys.js';
import type { KubeClient } from '../../kube/client.js';
import type { KubeEvent } from '../../kube/events.js';
import { isStarting, statusWord } from '../../kube/pod-status.js';
import type { Pod } from '../../kube/pods.js';
import { allContainers, conditionOf, hasCondition } from '../../kube/pods.js';
import { eventsOf } from '../../reconcile/rollout/diagnose.js';
import { troubleOf } from '../../reconcile/rollout/pod-trouble.js';
import { codeOfPod, mainImageIn } from '../../status/code.js';
import { tagOf } from '../../status/code-version.js';
import { restartedRecently } from '../../status/containers.js';
import type { Observation } from '../../status/observation.js';
import type { InstancePod } from '../../status/read/pods.js';
import { replicaOf } from '../../status/replicas.js';
import { versionName } from '../../status/versions.js';
import type { PodRow } from '../api.js';

const MOST_PODS = 200;
const WORST_FIRST: readonly PodRow['health'][] = ['failing', 'warning', 'starting', 'healthy', 'ended'];

/** Manifests have no observation. */
export function podRows(
  client: KubeClient,
  pods: readonly InstancePod[],
  seen: Observation | undefined,
  now: number,
): Promise<PodRow[]> {
  const shown = pods
    .map((found) => ({ ...found, health: healthOf(found, seen, now) }))
    .sort((left, right) => WORST_FIRST.indexOf(left.health) - WORST_FIRST.indexOf(right.health))
    .slice(0, MOST_PODS);
  return Promise.all(
    shown.map(async ({ pod, isOfJob, health }): Promise<PodRow> => {
      const { metadata, spec } = pod;
      const isFine = health === 'healthy' || health === 'ended';
      const gitSha = tagOf(seen ? mainImageIn(seen, pod) : spec.containers[0]?.image);
      return {
        name: metadata.name,
        namespace: metadata.namespace,
        status: statusWord(pod),
        health,
        ready: hasCondition(pod, 'Ready'),
        restarts: allContainers(pod).reduce((sum, { restartCount }) => sum + restartCount, 0),
        created: metadata.creationTimestamp ?? undefined,
        node: spec.nodeName,
        version: versionName(seen?.wanted.config.edition === 1 ? codeOfPod(seen, pod) : { gitSha }),
        role: isOfJob ? 'job' : CANARY in metadata.labels ? 'canary' : 'replica',
        containers: [...spec.containers, ...spec.initContainers].map(({ name }) => name),
        cause: isFine ? undefined : causeOf(pod, await eventsOf(client, { kind: 'Pod', ...metadata }), now),
      };
    }),
  );
}

function healthOf({ pod, isOfJob }: InstancePod, seen: Observation | undefined, now: number): PodRow['health'] {
  if (pod.status.phase === 'Succeeded' || pod.metadata.deletionTimestamp !== undefined) return 'ended';
  if (conditionOf(pod, 'PodScheduled')?.reason === 'Unschedulable') return 'failing';
  const word = statusWord(pod);
  if (isStarting(word)) return 'starting';
  if (word !== 'Running') return 'failing';
  if (hasCondition(pod, 'Ready'))
    return allContainers(pod).some((container) => restartedRecently(container, now)) ? 'warning' : 'healthy';
  return seen && !isOfJob && replicaOf(seen, pod).unhealthy ? 'failing' : 'starting';
}

function causeOf(pod: Pod, events: readonly KubeEvent[], now: number): string | undefined {
  const scheduled = conditionOf(pod, 'PodScheduled');
  const crashed = allContainers(pod).find((container) => restartedRecently(container, now));
  const exit = crashed?.lastState.terminated;
  const trouble = troubleOf(pod, events, now);
  if (trouble) return exit?.reason === 'OOMKilled' ? `${trouble.error} (OOMKilled)` : trouble.error;
  return (
    pod.status.message ??
    (scheduled?.status === 'False' ? scheduled.message : undefined) ??
    (exit && `${crashed.name} exited with ${exit.exitCode} (${exit.reason ?? 'no reason given'}), and was restarted`) ??
    events.findLast(({ type }) => type === 'Warning')?.message
  );
}
