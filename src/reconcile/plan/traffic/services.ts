import { isDeepStrictEqual } from 'node:util';
import type { Bundle, KubeObject, Labels } from '../../../format/bundle.js';
import { templateIn } from '../../../format/bundle.js';
import { APPLIED_HASH, CANARY } from '../../../format/label-keys.js';
import type { LiveObject } from '../../../kube/live.js';
import type { PatchOperation } from '../../../kube/patch.js';
import type { ObjectRef } from '../../../kube/resources.js';
import { describeRef, groupKind, keyOf } from '../../../kube/resources.js';
import { listAt, numberAt, recordAt, stringsAt, unlessEmpty } from '../../../values.js';
import { annotationOperations } from '../../../wrappers/annotations.js';
import { refOf, rowOf } from '../../../wrappers/kinds.js';
import { sameObject } from '../../../wrappers/metadata.js';
import { FIELDS, ownedFieldsOf, portKey } from '../../../wrappers/owned-fields.js';
import { leadsTo } from '../../../wrappers/route.js';
import type { Update } from '../../../wrappers/update.js';
import { asInterim, NO_UPDATE, refToLive, withSpec } from '../../../wrappers/update.js';
import type { InstanceContext, PlanContext } from '../context.js';
import type { WantedWorkload } from '../family.js';
import { liveTemplate, liveWorkloads, readyPodsOf, wantedWorkloads } from '../family.js';
import { labelledMembers, planMember } from '../members.js';
import type { Wait } from '../waits.js';
import { GOES_ON } from '../waits.js';
import type { ComingPods, PodState, Routing, ServicePort } from './routing.js';
import {
  Endpoints,
  faceOf,
  isSamePort,
  leadsElsewhere,
  nextRouting,
  routingOf,
  selects,
  successorsOf,
  widened,
} from './routing.js';

// A Service on its way from the pods that serve now to those that the config asks for.

export interface Stage {
  /** What it has once the writes that are due have been made. */
  readonly routing: Routing;
  /** What is written while the wanted Service waits. */
  readonly interim: Update;
  /** The Service as it is sent, if it gets its wanted ports now. */
  readonly switched: KubeObject | undefined;
  /** Pods that have served until now no longer do. */
  readonly leavesPods?: boolean;
  readonly wait?: Wait | undefined;
  /** The workloads that must keep their old pods for now. */
  readonly held?: readonly ObjectRef[];
}

/** `undefined` if it makes no difference to any request when the Service is written. */
export function stageOf(service: KubeObject, bundle: Bundle, context: InstanceContext): Stage | undefined {
  const ref = refOf(service);
  const own = context.snapshot.get(ref);
  const live = own ?? formerService(service, bundle, context);
  if (!live || live.deletionTimestamp) return undefined;
  const wanted = routingOf(service);
  const before = ourRouting(live, wanted);
  if (!leadsElsewhere(before, wanted)) return undefined;

  const workloads = wantedWorkloads(context).filter((each) => each.ref.namespace === ref.namespace);
  const next = nextRouting(before, wanted, {
    pods: podsMatching([before.selector, wanted.selector], ref.namespace, bundle.service, context),
    workloads: workloads.map(comingPodsOf),
    owners: liveWorkloads(bundle.service, context).map(ownerName),
  });
  const name = describeRef(ref);
  const awaited = workloads.flatMap(({ id, object }) =>
    selects(wanted.selector, faceOf(templateIn(object)).labels) ? id : [],
  );
  const write = (object: KubeObject): Update => asInterim(planMember(object, bundle, context));
  const staying = (routing: Routing, wait: Wait): Stage => {
    if (own) return { routing, interim: asInterim(retarget(own, routing)), switched: undefined, wait };
    const object = withRouting(service, before, routing);
    return { routing: routingOf(object), interim: write(object), switched: undefined, wait };
  };
  switch (next.state) {
    case 'harmless':
      return undefined;
    case 'fitting':
    case 'ready':
      return { routing: wanted, interim: NO_UPDATE, switched: service, leavesPods: next.state === 'ready' };
    case 'narrowed': {
      const switched = withSpec(service, { selector: next.selector });
      const reason = `${name} leads only to the new pods, since the old ones have other ports. It gets its own selector back once they have gone.`;
      const wait: Wait = { cause: 'old-pods', reason, awaited, keepsPass: context.options.prune !== false };
      return { routing: routingOf(switched), interim: write(switched), switched, leavesPods: true, wait };
    }
    case 'bridged': {
      const reason = `${name} fits both old and new pods for now, and switches once the new ones are ready. ${GOES_ON}`;
      return staying(next.routing, { cause: 'new-pods', reason, awaited });
    }
    case 'kept': {
      const held = workloads.flatMap((each) => (next.replacing.includes(ownerName(each.ref)) ? each.ref : []));
      const keepsPass = held.length > 0 || !isDeepStrictEqual(widened(next.routing.selector), next.routing.selector);
      const reason = `${name} stays with the old pods, and switches once the new ones are ready. ${keepsPass ? 'Nothing fits both, so a pass stays until then.' : GOES_ON}`;
      return { ...staying(next.routing, { cause: 'new-pods', reason, awaited, keepsPass }), held };
    }
    case 'unserved':
      if (context.options.force) return undefined;
      return staying(before, {
        cause: 'loses-traffic',
        reason: `${name} would lose its pods: none that is ready, and no workload of ${bundle.service}, fits its new selector and ports. Correct them, or give --force.`,
      });
  }
}

