import { once } from 'node:events';
import { OpenIDConnectAuth } from '@kubernetes/client-node/dist/oidc_auth.js';
import { UserError } from '../../errors.js';
import type { PluginContext } from './exec-plugin.js';

/** The `oidc` auth-provider. In a file of its own because its library is slow to load. */
export async function oidcAuthorization(authProvider: object, { signal }: PluginContext): Promise<string> {
  const headers: Record<string, string> = {};
  const finished = new AbortController();
  // The library's errors can quote the issuer's answer, so they aren't passed on.
  await Promise.race([
    new OpenIDConnectAuth().applyAuthentication({ name: 'oidc', authProvider }, { headers }),
    once(signal, 'abort', { signal: finished.signal }),
  ]).catch(() => undefined);
  finished.abort();
  if (headers.Authorization !== undefined) return headers.Authorization;
  throw new UserError("The kubeconfig's OIDC token is missing or expired, and could not be renewed", 'Log in again.');
}
