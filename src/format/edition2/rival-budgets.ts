// The API server refuses to evict a pod that two PDBs select, whatever they allow.

import { basename } from 'node:path';
import { mergeLayers, treeDefaults } from '../../config/edition2/layers.js';
import type { Edition2Config, Sibling } from '../../config/edition2/service.js';
import { child, emptyMapping, plainDataOf } from '../../config/node.js';
import type { Fields } from '../../values.js';
import { at, recordAt, textAt } from '../../values.js';
import { recordOf } from './draft.js';
import { kindOf, namespaceFor, selectorOf } from './features/identity.js';
import { KeyScope } from './key-scope.js';
import { keysOf } from './keys.js';
import { matchesSelector } from './label-selector.js';

/** A Deployment or a StatefulSet of the service. */
interface Instance {
  readonly name: string;
  readonly namespace: string;
  readonly selector: unknown;
  readonly podLabels: Fields;
  readonly budget: 'none' | 'default' | 'written';
}

/** Names another PDB of the service that selects some of the same pods as the instance's, and doesn't give way to it. */
export function rivalBudget(config: Edition2Config): string | undefined {
  const { serviceManifests = [], siblings } = config;
  // Two default selectors never share a pod.
  const near = siblings.filter(
    ({ instance, source }) =>
      instance !== config.instance && (child(source, 'selector') ?? child(config.source, 'selector')),
  );
  const own = (near.length > 0 || serviceManifests.length > 0) && instanceOf(config, config);
  if (!own) return undefined;
  const others = near
    .flatMap((sibling) => instanceOf(sibling, config) ?? [])
    .filter(({ namespace }) => namespace === own.namespace);
  const manifests = manifestsIn(own.namespace, config);
  const pods = [
    ...[own, ...others].map(({ podLabels }) => podLabels),
    ...manifests.map((object) => recordAt(object, 'spec', 'template', 'metadata', 'labels')),
  ].filter((labels) => Object.keys(labels).length > 0 && matchesSelector(own.selector, labels));
  const sharesPods = (selector: unknown): boolean => pods.some((labels) => matchesSelector(selector, labels));

  const manifest = manifests.find(
    (object) => at(object, 'kind') === 'PodDisruptionBudget' && sharesPods(at(object, 'spec', 'selector')),
  );
  if (manifest) return `the PDB ${textAt(manifest, 'metadata', 'name')} in manifests/`;
  const sibling = others.find((other) => outranks(other, own) && sharesPods(other.selector));
  return sibling && `the PDB of ${sibling.name}`;
}

/** Of two default PDBs, the one that covers both instances stays. If that doesn't settle it, their names do. */
function outranks(other: Instance, own: Instance): boolean {
  if (other.budget !== 'default' || own.budget !== 'default') return other.budget === 'written';
  const coversOwn = matchesSelector(other.selector, own.podLabels);
  return coversOwn === matchesSelector(own.selector, other.podLabels) ? other.name < own.name : coversOwn;
}

function instanceOf(sibling: Sibling, config: Edition2Config): Instance | undefined {
  const { keys } = keysOf(sibling);
  if (!keys || kindOf(keys) === 'CronJob') return undefined;
  const scope = new KeyScope(sibling, []);
  const selector = selectorOf(keys, sibling);
  const patches = [['pod'], ['workload', 'template'], ['workload', 'spec', 'template']].flatMap(
    (path) => scope.node(...path, 'metadata', 'labels') ?? [],
  );
  const labels: Fields = Object.assign(
    {},
    selector.matchLabels,
    recordOf(keys.labels),
    ...patches.map((node) => plainDataOf(node)),
  );
  const { disruption_budget: budget } = keys;
  const isWritten = (budget?.max_unavailable ?? budget?.min_available) !== undefined;
  return {
    name: sibling.instance,
    namespace: namespaceFor({ ...config, ...sibling }, scope),
    selector,
    podLabels: Object.fromEntries(Object.entries(labels).filter(([, value]) => value !== null)),
    budget: budget === null ? 'none' : isWritten ? 'written' : 'default',
  };
}

/** The service's PDBs and workloads in one namespace. */
function manifestsIn(namespace: string, config: Edition2Config): unknown[] {
  // A namespace in an instance's own file is not that of the manifests.
  const isOwn = basename(child(config.source, 'namespace')?.file.path ?? '').startsWith('kubernetes');
  const source = isOwn ? mergeLayers([...treeDefaults(config), emptyMapping(config.source)]) : config.source;
  const fallback = namespaceFor({ ...config, source }, new KeyScope(config, []));
  return (config.serviceManifests ?? [])
    .filter(({ apiVersion }) => apiVersion === 'policy/v1' || apiVersion === 'apps/v1')
    .map(({ node }) => plainDataOf(node))
    .filter((object) => (textAt(object, 'metadata', 'namespace') || fallback) === namespace);
}