/** A renamed Service takes over from the old one before the pods change, if that would be left with none. */
function formerService(service: KubeObject, bundle: Bundle, context: InstanceContext): LiveObject | undefined {
  if (!bundle.primary || !bundle.members.some((member) => leadsTo(member, refOf(service)))) return undefined;
  return labelledMembers(bundle.id, context).find(
    (live) =>
      live.type.kind === 'Service' &&
      live.namespace === bundle.namespace &&
      !bundle.members.some(({ kind, metadata }) => kind === 'Service' && metadata.name === live.name) &&
      selects(routingOf(live).selector, faceOf(context.snapshot.copiesOf(bundle.id)[0]?.template).labels) &&
      rowOf(live.type)?.patcher?.worksWith?.(withSpec(service, live.spec), templateIn(bundle.primary)) === false,
  );
}

/** Leaves out the ports that others have added. */
function ourRouting(live: LiveObject, wanted: Routing): Routing {
  const routing = routingOf(live);
  if (!(FIELDS in live.annotations)) return routing;
  const { ports: owned } = ownedFieldsOf(live);
  const isOurs = (port: ServicePort): boolean =>
    owned.includes(portKey(port)) || wanted.ports.some((each) => isSamePort(each, port));
  return { ...routing, ports: routing.ports.filter(isOurs) };
}

function ownerName({ type, name }: ObjectRef): string {
  return `${type.kind}/${name}`;
}

export function comingPodsOf({ ref, object, isSettled, isInterrupted }: WantedWorkload): ComingPods {
  const selector = stringsAt(object, 'spec', 'selector', 'matchLabels');
  return { owner: ownerName(ref), template: faceOf(templateIn(object)), selector, isSettled, isInterrupted };
}

export function podsMatching(
  selectors: readonly Labels[],
  namespace: string | undefined,
  service: string,
  context: PlanContext,
): PodState[] {
  // An account that may not list pods goes by the workloads.
  const assumed = (): PodState[] =>
    liveWorkloads(service, context)
      .filter((live) => live.namespace === namespace)
      .flatMap((live) =>
        Array.from({ length: readyPodsOf(live) }, (_, index) => ({
          ...faceOf(liveTemplate(live)),
          ...{ name: `${ownerName(live)}/${index}`, owner: ownerName(live), isReady: true, isGone: false },
        })),
      );
  const pods = selectors
    .map(widened)
    .filter(unlessEmpty)
    .flatMap((selector) => context.evidence.answerTo({ about: 'pods', namespace, selector })?.pods ?? assumed());
  // A canary is too small to be given all of the traffic.
  return [...new Map(pods.map((pod) => [pod.name, pod])).values()].filter(({ labels }) => !(CANARY in labels));
}

/** Changes the selector and the targets alone. A manifest's hash is spoilt, so that a revert applies it again. */
function retarget(live: LiveObject, { selector, ports }: Routing): Update {
  const before = routingOf(live);
  const operations: PatchOperation[] = [
    ...(isDeepStrictEqual(selector, before.selector)
      ? []
      : [{ op: 'add', path: '/spec/selector', value: selector } as const]),
    ...before.ports.flatMap((old, index): PatchOperation[] => {
      const { targetPort } = ports.find((port) => isSamePort(port, old)) ?? old;
      if (targetPort === old.targetPort) return [];
      return [
        { op: 'test', path: `/spec/ports/${index}/port`, value: old.port },
        { op: 'add', path: `/spec/ports/${index}/targetPort`, value: targetPort },
      ];
    }),
  ];
  if (operations.length === 0) return NO_UPDATE;
  if (APPLIED_HASH in live.annotations) operations.push(...annotationOperations(live, { [APPLIED_HASH]: 'interim' }));
  return {
    writes: [{ verb: 'patch', ref: refToLive(live), operations: [sameObject(live.uid), ...operations] }],
    edits: [],
  };
}

