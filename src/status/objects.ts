import type { Bundle, KubeObject } from '../format/bundle.js';
import { APPLIED_HASH } from '../format/label-keys.js';
import type { LiveObject } from '../kube/live.js';
import { groupKind, keyOf } from '../kube/resources.js';
import type { PlanContext } from '../reconcile/plan/context.js';
import type { HealthQuestion } from '../reconcile/plan/evidence.js';
import { readyPodsOf } from '../reconcile/plan/family.js';
import { whileTerminating } from '../reconcile/plan/manifests/object.js';
import { listingOf, locateMembers } from '../reconcile/plan/members.js';
import type { Step } from '../reconcile/plan/step.js';
import { changeIn } from '../reconcile/plan/step.js';
import type { Health } from '../results.js';
import { numberAt } from '../values.js';
import { isJudged } from '../wrappers/health.js';
import { keepsPods } from '../wrappers/kinds.js';

// Each object of a service's manifests: whether the cluster has it as the tree does, and how it is doing.

export type PodCounts = Pick<Health, 'wanted' | 'ready' | 'updated'>;

export interface ManifestStatus {
  readonly kind: string;
  readonly namespace: string | null;
  readonly name: string;
  readonly state: 'applied' | 'missing' | 'differs' | 'terminating' | 'unknown';
  /** What its write waits for. */
  readonly waits?: string | undefined;
  /** Of whichever version is in the cluster. Most kinds have none. */
  readonly health?: 'healthy' | 'progressing' | 'failed' | undefined;
  /** Why it is not healthy. The first line names the object. */
  readonly cause?: string | undefined;
  readonly pods?: PodCounts | undefined;
}

const HEALTH_BY_VERDICT = { complete: 'healthy', rolling: 'progressing', failed: 'failed' } as const;

export function manifestsIn(step: Step): Bundle | undefined {
  const bundle = step.bundle ?? changeIn(step)?.plannedFor;
  return bundle?.primary ? undefined : bundle;
}

export function healthQuestionsOf(bundle: Bundle, context: PlanContext): HealthQuestion[] {
  return locateMembers(bundle, context).flatMap(({ object, ref, live }) => {
    const hash = live?.annotations[APPLIED_HASH];
    if (hash === undefined || live?.deletionTimestamp || !isJudged(object)) return [];
    return { about: 'health', object: { ...ref, hash }, limit: 'none' };
  });
}

export function objectsOf(step: Step, bundle: Bundle, context: PlanContext): ManifestStatus[] {
  return bundle.members.map((member) => statusOf(member, step, { ...bundle, members: [member] }, context));
}

export function unknownObject({ kind, metadata: { namespace, name } }: KubeObject): ManifestStatus {
  return { kind, namespace: namespace ?? null, name, state: 'unknown' };
}

function statusOf(member: KubeObject, step: Step, alone: Bundle, context: PlanContext): ManifestStatus {
  const [located] = locateMembers(alone, context);
  if (!located) {
    const listed = listingOf(member, context);
    const isUnserved = listed && 'error' in listed && listed.isUnserved;
    return { ...unknownObject(member), ...(isUnserved && { state: 'missing' }) };
  }
  const { ref, live } = located;
  const named = { kind: ref.type.kind, namespace: ref.namespace ?? null, name: ref.name };
  const change = changeIn(step);
  const isKnown = change !== undefined || step.type === 'unchanged';
  const waits = change?.parts.find((each) => each.wait && each.ref && keyOf(each.ref) === keyOf(ref))?.wait?.reason;
  const isPending = waits !== undefined || change?.edits.some((edit) => keyOf(edit.ref) === keyOf(ref));
  const hasRemovedItself =
    groupKind(member) === 'Job.batch' && isKnown && !isPending && (!live || live.deletionTimestamp);
  if (hasRemovedItself) return { ...named, state: 'applied', health: 'healthy' };
  if (live?.deletionTimestamp)
    return { ...named, state: 'terminating', health: 'progressing', cause: whileTerminating(live, '').reason };
  if (!live) return { ...named, state: isKnown ? 'missing' : 'unknown', waits };

  const [question] = healthQuestionsOf(alone, context);
  const verdict = question && context.evidence.answerTo(question)?.verdict;
  return {
    ...named,
    state: isPending ? 'differs' : isKnown ? 'applied' : 'unknown',
    waits,
    health: verdict && HEALTH_BY_VERDICT[verdict.state],
    cause:
      verdict?.state === 'failed' ? verdict.cause.join('\n') : verdict?.state === 'rolling' ? verdict.why : undefined,
    pods: keepsPods(live.type) ? podCountsOf(live) : undefined,
  };
}

function podCountsOf(live: LiveObject): PodCounts {
  const { spec, status, generation } = live;
  const updated = numberAt(status, 'updatedReplicas') ?? numberAt(status, 'updatedNumberScheduled') ?? 0;
  return {
    wanted: numberAt(spec, 'replicas') ?? numberAt(status, 'desiredNumberScheduled') ?? 0,
    ready: readyPodsOf(live),
    updated: numberAt(status, 'observedGeneration') === generation ? updated : 0,
  };
}
