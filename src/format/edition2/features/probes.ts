// How Kubernetes tells that a container has started, is ready, and is alive.

import type { V1ContainerPort, V1Probe } from '@kubernetes/client-node';
import * as z from 'zod';
import { didYouMean } from '../../../config/schema/explain.js';
import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import type { ContainerDraft, KeysOf } from '../draft.js';
import type { KeyScope } from '../key-scope.js';
import { command, commandOf, decimalInteger, portReference, seconds, textLike } from '../types.js';

const onPort = (kit: Kit) =>
  z.union([t.boolean, portReference, kit.struct({ port: portReference.optional() })], 'true, or a port');
const path = t.string.refine((text) => text.startsWith('/'), 'a path that starts with /');

const probe = (kit: Kit) =>
  z.union(
    [
      textLike(/^(\/|tcp$|grpc$)/),
      kit.struct({
        http: path.optional().describe('Fetch this path.'),
        tcp: onPort(kit).optional().describe('Connect to the port. Write `true`, or the port.'),
        grpc: onPort(kit).optional().describe("Ask gRPC's health service. Write `true`, or the port."),
        cmd: command.optional().describe('Run this in the container. Text runs in `sh -c`.'),
        port: portReference.optional().describe("A port's number or name. Default: the container's first TCP port."),
        scheme: t
          .oneOf('http', 'https', 'HTTP', 'HTTPS')
          .optional()
          .describe('Write `https` to fetch the path over TLS.'),
        headers: t.pairs(t.string).optional().describe('Headers for the HTTP request.'),
        delay: seconds(0).optional().describe('Seconds before the first check.'),
        period: seconds(1).optional().describe('Seconds between checks. Default: 10.'),
        timeout: seconds(1).optional().describe('Seconds that a check may take. Default: 1.'),
        failures: decimalInteger(1).optional().describe('How many checks in a row must fail. Default: 3.'),
        successes: decimalInteger(1)
          .optional()
          .describe('How many checks in a row must pass after a failure. Default: 1.'),
      }),
    ],
    'a path such as /healthz, tcp, grpc, or a mapping',
  );

export const probeKeys = (kit: Kit) => ({
  readiness: probe(kit)
    .optional()
    .describe('A pod gets traffic only while this check passes. Write `/path`, `tcp`, `grpc`, or a mapping.'),
  liveness: probe(kit)
    .optional()
    .describe('The container is restarted when this check fails. It is written like `readiness`.'),
  startup: probe(kit)
    .optional()
    .describe('The other checks begin once this one has passed. It is written like `readiness`.'),
});

type Keys = KeysOf<typeof probeKeys>;
type Probe = Exclude<Keys['readiness'], string | undefined>;

export const PROBE_FIELDS = {
  readiness: 'readinessProbe',
  liveness: 'livenessProbe',
  startup: 'startupProbe',
} as const;

export function renderProbes(keys: Keys, { container, scope }: ContainerDraft): void {
  for (const key of ['readiness', 'liveness', 'startup'] as const) {
    const written = keys[key];
    if (written === undefined) continue;
    const long = typeof written === 'string' ? longFormOf(written) : written;
    if (key !== 'readiness' && (long.successes ?? 1) > 1)
      scope.error([key, 'successes'], 'Kubernetes allows only 1 here', 'Remove it.');
    container[PROBE_FIELDS[key]] = {
      ...actionOf(long, container.ports ?? [], scope.within(key)),
      initialDelaySeconds: long.delay,
      periodSeconds: long.period,
      timeoutSeconds: long.timeout,
      failureThreshold: long.failures,
      successThreshold: long.successes,
    };
  }
}

function longFormOf(word: string): Probe {
  if (word === 'tcp') return { tcp: true };
  return word === 'grpc' ? { grpc: true } : { http: word };
}

function actionOf(probe: Probe, ports: readonly V1ContainerPort[], scope: KeyScope): V1Probe | undefined {
  const { http, tcp, grpc, cmd, headers, scheme } = probe;
  if ([http, tcp, grpc, cmd].filter(Boolean).length !== 1) {
    return scope.error(
      [],
      'a probe needs exactly one of http, tcp, grpc and cmd',
      'Write one, such as "http: /healthz" or "tcp: true".',
    );
  }
  if (http === undefined) for (const key of ['headers', 'scheme']) scope.noEffect([key], 'this is not an HTTP probe');
  if (cmd !== undefined) {
    scope.noEffect(['port'], 'this probe runs a command');
    return { exec: { command: commandOf(cmd) } };
  }

  const inline = tcp || grpc;
  const inlinePort = typeof inline === 'object' ? inline.port : typeof inline === 'boolean' ? undefined : inline;
  if (inlinePort !== undefined && probe.port !== undefined)
    scope.error(['port'], 'the port is given twice', `Write "${tcp ? 'tcp' : 'grpc'}: true", or remove this.`);
  const first = ports.find(({ protocol }) => protocol === undefined);
  const port = probe.port ?? inlinePort ?? first?.name ?? first?.containerPort;
  if (port === undefined)
    return scope.error([], 'this probe has no TCP port to check', 'Add ports to the container, or port to the probe.');
  const number = typeof port === 'number' ? port : ports.find(({ name }) => name === port)?.containerPort;
  if (number === undefined)
    return scope.error(['port'], `the container has no port named ${port}`, suggestPort(String(port), ports));
  if (tcp) return { tcpSocket: { port } };
  if (grpc) return { grpc: { port: number } };
  const httpHeaders = headers?.size ? Array.from(headers, ([name, value]) => ({ name, value })) : undefined;
  return { httpGet: { path: http, port, scheme: scheme?.toUpperCase(), httpHeaders } };
}

export function suggestPort(name: string, ports: readonly V1ContainerPort[]): string {
  const suggestion = didYouMean(
    name,
    ports.flatMap((port) => port.name ?? []),
  );
  return suggestion ? `Did you mean ${suggestion}?` : 'Add it to ports, or write its number.';
}
