// This file reads one service's folder in edition 2. The keys are parsed when the instance is rendered.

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
import { emptyInstanceFile, emptyService, misnamed, readInstanceFile } from '../paasta/service-files.js';
import type { Manifest } from '../parse/documents.js';
import { asError, ConfigError, collectProblems, isError, problemAt } from '../problem.js';
import { defineKeys } from '../schema/kit.js';
import { parseStrictly } from '../schema/strict.js';
import * as t from '../schema/types.js';
import type { Run } from '../target.js';
import { isBlank } from './blank.js';
import { keysAsInstances, misspeltInstances, swallowedKeys, valuesAsInstances } from './indentation.js';
import { ineffectiveNulls } from './ineffective-nulls.js';
import { everyTreeDefault, mergeLayers, treeDefaults } from './layers.js';
import type { ManifestsConfig } from './manifests.js';
import { readManifests } from './manifests.js';
import type { MountedFiles } from './mounted-files.js';
import { mountedNames, readMountedFiles } from './mounted-files.js';
import { checkOwnName } from './own-name.js';
import { everyServiceFile, readableFiles, SERVICE_FILE, serviceFiles } from './service-files.js';
import { notMounted, standIns, strayFiles } from './stray-files.js';

/** This is all that rendering an instance needs from files. */
export interface Edition2Config extends Run {
  readonly id: string;
  readonly service: string;
  readonly instance: string;
  /** These are the keys of all layers, as they were written. */
  readonly source: MappingNode;
  readonly release: Release;
  /** These are the config files that its mounts name, by that name. */
  readonly files: ReadonlyMap<string, MountedFiles>;
  /** These are the keys without this cluster's files, if those change an instance of `kubernetes.yaml`. */
  readonly commonSource: MappingNode | undefined;
  /** These are the service's instances, including this one and those that can't be deployed. */
  readonly siblings: readonly Sibling[];
  /** These are the objects in the service's `manifests/`, or `undefined` if some of them can't be read. */
  readonly serviceManifests: readonly Manifest[] | undefined;
  /** The keys that give those objects their namespace, if there are any objects. */
  readonly manifestDefaults: MappingNode | undefined;
}

export type Sibling = Pick<Edition2Config, 'service' | 'instance' | 'source'>;

interface Written {
  readonly instance: string;
  /** The bodies come from `kubernetes.yaml` and then `kubernetes-<cluster>.yaml`. */
  readonly bodies: readonly Node[];
}

