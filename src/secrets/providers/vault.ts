import { UserError } from '../../errors.js';
import { textAt } from '../../values.js';
import type { Owner, Provider, ProviderOptions } from './provider.js';
import { type VaultAnswer, VaultClient } from './vault-client.js';

/** The default of a listener's `max_json_string_value_length`. */
const LONGEST_STRING = 2 ** 20;
/** The ciphertext of a larger value is longer than that: it is `vault:v1:`, then the value and 28 bytes in base64. */
const LARGEST_VALUE = Math.floor((LONGEST_STRING - 'vault:v1:'.length) / 4) * 3 - 28;

/** Uses Vault's transit engine. No answer's text is quoted: a gateway's may echo the token or the value. */
export class VaultProvider implements Provider {
  private readonly client: VaultClient;

  constructor(options: ProviderOptions) {
    this.client = new VaultClient(options);
  }

  async encrypt(plaintext: Buffer, owner: Owner): Promise<string> {
    const answer = await this.transit('encrypt', owner, { plaintext: plaintext.toString('base64') });
    const ciphertext = this.resultOf(answer, 'ciphertext', owner);
    // Vault can give a ciphertext that is too long for it to take back. It checks that before the token's rights.
    if (ciphertext.length > LONGEST_STRING) await this.transit('decrypt', owner, { ciphertext });
    return ciphertext;
  }

  async decrypt(ciphertext: string, owner: Owner): Promise<Buffer> {
    const answer = await this.transit('decrypt', owner, { ciphertext });
    return Buffer.from(this.resultOf(answer, 'plaintext', owner), 'base64');
  }

  private async transit(verb: string, owner: Owner, input: object): Promise<VaultAnswer> {
    const key = owner.transitKey();
    if (!/^\w[\w.-]*$/.test(key)) {
      throw new UserError(
        `${JSON.stringify(key)} is no name for a transit key`,
        'Correct encryption_key in service.yaml.',
      );
    }
    const context = Buffer.from(owner.service).toString('base64');
    const answer = await this.client.post(`transit/${verb}/${key}`, { ...input, context });
    if (!answer.tooLarge) return answer;
    throw new UserError(
      `the value is too large for Vault at ${this.client.origin}, which by default takes ${LARGEST_VALUE.toLocaleString('en')} bytes`,
      "Split it, use age, or raise max_json_string_value_length on Vault's listener.",
    );
  }

  private resultOf({ path, status, body }: VaultAnswer, field: string, owner: Owner): string {
    const result = textAt(body, 'data', field);
    if (status === 200 && result !== undefined) return result;
    throw new UserError(`Vault at ${this.client.origin} answered ${status} to ${path}`, fixFor(status, path, owner));
  }
}

function fixFor(status: number, path: string, { service }: Owner): string {
  if (status === 400) return `Check that the key exists, and that the secret was set for ${service} with that key.`;
  if (status === 403) {
    return `Check the token and VAULT_NAMESPACE, and that the token's policy allows "update" on ${path}.`;
  }
  if (status === 404) return 'Enable the transit engine at transit/, or correct VAULT_NAMESPACE.';
  if (status === 429) return "Raise Vault's rate limit quota, or lower --concurrency.";
  if (status === 503) return 'Unseal Vault, or wait for it.';
  return 'Check that VAULT_ADDR leads to the active Vault server, and see its log.';
}
