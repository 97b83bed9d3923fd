import { extname } from 'node:path';
import type { Problem } from '../../results.js';
import { isContent } from '../disk.js';
import type { Folder } from '../folder.js';
import type { Loaded } from '../loaded.js';
import { MANIFESTS } from '../loaded.js';
import { emptyFolder, isMisspelt, isSetAside, standInError } from '../lookalikes.js';
import type { MappingNode } from '../node.js';
import { child, nothingAt, textOf } from '../node.js';
import type { Manifest } from '../parse/documents.js';
import { parseManifests } from '../parse/documents.js';
import { asError, ConfigError, collectProblems, isError, problemAt } from '../problem.js';
import { didYouMean, isTypoOf } from '../schema/explain.js';
import type { Run } from '../target.js';
import { isBlank } from './blank.js';
import { everySuffix, groupNames, ownSuffixes } from './groups.js';
import { mergeLayers } from './layers.js';
import { checkOwnName } from './own-name.js';
import { settingsLayers } from './presets.js';
import { notMounted } from './stray-files.js';

// `manifests/*.yaml` and `manifests/<cluster or group>/*.yaml` hold any other objects of a service.

export interface ManifestsConfig extends Run {
  readonly id: string;
  readonly service: string;
  readonly instance: string;
  /** The defaults of the service's instances. The namespace comes from these. */
  readonly source: MappingNode;
  readonly manifests: readonly Manifest[];
}

interface Owner {
  readonly folder: Folder;
  readonly service: string;
  readonly run: Run;
  readonly defaults: readonly MappingNode[];
  /** The errors in the service's shared files. With any, its namespace is unknown. */
  readonly errors: readonly Problem[];
}

