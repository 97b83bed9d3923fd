// The pods and selectors of a service, indexed once so that no instance has to look at every other.

import type { V1LabelSelector } from '@kubernetes/client-node';
import type { Edition2Config, Sibling } from '../../config/edition2/service.js';
import type { Node } from '../../config/node.js';
import { plainDataOf } from '../../config/node.js';
import type { Fields } from '../../values.js';
import { at, groupBy, recordAt, textAt } from '../../values.js';
import { recordOf } from './draft.js';
import { kindOf, namespaceFor, selectorOf } from './features/identity.js';
import { KeyScope } from './key-scope.js';
import { keysOf } from './keys.js';
import { matchesSelector } from './label-selector.js';

/** A Deployment or a StatefulSet of the service. */
export interface Neighbour {
  readonly name: string;
  readonly namespace: string;
  readonly selector: V1LabelSelector;
  readonly writtenSelector: Node | undefined;
  readonly podLabels: Fields;
  readonly budget: 'none' | 'default' | 'written';
}

/** Stands for no particular label, so that a selector of expressions alone finds every pod. */
const ANY_LABEL = '';

function pairsOf(labels: Fields = {}): string[] {
  return [ANY_LABEL, ...Object.entries(labels).map(([key, value]) => `${key}=${value}`)];
}

/** The service's instances in one namespace. */
class Neighbourhood {
  private readonly byPodLabel;
  private readonly byRarestSelected;

  constructor(all: readonly Neighbour[]) {
    const labelled = all.flatMap((neighbour) => pairsOf(neighbour.podLabels).map((pair) => ({ pair, neighbour })));
    this.byPodLabel = groupBy(labelled, ({ pair }) => pair);
    this.byRarestSelected = groupBy(all, ({ selector }) => this.rarestOf(selector));
  }

  selectedBy(selector: V1LabelSelector): Neighbour[] {
    return (this.byPodLabel.get(this.rarestOf(selector)) ?? [])
      .map(({ neighbour }) => neighbour)
      .filter(({ podLabels }) => matchesSelector(selector, podLabels));
  }

  selecting(podLabels: Fields): Neighbour[] {
    return pairsOf(podLabels)
      .flatMap((pair) => this.byRarestSelected.get(pair) ?? [])
      .filter(({ selector }) => matchesSelector(selector, podLabels));
  }

  private rarestOf({ matchLabels }: V1LabelSelector): string {
    const uses = (pair: string): number => this.byPodLabel.get(pair)?.length ?? 0;
    return pairsOf(matchLabels).reduce((rarest, pair) => (uses(pair) <= uses(rarest) ? pair : rarest));
  }
}

const neighbourhoods = new WeakMap<readonly Sibling[], ReadonlyMap<string, Neighbourhood>>();

/** The instance of `config` is among them. */
export function neighboursIn(namespace: string, config: Edition2Config): Neighbourhood {
  let known = neighbourhoods.get(config.siblings);
  if (!known) {
    const all = config.siblings.flatMap((sibling) => neighbourOf(sibling, config) ?? []);
    const groups = [...groupBy(all, (neighbour) => neighbour.namespace)];
    known = new Map(groups.map(([name, group]) => [name, new Neighbourhood(group)]));
    neighbourhoods.set(config.siblings, known);
  }
  return known.get(namespace) ?? new Neighbourhood([]);
}

export function neighbourOf(sibling: Sibling, config: Edition2Config): Neighbour | undefined {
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
    writtenSelector: scope.node('selector'),
    podLabels: Object.fromEntries(Object.entries(labels).filter(([, value]) => value !== null)),
    budget: budget === null ? 'none' : isWritten ? 'written' : 'default',
  };
}

const parsedManifests = new WeakMap<object, readonly unknown[]>();

/** The PDBs, workloads and Pods of the service's `manifests/` in one namespace. */
export function manifestsIn(namespace: string, config: Edition2Config): unknown[] {
  const { serviceManifests, manifestDefaults: source } = config;
  if (!serviceManifests || !source) return [];
  const objects =
    parsedManifests.get(serviceManifests) ??
    serviceManifests
      .filter(({ apiVersion, kind }) => apiVersion === 'policy/v1' || apiVersion === 'apps/v1' || kind === 'Pod')
      .map(({ node }) => plainDataOf(node));
  parsedManifests.set(serviceManifests, objects);
  const fallback = namespaceFor({ ...config, source }, new KeyScope({ source }, []));
  return objects.filter((object) => (textAt(object, 'metadata', 'namespace') || fallback) === namespace);
}

/** The labels of the pods that a manifest stands for. */
export function podLabelsOf(manifest: unknown): Fields {
  const pod = at(manifest, 'kind') === 'Pod' ? manifest : at(manifest, 'spec', 'template');
  return recordAt(pod, 'metadata', 'labels');
}
