import { isDeepStrictEqual } from 'node:util';
import type { Bundle } from '../../../format/bundle.js';
import { templateIn } from '../../../format/bundle.js';
import { identityOf } from '../../../format/identity.js';
import type { LiveObject } from '../../../kube/live.js';
import { parseLive } from '../../../kube/live.js';
import type { ObjectRef } from '../../../kube/resources.js';
import { describeRef, groupKind, keyOf, refTo } from '../../../kube/resources.js';
import { unlessEmpty } from '../../../values.js';
import { refOf, rowOf } from '../../../wrappers/kinds.js';
import { labelledOwner } from '../../../wrappers/members/ownership.js';
import type { Backend } from '../../../wrappers/route.js';
import { addressesOf, backendsOf } from '../../../wrappers/route.js';
import type { InstanceContext } from '../context.js';
import { itemOf } from '../evidence.js';
import { wantedWorkloads } from '../family.js';
import { recordedKinds } from '../inventory-entries.js';
import type { WantedMember } from '../members.js';
import { isDeletable } from '../members.js';
import type { Wait } from '../waits.js';
import { GOES_ON } from '../waits.js';
import type { Routing } from './routing.js';
import { Endpoints, faceOf, routingOf, selects } from './routing.js';
import { podsMatching } from './services.js';

// A route changes its backend only when the new one has pods to take the requests.

export interface RoutePlan {
  readonly wait: Wait | undefined;
  /** It takes requests over from another backend. */
  readonly switches: boolean;
  /** It takes a host and a path over from a route of any kind. */
  readonly replaces: boolean;
  /** The route that has left the tree, and whose host and path this one takes over. */
  readonly rival: LiveObject | undefined;
}

/** `routings` has what the bundle's own Services will have once this change has written them, by their keys. */
export function planRoute(
  { object, ref, live }: WantedMember,
  bundle: Bundle,
  routings: ReadonlyMap<string, Routing>,
  context: InstanceContext,
): RoutePlan {
  const own = live && itemOf(live, context);
  const gained = addressesOf(object).filter((address) => !addressesOf(own).includes(address));
  const rivals = gained.length > 0 ? rivalsFor(gained, bundle, context) : [];
  const before = (rivals.length > 0 ? rivals.map(({ item }) => item) : [own]).flatMap(backendsOf);
  const added = backendsOf(object).filter((backend) => !before.some((old) => isDeepStrictEqual(old, backend)));
  const rival = rivals.find(
    (each) =>
      groupKind(each.live.type) === groupKind(ref.type) &&
      isDeletable(each.live) &&
      context.tree.wantedBy(each.live) === undefined,
  )?.live;
  const switches = before.length > 0 && added.length > 0;
  const plan = { switches, rival, replaces: rivals.length > 0 };
  if (!switches) return { ...plan, wait: undefined };

  const liveRouting = (service: ObjectRef): Routing => {
    const found = context.snapshot.get(service);
    if (found && !found.isMetadataOnly) return routingOf(found);
    return routingOf(
      context.evidence.answerTo({ about: 'content', ref: service, version: found?.resourceVersion ?? '' })?.item,
    );
  };
  const readyBehind = (routing: Routing, backend: Backend): number => {
    const { namespace, port: id } = backend;
    const { service } = identityOf(context.snapshot.get(serviceRef(backend))?.labels ?? {}) ?? bundle;
    const port = routing.ports.find((each) => each.port === id || each.name === id);
    const pods = port ? podsMatching([routing.selector], namespace, service, context) : [];
    const ready = pods.filter(({ isReady, isGone }) => isReady && !isGone);
    const templates = workloads.map(({ object: each }) => faceOf(templateIn(each)));
    return port ? new Endpoints([...pods, ...templates]).behind(routing, port, ready).length : 0;
  };
  const workloads = wantedWorkloads(context);
  const had = Math.max(...before.map((backend) => readyBehind(liveRouting(serviceRef(backend)), backend)));
  for (const backend of had > 0 ? added : []) {
    const service = serviceRef(backend);
    const routing = routings.get(keyOf(service)) ?? liveRouting(service);
    const wanted = context.family
      .flatMap(({ members }) => members)
      .find((member) => groupKind(member) === 'Service' && keyOf(refOf(member)) === keyOf(service));
    const { selector } = wanted ? routingOf(wanted) : routing;
    const coming = workloads.filter(
      (each) => each.ref.namespace === service.namespace && selects(selector, faceOf(templateIn(each.object)).labels),
    );
    const ready = readyBehind(routing, backend);
    const needsNoPods =
      routing.ports.length > 0 &&
      (!unlessEmpty(selector) || (coming.length > 0 && coming.every((each) => each.isInterrupted)));
    if (needsNoPods || ready >= had || (ready > 0 && coming.every(({ isSettled }) => isSettled))) continue;
    if (coming.length === 0 && context.options.force) continue;
    const what = `${describeRef(ref)} switches to port ${backend.port} of ${describeRef(service)} once ready pods are behind that`;
    const wait: Wait =
      coming.length > 0
        ? { cause: 'new-pods', reason: `${what}. ${GOES_ON}`, awaited: coming.map(({ id }) => id) }
        : {
            cause: 'loses-traffic',
            reason: `${what}, and ${bundle.service} has no workload for it. Correct the backend, or give --force.`,
          };
    return { ...plan, wait };
  }
  return { ...plan, wait: undefined };
}

function serviceRef({ namespace, name }: Backend): ObjectRef {
  return refTo('Service', namespace, name);
}

/** The routes of ours that have one of these addresses, and are to give it up. */
function rivalsFor(
  addresses: readonly string[],
  { id }: Bundle,
  context: InstanceContext,
): { live: LiveObject; item: unknown }[] {
  const { snapshot, target, evidence, tree } = context;
  const types = recordedKinds(snapshot, target).flatMap((kind) => (rowOf(kind)?.isRoute && rowOf(kind)?.type) || []);
  return types.flatMap((type) =>
    (evidence.answerTo({ about: 'routes', type })?.items ?? []).flatMap((item) => {
      const shared = addressesOf(item).filter((address) => addresses.includes(address));
      if (shared.length === 0) return [];
      const live = parseLive(type, item);
      const owner = labelledOwner(live, target);
      const givesUp = (address: string): boolean =>
        !tree.routesFor(address).some(({ object }) => keyOf(refOf(object)) === keyOf(live));
      return owner && (owner.id === id || tree.isKnown(owner.service)) && shared.some(givesUp) ? { live, item } : [];
    }),
  );
}
