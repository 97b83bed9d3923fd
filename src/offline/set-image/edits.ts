import { COMMON_FILE } from '../../config/edition2/service-files.js';
import type { Node, ScalarNode } from '../../config/node.js';
import { child } from '../../config/node.js';
import { ConfigError, locate } from '../../config/problem.js';
import { hasNoErrors } from '../../config/service.js';
import { parseImage } from '../../format/image.js';
import { groupBy } from '../../values.js';
import { describeCluster } from '../clusters.js';
import type { EditScope } from './cluster-image.js';
import { clusterImages } from './cluster-image.js';
import { ConfigFile } from './config-file.js';
import type { Deployed, ServiceReading } from './survey.js';
import {
  clusterFileOf,
  deployedIn,
  deploymentOf,
  describeDeployed,
  filesOf,
  imageSourceOf,
  overridingFilesOf,
  placeOf,
  realPathOf,
  scalarsIn,
} from './survey.js';
import type { ImageTarget } from './targets.js';
import { pairsAlong } from './yaml-syntax.js';

// Where each new image is written. A value is changed where it stands, unless something that wasn't selected uses it.

/** The files that are being edited, by their real paths. */
class Edits {
  private readonly opened = new Map<string, ConfigFile>();

  open(path: string): ConfigFile {
    const realPath = realPathOf(path);
    const file = this.opened.get(realPath) ?? new ConfigFile(path);
    this.opened.set(realPath, file);
    return file;
  }

  get files(): Map<string, ConfigFile> {
    return new Map([...this.opened].filter(([, file]) => file.isEdited));
  }
}

export function planEdits(
  targets: readonly ImageTarget[],
  readings: readonly ServiceReading[],
  scope: EditScope,
): Edits {
  const ofClusters = clusterImages(targets, scope);
  const following = new Set(ofClusters.flatMap(({ followers }) => followers));
  const changing = targets.filter((target) => target.source.image !== target.wanted && !following.has(target));
  const sharers = sharersOf(changing, readings);
  const replacements: Replacement[] = [];
  const overridden: ImageTarget[] = [];
  for (const users of groupBy(changing, ({ source }) => placeOf(source.node)).values()) {
    const [first] = users;
    if (!first) continue;
    const others = sharers(first.source.node);
    const isAgreed = new Set(users.map(valueFor)).size === 1 && !users.some(({ source }) => source.isInherited);
    if (others.length === 0 && isAgreed) replacements.push(...replacementsFor(first));
    else if (users.every(({ source }) => source.key)) overridden.push(...users);
    else throw sharedDeployGroup(first, others);
  }

  const edits = new Edits();
  // Going from the end of a file to its start keeps the other positions true.
  for (const { node, value } of replacements.sort((left, right) => right.node.offset - left.node.offset))
    edits.open(node.file.path).replace(locate(node), node.source, value);
  for (const { path, schemaLine, keys, image } of ofClusters) {
    const file = edits.open(path);
    if (schemaLine) file.startWith(schemaLine);
    for (const key of keys) file.set(key, image);
  }
  const byContainer = groupBy(overridden, ({ config, source }) => JSON.stringify([config.id, source.key]));
  for (const same of byContainer.values()) override(same, readings, edits);
  return edits;
}

interface Replacement {
  readonly node: ScalarNode;
  readonly value: string;
}

/** `deployments.json` has the image without the registry that the settings put before it. */
function valueFor({ source: { node, registry }, wanted }: ImageTarget): string {
  if (wanted.startsWith(registry)) return wanted.slice(registry.length);
  throw ConfigError.at(
    node,
    `docker_registry puts ${registry} before this value, and ${wanted} is not there`,
    'Give an image of that registry, or change docker_registry.',
  );
}

function replacementsFor(target: ImageTarget): Replacement[] {
  const { source, wanted } = target;
  const gitSha = source.key ? undefined : child(deploymentOf(target), 'git_sha');
  const tagSha = (image: string): string | undefined => parseImage(image).tag?.replace(/^paasta-([^-]+).*/, '$1');
  const sha = tagSha(wanted);
  // A git_sha that the old tag repeated is kept in step with the new one.
  const inStep =
    gitSha?.kind === 'scalar' && typeof gitSha.value === 'string' && gitSha.source === tagSha(source.image) && sha;
  return [{ node: source.node, value: valueFor(target) }, ...(inStep ? [{ node: gitSha, value: sha }] : [])];
}

