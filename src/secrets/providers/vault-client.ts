import http, { type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, UserError } from '../../errors.js';
import {
  isTlsError,
  isUntrusted,
  RetryBudget,
  type RetryReason,
  retryReasonOfNetworkError,
  retryReasonOfStatus,
} from '../../retry.js';
import { LONGEST_TIMER_MS } from '../../timing.js';
import { describeSpan, jsonOf, listAt } from '../../values.js';
import type { ProviderOptions } from './provider.js';
import { headersOf, tlsOptionsOf, vaultAddress } from './vault-settings.js';

const DEFAULT_TIMEOUT_MS = 10_000;

export interface VaultAnswer {
  readonly path: string;
  readonly status: number;
  readonly body: unknown;
  /** The request was over one of the listener's limits. Vault says so with a 500, which no retry cures. */
  readonly tooLarge: boolean;
}

interface Attempt {
  readonly result: VaultAnswer | UserError;
  readonly retryReason: RetryReason | undefined;
  readonly retryAfter?: string | undefined;
}

/**
 * Gets a request to Vault answered. It follows no redirect, which would take the token to an address that nobody set.
 */
export class VaultClient {
  private readonly address: URL;
  private readonly request: RequestOptions;
  private readonly timeoutMs: number;
  /** Kept so that a sync waits for a silent Vault once, and not once for each secret. */
  private unreachable: UserError | undefined;
  /** A request has used up its tries, as on a sealed Vault, and none has succeeded since. The others get one each. */
  private keepsFailing = false;

  constructor(options: ProviderOptions) {
    this.address = vaultAddress(options);
    const tls = this.address.protocol === 'https:' ? tlsOptionsOf(options) : {};
    this.request = { method: 'POST', headers: headersOf(options), ...tls };
    this.timeoutMs = Math.min(options.requestTimeoutMs || DEFAULT_TIMEOUT_MS, LONGEST_TIMER_MS);
  }

  /** The origin is safe to print. */
  get origin(): string {
    return this.address.origin;
  }

  async post(path: string, body: object): Promise<VaultAnswer> {
    const budget = new RetryBudget();
    for (;;) {
      if (this.unreachable) throw this.unreachable;
      const { result, retryReason, retryAfter } = await this.tryOnce(path, JSON.stringify(body));
      const delay = retryReason && !this.keepsFailing ? budget.delayAfter(retryReason, retryAfter) : undefined;
      if (delay !== undefined) await sleep(delay);
      else if (result instanceof UserError) this.unreachable = result;
      else {
        // A quota lets others through in a moment, even if this request was unlucky every time.
        this.keepsFailing = retryReason !== undefined && result.status !== 429;
        return result;
      }
    }
  }

  private async tryOnce(path: string, payload: string): Promise<Attempt> {
    const signal = AbortSignal.timeout(this.timeoutMs);
    try {
      const response = await this.send(path, payload, signal);
      const status = response.statusCode ?? 0;
      const body = jsonOf(await text(response));
      const tooLarge =
        status === 413 || listAt(body, 'errors').some((error) => /exceeds allowed length/.test(`${error}`));
      const retryReason = tooLarge ? undefined : retryReasonOfStatus(status);
      return { result: { path, status, body, tooLarge }, retryReason, retryAfter: response.headers['retry-after'] };
    } catch (error) {
      const cause = signal.aborted
        ? `no answer in ${describeSpan(this.timeoutMs)}`
        : (codeOf(error) ?? 'no connection');
      const result = new UserError(`Vault at ${this.origin} cannot be reached (${cause})`, fixFor(error));
      return { result, retryReason: signal.aborted ? undefined : retryReasonOfNetworkError(error) };
    }
  }

  private send(path: string, payload: string, signal: AbortSignal): Promise<IncomingMessage> {
    const url = new URL(`v1/${path}`, this.address);
    return new Promise((resolve, reject) => {
      const outgoing = (url.protocol === 'https:' ? https : http).request(url, { ...this.request, signal }, resolve);
      outgoing.on('error', reject).end(payload);
    });
  }
}

function fixFor(error: unknown): string {
  if (isUntrusted(error)) return 'Set VAULT_CACERT to a file with the CA that signed its certificate.';
  if (isTlsError(error)) return 'Check VAULT_ADDR, VAULT_TLS_SERVER_NAME, VAULT_CLIENT_CERT and VAULT_CLIENT_KEY.';
  return 'Check VAULT_ADDR, and that Vault is up.';
}
