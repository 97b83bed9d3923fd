import { codeOf } from './errors.js';
import { backoffMs } from './timing.js';

/** The kinds of failure that another try may cure. */
const POLICIES = {
  /** For 429, 5xx, resets and cut bodies. If a third of all tries fail, one request in five million runs out. */
  flaky: { tries: 14, firstDelayMs: 50 },
  /** The tries span 3 to 4 seconds, which is about as long as a restart takes. */
  unreachable: { tries: 5, firstDelayMs: 250 },
  timeout: { tries: 2, firstDelayMs: 250 },
  /** A broken webhook tends to stay broken, and each try can take its whole timeout. */
  webhook: { tries: 3, firstDelayMs: 250 },
} as const;

export type RetryReason = keyof typeof POLICIES;

const LONGEST_BACKOFF_MS = 2000;
const LONGEST_RETRY_AFTER_MS = 30_000;
/** Once a request has been failing for this long, it gets no more tries. */
const PATIENCE_MS = 60_000;

const RESET_CODES = ['ECONNRESET', 'EPIPE', 'ECONNABORTED', 'ERR_STREAM_PREMATURE_CLOSE', 'ERR_SOCKET_CLOSED'];
const TLS_CODE = /CERT|SSL|TLS|UNABLE_TO_|INVALID_CA|INVALID_PURPOSE|^EPROTO$/;
const UNTRUSTED_CODE = /^UNABLE_TO_(VERIFY_LEAF|GET_ISSUER)|SELF_SIGNED|^CERT_(UNTRUSTED|SIGNATURE_FAILURE)$/;

/** The tries that one request has left. */
export class RetryBudget {
  private readonly failures = new Map<RetryReason, number>();
  private firstFailure: number | undefined;

  /** Counts a failure, and says how long to wait; undefined means give up. */
  delayAfter(retryReason: RetryReason, retryAfter?: string): number | undefined {
    const { tries, firstDelayMs } = POLICIES[retryReason];
    const failures = (this.failures.get(retryReason) ?? 0) + 1;
    this.failures.set(retryReason, failures);
    this.firstFailure ??= performance.now();
    if (failures >= tries || performance.now() - this.firstFailure > PATIENCE_MS) return undefined;
    return retryAfterMs(retryAfter) + backoffMs({ firstMs: firstDelayMs, longestMs: LONGEST_BACKOFF_MS }, failures - 1);
  }
}

export function retryReasonOfStatus(status: number, fromWebhook = false): RetryReason | undefined {
  if (status !== 429 && (status < 500 || status === 501)) return undefined;
  return fromWebhook ? 'webhook' : 'flaky';
}

export function retryReasonOfNetworkError(error: unknown): RetryReason | undefined {
  const code = codeOf(error) ?? '';
  if (RESET_CODES.includes(code)) return 'flaky';
  // Node's other ERR_ codes are about the request itself, such as a token that can't go in a header.
  return isTlsError(error) || code.startsWith('ERR_') ? undefined : 'unreachable';
}

export function isTlsError(error: unknown): boolean {
  return TLS_CODE.test(codeOf(error) ?? '');
}

/** Whether the server's certificate was signed by no authority that we trust. */
export function isUntrusted(error: unknown): boolean {
  return UNTRUSTED_CODE.test(codeOf(error) ?? '');
}

/** The header is a number of seconds, or a date. */
function retryAfterMs(header = '0'): number {
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 ? Math.min(ms, LONGEST_RETRY_AFTER_MS) : 0;
}
