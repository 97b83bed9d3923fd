import { didYouMean } from '../config/schema/explain.js';
import { openRoot } from '../config/tree.js';
import { UserError } from '../errors.js';
import type { SecretChoice } from './choose.js';
import { chooseAddress, chooseEnvironment } from './choose.js';
import { entryIn, fullName, ownerOf, readSecretFile, secretPath, secretsOf } from './file.js';
import { Keyring } from './keyring.js';
import type { ProviderOptions } from './providers/provider.js';

export interface OpenedSecret {
  readonly file: string;
  readonly environment: string;
  readonly value: Buffer;
}

/** Decrypts the value that the cluster would get. */
export async function getSecret(options: SecretChoice & ProviderOptions): Promise<OpenedSecret> {
  const root = openRoot(options);
  const { all } = chooseEnvironment(root, options);
  const address = chooseAddress(root, options);
  const path = secretPath(root, address);
  const file = readSecretFile(root, address);
  if (!file) {
    const meant = didYouMean(fullName(address), secretsOf(root, address.owner).map(fullName));
    const fix = meant ? `Did you mean ${meant}?` : 'See "aldente secrets list".';
    throw new UserError(`There is no such file: ${path}`, fix);
  }
  const entry = entryIn(file, all, root, address);
  if (!entry) {
    const others = Object.keys(file.environments).join(', ') || 'none';
    throw new UserError(`${path} has no value for the environment ${all.join(' or ')}`, `It has these: ${others}.`);
  }
  const { environment, values } = entry;
  const [, sealed] = Object.entries(values).find(([key]) => key === (options.key ?? address.name)) ?? [];
  if (!sealed) {
    const keys = Object.keys(values).join(', ') || 'none';
    throw new UserError(`${path} has no key ${options.key} for ${environment}`, `It has these: ${keys}.`);
  }
  return {
    file: path,
    environment,
    value: await new Keyring(options).open(sealed, ownerOf(root, address.owner), path),
  };
}
