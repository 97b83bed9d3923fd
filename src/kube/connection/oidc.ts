import { UserError } from '../../errors.js';
import { jsonOf, numberAt, textAt } from '../../values.js';
import type { UserEntry } from './kubeconfig-file.js';

/**
 * The token of the `oidc` auth-provider. Renewing it is left to kubectl: an issuer may retire the refresh token that is
 * used, so whoever renews must also rewrite the kubeconfig, and a failure there would log the user out.
 */
export function oidcAuthorization(user: UserEntry): string {
  const token = textAt(user, 'auth-provider', 'config', 'id-token');
  if (token && Date.now() < expiryOf(token)) return `Bearer ${token}`;
  throw new UserError(
    `The kubeconfig's OIDC token ${token ? 'has expired' : 'is missing'}, and aldente doesn't renew it`,
    'Run any kubectl command in this context, such as `kubectl version`, or use the credential plugin kubelogin.',
  );
}

/** The expiry in milliseconds since the epoch. A token that doesn't say is left for the server to judge. */
function expiryOf(token: string): number {
  const claims = jsonOf(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
  return (numberAt(claims, 'exp') ?? Infinity) * 1000;
}
