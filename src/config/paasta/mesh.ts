import { keyError } from '../key-problem.js';
import { child, emptyMapping, type MappingNode, type Node } from '../node.js';
import { parseKnownKeys } from '../schema/parse.js';
import type { InstanceKeys } from './keys/instance.js';
import { type MeshKeys, meshKeys } from './keys/service.js';

export interface Mesh {
  readonly registrations: readonly string[];
  /** Whether the first registration's namespace has a `proxy_port`. Its other keys apply either way. */
  readonly joined: boolean;
  readonly mode: NonNullable<MeshKeys['mode']> | undefined;
  readonly keys: MeshKeys;
  /** The namespace as it was written, for the keys that rendering has no use for. */
  readonly source: Node;
}

interface Subject {
  readonly service: string;
  readonly instance: string;
  readonly keys: InstanceKeys;
  readonly source: MappingNode;
}

/** The namespace is looked up in the service's own `smartstack.yaml`, whichever service the registration names. */
export function findMesh({ service, instance, keys, source }: Subject, smartstack: MappingNode | undefined): Mesh {
  const registrations = keys.registrations?.length ? keys.registrations : [`${service}.${keys.nerve_ns ?? instance}`];
  const parts = registrations[0]?.split('.') ?? [];
  const [, namespace] = parts;
  if (namespace === undefined || (parts.length !== 2 && parts.length !== 4)) {
    const path = keys.registrations?.length ? ['registrations', 0] : ['nerve_ns'];
    const message = `found ${JSON.stringify(registrations[0])}, wanted service.namespace`;
    throw keyError({ source }, path, message, `Write it like ${service}.main.`);
  }
  const written = child(smartstack, namespace) ?? emptyMapping(source);
  const entry = parseKnownKeys(meshKeys, written);
  const joined = entry.proxy_port !== undefined;
  return { registrations, joined, mode: entry.mode ?? (joined ? 'http' : undefined), keys: entry, source: written };
}
