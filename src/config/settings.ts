import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../errors.js';
import type { ProfileName } from '../options.js';
import type { Problem } from '../results.js';
import { Folder } from './folder.js';
import { describePath, emptyMapping, type MappingNode, type Path } from './node.js';
import { ConfigError, collecting, locate, problemAt } from './problem.js';
import { PROFILES, type Profile } from './profile.js';
import { parseKeys, parseKnownKeys } from './schema/parse.js';
import { type SettingKeys, settingKeys } from './schema/setting-keys.js';

export const SETTINGS_FILE = 'aldente.yaml';
const DEFAULT_SYSTEM_CONFIG = '/etc/paasta';

export interface Settings {
  readonly profile: Profile;
  readonly keys: SettingKeys;
  readonly source: MappingNode;
  readonly warnings: readonly Problem[];
}

export interface SettingsOptions {
  readonly systemConfig?: string | undefined;
  readonly profile?: ProfileName | undefined;
}

/** A folder that was named counts as found even if it is missing: a lost mount must not change the profile. */
export function chooseProfile(options: SettingsOptions): { profile: Profile; systemConfig: string } {
  const named = options.systemConfig || process.env.PAASTA_SYSTEM_CONFIG_DIR;
  const found = named || existsSync(DEFAULT_SYSTEM_CONFIG);
  return {
    profile: PROFILES[options.profile ?? (found ? 'paasta' : 'standalone')],
    systemConfig: named || DEFAULT_SYSTEM_CONFIG,
  };
}

export function readSettings(root: Folder, options: SettingsOptions): Settings {
  const { profile, systemConfig } = chooseProfile(options);
  const warnings: Problem[] = [];
  if (profile.name === 'paasta') {
    const source = readSystemConfig(systemConfig, warnings);
    return { profile, source, keys: parseKnownKeys(settingKeys, source), warnings };
  }

  if (root.has('aldente.yml') && !root.has(SETTINGS_FILE)) {
    throw ConfigError.at(root.pathOf('aldente.yml'), 'this file is not read', `Rename it to ${SETTINGS_FILE}.`);
  }
  const source = root.mapping(SETTINGS_FILE, warnings) ?? nothingAt(root.pathOf(SETTINGS_FILE));
  const { keys, unknown, wrong } = parseKeys(settingKeys, source);
  if (wrong.length > 0) throw new ConfigError([...wrong, ...unknown]);
  return { profile, source, keys, warnings: [...warnings, ...unknown] };
}

function nothingAt(path: string): MappingNode {
  return emptyMapping({ file: { path, text: '', dialect: 'python' }, offset: 0 });
}

function readSystemConfig(path: string, warnings: Problem[]): MappingNode {
  if (!existsSync(path)) {
    const fix = 'Check that it is mounted, name it with --system-config, or use --profile standalone.';
    throw new UserError(`The system config directory ${path} does not exist`, fix);
  }
  const files = new Map<string, MappingNode>();
  collectFiles(Folder.open(path, 'python'), files, warnings);
  return [...files.values()].reduce((merged, file) => combine(merged, file, []), nothingAt(path));
}

/** By real path, since a link and its target may both be found. */
function collectFiles(folder: Folder, files: Map<string, MappingNode>, warnings: Problem[]): void {
  for (const name of folder.names) {
    const path = join(folder.realPath, name);
    const inner = lstatSync(path).isDirectory() ? folder.folder(name) : undefined;
    if (inner) collectFiles(inner, files, warnings);
    if (inner || !name.endsWith('.json')) continue;

    const problems: Problem[] = [];
    const node = collecting(problems, () => folder.mapping(name, warnings));
    if (node) files.set(realpathSync.native(path), node);
    // PaaSTA passes over what it may not read, and hosts do keep root-only files there.
    else if (problems.some(({ message }) => message.endsWith('permission denied'))) {
      const fix = 'If it holds settings for rendering, let the user that runs aldente read it.';
      warnings.push(problemAt('warning', folder.pathOf(name), 'left out: permission denied', fix));
    } else throw new ConfigError(problems);
  }
}

function combine(left: MappingNode, right: MappingNode, path: Path): MappingNode {
  const entries = new Map(left.entries);
  for (const [key, entry] of right.entries) {
    const other = entries.get(key);
    if (!other) entries.set(key, entry);
    else if (other.value.kind === 'mapping' && entry.value.kind === 'mapping') {
      entries.set(key, { ...entry, value: combine(other.value, entry.value, [...path, key]) });
    } else {
      const message = `${describePath([...path, key])} is also set in ${locate(other.key).file}`;
      throw ConfigError.at(entry.key, message, 'Keep it in one of the two files.');
    }
  }
  return { ...left, entries };
}
