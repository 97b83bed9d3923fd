import type { Bundle, KubeObject } from '../../../format/bundle.js';
import type { LiveObject } from '../../../kube/live.js';
import { describeRef, keyOf, refTo } from '../../../kube/resources.js';
import { isRoute, leadsTraffic, refOf, rowOf } from '../../../wrappers/kinds.js';
import { isApplied } from '../../../wrappers/members/applied.js';
import type { Backend } from '../../../wrappers/route.js';
import { backendsOf, leadsTo } from '../../../wrappers/route.js';
import { combine, deletion, NO_UPDATE, pauseFor, refToLive } from '../../../wrappers/update.js';
import type { InstanceContext } from '../context.js';
import { itemOf } from '../evidence.js';
import { liveWorkloads, membersLike, readyPodsOf, wantedWorkloads } from '../family.js';
import type { PlannedMember } from '../members.js';
import type { Part } from '../parts.js';
import { part } from '../parts.js';
import type { Wait } from '../waits.js';
import { GOES_ON } from '../waits.js';
import { isDetour, planDetour } from './detour.js';
import { handoverFrom } from './handover.js';
import { planRoute } from './routes.js';
import { routingOf } from './routing.js';
import { stageOf } from './services.js';

/**
 * The parts that write and delete a bundle's Services and routes. Those with the role `bridge` belong before the
 * workloads. `unwanted` has the Services and routes that have left the config.
 */
export function planTraffic(
  bundle: Bundle,
  members: readonly PlannedMember[],
  unwanted: readonly LiveObject[],
  context: InstanceContext,
): Part[] {
  const changing = members.filter(({ ref, update }) => leadsTraffic(ref) && update.writes.length > 0);
  if (changing.length + unwanted.length === 0) return [];
  const parts: Part[] = [];
  const routings = new Map(
    members.flatMap(({ ref, object }) => (ref.type.kind === 'Service' ? [[keyOf(ref), routingOf(object)]] : [])),
  );
  const covered = new Set<string>();
  let hasSwitched = false;

  for (const { ref, rendered, live, update } of changing.filter((member) => !isRoute(member.ref))) {
    const stranded = live && whyRouteIsStranded(live, rendered, bundle, context);
    if (stranded) {
      routings.set(keyOf(ref), routingOf(live));
      parts.push({ ...part('switch', update), ref, wait: stranded });
      continue;
    }
    const stage = stageOf(rendered, bundle, context);
    const due = stage?.wait ? stage.interim : update;
    const next = stage ? stage.switched : rendered;
    const detour =
      live && next && due.writes.length > 0 ? planDetour(live, next, due, { bundle, unwanted }, context) : undefined;
    for (const key of detour?.covers ?? []) covered.add(key);
    if (stage) routings.set(keyOf(ref), stage.routing);
    hasSwitched ||= stage?.leavesPods === true && due.writes.length > 0;
    parts.push({ ...part(stage ? 'bridge' : 'switch', detour?.update ?? due), ref });
    if (stage?.wait) parts.push({ ...part('switch', update), ref, wait: stage.wait });
  }

  let isEarly = false;
  for (const member of changing.filter(({ ref }) => isRoute(ref))) {
    const { ref, object, update } = member;
    if (covered.has(keyOf(ref))) {
      parts.push({ ...part('switch', { writes: [], edits: update.edits }), ref });
      continue;
    }
    const { switches, replaces, rival, ...plan } = planRoute(member, bundle, routings, context);
    const handover =
      member.live && !bundle.restores ? handoverFrom(member.live, object, bundle.id, context) : undefined;
    const wait = plan.wait ?? handover?.wait;
    const needs = backendsOf(object).map(({ namespace, name }) => keyOf(refTo('Service', namespace, name)));
    const writes = update.writes.map((write) => (write.verb === 'apply' && rival ? { ...write, rival } : write));
    // A Service that has just been written has no EndpointSlices yet.
    const isFresh =
      switches &&
      parts.some((each) => !each.wait && each.ref && needs.includes(keyOf(each.ref)) && each.writes.length > 0);
    parts.push({
      ...part('switch', combine(isFresh || handover?.isDue ? pauseFor(ref) : NO_UPDATE, { ...update, writes })),
      ref,
      needs,
      wait,
    });
    isEarly ||= switches && !wait;
    hasSwitched ||= (switches || replaces) && !wait;
  }

  const last = parts.findLast(({ wait, writes }) => !wait && writes.length > 0);
  const ordered = parts.map((each): Part => {
    const role = isEarly && !each.wait ? 'bridge' : each.role;
    // Proxies learn of the switch before what they used until now goes.
    const update = each === last && each.ref && hasSwitched ? combine(each, pauseFor(each.ref)) : each;
    return { ...each, role, writes: update.writes };
  });
  const leaving = unwanted.filter((live) => !covered.has(keyOf(live)));
  const [routes, services] = [leaving.filter(isRoute), leaving.filter((live) => !isRoute(live))];
  // A route that outlives its Service answers with errors, even where another has the same host.
  const isServing = services.length > 0 && liveWorkloads(bundle.service, context).some(readyPodsOf);
  for (const live of [...routes, ...services]) {
    const ref = refToLive(live);
    const update = combine(deletion(live), isServing && live === routes.at(-1) ? pauseFor(ref) : NO_UPDATE);
    ordered.push({ ...part('remove', update), ref, wait: whyStillNeeded(live, bundle, ordered, context) });
  }
  return ordered;
}

