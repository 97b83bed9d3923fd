import type { V1ContainerPort } from '@kubernetes/client-node';
import * as z from 'zod';
import * as t from '../../../config/schema/types.js';
import type { ContainerDraft, KeysOf } from '../draft.js';

export interface PortAndProtocol {
  readonly port: number;
  readonly protocol: string | undefined;
}

/** A port is written as `8080` or `53/udp`. TCP is left out, since it is the default. */
export const portWithProtocol: t.Type<PortAndProtocol> = t.from(
  (node) => (node.kind === 'scalar' ? node.source : node),
  z
    .custom<string>(
      (text) => typeof text === 'string' && parsePort(text) !== undefined,
      'a port from 1 to 65535, or one such as 53/udp',
    )
    .meta({ type: ['integer', 'string'] })
    .transform((text) => parsePort(text) ?? z.NEVER),
);

export function parsePort(text: string): PortAndProtocol | undefined {
  const [, digits, protocol] = /^([1-9]\d{0,4})(?:\/(tcp|udp|sctp))?$/i.exec(text) ?? [];
  if (digits === undefined || Number(digits) > 65535) return undefined;
  return {
    port: Number(digits),
    protocol: protocol === undefined || /tcp/i.test(protocol) ? undefined : protocol.toUpperCase(),
  };
}

export const portKeys = () => ({
  ports: z
    .union([t.pairs(portWithProtocol), t.list(portWithProtocol)], 'a mapping from names to ports, or a list of ports')
    .optional()
    .describe('The ports by name, such as `{http: 8080, dns: 53/udp}`, or a list of ports with no names.'),
  container_port: portWithProtocol.optional().describe('One port with no name.'),
});

/** Kubernetes' rule: at most 15 lower-case letters, digits and single dashes, with a letter among them. */
export const PORT_NAME = /^(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*$/;

function portsOf({ ports = [], container_port: lone }: KeysOf<typeof portKeys>): V1ContainerPort[] {
  const named = Array.isArray(ports) ? ports.map((port) => [undefined, port] as const) : [...ports];
  return [...(lone ? [[undefined, lone] as const] : []), ...named].map(([name, { port, protocol }]) => ({
    name,
    containerPort: port,
    protocol,
  }));
}

export function renderPorts(keys: KeysOf<typeof portKeys>, { container, scope }: ContainerDraft): void {
  if (keys.ports && keys.container_port)
    scope.error(['container_port'], 'this and ports say the same thing', 'Move it into ports.');
  const ports = portsOf(keys);
  for (const [index, { name, containerPort, protocol }] of ports.entries()) {
    if (name !== undefined && !PORT_NAME.test(name)) {
      scope.error(
        ['ports', name],
        'this cannot name a port',
        'Use at most 15 lower-case letters, digits and -, with at least one letter.',
      );
    }
    if (ports.slice(0, index).some((other) => other.containerPort === containerPort && other.protocol === protocol)) {
      scope.warn(['ports', name ?? index], `port ${containerPort} is listed twice`, 'Remove one of the two.');
    }
  }
  if (ports.length > 0) container.ports = ports;
}
