import { isDeepStrictEqual } from 'node:util';
import { serviceOf } from '../../../config/selector.js';
import type { KubeObject, PrimaryBundle } from '../../../format/bundle.js';
import { identityLabels, identityOf } from '../../../format/identity.js';
import { CANARY } from '../../../format/label-keys.js';
import type { LiveObject } from '../../../kube/live.js';
import type { PatchOperation } from '../../../kube/patch.js';
import type { ObjectRef } from '../../../kube/resources.js';
import type { Write } from '../../../kube/write.js';
import { at, type Fields, groupBy, listAt, numberAt, recordAt, stringsAt, textAt } from '../../../values.js';
import { TEMPLATE_HASH } from '../../../wrappers/deployment.js';
import { isApplied } from '../../../wrappers/members/applied.js';
import { claimFields } from '../../../wrappers/members/field-ownership.js';
import { sameObject } from '../../../wrappers/metadata.js';
import { type Side, splitName } from '../../../wrappers/route.js';
import { combine, NO_UPDATE, pauseFor, refToLive, type Update, withSpec } from '../../../wrappers/update.js';
import type { WorkloadWrapper } from '../../../wrappers/workload.js';
import type { InstanceContext } from '../context.js';
import { itemOf } from '../evidence.js';
import { podsOfWorkload } from '../family.js';
import { areRoutesUnlisted, labelledMembers } from '../members.js';
import { twinOf, upsert } from '../traffic/detour.js';
import { routingOf, selects, successorsOf, widened } from '../traffic/routing.js';
import { canarySelector } from './deployment.js';

// Behind an HTTPRoute, a canary's share is a weight over two temporary Services. Only the backends of the route are
// patched, so the canaries of two instances can share one, and it may be among the manifests.

/** A rule of an HTTPRoute that sends all of its requests to one Service of ours, or to the two halves of that. */
export interface Rule {
  readonly route: LiveObject;
  readonly item: unknown;
  readonly index: number;
  readonly backends: readonly unknown[];
  readonly service: LiveObject;
  readonly isSplit: boolean;
}

/** `undefined` until the routes have been read. The rules that another instance has split are left out. */
export function rulesAround(id: string, context: InstanceContext): Rule[] | undefined {
  if (areRoutesUnlisted(context)) return undefined;
  const { snapshot } = context;
  const members = snapshot.instancesOf(serviceOf(id)).flatMap((each) => labelledMembers(each, context));
  const isFree = (service: LiveObject): boolean =>
    (identityOf(snapshot.get(splitRef(service, 'stable'))?.labels ?? {})?.id ?? id) === id;
  const services = members.filter((live) => live.type.kind === 'Service' && !(CANARY in live.labels) && isFree(live));
  const routes = members
    .filter(({ type }) => type.kind === 'HTTPRoute')
    .map((route) => ({ route, item: itemOf(route, context) }));
  if (routes.some(({ item }) => item === undefined)) return undefined;
  return routes.flatMap(({ route, item }) =>
    listAt(item, 'spec', 'rules').flatMap((rule, index): Rule[] => {
      const backends = listAt(rule, 'backendRefs');
      const [first] = backends;
      const name = (at(first, 'kind') ?? 'Service') === 'Service' ? textAt(first, 'name') : undefined;
      const near = services.filter(
        ({ namespace }) => namespace === route.namespace && namespace === (at(first, 'namespace') ?? namespace),
      );
      const whole = backends.length === 1 ? near.find((each) => each.name === name) : undefined;
      const service = whole ?? near.find((each) => splitName(each.name, 'stable') === name);
      return service ? [{ route, item, index, backends, service, isSplit: !whole }] : [];
    }),
  );
}

export function splitRef(service: LiveObject, side: Side): ObjectRef {
  return { ...refToLive(service), name: splitName(service.name, side) };
}

