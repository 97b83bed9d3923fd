// Reads one service's folder in edition 2. The keys are parsed when the instance is rendered.

import { basename } from 'node:path';
import type { Problem } from '../../results.js';
import type { Folder } from '../folder.js';
import { keyError } from '../key-problem.js';
import type { Loaded, LoadedService } from '../loaded.js';
import { MANIFESTS } from '../loaded.js';
import type { MappingNode, Node } from '../node.js';
import { child, describeNode, textOf } from '../node.js';
import type { Release } from '../paasta/release.js';
import { findRelease } from '../paasta/release.js';
import { emptyService, misnamed } from '../paasta/service-files.js';
import type { Manifest } from '../parse/documents.js';
import { ConfigError, collectProblems, isError, problemAt } from '../problem.js';
import { defineKeys } from '../schema/kit.js';
import { parseStrictly } from '../schema/strict.js';
import * as t from '../schema/types.js';
import type { Run } from '../target.js';
import { isBlank } from './blank.js';
import { groupOf } from './groups.js';
import { swallowedKeys } from './indentation.js';
import { hasNull, ineffectiveNulls } from './ineffective-nulls.js';
import type { Bodies, Written } from './instance-files.js';
import { combineFiles, readInstances, refusingRepeats, slipsIn } from './instance-files.js';
import { mergeLayers } from './layers.js';
import type { ManifestsConfig } from './manifests.js';
import { readManifests } from './manifests.js';
import type { MountedFiles } from './mounted-files.js';
import { readMountedFiles, valuesOf } from './mounted-files.js';
import { ofOtherGroups } from './other-groups.js';
import { checkOwnName } from './own-name.js';
import { everySettingsLayer, presetsOf, settingsLayers } from './presets.js';
import {
  COMMON_FILE,
  everyServiceFile,
  instanceFiles,
  ownInstanceFiles,
  readableFiles,
  SERVICE_FILE,
  serviceFiles,
} from './service-files.js';
import { notMounted, standIns, strayFiles } from './stray-files.js';

/** All that rendering an instance needs from files. */
export interface Edition2Config extends Run {
  readonly id: string;
  readonly service: string;
  readonly instance: string;
  readonly source: MappingNode;
  /** What `source` was merged from, weakest first. */
  readonly layers?: readonly MappingNode[];
  readonly release: Release;
  /** The files that its `mounts` and `env_from` name, by their paths from the service's folder. */
  readonly files: ReadonlyMap<string, MountedFiles>;
  /** The keys without the files of this cluster and its group, if those change an instance of `kubernetes.yaml`. */
  readonly commonSource: MappingNode | undefined;
  /** The keys without this cluster's own files, if it has a group and those change the instance. */
  readonly groupSource?: MappingNode | undefined;
  /** The service's instances, including this one and those that can't be deployed. */
  readonly siblings: readonly Sibling[];
  /** The objects in the service's `manifests/`, or `undefined` if some of them can't be read. */
  readonly serviceManifests: readonly Manifest[] | undefined;
  /** The keys that give those objects their namespace, if there are any objects. */
  readonly manifestDefaults: MappingNode | undefined;
}

export type Sibling = Pick<Edition2Config, 'service' | 'instance' | 'source'>;

interface Shared {
  readonly root: Folder;
  readonly folder: Folder;
  readonly service: string;
  readonly run: Run;
  /** `service.yaml` and the files that go over it, weakest first. */
  readonly defaults: readonly MappingNode[];
  readonly deployments: MappingNode | undefined;
  readonly siblings: Sibling[];
  readonly serviceManifests: readonly Manifest[] | undefined;
  readonly manifestDefaults: MappingNode | undefined;
}

const NO_INSTANCES: Bodies = new Map();

