// This file has the tree's own secrets, and the annotation that restarts pods when one of them changes.

import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import { digest } from '../../../hash/edition2-sha.js';
import { SHARED_SERVICE } from '../../../secrets/file.js';
import type { Labels } from '../../bundle.js';
import { RESTART_DIGEST } from '../../label-keys.js';
import { secretNames } from '../../names.js';
import type { ContainerDraft, Draft, KeysOf } from '../draft.js';
import type { KeyScope } from '../key-scope.js';
import { fileMode, slug } from '../types.js';
import { mount } from './mounts.js';

/** This annotation is on a pod template only if there is a signature or a `force_bounce`. */

export const secretVolumeKeys = (kit: Kit) => ({
  secret_volumes: t
    .list(
      kit.struct({
        secret_name: t.string.describe("One of the service's secrets."),
        container_path: t.string.describe('The folder that the secret appears in, as a file of its own name.'),
        default_mode: fileMode.optional().describe("The file's mode."),
        items: t
          .list(
            kit.struct({
              key: t.string.describe("The secret's name."),
              path: t.string.describe('The name that the file gets.'),
              mode: fileMode.optional().describe("This file's mode."),
            }),
          )
          .optional()
          .describe('Other names for the file.'),
      }),
    )
    .optional()
    .describe("The service's secrets, as files."),
});

/** This notes that the pods need one of the tree's secrets, and gives the name of its Secret. */
export function useSecret(
  { config, namespace, secrets }: Draft,
  scope: KeyScope,
  name: string,
  isShared = false,
): string {
  if (!/^[\w-]*[A-Za-z0-9]$/.test(name))
    scope.error(
      [],
      `${JSON.stringify(name)} cannot name a secret`,
      'Use letters, digits, _ and -, and end with a letter or a digit.',
    );
  const owner = isShared ? SHARED_SERVICE : config.service;
  secrets.push({ owner, name, namespace, neededBy: { id: config.id, at: scope.node() ?? config.source } });
  return secretNames(namespace, 'secret', owner, name).secret;
}

export function renderSecretVolumes(
  { secret_volumes: volumes = [] }: KeysOf<typeof secretVolumeKeys>,
  parts: ContainerDraft,
): void {
  for (const [
    index,
    { secret_name: name, container_path: mountPath, default_mode: defaultMode, items },
  ] of volumes.entries()) {
    const scope = parts.scope.within('secret_volumes', index);
    for (const [place, { key }] of (items ?? []).entries()) {
      if (key !== name) scope.error(['items', place, 'key'], `the Secret has only the key ${name}`, `Write ${name}.`);
    }
    const secret = { secretName: useSecret(parts.draft, scope.within('secret_name'), name), defaultMode, items };
    mount(
      { ...parts, scope },
      { mountPath, readOnly: true },
      { source: { secret }, defaultName: slug(`secret-${name}`) },
    );
  }
}

export function restartDigest({ config, facts, secrets }: Draft): Labels | undefined {
  const signatures = secrets.flatMap(({ namespace, owner, name }) => {
    const signature = facts.signature(namespace, secretNames(namespace, 'secret', owner, name).signature);
    return signature === undefined ? [] : [[`${owner}.${name}`, signature] as const];
  });
  const { forceBounce } = config.release;
  if (signatures.length === 0 && forceBounce === undefined) return undefined;
  return {
    [RESTART_DIGEST]: digest({ signatures: Object.fromEntries(signatures), force_bounce: forceBounce ?? null }),
  };
}
