// A Deployment's conditions can outlive the template that they were about. Its ReplicaSets tell which ones hold.

import { PAASTA_LABEL } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import { textAt } from '../../values.js';
import { REVISION } from '../../wrappers/deployment.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';

/** The ReplicaSet of the current template. A pause or the strategy Recreate can put off its creation. */
export function currentReplicaSet(workload: WorkloadWrapper, sets: readonly LiveObject[]): LiveObject | undefined {
  if (!workload.isObserved) return undefined;
  return sets.find(
    ({ annotations, labels, ownerReferences }) =>
      ownerReferences[0]?.uid === workload.live.uid &&
      annotations[REVISION] === workload.live.annotations[REVISION] &&
      hasTemplateSha(workload, labels),
  );
}

export function hasTemplateSha({ template }: WorkloadWrapper, labels: Readonly<Record<string, string>>): boolean {
  return labels[PAASTA_LABEL.configSha] === textAt(template, 'metadata', 'labels', PAASTA_LABEL.configSha);
}

/** After a return to an earlier template, the condition names the ReplicaSet that stalled until a pod changes. */
export function isPastDeadline(workload: WorkloadWrapper, sets: readonly LiveObject[]): boolean {
  const progress = workload.condition('Progressing');
  if (!workload.isObserved || textAt(progress, 'reason') !== 'ProgressDeadlineExceeded') return false;
  const stalled = /^ReplicaSet "([^"]+)"/.exec(textAt(progress, 'message') ?? '')?.[1];
  if (stalled === undefined) return true;
  // The one that stalled may have been deleted since the Deployment was read.
  const current = currentReplicaSet(workload, sets);
  return current ? current.name === stalled : !sets.some(({ name }) => name === stalled);
}
