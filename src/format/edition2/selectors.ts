import { isDeepStrictEqual } from 'node:util';
import type { V1LabelSelector } from '@kubernetes/client-node';
import type { Edition2Config, Sibling } from '../../config/edition2/service.js';
import { plainDataOf } from '../../config/node.js';
import type { Manifest } from '../../config/parse/documents.js';
import { stringsAt } from '../../values.js';
import type { Labels } from '../bundle.js';
import type { Draft } from './draft.js';
import { recordOf } from './draft.js';
import { exposuresOf } from './features/expose.js';
import { defaultSelector, kindOf, selectorOf } from './features/identity.js';
import { keysOf } from './keys.js';
import { matchesSelector } from './label-selector.js';
import { manifestsIn, neighboursIn, podLabelsOf } from './neighbours.js';

// About the selectors of a service's workloads, Services and PDBs. The pods of its Jobs and CronJobs must match none of
// them.

const knownSelectors = new WeakMap<object, readonly Labels[]>();

export function selectorsIn({ siblings, serviceManifests = [] }: Edition2Config): Labels[] {
  const ofSiblings = knownSelectors.get(siblings) ?? siblings.flatMap(selectorsOf);
  const ofManifests = knownSelectors.get(serviceManifests) ?? selectorsOfManifests(serviceManifests);
  knownSelectors.set(siblings, ofSiblings).set(serviceManifests, ofManifests);
  return [...ofSiblings, ...ofManifests];
}

function selectorsOfManifests(manifests: readonly Manifest[]): Labels[] {
  return manifests
    .filter(({ kind }) => kind === 'Service' || kind === 'PodDisruptionBudget')
    .map(({ node }) => plainDataOf(node))
    .map((object) => ({
      ...stringsAt(object, 'spec', 'selector'),
      ...stringsAt(object, 'spec', 'selector', 'matchLabels'),
    }));
}

function selectorsOf(sibling: Sibling): Labels[] {
  const { keys } = keysOf(sibling);
  if (!keys) return [defaultSelector(sibling).matchLabels];
  if (kindOf(keys) === 'CronJob') return [];
  const { matchLabels, matchExpressions = [] } = selectorOf(keys, sibling);
  const required = matchExpressions.filter(({ operator }) => operator === 'In' || operator === 'Exists');
  const labels: Labels =
    matchLabels ?? Object.fromEntries(required.map(({ key }) => [key, keys.labels?.get(key) ?? '']));
  return [labels, ...exposuresOf(keys).map(({ selector }) => recordOf(selector) ?? labels)];
}

export function selectorOfSibling({ service, siblings }: Edition2Config, instance: string): V1LabelSelector {
  const sibling = siblings.find((other) => other.instance === instance);
  const keys = sibling && keysOf(sibling).keys;
  return keys ? selectorOf(keys, sibling) : defaultSelector({ service, instance });
}

/** Whether the labels select pods of the service. While some of it can't be read, they may. */
export function maySelectPods(matchLabels: Labels, { config, namespace }: Draft): boolean {
  return (
    neighboursIn(namespace, config).selectedBy({ matchLabels }).length > 0 ||
    manifestsIn(namespace, config).some((object) => matchesSelector({ matchLabels }, podLabelsOf(object))) ||
    config.serviceManifests === undefined ||
    config.siblings.some((sibling) => !keysOf(sibling).keys)
  );
}

/**
 * One `selector` in `service.yaml` gives every instance the same, which nobody means. Adopted workloads may each have
 * the same one written, as a canary does, and can't change it.
 */
export function checkSharedSelector({ config, scope, kind, selector, namespace }: Draft, advise: boolean): void {
  const written = scope.node('selector');
  if (kind === 'CronJob' || !written) return;
  const twins = neighboursIn(namespace, config)
    .selectedBy(selector)
    .filter((other) => other.name !== config.instance && isDeepStrictEqual(other.selector, selector));
  const heir = twins.find(
    ({ writtenSelector: other }) => other?.file === written.file && other.offset === written.offset,
  );
  const twin = heir ?? twins[0];
  if (!twin) return;
  const message = `${twin.name} has the same selector, so their Services, PDBs and HPAs would mix up their pods`;
  const fix = 'Give each instance a selector of its own.';
  if (heir) scope.error(['selector'], message, `${fix} If they are meant to share it, write it out under each.`);
  else if (advise) scope.warn(['selector'], message, fix);
}
