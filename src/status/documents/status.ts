import { desiredCount } from '../counts.js';
import { errorMessageOf, type Observation } from '../observation.js';
import { unixSeconds } from '../time.js';
import { type Version, versionsOf } from '../versions.js';
import { type AutoscalingStatus, autoscalingStatus } from './autoscaling.js';
import { type MeshPart, meshPart } from './mesh.js';
import { type PodDocument, podDocument } from './pod.js';

export interface VersionDocument {
  readonly name: string;
  readonly namespace: string | undefined;
  readonly type: string;
  readonly replicas: number;
  readonly ready_replicas: number;
  readonly create_timestamp: number | null;
  readonly git_sha: string | null;
  readonly config_sha: string | null;
  readonly image_version: string | null;
  /** The image that runs, if that isn't the one that `git_sha` tells of. */
  readonly edited_image?: string | undefined;
  readonly container_port: number | null;
  readonly pods: readonly PodDocument[];
}

export interface StatusDocument extends MeshPart {
  readonly app_name: string;
  readonly desired_state: string;
  readonly desired_instances: number;
  readonly bounce_method: string;
  readonly versions: readonly VersionDocument[];
  readonly autoscaling_status?: AutoscalingStatus | undefined;
  readonly error_message?: string | undefined;
}

export function statusDocument(seen: Observation): StatusDocument {
  const { config, workload, bounceMethod } = seen.wanted;
  return {
    app_name: workload.name,
    desired_state: config.release.desiredState,
    desired_instances: desiredCount(seen),
    bounce_method: bounceMethod,
    versions: (versionsOf(seen) ?? []).map((version) => versionDocument(seen, version)),
    ...meshPart(seen.mesh),
    autoscaling_status: autoscalingStatus(seen),
    error_message: errorMessageOf(seen.errors),
  };
}

function versionDocument(
  seen: Observation,
  { live, code, pods, replicas, ready, editedImage }: Version,
): VersionDocument {
  return {
    name: live.name,
    namespace: live.namespace,
    type: live.type.kind,
    replicas,
    ready_replicas: ready,
    create_timestamp: unixSeconds(live.creationTimestamp),
    git_sha: code.gitSha ?? null,
    config_sha: code.configSha ?? null,
    image_version: code.imageVersion ?? null,
    edited_image: editedImage,
    container_port: seen.wanted.port ?? null,
    pods: pods.map((pod) => podDocument(seen, pod)),
  };
}
