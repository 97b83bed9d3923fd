import type { V1LabelSelector } from '@kubernetes/client-node';
import stableStringify from 'fast-json-stable-stringify';
import type { Edition2Config, Sibling } from '../../config/edition2/service.js';
import { plainDataOf } from '../../config/node.js';
import { stringsAt } from '../../values.js';
import type { Labels } from '../bundle.js';
import type { Draft } from './draft.js';
import { recordOf } from './draft.js';
import { exposuresOf } from './features/expose.js';
import { defaultSelector, kindOf, namespaceFor, selectorOf } from './features/identity.js';
import { KeyScope } from './key-scope.js';
import { keysOf } from './keys.js';

// This file is about the selectors of a service's workloads, Services and PDBs. The pods of its Jobs and CronJobs must
// match none of them.

export function selectorsIn({ siblings, serviceManifests = [] }: Edition2Config): Labels[] {
  const ofManifests = serviceManifests
    .filter(({ kind }) => kind === 'Service' || kind === 'PodDisruptionBudget')
    .map(({ node }) => plainDataOf(node))
    .map((object) => ({
      ...stringsAt(object, 'spec', 'selector'),
      ...stringsAt(object, 'spec', 'selector', 'matchLabels'),
    }));
  return [...siblings.flatMap(selectorsOf), ...ofManifests];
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

/** This gives the selector of the service's instance with this name. */
export function selectorOfSibling({ service, siblings }: Edition2Config, instance: string): V1LabelSelector {
  const sibling = siblings.find((other) => other.instance === instance);
  const keys = sibling && keysOf(sibling).keys;
  return keys ? selectorOf(keys, sibling) : defaultSelector({ service, instance });
}

/** A `selector` in `service.yaml` would give every instance the same one. */
export function adviseOnSelector({ config, scope, kind, selector, namespace }: Draft): void {
  if (kind === 'CronJob' || !scope.node('selector')) return;
  const twin = config.siblings.find((sibling) => {
    const { keys } = keysOf(sibling);
    if (sibling.instance === config.instance || !keys || kindOf(keys) === 'CronJob') return false;
    const isSame = stableStringify(selectorOf(keys, sibling)) === stableStringify(selector);
    return isSame && namespaceFor({ ...config, ...sibling }, new KeyScope(sibling, [])) === namespace;
  });
  if (twin) {
    const message = `${twin.instance} has the same selector, so their Services, PDBs and HPAs would mix up their pods`;
    scope.warn(['selector'], message, 'Give each instance a selector of its own.');
  }
}
