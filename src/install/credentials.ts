// What the pods take from Secrets, which users make themselves. Each is optional, so that a missing webhook stops no deploy.

import type { V1EnvVar, V1Volume, V1VolumeMount } from '@kubernetes/client-node';
import type { Run } from '../config/target.js';
import { notifySettingsOf } from '../reconcile/notify/notifier.js';
import type { Transport } from './repository.js';
import type { Survey } from './survey.js';
import type { Variables } from './variables.js';
import { isForAldente, isForGitSync } from './variables.js';

const KEYS = '/etc/aldente';
/** Where git-sync looks for `ssh` and `known_hosts`. */
const GIT_KEYS = '/etc/git-secret';

/** One key of a Secret: a variable of that name, or a file. */
export interface Credential {
  readonly key: string;
  readonly isFile?: boolean;
  /** The variable that names the file. */
  readonly namedBy?: string;
  /** Shell words for its value or its file, in the command that makes the Secret. */
  readonly example: string;
}

export interface CredentialSecret {
  readonly name: string;
  readonly folder: string;
  readonly credentials: readonly Credential[];
}

/** There are two, so that neither container gets the other's. */
export interface Secrets {
  readonly own: CredentialSecret;
  readonly git: CredentialSecret;
}

const fromShell = (key: string): Credential => ({ key, example: `"$${key}"` });

/** Those of the cluster's webhooks and of its Prometheus. */
export function variablesNamedBy(run: Run): string[] {
  return [...notifySettingsOf(run).map(({ url_env }) => url_env), run.prometheus?.token_env ?? []].flat();
}

const AGE = [{ key: 'age.key', isFile: true, namedBy: 'ALDENTE_AGE_IDENTITY_FILE', example: 'age.key' }];
const VAULT = [
  { key: 'vault-token', isFile: true, namedBy: 'ALDENTE_VAULT_TOKEN_FILE', example: 'vault-token' },
  fromShell('VAULT_ADDR'),
];
const PAGE = [{ key: 'ALDENTE_UI_TOKEN', example: '"$(openssl rand -hex 24)"' }];
const LOGINS: Readonly<Record<Transport, readonly Credential[]>> = {
  http: [fromShell('GITSYNC_USERNAME'), fromShell('GITSYNC_PASSWORD')],
  ssh: [
    { key: 'ssh', isFile: true, example: 'deploy.key' },
    { key: 'known_hosts', isFile: true, example: 'known_hosts' },
  ],
  git: [],
};

interface Wanted {
  readonly transport: Transport;
  readonly servesPage: boolean;
  readonly variables: Variables;
}

export function secretsFor(
  name: string,
  { run, providers }: Survey,
  { transport, servesPage, variables }: Wanted,
): Secrets {
  const own = [
    ...(providers.has('age') ? AGE : []),
    ...(providers.has('vault') ? VAULT : []),
    ...[...variablesNamedBy(run), ...variables.secret.filter(isForAldente)].map(fromShell),
    ...(servesPage ? PAGE : []),
  ];
  const git = [...LOGINS[transport], ...variables.secret.filter(isForGitSync).map(fromShell)];
  const toGive = (all: readonly Credential[]): Credential[] =>
    [...new Map(all.map((each) => [each.key, each])).values()].filter(
      ({ key, namedBy = key }) => !Object.hasOwn(variables.values, namedBy),
    );
  return {
    own: { name, folder: KEYS, credentials: toGive(own) },
    git: { name: `${name}-git`, folder: GIT_KEYS, credentials: toGive(git) },
  };
}

export interface Mounted {
  readonly env: V1EnvVar[];
  readonly volumeMounts: V1VolumeMount[];
  readonly volumes: V1Volume[];
}

export function mount({ name, folder, credentials }: CredentialSecret, volume: string): Mounted {
  const env = credentials.flatMap(({ key, isFile, namedBy }): V1EnvVar[] => {
    if (!isFile) return [{ name: key, valueFrom: { secretKeyRef: { name, key, optional: true } } }];
    return namedBy ? [{ name: namedBy, value: `${folder}/${key}` }] : [];
  });
  if (!credentials.some(({ isFile }) => isFile)) return { env, volumeMounts: [], volumes: [] };
  return {
    env,
    volumeMounts: [{ name: volume, mountPath: folder, readOnly: true }],
    volumes: [{ name: volume, secret: { secretName: name, optional: true, defaultMode: 0o440 } }],
  };
}

export function createCommand({ name, credentials }: CredentialSecret, namespace: string): string {
  const sources = credentials.map(
    ({ key, isFile, example }) => `--from-${isFile ? 'file' : 'literal'}=${key}=${example}`,
  );
  return [`kubectl -n ${namespace} create secret generic ${name}`, ...sources].join(' ');
}
