import { MANIFESTS } from '../../../config/loaded.js';
import type { Bundle, KubeObject } from '../../../format/bundle.js';
import { templateIn } from '../../../format/bundle.js';
import { identityOf } from '../../../format/identity.js';
import type { LiveObject } from '../../../kube/live.js';
import type { ObjectRef } from '../../../kube/resources.js';
import { describeRef, groupKind, keyOf } from '../../../kube/resources.js';
import { healthOf } from '../../../wrappers/health.js';
import { leadsTraffic } from '../../../wrappers/kinds.js';
import { referenceKey, referencesOf } from '../../../wrappers/references.js';
import { deletion, NO_UPDATE, refToLive } from '../../../wrappers/update.js';
import { isNamedBy } from '../config-files.js';
import type { InstanceContext } from '../context.js';
import { afterItsRun } from '../cron-runs.js';
import { liveWorkloads, readyPodsOf } from '../family.js';
import type { WantedMember } from '../members.js';
import { isDeletable, labelledMembers } from '../members.js';
import type { Part } from '../parts.js';
import { part } from '../parts.js';
import { whileOldPodsServe } from '../traffic/traffic.js';
import type { Wait } from '../waits.js';
import { GOES_ON } from '../waits.js';
import { whileTerminating } from './object.js';
import { phaseOf } from './order.js';

// What has left the manifests goes in the reverse order of adding, once nothing needs it.

/** Whether pods that stay name the object, or a revision of them that can come back does. */
export function isUsedByPods(live: LiveObject, service: string, context: InstanceContext): boolean {
  if (!/^(ConfigMap|Secret|ServiceAccount)$/.test(groupKind(live.type))) return false;
  const staying = new Set(context.service?.instances.flatMap(({ id, instance }) => (instance === MANIFESTS ? [] : id)));
  return (
    namedBy(live, context) !== undefined ||
    liveWorkloads(service, context).some(
      (workload) =>
        staying.has(identityOf(workload.labels)?.id ?? '') &&
        (workload.type.kind !== 'Job' || healthOf(workload).state === 'progressing') &&
        isNamedBy(workload, live),
    )
  );
}

export function mayBeUsedByPods({ type }: ObjectRef): boolean {
  return /^(ConfigMap|Secret|ServiceAccount|(Cluster)?Role(Binding)?)$/.test(type.kind);
}

/** `traffic` has the parts that remove the Services and routes among `unwanted`. */
export function planRemovals(
  bundle: Bundle,
  unwanted: readonly LiveObject[],
  traffic: readonly Part[],
  context: InstanceContext,
): Part[] {
  const whilePodsMayUse = (live: LiveObject): Wait | undefined => {
    // It has left its namespace, and stays there for as long as an instance does.
    const lingering = labelledMembers(bundle.id, context).find(
      (each) =>
        each.namespace === live.namespace &&
        readyPodsOf(each) > 0 &&
        !each.deletionTimestamp &&
        isDeletable(each) &&
        context.tree.wantedBy(each) === undefined &&
        (!unwanted.some(({ uid }) => uid === each.uid) || whileItServes(each)),
    );
    const reason = lingering && `${describeRef(live)} is deleted once ${describeRef(lingering)} has gone. ${GOES_ON}`;
    return reason ? { cause: 'new-pods', reason } : whileOldPodsServe(live, bundle, context);
  };
  const whileItServes = (live: LiveObject): Wait | undefined => {
    const { wait, ref } = traffic.find((each) => each.role === 'switch' && each.wait?.cause === 'new-pods') ?? {};
    if (wait && ref)
      return { ...wait, reason: `${describeRef(live)} is deleted once ${describeRef(ref)} has switched.` };
    return context.options.force ? undefined : whileOldPodsServe(live, bundle, context);
  };
  const removing = (live: LiveObject): Part[] => {
    const ref = refToLive(live);
    if (leadsTraffic(live))
      return traffic.filter((each) => each.role === 'remove' && each.ref && keyOf(each.ref) === keyOf(live));
    // A policy or a quota that has left may be just what keeps the new pods from getting ready.
    const wait = mayBeUsedByPods(live)
      ? whilePodsMayUse(live)
      : readyPodsOf(live) > 0
        ? whileItServes(live)
        : undefined;
    return afterItsRun(live, [{ ...part('remove', deletion(live)), ref, wait }], context);
  };
  const terminating = labelledMembers(bundle.id, context).filter(
    (live) => live.deletionTimestamp && live.finalizers.length > 0 && context.tree.wantedBy(live) === undefined,
  );
  return [
    ...terminating.map((live) => ({
      ...part('remove', NO_UPDATE),
      ref: refToLive(live),
      wait: whileTerminating(live, ''),
    })),
    ...unwanted.toSorted((left, right) => phaseOf(right.type, true) - phaseOf(left.type, true)).flatMap(removing),
  ];
}

/** The wanted workload whose pods name the object. */
function namedBy(live: LiveObject, { family }: InstanceContext): KubeObject | undefined {
  return family
    .flatMap(({ primary, members }) => (primary ? [primary] : members))
    .find((object) =>
      referencesOf(templateIn(object)).some(
        (reference) => referenceKey(reference, object.metadata.namespace) === keyOf(live),
      ),
    );
}

/** A sentence for each object that has left the manifests, although the tree's pods go on naming it. */
export function stillNamed(bundle: Bundle, wanted: readonly WantedMember[], context: InstanceContext): string[] {
  return labelledMembers(bundle.id, context)
    .filter((live) => !bundle.restores && isDeletable(live) && !wanted.some((member) => member.live === live))
    .flatMap((live) => {
      const user = namedBy(live, context);
      return user && context.tree.wantedBy(live) === undefined
        ? `${describeRef(live)} has left the manifests, and stays because ${user.kind} ${user.metadata.name} still names it.`
        : [];
    });
}
