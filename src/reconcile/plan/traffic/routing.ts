import { isDeepStrictEqual } from 'node:util';
import type { Labels } from '../../../format/bundle.js';
import { millisOf } from '../../../kube/events.js';
import { conditionOf, hasCondition, hasEnded, parsePod } from '../../../kube/pods.js';
import {
  at,
  byCodePoint,
  groupBy,
  listAt,
  numberAt,
  stringsAt,
  textAt,
  unlessEmpty,
  without,
} from '../../../values.js';

// Which selector and ports a Service may have at this moment, given the pods that there are and those to come.

export interface ServicePort {
  readonly name: string | undefined;
  readonly port: number;
  readonly protocol: string;
  readonly targetPort: number | string;
}

export interface Routing {
  readonly selector: Labels;
  readonly ports: readonly ServicePort[];
}

/** What a Service sees of a pod, or of a pod template. */
export interface PodFace {
  readonly labels: Labels;
  readonly ports: readonly { readonly name: string | undefined; readonly port: number; readonly protocol: string }[];
}

export interface PodState extends PodFace {
  readonly name: string;
  /** Its workload, such as `Deployment/web`. */
  readonly owner: string | undefined;
  readonly isReady: boolean;
  readonly created?: string | undefined;
  /** When it last became ready, or ceased to be. */
  readonly readyChanged?: number | undefined;
  /** It has ended or is being deleted, and so is no endpoint. */
  readonly isGone: boolean;
}

export interface ComingPods {
  readonly owner: string;
  readonly template: PodFace;
  readonly selector: Labels;
  /** Its workload has this template, and has rolled it out. */
  readonly isSettled: boolean;
  /** The config asks for a time with no pods. */
  readonly isInterrupted: boolean;
}

export interface Backing {
  readonly pods: readonly PodState[];
  /** One for each of the service's workloads in the Service's namespace. */
  readonly workloads: readonly ComingPods[];
  /** The owners whose pods a deploy of the service replaces or deletes. */
  readonly owners: readonly string[];
}

export type NextRouting =
  /** Nothing serves, or the config asks for a gap, so it makes no difference when the Service is written. */
  | { readonly state: 'harmless' }
  /** The wanted routing fits every pod that serves. */
  | { readonly state: 'fitting' }
  /** It has pods of its own now, and leaves the old ones. */
  | { readonly state: 'ready' }
  /** It has, but would also send requests to old pods that don't listen there. */
  | { readonly state: 'narrowed'; readonly selector: Labels }
  /** The live ports, with a selector and targets that fit old and new pods. */
  | { readonly state: 'bridged'; readonly routing: Routing }
  /** Nothing fits both, so it stays with the old pods. `replacing` must not take those away until it has switched. */
  | { readonly state: 'kept'; readonly routing: Routing; readonly replacing: readonly string[] }
  /** Nothing that runs, or is going to, fits the wanted routing. */
  | { readonly state: 'unserved' };

const REVISION_LABELS = ['pod-template-hash', 'controller-revision-hash'];

/** Stands for the ports of a Service that has none. */
const ANY_PORT: ServicePort = { name: undefined, port: 0, protocol: 'TCP', targetPort: 0 };

export function routingOf(service: unknown): Routing {
  const ports = listAt(service, 'spec', 'ports').map((each): ServicePort => {
    const port = numberAt(each, 'port') ?? 0;
    const targetPort = numberAt(each, 'targetPort') || textAt(each, 'targetPort') || port;
    return { name: textAt(each, 'name') || undefined, port, protocol: textAt(each, 'protocol') ?? 'TCP', targetPort };
  });
  return { selector: stringsAt(service, 'spec', 'selector'), ports };
}

export function faceOf(pod: unknown): PodFace {
  const sidecars = listAt(pod, 'spec', 'initContainers').filter((each) => at(each, 'restartPolicy') === 'Always');
  const ports = [...listAt(pod, 'spec', 'containers'), ...sidecars].flatMap((container) => listAt(container, 'ports'));
  return {
    labels: stringsAt(pod, 'metadata', 'labels'),
    ports: ports.map((port) => ({
      name: textAt(port, 'name'),
      port: numberAt(port, 'containerPort') ?? 0,
      protocol: textAt(port, 'protocol') ?? 'TCP',
    })),
  };
}

export function podStateOf(item: unknown): PodState {
  const pod = parsePod(item);
  const { name, labels, deletionTimestamp, ownerReferences } = pod.metadata;
  const [owner] = ownerReferences;
  return {
    ...faceOf(item),
    name,
    owner:
      owner?.kind === 'ReplicaSet'
        ? `Deployment/${owner.name.replace(`-${labels['pod-template-hash']}`, '')}`
        : owner && `${owner.kind}/${owner.name}`,
    isReady: hasCondition(pod, 'Ready'),
    created: pod.metadata.creationTimestamp ?? undefined,
    readyChanged: millisOf(conditionOf(pod, 'Ready')?.lastTransitionTime),
    isGone: deletionTimestamp !== undefined || hasEnded(pod),
  };
}

