import type { LiveObject } from '../kube/live.js';
import { hasCondition, type Pod } from '../kube/pods.js';
import { groupBy, numberAt, stringsAt, textAt } from '../values.js';
import { codeInLabels, codeOfPod, codeRunBy, isHistory, REVISION_LABEL } from './code.js';
import type { Code } from './code-version.js';
import { editedImageIn, editedImageOfWorkload } from './drift.js';
import type { Observation } from './observation.js';

/** A ReplicaSet or a ControllerRevision, with its pods. */
export interface Version {
  readonly live: LiveObject;
  readonly code: Code;
  readonly pods: readonly Pod[];
  readonly replicas: number;
  readonly ready: number;
  /** The image of its main container, if that isn't the one that its labels tell of. */
  readonly editedImage: string | undefined;
}

/** The versions oldest first, or `undefined` if they could not be read. A pod that belongs to none is left out. */
export function versionsOf(seen: Observation): Version[] | undefined {
  const { revisions, pods } = seen;
  if (revisions === undefined || pods === undefined) return undefined;
  const byAge = revisions.toSorted((left, right) => createdAt(left) - createdAt(right));
  const sets = byAge.filter(isReplicaSet).map((live) => ofReplicaSet(seen, live, pods));
  const history = byAge.filter((live) => !isReplicaSet(live));
  return [
    ...sets.filter(({ replicas, ready, pods }) => replicas > 0 || ready > 0 || pods.length > 0),
    ...ofHistory(seen, history, pods).filter(({ live, pods }) => pods.length > 0 || !isHistory(seen, live)),
  ];
}

export function isReplicaSet({ type }: LiveObject): boolean {
  return type.kind === 'ReplicaSet';
}

export function replicaCounts({ spec, status }: LiveObject): { replicas: number; ready: number } {
  return { replicas: numberAt(spec, 'replicas') ?? 0, ready: numberAt(status, 'readyReplicas') ?? 0 };
}

/** The one that the workload is heading for comes first: after a rollback, that isn't the youngest. */
export function newestFirst(seen: Observation, versions: readonly Version[]): Version[] {
  const { workload } = seen;
  const inTemplate = codeInLabels(
    seen.wanted.config.edition === 1 ? stringsAt(workload?.template, 'metadata', 'labels') : {},
  );
  const ofWorkload = workload ? codeRunBy(seen, workload.live) : {};
  const isWanted = ({ live, code }: Version): boolean =>
    live.namespace === workload?.live.namespace &&
    (['gitSha', 'configSha'] as const).every((sha) => code[sha] === (inTemplate[sha] ?? ofWorkload[sha]));
  const image = editedImageOfWorkload(seen);
  const likeness = (version: Version): number => (isWanted(version) ? 1 + Number(version.editedImage === image) : 0);
  return versions.toReversed().sort((left, right) => likeness(right) - likeness(left));
}

/** A commit is cut to eight characters. An image's tag is left whole. */
export function shortSha(sha: string): string {
  return /^[0-9a-f]{9,}$/.test(sha) ? sha.slice(0, 8) : sha;
}

export function versionName({ gitSha, imageVersion }: Code): string {
  return `${shortSha(gitSha ?? 'unknown')}${imageVersion ? ` (${imageVersion})` : ''}`;
}

export function versionNameOf({ code, editedImage }: Pick<Version, 'code' | 'editedImage'>): string {
  return editedImage ?? versionName(code);
}

function ofReplicaSet(seen: Observation, live: LiveObject, all: readonly Pod[]): Version {
  const pods = all.filter(
    ({ metadata }) =>
      metadata.namespace === live.namespace &&
      metadata.ownerReferences.some(({ kind, name }) => kind === 'ReplicaSet' && name === live.name),
  );
  return {
    live,
    code: codeRunBy(seen, live),
    pods,
    ...replicaCounts(live),
    editedImage: editedImageIn(seen, live.labels, live.spec.template),
  };
}

/** Revisions with the same shas and image are one version, which the youngest stands for. */
function ofHistory(seen: Observation, revisions: readonly LiveObject[], all: readonly Pod[]): Version[] {
  const madeFrom = ({ metadata }: Pod, { name }: LiveObject): boolean => metadata.labels[REVISION_LABEL] === name;
  const podsByRevision = groupBy(all, (pod) => {
    const shas = shasOf(codeOfPod(seen, pod));
    const alike = revisions.filter(
      (live) => live.namespace === pod.metadata.namespace && shasOf(codeRunBy(seen, live)) === shas,
    );
    return alike.find((live) => madeFrom(pod, live)) ?? alike.at(-1);
  });
  // A revision's template isn't read, so its image is known from its pods, or from the workload.
  const each = revisions.map((live) => {
    const pods = podsByRevision.get(live) ?? [];
    const isCurrent = live.name === textAt(seen.workload?.live.status, 'updateRevision');
    return {
      live,
      code: codeRunBy(seen, live),
      pods,
      editedImage: editedImageIn(seen, live.labels, isCurrent ? seen.workload?.template : pods[0]),
    };
  });
  const groups = groupBy(each, ({ live, code, editedImage }) => `${live.namespace}/${shasOf(code)}/${editedImage}`);
  return [...groups.values()].flatMap((alike) => {
    const pods = alike.flatMap((revision) => revision.pods);
    const ready = pods.filter((pod) => hasCondition(pod, 'Ready')).length;
    return alike.slice(-1).map((youngest) => ({ ...youngest, pods, replicas: pods.length, ready }));
  });
}

function shasOf({ gitSha, configSha }: Code): string {
  return `${gitSha}/${configSha}`;
}

function createdAt({ creationTimestamp }: LiveObject): number {
  return creationTimestamp ? Date.parse(creationTimestamp) : 0;
}
