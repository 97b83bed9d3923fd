import { readFileSync } from 'node:fs';
import { codeOf, UserError } from '../../errors.js';

export type ProviderName = 'age' | 'vault';

/** Whose secret it is. A ciphertext opens only for the service that it was made for. */
export interface Owner {
  readonly service: string;
  /** The key's name is read only if it is needed. */
  transitKey(): string;
}

/** Its errors are `UserError`s, and quote neither a value nor a credential. */
export interface Provider {
  encrypt(plaintext: Buffer, owner: Owner): Promise<string>;
  decrypt(ciphertext: string, owner: Owner): Promise<Buffer>;
}

export interface ProviderOptions {
  readonly ageRecipients?: readonly string[] | undefined;
  readonly ageIdentityFile?: string | undefined;
  readonly vaultTokenFile?: string | undefined;
  readonly requestTimeoutMs?: number | undefined;
  /** Credentials come from here or from files, because anyone on the host can read an argument. */
  readonly env: Readonly<Record<string, string | undefined>>;
}

export const AGE_PREFIX = 'age:v1:';

export function providerOf(ciphertext: string): ProviderName | undefined {
  if (ciphertext.startsWith(AGE_PREFIX)) return 'age';
  return /^vault:v\d+:/.test(ciphertext) ? 'vault' : undefined;
}

/** The path is not repeated: it may be the credential itself, given by mistake. */
export function readCredential(path: string, flag: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw new UserError(
      `the file that ${flag} names cannot be read (${codeOf(error)})`,
      'Check the path and its mode.',
    );
  }
}
