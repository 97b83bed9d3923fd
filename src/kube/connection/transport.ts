import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, messageOf, UserError } from '../../errors.js';
import {
  isTlsError,
  isUntrusted,
  RetryBudget,
  type RetryReason,
  retryReasonOfNetworkError,
  retryReasonOfStatus,
} from '../../retry.js';
import { describeSpan, jsonOf, textAt } from '../../values.js';
import { ApiError, ConnectionError } from '../api-error.js';
import { BadBody, type BodyReader, readBodyText } from './body.js';
import type { Credential, CredentialCache } from './credential.js';
import { describeEndpoint, type Endpoint, howToTrust } from './endpoint.js';
import type { HttpRequest, Pool } from './pool.js';

export interface ApiRequest extends HttpRequest {
  readonly resource: string;
  /** An error puts these words after "Could not". */
  readonly action: string;
  /** For a request that the server only passes on. A failure is then likely to last, and says nothing of the server. */
  readonly noRetry?: boolean | undefined;
  /** Told each warning that comes with the answer. */
  readonly onWarning?: ((text: string) => void) | undefined;
}

export interface RequestEvent {
  readonly method: string;
  readonly resource: string;
  /** The status is `undefined` if no whole answer came. */
  readonly status: number | undefined;
  /** Repeats an earlier try. */
  readonly retry: boolean;
  readonly ms: number;
}

export interface TransportParts {
  readonly endpoint: Endpoint;
  readonly pool: Pool;
  readonly credentials: CredentialCache;
  readonly headers: OutgoingHttpHeaders;
  readonly timeoutMs: number;
  readonly lifetime: AbortSignal;
  readonly onRequest: ((event: RequestEvent) => void) | undefined;
}

interface Failure {
  readonly error: UserError;
  readonly retryReason: RetryReason | undefined;
  readonly status?: number;
  readonly retryAfter?: string | undefined;
}
type Outcome<T> = { readonly value: T; readonly status: number } | Failure;

/** Gets one request answered: credentials, the timeout and retries. It knows nothing of what is in a body. */
export class Transport {
  /** A request has given up on the server, and nothing has been heard since. Others needn't try as hard. */
  private serverIsDown = false;

  constructor(private readonly parts: TransportParts) {}

  get server(): string {
    return this.parts.endpoint.server;
  }

  async accountNamespace(): Promise<string | undefined> {
    const [, claims = ''] = (await this.parts.credentials.get()).authorization?.split('.') ?? [];
    const subject = textAt(jsonOf(Buffer.from(claims, 'base64url').toString()), 'sub') ?? '';
    return /^system:serviceaccount:([^:]+):/.exec(subject)?.[1];
  }

  /** The timeout and retries cover all that `read` waits for. A reader that returns a stream takes over from there. */
  async send<T>(request: ApiRequest, read: BodyReader<T>): Promise<T> {
    const { lifetime } = this.parts;
    try {
      return await this.sendUntilDone(request, read);
    } catch (error) {
      if (!lifetime.aborted) throw error;
      const reason: unknown = lifetime.reason;
      if (!(reason instanceof UserError)) throw reason;
      throw new ConnectionError(`${reason.problem.replace(/\.$/, '')}, waiting for ${this.server}`, reason.fix);
    }
  }

  private async sendUntilDone<T>(request: ApiRequest, read: BodyReader<T>): Promise<T> {
    const { credentials, lifetime, onRequest } = this.parts;
    const { method, resource } = request;
    const budget = new RetryBudget();
    let refreshed = false;
    let isInDoubt = false;
    for (let retry = false; ; retry = true) {
      const credential = await credentials.get();
      lifetime.throwIfAborted();
      const started = performance.now();
      const outcome = await this.tryOnce(request, credential, read);
      onRequest?.({ method, resource, status: outcome.status, retry, ms: performance.now() - started });
      if (reachedServer(outcome.status)) this.serverIsDown = false;
      if ('value' in outcome) return outcome.value;
      const { error } = outcome;
      isInDoubt ||= !(error instanceof ApiError) || (error.status >= 500 && !error.fromWebhook);
      if (error instanceof ApiError) error.mayHaveTakenEffect = isInDoubt;

      if (outcome.status === 401 && !refreshed) {
        refreshed = true;
        credentials.discard(credential);
      } else {
        if (request.noRetry) throw error;
        await sleep(this.delayOrThrow(outcome, budget), undefined, { signal: lifetime });
      }
    }
  }

