import { UserError } from '../errors.js';
import type { Sealed } from './file.js';
import { openProvider } from './providers/open.js';
import type { Owner, Provider, ProviderName, ProviderOptions } from './providers/provider.js';
import { providerOf } from './providers/provider.js';
import { normalRecipients } from './recipients.js';

export interface Encryption {
  readonly provider: ProviderName;
  readonly recipients: readonly string[] | undefined;
}

/** Encrypts and decrypts with either provider. `path` is the secret's file, for messages. */
export class Keyring {
  private readonly providers = new Map<ProviderName, Promise<Provider>>();

  constructor(private readonly options: ProviderOptions) {}

  seal(value: Buffer, { provider, recipients = [] }: Encryption, owner: Owner, path: string): Promise<Sealed> {
    return explaining(`Could not encrypt ${path}`, async () => {
      const opened = await openProvider(provider, { ...this.options, ageRecipients: recipients });
      const ciphertext = await opened.encrypt(value, owner);
      return { ciphertext, recipients: provider === 'age' ? normalRecipients(recipients) : undefined };
    });
  }

  open({ ciphertext }: Sealed, owner: Owner, path: string): Promise<Buffer> {
    return explaining(`Could not decrypt ${path}`, async () => {
      const name = providerOf(ciphertext);
      if (!name) throw new UserError('its format is unknown', 'Set it again with "aldente secrets set".');
      const provider = this.providers.get(name) ?? openProvider(name, this.options);
      this.providers.set(name, provider);
      return (await provider).decrypt(ciphertext, owner);
    });
  }
}

function explaining<T>(failure: string, attempt: () => Promise<T>): Promise<T> {
  return attempt().catch((error: unknown) => {
    throw error instanceof UserError ? new UserError(`${failure}: ${error.message}`) : error;
  });
}
