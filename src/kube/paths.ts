import { UserError } from '../errors.js';
import type { ObjectRef, ResourceType } from './resources.js';

export function collectionPath(type: ResourceType, namespace: string | undefined): string {
  const root = type.apiVersion.includes('/') ? '/apis' : '/api';
  const scope = namespace === undefined ? '' : `/namespaces/${segment(namespace, 'Namespace')}`;
  return `${root}/${type.apiVersion}${scope}/${type.plural}`;
}

export function objectPath({ type, namespace, name }: ObjectRef): string {
  return `${collectionPath(type, namespace)}/${segment(name, type.kind)}`;
}

export function withQuery(path: string, parameters: Readonly<Record<string, string | undefined>>): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    if (value) query.set(name, value);
  }
  return query.size === 0 ? path : `${path}?${query}`;
}

// Dots survive encoding, and would point the request at a whole collection or at its parent.
function segment(name: string, kind: string): string {
  if (['', '.', '..'].includes(name)) throw new UserError(`"${name}" can't be the name of a ${kind}`, 'Rename it.');
  return encodeURIComponent(name);
}
