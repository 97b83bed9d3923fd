import { UserError } from '../errors.js';
import type { ConnectionOptions } from '../options.js';
import { LONGEST_TIMER_MS } from '../timing.js';
import { describeSpan } from '../values.js';
import type { KubeClient } from './client.js';
import type { ConnectOptions } from './connect.js';
import { connect, type RequestEvent } from './connect.js';
import type { ClusterScope } from './scope.js';

export interface SessionOptions extends ConnectionOptions, Pick<ConnectOptions, 'onWarning' | 'checkVersion'> {
  readonly scope?: ClusterScope | undefined;
  readonly onRequest?: ((event: RequestEvent) => void) | undefined;
}

/** Runs `work` with a client, which fails every request once `timeoutMs` is up, and is closed afterwards. */
export async function withClient<T>(options: SessionOptions, work: (client: KubeClient) => Promise<T>): Promise<T> {
  const { timeoutMs = 0 } = options;
  const deadline = new AbortController();
  const expire = (): void =>
    deadline.abort(new UserError(`Timed out after ${describeSpan(timeoutMs)}`, 'Raise --timeout if it is only slow.'));
  const { kubeconfig, context, requestTimeoutMs, onRequest, scope, onWarning, checkVersion } = options;
  const warnings = { onWarning, checkVersion, checkKubeconfig: true };
  const client = await connect({
    kubeconfig,
    context,
    requestTimeoutMs,
    onRequest,
    scope,
    ...warnings,
    signal: deadline.signal,
  });
  const timer = timeoutMs > 0 ? setTimeout(expire, Math.min(timeoutMs, LONGEST_TIMER_MS)) : undefined;
  try {
    return await work(client);
  } finally {
    clearTimeout(timer);
    client.close();
  }
}
