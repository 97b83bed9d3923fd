// A whole service's image in one cluster goes into `service-<cluster>.yaml`, where later instances get it too.

import { clustersInGroup, groupOf } from '../../config/edition2/groups.js';
import { mergeLayers } from '../../config/edition2/layers.js';
import { settingsLayers } from '../../config/edition2/presets.js';
import { readableFiles, SERVICE_FILE, serviceFileOf, serviceFiles } from '../../config/edition2/service-files.js';
import type { Folder } from '../../config/folder.js';
import type { MappingNode, Node } from '../../config/node.js';
import { child, nothingAt, textOf } from '../../config/node.js';
import { collectProblems } from '../../config/problem.js';
import type { Selection } from '../../config/selector.js';
import { groupBy } from '../../values.js';
import { containerOf, deployedIn, imageSourceOf, placeOf } from './survey.js';
import type { ImageTarget } from './targets.js';
import { repositoryOf } from './wanted-image.js';

export interface EditScope {
  readonly selection: Selection;
  /** The images are for some of the tree's clusters, and not for all. */
  readonly isPerCluster: boolean;
}

export interface ClusterImage {
  readonly path: string;
  /** The line that names the editor's schema, for a file that is new. */
  readonly schemaLine: string | undefined;
  readonly keys: readonly (readonly string[])[];
  readonly image: string;
  /** The targets that need no other edit. An instance with an image of its own is not among them. */
  readonly followers: readonly ImageTarget[];
}

/** Whether an instance of any name would be selected, as it is by `shop` and by `shop.*`. */
export function selectsAllOf(selection: Selection, service: string): boolean {
  return selection.includes({ id: `${service}.`, service });
}

export function clusterImages(targets: readonly ImageTarget[], scope: EditScope): ClusterImage[] {
  const ofWholeServices = targets.filter(
    ({ config }) => config.edition === 2 && selectsAllOf(scope.selection, config.service),
  );
  const alike = groupBy(ofWholeServices, ({ config, source }) =>
    JSON.stringify([config.service, config.cluster, source.key]),
  );
  const images = [...alike.values()].flatMap((same) => clusterImageOf(same, scope) ?? []);
  return images.filter((image) => !isForWholeGroup(image, images));
}

/** An image in a group's file is changed there, if every cluster of the group gets the same new one. */
function isForWholeGroup({ followers: [first], image }: ClusterImage, all: readonly ClusterImage[]): boolean {
  const group = first && groupOf(first.config);
  if (!first || group === undefined) return false;
  if (first.source.node.file.path !== first.reading.folder?.pathOf(serviceFileOf(group))) return false;
  const alike = all
    .flatMap((other) => (other.image === image ? other.followers : []))
    .filter(({ source }) => placeOf(source.node) === placeOf(first.source.node));
  return clustersInGroup(first.config, group).every((cluster) =>
    alike.some(({ config }) => config.cluster === cluster),
  );
}

/** The targets are of one service, one cluster and one container. */
function clusterImageOf(targets: readonly ImageTarget[], { isPerCluster }: EditScope): ClusterImage | undefined {
  const [first] = targets;
  const [folder, key] = [first?.reading.folder, first?.source.key];
  if (!first || !folder || !key) return undefined;
  const { reading } = first;
  const names = serviceFiles(folder, reading.run);
  const name = serviceFileOf(reading.run.cluster);
  const path = folder.pathOf(name);
  const own = readableFiles(folder, names);
  const layers = [...settingsLayers(reading.run, own, []), ...own];
  const defaults = mergeLayers([...layers, nothingAt(path)]);
  const shared = valueAt(defaults, key);
  if (!names.includes(name) || shared?.kind !== 'scalar') return undefined;
  if (!isPerCluster && shared.file.path !== path) return undefined;

  // The file would also go over the presets that only some instances use, and reach those that use fewer.
  const usesOtherPresets = deployedIn(reading).some(({ config }) => useIn(config.source) !== useIn(defaults));
  if (usesOtherPresets && shared.file === reading.run.settings.source.file) return undefined;

  const isShared = (node: Node | undefined): boolean => node !== undefined && placeOf(node) === placeOf(shared);
  const followers = targets.filter(({ source }) => isShared(source.node));
  const users = deployedIn(reading).filter((each) => isShared(imageSourceOf(each, containerOf(first.source))?.node));
  // Every instance may have a copy of its own, and the next one must not start from a version that is long gone.
  const relatives = targets.filter(({ source }) => repositoryOf(source.image) === repositoryOf(shared.source));
  const [image, another] = new Set((followers.length > 0 ? followers : relatives).map(({ wanted }) => wanted));
  if (image === undefined || another !== undefined || users.length > followers.length) return undefined;
  if (image === shared.source) return undefined;

  // An alias can't reach into another file, so it is written out there, and kept in step.
  const aliases = (containerOf(first.source) === undefined ? layers : [])
    .filter((layer) => layer.file.path !== path)
    .flatMap((layer) => aliasesIn(layer, key))
    .filter((alias) => {
      const value = valueAt(defaults, alias);
      const followsAnchor = shared.file.path === path && isShared(value);
      return value?.kind === 'scalar' && value.source === shared.source && !followsAnchor;
    });
  return { path, schemaLine: schemaLineIn(folder), keys: [key, ...aliases], image, followers };
}

function useIn(keys: MappingNode): string {
  const use = child(keys, 'use');
  return use ? textOf(use) : '[]';
}

function valueAt(layer: MappingNode, key: readonly string[]): Node | undefined {
  return key.reduce<Node | undefined>(child, layer);
}

/** The keys of a layer that have the very value of `key`. */
function aliasesIn(layer: MappingNode, key: readonly string[]): string[][] {
  const anchor = valueAt(layer, key);
  const within = (node: Node, path: string[]): string[][] => {
    if (node.kind !== 'mapping') return node.offset === anchor?.offset ? [path] : [];
    return [...node.entries].flatMap(([name, { value }]) => within(value, [...path, name]));
  };
  return within(layer, []);
}

function schemaLineIn(folder: Folder): string | undefined {
  const lines = [SERVICE_FILE, 'kubernetes.yaml'].flatMap((name) => {
    const text = folder.has(name) ? collectProblems([], () => folder.text(name)) : undefined;
    return /^# yaml-language-server:.*\/(service|instances)\.json\b.*/.exec(text ?? '')?.[0] ?? [];
  });
  return lines[0]?.replace('/instances.json', '/service.json');
}
