import type { V1ContainerPort, V1ServicePort } from '@kubernetes/client-node';
import * as z from 'zod';
import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import { at, listAt, numberAt, recordAt, textAt, unlessEmpty } from '../../../values.js';
import type { KeysOf } from '../draft.js';
import type { KeyScope } from '../key-scope.js';
import { portNumber, portReference, runningContainers } from '../types.js';
import { parsePort, portWithProtocol } from './ports.js';
import { suggestPort } from './probes.js';

/** A port is written as `80`, `53/udp`, `http`, `80:8080` or `80:http`. */
export const shortPort = t.from(
  (node) => (node.kind === 'scalar' && node.value !== null ? node.source : node),
  z
    .custom<string>((text) => typeof text === 'string' && /^([\w-]+|\d+:[\w-]+)(\/\w+)?$/.test(text), 'a port')
    .meta({ type: ['integer', 'string'] }),
);

const servicePort = (kit: Kit) =>
  z.union(
    [
      shortPort,
      kit.struct({
        port: portWithProtocol.describe("The Service's port."),
        target: portReference.optional().describe("The container's port, by number or by name."),
        name: t.string.optional().describe("The port's name, in a list."),
        protocol: t
          .oneOf('TCP', 'UDP', 'SCTP', 'tcp', 'udp', 'sctp')
          .optional()
          .describe("The port's protocol. Default: that of the container's port."),
        node_port: portNumber.optional().describe('A fixed port on every node.'),
        app_protocol: t.string.optional().describe('The protocol that is spoken there, such as `kubernetes.io/h2c`.'),
      }),
    ],
    'a port such as 80, http or "80:8080", or a mapping',
  );

export const servicePortKeys = (kit: Kit) => ({
  port: servicePort(kit)
    .optional()
    .describe("The Service's one port. It leads to the container's port of that number, or else to its first."),
  ports: z
    .union([t.pairs(servicePort(kit)), t.list(servicePort(kit))], 'a mapping from names to ports, or a list of ports')
    .optional()
    .describe(
      "The Service's ports by name. Each leads to the container's port of that name or number. Default: all of the pod's ports.",
    ),
});

type WrittenPort = z.output<ReturnType<typeof servicePort>>;

export function portsIn(template: unknown): V1ContainerPort[] {
  return runningContainers(at(template, 'spec'))
    .flatMap((container) => listAt(container, 'ports'))
    .map((port) => ({
      name: textAt(port, 'name'),
      containerPort: numberAt(port, 'containerPort') ?? 0,
      protocol: textAt(port, 'protocol'),
    }));
}

/** Before Kubernetes 1.33, a Service finds no port of a native sidecar by its name, and so has no endpoints. */
export function withSidecarPortsByNumber(spec: unknown, template: unknown): unknown {
  const pod = at(template, 'spec');
  const sidecarPorts = runningContainers(pod)
    .slice(listAt(pod, 'containers').length)
    .flatMap((sidecar) => listAt(sidecar, 'ports'));
  const ports = listAt(spec, 'ports').map((port) => {
    const name = textAt(port, 'targetPort');
    const meant = name && sidecarPorts.find((each) => at(each, 'name') === name);
    return meant ? { ...recordAt(port), targetPort: numberAt(meant, 'containerPort') } : port;
  });
  return { ...recordAt(spec), ports: unlessEmpty(ports) };
}

/** With neither key, the Service gets all of the pod's ports. */
export function servicePorts(
  { port, ports }: KeysOf<typeof servicePortKeys>,
  available: readonly V1ContainerPort[],
  scope: KeyScope,
): V1ServicePort[] {
  if (port !== undefined && ports !== undefined)
    scope.error(['port'], 'this and ports say the same thing', 'Move it into ports.');
  if (port !== undefined) return [servicePortOf(port, undefined, available, true, scope.within('port'))];
  const written =
    ports ?? available.map(({ name, containerPort, protocol }) => name ?? `${containerPort}/${protocol ?? 'TCP'}`);
  const entries = Array.isArray(written) ? [...written.entries()] : [...written];
  const rendered = entries.map(([key, value]) => {
    const [whole, name] = typeof key === 'string' ? readPair(key, value) : [value, undefined];
    return servicePortOf(whole, name, available, entries.length === 1, scope.within('ports', key));
  });
  // Kubernetes wants a name for every port once there are several.
  const needsName = ({ targetPort }: V1ServicePort): boolean =>
    rendered.length > 1 || (ports === undefined && typeof targetPort === 'string');
  return rendered.map((each) => (needsName(each) ? { ...each, name: each.name ?? defaultName(each, rendered) } : each));
}

