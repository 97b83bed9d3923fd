import type { LiveObject } from '../../kube/live.js';
import { hasCondition, type Pod } from '../../kube/pods.js';
import { codeOfPod, codeRunBy } from '../code.js';
import type { Code } from '../code-version.js';
import type { Observation } from '../observation.js';
import { unixSeconds } from '../time.js';
import { isReplicaSet, replicaCounts } from '../versions.js';
import { type AutoscalingStatus, autoscalingStatus } from './autoscaling.js';
import { type BounceDocument, bounceDocument, workloadOf } from './bounce.js';
import { type MeshPart, meshPart } from './mesh.js';
import { type EventDocument, eventDocuments, type Tail, tailOf } from './pod.js';

interface Shas {
  readonly git_sha: string | null;
  readonly config_sha: string | null;
}

export interface ReplicaSetSummary extends Shas {
  readonly name: string;
  readonly replicas: number;
  readonly ready_replicas: number;
  readonly create_timestamp: number | null;
}

export interface PodSummary extends Shas {
  readonly name: string;
  readonly host: string;
  readonly phase: string | null;
  readonly ready: boolean;
  readonly reason: string | null;
  readonly message: string | null;
  readonly deployed_timestamp: number | null;
  readonly delete_timestamp: number | null;
  readonly events: readonly EventDocument[];
  readonly containers: readonly { readonly name: string; readonly tail_lines: Tail }[];
}

export interface SummaryDocument extends BounceDocument, MeshPart {
  readonly app_id: string;
  readonly namespace: string | undefined;
  readonly create_timestamp: number | null;
  readonly bounce_method: string;
  readonly deploy_status_message: '';
  readonly evicted_count: number;
  readonly replicasets: readonly ReplicaSetSummary[];
  readonly pods: readonly PodSummary[];
  readonly autoscaling_status?: AutoscalingStatus | undefined;
}

/** It lists the pods whose details were read. */
export function summaryDocument(seen: Observation): SummaryDocument {
  const { live } = workloadOf(seen);
  const { revisions = [], pods = [] } = seen;
  return {
    app_id: live.name,
    namespace: live.namespace,
    create_timestamp: unixSeconds(live.creationTimestamp),
    bounce_method: seen.wanted.bounceMethod,
    ...bounceDocument(seen),
    deploy_status_message: '',
    evicted_count: pods.filter(({ status }) => status.reason === 'Evicted').length,
    replicasets: revisions.filter(isReplicaSet).map((live) => replicaSetSummary(seen, live)),
    pods: pods.filter((pod) => seen.details?.has(pod)).map((pod) => podSummary(seen, pod)),
    ...meshPart(seen.mesh),
    autoscaling_status: autoscalingStatus(seen),
  };
}

function replicaSetSummary(seen: Observation, live: LiveObject): ReplicaSetSummary {
  const { replicas, ready } = replicaCounts(live);
  const created = unixSeconds(live.creationTimestamp);
  return {
    name: live.name,
    replicas,
    ready_replicas: ready,
    create_timestamp: created,
    ...shasOf(codeRunBy(seen, live)),
  };
}

function podSummary(seen: Observation, pod: Pod): PodSummary {
  const { metadata, spec, status } = pod;
  return {
    name: metadata.name,
    host: spec.nodeName ? (seen.hostnames?.get(spec.nodeName) ?? spec.nodeName) : 'NotScheduled',
    phase: status.phase ?? null,
    ready: hasCondition(pod, 'Ready'),
    reason: status.reason ?? null,
    message: status.message ?? null,
    ...shasOf(codeOfPod(seen, pod)),
    deployed_timestamp: unixSeconds(metadata.creationTimestamp),
    delete_timestamp: unixSeconds(metadata.deletionTimestamp),
    events: eventDocuments(seen, pod, 'all'),
    containers: status.containerStatuses.map((container) => ({
      name: container.name,
      tail_lines: tailOf(seen, pod, container),
    })),
  };
}

function shasOf({ gitSha, configSha }: Code): Shas {
  return { git_sha: gitSha ?? null, config_sha: configSha ?? null };
}