/** The wanted Service, whose ports lead where their forerunners in `before` do under `routing`. */
function withRouting(service: KubeObject, before: Routing, routing: Routing): KubeObject {
  const wanted = routingOf(service);
  const pairs = [...successorsOf(before, wanted)];
  const ports = listAt(service, 'spec', 'ports').map((port, index) => {
    const old = pairs.find(([, successor]) => successor === wanted.ports[index])?.[0];
    const now = old && routing.ports.find((each) => isSamePort(each, old));
    return now ? { ...recordAt(port), targetPort: now.targetPort } : port;
  });
  return withSpec(service, { selector: routing.selector, ports });
}

function stagesInFamily(
  context: InstanceContext,
  isOf: (bundle: Bundle) => boolean = () => true,
): [KubeObject, Stage][] {
  return context.family.filter(isOf).flatMap((bundle) =>
    bundle.members.flatMap((member): [KubeObject, Stage][] => {
      const stage = groupKind(member) === 'Service' ? stageOf(member, bundle, context) : undefined;
      return stage ? [[member, stage]] : [];
    }),
  );
}

/**
 * The workload with a `minReadySeconds` that keeps its old pods until a Service has switched, or `undefined` if none
 * needs that. A StatefulSet's applies to its old pods too, and would hold up the rollout itself if it were long.
 */
export function holdingOldPods(workload: KubeObject, context: InstanceContext): KubeObject | undefined {
  const key = keyOf(refOf(workload));
  if (!stagesInFamily(context).some(([, { held }]) => held?.some((ref) => keyOf(ref) === key))) return undefined;
  const seconds =
    workload.kind === 'Deployment' ? (numberAt(workload, 'spec', 'progressDeadlineSeconds') ?? 600) - 1 : 10;
  return withSpec(workload, { minReadySeconds: Math.max(seconds, numberAt(workload, 'spec', 'minReadySeconds') ?? 0) });
}

/** The keys of the Services among the manifests that must be written before this workload is. */
export function bridgesFor(workload: KubeObject, context: InstanceContext): string[] {
  const { labels } = faceOf(templateIn(workload));
  return stagesInFamily(context, ({ primary }) => !primary).flatMap(([service, { wait, interim }]) =>
    selects(routingOf(service).selector, labels) && (!wait || interim.writes.length > 0) ? keyOf(refOf(service)) : [],
  );
}

/** A Service among the manifests is not rendered from the pods, so an edit of those can leave it behind. */
export function whyTrafficIsLost(live: LiveObject | undefined, context: InstanceContext): Wait | undefined {
  const services = context.family.flatMap(({ primary, members }) =>
    primary
      ? []
      : members.filter((member) => groupKind(member) === 'Service' && member.metadata.namespace === live?.namespace),
  );
  if (!live || services.length === 0 || readyPodsOf(live) === 0 || context.options.force) return undefined;
  const current = faceOf(liveTemplate(live));
  const templates = wantedWorkloads(context).flatMap(({ ref, object }) =>
    ref.namespace === live.namespace ? faceOf(templateIn(object)) : [],
  );
  const endpoints = new Endpoints([current, ...templates]);
  for (const service of services) {
    const [before, wanted] = [routingOf(context.snapshot.get(refOf(service))), routingOf(service)];
    const lost = [...successorsOf(before, wanted)].find(
      ([old, port]) =>
        unlessEmpty(wanted.selector) &&
        endpoints.behind(before, old, [current]).length > 0 &&
        endpoints.behind(wanted, port, templates).length === 0,
    );
    if (lost)
      return {
        cause: 'loses-traffic',
        reason: `The new pods of ${describeRef(live)} don't fit the selector or the target port ${lost[1].targetPort} of ${describeRef(refOf(service))}, which would be left with none. Change that in the manifests too, or give --force.`,
      };
  }
  return undefined;
}
