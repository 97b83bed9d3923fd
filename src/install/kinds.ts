// RBAC names a kind by its plural, which only a cluster knows for certain.

import { builtInKind } from '../format/built-in-kinds.js';
import type { KindName, ResourceType } from '../kube/resources.js';
import { groupKind, groupOf } from '../kube/resources.js';
import { distinctKinds } from '../reconcile/plan/inventory.js';
import { at, textAt } from '../values.js';
import { rowOf } from '../wrappers/kinds.js';
import type { Survey } from './survey.js';

export interface TreeKind extends ResourceType {
  /** Neither Kubernetes nor the tree defines it. */
  readonly isGuess?: boolean;
}

export function kindsIn({ objects, resourceTypes }: Survey): TreeKind[] {
  const definitions = objects.filter(({ kind }) => kind === 'CustomResourceDefinition');
  const typeOf = (name: KindName): TreeKind => {
    const known = rowOf(name)?.type ?? resourceTypes.find((type) => groupKind(type) === groupKind(name));
    if (known) return known;
    const builtIn = builtInKind(name);
    const definition = definitions.find(
      (crd) => at(crd, 'spec', 'group') === groupOf(name.apiVersion) && at(crd, 'spec', 'names', 'kind') === name.kind,
    );
    return {
      ...name,
      plural: textAt(definition, 'spec', 'names', 'plural') ?? usualPlural(name.kind),
      clusterScoped: builtIn?.isClusterWide ?? at(definition, 'spec', 'scope') === 'Cluster',
      isGuess: !builtIn && !definition,
    };
  };
  return distinctKinds([...objects, ...resourceTypes]).map(typeOf);
}

function usualPlural(kind: string): string {
  const name = kind.toLowerCase();
  if (name === 'endpoints') return name;
  return /(s|x|ch|sh)$/.test(name) ? `${name}es` : `${name.replace(/(?<![aeiou])y$/, 'ie')}s`;
}
