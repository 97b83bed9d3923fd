// The edits are tried on a copy of the tree, which is read as a pass would read it. Only then is anything written.

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { ownSuffixes } from '../../config/edition2/groups.js';
import { Folder } from '../../config/folder.js';
import { isFrozenConfig, MANIFESTS } from '../../config/instance.js';
import { plainDataOf } from '../../config/node.js';
import { ConfigError, collectProblems, dedupe, isError, locate } from '../../config/problem.js';
import { UserError } from '../../errors.js';
import { mainContainerIn, templateIn } from '../../format/bundle.js';
import { EMPTY_CLUSTER } from '../../format/facts.js';
import { renderInstance } from '../../format/render.js';
import type { TreeOptions } from '../../options.js';
import { at, jsonOf, listAt, textAt } from '../../values.js';
import { describeCluster } from '../clusters.js';
import type { ConfigFile } from './config-file.js';
import type { Deployed, ImageSource, ServiceReading } from './survey.js';
import {
  containerOf,
  deployedIn,
  describeDeployed,
  filesOf,
  imageSourceOf,
  pathsOf,
  readServices,
  realPathOf,
} from './survey.js';
import type { ImageTarget } from './targets.js';

/** A target in the edited tree, and where its image is set there. */
export interface Verified {
  readonly deployed: Deployed;
  readonly file: string;
  readonly line: number;
}

/** Throws unless the targets have their images in the edited tree, and all else is the same. */
export function verifyEdits(
  root: Folder,
  readings: readonly ServiceReading[],
  targets: readonly ImageTarget[],
  files: ReadonlyMap<string, ConfigFile>,
  options: TreeOptions,
): Map<ImageTarget, Verified> {
  const selected = new Set(targets.map(({ reading }) => reading));
  const affected = readings.filter(
    (reading) => selected.has(reading) || filesOf(reading).some((path) => files.has(path)),
  );
  const errors = affected
    .flatMap(({ service }) => [service, ...service.instances])
    .flatMap(({ problems }) => problems.filter(isError));
  if (errors.length > 0) throw new ConfigError(dedupe(errors));

  const places = new Map<ImageTarget, Verified>();
  const copy = mkdtempSync(join(tmpdir(), 'aldente-edit-'));
  try {
    const names = [...new Set(affected.map(({ service }) => service.name))];
    copyEdited(root, affected, files, copy);
    const clusters = [...new Set(affected.map((reading) => reading.files))];
    // What is checked of the tree as a whole can't be told from a part of it.
    const edited = readServices(Folder.open(copy, root.dialect), names, clusters, { ...options, isLenient: true });
    for (const before of affected) {
      const after = edited.find(({ files, service }) => files === before.files && service.name === before.service.name);
      const own = targets.filter(({ reading }) => reading === before);
      assertOnlyImagesDiffer(before, after, own, targets, files);
      for (const target of own) {
        const deployed = after && deployedIn(after).find(({ config }) => config.id === target.config.id);
        const { file, line } = locate(assertTakesEffect(target, deployed).node);
        if (deployed) places.set(target, { deployed, file: join(root.path, relative(copy, file)), line });
      }
    }
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
  return places;
}

/** Copies what these services are read from. Each link becomes a file, so that no write leaves the copy. */
function copyEdited(
  root: Folder,
  readings: readonly ServiceReading[],
  files: ReadonlyMap<string, ConfigFile>,
  copy: string,
): void {
  const write = (path: string, content: Buffer | undefined): void => {
    if (!content) return;
    const target = join(copy, relative(root.path, path));
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, content);
  };
  const inside = (folder: Folder | undefined, name: string): Folder | undefined =>
    collectProblems([], () => folder?.folder(name));

  const folders = readings.flatMap(({ folder, run }) => {
    const manifests = inside(folder, MANIFESTS);
    return [
      folder,
      manifests,
      ...ownSuffixes(run).map((suffix) => inside(manifests, suffix)),
      inside(folder, 'autotuned_defaults'),
    ];
  });
  for (const folder of [root, ...folders].filter((each) => each !== undefined)) {
    for (const name of folder.names.filter((each) => /\.(ya?ml|json)$/i.test(each)))
      write(
        folder.pathOf(name),
        collectProblems([], () => folder.bytes(name)),
      );
  }
  for (const reading of readings) {
    for (const { config } of deployedIn(reading)) {
      for (const [name, { isFolder, contents }] of isFrozenConfig(config) ? [] : config.files)
        for (const [inner, content] of contents) write(join(reading.path, name, isFolder ? inner : ''), content);
    }
  }
  for (const path of readings.flatMap(pathsOf)) write(path, files.get(realPathOf(path))?.bytes);
}

