import { messageOf } from '../../errors.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import { sleepUnlessAborted } from '../../timing.js';

const EVERY_MS = 3000;
const PATIENCE_MS = 5000;

/** A watch that has lost its server is silent, as is one with nothing to tell. So the server is asked for its version. */
export class Pulse {
  private heardAt = Date.now();
  private askedAt = Infinity;
  private failure: string | undefined;

  constructor(private readonly client: KubeClient) {}

  get outage(): { since: number; error: string } | undefined {
    const isLate = Date.now() - this.askedAt > PATIENCE_MS;
    const error = this.failure ?? (isLate ? `${this.client.server} does not answer. Check the connection.` : undefined);
    return error === undefined ? undefined : { since: this.heardAt, error };
  }

  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      this.askedAt = Date.now();
      this.failure = await this.client.discover('/version').then(
        () => undefined,
        (error: unknown) => (error instanceof ApiError && error.status === 403 ? undefined : messageOf(error)),
      );
      this.askedAt = Infinity;
      if (this.failure === undefined) this.heardAt = Date.now();
      await sleepUnlessAborted(EVERY_MS, signal);
    }
  }
}
