import { setMaxListeners } from 'node:events';
import packageJson from '../../package.json' with { type: 'json' };
import { SETTINGS_FILE } from '../config/settings.js';
import { UserError } from '../errors.js';
import { LONGEST_TIMER_MS } from '../timing.js';
import { KubeClient } from './client.js';
import { fetchCredential, impersonationHeaders } from './connection/auth.js';
import { CredentialCache } from './connection/credential.js';
import { endpointOf } from './connection/endpoint.js';
import { findTarget, type KubeconfigTarget, type TargetOptions } from './connection/kubeconfig.js';
import { Pool } from './connection/pool.js';
import { type RequestEvent, Transport } from './connection/transport.js';
import { warnIfTooOld } from './connection/version.js';
import type { ClusterScope } from './scope.js';

export type { RequestEvent };

export interface ConnectOptions extends Omit<TargetOptions, 'contextSource'> {
  /** What the tree's settings say about the cluster. The option `context` wins over the one here. */
  readonly scope?: ClusterScope | undefined;
  /** Limits each try, and a credential plugin. The default is 30 seconds. */
  readonly requestTimeoutMs?: number | undefined;
  /** Ends everything in flight, and retries. A reason that is a UserError is thrown with the server's address. */
  readonly signal?: AbortSignal | undefined;
  readonly onRequest?: ((event: RequestEvent) => void) | undefined;
  /** Told what a credential plugin prints when there is no terminal. By default that goes to stderr. */
  readonly onWarning?: ((message: string) => void) | undefined;
  /** Tells `onWarning` if kubectl would talk to another server. */
  readonly checkKubeconfig?: boolean | undefined;
  /** Tells `onWarning` if the server is too old. That costs a request, which nothing waits for. */
  readonly checkVersion?: boolean | undefined;
}

/** The server and the user that `connect` would take. */
export function targetFor(options: ConnectOptions): KubeconfigTarget {
  const fromSettings = { context: options.scope?.context, contextSource: SETTINGS_FILE };
  return findTarget(options.context ? options : { ...options, ...fromSettings });
}

/**
 * Reads the kubeconfig. Without `checkVersion` nothing is sent, and no credential plugin is run, until the first
 * request.
 */
export async function connect(options: ConnectOptions): Promise<KubeClient> {
  const { env = process.env, requestTimeoutMs = 30_000, signal, onRequest, onWarning, scope } = options;
  const target = targetFor(options);
  const { cluster, user } = target;
  const endpoint = endpointOf(cluster, env);
  // As for kubectl, 0 means no limit.
  const timeoutMs = Math.min(requestTimeoutMs || Infinity, LONGEST_TIMER_MS);

  const controller = new AbortController();
  const lifetime = controller.signal;
  // Every request in flight listens.
  setMaxListeners(0, lifetime);
  const pool = await Pool.open(endpoint, lifetime);
  if (signal?.aborted) controller.abort(signal.reason);
  else signal?.addEventListener('abort', () => controller.abort(signal.reason), { signal: lifetime });

  const pluginContext = { cluster, endpoint, env, timeoutMs, signal: lifetime, onWarning };
  const credentials = new CredentialCache(() => fetchCredential(target, pluginContext));
  const headers = {
    accept: 'application/json',
    'user-agent': `aldente/${packageJson.version}`,
    ...impersonationHeaders(user),
  };
  const transport = new Transport({ endpoint, pool, credentials, headers, timeoutMs, lifetime, onRequest });
  if (options.checkKubeconfig && target.warning !== undefined) onWarning?.(target.warning);
  if (options.checkVersion && onWarning) void warnIfTooOld(transport, onWarning);
  return new KubeClient(transport, () => controller.abort(new UserError('The client was closed')), scope);
}
