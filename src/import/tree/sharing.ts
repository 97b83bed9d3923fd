// An import for a second cluster. What the tree has for the first is shared, and only what differs is written.

import { groupOf } from '../../config/edition2/groups.js';
import { clusterNames } from '../../config/edition2/layers.js';
import {
  COMMON_FILE,
  instanceFileOf,
  ownInstanceFiles,
  readableFiles,
  serviceFileOf,
} from '../../config/edition2/service-files.js';
import type { Folder } from '../../config/folder.js';
import { MANIFESTS } from '../../config/instance.js';
import type { MappingNode } from '../../config/node.js';
import { isNull } from '../../config/node.js';
import { collectProblems } from '../../config/problem.js';
import type { Run } from '../../config/target.js';
import { serviceNames } from '../../config/tree.js';
import type { KubeObject } from '../../format/bundle.js';
import { objectsOf } from '../../format/bundle.js';
import { bundlesIn } from '../../format/render.js';
import { isKind, isWorkload } from '../objects.js';
import type { Destination } from './destination.js';
import { renderServicesIn } from './destination.js';

/** What a service has already, for the other clusters. */
export interface Sharing {
  readonly folder: Folder;
  /** Another cluster's file of instances, which becomes `kubernetes.yaml`. */
  readonly donor: string | undefined;
  /** What `kubernetes.yaml`, and then the file of the cluster's group, say of each instance. */
  readonly bodies: ReadonlyMap<string, readonly MappingNode[]>;
  /** Names the instance that a workload is in this cluster. */
  instanceOf(workload: KubeObject): string | undefined;
}

export interface Shared {
  /** By the service's name in the tree. One that this cluster is to be left out of has no group. */
  readonly sharings: ReadonlyMap<string, Sharing>;
  /** The tree's service for each group that is named otherwise, as `shop-staging` is for `shop-prod`. */
  readonly renames: ReadonlyMap<string, string>;
}

export function findShared(groups: ReadonlyMap<string, readonly KubeObject[]>, { root, run }: Destination): Shared {
  const [sharings, renames] = [new Map<string, Sharing>(), new Map<string, string>()];
  const clusters = clusterNames(run);
  if (!root || clusters.length < 2) return { sharings, renames };
  const services = serviceNames(root);
  for (const [group, objects] of groups) {
    const service = services.includes(group)
      ? group
      : services.find((name) => !groups.has(name) && bareName(name, clusters) === bareName(group, clusters));
    if (service === undefined || sharings.has(service)) continue;
    const found = offerOf(root, service, run);
    if (!found?.overlaps(objects)) continue;
    sharings.set(service, found);
    renames.set(group, service);
  }
  if (sharings.size === 0 || !isNewCluster(root, run)) return { sharings, renames };
  for (const service of services.filter((name) => !sharings.has(name) && !groups.has(name))) {
    const found = offerOf(root, service, run);
    const isCommon = found?.folder.has(COMMON_FILE) || found?.folder.folder(MANIFESTS)?.names.some(isManifestFile);
    if (found && isCommon) sharings.set(service, found);
  }
  return { sharings, renames };
}

export function isManifestFile(name: string): boolean {
  return /^[^.#].*\.(ya?ml|json)$/i.test(name);
}

/** No file is for it yet, and an earlier cluster is the one that the common files were written for. */
function isNewCluster(root: Folder, run: Run): boolean {
  const folders = serviceNames(root).flatMap((name) => root.folder(name) ?? []);
  const hasFiles = (each: string): boolean =>
    folders.some(
      (folder) =>
        folder.has(instanceFileOf(each)) || folder.has(serviceFileOf(each)) || folder.folder(MANIFESTS)?.has(each),
    );
  return (
    groupOf(run) === undefined &&
    clusterNames(run)
      .filter((each) => !hasFiles(each))
      .indexOf(run.cluster) > 0
  );
}

function offerOf(
  root: Folder,
  service: string,
  run: Run,
): (Sharing & { overlaps(objects: readonly KubeObject[]): boolean }) | undefined {
  const [folder, cluster, clusters] = [root.folder(service), run.cluster, clusterNames(run)];
  if (!folder || hasInstances(folder, instanceFileOf(cluster))) return undefined;
  const others = clusters.filter((other) => other !== cluster);
  const inherited = ownInstanceFiles(folder, run)
    .slice(0, -1)
    .filter((name) => folder.has(name));
  const donors = others.map(instanceFileOf).filter((name) => hasInstances(folder, name));
  const files = inherited.length > 0 ? inherited : donors;
  // Each of several clusters with a file of its own would inherit what the donor's has.
  if (files === donors && donors.length > 1) return undefined;
  const bodies = new Map<string, MappingNode[]>();
  for (const [name, { value }] of readableFiles(folder, files).flatMap(({ entries }) => [...entries])) {
    if (value.kind === 'mapping') bodies.set(name, [...(bodies.get(name) ?? []), value]);
    else bodies.delete(name);
  }
  const bundles = others.flatMap((other) => bundlesIn(renderServicesIn(root, other, [service])));
  const isTwin = (left: KubeObject, right: KubeObject): boolean =>
    left.kind === right.kind && bareName(left.metadata.name, clusters) === bareName(right.metadata.name, clusters);
  const instanceOf = (workload: KubeObject): string | undefined => {
    const twins = bundles.filter(
      ({ primary, instance }) => primary && bodies.has(instance) && isTwin(primary, workload),
    );
    return (twins.find(({ namespace }) => namespace === workload.metadata.namespace) ?? twins[0])?.instance;
  };
  const overlaps = (objects: readonly KubeObject[]): boolean =>
    bodies.size > 0
      ? objects.filter(isWorkload).some(instanceOf)
      : objects
          .filter((object) => !isKind(object, 'Namespace', 'ServiceAccount'))
          .some((object) => bundles.flatMap(objectsOf).some((other) => isTwin(object, other)));
  return { folder, donor: files === donors ? donors[0] : undefined, bodies, instanceOf, overlaps };
}

/** A file that only leaves instances out has none. One that can't be read may have any. */
function hasInstances(folder: Folder, name: string): boolean {
  if (!folder.has(name)) return false;
  const written = collectProblems([], () => folder.mapping(name, []));
  return !written || [...written.entries.values()].some(({ value }) => !isNull(value));
}

function bareName(name: string, clusters: readonly string[]): string {
  return clusters.reduce((rest, cluster) => rest.replace(`-${cluster}-`, '-'), `-${name}-`);
}
