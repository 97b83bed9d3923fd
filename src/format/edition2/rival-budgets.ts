// The API server refuses to evict a pod that two PDBs select, whatever they allow.

import type { Edition2Config } from '../../config/edition2/service.js';
import { at, textAt } from '../../values.js';
import { matchesSelector } from './label-selector.js';
import type { Neighbour } from './neighbours.js';
import { manifestsIn, neighbourOf, neighboursIn, podLabelsOf } from './neighbours.js';

const writesSelectors = new WeakMap<Edition2Config['siblings'], boolean>();

/** Names another PDB of the service that selects some of the same pods as the instance's, and doesn't give way to it. */
export function rivalBudget(config: Edition2Config): string | undefined {
  const { serviceManifests = [], siblings } = config;
  // Two default selectors never share a pod.
  const anyWritten = writesSelectors.get(siblings) ?? siblings.some(({ source }) => source.entries.has('selector'));
  writesSelectors.set(siblings, anyWritten);
  const own = (anyWritten || serviceManifests.length > 0) && neighbourOf(config, config);
  if (!own) return undefined;
  const neighbours = neighboursIn(own.namespace, config);
  const manifests = manifestsIn(own.namespace, config);
  const pods = [
    ...[own, ...neighbours.selectedBy(own.selector)].map(({ podLabels }) => podLabels),
    ...manifests.map(podLabelsOf),
  ].filter((labels) => Object.keys(labels).length > 0 && matchesSelector(own.selector, labels));
  const sharesPods = (selector: unknown): boolean => pods.some((labels) => matchesSelector(selector, labels));

  const manifest = manifests.find(
    (object) => at(object, 'kind') === 'PodDisruptionBudget' && sharesPods(at(object, 'spec', 'selector')),
  );
  if (manifest) return `the PDB ${textAt(manifest, 'metadata', 'name')} in manifests/`;
  for (const labels of pods) {
    const rival = neighbours.selecting(labels).find((other) => other.name !== own.name && outranks(other, own));
    if (rival) return `the PDB of ${rival.name}`;
  }
  return undefined;
}

/** Of two default PDBs, the one that covers both instances stays. If that doesn't settle it, their names do. */
function outranks(other: Neighbour, own: Neighbour): boolean {
  if (other.budget !== 'default' || own.budget !== 'default') return other.budget === 'written';
  const coversOwn = matchesSelector(other.selector, own.podLabels);
  return coversOwn === matchesSelector(own.selector, other.podLabels) ? other.name < own.name : coversOwn;
}
