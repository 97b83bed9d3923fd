import type { Edition2Config } from '../../config/edition2/service.js';
import { child, plainDataOf } from '../../config/node.js';
import type { Manifest } from '../../config/parse/documents.js';
import { namespaceFor } from './features/identity.js';
import { KeyScope } from './key-scope.js';

/** The objects of the service's `manifests/` in one namespace. */
export function manifestsAround(namespace: string, config: Edition2Config): Manifest[] {
  const { serviceManifests, manifestDefaults: source } = config;
  if (!serviceManifests || !source) return [];
  const fallback = namespaceFor({ ...config, source }, new KeyScope({ source }, []));
  return serviceManifests.filter(({ node }) => {
    const written = child(child(node, 'metadata'), 'namespace');
    return ((written && plainDataOf(written)) || fallback) === namespace;
  });
}