/** `undefined` if the folder has nothing for this cluster. */
export function readEdition2Service(
  root: Folder,
  folder: Folder,
  service: string,
  run: Run,
): LoadedService<Edition2Config | ManifestsConfig> | undefined {
  const ownFiles = ownInstanceFiles(folder, run);
  const defaultsFiles = serviceFiles(folder, run);
  const problems = [...ownFiles, ...defaultsFiles].flatMap((name) => standIns(folder, name, run));
  const files = ownFiles.map(
    (name) => collectProblems(problems, () => readInstances(folder, name, problems)) ?? NO_INSTANCES,
  );
  const strays = strayFiles(folder, run);
  if (!problems.some(isError))
    problems.push(...emptyService(folder, service), ...strays.filter(isError), ...slipsIn(files));
  if (problems.some(isError)) return { name: service, instances: [], problems, strayKeys: new Set() };
  const elsewhere = ofOtherGroups(folder, run);
  const written = combineFiles(files, elsewhere, problems);
  for (const name of files.flatMap((file) => [...file.keys()])) elsewhere.delete(name);

  const defaults = defaultsFiles.flatMap((name) => readSharedFile(folder, name, run, problems) ?? []);
  const deployments = readSharedFile(folder, 'deployments.json', run, problems);
  for (const [index, layer] of defaults.entries()) {
    const users = [...defaults, ...files.flatMap((file) => [...file.values()])];
    const earlier = [...everySettingsLayer(run, users), ...defaults.slice(0, index)];
    problems.push(...ineffectiveNulls(layer, earlier), ...swallowedKeys(layer));
  }
  const errors = problems.filter(isError);
  const manifests = readManifests({ folder, service, run, defaults, errors }, problems);
  const serviceManifests = !manifests ? [] : manifests.status === 'ok' ? manifests.config.manifests : undefined;
  const manifestDefaults = manifests?.status === 'ok' ? manifests.config.source : undefined;
  const shared: Shared = {
    root,
    folder,
    service,
    run,
    defaults,
    deployments,
    siblings: [],
    serviceManifests,
    manifestDefaults,
  };
  const instances = written.map(({ instance, bodies }): Loaded<Edition2Config | ManifestsConfig> => {
    const named = { id: `${service}.${instance}`, service, instance };
    return errors.length > 0
      ? { ...named, status: 'failed', problems: errors }
      : loadInstance({ instance, bodies }, shared);
  });
  if (manifests) instances.push(manifests);
  problems.push(...strays);
  return instances.length + problems.length + elsewhere.size > 0 || folder.has(COMMON_FILE)
    ? { name: service, instances, problems, strayKeys: new Set(), ofOtherGroups: elsewhere }
    : undefined;
}

function readSharedFile(folder: Folder, name: string, run: Run, problems: Problem[]): MappingNode | undefined {
  const lookalike = misnamed(folder, name);
  const mayBeMounted = name !== SERVICE_FILE && name !== 'deployments.json';
  if (lookalike && (!mayBeMounted || notMounted([basename(lookalike.file)], folder, run).length > 0))
    problems.push(lookalike);
  const file = collectProblems(problems, () => refusingRepeats(problems, (repeats) => folder.mapping(name, repeats)));
  if (file && isBlank(file.file.text))
    problems.push(problemAt('error', file, 'the file is empty', 'Restore its content, or write {} in it.'));
  return file;
}

