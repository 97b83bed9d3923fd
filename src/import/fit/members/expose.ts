import type { KubeObject } from '../../../format/bundle.js';
import type { Fields } from '../../../values.js';
import { at, listAt, recordAt, unlessEmpty, without } from '../../../values.js';
import { defined } from '../../objects.js';
import { withProtocol } from '../keys/proposal.js';
import { isSame } from '../meaning.js';
import type { Instance, InstanceContext } from '../trial.js';
import { absorbing } from './absorb.js';
import type { Related } from './related.js';
import { proposeRoute } from './route.js';

// Writes a workload's Services, and the routes that lead to them, as `expose`.

interface Exposed {
  readonly instance: Instance;
  readonly entries: readonly Fields[];
}

export function withServices(instance: Instance, { services, routes }: Related, context: InstanceContext): Instance {
  const start: Exposed = { instance, entries: [] };
  return services.reduce((soFar, service) => withService(soFar, service, routes, context), start).instance;
}

/** The Service's ports are first written in full, and then each is shortened for as long as it means the same. */
function withService(
  before: Exposed,
  service: KubeObject,
  routes: readonly KubeObject[],
  context: InstanceContext,
): Exposed {
  const adding = (keys: Fields, route?: KubeObject): Exposed | undefined => {
    const entries = [...before.entries, entryOf(service, keys, before.instance)];
    const all = { ...before.instance.keys, expose: exposeOf(entries) };
    const instance = absorbing(before.instance, route ? [service, route] : [service], all, context);
    return instance && { instance, entries };
  };
  const ports = listAt(service, 'spec', 'ports');
  const inFull: unknown[] = ports.map(longPort);
  if (!adding(portKeysOf(ports, inFull))) return before;
  const shortest = ports.reduce<unknown[]>((written, port, index) => {
    const ways = shortPorts(port).map((form) => written.with(index, form));
    return ways.find((way) => adding(portKeysOf(ports, way))) ?? written;
  }, inFull);
  // With no ports, a Service has all of the pod's.
  const portKeys = adding({}) ? {} : portKeysOf(ports, shortest);
  const routed = routes.flatMap((route) =>
    proposeRoute(route, service).flatMap((keys) => adding({ ...portKeys, ...keys }, route) ?? []),
  );
  return routed[0] ?? adding(portKeys) ?? before;
}

function exposeOf(entries: readonly Fields[]): unknown {
  const [first = {}, second] = entries;
  return second ? entries : (unlessEmpty(first) ?? true);
}

/** `more` has the keys for the ports, and for any route. */
function entryOf(service: KubeObject, more: Fields, { workload, keys }: Instance): Fields {
  const { name, labels = {}, annotations } = service.metadata;
  const { type, selector, ...spec } = without(recordAt(service, 'spec'), 'ports');
  const isHeadless = spec.clusterIP === 'None';
  return defined({
    name: name === workload.metadata.name ? undefined : name,
    type,
    headless: isHeadless || undefined,
    ...more,
    selector: isSame(selector, at(workload, 'spec', 'selector', 'matchLabels')) ? undefined : selector,
    labels: unlessEmpty(without(labels, ...Object.keys(recordAt(keys, 'object_labels')))),
    annotations,
    spec: unlessEmpty(isHeadless ? without(spec, 'clusterIP') : spec),
  });
}

/** Only a Service's one port can have no name. */
function portKeysOf(ports: readonly unknown[], written: readonly unknown[]): Fields {
  if (ports.length === 1 && at(ports[0], 'name') === undefined) return { port: written[0] };
  return { ports: Object.fromEntries(ports.map((port, index) => [at(port, 'name'), written[index]])) };
}

function longPort(port: unknown): Fields {
  const { port: number, targetPort: target = number, protocol, nodePort, appProtocol } = recordAt(port);
  return defined({ port: withProtocol(number, protocol), target, node_port: nodePort, app_protocol: appProtocol });
}

function shortPorts(port: unknown): unknown[] {
  const { port: number, targetPort: target = number, protocol } = recordAt(port);
  return [
    withProtocol(number, protocol),
    withProtocol(`${number}:${target}`, protocol),
    without(longPort(port), 'target'),
  ];
}
