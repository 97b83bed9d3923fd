import { existsSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { UserError } from '../errors.js';
import type { TreeOptions } from '../options.js';
import type { Problem } from '../results.js';
import { assertGroupIsMeant } from './edition2/group-files.js';
import { ownSuffixes } from './edition2/groups.js';
import { assertNothingMisplaced } from './edition2/root-files.js';
import { currentVersion, Folder } from './folder.js';
import { MANIFESTS } from './instance.js';
import { assertNamesEdition, missingSettings } from './missing-settings.js';
import { child, textOf } from './node.js';
import type { InstanceLoader } from './paasta/instance.js';
import { checkPodDefaults } from './paasta/pod-defaults.js';
import { ConfigError, collectProblems, isError } from './problem.js';
import { ReadLog } from './read-log.js';
import { parseValue } from './schema/parse.js';
import * as t from './schema/types.js';
import { readService, type Service } from './service.js';
import { chooseProfile, readSettings, SETTINGS_FILE, type Settings } from './settings.js';
import type { InstanceType, Run } from './target.js';
import { targetOf } from './target.js';

const PAASTA_SOA_DIR = '/nail/etc/services';
const READ_ATTEMPTS = 3;

/** A `Tree` is one version of the config tree, for one cluster. */
export interface Tree {
  readonly root: Folder;
  readonly run: Run;
  readonly services: readonly Service[];
  /** Whether every service was read, so that an absent one is known to be gone. */
  readonly whole: boolean;
  /** Those that belong to no service. */
  readonly problems: readonly Problem[];
}

/** The tree has nothing for this cluster, which is far more often a mistake than a wish to delete everything. */
export class EmptyTree extends UserError {}

export function soaDirOf(options: TreeOptions): string {
  return options.soaDir ?? (existsSync(PAASTA_SOA_DIR) ? PAASTA_SOA_DIR : 'services');
}

export function openRoot(options: TreeOptions): Folder {
  const path = soaDirOf(options);
  if (!existsSync(path)) {
    throw new UserError(`The config tree ${path} does not exist`, 'Name it with --dir, or run "aldente init".');
  }
  return Folder.open(path, chooseProfile(options).profile.dialect);
}

export function readTree(options: TreeOptions, only?: readonly string[], load?: InstanceLoader): Promise<Tree> {
  return readConsistently(options, (root) => readVersion(root, options, only, load));
}

/** If a new version of the tree is swapped in while `read` is at work, it starts again on that. */
export async function readConsistently<T>(options: TreeOptions, read: (root: Folder) => Promise<T>): Promise<T> {
  for (let attempt = 1; attempt <= READ_ATTEMPTS; attempt++) {
    const root = openRoot(options);
    try {
      const result = await read(root);
      if (!wasSwapped(root)) return result;
    } catch (error) {
      if (!wasSwapped(root)) throw error;
    }
  }
  const problem = `${soaDirOf(options)} was replaced each of the ${READ_ATTEMPTS} times it was read`;
  throw new UserError(problem, 'Run again when it changes less often.');
}

export interface RunOptions extends TreeOptions {
  /** Looking, holding and going back must work in an emergency, so a misplaced file stops none of them. */
  readonly isLenient?: boolean | undefined;
  readonly onlyGoesBack?: boolean | undefined;
}

/** What the tree's root says for all of its services. */
export function readRun(root: Folder, options: RunOptions): { run: Run; problems: Problem[]; log: ReadLog } {
  const problems: Problem[] = [];
  const { value, log } = ReadLog.of(() => {
    const read = readSettings(root, options);
    problems.push(...read.warnings, ...checkPodDefaults(read));
    if (problems.some(isError)) throw new ConfigError(problems);
    return { settings: read, authenticating: readAuthenticating(root, read, problems) };
  });
  assertNamesEdition(root, value.settings);
  const target = targetOf(value.settings, options);
  if (!target) {
    const named = [...(value.settings.edition2?.clusters.keys() ?? [])];
    if (named.length > 0)
      throw new UserError('No cluster is named', `Give --cluster. The tree has ${named.join(', ')}.`);
    const missing = value.settings.profile.plainCluster ? missingSettings(root) : undefined;
    if (missing) throw missing;
    const type = options.eks ? 'eks' : 'kubernetes';
    const hint = clustersOf(root, type).length === 0 ? editionHint(root) : undefined;
    throw new UserError('No cluster is named', hint ?? `Give --cluster. ${describeClusters(root, type)}`);
  }
  const run = { ...target, ...value, soaConfigsSha: readSoaConfigsSha(root, problems) };
  if (!options.isLenient && !options.onlyGoesBack) {
    assertNothingMisplaced(root, run);
    assertGroupIsMeant(root, run);
  }
  return { run, problems, log };
}

export function assertHasCluster(root: Folder, run: Run, services: readonly Service[]): void {
  const { type, cluster, edition } = run;
  if (services.some(({ instances }) => instances.length > 0)) return;
  if (clustersOf(root, type).some((suffix) => ownSuffixes(run).includes(suffix))) return;
  if (edition === 2) {
    if (hasFile(root, (name) => /^kubernetes\.ya?ml$/i.test(name) || name === MANIFESTS)) return;
    throw new EmptyTree(
      `No service in ${root.path} has a file kubernetes.yaml or kubernetes-${cluster}.yaml`,
      'Check --dir.',
    );
  }
  const problem = `No service in ${root.path} has a file ${type}-${cluster}.yaml`;
  throw new EmptyTree(problem, editionHint(root) ?? `Check --cluster and --dir. ${describeClusters(root, type)}`);
}

/** A hint for a tree of edition 1 in which nothing was found, because its files are written for edition 2. */
export function editionHint(root: Folder): string | undefined {
  const missing = missingSettings(root);
  if (missing) return `${missing.problem}. ${missing.fix}`;
  const isEdition2 = hasFile(root, (name) => name === 'kubernetes.yaml');
  return isEdition2
    ? `A kubernetes.yaml needs "edition: 2" in ${SETTINGS_FILE}, and the standalone profile.`
    : undefined;
}

/** With a mistyped cluster, a sync would do nothing and succeed, or delete everything. */
export function assertMentionsCluster(root: Folder, run: Run): void {
  const { cluster, edition } = run;
  const isOwn = (name: string): boolean => ownSuffixes(run).some((suffix) => name.endsWith(`-${suffix}.yaml`));
  if (hasFile(root, (name) => isOwn(name) || (edition === 2 && name === 'kubernetes.yaml'))) return;
  throw new EmptyTree(`No service in ${root.path} has a file for cluster ${cluster}`, 'Check --cluster and --dir.');
}

function hasFile(root: Folder, isWanted: (name: string) => boolean): boolean {
  return serviceNames(root).some((service) => collectProblems([], () => root.folder(service))?.names.some(isWanted));
}

/** The old version is removed after a swap, and a half-removed service looks like one with no instances. */
export function wasSwapped(root: Folder): boolean {
  return !existsSync(root.path) || currentVersion(root.path) !== root.realPath;
}

async function readVersion(
  root: Folder,
  options: TreeOptions,
  only?: readonly string[],
  load?: InstanceLoader,
): Promise<Tree> {
  const { run, problems } = readRun(root, options);
  const services: Service[] = [];
  for (const name of only ?? serviceNames(root)) {
    const service = readService(root, name, run, load);
    if (service) services.push(service);
    // Lets the cluster's lists arrive while files are parsed.
    await setImmediate();
  }
  assertHasCluster(root, run, services);
  return { root, run, services, whole: only === undefined, problems };
}

export function serviceNames(root: Folder): string[] {
  return root.names.filter((name) => !name.startsWith('.') && name !== 'lost+found');
}

/** The clusters that have a file of this type. */
export function clustersOf(root: Folder, type: InstanceType): string[] {
  const files = serviceNames(root).flatMap((name) => collectProblems([], () => root.folder(name))?.names ?? []);
  const pattern = new RegExp(`^${type}-(.+)\\.ya?ml$`);
  return [...new Set(files.flatMap((file) => pattern.exec(file)?.[1] ?? []))].sort();
}

function describeClusters(root: Folder, type: InstanceType): string {
  const own = clustersOf(root, type);
  const others = clustersOf(root, type === 'eks' ? 'kubernetes' : 'eks');
  const sentences = [
    own.length ? `Clusters with ${type} files: ${own.join(', ')}.` : `The tree has no ${type} files.`,
    others.length ? `${type === 'eks' ? 'Without' : 'With'} --eks: ${others.join(', ')}.` : '',
  ];
  return sentences.join(' ').trim();
}

/** The value reaches pods but changes nothing, so a broken file stops nothing. */
function readSoaConfigsSha(root: Folder, problems: Problem[]): string {
  const found: Problem[] = [];
  const sha = child(
    collectProblems(found, () => root.mapping('.metadata.json', found)),
    'git_sha',
  );
  for (const problem of found) problems.push({ ...problem, severity: 'warning' });
  return sha ? textOf(sha) : '';
}

function readAuthenticating(root: Folder, settings: Settings, problems: Problem[]): Set<string> {
  const file = settings.keys.service_auth_token_settings ? root.mapping('authenticating.yaml', problems) : undefined;
  return new Set(file?.entries.has('services') ? parseValue(t.list(t.anyText), file, 'services') : []);
}
