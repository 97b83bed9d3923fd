// The files that an instance mounts or takes variables from. They are read byte for byte, and only from the service's
// own folder or from `_shared`.

import { posix } from 'node:path';
import type { Problem } from '../../results.js';
import { isContent } from '../disk.js';
import type { Folder } from '../folder.js';
import { SHARED_FOLDER } from '../loaded.js';
import type { MappingNode, Node, ScalarNode } from '../node.js';
import { child } from '../node.js';
import { decode } from '../parse/decode.js';
import type { Variable } from '../parse/dotenv.js';
import { parseDotenv } from '../parse/dotenv.js';
import { ConfigError, collectProblems, problemAt } from '../problem.js';
import { ReadLog } from '../read-log.js';
import { didYouMean } from '../schema/explain.js';

/** Kubernetes' limit for the data of a ConfigMap. */
const MAX_CONFIG_MAP_BYTES = 2 ** 20;
const MAX_FOLDER_DEPTH = 10;

export interface MountedFiles {
  readonly isFolder: boolean;
  /** Each file is keyed by its path within the folder, or by its name if it is the only one. */
  readonly contents: ReadonlyMap<string, Buffer>;
  /** What it says as a dotenv file, if `env_from` names it. */
  readonly variables?: readonly Variable[];
}

/** A `file` or a `shared_file`, in `mounts` or in `env_from`. */
export interface FileUse {
  readonly name: ScalarNode;
  readonly isShared: boolean;
  readonly isEnv: boolean;
}

/** Those of an instance, its init containers and its sidecars. */
export function fileUses(keys: Node | undefined): FileUse[] {
  const containers = [keys, ...valuesOf(child(keys, 'init')), ...valuesOf(child(keys, 'sidecars'))];
  const usesIn = (entry: Node, isEnv: boolean): FileUse[] =>
    [false, true].flatMap((isShared) => {
      const name = child(entry, isShared ? 'shared_file' : 'file');
      return name?.kind === 'scalar' ? { name, isShared, isEnv } : [];
    });
  return containers.flatMap((container) => {
    const sources = child(container, 'env_from');
    return [
      ...valuesOf(child(container, 'mounts')).flatMap((mount) => usesIn(mount, false)),
      ...(sources?.kind === 'list' ? sources.items.flatMap((source) => usesIn(source, true)) : []),
    ];
  });
}

/** The path from the service's folder, by which an instance's files are keyed. */
export function pathFromService(name: string, isShared: boolean): string {
  return isShared ? `../${SHARED_FOLDER}/${name}` : name;
}

export function valuesOf(node: Node | undefined): Node[] {
  return node?.kind === 'mapping' ? Array.from(node.entries.values(), ({ value }) => value) : [];
}

export function readMountedFiles(
  root: Folder,
  service: Folder,
  source: MappingNode,
  problems: Problem[],
): Map<string, MountedFiles> {
  const files = new Map<string, MountedFiles>();
  for (const use of fileUses(source)) {
    const path = pathFromService(use.name.source, use.isShared);
    collectProblems(problems, () => {
      const folder = use.isShared ? sharedFolder(root, use.name) : service;
      const found = readMounted(folder, use, () => inOtherFolder(root, service, use));
      files.set(path, { ...files.get(path), ...found });
      problems.push(...emptyFile(use, found));
      if (use.isEnv) files.set(path, { ...found, variables: variablesIn(found, folder, use.name) });
    });
  }
  return files;
}

function sharedFolder(root: Folder, name: ScalarNode): Folder {
  const folder = root.folder(SHARED_FOLDER);
  if (folder) return folder;
  const message = `${name.source} is missing, since there is no folder ${root.pathOf(SHARED_FOLDER)}`;
  throw ConfigError.at(name, message, 'Make that folder, and put the file in it.');
}

/** The fix for a file that is missing since `file` and `shared_file` were mixed up. */
function inOtherFolder(root: Folder, service: Folder, { name, isShared }: FileUse): string | undefined {
  const path = posix.normalize(name.source).replace(`${SHARED_FOLDER}/`, '');
  const [first = ''] = path.split('/');
  const isMisnamed = !isShared || name.source.includes(`${SHARED_FOLDER}/`);
  if (isMisnamed && root.folder(SHARED_FOLDER)?.has(first)) return `Did you mean shared_file: ${path}?`;
  return isShared && service.has(first) ? `Did you mean file: ${path}?` : undefined;
}