export function isSamePort(left: ServicePort, right: ServicePort): boolean {
  return left.port === right.port && left.protocol === right.protocol;
}

/** Whether the wanted routing may lead elsewhere. Names, and ports that go, make no difference to that. */
export function leadsElsewhere(live: Routing, wanted: Routing): boolean {
  return (
    !isDeepStrictEqual(live.selector, wanted.selector) ||
    !wanted.ports.every((port) => live.ports.some((old) => isSamePort(old, port) && old.targetPort === port.targetPort))
  );
}

/** Without the label that ties a selector to the pods of one template. */
export function widened(selector: Labels): Labels {
  return without(selector, ...REVISION_LABELS);
}

export function selects(selector: Labels, labels: Labels): boolean {
  const entries = Object.entries(selector);
  return entries.length > 0 && entries.every(([key, value]) => labels[key] === value);
}

/** Judges pods against each other: a server may listen on a number that it doesn't declare, unless its like do. */
export class Endpoints {
  constructor(private readonly faces: readonly PodFace[]) {}

  listens(port: ServicePort, pod: PodFace): boolean {
    const declares = (face: PodFace): boolean => isDeclared(port, face);
    return (
      declares(pod) || (typeof port.targetPort === 'number' && (pod.ports.length === 0 || !this.faces.some(declares)))
    );
  }

  behind<Pod extends PodFace>({ selector }: Routing, port: ServicePort, among: readonly Pod[]): Pod[] {
    return among.filter((pod) => selects(selector, pod.labels) && this.listens(port, pod));
  }

  serves(routing: Routing, pod: PodFace): boolean {
    return portsOf(routing).some((port) => this.behind(routing, port, [pod]).length > 0);
  }

  /** Kubernetes leaves out a pod that lacks a named port, but sends requests to any number. */
  misleads({ selector, ports }: Routing, pod: PodFace): boolean {
    return (
      selects(selector, pod.labels) &&
      ports.some((port) => typeof port.targetPort === 'number' && !this.listens(port, pod))
    );
  }
}

function isDeclared({ protocol, targetPort }: ServicePort, { ports }: PodFace): boolean {
  return ports.some((each) => each.protocol === protocol && [each.name, each.port].includes(targetPort));
}

function portsOf({ ports }: Routing): readonly ServicePort[] {
  return ports.length > 0 ? ports : [ANY_PORT];
}

/** What becomes of each live port: the wanted one with its number, else with its name, else one that is new. */
export function successorsOf(live: Routing, wanted: Routing): Map<ServicePort, ServicePort> {
  const pairs = new Map<ServicePort, ServicePort>();
  const likenesses = [isSamePort, (old: ServicePort, port: ServicePort) => old.name === port.name, () => true];
  for (const isLike of likenesses) {
    for (const old of portsOf(live).filter((each) => !pairs.has(each))) {
      const taken = [...pairs.values()];
      const port = portsOf(wanted).find((each) => !taken.includes(each) && isLike(old, each));
      if (port) pairs.set(old, port);
    }
  }
  return pairs;
}

