import type { LiveObject } from '../../kube/live.js';
import { conditionOf, type Pod } from '../../kube/pods.js';
import { describeSpan, numberAt } from '../../values.js';
import { StatefulSetWrapper } from '../../wrappers/stateful-set.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import { mayCrashAgain, type PodTrouble } from './pod-trouble.js';
import { podNamesOf } from './refusal.js';
import type { RefusalVerdict } from './refusal-watch.js';
import { isPastDeadline } from './replica-sets.js';

/** A pod that isn't ready, and that the rollout can't end without. */
export interface UnreadyPod {
  readonly pod: Pod;
  readonly isNew: boolean;
  readonly trouble: PodTrouble | undefined;
}

export interface RolloutFacts {
  readonly workload: WorkloadWrapper;
  readonly pods: readonly Pod[];
  readonly replicaSets: readonly LiveObject[];
  readonly unreadyPods: readonly UnreadyPod[];
  readonly refusal: RefusalVerdict | undefined;
  readonly now: number;
}

export type Judgement =
  | { readonly state: 'rolling'; readonly why: string | undefined }
  | {
      readonly state: 'failed';
      /** The account of the `unreadyPod`, which takes more reading, goes between these two. */
      readonly opening: readonly string[];
      readonly closing: readonly string[];
      readonly unreadyPod: UnreadyPod | undefined;
      readonly mayRollBack: boolean;
    };

/** When the time is up, a container that has come back from a crash gets the benefit of the doubt. */
export function isComplete(workload: WorkloadWrapper, pods: readonly Pod[], now: number, final: boolean): boolean {
  const isSteady = final || !pods.some((pod) => mayCrashAgain(pod, now));
  return workload.isRolledOut && pods.length <= workload.replicas && isSteady;
}

/** A paused Deployment still scales, so a pause is in the way only while some pod has an old template. */
export function isStuckOnPause(workload: WorkloadWrapper, replicaSets: readonly LiveObject[]): boolean {
  if (workload.rolloutControl?.type !== 'paused' || !workload.isObserved) return false;
  const hasNothingToScale = workload.replicas > 0 && replicaSets.length === 0;
  return workload.count('updatedReplicas') < workload.count('replicas') || hasNothingToScale;
}

/** Whether OnDelete or a partition keeps the new template from this pod. */
export function isKept(workload: WorkloadWrapper, { metadata }: Pod): boolean {
  const kept = workload.rolloutControl?.keptPods ?? 0;
  return workload instanceof StatefulSetWrapper && podNamesOf(workload).slice(0, kept).includes(metadata.name);
}

/** Judges a rollout that isn't complete. With `final` it has failed, and only the cause is in question. */
export function judgeRollout(facts: RolloutFacts, final: boolean): Judgement {
  const { workload, replicaSets, unreadyPods, refusal } = facts;
  const control = workload.rolloutControl;
  const pause = control?.type === 'paused' ? [control.description] : [];
  const fail = (opening: readonly string[], unreadyPod?: UnreadyPod): Judgement => ({
    state: 'failed',
    opening: [...opening, ...(unreadyPod && !unreadyPod.isNew ? stuckOn(workload, unreadyPod.pod) : [])],
    closing: [...(unreadyPod?.isNew && unreadyPod.trouble?.isFatal ? [unreadyPod.trouble.outlook] : []), ...pause],
    unreadyPod,
    // Whoever set a control is steering this rollout, and a pod that it keeps says nothing of the new template.
    mayRollBack: pause.length === 0 && !(unreadyPod && !unreadyPod.isNew && isKept(workload, unreadyPod.pod)),
  });

  if (isStuckOnPause(workload, replicaSets)) return fail([]);
  const failedPod = unreadyPods.find(({ trouble }) => trouble?.isFatal);
  if (failedPod) return fail([], failedPod);
  if (refusal?.isFatal) return fail(refusal.lines);

  const unreadyPod = unreadyPods.find(({ trouble }) => trouble) ?? unreadyPods[0];
  const isLate = isPastDeadline(workload, replicaSets);
  if (!final && !isLate) return { state: 'rolling', why: whyWaiting(facts, unreadyPod) };
  const causes =
    refusal?.lines.slice(0, 1) ?? (unreadyPod ? [] : [whyWaiting(facts, undefined) ?? whyNoProgress(facts)]);
  return fail([...(isLate ? [pastDeadline(workload)] : []), ...causes], unreadyPod);
}

function stuckOn(workload: WorkloadWrapper, pod: Pod): string[] {
  const { name, namespace } = pod.metadata;
  const control = isKept(workload, pod) ? workload.rolloutControl : undefined;
  const remedy = `Delete it, and it comes back with the new template: aldente pods delete -n ${namespace} ${name}`;
  if (!control)
    return [`The StatefulSet is stuck on its old pod ${name}, and replaces none until that is ready.`, remedy];
  return [
    `The old pod ${name} is not ready. ${control.description}`,
    ...(control.type === 'on-delete' ? [remedy] : []),
  ];
}

function pastDeadline(workload: WorkloadWrapper): string {
  const seconds = numberAt(workload.live.spec, 'progressDeadlineSeconds') ?? 0;
  return `${workload} exceeded its progress deadline: it made no progress for ${describeSpan(seconds * 1000)}. Mend the cause, or raise its progressDeadlineSeconds.`;
}

/** Nothing while pods are only starting and stopping. */
function whyWaiting({ pods, refusal, now }: RolloutFacts, unreadyPod: UnreadyPod | undefined): string | undefined {
  const about = ({ metadata }: Pod, text: string): string => `Pod ${metadata.name}: ${text.replace(/\.$/, '')}.`;
  // Each try names another pod, which would make it news each time.
  if (refusal)
    return refusal.lines.map((line) => line.replace(/pods "\S+" is forbidden: /, '').replace(/\.?$/, '.')).join(' ');
  if (unreadyPod?.trouble) return `${about(unreadyPod.pod, unreadyPod.trouble.error)} ${unreadyPod.trouble.outlook}`;
  const unscheduled = unreadyPod && conditionOf(unreadyPod.pod, 'PodScheduled')?.message;
  if (unreadyPod && unscheduled)
    return `${about(unreadyPod.pod, unscheduled)} The wait goes on until a node has room for it.`;
  const restarted = pods.find((pod) => mayCrashAgain(pod, now));
  return restarted && about(restarted, 'it has just restarted, and must stay up for longer than it did before');
}

function whyNoProgress({ workload, pods }: RolloutFacts): string {
  if (!workload.isObserved) return `No controller has looked at ${workload} yet.`;
  const leaving = pods.find(({ metadata }) => metadata.deletionTimestamp);
  if (leaving) return `The old pod ${leaving.metadata.name} is still stopping.`;
  return `${workload.count('updatedReplicas')} of ${workload.replicas} pods are updated, and ${workload.count('availableReplicas')} available.`;
}