function sharedDeployGroup({ source, config }: ImageTarget, others: readonly string[]): ConfigError {
  const users = others.length > 0 ? others.join(', ') : 'a cluster with another registry';
  return ConfigError.at(
    source.node,
    `the deploy group ${config.release.deployGroup} is also used by ${users}`,
    `Select those too, or give ${config.id} a deploy_group of its own.`,
  );
}

/** One instance a value of its own: once if that serves all of its clusters, and otherwise in each cluster's file. */
function override(targets: readonly ImageTarget[], readings: readonly ServiceReading[], edits: Edits): void {
  const [first] = targets;
  const folder = first?.reading.folder;
  if (!first || !folder) return;
  const { id, service, instance } = first.config;
  const pathOf = ({ source }: ImageTarget): string[] => [instance, ...(source.key ?? [])];
  const ofService = readings.filter((reading) => reading.service.name === service);
  const isSetByCluster = (deployed: Deployed): boolean =>
    overridingFilesOf(deployed.reading).some(
      (path) =>
        pairsAlong(edits.open(path).syntax(), pathOf(first)).length === pathOf(first).length ||
        imageSourceOf(deployed, first.source.key?.[1])?.node.file.path === path,
    );

  const common =
    first.config.edition === 2 && folder.has(COMMON_FILE) ? edits.open(folder.pathOf(COMMON_FILE)) : undefined;
  const inheritors = ofService
    .flatMap(deployedIn)
    .filter((deployed) => deployed.config.id === id && !isSetByCluster(deployed));
  const isEverywhere =
    inheritors.length === targets.length &&
    inheritors.every(({ config }) =>
      targets.some((target) => target.config === config && target.wanted === first.wanted),
    ) &&
    ofService.every((reading) => hasNoErrors(reading.service));
  if (isEverywhere && common?.hasPrivatePlace(pathOf(first))) {
    common.set(pathOf(first), first.wanted);
    return;
  }
  for (const target of targets) {
    const file = edits.open(clusterFileOf(target));
    const schemaLine = common && /^# yaml-language-server:.*/.exec(folder.text(COMMON_FILE))?.[0];
    if (schemaLine) file.startWith(schemaLine);
    file.set(pathOf(target), target.wanted);
  }
}

/** A function that names all that use a value, besides the targets. */
function sharersOf(targets: readonly ImageTarget[], readings: readonly ServiceReading[]): (node: Node) => string[] {
  const texts = new Set(targets.map(({ source }) => source.node.source));
  const selected = groupBy(targets, ({ config }) => config);
  const uses = readings.flatMap(deployedIn).flatMap((deployed) => {
    const own = selected.get(deployed.config)?.map(({ source }) => source) ?? [];
    // An instance's aliases of its main image change with that. An extra container's image changes alone.
    if (own.some(({ isOfExtraContainer }) => !isOfExtraContainer)) return [];
    const main = imageSourceOf(deployed);
    const written = [...scalarsIn(deployed.config.source), ...(main && !main.key ? [main.node] : [])];
    const ownIndexes = own.map(({ node }) => written.indexOf(node));
    return written
      .filter((node, index) => !ownIndexes.includes(index) && texts.has(node.source))
      .map((node) => ({ place: placeOf(node), user: describeDeployed(deployed) }));
  });
  const byPlace = groupBy(uses, ({ place }) => place);
  // A service that has errors may use any value of its files.
  const unsound = readings.filter(({ service }) => !hasNoErrors(service));
  return (node) => [
    ...new Set(byPlace.get(placeOf(node))?.map(({ user }) => user)),
    ...unsound
      .filter((reading) => filesOf(reading).includes(realPathOf(node.file.path)))
      .map(({ service, files }) => `${service.name} in ${describeCluster(files)}, which has errors`),
  ];
}