export function nextRouting(live: Routing, wanted: Routing, { pods: all, workloads, owners }: Backing): NextRouting {
  const pods = all.filter(({ isGone }) => !isGone);
  const templates = workloads.map(({ template }) => template);
  const endpoints = new Endpoints([...pods, ...templates]);
  const ready = pods.filter(({ isReady }) => isReady);
  const served = ready.filter((pod) => endpoints.serves(live, pod));
  const coming = workloads.filter(({ template }) => endpoints.serves(wanted, template));
  const isInterrupted = coming.length > 0 && coming.every((each) => each.isInterrupted);
  if (served.length === 0 || !unlessEmpty(wanted.selector) || isInterrupted) return { state: 'harmless' };

  const pairs = successorsOf(live, wanted);
  // A target that no pod declares is likely a typo, if the coming pods still declare the one that it replaces.
  const isTypo = ([old, port]: [ServicePort, ServicePort]): boolean =>
    coming.some(({ template }) => isDeclared(old, template)) &&
    ![...pods, ...templates].some((face) => isDeclared(port, face));
  if ([...pairs].some(isTypo)) return { state: 'unserved' };
  // A selector that also covers pods with other ports, and is meant to, stays as it is written.
  const strays = (routing: Routing, among = pods): boolean =>
    among.some(
      (pod) =>
        owners.includes(pod.owner ?? '') &&
        endpoints.misleads(routing, pod) &&
        !workloads.some(({ owner, template }) => owner === pod.owner && endpoints.misleads(wanted, template)),
    );
  const losesNone = portsOf(wanted).every((port) => {
    const old = [...pairs].find(([, successor]) => successor === port)?.[0];
    return old
      ? endpoints.behind(live, old, ready).every((pod) => endpoints.behind(wanted, port, [pod]).length > 0)
      : endpoints.behind(wanted, port, ready).length > 0 || endpoints.behind(wanted, port, templates).length === 0;
  });
  // After a revert, the abandoned pods that aren't ready are the first that their controller deletes.
  if (losesNone && !strays(wanted, ready)) return { state: 'fitting' };

  // One port that fits must not hide another that would be left with no pod.
  const isLost = ([old, port]: [ServicePort, ServicePort]): boolean =>
    endpoints.behind(live, old, ready).length > 0 &&
    endpoints.behind(wanted, port, [...ready, ...templates]).length === 0;
  if ([...pairs].some(isLost)) return { state: 'unserved' };

  const isLikeNew = (pod: PodFace): boolean =>
    coming.some(({ template }) =>
      portsOf(wanted).every((port) => !endpoints.listens(port, template) || endpoints.listens(port, pod)),
    );
  const fitting = pods.filter((pod) => endpoints.serves(wanted, pod) && (coming.length === 0 || isLikeNew(pod)));
  const gained = fitting.filter(({ isReady }) => isReady);
  if (coming.length === 0) return { state: gained.length > 0 ? 'ready' : 'unserved' };
  // The pods of a workload that has left the tree are about to go.
  const staying = gained.filter((pod) => coming.some(({ owner }) => owner === pod.owner));
  const switched: NextRouting = strays(wanted)
    ? { state: 'narrowed', selector: narrowed(wanted.selector, unlessEmpty(staying) ?? gained) }
    : { state: 'ready' };
  if (gained.length > 0 && coming.every(({ isSettled }) => isSettled)) return switched;

  const bridge = bridgeOf(live, wanted, served, coming, endpoints);
  if (bridge && !strays(bridge)) return { state: 'bridged', routing: bridge };

  const replacing = coming.flatMap(({ owner }) => (served.some((pod) => pod.owner === owner) ? owner : []));
  const isEnough = gained.length >= served.length || gained.length === fitting.length;
  if (replacing.length > 0 && gained.length > 0 && isEnough) return switched;
  const isMisleading = strays(live) || coming.some(({ template }) => endpoints.misleads(live, template));
  const selector = isMisleading
    ? narrowed(
        live.selector,
        pods.filter((pod) => endpoints.serves(live, pod)),
      )
    : live.selector;
  return { state: 'kept', routing: { ...live, selector }, replacing };
}

/**
 * Ties the selector to the template that will have the most ready pods. In an unfinished rollout, each pod of the
 * newest template that gets ready still takes the place of an older one.
 */
function narrowed(selector: Labels, pods: readonly PodState[]): Labels {
  const revisionOf = ({ labels }: PodState): string => REVISION_LABELS.map((key) => labels[key]).join();
  const oldestFirst = pods.toSorted(
    (left, right) =>
      byCodePoint(left.created ?? '', right.created ?? '') || Number(right.isReady) - Number(left.isReady),
  );
  const groups = [...groupBy(oldestFirst, revisionOf).values()];
  const readyIn = (group: readonly PodState[]): number => group.filter(({ isReady }) => isReady).length;
  const lasting = (group: PodState[]): number => {
    const newer = groups.slice(groups.indexOf(group) + 1).flat();
    return readyIn(group) - (newer.length - readyIn(newer));
  };
  const [[pod] = []] = groups
    .filter(readyIn)
    .toReversed()
    .sort((left, right) => lasting(right) - lasting(left));
  const key = REVISION_LABELS.find((each) => pod?.labels[each] !== undefined);
  return key === undefined ? selector : { ...widened(selector), [key]: pod?.labels[key] ?? '' };
}

function bridgeOf(
  live: Routing,
  wanted: Routing,
  served: readonly PodState[],
  coming: readonly ComingPods[],
  endpoints: Endpoints,
): Routing | undefined {
  const templates = coming.map(({ template }) => template);
  const faces = [...served, ...templates];
  // Labels that they merely have in common could be those of any pod, so a workload's own selector must be among them.
  const shared = coming.map((each) => ({
    ...each.selector,
    ...Object.fromEntries(Object.entries(wanted.selector).filter(([key, value]) => live.selector[key] === value)),
  }));
  const selector = [live.selector, wanted.selector, ...shared].find((candidate) =>
    faces.every(({ labels }) => selects(candidate, labels)),
  );
  if (!selector) return undefined;
  const pairs = successorsOf(live, wanted);
  const ports: ServicePort[] = [];
  for (const old of live.ports) {
    const port = pairs.get(old);
    const users = port ? [...endpoints.behind(live, old, served), ...endpoints.behind(wanted, port, templates)] : [];
    const aliases = users
      .flatMap((pod) => pod.ports)
      .filter((each) => [each.name, each.port].some((id) => id === old.targetPort || id === port?.targetPort))
      .flatMap(({ name, port: number }) => (name ? [number, name] : number));
    const targetPort = [old.targetPort, port?.targetPort ?? old.targetPort, ...aliases].find((candidate) =>
      users.every((pod) => endpoints.listens({ ...old, targetPort: candidate }, pod)),
    );
    if (targetPort === undefined) return undefined;
    ports.push({ ...old, targetPort });
  }
  return { selector, ports };
}