/** Every value that the service's instances have, by the instance's id and the value's path. */
function valuesOf(reading: ServiceReading | undefined): Map<string, string> {
  const values = new Map<string, string>();
  const add = (path: readonly PropertyKey[], value: unknown): void => {
    const inner = typeof value === 'object' && value !== null ? Object.entries(value) : [];
    if (inner.length === 0) values.set(JSON.stringify(path), typeof value === 'string' ? value : JSON.stringify(value));
    for (const [key, each] of inner) add([...path, key], each);
  };
  for (const { id, status } of reading?.service.instances ?? []) add([id, 'status'], status);
  for (const { config } of reading ? deployedIn(reading) : []) {
    add([config.id, 'keys'], plainDataOf(config.source));
    add([config.id, 'image'], config.release.image);
  }
  for (const loaded of reading?.resources.flatMap(({ instances }) => instances) ?? [])
    add([loaded.id, 'resource'], loaded.status === 'ok' ? loaded.config.image : loaded.status);
  // An empty mapping that gains its first key has lost nothing.
  return new Map([...values].filter(([, value]) => value !== '{}'));
}

function assertOnlyImagesDiffer(
  reading: ServiceReading,
  edited: ServiceReading | undefined,
  own: readonly ImageTarget[],
  all: readonly ImageTarget[],
  files: ReadonlyMap<string, ConfigFile>,
): void {
  const [before, after] = [valuesOf(reading), valuesOf(edited)];
  const isIntended = (path: string): boolean =>
    own.some(({ config, source }) => {
      if (path === JSON.stringify([config.id, 'keys', ...(source.key ?? [])])) return true;
      const isAlias = all.some(
        (target) => target.source.image === before.get(path) && target.wanted === after.get(path),
      );
      return !source.isOfExtraContainer && path.startsWith(`[${JSON.stringify(config.id)},`) && isAlias;
    });
  const stray = [...before.keys(), ...after.keys()].find(
    (path) => before.get(path) !== after.get(path) && !isIntended(path),
  );
  if (stray === undefined) return;
  const [id] = listAt(jsonOf(stray));
  const paths = filesOf(reading).flatMap((path) => files.get(path)?.path ?? []);
  throw new UserError(
    `Setting the image in ${paths.join(' and ')} would also change something else of ${id} in ${describeCluster(reading.files)}, so nothing was written`,
    'Select that too, or write out what it shares through an anchor, a link or a deploy group.',
  );
}

function assertTakesEffect(target: ImageTarget, deployed: Deployed | undefined): ImageSource {
  const container = containerOf(target.source);
  const source = deployed && imageSourceOf(deployed, container);
  const [before, after] = [target, deployed].map((each) => each && renderedImage(each, container));
  // An instance that couldn't be rendered before is no worse for its new image.
  if (source?.image === target.wanted && (after === target.wanted || before === undefined)) return source;
  throw ConfigError.at(
    target.source.node,
    `with a new value here, ${describeDeployed(target)} would run ${after ?? 'nothing'} and not ${target.wanted}, so nothing was written`,
    'Look for an image under its container, pod or workload, and for a link to its file.',
  );
}

function renderedImage({ config }: Deployed, container: string | undefined): string | undefined {
  const { id, service, instance } = config;
  const rendered = renderInstance({ status: 'ok', id, service, instance, config, problems: [] }, EMPTY_CLUSTER);
  const primary = rendered.status === 'ok' ? rendered.bundle.primary : undefined;
  const pod = at(templateIn(primary), 'spec');
  const containers = [...listAt(pod, 'containers'), ...listAt(pod, 'initContainers')];
  return textAt(
    container === undefined ? mainContainerIn(primary) : containers.find((each) => at(each, 'name') === container),
    'image',
  );
}
