import { UserError } from '../../errors.js';
import type { LiveObject } from '../../kube/live.js';
import { describeRef } from '../../kube/resources.js';
import { byCodePoint } from '../../values.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import { codeOfPod, codeRunBy, isHistory } from '../code.js';
import type { Code } from '../code-version.js';
import { type DeployStatus, deployStatus, desiredCount, expectedCount } from '../counts.js';
import { OperationFailed } from '../failure.js';
import { errorMessageOf, type Observation } from '../observation.js';
import { isReplicaSet, replicaCounts } from '../versions.js';

type ActiveVersion = readonly [gitSha: string, imageVersion: string | null, configSha: string];

export interface BounceDocument {
  readonly expected_instance_count: number;
  readonly desired_state: string;
  readonly running_instance_count: number;
  readonly deploy_status: DeployStatus;
  readonly active_shas: readonly (readonly [gitSha: string, configSha: string])[];
  readonly active_versions: readonly ActiveVersion[];
  /** The count is above 1 while a bounce is under way. */
  readonly app_count: number;
  readonly error_message?: string | undefined;
}

export function workloadOf({ wanted, workload, errors }: Observation): WorkloadWrapper {
  const { config } = wanted;
  if (workload) return workload;
  if (workload === undefined) throw new UserError(`${config.id}: ${errorMessageOf(errors)}`);
  throw new OperationFailed(
    `${config.id}: ${describeRef(wanted.workload)} was not found`,
    `"aldente apply ${config.id}" creates it.`,
  );
}

/** Pods count towards the versions, if pods were read. */
export function bounceDocument(seen: Observation): BounceDocument {
  const workload = workloadOf(seen);
  const revisions = (seen.revisions ?? []).filter((live) => isActive(live) && !isHistory(seen, live));
  const codes = [
    ...[workload.live, ...revisions].map((live) => codeRunBy(seen, live)),
    ...(seen.pods ?? []).map((pod) => codeOfPod(seen, pod)),
  ];
  const versions = distinct(codes.flatMap((code) => versionIn(seen, code)));
  return {
    expected_instance_count: expectedCount(seen),
    desired_state: seen.wanted.config.release.desiredState,
    running_instance_count: workload.count('readyReplicas'),
    deploy_status: deployStatus(workload, desiredCount(seen)),
    active_shas: distinct(versions.map(([gitSha, , configSha]) => [gitSha, configSha] as const)),
    active_versions: versions,
    app_count: versions.length,
    error_message: errorMessageOf(seen.errors),
  };
}

function isActive(revision: LiveObject): boolean {
  const { replicas, ready } = replicaCounts(revision);
  return !isReplicaSet(revision) || replicas > 0 || ready > 0;
}

function versionIn({ wanted }: Observation, { gitSha, imageVersion, configSha }: Code): ActiveVersion[] {
  if (gitSha === undefined || configSha === undefined) return [];
  const commit = wanted.config.edition === 1 ? gitSha.replace(/^git/, '') : gitSha;
  return [[commit, imageVersion ?? null, configSha.replace(/^config/, '')]];
}

/** The result is sorted, so that a poller sees no change where there is none. */
function distinct<T>(tuples: readonly T[]): T[] {
  const byText = new Map(tuples.map((tuple) => [JSON.stringify(tuple), tuple]));
  return [...byText].sort(([left], [right]) => byCodePoint(left, right)).map(([, tuple]) => tuple);
}
