import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import { codeOf } from '../errors.js';
import type { Problem } from '../results.js';
import { listingOf, readBytes, unreadable } from './disk.js';
import { describeNode, emptyMapping, type MappingNode } from './node.js';
import { decode } from './parse/decode.js';
import { parseJson } from './parse/json.js';
import { parseYaml } from './parse/yaml.js';
import { ConfigError, type Dialect, type SourceFile } from './problem.js';
import { ReadLog } from './read-log.js';

/** In a volume made from a ConfigMap, this link names the current version of every file. */
const CONFIGMAP_DATA = '..data';

/** Where a path leads now. git-sync and the kubelet publish a new version by changing that. */
export function currentVersion(path: string): string {
  try {
    return realpathSync.native(join(path, CONFIGMAP_DATA));
  } catch {
    return realpathSync.native(path);
  }
}

/**
 * A folder that is listed once. A file is absent only if the listing lacks it: one that is listed but can't be read is
 * an error, never an empty config.
 */
export class Folder {
  private constructor(
    /** Messages show this path. */
    readonly path: string,
    readonly realPath: string,
    /** Leads to the folder's current version, also after a swap. */
    private readonly livePath: string,
    readonly names: readonly string[],
    readonly dialect: Dialect,
    private readonly listed: ReadonlySet<string> = new Set(names),
  ) {}

  static open(path: string, dialect: Dialect): Folder {
    try {
      const realPath = currentVersion(path);
      const livePath = existsSync(join(path, CONFIGMAP_DATA)) ? join(path, CONFIGMAP_DATA) : path;
      return new Folder(path, realPath, livePath, readdirSync(realPath).sort(), dialect);
    } catch (error) {
      if (codeOf(error) === 'ENOENT') throw ConfigError.at(path, 'there is no such folder', 'Check the path.');
      throw unreadable(path, error);
    }
  }

  has(name: string): boolean {
    return this.listed.has(name);
  }

  pathOf(name: string): string {
    return join(this.path, name);
  }

  folder(name: string): Folder | undefined {
    let found: Folder | undefined;
    try {
      found = this.openFolder(name);
      return found;
    } finally {
      noteListing(found?.livePath ?? join(this.livePath, name), found?.names);
    }
  }

  private openFolder(name: string): Folder | undefined {
    if (!this.has(name)) return undefined;
    try {
      const realPath = join(this.realPath, name);
      const names = readdirSync(realPath).sort();
      const livePath = join(this.livePath, name);
      if (!names.includes(CONFIGMAP_DATA))
        return new Folder(this.pathOf(name), realPath, livePath, names, this.dialect);
      const pinned = currentVersion(realPath);
      return new Folder(
        this.pathOf(name),
        pinned,
        join(livePath, CONFIGMAP_DATA),
        readdirSync(pinned).sort(),
        this.dialect,
      );
    } catch (error) {
      if (codeOf(error) === 'ENOTDIR') return undefined;
      throw unreadable(this.pathOf(name), error);
    }
  }

  /** The top-level mapping of a YAML or JSON file, or `undefined` if there is no such file. */
  mapping(name: string, warnings: Problem[]): MappingNode | undefined {
    if (!this.has(name)) return undefined;
    return parseMapping({ path: this.pathOf(name), text: this.text(name), dialect: this.dialect }, warnings);
  }

  text(name: string): string {
    return decode(this.bytes(name), this.pathOf(name));
  }

  bytes(name: string): Buffer {
    let bytes: Buffer | undefined;
    try {
      bytes = readBytes(join(this.realPath, name), this.pathOf(name));
      return bytes;
    } finally {
      ReadLog.note(join(this.livePath, name), bytes?.toString('latin1'));
    }
  }

  sizeOf(name: string): number {
    return statSync(join(this.realPath, name), { throwIfNoEntry: false })?.size ?? 0;
  }

  /** Whether an entry of `inner` is really within this folder, once links are followed. */
  contains(inner: Folder, name: string): boolean {
    try {
      return realpathSync.native(join(inner.realPath, name)).startsWith(`${realpathSync.native(this.realPath)}${sep}`);
    } catch (error) {
      throw unreadable(inner.pathOf(name), error);
    }
  }

  /** Makes the entries of this folder a part of what has been read. */
  noteListing(): void {
    noteListing(this.livePath, this.names);
  }

  /** Makes it a part of what has been read that there is no such entry. */
  noteAbsence(name: string): void {
    ReadLog.note(join(this.livePath, name), undefined);
  }

  /** Whether the folder's current version has the entry. */
  hasNow(name: string): boolean {
    return existsSync(join(this.livePath, name));
  }
}

export function parseMapping(file: SourceFile, warnings: Problem[]): MappingNode {
  const node = file.path.endsWith('.json') ? parseJson(file) : parseYaml(file, warnings);
  if (node === undefined) return emptyMapping({ file, offset: 0 });
  if (node.kind === 'mapping') return node;
  throw ConfigError.at(node, `found ${describeNode(node)}, wanted a mapping`, 'Write "name: value" pairs.');
}

function noteListing(path: string, names: readonly string[] | undefined): void {
  ReadLog.note(`${path}/`, names && listingOf(names));
}

export function readText(realPath: string, path: string = realPath): string {
  return decode(readBytes(realPath, path), path);
}
