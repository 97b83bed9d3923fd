import { LABEL } from '../format/label-keys.js';
import { type LiveObject, numberAt, textAt } from '../kube/live.js';
import { hasCondition, type Pod } from '../kube/pods.js';
import { groupBy } from '../values.js';
import type { Observation } from './observation.js';

type Labels = Readonly<Record<string, string | undefined>>;

/** A ReplicaSet or a ControllerRevision, with its pods. */
export interface Version {
  readonly live: LiveObject;
  readonly pods: readonly Pod[];
  readonly replicas: number;
  readonly ready: number;
}

/** Oldest first; `undefined` if they could not be read. A pod that belongs to none is left out. */
export function versionsOf({ revisions, pods }: Observation): Version[] | undefined {
  if (revisions === undefined || pods === undefined) return undefined;
  const byAge = revisions.toSorted((left, right) => createdAt(left) - createdAt(right));
  const sets = byAge.filter(isReplicaSet).map((live) => ofReplicaSet(live, pods));
  const history = groupBy(
    byAge.filter((live) => !isReplicaSet(live)),
    ({ namespace, labels }) => `${namespace}/${shasOf(labels)}`,
  );
  return [
    ...sets.filter(({ replicas, ready, pods }) => replicas > 0 || ready > 0 || pods.length > 0),
    ...[...history.values()].flatMap((alike) => alike.slice(-1)).map((live) => ofRevision(live, pods)),
  ];
}

export function isReplicaSet({ type }: LiveObject): boolean {
  return type.kind === 'ReplicaSet';
}

export function replicaCounts({ spec, status }: LiveObject): { replicas: number; ready: number } {
  return { replicas: numberAt(spec, 'replicas') ?? 0, ready: numberAt(status, 'readyReplicas') ?? 0 };
}

/** The one that the workload is heading for comes first: after a rollback, that isn't the youngest. */
export function newestFirst({ workload }: Observation, versions: readonly Version[]): Version[] {
  const wanted = (label: string): string | undefined =>
    textAt(workload?.template, 'metadata', 'labels', label) ?? workload?.live.labels[label];
  const isWanted = ({ live }: Version): boolean =>
    live.namespace === workload?.live.namespace &&
    [LABEL.gitSha, LABEL.configSha].every((label) => live.labels[label] === wanted(label));
  return versions.toReversed().sort((left, right) => Number(isWanted(right)) - Number(isWanted(left)));
}

/** A commit is cut to eight characters. An image's tag is left whole. */
export function shortSha(sha: string): string {
  return /^[0-9a-f]{9,}$/.test(sha) ? sha.slice(0, 8) : sha;
}

export function versionName(gitSha: string | undefined, imageVersion: string | undefined): string {
  return `${shortSha(gitSha ?? 'unknown')}${imageVersion ? ` (${imageVersion})` : ''}`;
}

export function versionNameOf({ labels }: LiveObject): string {
  return versionName(labels[LABEL.gitSha], labels[LABEL.imageVersion]);
}

function ofReplicaSet(live: LiveObject, all: readonly Pod[]): Version {
  const pods = all.filter(
    ({ metadata }) =>
      metadata.namespace === live.namespace &&
      metadata.ownerReferences.some(({ kind, name }) => kind === 'ReplicaSet' && name === live.name),
  );
  return { live, pods, ...replicaCounts(live) };
}

function ofRevision(live: LiveObject, all: readonly Pod[]): Version {
  const pods = all.filter(
    ({ metadata }) => metadata.namespace === live.namespace && shasOf(metadata.labels) === shasOf(live.labels),
  );
  return { live, pods, replicas: pods.length, ready: pods.filter((pod) => hasCondition(pod, 'Ready')).length };
}

function shasOf(labels: Labels): string {
  return `${labels[LABEL.gitSha]}/${labels[LABEL.configSha]}`;
}

function createdAt({ creationTimestamp }: LiveObject): number {
  return creationTimestamp ? Date.parse(creationTimestamp) : 0;
}
