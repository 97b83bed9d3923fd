// The tree's own secrets, and the annotation that restarts pods when one of them changes.

import * as z from 'zod';
import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import { digest } from '../../../hash/edition2-sha.js';
import type { SecretForm } from '../../../secrets/file.js';
import { SHARED_SERVICE } from '../../../secrets/file.js';
import { isImported } from '../../../secrets/signature.js';
import { DNS_SUBDOMAIN, recordAt, without } from '../../../values.js';
import type { Labels } from '../../bundle.js';
import { RESTART_DIGEST } from '../../label-keys.js';
import { namesOfSecret, secretsNamedIn, wholeSignatureName } from '../../secret-names.js';
import type { ContainerDraft, Draft, KeysOf } from '../draft.js';
import type { KeyScope } from '../key-scope.js';
import { checkName, fileMode, slug, textButNoFlag } from '../types.js';
import { mount } from './mounts.js';

export const pullSecretKeys = () => ({
  pull_secret: z
    .union([textButNoFlag, t.strings], 'text, or a list')
    .optional()
    .describe(
      'The login for a private registry, or several: `SHARED_SECRET(name)`, `SECRET(name)`, or the name of an existing Secret.',
    ),
});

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

/** Notes that the pods need one of the tree's secrets, and gives the name of its Secret. */
export function useSecret(
  { config, namespace, secrets }: Draft,
  scope: KeyScope,
  name: string,
  isShared = false,
  form?: SecretForm,
): string {
  if (!/^[\w-]*[A-Za-z0-9]$/.test(name))
    scope.error(
      [],
      `${JSON.stringify(name)} cannot name a secret`,
      'Use letters, digits, _ and -, and end with a letter or a digit.',
    );
  const owner = isShared ? SHARED_SERVICE : config.service;
  const use = { owner, name, namespace, form, neededBy: { id: config.id, at: scope.node() ?? config.source } };
  secrets.push(use);
  return namesOfSecret(use).secret;
}

/** The Secret for text that is `SECRET(name)` or `SHARED_SECRET(name)`. Any other text names an existing one. */
export function secretFor(text: string, form: SecretForm, draft: Draft, scope: KeyScope): string {
  const [, shared, name] = /^\s*(SHARED_)?SECRET\(([^()]*)\)\s*$/.exec(text) ?? [];
  if (name !== undefined) return useSecret(draft, scope, name, shared !== undefined, form);
  checkName(scope, [], text, 'a Secret', DNS_SUBDOMAIN);
  return text;
}

export function renderPullSecrets({ pull_secret: written = [] }: KeysOf<typeof pullSecretKeys>, draft: Draft): void {
  const names = [written].flat().map((text) => secretFor(text, 'registry', draft, draft.scope.within('pull_secret')));
  if (names.length > 0) draft.pod.imagePullSecrets = Array.from(new Set(names), (name) => ({ name }));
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

/**
 * On a pod template only if there is a signature or a `force_bounce`. Running pods read neither a registry's login nor
 * an Ingress's certificate, so those restart nothing.
 */
export function restartDigest({ config, facts, secrets, namespace }: Draft, template: unknown): Labels | undefined {
  const ofValues = secrets.flatMap((use) => {
    const signature = use.form ? undefined : facts.signature(namespace, namesOfSecret(use).signature);
    return signature === undefined ? [] : [[`${use.owner}.${use.name}`, signature] as const];
  });
  const ours = secrets.map((use) => namesOfSecret(use).secret);
  const named = new Set(secretsNamedIn(without(recordAt(template, 'spec'), 'imagePullSecrets')));
  const ofWholes = [...named].flatMap((name) => {
    const signature = ours.includes(name) ? undefined : facts.signature(namespace, wholeSignatureName(name));
    return signature === undefined || isImported(signature) ? [] : [[`Secret/${name}`, signature] as const];
  });
  const signatures = [...ofValues, ...ofWholes];
  const { forceBounce } = config.release;
  if (signatures.length === 0 && forceBounce === undefined) return undefined;
  return {
    [RESTART_DIGEST]: digest({ signatures: Object.fromEntries(signatures), force_bounce: forceBounce ?? null }),
  };
}