function loadInstance({ instance, bodies }: Written, shared: Shared): Loaded<Edition2Config> {
  const { root, folder, service, run, siblings, serviceManifests, manifestDefaults } = shared;
  const problems: Problem[] = [];
  const named = { id: `${service}.${instance}`, service, instance, problems };
  const own = collectProblems(problems, () => bodies.map((body) => checkedBody(body, service, instance)));
  if (!own) return { ...named, status: 'failed' };

  for (const [index, body] of own.entries())
    problems.push(...nullsOf(body, own.slice(0, index), shared), ...swallowedKeys(body));
  const written = [...shared.defaults, ...own];
  const layers = [...settingsLayers(run, written, problems), ...written];
  const source = mergeLayers(layers);
  siblings.push({ service, instance, source });
  const sourceWithout = (suffixes: readonly (string | undefined)[]): MappingNode | undefined => {
    const kept = written.filter(({ file }) => !suffixes.includes(suffixOf(file.path)));
    const differs = kept.length < written.length && own.some((body) => kept.includes(body));
    return differs ? mergeLayers([...settingsLayers(run, kept, []), ...kept]) : undefined;
  };
  const group = groupOf(run);
  const commonSource = sourceWithout([run.cluster, group ?? run.cluster]);
  const groupSource = group === undefined ? undefined : sourceWithout([run.cluster]);

  const files = readMountedFiles(root, folder, source, problems);
  const release = collectProblems(problems, () => releaseOf(source, instance, shared));
  if (!release || problems.some(isError)) {
    const image = child(source, 'image');
    return { ...named, status: 'failed', source, image: image && textOf(image) };
  }
  if ('skipped' in release) return { ...named, status: 'skipped', source, reason: release.skipped };
  const config = { id: named.id, service, instance, source, layers, commonSource, groupSource, release, files };
  return { status: 'ok', ...named, config: { siblings, serviceManifests, manifestDefaults, ...config, ...run } };
}

/** The cluster or the group that a file is named after. */
function suffixOf(path: string): string | undefined {
  return /^(?:service|kubernetes)-(.+)\.yaml$/.exec(basename(path))?.[1];
}

/** A null may be there for another cluster's defaults or presets. Those are read only if one seems to have no effect. */
function nullsOf(body: MappingNode, earlier: readonly MappingNode[], { folder, run, defaults }: Shared): Problem[] {
  if (!hasNull(body)) return [];
  const over = (layers: readonly MappingNode[], others: readonly Node[] = []): Problem[] =>
    ineffectiveNulls(body, [
      ...everySettingsLayer(run, [...layers, ...earlier, body, ...others]),
      ...layers,
      ...earlier,
    ]);
  if (over(defaults).length === 0) return [];
  const bodies = presetsOf(run).size > 0 ? readableFiles(folder, instanceFiles(run)).flatMap(valuesOf) : [];
  return over(readableFiles(folder, everyServiceFile(folder, run)), bodies);
}

function checkedBody(body: Node, service: string, instance: string): MappingNode {
  for (const name of [service, instance]) checkOwnName(name, body);
  if (instance === MANIFESTS)
    throw ConfigError.at(body, `the name ${MANIFESTS} stands for the folder of that name`, 'Rename the instance.');
  if (body.kind === 'mapping') return body;
  const fix = `Indent the instance's keys under "${instance}:". To leave it out of one cluster, write "${instance}: null" in that cluster's file.`;
  throw ConfigError.at(body, `${instance}: found ${describeNode(body)}, wanted an instance's keys`, fix);
}

const releaseKeys = defineKeys(() => ({
  image: t.string.optional(),
  deploy_group: t.string.default('{cluster}.{instance}'),
  desired_state: t.oneOf('start', 'stop').optional(),
  force_bounce: t.scalarText.optional(),
}));

function releaseOf(
  source: MappingNode,
  instance: string,
  { service, run, deployments }: Shared,
): Release | { skipped: string } {
  const own = {
    ...source,
    entries: new Map([...source.entries].filter(([key]) => key in releaseKeys('strict').shape)),
  };
  const { keys, problems } = parseStrictly(releaseKeys, own);
  if (!keys) throw new ConfigError(problems);
  if (keys.image === undefined && !deployments) {
    throw keyError(
      { source },
      [],
      `${service}.${instance} has no image`,
      'Add the key image, or give the service a deployments.json.',
    );
  }
  return findRelease(
    { service, instance, cluster: run.cluster, keys, source, settings: run.settings },
    { deployments, defaults: undefined },
  );
}
