import { hasNoErrors } from '../../config/service.js';
import type { Bundle, KubeObject } from '../../format/bundle.js';
import { objectsOf } from '../../format/bundle.js';
import { objectKey } from '../../format/collisions.js';
import type { RenderedService } from '../../format/render.js';
import { bundlesIn } from '../../format/render.js';
import type { KindName, ObjectRef } from '../../kube/resources.js';
import { groupKind, groupOf, RESOURCES, refTo } from '../../kube/resources.js';
import { at, groupBy } from '../../values.js';
import { rowOf } from '../../wrappers/kinds.js';
import { addressesOf } from '../../wrappers/route.js';

// What the plan of one service needs to know about the other services' bundles.

export interface TreeIndex {
  wantedBy(ref: ObjectRef): string | undefined;
  /** Whether all that the service wants is known, because its files were read without error or it has none. */
  isKnown(service: string): boolean;
  service(name: string): RenderedService | undefined;
  /** The routes that want this host and path, each with the id of its instance. */
  routesFor(address: string): { readonly id: string; readonly object: KubeObject }[];
  /** The Namespace of that name, if some service has it in its manifests. */
  namespace(name: string): KubeObject | undefined;
  definition(kind: KindName): KubeObject | undefined;
}

/** `whole` says that every service was read. The index is built when it is first asked, which an idle pass never does. */
export function indexTree(services: readonly RenderedService[], whole: boolean): TreeIndex {
  let objects: Map<string, { id: string; object: KubeObject }> | undefined;
  let routes: Map<string, { address: string; route: { id: string; object: KubeObject } }[]> | undefined;
  const all = (): NonNullable<typeof objects> => {
    objects ??= new Map(
      bundlesIn(services).flatMap((bundle) =>
        objectsOf(bundle).map((object) => [objectKey(object), { id: bundle.id, object }] as const),
      ),
    );
    return objects;
  };
  const find = ({ type, namespace, name }: ObjectRef): { id: string; object: KubeObject } | undefined =>
    all().get(objectKey({ ...type, metadata: { namespace, name } }));
  const ofKind = (kind: KindName): { id: string; object: KubeObject }[] =>
    [...all().values()].filter(({ object }) => groupKind(object) === groupKind(kind));
  return {
    // Rendering can't know that a custom kind belongs to no namespace, and gives its objects one.
    wantedBy: (ref) =>
      (
        find(ref) ??
        (ref.namespace === undefined
          ? ofKind(ref.type).find(({ object }) => object.metadata.name === ref.name)
          : undefined)
      )?.id,
    isKnown: (name) => {
      const service = services.find((each) => each.name === name);
      return service ? hasNoErrors(service) : whole;
    },
    service: (name) => services.find((each) => each.name === name),
    routesFor: (address) => {
      routes ??= groupBy(
        [...all().values()]
          .filter(({ object }) => rowOf(object)?.isRoute)
          .flatMap((route) => addressesOf(route.object).map((each) => ({ address: each, route }))),
        (each) => each.address,
      );
      return routes.get(address)?.map(({ route }) => route) ?? [];
    },
    namespace: (name) => find(refTo('Namespace', undefined, name))?.object,
    definition: ({ apiVersion, kind }) =>
      ofKind(RESOURCES.CustomResourceDefinition).find(
        ({ object }) =>
          at(object, 'spec', 'group') === groupOf(apiVersion) && at(object, 'spec', 'names', 'kind') === kind,
      )?.object,
  };
}

/** The tree as a service sees it while some of its `family` have gone back, and want what they had then. */
export function withWaysBack(tree: TreeIndex, family: readonly Bundle[]): TreeIndex {
  const restored = family.filter(({ restores }) => restores);
  if (restored.length === 0) return tree;
  const wantedBy = (ref: ObjectRef): string | undefined => {
    const today = tree.wantedBy(ref);
    if (today !== undefined && !restored.some(({ id }) => id === today)) return today;
    const isIt = (object: KubeObject): boolean =>
      groupKind(object) === groupKind(ref.type) &&
      object.metadata.name === ref.name &&
      (ref.namespace === undefined || object.metadata.namespace === ref.namespace);
    return restored.find((bundle) => objectsOf(bundle).some(isIt))?.id ?? today;
  };
  return { ...tree, wantedBy };
}
