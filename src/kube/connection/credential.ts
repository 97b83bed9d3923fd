export interface Credential {
  /** The whole header value. */
  readonly authorization?: string | undefined;
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
  /** The time is in milliseconds since the epoch. Without it, the credential lasts until the server rejects it. */
  readonly expiresAt?: number | undefined;
}

/** Holds one credential for all requests, so that however many find it stale, it is fetched once. */
export class CredentialCache {
  private current: Credential | undefined;
  private pending: Promise<Credential> | undefined;

  constructor(private readonly fetch: () => Promise<Credential>) {}

  async get(): Promise<Credential> {
    if (this.current !== undefined && Date.now() < (this.current.expiresAt ?? Infinity)) return this.current;
    this.pending ??= this.fetch()
      .then((credential) => {
        this.current = credential;
        return credential;
      })
      .finally(() => {
        this.pending = undefined;
      });
    return this.pending;
  }

  /** Does nothing if another request has already had it replaced. */
  discard(rejected: Credential): void {
    if (this.current === rejected) this.current = undefined;
  }
}
