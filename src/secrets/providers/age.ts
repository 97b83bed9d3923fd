import { Decrypter, Encrypter } from 'age-encryption';
import { UserError } from '../../errors.js';
import { AGE_PREFIX, type Owner, type Provider, type ProviderOptions, readCredential } from './provider.js';

/** age has no associated data, so the service's name is encrypted in front of the value. */
function headerFor({ service }: Owner): Buffer {
  return Buffer.from(`aldente ${JSON.stringify(service)}\n`);
}

export function isRecipient(key: string): boolean {
  try {
    new Encrypter().addRecipient(key);
    return true;
  } catch {
    return false;
  }
}

// The library's errors may quote a key, so none is passed on.
export class AgeProvider implements Provider {
  private decrypter: Decrypter | undefined;

  constructor(private readonly options: ProviderOptions) {}

  async encrypt(plaintext: Buffer, owner: Owner): Promise<string> {
    const encrypter = new Encrypter();
    const { ageRecipients = [] } = this.options;
    if (ageRecipients.length === 0) {
      throw new UserError('there is no age recipient', 'Give --recipient, or set age_recipients for this environment.');
    }
    for (const [index, recipient] of ageRecipients.entries()) {
      if (!isRecipient(recipient))
        throw new UserError(`recipient ${index + 1} is not an age public key`, 'Give the one that starts with age1.');
      encrypter.addRecipient(recipient);
    }
    const sealed = await encrypter.encrypt(Buffer.concat([headerFor(owner), plaintext]));
    return AGE_PREFIX + Buffer.from(sealed).toString('base64');
  }

  async decrypt(ciphertext: string, owner: Owner): Promise<Buffer> {
    this.decrypter ??= this.readIdentities();
    const sealed = Buffer.from(ciphertext.slice(AGE_PREFIX.length), 'base64');
    const opened = await this.decrypter.decrypt(sealed).catch(() => {
      const fix = 'Use the identity of one of its recipients, or set the secret again.';
      throw new UserError('no age identity opens it, or it is damaged', fix);
    });
    const header = headerFor(owner);
    if (header.equals(opened.subarray(0, header.length))) return Buffer.from(opened.subarray(header.length));
    throw new UserError(`it was not encrypted for ${owner.service}`, 'Set it again with "aldente secrets set".');
  }

  private readIdentities(): Decrypter {
    const { ageIdentityFile: file, env } = this.options;
    const text = file === undefined ? (env.ALDENTE_AGE_IDENTITY ?? '') : readCredential(file, '--age-identity-file');
    const lines = text.split('\n').map((line) => line.trim());
    const identities = lines.filter((line) => line !== '' && !line.startsWith('#'));
    if (identities.length === 0) {
      throw new UserError('there is no age identity', 'Give --age-identity-file, or set ALDENTE_AGE_IDENTITY.');
    }
    const decrypter = new Decrypter();
    for (const identity of identities) {
      try {
        decrypter.addIdentity(identity);
      } catch {
        const problem = `line ${lines.indexOf(identity) + 1} of the age identity is not a key`;
        throw new UserError(problem, 'Use what age-keygen writes: lines that start with AGE-SECRET-KEY-.');
      }
    }
    return decrypter;
  }
}
