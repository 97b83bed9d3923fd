import { existsSync } from 'node:fs';
import type { ProfileName } from '../options.js';
import type { Problem } from '../results.js';
import { NEW_SETTINGS, pointToEdition2 } from './edition2/new-keys.js';
import type { Edition2Settings } from './edition2/settings.js';
import { parseEdition2Settings } from './edition2/settings.js';
import type { Folder } from './folder.js';
import { isMisspelt, isSetAside } from './lookalikes.js';
import type { MappingNode } from './node.js';
import { child, nothingAt, textOf } from './node.js';
import { readSystemConfig } from './paasta/system-config.js';
import { asError, ConfigError, isError } from './problem.js';
import { PROFILES, type Profile } from './profile.js';
import { parseKeys, parseKnownKeys } from './schema/parse.js';
import { type SettingKeys, settingKeys } from './schema/setting-keys.js';

export const SETTINGS_FILE = 'aldente.yaml';
const DEFAULT_SYSTEM_CONFIG = '/etc/paasta';

export interface Settings {
  readonly profile: Profile;
  readonly keys: SettingKeys;
  /** In edition 2, `keys` has only the settings that both editions share, and this has them all. */
  readonly edition2?: Edition2Settings;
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

  const standIn = root.has(SETTINGS_FILE)
    ? undefined
    : root.names.find((name) => isMisspelt(name, SETTINGS_FILE) || isSetAside(name, SETTINGS_FILE));
  if (standIn) throw ConfigError.at(root.pathOf(standIn), 'this file is not read', `Rename it to ${SETTINGS_FILE}.`);
  const path = root.pathOf(SETTINGS_FILE);
  if (!root.has(SETTINGS_FILE)) root.noteAbsence(SETTINGS_FILE);
  const source = root.mapping(SETTINGS_FILE, warnings) ?? nothingAt(path);
  if (root.has(SETTINGS_FILE) && source.file.text.trim() === '') {
    throw ConfigError.at(root.pathOf(SETTINGS_FILE), 'the file is empty', 'Restore its content, or write {} in it.');
  }
  if (saysEdition2(source)) {
    if (warnings.length > 0) throw new ConfigError(warnings.map(asError));
    const edition2 = parseEdition2Settings(source, warnings);
    const shared = new Map([...source.entries].filter(([key]) => key !== 'clusters'));
    return { profile, source, edition2, keys: parseKnownKeys(settingKeys, { ...source, entries: shared }), warnings };
  }
  const { keys, unknown, wrong } = parseKeys(settingKeys, source, 'error');
  if (wrong.length > 0 || unknown.some(isError)) throw new ConfigError([...wrong, ...unknown]);
  return {
    profile,
    source,
    keys,
    warnings: [...warnings, ...unknown.map((problem) => pointToEdition2(problem, NEW_SETTINGS))],
  };
}

export function saysEdition2(settings: MappingNode | undefined): boolean {
  const edition = child(settings, 'edition');
  return edition !== undefined && Number(textOf(edition)) === 2;
}
