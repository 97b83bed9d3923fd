import { basename } from 'node:path';
import type { Node } from '../config/node.js';
import { dataOf } from '../config/node.js';
import type { InstanceConfig } from '../config/paasta/instance.js';
import { SETTINGS_FILE } from '../config/settings.js';
import { digest } from '../hash/edition2-sha.js';
import type { KubeObject } from './bundle.js';

const SCALING_KEYS = /^((min_|max_)?instances|(horizontal_)?autoscaling|desired_state)$/;

/**
 * A digest of what a service's own files say about an instance's pods. It tells when rejected code may be tried again.
 */
export function ownConfigOf(
  { source, release }: Pick<InstanceConfig, 'source' | 'release'>,
  members: readonly KubeObject[] = [],
): string {
  const isShared = ({ file }: Node): boolean =>
    file.path.includes('autotuned_defaults') || basename(file.path) === SETTINGS_FILE;
  const ownPart = (node: Node): unknown =>
    node.kind === 'mapping'
      ? Object.fromEntries(
          [...node.entries].filter(([, { key }]) => !isShared(key)).map(([name, { value }]) => [name, ownPart(value)]),
        )
      : dataOf(node);
  const keys = { ...source, entries: new Map([...source.entries].filter(([name]) => !SCALING_KEYS.test(name))) };
  const configFiles = members.filter(({ kind }) => kind === 'ConfigMap').map(({ metadata }) => metadata.name);
  return digest([release.image, ownPart(keys), ...configFiles]);
}
