import type { ApiFailure } from '../../api.js';
import { storedToken } from './token.js';

export class Failure extends Error {
  /** `status` is undefined if the server didn't answer. */
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

export function asFailure(error: unknown): Failure {
  return error instanceof Failure ? error : new Failure('aldente does not answer.');
}

/** `path` is under /api/v1. */
export async function request(path: string, signal: AbortSignal): Promise<Response> {
  const token = storedToken();
  // fetch throws at a header with other characters, which would look like a lost connection.
  const headers: HeadersInit = token && /^[ -~]+$/.test(token) ? { authorization: `Bearer ${token}` } : {};
  const response = await fetch(`/api/v1${path}`, { headers, signal });
  if (response.ok) return response;
  // A proxy in between answers in its own format.
  const body: Partial<ApiFailure> | null = await response.json().catch(() => null);
  throw new Failure(body?.error ?? `The answer had the status ${response.status}.`, response.status);
}

/** The server that sent this page also sends the answer, so its shape is that of api.ts. */
export async function read<T>(path: string, signal: AbortSignal, patienceMs = 30_000): Promise<T> {
  const limit = new AbortController();
  const abort = (): void => limit.abort();
  const timer = setTimeout(abort, patienceMs);
  signal.addEventListener('abort', abort);
  try {
    return await (await request(path, limit.signal)).json();
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', abort);
  }
}