function whyStillNeeded(
  live: LiveObject,
  bundle: Bundle,
  parts: readonly Part[],
  context: InstanceContext,
): Wait | undefined {
  const name = describeRef(live);
  const switching = parts.find(({ wait, ref }) => wait && ref && isRoute(ref));
  if (switching?.wait && switching.ref)
    return {
      ...switching.wait,
      reason: `${name} is deleted once ${describeRef(switching.ref)} has ${switching.role === 'remove' ? 'gone' : 'switched'}.`,
    };
  if (isRoute(live))
    return bundle.restores || context.options.force
      ? undefined
      : handoverFrom(live, undefined, bundle.id, context).wait;
  const stranded = whyRouteIsStranded(live, undefined, bundle, context);
  if (stranded) return stranded;
  for (const other of context.family.filter(({ id }) => id !== bundle.id)) {
    const route = membersLike(other, (member) => rowOf(member)?.isRoute === true, context).find(
      ({ object, live: found }) => found && !isApplied(object, found) && leadsTo(itemOf(found, context), live),
    );
    if (route)
      return {
        cause: 'dependency',
        reason: `${name} is deleted once ${describeRef(route.ref)} has switched.`,
        awaited: [other.id],
      };
  }
  return isDetour(live) || bundle.restores ? undefined : whileOldPodsServe(live, bundle, context);
}

/** A route among the manifests is not rendered from its Service, so an edit of that can leave it behind. */
function whyRouteIsStranded(
  live: LiveObject,
  wanted: KubeObject | undefined,
  { service }: Bundle,
  context: InstanceContext,
): Wait | undefined {
  const has = (object: unknown, { port }: Backend): boolean =>
    routingOf(object).ports.some((each) => [each.port, each.name].includes(port));
  const route = context.family
    .flatMap(({ members }) => members.filter((member) => rowOf(member)?.isRoute))
    .find((each) =>
      backendsOf(each).some(
        (backend) =>
          backend.name === live.name &&
          backend.namespace === live.namespace &&
          has(live, backend) &&
          !has(wanted, backend),
      ),
    );
  if (!route || context.options.force || !liveWorkloads(service, context).some(readyPodsOf)) return undefined;
  const what = wanted ? 'would lose the port that' : 'has left the tree, but is what';
  return {
    cause: 'loses-traffic',
    reason: `${describeRef(live)} ${what} ${describeRef(refOf(route))} leads to. Change that route too, or give --force.`,
  };
}

/** What old pods may need is removed only when the workloads that run them have rolled out. */
export function whileOldPodsServe(live: LiveObject, bundle: Bundle, context: InstanceContext): Wait | undefined {
  const rolling = wantedWorkloads(context).filter(
    (each) =>
      (!bundle.primary || each.id === bundle.id) &&
      !each.isSettled &&
      !each.isInterrupted &&
      each.live &&
      readyPodsOf(each.live) > 0,
  );
  const [first] = rolling;
  return (
    first && {
      cause: 'new-pods',
      reason: `${describeRef(live)} is deleted once ${describeRef(first.ref)} has rolled out. ${GOES_ON}`,
      awaited: rolling.map(({ id }) => id),
    }
  );
}