interface Shared {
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

const NO_INSTANCES: ReadonlyMap<string, Node> = new Map();

/** This gives `undefined` if the folder has nothing for this cluster. */
export function readEdition2Service(
  folder: Folder,
  service: string,
  run: Run,
): LoadedService<Edition2Config | ManifestsConfig> | undefined {
  const ownFiles = ['kubernetes.yaml', `kubernetes-${run.cluster}.yaml`];
  const defaultsFiles = serviceFiles(folder, run);
  const problems = [...ownFiles, ...defaultsFiles].flatMap((name) => standIns(folder, name, run));
  const [common = NO_INSTANCES, ofCluster = NO_INSTANCES] = ownFiles.map((name) =>
    collectProblems(problems, () => readInstances(folder, name, problems)),
  );
  const strays = strayFiles(folder, run);
  if (!problems.some(isError)) {
    problems.push(...emptyService(folder, service), ...strays.filter(isError));
    problems.push(...keysAsInstances(common, ofCluster), ...misspeltInstances(common, ofCluster));
    problems.push(...[common, ofCluster].flatMap(valuesAsInstances));
  }
  if (problems.some(isError)) return { name: service, instances: [], problems, strayKeys: new Set() };
  const written = combineFiles(common, ofCluster, problems);

  const defaults = defaultsFiles.flatMap((name) => readSharedFile(folder, name, run, problems) ?? []);
  const deployments = readSharedFile(folder, 'deployments.json', run, problems);
  for (const [index, layer] of defaults.entries()) {
    const earlier = [...everyTreeDefault(run), ...defaults.slice(0, index)];
    problems.push(...ineffectiveNulls(layer, earlier), ...swallowedKeys(layer));
  }
  const errors = problems.filter(isError);
  const manifests = readManifests({ folder, service, run, defaults, errors }, problems);
  const serviceManifests = !manifests ? [] : manifests.status === 'ok' ? manifests.config.manifests : undefined;
  const manifestDefaults = manifests?.status === 'ok' ? manifests.config.source : undefined;
  const shared: Shared = {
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
  return instances.length + problems.length > 0 || folder.has('kubernetes.yaml')
    ? { name: service, instances, problems, strayKeys: new Set() }
    : undefined;
}

function readInstances(folder: Folder, name: string, problems: Problem[]): Map<string, Node> | undefined {
  const text = folder.has(name) ? folder.text(name) : undefined;
  if (text !== undefined && isBlank(text)) {
    const place = { file: { path: folder.pathOf(name), text, dialect: folder.dialect }, offset: 0 };
    if (name === 'kubernetes.yaml' || !folder.has('kubernetes.yaml')) throw emptyInstanceFile(place);
    const fix = 'Restore its content. If this cluster should run kubernetes.yaml with no changes, remove the file.';
    throw ConfigError.at(place, 'the file is empty', fix);
  }
  return refusingRepeats(problems, (repeats) => readInstanceFile(folder, name, repeats));
}

/** Of a key that is written twice only the later value counts, and the earlier may be a whole instance. */
function refusingRepeats<T>(problems: Problem[], read: (repeats: Problem[]) => T): T {
  const repeats: Problem[] = [];
  const value = read(repeats);
  problems.push(...repeats.map(asError));
  return value;
}

function combineFiles(
  common: ReadonlyMap<string, Node>,
  ofCluster: ReadonlyMap<string, Node>,
  problems: Problem[],
): Written[] {
  return [...new Set([...common.keys(), ...ofCluster.keys()])].flatMap((instance) => {
    const [base, change] = [common.get(instance), ofCluster.get(instance)];
    // A name with nothing after it is more likely a file that was cut short than a wish to delete the instance.
    const isLeftOut = change?.kind === 'scalar' && change.value === null && change.source !== '';
    if (isLeftOut && !base) {
      problems.push(
        problemAt(
          'warning',
          change,
          `${instance} is not in kubernetes.yaml, so leaving it out has no effect`,
          'Check the name, or remove the line.',
        ),
      );
    }
    return isLeftOut ? [] : [{ instance, bodies: [base, change].filter((body) => body !== undefined) }];
  });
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
  const { folder, service, run, siblings, serviceManifests, manifestDefaults } = shared;
  const problems: Problem[] = [];
  const named = { id: `${service}.${instance}`, service, instance, problems };
  const [first, second] =
    collectProblems(problems, () => bodies.map((body) => checkedBody(body, service, instance))) ?? [];
  if (!first) return { ...named, status: 'failed' };

  problems.push(...nullsOf(first, [], shared), ...(second ? nullsOf(second, [first], shared) : []));
  problems.push(...swallowedKeys(first), ...(second ? swallowedKeys(second) : []));
  const inherited = [...treeDefaults(run), ...shared.defaults];
  const common = shared.defaults.filter(({ file }) => basename(file.path) === SERVICE_FILE);
  const differs = second !== undefined || common.length < shared.defaults.length;
  const commonSource = differs ? mergeLayers([...treeDefaults(run), ...common, first]) : undefined;
  const source = second ? mergeLayers([...inherited, first, second]) : mergeLayers([...inherited, first]);
  siblings.push({ service, instance, source });

  const files = readMountedFiles(folder, source, problems);
  problems.push(...emptyMountedFiles(source, files));
  const release = collectProblems(problems, () => releaseOf(source, instance, shared));
  if (!release || problems.some(isError)) {
    const image = child(source, 'image');
    return { ...named, status: 'failed', source, image: image && textOf(image) };
  }
  if ('skipped' in release) return { ...named, status: 'skipped', source, reason: release.skipped };
  const own = { id: named.id, service, instance, source, commonSource, release, files };
  return { ...named, status: 'ok', config: { ...own, siblings, serviceManifests, manifestDefaults, ...run } };
}

/** A null may be there for another cluster's defaults. Those are read only if one seems to have no effect. */
function nullsOf(body: MappingNode, earlier: readonly MappingNode[], { folder, run, defaults }: Shared): Problem[] {
  const over = (layers: readonly MappingNode[]): Problem[] =>
    ineffectiveNulls(body, [...everyTreeDefault(run), ...layers, ...earlier]);
  return over(defaults).length === 0 ? [] : over(readableFiles(folder, everyServiceFile(folder, run)));
}

/** A generator that fails leaves a file with no bytes, and pods would be restarted onto it. */
function emptyMountedFiles(source: MappingNode, files: ReadonlyMap<string, MountedFiles>): Problem[] {
  return mountedNames(source).flatMap((name) => {
    const { isFolder = true, contents } = files.get(name.source) ?? {};
    if (isFolder || [...(contents?.values() ?? [])].some(({ length }) => length > 0)) return [];
    return problemAt('error', name, `${name.source} is empty`, 'Restore its content, or write a blank line in it.');
  });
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
