import { keyError } from '../../../config/key-problem.js';
import type { InstanceConfig } from '../../../config/paasta/instance.js';
import type { InstanceKeys } from '../../../config/paasta/keys/instance.js';
import { byCodePoint } from '../../../values.js';
import { withoutTrailingSlashes } from '../names.js';

export type HostVolume = InstanceKeys['extra_volumes'][number];

const BULKDATA: HostVolume = { containerPath: '/nail/bulkdata', hostPath: '/nail/bulkdata', mode: 'RO' };

/** Before duplicates are dropped. */
export function listedHostVolumes(config: InstanceConfig): HostVolume[] {
  const { keys } = config;
  return [...systemVolumes(config, 'volumes'), ...keys.extra_volumes, ...(keys.uses_bulkdata ? [BULKDATA] : [])];
}

export function serviceHostVolumes(config: InstanceConfig): HostVolume[] {
  return tidy(listedHostVolumes(config));
}

export function sidecarHostVolumes(config: InstanceConfig): HostVolume[] {
  return tidy(systemVolumes(config, 'hacheck_sidecar_volumes'));
}

function systemVolumes({ settings }: InstanceConfig, key: 'volumes' | 'hacheck_sidecar_volumes'): HostVolume[] {
  const volumes = settings.keys[key];
  if (volumes || !settings.profile.yelp) return volumes ?? [];
  throw keyError(settings, [key], 'the system config lacks this key', `Add "${key}": [] to one of its files.`);
}

/** Entries with the same identity count as one. */
export function hostVolumeIdentity({ containerPath, hostPath }: HostVolume): string {
  return withoutTrailingSlashes(containerPath) + withoutTrailingSlashes(hostPath);
}

function tidy(volumes: HostVolume[]): HostVolume[] {
  if (volumes.length < 2) return volumes;
  const survivors = new Map(volumes.map((volume) => [hostVolumeIdentity(volume), volume]));
  return [...survivors.values()].sort((left, right) => byCodePoint(allPairs(left), allPairs(right)));
}

/** Every key and value of an entry, as text that sorts as the list of its pairs would. */
export function allPairs(entry: object): string {
  return Object.entries(entry)
    .sort(([left], [right]) => byCodePoint(left, right))
    .flat()
    .join('\0');
}
