import type { Labels } from '../format/bundle.js';
import { templatePath } from '../format/bundle.js';
import { PAASTA_LABEL } from '../format/label-keys.js';
import type { LiveObject } from '../kube/live.js';
import type { Pod } from '../kube/pods.js';
import { currentReplicaSet } from '../reconcile/rollout/replica-sets.js';
import { at, listAt, textAt } from '../values.js';
import { type Code, tagOf } from './code-version.js';
import type { Observation } from './observation.js';

export const REVISION_LABEL = 'controller-revision-hash';

export function codeInLabels(labels: Readonly<Labels>): Code {
  return {
    gitSha: labels[PAASTA_LABEL.gitSha],
    imageVersion: labels[PAASTA_LABEL.imageVersion],
    configSha: labels[PAASTA_LABEL.configSha],
  };
}

/** `live` is a workload, a ReplicaSet or a ControllerRevision. */
export function codeRunBy(seen: Observation, live: LiveObject): Code {
  if (seen.wanted.config.edition === 1) return codeInLabels(live.labels);
  const { workload } = seen;
  const image = mainImageIn(seen, at(live, ...templatePath(live.type.kind)));
  const isCurrent =
    live.uid === workload?.live.uid ||
    (isNewestRevision(seen, live) && image === mainImageIn(seen, workload?.template));
  return { gitSha: tagOf(image), configSha: isCurrent ? workload?.configSha : live.name.split('-').at(-1) };
}

export function codeOfPod(seen: Observation, { metadata }: Pod): Code {
  if (seen.wanted.config.edition === 1) return codeInLabels(metadata.labels);
  const name = metadata.labels[REVISION_LABEL] ?? metadata.ownerReferences[0]?.name;
  const revision = seen.revisions?.find((live) => live.namespace === metadata.namespace && live.name === name);
  return revision ? codeRunBy(seen, revision) : {};
}

/** Whether a StatefulSet keeps this revision only so that it can be rolled back to. Edition 1 keeps no history. */
export function isHistory({ wanted, workload }: Observation, { type, name }: LiveObject): boolean {
  const inUse = ['currentRevision', 'updateRevision'].map((field) => textAt(workload?.live.status, field));
  return wanted.config.edition === 2 && type.kind === 'ControllerRevision' && !inUse.includes(name);
}

function isNewestRevision({ workload }: Observation, live: LiveObject): boolean {
  if (!workload?.isObserved || live.ownerReferences[0]?.uid !== workload.live.uid) return false;
  return (
    live.name === textAt(workload.live.status, 'updateRevision') || currentReplicaSet(workload, [live]) !== undefined
  );
}

/** `template` may also be a pod. */
export function mainImageIn({ wanted }: Observation, template: unknown): string | undefined {
  const containers = listAt(template, 'spec', 'containers');
  const main = containers.find((container) => textAt(container, 'name') === wanted.mainContainer);
  // In edition 2 the config may have renamed the container.
  return textAt(main ?? (wanted.config.edition === 2 ? containers[0] : undefined), 'image');
}
