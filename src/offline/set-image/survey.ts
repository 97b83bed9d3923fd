import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Edition2Config } from '../../config/edition2/service.js';
import { COMMON_FILE, ownInstanceFiles, SERVICE_FILE, serviceFiles } from '../../config/edition2/service-files.js';
import type { Folder } from '../../config/folder.js';
import { isFrozenConfig, isManifestsConfig } from '../../config/instance.js';
import type { MappingNode, Node, ScalarNode } from '../../config/node.js';
import { child } from '../../config/node.js';
import type { InstanceConfig } from '../../config/paasta/instance.js';
import type { ResourceService } from '../../config/paasta/resources.js';
import { readResourceService } from '../../config/paasta/resources.js';
import { collectProblems } from '../../config/problem.js';
import type { Service } from '../../config/service.js';
import { readService } from '../../config/service.js';
import { SETTINGS_FILE } from '../../config/settings.js';
import type { Run } from '../../config/target.js';
import type { RunOptions } from '../../config/tree.js';
import { readRun } from '../../config/tree.js';
import { resourceKinds } from '../../format/resources.js';
import type { ClusterFiles } from '../clusters.js';
import { describeCluster } from '../clusters.js';

// Finds every instance of every cluster, and where its image is written.

export interface ServiceReading {
  readonly files: ClusterFiles;
  readonly run: Run;
  readonly path: string;
  readonly folder: Folder | undefined;
  readonly deployments: MappingNode | undefined;
  readonly service: Service;
  readonly resources: readonly ResourceService[];
}

export interface Deployed {
  readonly reading: ServiceReading;
  readonly config: InstanceConfig | Edition2Config;
}

/** A value in a file, and what is put before it to make the image. */
export interface ImageSource {
  readonly node: ScalarNode;
  readonly image: string;
  readonly registry: string;
  /** The path of the instance's key that sets the image. An image from `deployments.json` has none. */
  readonly key: readonly string[] | undefined;
  readonly isOfExtraContainer?: boolean;
  /** The value is the main container's, and this container only inherits it. */
  readonly isInherited?: boolean;
}

export function readServices(
  root: Folder,
  names: readonly string[],
  clusters: readonly ClusterFiles[],
  options: RunOptions,
): ServiceReading[] {
  return clusters.flatMap((files) => {
    const { run } = readRun(root, { ...options, ...files });
    return names.map((name): ServiceReading => {
      const service = readService(root, name, run) ?? {
        name,
        instances: [],
        problems: [],
        strayKeys: new Set<string>(),
      };
      const resources = resourceKinds(run).map(({ settings }) => readResourceService(root, name, run, settings));
      const folder = collectProblems([], () => root.folder(name));
      const deployments = collectProblems([], () => folder?.mapping('deployments.json', []));
      return { files, run, path: root.pathOf(name), folder, deployments, service, resources };
    });
  });
}

export function deployedIn(reading: ServiceReading): Deployed[] {
  return reading.service.instances.flatMap((loaded) =>
    loaded.status === 'ok' && !isManifestsConfig(loaded.config) && loaded.id === loaded.config.id
      ? { reading, config: loaded.config }
      : [],
  );
}

export function describeDeployed({ reading, config }: Deployed): string {
  return `${config.id} in ${describeCluster(reading.files)}`;
}

/** `undefined` if the instance has no init container or sidecar of that name. */
export function imageSourceOf(deployed: Deployed, container?: string): ImageSource | undefined {
  const main = mainImageOf(deployed);
  if (container === undefined) return main;
  const found = extraContainersOf(deployed).find(({ name }) => name === container);
  if (!found || !main) return undefined;
  const { group, image: node } = found;
  const key = [group, container, 'image'];
  const value = node ? { node, image: node.source } : { ...main, isInherited: true };
  return { ...value, registry: '', key, isOfExtraContainer: true };
}

/** The name of the init container or the sidecar, or `undefined` for the main container. */
export function containerOf({ key, isOfExtraContainer }: ImageSource): string | undefined {
  return isOfExtraContainer ? key?.[1] : undefined;
}

export function extraContainersOf({
  config,
}: Deployed): { group: string; name: string; image: ScalarNode | undefined }[] {
  return (isFrozenConfig(config) ? [] : ['init', 'sidecars']).flatMap((group) => {
    const containers = child(config.source, group);
    return Array.from(containers?.kind === 'mapping' ? containers.entries : [], ([name, { value }]) => {
      const image = child(value, 'image');
      return { group, name, image: image?.kind === 'scalar' ? image : undefined };
    });
  });
}

function mainImageOf(deployed: Deployed): ImageSource | undefined {
  const { source, release, profile } = deployed.config;
  const { image } = release;
  for (const key of profile.plainCluster ? ['image', 'docker_url'] : ['docker_url']) {
    const node = child(source, key);
    if (node?.kind === 'scalar' && node.source === image) return { node, image, registry: '', key: [key] };
  }
  const node = child(deploymentOf(deployed), 'docker_image');
  if (node?.kind !== 'scalar') return undefined;
  return { node, image, registry: image.slice(0, image.length - release.dockerImage.length), key: undefined };
}

/** The entry of `deployments.json` for the instance's deploy group. */
export function deploymentOf({ reading, config }: Deployed): Node | undefined {
  return ['v2', 'deployments', config.release.deployGroup].reduce<Node | undefined>(child, reading.deployments);
}

export function clusterFileOf({ reading: { path, run } }: Pick<Deployed, 'reading'>): string {
  return join(path, `${run.type}-${run.cluster}.yaml`);
}

/** The files of the cluster's group and of the cluster, which go over `kubernetes.yaml`. */
export function overridingFilesOf(reading: ServiceReading): string[] {
  const { path, folder, run } = reading;
  if (!folder || run.edition !== 2) return [clusterFileOf({ reading })];
  return ownInstanceFiles(folder, run).flatMap((name) => (name === COMMON_FILE ? [] : join(path, name)));
}

/** The files that may give the service's instances their keys. Some may not exist yet. */
export function pathsOf(reading: ServiceReading): string[] {
  const { path, folder, run } = reading;
  if (!folder) return [join(dirname(path), SETTINGS_FILE)];
  const own = clusterFileOf({ reading });
  const tuned = join(path, 'autotuned_defaults', basename(own));
  const defaults = run.edition === 2 ? serviceFiles(folder, run) : [SERVICE_FILE];
  const shared = [...defaults, COMMON_FILE, 'deployments.json'].map((name) => join(path, name));
  return [
    join(dirname(path), SETTINGS_FILE),
    ...shared,
    ...overridingFilesOf(reading),
    ...(existsSync(tuned) ? [tuned] : []),
  ];
}

export function filesOf(reading: ServiceReading): string[] {
  return pathsOf(reading).map(realPathOf);
}

/** A file is the same file under each link to it. One that doesn't exist yet is known by its folder. */
export function realPathOf(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realpathSync(dirname(path)), basename(path));
}

/** Identifies a value, whichever cluster, link or alias it is read through. */
export function placeOf(node: Node): string {
  return `${node.offset}:${realPathOf(node.file.path)}`;
}

export function scalarsIn(node: Node): ScalarNode[] {
  if (node.kind === 'scalar') return [node];
  return (node.kind === 'list' ? node.items : Array.from(node.entries.values(), ({ value }) => value)).flatMap(
    scalarsIn,
  );
}