/** The rules that can be split between this workload and its canary, and the Services that it takes. */
export function planSplit(
  rules: readonly Rule[],
  bundle: PrimaryBundle,
  main: WorkloadWrapper,
  context: InstanceContext,
): { rules: Rule[]; services: Update } {
  const selector = stringsAt(main.live.spec, 'selector', 'matchLabels');
  const own = rules.filter(({ service }) => selects(selector, routingOf(service).selector));
  const hash = own.length > 0 ? templateHashOf(main, context) : undefined;
  if (hash === undefined) return { rules: [], services: NO_UPDATE };
  const labels = { ...identityLabels(context.target, bundle), [CANARY]: 'true' };
  const updates = [...new Set(own.map(({ service }) => service))].flatMap((service) => {
    const old = { ...widened(routingOf(service).selector), [TEMPLATE_HASH]: hash };
    return [
      { ref: splitRef(service, 'stable'), like: withPorts(service, listAt(service.spec, 'ports')), selector: old },
      {
        ref: splitRef(service, 'canary'),
        like: withPorts(service, newPortsOf(service, context)),
        selector: canarySelector(bundle),
      },
    ].map(({ ref, like, selector }) => {
      const [object, live] = [twinOf(like, ref, { selector }, labels), context.snapshot.get(ref)];
      return live && isApplied(object, live) ? NO_UPDATE : upsert(ref, object);
    });
  });
  const services = combine(...updates);
  const last = services.writes.at(-1);
  // A Service that has just been written has no EndpointSlices yet.
  return { rules: own, services: last ? combine(services, pauseFor(last.ref)) : NO_UPDATE };
}

/** Only the hash of their template tells the old pods from the canary's, so there must be just one, with a ready pod. */
function templateHashOf(main: WorkloadWrapper, context: InstanceContext): string | undefined {
  if (main.count('updatedReplicas') < main.count('replicas')) return undefined;
  const pods = podsOfWorkload(main, context) ?? [];
  const [hash, another] = new Set(pods.map(({ labels }) => labels[TEMPLATE_HASH]));
  return another === undefined && pods.some(({ isReady }) => isReady) ? hash : undefined;
}

function withPorts({ name, annotations }: LiveObject, ports: readonly unknown[]): KubeObject {
  return withSpec({ apiVersion: 'v1', kind: 'Service', metadata: { name, annotations } }, { ports });
}

/** The route still names the live Service's ports, so those lead to where the new pods listen. */
function newPortsOf(service: LiveObject, { family }: InstanceContext): Fields[] {
  const wanted = family
    .flatMap(({ members }) => members)
    .find(({ kind, metadata }) => kind === 'Service' && metadata.name === service.name);
  const before = routingOf(service);
  const successors = successorsOf(before, wanted ? routingOf(wanted) : before);
  return before.ports.map((port, index) => ({
    ...recordAt(listAt(service.spec, 'ports')[index]),
    targetPort: (successors.get(port) ?? port).targetPort,
  }));
}

/** Gives the canary this percentage of each rule's requests. At 0 it is no backend at all. */
export function weigh(rules: readonly Rule[], weight: number): Update {
  return repoint(rules, (rule) => splitBackends(rule, weight));
}

export function withWeight(rule: Rule, weight: number): Rule {
  return { ...rule, backends: splitBackends(rule, weight) };
}

function splitBackends({ backends: [first], service: { name } }: Rule, weight: number): Fields[] {
  return [
    { ...recordAt(first), name: splitName(name, 'stable'), weight: 100 - weight },
    ...(weight > 0 ? [{ ...recordAt(first), name: splitName(name, 'canary'), weight }] : []),
  ];
}

/** Leads each rule to its own Service again. */
export function unsplit(rules: readonly Rule[], { family }: InstanceContext): Update {
  const split = rules.filter(({ isSplit }) => isSplit);
  const update = repoint(split, ({ route, index, backends: [first], service }) => {
    const wanted = family
      .flatMap(({ members }) => members)
      .find(({ kind, metadata }) => kind === 'HTTPRoute' && metadata.name === route.name);
    const weight = numberAt(listAt(listAt(wanted, 'spec', 'rules')[index], 'backendRefs')[0], 'weight') ?? 1;
    return [{ ...recordAt(first), name: service.name, weight }];
  });
  // The patches have taken the rules from our apply, and each later pass would read the route to see why.
  const items = new Map(split.map(({ route, item }) => [route, item]));
  return combine(update, ...Array.from(items, ([route, item]) => claimFields(route, item, refToLive(route), false)));
}

function repoint(rules: readonly Rule[], backendsOf: (rule: Rule) => readonly unknown[]): Update {
  const changing = rules.filter((rule) => !isDeepStrictEqual(rule.backends, backendsOf(rule)));
  const patches = Array.from(
    groupBy(changing, ({ route }) => route),
    ([route, own]): Write => {
      const operations = own.flatMap((rule): PatchOperation[] => {
        const path = `/spec/rules/${rule.index}/backendRefs`;
        return [
          { op: 'test', path, value: rule.backends },
          { op: 'replace', path, value: backendsOf(rule) },
        ];
      });
      return { verb: 'patch', ref: refToLive(route), operations: [sameObject(route.uid), ...operations] };
    },
  );
  return combine({ writes: patches, edits: [] }, ...patches.map(({ ref }) => pauseFor(ref)));
}