/** The key is the port's name, as in `{web: 80}`, or the Service's port, as in `{80: http}`. */
function readPair(key: string, value: WrittenPort): [port: WrittenPort, name: string | undefined] {
  if (parsePort(key) === undefined || typeof value !== 'string') return [value, key];
  return [key.replace(/^\d+/, (number) => `${number}:${value}`), undefined];
}

function defaultName({ port, targetPort, protocol }: V1ServicePort, all: readonly V1ServicePort[]): string {
  const isOnlyUser = all.filter((other) => other.targetPort === targetPort).length === 1;
  return typeof targetPort === 'string' && isOnlyUser ? targetPort : `${protocol?.toLowerCase() ?? 'port'}-${port}`;
}

/** A named port is targeted by its name, so that its number can change while old and new pods both run. */
function servicePortOf(
  written: WrittenPort,
  key: string | undefined,
  available: readonly V1ContainerPort[],
  isOnly: boolean,
  scope: KeyScope,
): V1ServicePort {
  const { port, target, name = key, protocol, nodePort, appProtocol } = longFormOf(written, scope);
  const fits = (candidate: V1ContainerPort): boolean =>
    (protocol ?? candidate.protocol ?? 'TCP') === (candidate.protocol ?? 'TCP');
  const candidates = available.filter(fits);
  const meant =
    target === undefined
      ? (candidates.find((each) => name !== undefined && each.name === name) ??
        candidates.find((each) => each.containerPort === port) ??
        (isOnly || candidates.length === 1 ? candidates[0] : undefined))
      : candidates.find((each) => each.name === target || each.containerPort === target);
  if (typeof target === 'string' && !meant)
    scope.error([], `the pod has no port named ${target}`, suggestPort(target, available));
  if (target === undefined && !meant && available.length > 0) {
    scope.error(
      [],
      `it is not clear which of the pod's ports ${port} leads to`,
      `Give it the name of one, or write "${port}:TARGET".`,
    );
  }
  const effective = protocol ?? meant?.protocol;
  const number = port ?? meant?.containerPort ?? 1;
  return {
    name,
    port: number,
    targetPort: target ?? meant?.name ?? meant?.containerPort ?? number,
    protocol: effective === 'TCP' ? undefined : effective,
    nodePort,
    appProtocol,
  };
}

interface LongForm extends Pick<V1ServicePort, 'name' | 'protocol' | 'nodePort' | 'appProtocol'> {
  readonly port: number | undefined;
  readonly target: string | number | undefined;
}

function longFormOf(written: WrittenPort, scope: KeyScope): LongForm {
  if (typeof written !== 'string') {
    const { port, target, name, protocol = port.protocol, node_port: nodePort, app_protocol: appProtocol } = written;
    return { port: port.port, target, name, protocol: protocol?.toUpperCase(), nodePort, appProtocol };
  }
  const [numbers = '', protocol, extra] = written.split('/');
  const [first = '', second, third] = numbers.split(':');
  const [port, target] = /^\d+$/.test(first) ? [first, second] : [undefined, first];
  if (
    [port, target].some((part) => /^\d+$/.test(part ?? '') && !parsePort(part ?? '')) ||
    !/^(tcp|udp|sctp)$/i.test(protocol ?? 'tcp') ||
    (extra ?? third) !== undefined
  ) {
    scope.error([], `found ${written}, wanted a port from 1 to 65535`, 'Write it like 80, 53/udp or "80:8080".');
  }
  return {
    port: port === undefined ? undefined : Number(port),
    target: /^\d+$/.test(target ?? '') ? Number(target) : target,
    protocol: protocol?.toUpperCase(),
  };
}