/** A generator that fails leaves a file with no bytes, and pods would be restarted onto it. */
function emptyFile({ name, isEnv }: FileUse, { isFolder, contents }: MountedFiles): Problem[] {
  const isEmpty = (content: Buffer): boolean => (isEnv ? content.toString().trim() : content).length === 0;
  if (isFolder || ![...contents.values()].every(isEmpty)) return [];
  const fix = `Restore its content, or write ${isEnv ? 'a comment' : 'a blank line'} in it.`;
  return [problemAt('error', name, `${name.source} is empty`, fix)];
}

function variablesIn({ isFolder, contents }: MountedFiles, folder: Folder, name: ScalarNode): Variable[] {
  const [bytes] = contents.values();
  if (isFolder || !bytes) throw ConfigError.at(name, `${name.source} is a folder`, 'Name a file of NAME=value lines.');
  const path = folder.pathOf(name.source);
  return parseDotenv({ path, text: decode(bytes, path), dialect: 'as-typed' });
}

function readMounted(
  service: Folder,
  { name: written, isShared, isEnv }: FileUse,
  otherFix: () => string | undefined,
): MountedFiles {
  const refuse = (cause: string, fix: string): ConfigError =>
    ConfigError.at(written, `${written.source} ${cause}`, fix);
  const outside = refuse(
    `is outside the folder ${service.path}`,
    isShared || written.source.includes(`${SHARED_FOLDER}/`)
      ? `Put it in ${SHARED_FOLDER}, and name it from there with shared_file.`
      : "Put it in the service's folder, and name it from there.",
  );
  const segments = posix
    .normalize(written.source)
    .split('/')
    .filter((segment) => segment !== '' && segment !== '.');
  if (posix.isAbsolute(written.source) || segments.includes('..')) throw outside;

  const contents = new Map<string, Buffer>();
  let size = 0;
  const open = (folder: Folder, name: string): Folder | undefined => {
    if (!folder.has(name)) {
      const suggestion = didYouMean(name, folder.names);
      throw refuse(
        `is missing from ${folder.path}`,
        (folder === service ? otherFix() : undefined) ??
          (suggestion ? `Did you mean ${suggestion}?` : `Add it, or remove the ${isEnv ? 'entry' : 'mount'}.`),
      );
    }
    ReadLog.noteWhetherWithin(service.path, folder.pathOf(name));
    if (!service.contains(folder, name)) throw outside;
    return folder.folder(name);
  };
  const add = (folder: Folder, name: string, key: string, depth: number): void => {
    const inner = open(folder, name);
    if (depth > MAX_FOLDER_DEPTH)
      throw refuse(
        `has folders more than ${MAX_FOLDER_DEPTH} deep`,
        'Flatten it, and look for a link that makes a loop.',
      );
    if (inner) {
      for (const entry of inner.names.filter(isContent)) add(inner, entry, posix.join(key, entry), depth + 1);
      return;
    }
    size += folder.sizeOf(name);
    if (size > MAX_CONFIG_MAP_BYTES)
      throw refuse('is over the 1 MiB that a ConfigMap holds', 'Split it into several mounts, or put it in the image.');
    contents.set(key || name, folder.bytes(name));
  };

  const last = segments.pop();
  if (last === undefined)
    throw refuse(`is the ${isShared ? 'whole shared' : "service's whole"} folder`, 'Name a file or a folder in it.');
  const parent = segments.reduce((folder, segment) => {
    const inner = open(folder, segment);
    if (!inner) throw refuse(`is missing, since ${segment} is not a folder`, 'Correct the path.');
    return inner;
  }, service);
  add(parent, last, '', 0);
  if (contents.size === 0) throw refuse('has no files', 'Restore them, or use "scratch" for an empty folder.');
  return { isFolder: parent.folder(last) !== undefined, contents };
}
