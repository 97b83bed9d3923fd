import type { Bundle, KubeObject, PrimaryBundle } from '../../format/bundle.js';
import { conventionFor } from '../../format/convention.js';
import { identityOf } from '../../format/identity.js';
import { STOPPED } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import { describeRef, RESOURCES } from '../../kube/resources.js';
import { numberAt } from '../../values.js';
import { keepsPods, refOf } from '../../wrappers/kinds.js';
import type { Update } from '../../wrappers/update.js';
import { withSpec } from '../../wrappers/update.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import type { Snapshot } from '../read/snapshot.js';
import type { PlanContext } from './context.js';

interface Replicas {
  /** `undefined` leaves the number to whoever scales the workload. */
  readonly replicas: number | undefined;
  readonly warning?: string;
}

/** How many replicas a live workload should have. `members` is the planned update of its members. */
export function planReplicas(
  bundle: Bundle,
  current: WorkloadWrapper,
  members: Update,
  context: PlanContext,
): Replicas {
  const { replicas: range, keepsReplicas } = bundle.rollout;
  const live = current.replicas;
  const foreign = range?.max === 0 || keepsReplicas ? undefined : foreignAutoscaler(bundle, current, context);
  if (foreign && !(live === 0 && STOPPED in current.live.annotations)) {
    const isOverruled = range !== undefined && range.max > 1 && (live < range.min || live > range.max);
    const warning = `${describeRef(foreign)} scales ${current}, so its replicas are left at ${live}. Delete that HPA to have the config decide.`;
    return isOverruled ? { replicas: live, warning } : { replicas: live };
  }
  const planned = configuredReplicas(bundle, current, members, context);
  const isAdopted = !current.isManaged && conventionFor(context.target).hasFreeNames;
  if (!isAdopted || range?.max === 0 || (planned.replicas ?? live) >= live) return planned;
  const key = bundle.members.some(({ kind }) => kind === 'HorizontalPodAutoscaler') ? 'max_instances' : 'instances';
  const warning = `${current} is taken over with its ${live} replicas, and its config allows ${planned.replicas}. Write "${key}: ${live}" before the next pass to keep them.`;
  return { replicas: live, warning };
}

/** An HPA that is no part of the service. The renderer knows of those that are. */
export function foreignAutoscaler(
  { service, members }: Bundle,
  current: WorkloadWrapper,
  { snapshot, target }: PlanContext,
): LiveObject | undefined {
  if (!conventionFor(target).hasFreeNames) return undefined;
  const isOurs = (hpa: LiveObject): boolean =>
    (identityOf(hpa.labels)?.service === service && hpa.ownerReferences.length === 0) ||
    members.some(({ kind, metadata }) => kind === hpa.type.kind && metadata.name === hpa.name);
  return snapshot.autoscalersOf(current.ref).find((hpa) => !isOurs(hpa));
}

function configuredReplicas(
  { rollout, members: wanted }: Bundle,
  current: WorkloadWrapper,
  members: Update,
  { snapshot }: PlanContext,
): Replicas {
  const live = current.replicas;
  const clamped = {
    replicas: rollout.replicas && Math.max(Math.min(live, rollout.replicas.max), rollout.replicas.min),
  };
  if (rollout.replicas?.max === 0) return clamped;

  const hpa = wanted.find(({ kind }) => kind === 'HorizontalPodAutoscaler');
  const hasLiveHpa = hpa !== undefined && snapshot.get(refOf(hpa)) !== undefined;
  // Our own stop deletes the HPA. If it is still there, someone else has scaled the workload down.
  if (
    live === 0 &&
    !(STOPPED in current.live.annotations && !hasLiveHpa) &&
    (hasLiveHpa || (rollout.keepsReplicas && autoscalerOf(current, snapshot)))
  ) {
    const fix = `Scale it up with "kubectl -n ${current.ref.namespace} scale ${current.ref.type.kind.toLowerCase()}/${current.ref.name} --replicas 1".`;
    return {
      replicas: 0,
      warning: `${current} was scaled to 0 by something else. Its HPA is idle, and it is left at 0. ${fix}`,
    };
  }
  // Something else scales this workload, and may take it to 0. Only a mark tells that we stopped it.
  if (live === 0)
    return rollout.keepsReplicas && current.convention.marksStops && !(STOPPED in current.live.annotations)
      ? { replicas: 0 }
      : clamped;
  if (rollout.keepsReplicas || (hasLiveHpa && !changesBounds(members))) return { replicas: live };
  const [min, max] = [numberAt(hpa, 'spec', 'minReplicas') ?? 1, numberAt(hpa, 'spec', 'maxReplicas') ?? 0];
  // An override may put the HPA's bounds above the config's, and must never scale the instance down to those.
  return live <= max && (live >= min || live > (clamped.replicas ?? 0)) ? { replicas: live } : clamped;
}

function changesBounds({ writes }: Update): boolean {
  return writes.some(
    (write) => write.verb === 'patch' && write.operations.some(({ path }) => /^\/spec\/m(in|ax)Replicas$/.test(path)),
  );
}

/** During a pause, an HPA stays while something else has scaled its workload to 0, since it is the only sign of that. */
export function idleAutoscaler(
  { rollout }: Bundle,
  current: WorkloadWrapper | undefined,
  { snapshot }: PlanContext,
): LiveObject | undefined {
  const isScaledDown = current?.replicas === 0 && rollout.keepsReplicas && rollout.replicas?.max !== 0;
  return isScaledDown ? autoscalerOf(current, snapshot) : undefined;
}

function autoscalerOf({ ref }: WorkloadWrapper, snapshot: Snapshot): LiveObject | undefined {
  return snapshot.get({ ...ref, type: RESOURCES.HorizontalPodAutoscaler });
}

/** The workload with as many replicas as the one that it succeeds, as far as its config allows. */
export function sizedLike(replicas: number | undefined, { primary, members, rollout }: PrimaryBundle): KubeObject {
  const own = numberAt(primary, 'spec', 'replicas') ?? 1;
  const hpa = members.find(({ kind }) => kind === 'HorizontalPodAutoscaler');
  const isFree = !rollout.replicas || (rollout.keepsReplicas && rollout.replicas.max > 0);
  const most = isFree ? Infinity : Math.max(rollout.replicas?.max ?? 0, numberAt(hpa, 'spec', 'maxReplicas') ?? 0);
  const wanted = Math.min(replicas ?? 0, most);
  return keepsPods(primary) && wanted > own ? withSpec(primary, { replicas: wanted }) : primary;
}
