import { MANIFESTS } from '../../config/loaded.js';
import type { Bundle, KubeObject } from '../../format/bundle.js';
import { hasPrimary, NO_NEEDS, NO_ROLLOUT, templateIn, templatePath } from '../../format/bundle.js';
import type { RenderedService } from '../../format/render.js';
import { bundlesIn } from '../../format/render.js';
import type { LiveObject } from '../../kube/live.js';
import type { ObjectRef } from '../../kube/resources.js';
import { at, numberAt, stringsAt, textAt } from '../../values.js';
import { DeploymentWrapper } from '../../wrappers/deployment.js';
import { healthOf } from '../../wrappers/health.js';
import { keepsPods, refOf } from '../../wrappers/kinds.js';
import { isApplied } from '../../wrappers/members/applied.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import type { InstanceContext, PlanContext } from './context.js';
import type { WantedMember } from './members.js';
import { wantedMembers } from './members.js';
import type { PodState } from './traffic/routing.js';
import { faceOf, routingOf, selects } from './traffic/routing.js';

// The instances and manifests of a service are planned one by one, but what is safe for one depends on the others.

/** A Deployment, a StatefulSet or a DaemonSet that the service is to have, as an instance or among its manifests. */
export interface WantedWorkload {
  readonly id: string;
  readonly ref: ObjectRef;
  readonly object: KubeObject;
  readonly live: LiveObject | undefined;
  /** It has the wanted template, and has rolled it out. */
  readonly isSettled: boolean;
  /** The config asks for a time with no pods. */
  readonly isInterrupted: boolean;
}

export function wantedWorkloads(context: InstanceContext): WantedWorkload[] {
  return context.family.flatMap((bundle): WantedWorkload[] => {
    const { id } = bundle;
    const describe = (object: KubeObject, isCurrent: boolean): WantedWorkload => {
      const ref = refOf(object);
      const live = context.snapshot.get(ref);
      const isRecreated = textAt(object, 'spec', 'strategy', 'type') === 'Recreate' && live !== undefined && !isCurrent;
      const isStopped = (bundle.rollout.replicas?.max ?? numberAt(object, 'spec', 'replicas')) === 0;
      const isSettled = isCurrent && live !== undefined && hasRolledOut(live, context);
      return { id, ref, object, live, isSettled, isInterrupted: bundle.rollout.stopsFirst || isRecreated || isStopped };
    };
    if (!hasPrimary(bundle))
      return membersLike(bundle, keepsPods, context).map(({ object, live }) =>
        describe(object, live !== undefined && isApplied(object, live)),
      );
    if (!keepsPods(bundle.primary)) return [];
    return [
      describe(bundle.primary, context.snapshot.workload(refOf(bundle.primary))?.needsNewTemplate(bundle) === false),
    ];
  });
}

/** Some of a bundle's members, as they are sent. */
export function membersLike(
  bundle: Bundle,
  isLike: (member: KubeObject) => boolean,
  context: PlanContext,
): WantedMember[] {
  return wantedMembers({ ...bundle, members: bundle.members.filter(isLike) }, context);
}

/** A Deployment that has since lost a pod, or is adding one, has still rolled out. */
function hasRolledOut(live: LiveObject, { snapshot }: PlanContext): boolean {
  const workload = snapshot.workload(live);
  if (!workload || workload.isTerminating) return healthOf(live).state === 'healthy';
  const hasOldPods = workload.count('updatedReplicas') < workload.count('replicas');
  return (
    !hasOldPods && (workload.isRolledOut || (workload instanceof DeploymentWrapper && workload.hasCompletedRollout))
  );
}

/** The workloads that have the service's labels, also those that have left the tree. */
export function liveWorkloads(service: string, { snapshot }: Pick<PlanContext, 'snapshot'>): LiveObject[] {
  return snapshot
    .instancesOf(service)
    .flatMap((id) => [...snapshot.copiesOf(id).map(({ live }) => live), ...snapshot.membersOf(id)])
    .filter((live) => live.ownerReferences.length === 0 && liveTemplate(live) !== undefined);
}

export function liveTemplate(live: LiveObject): unknown {
  return at(live, ...templatePath(live.type.kind));
}

export function readyPodsOf({ type, status }: LiveObject): number {
  return keepsPods(type) ? (numberAt(status, 'readyReplicas') ?? numberAt(status, 'numberReady') ?? 0) : 0;
}

/** The bundles whose live objects a plan of this one looks at, for a run that reads only what it must. */
export function kinOf(bundle: Bundle, service: RenderedService): Bundle[] {
  const leadsTo = ({ members }: Bundle, { primary }: Bundle): boolean =>
    members.some(
      (member) => member.kind === 'Service' && selects(routingOf(member).selector, faceOf(templateIn(primary)).labels),
    );
  const hasBrokenManifests = service.instances.some(
    ({ instance, status }) => instance === MANIFESTS && status === 'failed',
  );
  return [...bundlesIn([service]), ...(hasBrokenManifests ? [noManifests(service.name)] : [])].filter(
    (other) =>
      other.id !== bundle.id &&
      (!bundle.primary ||
        !other.primary ||
        other.beforeDeploy ||
        other.rollout.canary ||
        leadsTo(other, bundle) ||
        leadsTo(bundle, other)),
  );
}

/** Stands for the manifests of a service that has none in the tree. */
export function noManifests(service: string): Bundle {
  const about = { id: `${service}.${MANIFESTS}`, service, instance: MANIFESTS, namespace: 'default' };
  return {
    ...about,
    primary: undefined,
    members: [],
    needs: NO_NEEDS,
    configSha: '',
    ownConfig: () => '',
    rollout: NO_ROLLOUT,
  };
}

/** Its own pods that are not on their way out, once they have been read. An account that may not list pods sees none. */
export function podsOfWorkload({ ref, live }: WorkloadWrapper, { evidence }: PlanContext): PodState[] | undefined {
  const selector = stringsAt(live.spec, 'selector', 'matchLabels');
  const answer = evidence.answerTo({ about: 'pods', namespace: ref.namespace, selector });
  return (
    answer && (answer.pods ?? []).filter(({ owner, isGone }) => owner === `${ref.type.kind}/${ref.name}` && !isGone)
  );
}
