import type { KubeObject } from '../format/bundle.js';
import { truncateWithHash } from '../format/names.js';
import type { ObjectRef } from '../kube/resources.js';
import { at, isRecord, listAt, numberAt, textAt, unlessEmpty } from '../values.js';

// Where an Ingress or an HTTPRoute takes requests from, and where it sends them.

export interface Backend {
  readonly namespace: string | undefined;
  readonly name: string;
  /** The Service's port, by its number or its name. */
  readonly port: number | string | undefined;
}

function backendFields(route: unknown): Record<string, unknown>[] {
  const rules = listAt(route, 'spec', 'rules');
  return [
    at(route, 'spec', 'defaultBackend', 'service'),
    ...rules.flatMap((rule) => listAt(rule, 'http', 'paths')).map((path) => at(path, 'backend', 'service')),
    ...rules
      .flatMap((rule) => listAt(rule, 'backendRefs'))
      .filter((ref) => (at(ref, 'kind') ?? 'Service') === 'Service'),
  ].filter(isRecord);
}

export function backendsOf(route: unknown): Backend[] {
  return backendFields(route).map((backend) => ({
    namespace: textAt(backend, 'namespace') ?? textAt(route, 'metadata', 'namespace'),
    name: textAt(backend, 'name') ?? '',
    port: numberAt(backend, 'port') ?? numberAt(backend, 'port', 'number') ?? textAt(backend, 'port', 'name'),
  }));
}

export function leadsTo(route: unknown, { namespace, name }: ObjectRef): boolean {
  return backendsOf(route).some((backend) => backend.name === name && backend.namespace === namespace);
}

export function withBackendRenamed(route: KubeObject, from: string, to: string): KubeObject {
  const copy = structuredClone(route);
  for (const backend of backendFields(copy)) if (backend.name === from) backend.name = to;
  return copy;
}

/** Each host with each of its paths. */
export function addressesOf(route: unknown): string[] {
  return listAt(route, 'spec', 'rules').flatMap((rule) => {
    const hosts = unlessEmpty(listAt(route, 'spec', 'hostnames')) ?? [at(rule, 'host') ?? '*'];
    const paths = [
      ...listAt(rule, 'http', 'paths').map((path) => textAt(path, 'path')),
      ...listAt(rule, 'matches').map((match) => textAt(match, 'path', 'value')),
    ];
    return hosts.flatMap((host) => (unlessEmpty(paths) ?? ['/']).map((path) => `${host}${path ?? '/'}`));
  });
}

export type Side = 'stable' | 'canary';

/** One of the two Services over which a route splits its traffic during a canary. */
export function splitName(service: string, side: Side): string {
  const ending = `-aldente-${side}`;
  return `${truncateWithHash(service, 63 - ending.length)}${ending}`;
}

export function leadsToSplit(route: unknown): boolean {
  return backendsOf(route).some(({ name }) => name.endsWith('-aldente-stable'));
}
