import type { OutgoingHttpHeaders } from 'node:http';
import { UserError } from '../../errors.js';
import type { Credential } from './credential.js';
import { type PluginContext, runExecPlugin } from './exec-plugin.js';
import type { KubeconfigTarget } from './kubeconfig.js';
import { readNamedFile, type UserEntry } from './kubeconfig-file.js';
import { oidcAuthorization } from './oidc.js';

/** How soon a rotated token or certificate file is noticed, short of a 401. The same as client-go. */
const REREAD_MS = 60_000;

/** Gets a fresh credential for a kubeconfig's user, with kubectl's order of precedence. */
export async function fetchCredential(target: KubeconfigTarget, context: PluginContext): Promise<Credential> {
  const { user } = target;
  const certFile = user['client-certificate'];
  const keyFile = user['client-key'];
  const cert = user['client-certificate-data'] ?? (certFile && readNamedFile(certFile, 'client certificate'));
  const key = user['client-key-data'] ?? (keyFile && readNamedFile(keyFile, 'client key'));
  const authorization = staticAuthorization(user) ?? providerAuthorization(target);
  if (user.exec && authorization === undefined && cert === undefined) return runExecPlugin(user.exec, context);
  return { authorization, cert, key, expiresAt: Date.now() + REREAD_MS };
}

export function impersonationHeaders(user: UserEntry): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = {};
  if (user.as !== undefined) headers['impersonate-user'] = user.as;
  if (user['as-uid'] !== undefined) headers['impersonate-uid'] = user['as-uid'];
  if (user['as-groups']?.length) headers['impersonate-group'] = user['as-groups'];
  for (const [name, values] of Object.entries(user['as-user-extra'] ?? {})) {
    headers[`impersonate-extra-${encodeURIComponent(name)}`] = values;
  }
  return headers;
}

function staticAuthorization({ token, tokenFile, username, password = '' }: UserEntry): string | undefined {
  const bearer = tokenFile === undefined ? token : readNamedFile(tokenFile, 'token file');
  if (bearer !== undefined) return `Bearer ${bearer.trim()}`;
  return username && `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

function providerAuthorization({ user, rereadUser }: KubeconfigTarget): string | undefined {
  const provider = user['auth-provider'];
  if (!provider) return undefined;
  if (provider.name === 'oidc') return oidcAuthorization(rereadUser());
  throw new UserError(
    `The kubeconfig's user has the "${provider.name}" auth-provider, which Kubernetes has removed`,
    'Use its exec plugin, such as gke-gcloud-auth-plugin or kubelogin.',
  );
}