const MANIFEST_FILE = /^[^.#].*\.(ya?ml|json)$/i;

/** `undefined` if the service has no manifest for this cluster. Stray entries are added to `warnings`. */
export function readManifests(
  { folder, service, run, defaults, errors }: Owner,
  warnings: Problem[],
): Loaded<ManifestsConfig> | undefined {
  const named = { id: `${service}.${MANIFESTS}`, service, instance: MANIFESTS };
  if (!folder.has(MANIFESTS)) {
    // The objects of a misnamed folder would otherwise be taken for deleted. The same goes for a misnamed file.
    const lookalikes = folder.names.filter((name) => isMisspelt(name, MANIFESTS) || isSetAside(name, MANIFESTS));
    const problems = notMounted(lookalikes, folder, run).map((name) => misnamedFolder(folder, name, MANIFESTS));
    return problems.length > 0 ? { ...named, status: 'failed', problems } : undefined;
  }
  const problems = [...errors];
  collectProblems(problems, () => checkOwnName(service, folder.path));
  const common = collectProblems(problems, () => openFolder(folder, MANIFESTS));
  const own = ownSuffixes(run).flatMap(
    (name) => collectProblems(problems, () => common && openFolder(common, name)) ?? [],
  );
  const folders = common ? [common, ...own] : [];
  const strays = [
    ...folders.flatMap(emptyFolder).slice(0, 1),
    ...(common ? strayEntries(common, everySuffix(run), groupNames(run)) : []),
    ...own.flatMap((each) => strayEntries(each, [], [])),
  ];
  for (const stray of strays) (isError(stray) ? problems : warnings).push(stray);

  const manifests = folders.map((from) => readManifestsIn(from, problems)).reduce(replacing, []);
  const layers = [...settingsLayers(run, defaults, problems), ...defaults];
  if (problems.some(isError)) return { ...named, status: 'failed', problems };
  if (manifests.length === 0) return undefined;
  const source = mergeLayers(defaults.length > 0 ? layers : [...layers, nothingAt(folder.pathOf(MANIFESTS))]);
  return { ...named, status: 'ok', problems, config: { ...run, ...named, source, manifests } };
}

function openFolder(parent: Folder, name: string): Folder | undefined {
  const found = parent.folder(name);
  if (found || !parent.has(name)) return found;
  throw ConfigError.at(
    parent.pathOf(name),
    'this is a file, and not a folder',
    'Make it a folder again, or remove it.',
  );
}

/** An object for a group or a cluster takes the place of an earlier one with its name. */
function replacing(earlier: readonly Manifest[], later: readonly Manifest[]): Manifest[] {
  const replaced = new Set(later.map(identify));
  return [...earlier.filter((manifest) => !replaced.has(identify(manifest))), ...later];
}

function identify({ apiVersion, kind, name, node }: Manifest): string {
  const namespace = child(child(node, 'metadata'), 'namespace');
  return `${apiVersion.replace(/[^/]*$/, '')}${kind}/${namespace ? textOf(namespace) : ''}/${name}`;
}

export function readManifestsIn(folder: Folder, problems: Problem[]): Manifest[] {
  const readFile = (name: string): Manifest[] => {
    const text = folder.text(name);
    if (isBlank(text))
      throw ConfigError.at(folder.pathOf(name), 'the file is empty', 'Restore its content, or remove it.');
    const repeats: Problem[] = [];
    const manifests = parseManifests(folder.pathOf(name), text, repeats);
    // A top-level key repeats where a `---` is missing, and the first object would be deleted.
    problems.push(...repeats.map((repeat) => (repeat.column === 1 ? asError(repeat) : repeat)));
    return manifests;
  };
  return folder.names
    .filter((name) => MANIFEST_FILE.test(name))
    .flatMap((name) => collectProblems(problems, () => readFile(name)) ?? []);
}

/** `clusters` are the names that a folder may have, and `groups` are among them. */
function strayEntries(folder: Folder, clusters: readonly string[], groups: readonly string[]): Problem[] {
  const others = folder.names.filter(
    (name) => !MANIFEST_FILE.test(name) && !/^[.#]/.test(name) && !clusters.includes(name),
  );
  return others.flatMap((name) =>
    collectProblems([], () => folder.folder(name))
      ? strayFolder(folder, name, clusters, groups)
      : strayFile(folder, name),
  );
}

function strayFile(folder: Folder, name: string): Problem[] {
  if (/\.md~?$|^(README|LICENSE|OWNERS|CODEOWNERS)/.test(name)) return [];
  const fix = 'Give it a name that ends in .yaml, or move it out of this folder.';
  const unread = (severity: Problem['severity']): Problem[] => [
    problemAt(severity, folder.pathOf(name), 'this file is not read', fix),
  ];
  const isBackup = folder.names.some((other) => MANIFEST_FILE.test(other) && isSetAside(name, other));
  if (isBackup) return isContent(name) ? unread('warning') : [];
  if (isContent(name) && hasMisspeltEnding(name)) return unread('error');
  const original = /^.+\.(ya?ml|json)(?![a-z])/i.exec(name)?.[0];
  if (original !== undefined) return [standInError(folder, name, original)];
  if (!isContent(name)) return [];
  const text = collectProblems([], () => folder.text(name)) ?? '';
  return unread(/\bapiVersion"?:/.test(text) ? 'error' : 'warning');
}

function strayFolder(folder: Folder, name: string, clusters: readonly string[], groups: readonly string[]): Problem {
  const suggestion = clusters.find(
    (cluster) =>
      cluster.toLowerCase() === name.trim().toLowerCase() || (isTypoOf(name, cluster) && !folder.has(cluster)),
  );
  if (suggestion && !groups.includes(suggestion)) return misnamedFolder(folder, name, suggestion);
  const isBackup = clusters.some((cluster) => folder.has(cluster) && isSetAside(name, cluster));
  const near = suggestion ?? didYouMean(name, clusters);
  const fix = near ? `Did you mean ${near}?` : 'Move its files to manifests/, or to the folder of a cluster.';
  const message = 'this folder is not read, since it is not named after a cluster or a group';
  return problemAt(isBackup ? 'warning' : 'error', folder.pathOf(name), message, fix);
}

function hasMisspeltEnding(name: string): boolean {
  return /\.(ya?ml|json)\W*(txt)?$/i.test(name) || ['.yaml', '.json'].some((ending) => isTypoOf(extname(name), ending));
}

function misnamedFolder(parent: Folder, name: string, wanted: string): Problem {
  return problemAt('error', parent.pathOf(name), 'this folder is not read', `Rename it to ${wanted}.`);
}
