import { codeOf, UserError } from '../../errors.js';
import { LONGEST_TIMER_MS } from '../../timing.js';
import { at, httpUrl } from '../../values.js';
import { type Owner, type Provider, type ProviderOptions, readCredential } from './provider.js';

const DEFAULT_TIMEOUT_MS = 10_000;

/** Vault's transit engine. No answer's text is quoted: a gateway's may echo the token or the value. */
export class VaultProvider implements Provider {
  private readonly address: URL;
  private readonly token: string;
  /** So that a sync waits for a silent Vault once, and not once for each secret. */
  private unreachable: UserError | undefined;

  constructor(private readonly options: ProviderOptions) {
    this.address = addressOf(options);
    this.token = tokenOf(options);
  }

  encrypt(plaintext: Buffer, owner: Owner): Promise<string> {
    return this.transit('encrypt', owner, { plaintext: plaintext.toString('base64') }, 'ciphertext');
  }

  async decrypt(ciphertext: string, owner: Owner): Promise<Buffer> {
    return Buffer.from(await this.transit('decrypt', owner, { ciphertext }, 'plaintext'), 'base64');
  }

  private async transit(verb: string, owner: Owner, input: object, output: string): Promise<string> {
    const key = owner.transitKey();
    if (!/^\w[\w.-]*$/.test(key)) {
      throw new UserError(
        `${JSON.stringify(key)} is no name for a transit key`,
        'Correct encryption_key in service.yaml.',
      );
    }
    const path = `transit/${verb}/${key}`;
    const { status, answer } = await this.post(path, {
      ...input,
      context: Buffer.from(owner.service).toString('base64'),
    });
    const result = at(answer, 'data', output);
    if (status === 200 && typeof result === 'string') return result;
    throw new UserError(`Vault at ${this.address.origin} answered ${status} to ${path}`, fixFor(status, path, owner));
  }

  private async post(path: string, body: object): Promise<{ status: number; answer: unknown }> {
    if (this.unreachable) throw this.unreachable;
    const timeoutMs = Math.min(this.options.requestTimeoutMs || DEFAULT_TIMEOUT_MS, LONGEST_TIMER_MS);
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      const response = await fetch(new URL(`v1/${path}`, this.address), {
        method: 'POST',
        headers: { 'x-vault-token': this.token, 'content-type': 'application/json' },
        body: JSON.stringify(body),
        // A redirect would take the token to an address that nobody configured.
        redirect: 'manual',
        signal,
      });
      const answer: unknown = await response.json().catch(() => signal.throwIfAborted());
      return { status: response.status, answer };
    } catch (error) {
      const cause = signal.aborted
        ? `no answer in ${timeoutMs / 1000} s`
        : (codeOf(at(error, 'cause')) ?? 'no connection');
      const fix = 'Check VAULT_ADDR, and NODE_EXTRA_CA_CERTS if it has a private CA.';
      this.unreachable = new UserError(`Vault at ${this.address.origin} cannot be reached (${cause})`, fix);
      throw this.unreachable;
    }
  }
}

function addressOf({ env }: ProviderOptions): URL {
  const text = `${env.VAULT_ADDR?.replace(/\/$/, '') ?? ''}/`;
  const url = httpUrl(text);
  if (url && !url.username && !url.password) return url;
  const problem = env.VAULT_ADDR ? 'VAULT_ADDR is not a plain http or https URL' : 'VAULT_ADDR is not set';
  throw new UserError(problem, 'Set it to an address such as https://vault.example.com:8200.');
}

function tokenOf({ vaultTokenFile: file, env }: ProviderOptions): string {
  const token = (file === undefined ? (env.VAULT_TOKEN ?? '') : readCredential(file, '--vault-token-file')).trim();
  if (/^[!-~]+$/.test(token)) return token;
  const problem = token ? 'the Vault token is not one word of ASCII' : 'there is no Vault token';
  throw new UserError(problem, 'Give --vault-token-file, or set VAULT_TOKEN.');
}

function fixFor(status: number, path: string, { service }: Owner): string {
  if (status === 400) return `Check that the key exists, and that the secret was set for ${service} with that key.`;
  if (status === 403) return `Check that the token is valid, and that its policy allows "update" on ${path}.`;
  if (status === 404) return 'Enable the transit engine at transit/.';
  if (status === 503) return 'Unseal Vault, or wait for it.';
  return 'Check that VAULT_ADDR leads to the active Vault server, and see its log.';
}
