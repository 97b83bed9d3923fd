import type { Bundle, KubeObject, Labels } from '../../../format/bundle.js';
import { identityLabels } from '../../../format/identity.js';
import type { LiveObject } from '../../../kube/live.js';
import type { ObjectRef } from '../../../kube/resources.js';
import { keyOf } from '../../../kube/resources.js';
import type { Fields } from '../../../values.js';
import { listAt, recordAt, textAt, without } from '../../../values.js';
import { isRoute, refOf, rowOf } from '../../../wrappers/kinds.js';
import { withAppliedHash } from '../../../wrappers/members/applied.js';
import { backendsOf, leadsTo, withBackendRenamed } from '../../../wrappers/route.js';
import type { Update } from '../../../wrappers/update.js';
import { asInterim, combine, pauseFor, refToLive, withSpec } from '../../../wrappers/update.js';
import { shortDigest } from '../../revisions/content.js';
import type { InstanceContext } from '../context.js';
import { itemOf } from '../evidence.js';
import { deletions, wantedMembers } from '../members.js';
import { isSamePort, routingOf } from './routing.js';
import { podsMatching } from './services.js';

// A Service and its routes can't change a port at the same instant, and a proxy finds no endpoints while the port's name
// differs between the Service and its EndpointSlices. So the routes go through a second Service for a few seconds. If
// the run is killed, the routes differ from the config and that Service is unwanted, so the next pass mends both.

const SUFFIX = '-aldente-detour';

export function isDetour({ type, name }: ObjectRef): boolean {
  return type.kind === 'Service' && name.endsWith(SUFFIX);
}

export interface Detour {
  readonly update: Update;
  /** The keys of the routes and Services that it writes or deletes. */
  readonly covers: readonly string[];
}

/** Wraps `update`, which gives the live Service the form of `next`. `undefined` if no route would notice that. */
export function planDetour(
  live: LiveObject,
  next: KubeObject,
  update: Update,
  { bundle, unwanted }: { readonly bundle: Bundle; readonly unwanted: readonly LiveObject[] },
  context: InstanceContext,
): Detour | undefined {
  const [before, after] = [routingOf(live), routingOf(next)];
  const isLike = (hasName: boolean): boolean =>
    before.ports.every((old) =>
      after.ports.some((port) => isSamePort(old, port) && (!hasName || old.name === port.name)),
    );
  const isRemade = update.writes.some(({ verb }) => verb === 'delete');
  if (isLike(true) && !isRemade) return undefined;
  const routes = context.family.flatMap((owner) =>
    owner.members.flatMap((route) => (rowOf(route)?.isRoute && leadsTo(route, live) ? { owner, route } : [])),
  );
  const leaving = unwanted.filter((old) => isRoute(old) && leadsTo(itemOf(old, context), live));
  const running = [...leaving, ...routes.flatMap(({ route }) => context.snapshot.get(refOf(route)) ?? [])];
  const used = running.flatMap((route) => backendsOf(itemOf(route, context))).filter(({ name }) => name === live.name);
  const usedPorts = before.ports.filter(({ port, name }) =>
    used.some((backend) => [port, name].includes(backend.port)),
  );
  const staying = usedPorts.map((old) => after.ports.find((port) => isSamePort(old, port)));
  const isRenamed = staying.some((port, index) => port?.name !== usedPorts[index]?.name);
  const isNoticed = isRemade || staying.includes(undefined) || (isRenamed && !isCloudBalanced(live, running, context));
  if (routes.length === 0 || usedPorts.length === 0 || !isNoticed) return undefined;
  const pods = podsMatching([before.selector], live.namespace, bundle.service, context);
  if (!pods.some(({ isReady }) => isReady)) return undefined;

  // A route may still be on the one that a killed run has left, so each form has a name of its own.
  const ending = `-${shortDigest(after).slice(0, 6)}${SUFFIX}`;
  const ref = { ...refToLive(live), name: `${live.name.slice(0, 63 - ending.length)}${ending}` };
  const second = twinOf(next, ref, { selector: after.selector }, identityLabels(context.target, bundle));
  const applying = (name: string): Update =>
    combine(
      ...routes.flatMap(({ owner, route }) =>
        wantedMembers({ ...owner, members: [withBackendRenamed(route, live.name, name)] }, context).map((member) =>
          upsert(member.ref, member.object),
        ),
      ),
    );
  const [forService, forRoutes] = [pauseFor(ref), pauseFor(routes.map(({ route }) => refOf(route)).at(-1) ?? ref)];
  const steps = combine(
    // Nothing is touched unless the server accepts where it all leads.
    { writes: update.writes.filter(({ verb }) => verb === 'dry-run-create'), edits: [] },
    asInterim(combine(upsert(ref, second), forService, applying(ref.name), forRoutes)),
    deletions(leaving),
    update,
    forService,
    applying(live.name),
    forRoutes,
    { writes: [{ verb: 'delete', ref, propagation: 'Background' }], edits: [] },
  );
  return { update: steps, covers: [ref, ...leaving, ...routes.map(({ route }) => refOf(route))].map(keyOf) };
}

/** A Service for a while, with the ports of another. It has no node port, and only the annotations that a proxy goes by. */
export function twinOf(service: KubeObject, ref: ObjectRef, spec: Fields, labels: Labels): KubeObject {
  const ports = listAt(service, 'spec', 'ports').map((port) => without(recordAt(port), 'nodePort'));
  const annotations = Object.fromEntries(
    Object.entries(service.metadata.annotations ?? {}).filter(([key]) => key.includes('traefik')),
  );
  const bare = { apiVersion: 'v1', kind: 'Service', metadata: { name: ref.name, annotations } };
  return withAppliedHash(withSpec(bare, { ...spec, ports }), ref, labels);
}

export function upsert(ref: ObjectRef, body: KubeObject): Update {
  return { writes: [{ verb: 'apply', ref, body, uid: undefined, upsert: true }], edits: [] };
}

/** A cloud's load balancer takes minutes to set up a backend, and doesn't go by a port's name. */
function isCloudBalanced(service: LiveObject, routes: readonly LiveObject[], context: InstanceContext): boolean {
  const marks = [
    ...[service, ...routes].flatMap(({ annotations }) => Object.keys(annotations)),
    ...routes.map((route) => textAt(itemOf(route, context), 'spec', 'ingressClassName') ?? ''),
  ];
  return marks.some((mark) =>
    /^(alb\b|gce\b|appgw\.|azure-a|cloud\.google\.com\/neg|ingress\.kubernetes\.io\/backends)/.test(mark),
  );
}
