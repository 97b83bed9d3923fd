import type { Folder } from '../config/folder.js';
import { isTypoOf } from '../config/schema/explain.js';
import { openRoot } from '../config/tree.js';
import { UserError } from '../errors.js';
import { replaceFiles } from '../files.js';
import { at } from '../values.js';
import type { ChosenEnvironment, SecretChoice } from './choose.js';
import { chooseAddress, chooseEnvironment } from './choose.js';
import { clustersWithOwnValue, recipientsOf } from './environments.js';
import type { Entry, Sealed, SecretAddress, SecretFile, SecretForm } from './file.js';
import { entryIn, ownerOf, plainSecretsOf, readSecretFile, secretPath, textWith } from './file.js';
import { dataOf, TYPED_FORMS } from './forms.js';
import type { Encryption } from './keyring.js';
import { Keyring } from './keyring.js';
import { type ProviderName, type ProviderOptions, providerOf } from './providers/provider.js';
import { newSignature } from './signature.js';

/** Kubernetes' limit for a Secret. */
const MAX_VALUE_BYTES = 2 ** 20;

export interface EncryptOptions extends ProviderOptions {
  /** The default is age if there are recipients, else the provider of the value that is replaced. */
  readonly provider?: ProviderName | undefined;
}

export interface SetOptions extends SecretChoice, EncryptOptions {
  /** The forms in which the tree uses the secret. A value that can't take one of them is refused. */
  readonly forms?: readonly SecretForm[] | undefined;
  readonly dryRun?: boolean | undefined;
}

export interface SetResult {
  readonly file: string;
  readonly environment: string;
  readonly provider: ProviderName;
  readonly bytes: number;
  readonly dryRun: boolean;
  /** Why an old value may still be in use. Absent if there is no such reason. */
  readonly warnings?: readonly string[];
}

/** Encrypts `input` into the tree, for one environment. The rest of the file stays. */
export async function setSecret(input: AsyncIterable<Uint8Array>, options: SetOptions): Promise<SetResult> {
  const { key, forms = [], dryRun = false } = options;
  const root = openRoot(options);
  const chosen = chooseEnvironment(root, options);
  const environment = chosen.own;
  const address = chooseAddress(root, options);
  if (key !== undefined && !chosen.settings.edition2) throw new UserError('--key needs edition 2', 'Leave it out.');
  const path = secretPath(root, address);
  const readFile = (): SecretFile | undefined => readSecretFile(openRoot(options), address);
  const replaced = at(
    readFile(),
    'environments',
    environment,
    ...(key === undefined ? [] : ['data', key]),
    'ciphertext',
  );
  const encryption = chooseEncryption(chosen, options, path, providerOf(String(replaced)));

  const given = await readValue(input);
  for (const form of forms) dataOf(form, { given }, path);
  // A whole Secret's keys reach the cluster as they are stored, so a login is given its form here.
  const isLogin = key === TYPED_FORMS.registry.keys[0];
  const value = (isLogin && dataOf('registry', { given }, path)[key]) || given;
  const sealed = await new Keyring(options).seal(value, encryption, ownerOf(root, address.owner), path);
  // The file is read again, since the input may have taken minutes to come.
  const file = readFile();
  const content =
    key === undefined ? { values: { [address.name]: sealed } } : withKey(file, chosen, root, address, key, sealed);
  const text = textWith(file, [{ ...content, environment, signature: newSignature() }], path);
  const siblings =
    key === undefined
      ? plainSecretsOf(root, address.owner).map(({ name }) => name)
      : Object.keys(content.values).filter((name) => name !== key || replaced !== undefined);
  const warnings = [...likelyTypo(key ?? address.name, siblings), ...unreachedClusters(chosen, file)];
  if (!dryRun) replaceFiles(new Map([[path, text]]));
  return {
    file: path,
    environment,
    provider: encryption.provider,
    bytes: value.length,
    dryRun,
    ...(warnings.length > 0 && { warnings }),
  };
}

function likelyTypo(name: string, existing: readonly string[]): string[] {
  const meant = existing.includes(name) ? undefined : existing.find((other) => isTypoOf(name, other));
  return meant === undefined ? [] : [`${name} is new, and ${meant} keeps its value. Did you mean that one?`];
}

function unreachedClusters({ settings, own }: ChosenEnvironment, file: SecretFile | undefined): string[] {
  return clustersWithOwnValue(settings, own, Object.keys(file?.environments ?? {})).map(
    (cluster) => `${cluster} keeps a value of its own. Set that with --cluster ${cluster}, or remove it from the file.`,
  );
}

export function chooseEncryption(
  { settings, own }: Pick<ChosenEnvironment, 'own'> & Partial<ChosenEnvironment>,
  options: EncryptOptions,
  what: string,
  earlier?: ProviderName,
): Encryption {
  const recipients = options.ageRecipients ?? (settings && recipientsOf(settings, own));
  const provider = options.provider ?? (recipients ? 'age' : earlier);
  if (provider) return { provider, recipients };
  const fix = `Give --recipient or set age_recipients.${own} for age, or give --provider vault.`;
  throw new UserError(`Nothing says how to encrypt ${what}`, fix);
}

/** A cluster starts from its group's keys. Any other new environment takes only the type and the metadata of another. */
function withKey(
  file: SecretFile | undefined,
  { all }: ChosenEnvironment,
  root: Folder,
  address: SecretAddress,
  key: string,
  sealed: Sealed,
): Pick<Entry, 'values' | 'whole'> {
  const entry = entryIn(file, all, root, address);
  const model = entry ?? entryIn(file, Object.keys(file?.environments ?? {}), root, address);
  return { whole: model?.whole ?? { type: 'Opaque' }, values: { ...entry?.values, [key]: sealed } };
}

async function readValue(input: AsyncIterable<Uint8Array>): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of input) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_VALUE_BYTES) throw new UserError('The value is over the 1 MiB that a Secret holds', 'Split it.');
  }
  // That is what a failed command at the head of a pipe gives, and it must not replace a good value.
  if (size === 0) throw new UserError('The input is empty, so nothing was set', 'Pipe the value in.');
  return Buffer.concat(chunks);
}
