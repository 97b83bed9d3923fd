import type { ManifestsConfig } from './edition2/manifests.js';
import type { Edition2Config } from './edition2/service.js';
import type { Loaded } from './loaded.js';
import type { InstanceConfig } from './paasta/instance.js';

export { MANIFESTS } from './loaded.js';

export type AnyConfig = InstanceConfig | Edition2Config | ManifestsConfig;

export type LoadedInstance<Config extends AnyConfig = AnyConfig> = Loaded<Config>;

export function isFrozenConfig(config: AnyConfig): config is InstanceConfig {
  return 'keys' in config;
}

export function isManifestsConfig(config: AnyConfig): config is ManifestsConfig {
  return 'manifests' in config;
}
