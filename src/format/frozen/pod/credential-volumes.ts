// Yelp's boto, crypto and datastore credentials. Each is mounted only once its Secret has been synced.

import type { V1Volume, V1VolumeMount } from '@kubernetes/client-node';
import { keyProblem } from '../../../config/key-problem.js';
import type { InstanceConfig } from '../../../config/paasta/instance.js';
import type { Problem } from '../../../results.js';
import { appName, type SecretNames, secretNames } from '../../names.js';
import { botoSecretNames, namespaceOf, volumeName } from '../names.js';
import { inOutputOrder } from './order.js';

const READ_ONLY_FILE = 0o444;

export interface CredentialVolume {
  /** The instance key that asks for it. */
  readonly key: 'boto_keys' | 'crypto_keys' | 'datastore_credentials';
  readonly names: SecretNames;
  readonly volume: V1Volume | undefined;
  readonly mount: V1VolumeMount;
}

/** The key in the Secret, and the file that it becomes. */
type Item = [key: string, path: string];

export function credentialVolumes(config: InstanceConfig): CredentialVolume[] {
  const { boto_keys: boto, crypto_keys: crypto, datastore_credentials: datastores } = config.keys;
  const found: CredentialVolume[] = [];
  const namesOf = (kind: 'crypto-key' | 'datastore-credentials'): SecretNames =>
    secretNames(namespaceOf(config), kind, config.service, config.instance);
  const volumeAt = (kind: string, mountPath: string, names: SecretNames, items: Item[], optional?: boolean) => {
    const name = volumeName(`secret-${kind}-${appName(config)}`, 63);
    const files = items.map(([key, path]) => ({ key, path, mode: READ_ONLY_FILE }));
    const secret = { secretName: names.secret, defaultMode: READ_ONLY_FILE, items: files, optional };
    return { names, volume: { name, secret }, mount: { name, mountPath, readOnly: true } };
  };

  if (boto) {
    const files = boto.flatMap((key) => ['sh', 'yaml', 'cfg', 'json'].map((extension) => `${key}.${extension}`));
    const items = files.map((file): Item => [file.replaceAll('.', '-').replaceAll('_', '--'), file]);
    found.push({ key: 'boto_keys', ...volumeAt('boto-key', '/etc/boto_cfg', botoSecretNames(config), items) });
  }
  if (crypto) {
    const paths = [...crypto.encrypt.map((key) => `public/${key}`), ...crypto.decrypt.map((key) => `private/${key}`)];
    const items = paths.map((path): Item => [path.replaceAll('/', '-'), `${path}.json`]);
    const made = volumeAt('crypto-key', '/etc/crypto_keys', namesOf('crypto-key'), items, true);
    found.push({ key: 'crypto_keys', ...made, volume: items.length > 0 ? made.volume : undefined });
  }
  if (datastores) {
    const paths = inOutputOrder(config, datastores).flatMap(([store, names]) =>
      names.map((name) => `${store}/${name}`),
    );
    const items = paths.map((path): Item => [`secrets-datastore-${path.replaceAll('/', '-')}`, `${path}/credentials`]);
    const names = namesOf('datastore-credentials');
    found.push({ key: 'datastore_credentials', ...volumeAt('datastore-creds', '/datastore', names, items, false) });
  }
  return found;
}

export function unsyncedCredentials(
  config: InstanceConfig,
  signatureOf: (name: string) => string | undefined,
): Problem[] {
  return credentialVolumes(config)
    .filter(({ names }) => !signatureOf(names.signature))
    .map(({ key, names }) =>
      keyProblem(
        'warning',
        config,
        [key],
        `left out while the signature ConfigMap ${names.signature} is missing`,
        'Run the job that syncs these credentials.',
      ),
    );
}