  private delayOrThrow({ error, retryReason, status, retryAfter }: Failure, budget: RetryBudget): number {
    const silent = retryReason !== undefined && !reachedServer(status);
    const hopeless = retryReason === undefined || (silent && this.serverIsDown);
    const delay = hopeless ? undefined : budget.delayAfter(retryReason, retryAfter);
    if (delay !== undefined) return delay;
    this.serverIsDown ||= silent;
    throw error;
  }

  private async tryOnce<T>(request: ApiRequest, credential: Credential, read: BodyReader<T>): Promise<Outcome<T>> {
    const { pool, lifetime, timeoutMs } = this.parts;
    const attempt = new AbortController();
    const abort = (): void => attempt.abort();
    const timer = setTimeout(abort, timeoutMs);
    lifetime.addEventListener('abort', abort);
    try {
      const headers = { ...this.parts.headers, ...request.headers };
      const response = await pool.send({ ...request, headers }, credential, attempt.signal);
      const status = response.statusCode ?? 0;
      if (request.onWarning) warningsIn(response).forEach(request.onWarning);
      if (status >= 200 && status < 300) return { value: await read(response), status };
      const body = await readBodyText(response);
      const error = new ApiError({ action: request.action, server: this.server, status, body });
      return {
        error,
        status,
        retryReason: retryReasonOfStatus(status, error.fromWebhook),
        retryAfter: response.headers['retry-after'],
      };
    } catch (error) {
      return this.failureOf(request, error, attempt.signal.aborted);
    } finally {
      clearTimeout(timer);
      lifetime.removeEventListener('abort', abort);
    }
  }

  private failureOf({ action }: ApiRequest, error: unknown, timedOut: boolean): Failure {
    const server = describeEndpoint(this.parts.endpoint);
    const fail = (retryReason: RetryReason | undefined, cause: string, fix: string): Failure => ({
      retryReason,
      error: new ConnectionError(`Could not ${action}: ${cause}`, fix),
    });
    if (timedOut) {
      const cause = `${server} did not answer in ${describeSpan(this.parts.timeoutMs)}`;
      return fail('timeout', cause, 'Check that it is healthy, or raise --request-timeout.');
    }
    if (error instanceof BadBody) {
      const fix = "Check the kubeconfig's server URL, and any proxy on the way.";
      return fail(error.cutShort ? 'flaky' : undefined, `${server} was reached, but ${error.message}`, fix);
    }
    if (isTlsError(error)) {
      const fix = isUntrusted(error)
        ? howToTrust(this.parts.endpoint)
        : "Check the kubeconfig's certificate-authority, tls-server-name and client certificate.";
      return fail(undefined, `TLS with ${server} failed (${messageOf(error).trim()})`, fix);
    }
    const cause = `the connection to ${server} failed (${codeOf(error) ?? messageOf(error)})`;
    return fail(
      retryReasonOfNetworkError(error),
      cause,
      'Check that it is up, and that the kubeconfig is the right one.',
    );
  }
}

/** 502 and 503 are how a load balancer says that nothing is behind it. */
function reachedServer(status: number | undefined): boolean {
  return status !== undefined && status !== 502 && status !== 503;
}

/** The API server sends each warning as a header of the form `299 - "text"`. */
function warningsIn({ headers }: IncomingMessage): string[] {
  const text = Buffer.from(headers.warning ?? '', 'latin1').toString();
  return Array.from(text.matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g), ([, quoted = '']) => quoted.replace(/\\(.)/g, '$1'));
}
