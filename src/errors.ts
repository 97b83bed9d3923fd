import { describeSpan } from './values.js';

/** A failure that users should read as it is: what went wrong, then what to do about it. */
export class UserError extends Error {
  constructor(
    readonly problem: string,
    readonly fix?: string,
  ) {
    super(fix === undefined ? problem : `${problem.replace(/\.$/, '')}. ${fix}`);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `ENOENT`-style code of a system error. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

export function whyFetchFailed(error: unknown, timeoutMs: number): string {
  if (error instanceof Error && error.name === 'TimeoutError') return `no answer in ${describeSpan(timeoutMs)}`;
  const cause = (error instanceof Error && error.cause) || error;
  return codeOf(cause) ?? messageOf(cause);
}
